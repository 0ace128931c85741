package helm

import (
	"maps"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// Links finds the fields that each of the user's values moves. One render places most strings by their markers. The
// other values are changed one by one, and then the strings too if a field, such as a checksum, moved and shows no marker.
func (r *Release) Links() []rendered.Link {
	leaves := slices.DeleteFunc(r.writtenLeaves(), func(l leaf) bool { return !r.reads().Use(l.path).Read || r.Cause(l.path).Line == 0 })
	fields := map[string][]rendered.Field{}
	var marked []leaf
	opaque := false
	r.mark(leaves, func(outcome lab.Outcome, in func(any) []leaf) {
		eachMove(outcome, func(field rendered.Field, move object.Change) {
			found := in(move.New)
			opaque = opaque || len(found) == 0
			for _, l := range found {
				fields[l.path.String()], marked = append(fields[l.path.String()], field), append(marked, l)
			}
		})
	})
	singly := without(leaves, marked)
	// An empty value is the least likely to set anything.
	singly = slices.Concat(slices.DeleteFunc(slices.Clone(singly), func(l leaf) bool { return isEmpty(l.value) }), slices.DeleteFunc(singly, func(l leaf) bool { return !isEmpty(l.value) }))
	if opaque {
		singly = append(singly, without(leaves, singly)...)
	}
	for _, l := range singly {
		if outcome := r.mutate([]leaf{l}); !outcome.Failed {
			var moved []rendered.Field
			eachMove(outcome, func(field rendered.Field, _ object.Change) { moved = append(moved, field) })
			fields[l.path.String()] = moved
		}
	}
	var out []rendered.Link
	for _, l := range leaves {
		if moved := fields[l.path.String()]; len(moved) > 0 {
			out = append(out, rendered.Link{At: r.Cause(l.path), Fields: moved})
		}
	}
	return out
}

// eachMove visits what an experiment moved, in order. A key or item that only the experiment has counts as its parent.
func eachMove(outcome lab.Outcome, visit func(rendered.Field, object.Change)) {
	for _, key := range slices.SortedFunc(maps.Keys(outcome.Moves), object.Key.Compare) {
		for _, move := range outcome.Moves[key] {
			path := lab.AsData(key, move.Path)
			if move.Old == nil && len(path) > 1 && (path[len(path)-1].Item || markers.MatchString(path.LastKey()) || path.LastKey() == "zq") {
				path = path.Parent()
			}
			visit(rendered.Field{Key: key, Path: path}, move)
		}
	}
}
