package apiserver

import (
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/driftlens/driftlens/internal/object"
)

// inferredExtension marks a free-form object whose properties were read off managedFields.
const inferredExtension = "x-inferred"

// Inferred returns the kind of a live custom resource whose CRD is not at hand. Its managedFields show
// which lists merge by key; taken as replaced whole, those would differ by every default in them.
func (c *Catalog) Inferred(live object.Object) (*Kind, error) {
	root := freeForm()
	for _, entry := range live.Maps("metadata", "managedFields") {
		fields := entry.Map("fieldsV1")
		infer(root, fields.With(nil, "f:metadata").With(nil, "f:status"))
	}
	gvk := GVK(live)
	if len(root.Properties) == 0 {
		return c.Kind(gvk, nil)
	}
	return c.kinds.get(kindKey{gvk: gvk, options: object.Text(root)}, func() (*Kind, error) { return c.schemaless(gvk, root), nil })
}

// infer adds to s the merged lists under fields, and reports whether there are any.
func infer(s *spec.Schema, fields object.Object) (found bool) {
	for _, name := range object.SortedKeys(fields) {
		switch prefix, rest, _ := strings.Cut(name, ":"); prefix {
		case "f":
			property, ok := s.Properties[rest]
			if !ok {
				property = *freeForm()
			}
			if infer(&property, fields.Map(name)) {
				s.SetProperty(rest, property).AddExtension(inferredExtension, true)
				found = true
			}
		case "v":
			*s, found = *spec.ArrayProperty(&spec.Schema{}), true
			s.AddExtension("x-kubernetes-list-type", "set")
		case "k":
			key, err := object.FromJSON([]byte(rest))
			if err != nil {
				continue
			}
			inferItem(s, key, fields.Map(name))
			found = true
		}
	}
	return found
}

func inferItem(list *spec.Schema, key, fields object.Object) {
	if list.Items == nil {
		*list = *spec.ArrayProperty(freeForm())
		list.AddExtension("x-kubernetes-list-type", "map")
	}
	keys, _ := list.Extensions["x-kubernetes-list-map-keys"].([]any)
	for _, name := range object.SortedKeys(key) {
		if !slices.Contains(keys, any(name)) {
			keys = append(keys, name)
		}
	}
	list.AddExtension("x-kubernetes-list-map-keys", keys)
	infer(list.Items.Schema, fields)
}
