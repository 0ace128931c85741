package ignore

import (
	"encoding/json"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	kjson "sigs.k8s.io/json"

	"github.com/driftlens/driftlens/internal/object"
)

// KnownType is a field of a custom resource that is compared as a built-in type.
type KnownType struct {
	keys   []string
	goType reflect.Type
}

// NewKnownType reads an entry of knownTypeFields. Argo CD skips one whose type it does not know.
func NewKnownType(field, typeName string) (KnownType, bool) {
	known := KnownType{keys: strings.Split(field, ".")}
	switch name, inCore := strings.CutPrefix(typeName, "core/v1/"); {
	case typeName == "core/Quantity":
		known.goType = reflect.TypeFor[resource.Quantity]()
	case typeName == "meta/v1/Duration":
		known.goType = reflect.TypeFor[metav1.Duration]()
	case typeName == "core/v1/PodSpec":
		known.goType = reflect.TypeFor[corev1.PodSpec]()
	case inCore:
		types := map[string]reflect.Type{}
		for _, kind := range scheme.Scheme.KnownTypes(corev1.SchemeGroupVersion) {
			collect(types, kind)
		}
		known.goType = types[name]
	}
	return known, known.goType != nil
}

// collect gathers the core types that t is made of.
func collect(types map[string]reflect.Type, t reflect.Type) {
	if t.Name() != "" {
		if types[t.Name()] != nil || t.PkgPath() != reflect.TypeFor[corev1.Pod]().PkgPath() {
			return
		}
		types[t.Name()] = t
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		collect(types, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			collect(types, field.Type)
		}
	}
}

// Normalize returns the object with the field in its type's canonical form. Lists on the way are entered.
func (k KnownType) Normalize(o object.Object) object.Object {
	return k.normalize(map[string]any(o), k.keys).(map[string]any)
}

func (k KnownType) normalize(value any, keys []string) any {
	if list, ok := value.([]any); ok {
		out := make([]any, len(list))
		for i, item := range list {
			if out[i] = item; reflect.ValueOf(item).Kind() == reflect.Map {
				out[i] = k.normalize(item, keys)
			}
		}
		return out
	}
	if len(keys) == 0 {
		return k.roundTrip(value)
	}
	fields, _ := value.(map[string]any)
	if fields[keys[0]] == nil {
		return value
	}
	return object.With(fields, object.Field(keys[0]), k.normalize(fields[keys[0]], keys[1:]))
}

func (k KnownType) roundTrip(value any) any {
	typed := reflect.New(k.goType).Interface()
	data, err := json.Marshal(value)
	if err != nil || json.Unmarshal(data, typed) != nil {
		return value
	}
	var canonical any
	if data, err = json.Marshal(typed); err != nil || kjson.UnmarshalCaseSensitivePreserveInts(data, &canonical) != nil {
		return value
	}
	return canonical
}
