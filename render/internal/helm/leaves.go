package helm

import (
	"slices"

	"github.com/driftlens/driftlens/internal/object"
)

// leaf is a value, or what an experiment puts in its place.
type leaf struct {
	path  object.Path
	value any
	// unset takes the user's value out, so that the chart's default counts.
	unset bool
}

// effective returns the user's values over the defaults.
func (r *Release) effective() map[string]any {
	if r.merged == nil {
		r.merged = r.coalesce(r.user)
	}
	return r.merged
}

func (r *Release) coalesce(values map[string]any) map[string]any {
	in, err := r.prepare(values, false)
	if err != nil {
		return values
	}
	return in.values()
}

func leavesOf(values any, keep func(object.Path, any) bool) []leaf {
	var out []leaf
	object.Leaves(values, func(path object.Path, value any) {
		if keep == nil || keep(path, value) {
			out = append(out, leaf{path: slices.Clone(path), value: value})
		}
	})
	return out
}

// userLeaves returns what the user wrote.
func (r *Release) userLeaves() []leaf { return leavesOf(r.user, nil) }

// defaultLeaves returns the other values, less Helm's copies of the globals in each subchart.
func (r *Release) defaultLeaves() []leaf {
	return leavesOf(r.effective(), func(path object.Path, _ any) bool {
		_, written := object.At(r.user, path)
		return !written && !r.copiesGlobal(path)
	})
}

func (r *Release) copiesGlobal(path object.Path) bool {
	i := slices.IndexFunc(path, func(step object.Step) bool { return step.Key == "global" })
	if i <= 0 {
		return false
	}
	_, above := object.At(r.effective(), path[i:])
	return above
}

// with returns the user's values with the edits made.
func (r *Release) with(edits []leaf) map[string]any {
	var values any = r.user
	for _, edit := range edits {
		// Helm replaces lists whole, so an edit inside a default list starts from all of it.
		if i := firstItem(edit.path); i >= 0 {
			if _, own := object.At(values, edit.path[:i]); !own {
				list, _ := object.At(r.effective(), edit.path[:i])
				values = object.With(values, edit.path[:i], list)
			}
		}
		if edit.unset {
			values = object.Without(values, edit.path)
		} else {
			values = object.With(values, edit.path, edit.value)
		}
	}
	return values.(map[string]any)
}

func without(leaves, others []leaf) []leaf {
	drop := map[string]bool{}
	for _, l := range others {
		drop[l.path.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool { return drop[l.path.String()] })
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil || value == ""
}

// firstItem returns the place of the first step into a list, or -1.
func firstItem(path object.Path) int {
	return slices.IndexFunc(path, func(step object.Step) bool { return step.Item })
}
