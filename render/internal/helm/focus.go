package helm

import (
	"maps"
	"reflect"
	"slices"

	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// fewTemplates is how many templates are run without asking which of them matter.
const fewTemplates = 8

// rehearsal is what one more render of the unedited values shows.
type rehearsal struct {
	// alike is set where a copy of the values gives the same text. Helm lets subcharts share parts of the globals.
	alike bool
	// writers are the templates that change the values or their context, for later ones to find.
	writers map[string]bool
}

func (r *Release) copiesRenderAlike() bool {
	return len(r.chart.helm.Dependencies()) == 0 || r.rehearse().alike
}

func (r *Release) rehearse() *rehearsal {
	if r.rehearsed != nil {
		return r.rehearsed
	}
	r.rehearsed = &rehearsal{writers: map[string]bool{}}
	in := r.kept.with(r.merged)
	values, contexts := any(r.merged), map[uintptr]any{}
	r.budget.Tick()
	files, err := r.run(in, tmpl.Run{Pin: &tmpl.Pin{}, After: func(name string, context chartutil.Values) {
		id, added := reflect.ValueOf(context).Pointer(), additions(context)
		if !object.Equal(values, in.values()) || len(added) > 0 && !reflect.DeepEqual(contexts[id], any(added)) {
			r.rehearsed.writers[name], values, contexts[id] = true, object.CopyValue(in.values()), added
		}
	}})
	r.rehearsed.alike = err == nil && maps.Equal(files, r.files)
	return r.rehearsed
}

// additions returns what templates have put into a context.
func additions(context chartutil.Values) map[string]any {
	added := map[string]any{}
	for key, value := range context {
		if !slices.Contains([]string{"Values", "Chart", "Files", "Release", "Capabilities", "Subcharts", "Template"}, key) {
			added[key] = object.CopyValue(value)
		}
	}
	return added
}

// focusOn has the experiments of a large chart run only the templates that print the objects in question, until the
// returned function is called. It serves tracing alone: verdicts and masking rest on whole renders.
func (r *Release) focusOn(queries []rendered.Query) (restore func()) {
	focus, outcomes := r.focus, r.outcomes
	restore = func() { r.focus, r.outcomes = focus, outcomes }
	if len(queries) == 0 || len(r.files) <= fewTemplates || !r.rehearse().alike {
		return restore
	}
	docs := lab.ByKey(r.plain)
	r.focus, r.outcomes = map[string]bool{}, map[string]lab.Outcome{}
	for _, q := range queries {
		if doc, ok := docs[q.Key]; ok {
			r.focus[doc.From] = true
			continue
		}
		// An object that has left the render may come back from any template.
		for name := range r.files {
			r.focus[name] = true
		}
	}
	return restore
}

// worthRunning returns the templates that an experiment needs, or nil for all. With everyOne set, the edits are not
// the only difference from the plain render.
func (r *Release) worthRunning(in input, everyOne bool) map[string]bool {
	if r.focus == nil || in.chart != r.kept.chart && !slices.Equal(chartPaths(in), chartPaths(r.kept)) {
		return nil
	}
	writers, changes := r.rehearse().writers, object.StrictChanges(r.merged, in.values())
	readsEdits := func(name string) bool {
		return slices.ContainsFunc(changes, func(c object.Change) bool { return r.reads().ReadBy(name, c.Path) })
	}
	everyOne = everyOne || len(r.focus) <= fewTemplates || slices.ContainsFunc(slices.Collect(maps.Keys(writers)), readsEdits)
	chosen := maps.Clone(writers)
	for name := range r.focus {
		if everyOne || readsEdits(name) {
			chosen[name] = true
		}
	}
	return chosen
}
