package kustomize

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
)

// reference is a field of a kustomization that names a file or holds YAML, and the way to resolve it.
type reference struct {
	field *string
	local func(*layer, string) (string, error)
}

// files resolves the fields that can name only files: patches, generator sources and configuration.
func (r *resolver) files(l *layer) error {
	schema := l.OpenAPI["path"]
	for _, ref := range append(r.references(l), reference{&schema, r.yamlFile}) {
		if *ref.field == "" {
			continue
		}
		local, err := ref.local(l, *ref.field)
		if r.stops(err) {
			return r.inLayer(l, *ref.field, err)
		}
		*ref.field = local
	}
	if l.OpenAPI["path"] != "" {
		l.OpenAPI["path"] = schema
	}
	return nil
}

func (r *resolver) references(l *layer) []reference {
	var refs []reference
	each := func(list []string, local func(*layer, string) (string, error)) {
		for i := range list {
			refs = append(refs, reference{&list[i], local})
		}
	}
	sources := func(generator types.KvPairSources) {
		each(generator.FileSources, r.keyedFile)
		each(generator.EnvSources, r.dataFile)
	}
	each(l.Crds, r.yamlFile)
	each(l.Configurations, r.yamlFile)
	for _, generator := range l.ConfigMapGenerator {
		sources(generator.KvPairSources)
	}
	for _, generator := range l.SecretGenerator {
		sources(generator.KvPairSources)
	}
	for _, patches := range [][]types.Patch{l.Patches, l.PatchesJson6902} { //nolint:staticcheck // Deprecated fields still build.
		for i := range patches {
			refs = append(refs, reference{&patches[i].Path, r.yamlFile}, reference{&patches[i].Patch, inlineYAML})
		}
	}
	for i := range l.PatchesStrategicMerge { //nolint:staticcheck // As above.
		refs = append(refs, reference{(*string)(&l.PatchesStrategicMerge[i]), r.fileOrInline}) //nolint:staticcheck // As above.
	}
	for i := range l.Replacements {
		refs = append(refs, reference{&l.Replacements[i].Path, r.yamlFile})
	}
	return refs
}

func (r *resolver) yamlFile(l *layer, entry string) (string, error) {
	text, err := r.loadYAML(l, entry)
	if err != nil {
		return "", err
	}
	return r.localFile(l, entry, text), nil
}

func (r *resolver) dataFile(l *layer, entry string) (string, error) {
	text, err := r.load(l, entry)
	if err != nil {
		return "", err
	}
	return r.localFile(l, entry, text), nil
}

// localFile copies what Kustomize must not fetch, and a kustomization, which it would otherwise see rewritten.
func (r *resolver) localFile(l *layer, entry string, text []byte) string {
	if isURL(entry) || slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(entry)) {
		return r.keep(l, text, resource.Origin{Path: entry})
	}
	return entry
}

// keyedFile resolves a generator's "path" or "key=path".
func (r *resolver) keyedFile(l *layer, entry string) (string, error) {
	key, file, keyed := strings.Cut(entry, "=")
	if !keyed {
		key, file = path.Base(entry), entry
	} else if key == "" || file == "" || strings.Contains(file, "=") {
		return entry, nil // Kustomize refuses these before it reads anything.
	}
	local, err := r.dataFile(l, file)
	return key + "=" + local, err
}

func inlineYAML(_ *layer, text string) (string, error) { return text, checkInline(text) }

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

func (r *resolver) fileOrInline(l *layer, entry string) (string, error) {
	if err := checkInline(entry); err != nil {
		return "", err
	}
	if isInline(entry) {
		// Kustomize would take text that does not parse for a path, and print it.
		_, err := r.parse([]byte(entry))
		return entry, err
	}
	return r.yamlFile(l, entry)
}
