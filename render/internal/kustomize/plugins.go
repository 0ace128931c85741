package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

// wrapperFile is the name under which the resolver writes a kustomization of its own.
const wrapperFile = "kustomization.yaml"

func (r *resolver) generators(l *layer) error { return r.rewrite(l, &l.Generators, r.plugins) }

func (r *resolver) transformers(l *layer) error {
	return cmp.Or(r.rewrite(l, &l.Transformers, r.plugins), r.rewrite(l, &l.Validators, r.plugins))
}

// plugins resolves an entry of generators, transformers or validators. Only builtin plugins remain in it.
func (r *resolver) plugins(l *layer, entry string) (string, error) {
	if err := checkInline(entry); err != nil {
		return "", err
	}
	nodes, err := r.pluginConfigs(l, entry)
	if err != nil {
		return "", err
	}
	var kept []string
	for _, node := range nodes {
		data, err := node.MarshalJSON()
		if err != nil {
			return "", withoutContent(err)
		}
		config, err := r.plugin(l, data)
		if r.stops(err) {
			return "", err
		} else if err == nil && config != nil {
			kept = append(kept, object.Text(config))
		}
	}
	// Kustomize runs inline plugins before those in files, so each stays what it was.
	text := strings.Join(kept, "\n---\n")
	if isInline(entry) || text == "" {
		return text, nil
	}
	return r.keep(l, []byte(text), resource.Origin{Path: entry}), nil
}

func (r *resolver) pluginConfigs(l *layer, entry string) ([]*kyaml.RNode, error) {
	if isInline(entry) {
		return r.parse([]byte(entry))
	}
	local, text, err := r.resource(l, entry)
	if err != nil {
		return nil, err
	} else if text == nil {
		return r.buildConfigs(l, local)
	}
	nodes, err := r.parse(text)
	if err != nil {
		return nil, placedError{object.InFile(r.name(l, entry), cmp.Or(syntaxError(text), err))}
	}
	return nodes, nil
}

// buildConfigs builds a folder of plugin configurations, as its patches can change which files they name.
func (r *resolver) buildConfigs(l *layer, folder string) ([]*kyaml.RNode, error) {
	dir := fmt.Sprintf("/.wrapper-%d", len(r.tree.written))
	r.tree.write(path.Join(dir, wrapperFile), []byte(object.Text(map[string]any{
		"resources": []string{relative(dir, l.join(folder))},
		// A build drops what is marked as local configuration, which plugins often are.
		"commonAnnotations": map[string]string{konfig.IgnoredByKustomizeAnnotation: "false"},
	})))
	resources, err := r.run(dir, krusty.ReorderOptionNone)
	if err != nil {
		return nil, placedError{r.explain(l, err)}
	}
	return resources.ToRNodeSlice(), nil
}

// parse reads objects as Kustomize does, with Lists flattened and aliases expanded.
func (r *resolver) parse(text []byte) (nodes []*kyaml.RNode, err error) {
	if err := r.exclusively(func() error {
		nodes, err = provider.NewDefaultDepProvider().GetResourceFactory().RNodesFromBytes(text)
		return err
	}); err != nil {
		return nil, withoutContent(err)
	}
	return nodes, nil
}

// plugin returns a configuration with its files resolved, or nil where Kustomize must not see it.
func (r *resolver) plugin(l *layer, data []byte) (object.Object, error) {
	config, err := object.FromJSON(data)
	if err != nil {
		return nil, err
	}
	if config.Str("apiVersion") != konfig.BuiltinPluginApiVersion {
		return nil, r.external(l, config)
	}
	if config.Kind() != helmGenerator {
		return config, r.pluginFiles(l, config)
	}
	var entry chartEntry
	if json.Unmarshal(data, &entry) != nil {
		return nil, errors.New("a field of the " + helmGenerator + " has the wrong type")
	}
	return nil, r.inflate(l, entry)
}

// external notes a plugin that would run a program. A commit to the files that ksops decrypts still affects the app.
func (r *resolver) external(l *layer, config object.Object) error {
	name := config.Kind() + " " + config.Name()
	if !r.flags.plugins {
		return fmt.Errorf("the plugin %s needs --enable-alpha-plugins in Argo CD's kustomize.buildOptions", name)
	}
	reason := "runs the plugin " + name
	if strings.EqualFold(config.Kind(), "ksops") {
		reason = "decrypts SOPS files with " + name
		for _, file := range encryptedFiles(config) {
			_, _ = r.tree.original(l.join(file))
		}
	}
	r.encrypted[r.tree.show(l.file)+" "+reason+", which was left out"] = true
	return nil
}

func encryptedFiles(ksops object.Object) []string {
	files := ksops.Strings("files")
	for _, secret := range ksops.Maps("secretFrom") {
		for _, source := range slices.Concat(secret.Strings("files"), secret.Strings("binaryFiles"), secret.Strings("envs")) {
			files = append(files, source[strings.Index(source, "=")+1:])
		}
	}
	return files
}

// pluginFiles resolves the fields in which builtin plugins name files or hold YAML. They are read in any case.
func (r *resolver) pluginFiles(l *layer, config map[string]any) error {
	fields := map[string]func(*layer, string) (string, error){
		"path": r.yamlFile, "targetFilePath": r.yamlFile, "paths": r.fileOrInline,
		"patch": inlineYAML, "patches": inlineYAML, "jsonOp": inlineYAML,
		"files": r.keyedFile, "envs": r.dataFile,
	}
	var failure error
	for _, key := range object.SortedKeys(config) {
		for field, local := range fields {
			if strings.EqualFold(key, field) {
				config[key] = mapStrings(config[key], func(entry string) string {
					resolved, err := local(l, entry)
					failure = cmp.Or(failure, err)
					return resolved
				})
			}
		}
		if strings.EqualFold(key, "replacements") {
			for _, replacement := range object.Object(config).Maps(key) {
				failure = cmp.Or(failure, r.pluginFiles(l, replacement))
			}
		}
	}
	return failure
}

// mapStrings changes a string, or the strings of a list.
func mapStrings(value any, change func(string) string) any {
	switch v := value.(type) {
	case string:
		if v != "" {
			return change(v)
		}
	case []any:
		for i := range v {
			v[i] = mapStrings(v[i], change)
		}
	}
	return value
}
