package apiserver

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/driftlens/driftlens/internal/object"
)

// Misfit is a value that its Go type cannot hold.
type Misfit struct {
	Path object.Path
	// Want names what is needed, such as "a string".
	Want string
}

// Unknown returns, in order, the fields of an object that its Go type or CRD schema lacks.
func (k *Kind) Unknown(o object.Object) []object.Path {
	w := fit(o, k.goType, false)
	if codec, ok := k.codec.(untypedCodec); ok {
		pruned := o.Copy()
		pruning.Prune(map[string]any(pruned), codec.shape, true)
		for _, change := range object.StrictChanges(pruned, o) {
			w.unknown = append(w.unknown, change.Path)
		}
	}
	slices.SortFunc(w.unknown, func(a, b object.Path) int { return strings.Compare(a.Pointer(), b.Pointer()) })
	return w.unknown
}

// Misfits returns the values that fail to decode into a Go type. With no type, it looks only at the metadata.
func Misfits(o object.Object, goType reflect.Type) []Misfit { return fit(o, goType, true).misfits }

type fitter struct {
	checkValues bool
	fields      map[reflect.Type]map[string]reflect.Type
	unknown     []object.Path
	misfits     []Misfit
}

func fit(o object.Object, goType reflect.Type, checkValues bool) *fitter {
	w := &fitter{checkValues: checkValues, fields: map[reflect.Type]map[string]reflect.Type{}}
	path := make(object.Path, 0, 32)
	if goType == nil {
		w.walk(o["metadata"], reflect.TypeFor[metav1.ObjectMeta](), append(path, object.Step{Key: "metadata"}))
	} else {
		w.walk(map[string]any(o), goType, path)
	}
	return w
}

func (w *fitter) walk(value any, t reflect.Type, path object.Path) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	if isMap && (t == reflect.TypeFor[extv1.JSONSchemaPropsOrArray]() || t == reflect.TypeFor[extv1.JSONSchemaPropsOrBool]()) {
		t = reflect.TypeFor[extv1.JSONSchemaProps]()
	}
	switch {
	case isMap && t.Kind() == reflect.Struct && w.fieldsOf(t) != nil:
		for key, item := range fields {
			if at := append(path, object.Step{Key: key}); w.fields[t][key] != nil {
				w.walk(item, w.fields[t][key], at)
			} else {
				w.unknown = append(w.unknown, slices.Clone(at))
			}
		}
	case isMap && t.Kind() == reflect.Map:
		for key, item := range fields {
			w.walk(item, t.Elem(), append(path, object.Step{Key: key}))
		}
	case isList && t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		for i, item := range items {
			w.walk(item, t.Elem(), append(path, object.Step{Item: true, Index: i}))
		}
	case w.checkValues && convert(value, reflect.New(t).Interface()) != nil:
		w.misfits = append(w.misfits, Misfit{slices.Clone(path), describe(t)})
	}
}

// fieldsOf returns a struct's fields by their JSON names, and nil if it decodes itself.
func (w *fitter) fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields, ok := w.fields[t]
	if ok {
		return fields
	}
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		fields = make(map[string]reflect.Type, t.NumField())
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" && field.Anonymous && field.Type.Kind() == reflect.Struct {
				maps.Copy(fields, w.fieldsOf(field.Type))
			} else if name != "" && name != "-" {
				fields[name] = field.Type
			}
		}
	}
	w.fields[t] = fields
	return fields
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		return "a quantity, such as 500m or 2Gi"
	case t.Name() == "IntOrString":
		return "a whole number or a string"
	case t == reflect.TypeFor[metav1.Time]():
		return "a time"
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return "base64 text"
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int32, reflect.Int64:
		return "a whole number that fits " + t.Kind().String()
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "a list"
	}
	return "a map"
}
