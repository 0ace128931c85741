package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// ask queues a query, once, for the app that renders the object.
func (w *writer) ask(blame rules.Blame) []question {
	release := cmp.Or(blame.In, &w.pass.Release)
	if release.Deleted {
		return nil
	}
	q := rendered.Query{Key: blame.Key, Field: blame.Field, Ask: blame.Ask}
	// The renderer knows a cluster-scoped custom resource under the namespace that it gave it.
	for _, placed := range w.pass.World.Get(blame.Key) {
		if o := cmp.Or(placed.Head, placed.Base); placed.Release.ID == release.ID {
			q.Key = o.Key
		}
	}
	id := fmt.Sprint(release.ID, q.Key, q.Ask, q.Field.String())
	if _, known := w.asked[id]; !known {
		w.asked[id] = question{release.ID, len(w.queries[release.ID])}
		w.queries[release.ID] = append(w.queries[release.ID], q)
	}
	return []question{w.asked[id]}
}

func (w *writer) trace(ctx context.Context) {
	for id, queries := range w.queries {
		s := w.all[id]
		baseSources, base := s.head.side.sources, (*rendered.Request)(nil)
		if s.base != nil && s.release.Base != nil {
			request := s.base.request(ctx)
			baseSources, base = s.base.side.sources, &request
		}
		trace, err := unlessStalled(s.head, func() (rendered.Trace, error) {
			return w.engine.Trace(s.head.child.In(ctx), s.head.side.sources, baseSources, s.head.request(ctx), base, queries)
		})
		if err != nil {
			w.pass.Skip("the values behind the findings and differences: %v", err)
			continue
		} else if trace.Incomplete {
			w.pass.Skip("the values behind some differences: the budget of renders ran out")
		}
		if id != w.pass.ID {
			mask := plan.MaskerOf(s.release)
			for _, causes := range trace.Causes {
				for i := range causes {
					causes[i].Text, causes[i].Source = mask.Line(causes[i]), -1
				}
			}
		}
		w.answers[id] = trace.Causes
	}
}

func (w *writer) answer(questions []question) []rendered.Cause {
	var causes []rendered.Cause
	for _, q := range questions {
		if q.index < len(w.answers[q.app]) {
			causes = append(causes, w.answers[q.app][q.index]...)
		}
	}
	return causes
}

// maxLineLength bounds a line that is quoted.
const maxLineLength = 200

// maxCauses keeps a finding about a whole block of values readable.
const maxCauses = 24

func (w *writer) causes(causes []rendered.Cause) []report.Cause {
	out := []report.Cause{}
	for _, c := range causes {
		shown := report.Cause{Path: w.pass.Mask.Text(c.Path.String()), Role: string(c.Role), File: c.File, Repo: c.Repo, Line: c.Line}
		shown.Text = clip(strings.ToValidUTF8(w.pass.Mask.Line(c), "\ufffd"), maxLineLength)
		if len(out) < maxCauses && !slices.Contains(out, shown) {
			out = append(out, shown)
		}
	}
	return out
}
