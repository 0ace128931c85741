package object

import (
	"reflect"
	"slices"
)

// Change is one difference between two values. Old is nil for an added field and New for a removed one.
type Change struct {
	Path     Path
	Old, New any
	// Reordered marks a list whose items changed places; Old and New then hold the items' identities.
	Reordered bool
}

// identityFields are the fields by which list items are matched, in order of preference.
var identityFields = []string{"mountPath", "name", "containerPort", "port", "key", "type", "topologyKey", "ip", "host", "path"}

// Changes lists the differences between two values, in order. A null equals an absent field.
// List items are matched by their keys where they have any; paths carry the positions of the new value.
func Changes(before, after any) []Change {
	return compare(before, after, differ{})
}

// StrictChanges is Changes where a null differs from an absent field.
func StrictChanges(before, after any) []Change {
	return compare(before, after, differ{strict: true})
}

// Moves is Changes for experiments: paths lead into before, and where as many list items vanish as appear,
// they count as the same items under other names.
func Moves(before, after any) []Change {
	changes := compare(after, before, differ{renames: true})
	for i := range changes {
		changes[i].Old, changes[i].New = changes[i].New, changes[i].Old
	}
	return changes
}

// Equal reports whether two values are the same, whatever Go type their numbers have.
func Equal(a, b any) bool {
	switch x := plain(a).(type) {
	case map[string]any:
		y, ok := plain(b).(map[string]any)
		if !ok || len(x) != len(y) {
			return false
		}
		if sameMap(x, y) {
			return true
		}
		for key, item := range x {
			if other, ok := y[key]; !ok || !Equal(item, other) {
				return false
			}
		}
		return true
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, Equal)
	case int64:
		if y, ok := b.(float64); ok {
			return float64(x) == y
		}
	case float64:
		if y, ok := b.(int64); ok {
			return x == float64(y)
		}
	}
	return reflect.DeepEqual(plain(a), plain(b))
}

func plain(value any) any {
	if o, ok := value.(Object); ok {
		if o == nil {
			return nil
		}
		return map[string]any(o)
	}
	return value
}

func sameMap(a, b map[string]any) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

type differ struct {
	strict, renames bool
	out             []Change
}

func compare(before, after any, d differ) []Change {
	d.value(nil, plain(before), plain(after))
	return d.out
}

func (d *differ) value(path Path, before, after any) {
	if Equal(before, after) {
		return
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case wasMap && isMap:
		d.maps(path, oldMap, newMap)
	case wasList && isList:
		d.lists(path, oldList, newList)
	default:
		d.out = append(d.out, Change{Path: path, Old: before, New: after})
	}
}

func (d *differ) maps(path Path, before, after map[string]any) {
	var keys []string
	for key, value := range after {
		if old, ok := before[key]; !Equal(old, value) || d.strict && !ok {
			keys = append(keys, key)
		}
	}
	for key, old := range before {
		if _, ok := after[key]; !ok && (old != nil || d.strict) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		if before[key] == nil && after[key] == nil {
			d.out = append(d.out, Change{Path: path.Child(key)})
			continue
		}
		d.value(path.Child(key), before[key], after[key])
	}
}

func (d *differ) lists(path Path, before, after []any) {
	for _, field := range identityFields {
		oldIDs, ok := identities(before, field)
		if !ok {
			continue
		}
		if newIDs, ok := identities(after, field); ok {
			d.keyed(path, before, after, oldIDs, newIDs)
			return
		}
	}
	d.positional(path, before, after)
}

func (d *differ) keyed(path Path, before, after []any, oldIDs, newIDs []string) {
	oldAt, newAt := positions(oldIDs), positions(newIDs)
	var gone []int
	var oldOrder, newOrder []any
	for i, id := range oldIDs {
		if _, kept := newAt[id]; kept {
			oldOrder = append(oldOrder, id)
		} else {
			gone = append(gone, i)
		}
	}
	renamed := d.renames && len(before) == len(after)
	for i, id := range newIDs {
		item := path.Join(Path{{Item: true, Index: i, Key: id}})
		switch j, kept := oldAt[id]; {
		case kept:
			newOrder = append(newOrder, id)
			d.value(item, before[j], after[i])
		case renamed:
			d.value(item, before[gone[0]], after[i])
			gone = gone[1:]
		default:
			d.out = append(d.out, Change{Path: item, New: after[i]})
		}
	}
	for _, j := range gone {
		d.out = append(d.out, Change{Path: path.Join(Path{{Item: true, Index: j, Key: oldIDs[j]}}), Old: before[j]})
	}
	if !slices.Equal(oldOrder, newOrder) {
		d.out = append(d.out, Change{Path: path, Old: oldOrder, New: newOrder, Reordered: true})
	}
}

// positional pairs the items between the lists' common start and end.
func (d *differ) positional(path Path, before, after []any) {
	start := 0
	for start < len(before) && start < len(after) && Equal(before[start], after[start]) {
		start++
	}
	oldEnd, newEnd := len(before), len(after)
	for oldEnd > start && newEnd > start && Equal(before[oldEnd-1], after[newEnd-1]) {
		oldEnd, newEnd = oldEnd-1, newEnd-1
	}
	for i := start; i < max(oldEnd, newEnd); i++ {
		switch {
		case i >= oldEnd:
			d.out = append(d.out, Change{Path: path.Index(i), New: after[i]})
		case i >= newEnd:
			d.out = append(d.out, Change{Path: path.Index(i), Old: before[i]})
		default:
			d.value(path.Index(i), before[i], after[i])
		}
	}
}

func positions(ids []string) map[string]int {
	out := make(map[string]int, len(ids))
	for i, id := range ids {
		out[id] = i
	}
	return out
}

// identities returns each item's identity by field, if all have one and no two are equal.
func identities(list []any, field string) ([]string, bool) {
	ids := make([]string, len(list))
	for i, item := range list {
		if ids[i] = identity(item, field); ids[i] == "" {
			return nil, false
		}
	}
	return ids, len(positions(ids)) == len(ids)
}

func identity(item any, field string) string {
	m, _ := item.(map[string]any)
	switch value := m[field].(type) {
	case string, int64, float64:
		if text := Text(value); text != "" {
			return field + "=" + text
		}
	}
	return ""
}

// PathsOf returns the path of each change.
func PathsOf(changes []Change) []Path {
	paths := make([]Path, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}
