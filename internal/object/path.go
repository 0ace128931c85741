package object

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Step is one step of a Path: a map key, or a list item.
type Step struct {
	// Key is the map key. For an item it is the item's identity, such as "name=app", or "".
	Key   string `json:"k,omitempty"`
	Item  bool   `json:"l,omitempty"`
	Index int    `json:"i,omitempty"`
}

// Path leads to a field of an object or to a Helm value.
type Path []Step

// Field returns the path through the given map keys.
func Field(keys ...string) Path { return Path(nil).Child(keys...) }

// Child returns the path extended by map keys.
func (p Path) Child(keys ...string) Path {
	out := make(Path, len(p), len(p)+len(keys))
	copy(out, p)
	for _, key := range keys {
		out = append(out, Step{Key: key})
	}
	return out
}

// Index returns the path extended by a list item that is known by its position.
func (p Path) Index(i int) Path { return p.Join(Path{{Item: true, Index: i}}) }

// Named returns the path extended by the list item at i, which has the given name.
func (p Path) Named(i int, name string) Path {
	return p.Join(Path{{Item: true, Index: i, Key: "name=" + name}})
}

// Join returns the path extended by another.
func (p Path) Join(rest Path) Path { return slices.Concat(p, rest) }

// Parent returns the path without its last step.
func (p Path) Parent() Path { return p[:max(len(p)-1, 0)] }

// LastKey returns the last map key on the path, or "".
func (p Path) LastKey() string {
	for _, step := range slices.Backward(p) {
		if !step.Item {
			return step.Key
		}
	}
	return ""
}

// String prints the path as a.b[0].c, a.list[name=x].c or a["dotted.key"].
func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.Item && step.Key != "":
			out.WriteString("[" + step.Key + "]")
		case step.Item:
			out.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Key == "" || strings.ContainsAny(step.Key, ".[]\" ") || !strconv.CanBackquote(step.Key):
			out.WriteString("[" + strconv.Quote(step.Key) + "]")
		case i > 0:
			out.WriteString("." + step.Key)
		default:
			out.WriteString(step.Key)
		}
	}
	return out.String()
}

// Positional returns the path with its list items known by position alone.
func (p Path) Positional() Path {
	out := slices.Clone(p)
	for i := range out {
		if out[i].Item {
			out[i].Key = ""
		}
	}
	return out
}

// Pointer prints the path as a JSON pointer.
func (p Path) Pointer() string {
	var out strings.Builder
	for _, step := range p {
		if step.Item {
			out.WriteString("/" + strconv.Itoa(step.Index))
		} else {
			out.WriteString("/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(step.Key))
		}
	}
	return out.String()
}

// Under reports whether the path is parent or lies below it.
func (p Path) Under(parent Path) bool {
	return len(p) >= len(parent) && slices.EqualFunc(p[:len(parent)], parent, sameStep)
}

// Equal reports whether both paths lead to one field.
func (p Path) Equal(other Path) bool { return len(p) == len(other) && p.Under(other) }

// Overlaps reports whether either path lies under the other.
func (p Path) Overlaps(other Path) bool { return p.Under(other) || other.Under(p) }

// OverlapsAny reports whether the path overlaps one of the others.
func (p Path) OverlapsAny(others []Path) bool { return slices.ContainsFunc(others, p.Overlaps) }

// UnderAny reports whether the path lies under one of the others.
func (p Path) UnderAny(others []Path) bool { return slices.ContainsFunc(others, p.Under) }

func sameStep(a, b Step) bool {
	if a.Item != b.Item {
		return false
	}
	if !a.Item {
		return a.Key == b.Key
	}
	if a.Key != "" && b.Key != "" && identityField(a.Key) == identityField(b.Key) {
		return a.Key == b.Key
	}
	return a.Index == b.Index
}

func identityField(identity string) string {
	field, _, _ := strings.Cut(identity, "=")
	return field
}

// find returns the position of the step's item in list, or -1.
func (s Step) find(list []any) int {
	if s.Key == "" {
		if s.Index >= 0 && s.Index < len(list) {
			return s.Index
		}
		return -1
	}
	field := identityField(s.Key)
	if s.Index >= 0 && s.Index < len(list) && identity(list[s.Index], field) == s.Key {
		return s.Index
	}
	return slices.IndexFunc(list, func(item any) bool { return identity(item, field) == s.Key })
}

// At returns the value at the path, and whether it is there.
func At(value any, path Path) (any, bool) {
	if o, ok := value.(Object); ok {
		value = map[string]any(o)
	}
	for _, step := range path {
		if step.Item {
			list, _ := value.([]any)
			i := step.find(list)
			if i < 0 {
				return nil, false
			}
			value = list[i]
			continue
		}
		parent, _ := value.(map[string]any)
		var ok bool
		if value, ok = parent[step.Key]; !ok {
			return nil, false
		}
	}
	return value, true
}

// At returns the value at the path, or nil.
func (o Object) At(path Path) any {
	value, _ := At(o, path)
	return value
}

// With returns root with the path set to value. Only the maps and lists on the way are copied.
// Missing maps are made; a missing list item is appended.
func With(root any, path Path, value any) any {
	if len(path) == 0 {
		return value
	}
	step := path[0]
	if step.Item {
		list, _ := root.([]any)
		i := step.find(list)
		if i < 0 {
			return append(slices.Clone(list), With(nil, path[1:], value))
		}
		list = slices.Clone(list)
		list[i] = With(list[i], path[1:], value)
		return list
	}
	parent, _ := root.(map[string]any)
	out := make(map[string]any, len(parent)+1)
	maps.Copy(out, parent)
	out[step.Key] = With(parent[step.Key], path[1:], value)
	return out
}

// Without returns root with the path removed. Only the maps and lists on the way are copied.
func Without(root any, path Path) any {
	if _, ok := At(root, path); !ok || len(path) == 0 {
		return root
	}
	parent, _ := At(root, path.Parent())
	last := path[len(path)-1]
	if list, ok := parent.([]any); ok {
		i := last.find(list)
		return With(root, path.Parent(), slices.Delete(slices.Clone(list), i, i+1))
	}
	rest := maps.Clone(parent.(map[string]any))
	delete(rest, last.Key)
	return With(root, path.Parent(), rest)
}

// Leaves calls visit, in order, for every scalar, empty map and empty list in value.
// The path is only valid during the call.
func Leaves(value any, visit func(Path, any)) {
	if o, ok := value.(Object); ok {
		value = map[string]any(o)
	}
	leaves(value, make(Path, 0, 16), visit)
}

func leaves(value any, path Path, visit func(Path, any)) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range SortedKeys(v) {
			leaves(v[key], append(path, Step{Key: key}), visit)
		}
		if len(v) > 0 {
			return
		}
	case []any:
		for i, item := range v {
			leaves(item, append(path, Step{Item: true, Index: i}), visit)
		}
		if len(v) > 0 {
			return
		}
	}
	if len(path) > 0 {
		visit(path, value)
	}
}
