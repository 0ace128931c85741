package ignore

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/driftlens/driftlens/internal/object"
)

// Owned returns the fields of live that the managers own.
func Owned(live object.Object, managers func(name string) bool) *fieldpath.Set {
	owned := fieldpath.NewSet()
	for _, entry := range live.Maps("metadata", "managedFields") {
		fields := fieldpath.NewSet()
		if managers(entry.Str("manager")) && fields.FromJSON(strings.NewReader(object.Text(entry["fieldsV1"]))) == nil {
			owned = owned.Union(fields)
		}
	}
	return owned
}

// Managed returns both objects without the fields in which they differ and that one of the managers owns.
// As in Argo CD, objects that do not fit the schema stay as they are.
func Managed(target, live object.Object, managers []string, schema *typed.ParseableType) (restOfTarget, restOfLive object.Object) {
	owned := Owned(live, func(name string) bool { return slices.Contains(managers, name) })
	if owned.Empty() {
		return target, live
	}
	typedTarget, targetErr := schema.FromUnstructured(map[string]any(target))
	typedLive, liveErr := schema.FromUnstructured(map[string]any(live))
	if targetErr != nil || liveErr != nil {
		return target, live
	}
	comparison, err := typedLive.Compare(typedTarget)
	if err != nil {
		return target, live
	}
	contested := owned.Intersection(comparison.Modified)
	if contested.Empty() {
		return target, live
	}
	restOfTarget, _ = typedTarget.RemoveItems(contested).AsValue().Unstructured().(map[string]any)
	restOfLive, _ = typedLive.RemoveItems(contested).AsValue().Unstructured().(map[string]any)
	return restOfTarget, restOfLive
}

// Locate returns where a managed field lies in an object.
func Locate(field fieldpath.Path, o object.Object) (object.Path, bool) {
	var path object.Path
	for _, element := range field {
		list, _ := o.At(path).([]any)
		switch {
		case element.FieldName != nil:
			path = path.Child(*element.FieldName)
		case element.Key != nil:
			path = path.Index(slices.IndexFunc(list, func(item any) bool {
				fields, _ := item.(map[string]any)
				for _, key := range *element.Key {
					if have := fields[key.Name]; have != nil && !object.Equal(have, key.Value.Unstructured()) {
						return false
					}
				}
				return true
			}))
		default:
			return nil, false
		}
	}
	_, ok := object.At(o, path)
	return path, ok
}
