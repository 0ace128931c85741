// Package object holds Kubernetes objects as plain data, with their keys, field paths and differences.
package object

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

// Annotations and labels that Argo CD and kubectl write.
const (
	LastApplied   = "kubectl.kubernetes.io/last-applied-configuration"
	TrackingID    = "argocd.argoproj.io/tracking-id"
	InstanceLabel = "app.kubernetes.io/instance"
)

// Object is a Kubernetes object as decoded JSON, with whole numbers as int64.
// Objects are shared between stages, so whoever edits one copies it first.
// Every accessor is safe on a nil Object and on fields of the wrong type.
type Object map[string]any

// Key identifies an object in a cluster, whatever its API version.
type Key struct {
	Group, Kind, Namespace, Name string
}

// GroupKind identifies a kind, whatever its API version.
type GroupKind struct {
	Group, Kind string
}

// GroupKind returns the key's kind.
func (k Key) GroupKind() GroupKind { return GroupKind{k.Group, k.Kind} }

// Is reports whether the key is of the given kind.
func (k Key) Is(group, kind string) bool { return k.Group == group && k.Kind == kind }

// IsSecret reports whether the key names a core Secret.
func (k Key) IsSecret() bool { return k.Is("", "Secret") }

// IsCRD reports whether the key names a CustomResourceDefinition.
func (k Key) IsCRD() bool { return k.Is("apiextensions.k8s.io", "CustomResourceDefinition") }

func (k Key) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// Compare orders keys by group, kind, namespace and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Group, other.Group), cmp.Compare(k.Kind, other.Kind),
		cmp.Compare(k.Namespace, other.Namespace), cmp.Compare(k.Name, other.Name))
}

// FromJSON decodes one object.
func FromJSON(data []byte) (Object, error) {
	var o map[string]any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &o); err != nil {
		return nil, err
	}
	return o, nil
}

// UnmarshalJSON keeps whole numbers exact where an Object is part of a larger message.
func (o *Object) UnmarshalJSON(data []byte) error {
	decoded, err := FromJSON(data)
	*o = decoded
	return err
}

// Key returns the object's identity.
func (o Object) Key() Key {
	group, _ := o.GroupVersion()
	return Key{group, o.Kind(), o.Namespace(), o.Name()}
}

// GroupVersion splits apiVersion.
func (o Object) GroupVersion() (group, version string) {
	return SplitAPIVersion(o.Str("apiVersion"))
}

// SplitAPIVersion splits "apps/v1" into its group and version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	if group, version, ok := strings.Cut(apiVersion, "/"); ok {
		return group, version
	}
	return "", apiVersion
}

// Kind returns the object's kind.
func (o Object) Kind() string { return o.Str("kind") }

// Name returns metadata.name.
func (o Object) Name() string { return o.Str("metadata", "name") }

// Namespace returns metadata.namespace.
func (o Object) Namespace() string { return o.Str("metadata", "namespace") }

// Annotation returns one annotation, or "".
func (o Object) Annotation(name string) string { return o.Str("metadata", "annotations", name) }

// Label returns one label, or "".
func (o Object) Label(name string) string { return o.Str("metadata", "labels", name) }

// Get returns the value under the map keys, or nil.
func (o Object) Get(keys ...string) any {
	var value any = map[string]any(o)
	for _, key := range keys {
		parent, ok := value.(map[string]any)
		if !ok {
			return nil
		}
		value = parent[key]
	}
	return value
}

// Str returns the string under the keys, or "".
func (o Object) Str(keys ...string) string {
	s, _ := o.Get(keys...).(string)
	return s
}

// Bool returns the boolean under the keys, or false.
func (o Object) Bool(keys ...string) bool {
	b, _ := o.Get(keys...).(bool)
	return b
}

// Int returns the number under the keys, and whether there is one.
func (o Object) Int(keys ...string) (int64, bool) {
	switch n := o.Get(keys...).(type) {
	case int64:
		return n, true
	case float64:
		return int64(n), true
	}
	return 0, false
}

// Map returns the map under the keys, or nil.
func (o Object) Map(keys ...string) Object {
	m, _ := o.Get(keys...).(map[string]any)
	return m
}

// List returns the list under the keys, or nil.
func (o Object) List(keys ...string) []any {
	l, _ := o.Get(keys...).([]any)
	return l
}

// Maps returns the list under the keys; an item that is no map is nil, so that indices hold.
func (o Object) Maps(keys ...string) []Object {
	list := o.List(keys...)
	out := make([]Object, len(list))
	for i, item := range list {
		out[i], _ = item.(map[string]any)
	}
	return out
}

// Strings returns the strings of the list under the keys.
func (o Object) Strings(keys ...string) []string {
	var out []string
	for _, item := range o.List(keys...) {
		if s, ok := item.(string); ok {
			out = append(out, s)
		}
	}
	return out
}

// Copy returns a deep copy.
func (o Object) Copy() Object {
	if o == nil {
		return nil
	}
	return CopyValue(map[string]any(o)).(map[string]any)
}

// With returns the object with one field set, or removed where value is nil.
// Only the maps on the way to the field are copied.
func (o Object) With(value any, keys ...string) Object {
	if value == nil {
		return Without(map[string]any(o), Field(keys...)).(map[string]any)
	}
	return With(map[string]any(o), Field(keys...), value).(map[string]any)
}

// CopyValue deep-copies decoded JSON.
func CopyValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = CopyValue(item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = CopyValue(item)
		}
		return out
	}
	return value
}

// Text prints a string as it is and any other value as JSON.
func Text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// SortedKeys returns a map's keys in order.
func SortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }
