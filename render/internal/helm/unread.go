package helm

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// Notes says which of the user's values do not mean what was written.
func (r *Release) Notes() []rendered.Note {
	notes := r.misread()
	written := slices.DeleteFunc(r.writtenLeaves(), func(l leaf) bool {
		return isEmpty(l.value) || slices.ContainsFunc(notes, func(n rendered.Note) bool {
			return n.Kind == rendered.Misread && !n.Twice && len(n.Causes[0].Path) > 0 && l.path.Under(n.Causes[0].Path) && !r.reads().Use(l.path).Read
		})
	})
	return slices.Concat(notes, r.unread(written), r.swallowed(written), r.overridden(), r.helm4())
}

// wrapsSubcharts reports whether the chart is the user's own wrapper, whose values.yaml is their values file.
func (r *Release) wrapsSubcharts() bool {
	home, inGit := r.chart.homes[r.chart.helm]
	return inGit && home.Repo == "" && len(r.chart.helm.Dependencies()) > 0
}

// writtenLeaves returns the user's values, and what a wrapper chart's values.yaml gives its subcharts.
func (r *Release) writtenLeaves() []leaf {
	leaves := r.userLeaves()
	if !r.wrapsSubcharts() {
		return leaves
	}
	top := r.chart.helm
	return append(leaves, leavesOf(top.Values, func(path object.Path, _ any) bool {
		_, overridden := object.At(r.user, path)
		return !overridden && (len(top.Templates) == 0 || hasSubchart(top, path[0].Key) || subchartAt(top, path[0].Key) != nil)
	})...)
}

// Written lists the paths of the user's values.
func (r *Release) Written() []object.Path {
	var paths []object.Path
	for _, l := range r.writtenLeaves() {
		paths = append(paths, l.path)
	}
	return paths
}

// unread reports a value only where the templates cannot read it on any branch, or its key is misspelt,
// and experiments agree.
func (r *Release) unread(written []leaf) []rendered.Note {
	suspects := slices.DeleteFunc(slices.Clone(written), func(l leaf) bool { return r.reads().Use(l.path).Read && r.misspelt(l.path) == nil })
	var read []leaf
	lab.Bisect(r.budget, suspects, r.mutate, lab.Outcome.Any, func(l leaf, _ lab.Outcome) { read = append(read, l) })
	if r.budget.Spent {
		r.NotChecked = append(r.NotChecked, "unread values: the budget of renders ran out")
		return nil
	}
	groups := map[string][]leaf{}
	for _, l := range without(suspects, read) {
		top := r.unreadRoot(l.path, read)
		groups[top.String()] = append(groups[top.String()], l)
	}
	var notes []rendered.Note
	for _, id := range object.SortedKeys(groups) {
		top := r.unreadRoot(groups[id][0].path, read)
		if !r.onlyAnchors(top) {
			notes = append(notes, r.unreadNote(top, groups[id]))
		}
	}
	return notes
}

// unreadRoot returns the topmost key above a value under which nothing is read.
func (r *Release) unreadRoot(path object.Path, read []leaf) object.Path {
	top := path[:min(r.reads().Use(path).Known+1, len(path))]
	if r.reads().Use(path).Read {
		top = r.misspelt(path)
	}
	for len(top) < len(path) && slices.ContainsFunc(read, func(l leaf) bool { return l.path.Under(top) }) {
		top = path[:len(top)+1]
	}
	return top
}

// onlyAnchors reports whether a key holds an anchor, and so is there to be used elsewhere in its file.
func (r *Release) onlyAnchors(path object.Path) bool {
	layer := r.layerOf(path)
	if layer == nil {
		layer = r.defaultsLayer(r.chart.helm)
	}
	root, _ := layer.source()
	entry, depth := yamlpos.Find(root, path)
	if depth < len(path) || entry.Shared {
		return false
	}
	anchored := entry.Value.Anchor != ""
	yamlpos.Walk(entry.Value, func(_ object.Path, inner yamlpos.Entry) {
		anchored = anchored || inner.Value.Anchor != "" && inner.Value.Kind != yaml.AliasNode
	})
	return anchored
}

func (r *Release) unreadNote(top object.Path, leaves []leaf) rendered.Note {
	note := rendered.Note{Kind: rendered.Unread, Causes: []rendered.Cause{r.Cause(top)}, Harmless: true}
	note.Detail = fmt.Sprintf("no template of chart %s %s reads it", r.chart.Name(), r.chart.Version())
	for _, l := range leaves {
		if !l.path.Equal(top) {
			note.Causes = append(note.Causes, r.Cause(l.path))
		}
		note.Harmless = note.Harmless && r.isDefault(l)
	}
	// A block that is switched off may be printed whole once it is on, so that nothing can be said of its keys.
	note.Harmless = note.Harmless || r.reads().Use(top).Read && r.switchedOff(top)
	if meant, why := r.meant(top, leaves); meant != nil {
		note.Suggestion, note.Detail = meant, note.Detail+why
		note.Edits = []rendered.Edit{{Op: rendered.Move, At: note.Causes[0], To: meant}}
	} else if slices.ContainsFunc(top, isGlobal) {
		// Globals are given to many charts at once, in the hope that some read them.
		note.Harmless = true
	}
	return note
}

// isDefault reports whether a value only repeats what the chart, or the subchart that it is for, has.
func (r *Release) isDefault(l leaf) bool {
	for c, rest := range r.chart.defaults(l.path) {
		if value, _ := object.At(c.Values, rest); c != r.chart.helm || r.layerOf(l.path) != nil {
			return object.Equal(value, l.value)
		}
	}
	return false
}
