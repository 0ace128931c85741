package render

import (
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

func (l *loader) trace(base *loader, queries []rendered.Query) (rendered.Trace, error) {
	answers := make([][]rendered.Cause, len(queries))
	var head, old *output
	groups := map[[2]int][]int{}
	for i, q := range queries {
		if q.Ask == rendered.WhereInApplication {
			answers[i] = []rendered.Cause{l.applicationSpot(q.Field).cause(q.Field)}
			continue
		}
		if head == nil {
			var err error
			if head, err = l.render(true); err != nil {
				return rendered.Trace{}, err
			}
		}
		if q.Ask == rendered.WhatChanged && base == nil {
			q.Ask = rendered.WhatSets
		}
		for source, u := range head.units {
			// An object that left the render may come back from any source.
			if from, known := head.from[q.Key]; u != nil && (known && from == source || !known && q.Ask == rendered.WhatChanged) {
				groups[[2]int{int(q.Ask), source}] = append(groups[[2]int{int(q.Ask), source}], i)
			}
		}
		if q.Ask == rendered.WhatChanged && old == nil {
			old = &output{}
			old.units, _ = base.units() // A base that does not load explains nothing, which is no error of head's.
		}
	}
	// The change's own causes come first, in case the budget runs out.
	for _, ask := range []rendered.Ask{rendered.WhatChanged, rendered.WhatSteadies, rendered.WhatSets, rendered.WhereWritten} {
		for source := range l.request.App.AllSources() {
			indices := groups[[2]int{int(ask), source}]
			if len(indices) == 0 {
				continue
			}
			asked := make([]rendered.Query, len(indices))
			for j, i := range indices {
				asked[j] = queries[i]
			}
			for j, causes := range head.units[source].trace(ask, l.counterpart(base, old, source), asked) {
				for _, cause := range causes {
					cause.Source = source
					answers[indices[j]] = append(answers[indices[j]], cause)
				}
			}
		}
	}
	for i, q := range queries {
		if q.Ask == rendered.WhatChanged && base != nil && len(answers[i]) == 0 {
			answers[i] = l.outsideValues(base, head, q)
		}
	}
	return rendered.Trace{Causes: answers, Incomplete: l.budget.Spent}, nil
}

// counterpart returns the base's unit for a source: the one with the same chart or path, or else the one in its place.
func (l *loader) counterpart(base *loader, old *output, index int) unit {
	if old == nil || len(old.units) == 0 {
		return nil
	}
	now, before := l.request.App.AllSources()[index], base.request.App.AllSources()
	same := func(i int) bool { return i < len(before) && sameChart(before[i].Restated(), now.Restated()) }
	if !same(index) {
		for i := range before {
			if same(i) {
				return old.units[i]
			}
		}
	}
	if index < len(before) {
		return old.units[index]
	}
	return nil
}

func sameChart(a, b app.Source) bool { return a.Chart == b.Chart && a.Path == b.Path }

// outsideValues explains a change that no value does: by what changed in the Application, or else by the template.
func (l *loader) outsideValues(base *loader, head *output, q rendered.Query) []rendered.Cause {
	doc, rendersIt := head.docs[q.Key]
	now := object.Text(doc.Object.At(q.Field))
	var all, likely []rendered.Cause
	for _, change := range object.Changes(renderSettings(base), renderSettings(l)) {
		cause := l.applicationSpot(change.Path).cause(change.Path.Positional())
		all = append(all, cause)
		object.Leaves([]any{change.New}, func(_ object.Path, value any) {
			if parts := strings.FieldsFunc(object.Text(value), func(r rune) bool { return r == '=' || r == ':' }); len(parts) > 0 && value != nil &&
				strings.Contains(now, parts[len(parts)-1]) && !slices.ContainsFunc(likely, func(c rendered.Cause) bool { return c.Path.Equal(cause.Path) }) {
				likely = append(likely, cause)
			}
		})
	}
	switch {
	case len(likely) > 0:
		return likely
	case len(all) > 0 || !rendersIt:
		return all
	}
	if u, isHelm := head.units[head.from[q.Key]].(helmUnit); isHelm {
		return u.Template(q)
	}
	return []rendered.Cause{head.units[head.from[q.Key]].origin(doc)}
}

// renderSettings returns the parts of an Application that decide its render, less the values.
func renderSettings(l *loader) object.Object {
	spec := l.request.App.Spec
	all, _ := object.FromJSON([]byte(object.Text(map[string]any{"spec": map[string]any{
		"source": spec.Source, "sources": spec.Sources, "destination": map[string]any{"namespace": spec.Destination.Namespace},
	}})))
	for _, source := range append(all.Maps("spec", "sources"), all.Map("spec", "source")) {
		withoutPluginValues(source)
		options := source.Map("helm")
		for _, key := range []string{"values", "valuesObject", "valueFiles", "parameters", "fileParameters", "ignoreMissingValueFiles"} {
			delete(options, key)
		}
		if len(options) == 0 {
			delete(source, "helm")
		}
	}
	return all
}
