// Package sheet prints a masked object as YAML, with the lines of its fields, and prints two states of it so that
// they differ only within given fields.
package sheet

import (
	"cmp"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
)

// Value is a value as it is, by which paths are followed, and as it is shown.
type Value struct{ Raw, Shown any }

// Edit is a field that differs between a sheet's own state and the other. A nil Raw means that the field is absent.
type Edit struct {
	Path       object.Path
	Own, Other Value
	// Reordered is set where each Raw holds the identities of a list's items, in their order.
	Reordered bool
	// Label is the name under which its lines are listed, or "".
	Label string
}

// Sheet is one state of an object.
type Sheet struct {
	root *twig
	// showKey masks a key as the shown value has it.
	showKey func(string) string
}

// twig is a field. It is opened into its children only where a path leads through it.
type twig struct {
	Value
	// name is its key, and key that as it is shown. index is its place in the list that it came from or goes to.
	name, key string
	index     int

	opened, isList bool
	children       []*twig
	// gone is set where it is absent in this state, lone where it is so in either, and added for an item that is not placed yet.
	gone, lone, added bool
	order             []any
	labels            []string
}

// New returns an object's sheet.
func New(o Value, showKey func(string) string) *Sheet { return &Sheet{&twig{Value: o}, showKey} }

// Split returns the sheet's own state and the other one.
func (s *Sheet) Split(edits []Edit) (own, other *Sheet) {
	own, other = New(s.root.Value, s.showKey), New(s.root.Value, s.showKey)
	// A field that is replaced whole may hold one that a later edit names.
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	for _, e := range edits {
		if len(e.Path) > 0 {
			own.edit(e, true)
			other.edit(e, false)
		}
	}
	own.root.settle()
	other.root.settle()
	return own, other
}

func (s *Sheet) edit(e Edit, isOwn bool) {
	value, last := e.Other, e.Path[len(e.Path)-1]
	if isOwn {
		value = e.Own
	}
	parent := s.root
	for _, step := range e.Path.Parent() {
		parent = s.child(parent, step)
	}
	var t *twig
	if last.Item && e.Own.Raw == nil && e.Other.Raw != nil {
		// Its position is one in the other state's list.
		s.open(parent, true)
		t = &twig{index: last.Index, added: true}
		parent.children = append(parent.children, t)
	} else {
		t = s.child(parent, last)
	}
	switch {
	case e.Reordered:
		s.open(t, true)
		t.order, _ = value.Raw.([]any)
	case e.Own.Raw == nil && e.Other.Raw == nil:
		// One state has a null where the other has nothing.
		_, has := object.At(s.root.Raw, e.Path)
		t.Value, t.opened, t.gone, t.lone = Value{}, false, has != isOwn, true
	default:
		t.Value, t.opened, t.children = value, false, nil
		t.gone, t.lone = value.Raw == nil, e.Own.Raw == nil || e.Other.Raw == nil
	}
	if e.Label != "" {
		t.labels = append(t.labels, e.Label)
	}
}

// child follows a step, and makes the field where the comparison has one that the object lacks, such as a default.
func (s *Sheet) child(parent *twig, step object.Step) *twig {
	s.open(parent, step.Item)
	parent.gone = false
	if t := parent.find(step); t != nil {
		return t
	}
	t := &twig{name: step.Key, key: s.showKey(step.Key), index: len(parent.children)}
	parent.children = append(parent.children, t)
	return t
}

// open gives a twig its children. One that is masked whole, or is of another type, gets none.
func (s *Sheet) open(t *twig, asList bool) {
	if t.opened {
		return
	}
	t.opened, t.isList, t.children = true, asList, nil
	if shown, ok := t.Shown.([]any); ok && asList {
		raw, _ := t.Raw.([]any)
		for i := range min(len(raw), len(shown)) {
			t.children = append(t.children, &twig{Value: Value{raw[i], shown[i]}, index: i})
		}
	} else if shown, ok := t.Shown.(map[string]any); ok && !asList {
		raw, _ := t.Raw.(map[string]any)
		for name, value := range raw {
			key := name
			if _, kept := shown[name]; !kept {
				key = s.showKey(name)
			}
			t.children = append(t.children, &twig{Value: Value{value, shown[key]}, name: name, key: key})
		}
	}
}

func (t *twig) find(step object.Step) *twig {
	if step.Item != t.isList {
		return nil
	}
	for _, child := range t.children {
		if !step.Item && child.name == step.Key || step.Item && !child.added && child.is(step) {
			return child
		}
	}
	return nil
}

func (t *twig) is(item object.Step) bool {
	if item.Key == "" {
		return t.index == item.Index
	}
	_, same := object.At([]any{t.Raw}, object.Path{{Item: true, Key: item.Key}})
	return same || t.name == item.Key
}

// settle puts the items of each list in their places, once no edit needs the old ones.
func (t *twig) settle() {
	for _, child := range t.children {
		child.settle()
	}
	if !t.isList {
		return
	}
	var kept, added, gone []*twig
	for _, child := range t.children {
		switch {
		case child.gone:
			gone = append(gone, child)
		case child.added:
			added = append(added, child)
		default:
			kept = append(kept, child)
		}
	}
	reorder(kept, t.order)
	slices.SortStableFunc(added, func(a, b *twig) int { return a.index - b.index })
	for _, child := range added {
		kept = slices.Insert(kept, min(child.index, len(kept)), child)
	}
	for i, child := range kept {
		child.index, child.added = i, false
	}
	for _, child := range gone {
		child.added = true
	}
	t.children = slices.Concat(kept, gone)
}

// reorder moves the items that have one of the identities into that order, among their own places.
func reorder(items []*twig, identities []any) {
	var places []int
	var moved []*twig
	for _, identity := range identities {
		step := object.Step{Item: true, Key: object.Text(identity)}
		if i := slices.IndexFunc(items, func(t *twig) bool { return t.is(step) }); i >= 0 && !slices.Contains(places, i) {
			places, moved = append(places, i), append(moved, items[i])
		}
	}
	slices.Sort(places)
	for i, place := range places {
		items[place] = moved[i]
	}
}

// Label lists a field's lines under a name, if the field is there and the name is not that of an edit. A path that goes
// on below text, or below what is masked whole, names that.
func (s *Sheet) Label(path object.Path, label string) {
	t := s.root
	for _, step := range path {
		if !t.opened {
			_, isMap := t.Shown.(map[string]any)
			_, isList := t.Shown.([]any)
			if _, isText := t.Shown.(string); isText {
				break
			} else if !isMap && !isList {
				return
			}
			s.open(t, isList)
		}
		if slices.ContainsFunc(t.children, func(child *twig) bool { return slices.Contains(child.labels, label) }) {
			return
		}
		if t = t.find(step); t == nil || t.gone {
			return
		}
	}
	if t != s.root {
		t.labels = append(t.labels, label)
	}
}
