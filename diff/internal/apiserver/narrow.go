package apiserver

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/driftlens/driftlens/internal/object"
)

// mostWidenings bounds how often a kind is built again, before its whole schema is used.
const mostWidenings = 24

// unusedTitle marks what stands in for a map or list that no object has had so far.
const unusedTitle = "driftlens: not in use"

// narrowed is the part of a schema that objects have reached into. It only grows.
type narrowed struct {
	mu        sync.Mutex
	schema    object.Object
	widenings int
}

// KindFor is Kind for requests that hold no other fields than the given objects do. A CRD's schema can run to a
// megabyte, of which a resource uses a fiftieth, and the server's code pays for the rest at the start and in each merge.
func (c *Catalog) KindFor(gvk schema.GroupVersionKind, crd object.Object, objects ...object.Object) (*Kind, error) {
	version := Version(crd, gvk.Version)
	full := version.Map("schema", "openAPIV3Schema")
	if full == nil || c.longWay || c.schemeOf(gvk) != nil {
		return c.Kind(gvk, crd)
	}
	n, _ := c.narrowed.get(address(full), func() (*narrowed, error) { return &narrowed{schema: outline(full)}, nil })
	return c.customKind(gvk, crd, version.With(map[string]any(n.cover(full, objects)), "schema", "openAPIV3Schema"))
}

// address identifies a map. As a memo's key it keeps the map alive, so the address is not used again.
func address(o object.Object) *byte { return (*byte)(reflect.ValueOf(o).UnsafePointer()) }

func (n *narrowed) cover(full object.Object, objects []object.Object) object.Object {
	n.mu.Lock()
	defer n.mu.Unlock()
	wider := n.schema
	for _, o := range objects {
		wider = widen(wider, full, map[string]any(o))
	}
	if address(wider) != address(n.schema) {
		if n.schema, n.widenings = wider, n.widenings+1; n.widenings > mostWidenings {
			n.schema = full
		}
	}
	return n.schema
}

// outline returns a schema with stand-ins for the maps and lists among its properties. A default, a rule or a
// choice may name fields that an object lacks, so a schema with one of those stays whole.
func outline(full object.Object) object.Object {
	if slices.ContainsFunc([]string{"default", "x-kubernetes-validations", "allOf", "anyOf", "oneOf", "not"}, func(key string) bool { return full[key] != nil }) {
		return full
	}
	out := maps.Clone(full)
	for _, key := range []string{"items", "additionalProperties"} {
		if inner := full.Map(key); inner != nil {
			out[key] = map[string]any(outline(inner))
		}
	}
	if properties := maps.Clone(full.Map("properties")); properties != nil {
		for name := range properties {
			if property := properties.Map(name); property["default"] == nil && (property["properties"] != nil || property["items"] != nil) {
				properties[name] = map[string]any{"type": "string", "title": unusedTitle}
			}
		}
		out["properties"] = map[string]any(properties)
	}
	return out
}

// widen returns have with as much more of full as value reaches into, and have itself where that is nothing.
func widen(have, full object.Object, value any) object.Object {
	if have == nil || address(have) == address(full) {
		return have
	}
	if have["title"] == unusedTitle {
		have = outline(full)
	}
	descend := func(item any, keys ...string) {
		inner := have.Map(keys...)
		if wider := widen(inner, full.Map(keys...), item); address(wider) != address(inner) {
			have = have.With(map[string]any(wider), keys...)
		}
	}
	switch v := value.(type) {
	case object.Object:
		return widen(have, full, map[string]any(v))
	case map[string]any:
		for name, item := range v {
			descend(item, "properties", name)
			descend(item, "additionalProperties")
		}
	case []any:
		for _, item := range v {
			descend(item, "items")
		}
	}
	return have
}
