package kustomize

import (
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	// argoKustomize is the release that Argo CD 3.4 runs.
	argoKustomize       = "kustomize-v5.8.1"
	originAnnotation    = "config.kubernetes.io/origin"
	transformAnnotation = "alpha.config.kubernetes.io/transformations"
)

// withBuildMetadata corrects what buildMetadata wrote about this library and about the resolver's files.
func (r *resolver) withBuildMetadata(root *layer, o object.Object) object.Object {
	if r.flags.managedBy || slices.Contains(root.BuildMetadata, types.ManagedByLabelOption) {
		o = o.With(argoKustomize, "metadata", "labels", konfig.ManagedbyLabelKey)
	}
	if len(root.BuildMetadata) == 0 {
		return o
	}
	annotate := func(name string, value any) {
		if text, err := kyaml.Marshal(value); err == nil {
			o = o.With(string(text), "metadata", "annotations", name)
		}
	}
	var origin *resource.Origin
	if kyaml.Unmarshal([]byte(o.Annotation(originAnnotation)), &origin) == nil && origin != nil {
		annotate(originAnnotation, r.trueOrigin(root, *origin))
	}
	var steps []resource.Origin
	if kyaml.Unmarshal([]byte(o.Annotation(transformAnnotation)), &steps) == nil && len(steps) > 0 {
		for i := range steps {
			steps[i] = r.trueOrigin(root, steps[i])
		}
		annotate(transformAnnotation, steps)
	}
	return o
}

func (r *resolver) trueOrigin(root *layer, origin resource.Origin) resource.Origin {
	field := &origin.Path
	if origin.Path == "" {
		field = &origin.ConfiguredIn
	}
	file := path.Join(root.dir, *field)
	if m, name := r.tree.split(file); m != nil && m.url != "" {
		origin.Repo, origin.Ref, *field = m.url, m.ref, name
	}
	source, written := r.origins[file]
	address, isRemote := parseRemote(source.Path)
	switch {
	case !written:
	case source.ConfiguredIn != "":
		origin.Path, origin.ConfiguredIn, origin.ConfiguredBy = "", path.Join(path.Dir(*field), source.ConfiguredIn), source.ConfiguredBy
	case isRemote:
		origin.Repo, origin.Ref, *field = address.url, address.ref, address.dir
	default:
		*field = path.Join(path.Dir(*field), source.Path)
	}
	return origin
}
