package check

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/rules"
)

// summarise words a CRD's change in a few lines, and says which of the fields this repository uses.
func summarise(change diff.CRDChange, kind object.GroupKind, world *plan.World) []string {
	var lines []string
	users := func(uses func(o object.Object, version string) bool) (names []string) {
		for _, placed := range world.Kind(kind.Group, kind.Kind) {
			if placed.Head != nil {
				if _, version := placed.Head.Object.GroupVersion(); uses(placed.Head.Object, version) {
					names = append(names, placed.Key.String())
				}
			}
		}
		return names
	}
	versions := func(what string, list []string) {
		if len(list) == 0 {
			return
		}
		line := fmt.Sprintf("versions %s: %s", what, rules.List(list))
		if names := users(func(_ object.Object, version string) bool { return slices.Contains(list, version) }); len(names) > 0 {
			line += "; used by " + rules.List(names)
		}
		lines = append(lines, line)
	}
	fields := func(what string, list []diff.CRDField) {
		var unused []string
		for _, field := range list {
			name := fieldName(field.Path)
			names := users(func(o object.Object, version string) bool {
				return version == field.Version && holds(map[string]any(o), field.Path)
			})
			if len(names) > 0 {
				lines = append(lines, fmt.Sprintf("field %s: %s, which %s sets", what, name, rules.List(names)))
			} else if !slices.Contains(unused, name) {
				unused = append(unused, name)
			}
		}
		if len(unused) > 0 {
			lines = append(lines, fmt.Sprintf("fields %s that nothing in this repository sets (%d): %s", what, len(unused), rules.List(unused)))
		}
	}
	versions("added", change.VersionsAdded)
	versions("removed", change.VersionsRemoved)
	versions("no longer served", change.NoLongerServed)
	if change.NewStorage != change.OldStorage {
		lines = append(lines, fmt.Sprintf("the stored version changes from %s to %s", change.OldStorage, change.NewStorage))
	}
	fields("removed", change.Removed)
	fields("retyped", change.Retyped)
	fields("newly required", change.Required)
	fields("added", change.Added)
	if change.Other > 0 {
		lines = append(lines, fmt.Sprintf("fields with another default or constraint: %d", change.Other))
	}
	if change.Descriptions > 0 {
		lines = append(lines, fmt.Sprintf("fields with only another description: %d", change.Descriptions))
	}
	return lines
}

func fieldName(path object.Path) string {
	path = path.Positional()
	for i := range path {
		if path[i].Item {
			path[i].Key = "*"
		}
	}
	return path.String()
}

// holds reports whether a value has the field, where an item stands for every item and "*" for every key.
func holds(value any, field object.Path) bool {
	if len(field) == 0 || value == nil {
		return value != nil
	}
	inner := func(item any) bool { return holds(item, field[1:]) }
	if list, ok := value.([]any); ok {
		return field[0].Item && slices.ContainsFunc(list, inner)
	}
	m, _ := value.(map[string]any)
	for key, item := range m {
		if !field[0].Item && (key == field[0].Key || field[0].Key == "*") && inner(item) {
			return true
		}
	}
	return false
}
