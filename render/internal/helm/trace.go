package helm

import (
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// search looks for the values behind a set of queries.
type search struct {
	r       *Release
	queries []rendered.Query
	// direct holds the values that change each field, and gates those that switch it on.
	direct, gates [][]object.Path
}

func (r *Release) newSearch(queries []rendered.Query) *search {
	return &search{r, queries, make([][]object.Path, len(queries)), make([][]object.Path, len(queries))}
}

func add(paths []object.Path, path object.Path) []object.Path {
	if slices.ContainsFunc(paths, path.Equal) {
		return paths
	}
	return append(paths, path)
}

// open returns the queries that have no direct cause yet, and their objects.
func (s *search) open() (indices []int, keys []object.Key) {
	for i, q := range s.queries {
		if len(s.direct[i]) == 0 {
			indices, keys = append(indices, i), append(keys, q.Key)
		}
	}
	return indices, keys
}

// among tries candidates: strings all at once by their markers, and what that leaves open by bisection.
func (s *search) among(candidates []leaf) {
	open, keys := s.open()
	if len(open) == 0 {
		return
	}
	s.r.mark(s.r.readBy(keys, candidates), func(outcome lab.Outcome, in func(any) []leaf) {
		for _, i := range open {
			for _, l := range in(outcome.Now(s.queries[i])) {
				s.direct[i] = add(s.direct[i], l.path)
			}
		}
	})
	if open, keys = s.open(); len(open) == 0 {
		return
	}
	matters := func(outcome lab.Outcome) bool {
		return slices.ContainsFunc(open, func(i int) bool { return outcome.Hit(s.queries[i]) != lab.Miss })
	}
	lab.Bisect(s.r.budget, s.r.readBy(keys, candidates), s.r.mutate, matters, func(l leaf, outcome lab.Outcome) {
		for _, i := range open {
			switch outcome.Hit(s.queries[i]) {
			case lab.Direct:
				s.direct[i] = add(s.direct[i], l.path)
			case lab.Gate:
				s.gates[i] = add(s.gates[i], l.path)
			}
		}
	})
}

// WhatSets names the values that decide each field: the user's if any do, else the chart's defaults, else the
// user's switches above it and the template.
func (r *Release) WhatSets(queries []rendered.Query) [][]rendered.Cause {
	defer r.focusOn(queries)()
	s := r.newSearch(queries)
	s.among(r.userLeaves())
	defaults := r.defaultLeaves()
	s.among(slices.DeleteFunc(slices.Clone(defaults), func(l leaf) bool { return isEmpty(l.value) }))
	// Filling in empty values breaks many renders, so only those named like a part of the field are tried.
	open, _ := s.open()
	s.among(slices.DeleteFunc(append(defaults, r.unsetLeaves()...), func(l leaf) bool {
		return !isEmpty(l.value) || !slices.ContainsFunc(open, func(i int) bool { return queries[i].Field.LastKey() == l.path.LastKey() })
	}))
	out := make([][]rendered.Cause, len(queries))
	for i, q := range queries {
		paths := withCopiedParent(s.direct[i], q.Field)
		if len(paths) == 0 {
			paths = slices.DeleteFunc(s.gates[i], func(p object.Path) bool { return r.layerOf(p) == nil })
		}
		out[i] = r.causes(paths)
		if len(s.direct[i]) == 0 {
			out[i] = append(out[i], r.Template(q)...)
		}
	}
	return out
}

// withCopiedParent puts first the map or list that the field is a copy of, if the causes lie in one.
func withCopiedParent(paths []object.Path, field object.Path) []object.Path {
	if len(paths) == 0 || len(field) == 0 || field[len(field)-1].Item {
		return paths
	}
	for parent := paths[0].Parent(); len(parent) > 0; parent = parent.Parent() {
		shared := !slices.ContainsFunc(paths, func(p object.Path) bool { return !p.Under(parent) })
		if shared && parent[len(parent)-1] == field[len(field)-1] {
			return append([]object.Path{parent}, paths...)
		}
	}
	return paths
}

func (r *Release) causes(paths []object.Path) []rendered.Cause {
	out := make([]rendered.Cause, len(paths))
	for i, path := range paths {
		out[i] = r.Cause(path)
	}
	return out
}

// Template returns the template that prints an object, at the field's key where only one line has it.
func (r *Release) Template(q rendered.Query) []rendered.Cause {
	doc, ok := lab.ByKey(r.plain)[q.Key]
	if !ok {
		return nil
	}
	return []rendered.Cause{r.chart.Template(doc.From, r.chart.lineOfKey(doc.From, q.Field.LastKey()))}
}

// unsetLeaves returns the values that templates read and nobody sets.
func (r *Release) unsetLeaves() []leaf {
	var out []leaf
	r.reads().Paths(r.effective(), func(path object.Path, inner bool) {
		if _, set := object.At(r.effective(), path); !set && !inner && !slices.ContainsFunc(path[1:], isGlobal) {
			out = append(out, leaf{path: path})
		}
	})
	return out
}

func isGlobal(step object.Step) bool { return step.Key == "global" }

// WhatChanged names the changed values that move each field, by putting them back as they are on the base.
// A field that no value explains gets no cause.
func (r *Release) WhatChanged(base *Release, queries []rendered.Query) [][]rendered.Cause {
	changes := slices.DeleteFunc(object.Changes(base.effective(), r.effective()), func(c object.Change) bool {
		return r.copiesGlobal(c.Path) || !r.reads().Use(c.Path).Read && !base.reads().Use(c.Path).Read
	})
	found := r.undo(base, changes, queries)
	// Where two changes each suffice, neither undoes anything; so they are made one by one on the base.
	if slices.ContainsFunc(found, func(c []object.Change) bool { return len(c) == 0 }) && len(changes) > 1 && r.chart.digest == base.chart.digest {
		if _, err := base.Steady(); err == nil {
			forward := make([]object.Change, len(changes))
			for i, c := range changes {
				forward[i] = object.Change{Path: c.Path, Old: c.New, New: c.Old, Reordered: c.Reordered}
			}
			for i, more := range base.undo(r, forward, queries) {
				for _, c := range more {
					if len(found[i]) < len(more) {
						found[i] = append(found[i], object.Change{Path: c.Path, Old: c.New, New: c.Old})
					}
				}
			}
		}
	}
	return r.changedCauses(base, found, queries)
}

// undo returns, for each query, the changes whose undoing moves its field.
func (r *Release) undo(other *Release, changes []object.Change, queries []rendered.Query) [][]object.Change {
	defer r.focusOn(queries)()
	try := func(group []object.Change) lab.Outcome {
		var edits []leaf
		// Later items first, so that taking one out of a list moves no other.
		for _, c := range slices.Backward(group) {
			edit := leaf{path: c.Path, value: c.Old, unset: c.Old == nil && c.Path[len(c.Path)-1].Item}
			if c.Reordered {
				edit.value, _ = object.At(other.effective(), c.Path)
			} else if _, isDefault := object.At(r.chartDefaults(), c.Path); c.Old == nil && !isDefault {
				edit.unset = true
			}
			edits = append(edits, edit)
		}
		return r.try(edits...)
	}
	matters := func(outcome lab.Outcome) bool {
		return slices.ContainsFunc(queries, func(q rendered.Query) bool { return outcome.Hit(q) != lab.Miss })
	}
	direct, gates := make([][]object.Change, len(queries)), make([][]object.Change, len(queries))
	lab.Bisect(r.budget, changes, try, matters, func(c object.Change, outcome lab.Outcome) {
		for i, q := range queries {
			switch outcome.Hit(q) {
			case lab.Direct:
				direct[i] = append(direct[i], c)
			case lab.Gate:
				gates[i] = append(gates[i], c)
			}
		}
	})
	for i := range direct {
		if len(direct[i]) == 0 {
			direct[i] = gates[i]
		}
	}
	return direct
}

// chartDefaults returns the values with none of the user's.
func (r *Release) chartDefaults() map[string]any {
	if r.bare == nil {
		r.bare = r.coalesce(map[string]any{})
	}
	return r.bare
}

// changedCauses narrows a whole new block of values down to the ones that reach each field.
func (r *Release) changedCauses(base *Release, found [][]object.Change, queries []rendered.Query) [][]rendered.Cause {
	inside := func(c object.Change) []leaf {
		return leavesOf(r.effective(), func(path object.Path, _ any) bool { return path.Under(c.Path) })
	}
	var wide []rendered.Query
	var candidates []leaf
	blocks := map[string][]leaf{}
	for i, changes := range found {
		for _, c := range changes {
			id := c.Path.String()
			if _, known := blocks[id]; !known && c.New != nil {
				if blocks[id] = inside(c); len(blocks[id]) > 1 {
					candidates = append(candidates, blocks[id]...)
				}
			}
			if len(blocks[id]) > 1 && len(queries[i].Field) > 0 {
				wide = append(wide, queries[i])
			}
		}
	}
	defer r.focusOn(wide)()
	s := r.newSearch(wide)
	s.among(candidates)

	out := make([][]rendered.Cause, len(queries))
	next := 0
	for i, changes := range found {
		for _, c := range changes {
			block, paths := blocks[c.Path.String()], []object.Path{c.Path}
			if len(block) == 1 {
				paths = []object.Path{block[0].path}
			} else if len(block) > 1 && len(queries[i].Field) > 0 {
				if narrow := slices.DeleteFunc(s.direct[next], func(p object.Path) bool { return !p.Under(c.Path) }); len(narrow) > 0 {
					paths = narrow
				}
				next++
			}
			for _, path := range paths {
				out[i] = append(out[i], r.changedCause(base, path, c.New == nil))
			}
		}
	}
	return out
}

// changedCause points at the file that a value was taken out of, where that is the change.
func (r *Release) changedCause(base *Release, path object.Path, gone bool) rendered.Cause {
	cause := r.Cause(path)
	if gone && path[len(path)-1].Item || cause.Role != rendered.UserValue {
		if was := base.Cause(path); was.Role == rendered.UserValue || gone {
			return rendered.Cause{Role: rendered.RemovedValue, Path: path.Positional(), File: was.File, Repo: was.Repo}
		}
	}
	return cause
}
