package helm

import (
	"fmt"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// swallowed finds a zero or false that a template's default function replaces.
func (r *Release) swallowed(written []leaf) []rendered.Note {
	var notes []rendered.Note
	for _, l := range written {
		if !r.reads().Use(l.path).Defaulted {
			continue
		}
		var instead string
		switch {
		case l.value == false:
			instead = r.swallowedFalse(l)
		case object.Equal(l.value, int64(0)):
			instead = r.swallowedZero(l)
		}
		if instead != "" {
			note := rendered.Note{Kind: rendered.Swallowed, Causes: []rendered.Cause{r.Cause(l.path)},
				Detail: fmt.Sprintf("the template passes it through `default` or `coalesce`, which takes %v for unset, so %s", l.value, instead)}
			// A false in quotes would be true in a condition.
			if l.value != false {
				note.Edits = []rendered.Edit{{Op: rendered.Quote, At: note.Causes[0]}}
			}
			notes = append(notes, note)
		}
	}
	return notes
}

// swallowedZero writes the zero as text, which default leaves alone, and sees whether a field becomes 0.
func (r *Release) swallowedZero(l leaf) string {
	probe := r.try(leaf{path: l.path, value: "0"})
	for _, doc := range r.plain {
		for _, move := range probe.Moves[doc.Key] {
			if move.Old != nil && move.New != nil && len(move.Path) > 0 && !isEmpty(move.Old) && object.Text(move.Old) != object.Text(move.New) &&
				strings.Contains(revealed(move.New), "0") {
				return fmt.Sprintf("%s of %s gets the template's fallback", move.Path, doc.Key)
			}
		}
	}
	return ""
}

// swallowedFalse sees that true and false render alike, although the template does use the value.
func (r *Release) swallowedFalse(l leaf) string {
	if r.try(leaf{path: l.path, value: true}).Any() {
		return ""
	}
	if r.try(leaf{path: l.path, value: marker(0)}).Any() || !r.switchedOff(l.path) && r.reads().Use(l.path).DefaultsToTrue {
		return "the chart renders the same as for true"
	}
	return ""
}

// switchedOff reports whether a map above the value has enabled: false.
func (r *Release) switchedOff(path object.Path) bool {
	for parent := path.Parent(); len(parent) > 0; parent = parent.Parent() {
		if on, _ := object.At(r.effective(), parent.Child("enabled")); on == false && !parent.Child("enabled").Equal(path) {
			return true
		}
	}
	return false
}

// overridden finds values that a later layer replaces with something else.
func (r *Release) overridden() []rendered.Note {
	var notes []rendered.Note
	for _, layer := range r.layers[:max(len(r.layers)-1, 0)] {
		var reported []object.Path
		for _, l := range leavesOf(layer.values, func(path object.Path, _ any) bool { return layer.gives(path) }) {
			now, kept := object.At(r.user, l.path)
			if kept && object.Equal(now, l.value) || isEmpty(l.value) || l.path.UnderAny(reported) {
				continue
			}
			path := l.path
			if i := firstItem(path); i >= 0 {
				path = path[:i]
			}
			for r.layerOf(path) == nil && len(path) > 1 {
				path = path.Parent()
			}
			if winner := r.layerOf(path); winner != nil && winner != layer {
				reported = append(reported, path)
				by := winner.Cause(path)
				notes = append(notes, rendered.Note{Kind: rendered.Overridden, Causes: []rendered.Cause{layer.Cause(l.path), by},
					Harmless: winner.Host == nil, Detail: "a later value replaces it, at " + strings.TrimSuffix(place(by), ": ")})
			}
		}
	}
	return notes
}
