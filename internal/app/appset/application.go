package appset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// application fills in a template with one set of parameters.
func (e *expander) application(template object.Object, p params) (object.Object, error) {
	metadata := map[string]any{}
	for _, field := range []string{"name", "namespace", "labels", "annotations", "finalizers"} {
		if value := template.Get("metadata", field); !isEmpty(value) {
			metadata[field] = value
		}
	}
	o := object.Object{"metadata": metadata, "spec": map[string]any(template.Map("spec"))}
	// With no parameters Argo CD takes the template as it is, and adds no finalizer.
	if len(p) > 0 {
		filled, err := e.engine.fill(map[string]any(o), p, object.Field("spec", "template"))
		if err != nil {
			return nil, err
		}
		o = filled.(map[string]any)
		if metadata["finalizers"] == nil && !e.set.Bool("spec", "syncPolicy", "preserveResourcesOnDeletion") {
			o = o.With([]any{resourcesFinalizer}, "metadata", "finalizers")
		}
	}
	project := cmp.Or(o.Str("spec", "project"), "default")
	o, err := e.patch(o, p)
	if err != nil {
		return nil, fmt.Errorf("spec.templatePatch: %w", err)
	}
	o = o.With(project, "spec", "project").With(e.set.Get("metadata", "namespace"), "metadata", "namespace")
	o["apiVersion"], o["kind"] = "argoproj.io/v1alpha1", "Application"
	return object.FromJSON([]byte(object.Text(o)))
}

// withDefaults fills what a generator's own template leaves empty from the set's. Lists and valuesObject are not merged.
func withDefaults(own, defaults map[string]any) map[string]any {
	out := map[string]any{}
	maps.Copy(out, own)
	for key, value := range defaults {
		ownMap, isMap := own[key].(map[string]any)
		if defaultMap, ok := value.(map[string]any); ok && isMap {
			if key != "valuesObject" {
				out[key] = withDefaults(ownMap, defaultMap)
			}
		} else if !isMap && isEmpty(own[key]) {
			out[key] = value
		}
	}
	return out
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil || value == "" || value == false || value == 0.0
}

func (e *expander) patch(o object.Object, p params) (object.Object, error) {
	text, err := e.engine.text(e.set.Str("spec", "templatePatch"), p)
	if err != nil || text == "" {
		return o, err
	}
	data := []byte(text)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		if data, err = yaml.YAMLToJSON(data); err != nil {
			return nil, object.NewSyntaxError(err, 1)
		}
	}
	patch, err := object.FromJSON(data)
	if err != nil {
		return nil, errors.New("it is not a YAML or JSON map; one that starts with { must be JSON")
	}
	if _, err := app.FromObject(patch); err != nil {
		return nil, err
	}
	patched, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(strategicpatch.JSONMap(o.Copy()), strategicpatch.JSONMap(patch), patchSchema(""))
	if clash, ok := errors.AsType[valuesClash](err); ok {
		return nil, clash
	} else if err != nil {
		return nil, errors.New("it is not a valid strategic merge patch")
	}
	return object.Object(patched), nil
}

// valuesClash is a key that Argo CD cannot patch, having no schema for what lies in valuesObject.
type valuesClash string

func (key valuesClash) Error() string {
	return fmt.Sprintf("Argo CD cannot merge valuesObject.%s, a map or list that the template also sets", string(key))
}

// patchSchema is a field of an Application, as far as a strategic merge asks about it.
type patchSchema string

func (s patchSchema) Name() string { return string(s) }

func (s patchSchema) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	if s == "valuesObject" {
		return nil, meta, valuesClash(key)
	} else if s == "metadata" && key == "finalizers" {
		meta.SetPatchStrategies([]string{"merge"})
	}
	return patchSchema(key), meta, nil
}

func (s patchSchema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.LookupPatchMetadataForStruct(key)
}
