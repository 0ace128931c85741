package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// override makes the changes of the `kustomize edit` commands that Argo CD runs.
func (r *resolver) override(l *layer) error {
	o, env := r.in.Options, r.in.Env
	l.NamePrefix = cmp.Or(o.NamePrefix, l.NamePrefix)
	l.NameSuffix = cmp.Or(o.NameSuffix, l.NameSuffix)
	l.Namespace = cmp.Or(o.Namespace, l.Namespace)
	return cmp.Or(
		setImages(l.Kustomization, o.Images, env),
		setReplicas(l.Kustomization, o.Replicas),
		addLabels(l.Kustomization, o, env),
		addAnnotations(l.Kustomization, o, env),
		addPatches(l.Kustomization, o.Patches),
		r.addComponents(l),
	)
}

// setImages replaces the entries of the given names whole. A * keeps one part of the old entry.
func setImages(k *types.Kustomization, overrides []string, env app.Env) error {
	if len(overrides) == 0 {
		return nil
	}
	images := map[string]types.Image{}
	for _, override := range overrides {
		image, ok := parseImage(env.Subst(override))
		if !ok {
			return fmt.Errorf("the Application's image %q needs a tag, a digest or =new-name", override)
		}
		images[image.Name] = image
	}
	for _, old := range k.Images {
		if image, ok := images[old.Name]; ok {
			old = fillImage(image, old)
		}
		images[old.Name] = old
	}
	k.Images = nil
	for _, name := range object.SortedKeys(images) {
		k.Images = append(k.Images, fillImage(images[name], types.Image{}))
	}
	return nil
}

func parseImage(text string) (types.Image, bool) {
	key, value, renamed := strings.Cut(text, "=")
	if !renamed {
		key, value = "", text
	}
	name, tag, digest := util.SplitImageName(value)
	if key == "" {
		return types.Image{Name: name, NewTag: tag, Digest: digest}, name != text
	}
	return types.Image{Name: key, NewName: name, NewTag: tag, Digest: digest}, true
}

func fillImage(image, from types.Image) types.Image {
	fill := func(part *string, old string) {
		if *part == "*" {
			*part, image.TagSuffix = old, ""
		}
	}
	fill(&image.NewName, from.NewName)
	fill(&image.NewTag, from.NewTag)
	fill(&image.Digest, from.Digest)
	return image
}

func setReplicas(k *types.Kustomization, overrides []object.Object) error {
	if len(overrides) == 0 {
		return nil
	}
	counts := map[string]int64{}
	for _, old := range slices.Backward(k.Replicas) {
		counts[old.Name] = old.Count
	}
	for _, override := range overrides {
		name := override.Str("name")
		count, err := strconv.ParseInt(object.Text(override["count"]), 10, 64)
		if err != nil || strings.Contains(name, "=") {
			return fmt.Errorf("the Application's replicas for %q need a name and a whole number", name)
		}
		counts[name] = count
	}
	k.Replicas = nil
	for _, name := range object.SortedKeys(counts) {
		k.Replicas = append(k.Replicas, types.Replica{Name: name, Count: counts[name]})
	}
	return nil
}

func addLabels(k *types.Kustomization, o app.Kustomize, env app.Env) error {
	if len(o.CommonLabels) == 0 {
		return nil
	}
	into := &k.CommonLabels //nolint:staticcheck // This is the field that the command edits.
	if o.LabelWithoutSelector {
		i := slices.IndexFunc(k.Labels, func(label types.Label) bool {
			return !label.IncludeSelectors && label.IncludeTemplates == o.LabelIncludeTemplates
		})
		if i < 0 {
			i, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: o.LabelIncludeTemplates})
		}
		into = &k.Labels[i].Pairs
	} else if o.LabelIncludeTemplates {
		return errors.New("the Application's labelIncludeTemplates needs labelWithoutSelector")
	}
	if key, ok := addPairs(into, o.CommonLabels, env.Subst, o.ForceCommonLabels); !ok {
		return fmt.Errorf("the label %s is set here and in the Application, which needs forceCommonLabels", key)
	}
	return nil
}

func addAnnotations(k *types.Kustomization, o app.Kustomize, env app.Env) error {
	expand := func(value string) string { return value }
	if o.CommonAnnotationsEnvsubst {
		expand = env.Subst
	}
	if key, ok := addPairs(&k.CommonAnnotations, o.CommonAnnotations, expand, o.ForceCommonAnnotations); !ok {
		return fmt.Errorf("the annotation %s is set here and in the Application, which needs forceCommonAnnotations", key)
	}
	return nil
}

// addPairs passes each pair through the command line's key:value form, which costs a value its double quotes.
func addPairs(into *map[string]string, pairs map[string]string, expand func(string) string, force bool) (clash string, ok bool) {
	for _, name := range object.SortedKeys(pairs) {
		key, value, _ := strings.Cut(name+":"+expand(pairs[name]), ":")
		if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		if _, taken := (*into)[key]; taken && !force {
			return key, false
		}
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[key] = value
	}
	return "", true
}

func addPatches(k *types.Kustomization, patches []object.Object) error {
	for i, given := range patches {
		var patch types.Patch
		if json.Unmarshal([]byte(object.Text(given)), &patch) != nil {
			return fmt.Errorf("the Application's patches[%d] has a field of the wrong type", i)
		}
		k.Patches = append(k.Patches, patch)
	}
	return nil
}

func (r *resolver) addComponents(l *layer) error {
	for _, pattern := range r.in.Options.Components {
		_, _, missing := r.tree.locate(path.Join(l.dir, pattern))
		if missing != nil && r.in.Options.IgnoreMissingComponents {
			continue
		}
		matches := r.glob(l, pattern)
		if _, isRemote := parseRemote(pattern); len(matches) == 0 && (missing == nil || isRemote) {
			matches = []string{pattern}
		} else if len(matches) == 0 && !r.reachOnly {
			return fmt.Errorf("the Application's component %s: %w", pattern, plain(missing))
		}
		for _, component := range matches {
			if !slices.Contains(l.Components, component) {
				l.Components = append(l.Components, component)
			}
		}
	}
	return nil
}

// glob expands a pattern in the layer's folder, without hidden names unless the pattern asks for them.
func (r *resolver) glob(l *layer, pattern string) []string {
	m, absolute := r.tree.split(l.join(pattern))
	if _, isRemote := parseRemote(pattern); isRemote || m != l.mount || !strings.ContainsAny(pattern, "*?[") {
		return nil
	}
	found, _ := fs.Glob(m, absolute)
	var matches []string
	for _, name := range found {
		if strings.HasPrefix(path.Base(pattern), ".") || !strings.HasPrefix(path.Base(name), ".") {
			matches = append(matches, relative(l.dir, path.Join(m.root, name)))
		}
	}
	return matches
}

// relative leads from one absolute path to another.
func relative(from, to string) string {
	up := ""
	for from != "/" && !under(to, from) {
		from, up = path.Dir(from), up+"../"
	}
	return path.Join(".", up, strings.TrimPrefix(to, from))
}
