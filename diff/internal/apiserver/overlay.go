package apiserver

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/driftlens/driftlens/internal/object"
)

// Most applies give the fields that the last one gave, with at most other values. Nothing is then added, pruned or
// reordered, and laying one object over the other has the result of a structured merge, at a fraction of its cost.

// Overlaid returns what Argo CD's structured merge makes of a custom resource, without its managedFields, or nil
// where that takes a real merge.
func (k *Kind) Overlaid(target, live object.Object) object.Object {
	parser, err := k.parser()
	last, _, ok := owners(live)
	if err != nil || !ok || target.Get("metadata", "managedFields") != nil {
		return nil
	}
	parseable, live := parser.Type(k.gvk), live.With(nil, "metadata", "managedFields")
	wanted, err := parseable.FromUnstructured(map[string]any(target))
	if err != nil {
		return nil
	}
	if _, err := parseable.FromUnstructured(map[string]any(live)); err != nil {
		return nil
	}
	if fields, err := wanted.ToFieldSet(); err != nil || !last.Difference(fields).Empty() {
		return nil
	}
	return overlay(wanted, target, live, nil)
}

// reapplied returns what the field manager makes of a custom resource where no field changes hands, and else nil.
func (k *Kind) reapplied(body, live object.Object) object.Object {
	converter, err := k.types()
	last, others, ok := owners(live)
	if err != nil || !ok || last.Empty() || body.Get("metadata", "managedFields") != nil {
		return nil
	}
	wanted, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: body})
	if err != nil {
		return nil
	}
	if _, err := converter.ObjectToTyped(&unstructured.Unstructured{Object: live.With(nil, "metadata", "managedFields")}); err != nil {
		return nil
	}
	unowned := fieldpath.NewSet(fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"),
		fieldpath.MakePathOrDie("metadata", "name"), fieldpath.MakePathOrDie("metadata", "namespace"))
	if fields, err := wanted.ToFieldSet(); err != nil || !fields.Difference(unowned).Equals(last) {
		return nil
	}
	return overlay(wanted, body, live, others)
}

// owners returns the fields that Argo CD last applied, and those of each other manager.
func owners(live object.Object) (last *fieldpath.Set, others []object.Object, ok bool) {
	last = fieldpath.NewSet()
	for _, entry := range live.Maps("metadata", "managedFields") {
		fields, operation := entry.Map("fieldsV1"), entry.Str("operation")
		switch {
		case len(fields) == 0 || entry.Str("fieldsType") != "FieldsV1" || entry.Str("apiVersion") != live.Str("apiVersion"),
			operation != "Apply" && operation != "Update":
			return nil, nil, false
		case entry.Str("manager") != Manager || operation != "Apply" || entry.Str("subresource") != "":
			others = append(others, fields)
		case !last.Empty() || last.FromJSON(strings.NewReader(object.Text(fields))) != nil:
			return nil, nil, false
		}
	}
	return last, others, true
}

// overlay lays target over live. It gives nil where that would add a field, or change one that is among others.
func overlay(wanted *typed.TypedValue, target, live object.Object, others []object.Object) object.Object {
	merged, _ := layer{wanted.Schema()}.value(wanted.TypeRef(), map[string]any(target), map[string]any(live), others).(map[string]any)
	return merged
}

// layer walks two values that fit a schema. Its methods return nil to give up.
type layer struct{ schema *smd.Schema }

func (l layer) value(t smd.TypeRef, target, live any, others []object.Object) any {
	atom, ok := l.schema.Resolve(t)
	if !ok || target == nil || live == nil {
		return nil
	}
	switch wanted := target.(type) {
	case map[string]any:
		held, ok := live.(map[string]any)
		if !ok || atom.Map == nil {
			return nil
		} else if atom.Map.ElementRelationship != smd.Atomic {
			return l.fields(atom.Map, wanted, held, others)
		}
	case []any:
		held, ok := live.([]any)
		if !ok || atom.List == nil {
			return nil
		} else if atom.List.ElementRelationship != smd.Atomic {
			return l.items(atom.List, wanted, held)
		}
	default:
		switch live.(type) {
		case map[string]any, []any:
			return nil
		}
	}
	if len(others) > 0 && !object.Equal(target, live) {
		return nil
	}
	return target
}

func (l layer) fields(t *smd.Map, target, live map[string]any, others []object.Object) any {
	out := maps.Clone(live)
	for name, item := range target {
		inner := t.ElementType
		if field, ok := t.FindField(name); ok {
			inner = field.Type
		}
		var within []object.Object
		for _, other := range others {
			if fields := other.Map("f:" + name); fields != nil {
				within = append(within, fields)
			}
		}
		if out[name] = l.value(inner, item, live[name], within); out[name] == nil {
			return nil
		}
	}
	return out
}

// items takes a list that merges by key only where it leaves live as it is.
func (l layer) items(t *smd.List, target, live []any) any {
	rest := live
	for _, item := range target {
		at := slices.IndexFunc(rest, func(held any) bool { return sameItem(t.Keys, item, held) })
		if at < 0 || !object.Equal(l.value(t.ElementType, item, rest[at], nil), rest[at]) {
			return nil
		}
		rest = rest[at+1:]
	}
	if len(target) == 0 {
		return nil
	}
	return live
}

func sameItem(keys []string, a, b any) bool {
	if len(keys) == 0 {
		return object.Equal(a, b)
	}
	x, _ := a.(map[string]any)
	y, _ := b.(map[string]any)
	return !slices.ContainsFunc(keys, func(key string) bool { return x[key] == nil || !object.Equal(x[key], y[key]) })
}
