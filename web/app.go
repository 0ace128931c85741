package web

import (
	"cmp"
	"html/template"
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web/internal/picture"
)

// appView is all of an app: its findings and differences, with its values beside them.
type appView struct {
	*locator
	Findings []findingView
	Restarts restartList
	Views    []diffView
	Files    []valuesView
	// Refusal says why a what-if did not run.
	Refusal string
	now     time.Time
}

func newAppView(l *locator, room *budget) *appView {
	view := &appView{locator: l, Findings: l.findings(len(l.App.Findings)), Restarts: listRestarts(l.restarts())}
	view.Views = l.diffViews(room)
	view.Files = l.values(room)
	return view
}

// Flow draws which values restart what.
func (a *appView) Flow() (template.HTML, error) {
	if len(a.detail.Restarts) == 0 {
		return "", nil
	}
	restarts := slices.Clone(a.detail.Restarts)
	for i, r := range restarts {
		// A block of values stands for the lines in it.
		restarts[i].Causes = slices.DeleteFunc(slices.Clone(r.Causes), func(c report.Cause) bool {
			return slices.ContainsFunc(r.Causes, func(block report.Cause) bool {
				return block.File == c.File && block.Path != "" && len(block.Path) < len(c.Path) && overlap(block.Path, c.Path)
			})
		})
	}
	return picture.Flow(restarts, picture.Links{
		Cause: func(c report.Cause) (href, key string) { return a.href(a.key(c)), a.key(c) },
		Field: func(ref report.Ref, path string) string { return a.href(a.fieldAnchor(ref, path)) },
	})
}

// AllDrawn reports whether Flow shows every workload that restarts, so that a list would only repeat it.
func (a *appView) AllDrawn() bool {
	return len(a.detail.Restarts) > 0 && len(a.Restarts.Rest) == 0 && !slices.ContainsFunc(a.Restarts.First, func(r restartView) bool { return r.Keys == "" })
}

type timelineView struct {
	detail.Timeline
	Picture template.HTML
}

// Timelines draw the workloads that keep rolling.
func (a *appView) Timelines() (out []timelineView, err error) {
	for _, t := range a.detail.Timelines {
		drawn, err := picture.Timeline(t, a.now)
		if err != nil {
			return nil, err
		}
		out = append(out, timelineView{t, drawn})
	}
	return out, nil
}

// Hidden counts the differences that an ignore rule keeps from Argo CD, in the view that has most.
func (a *appView) Hidden() int {
	return slices.MaxFunc(a.Views, func(x, y diffView) int { return x.Hidden - y.Hidden }).Hidden
}

// Unlinked reports whether a values line without a link may still set something.
func (a *appView) Unlinked() bool { return a.detail.Unlinked }

// Editable reports whether a what-if can be made here.
func (a *appView) Editable() bool {
	return a.URL != "" && slices.ContainsFunc(a.Files, func(f valuesView) bool { return f.Editable })
}

type appPage struct {
	checkView
	App *appView
	// Previous and Next are the apps beside it, worst first.
	Previous, Next *locator
}

func (c checkView) has(index int) bool {
	return c.Report != nil && index >= 0 && index < len(c.Report.Apps)
}

func pageBudget() *budget { return &budget{shown: 2500, folded: 2000} }

func newAppPage(p page.App) (appPage, error) {
	view := appPage{checkView: checkView{p.Check}}
	if !view.has(p.Index) {
		return view, page.ErrNotFound
	}
	view.App = newAppView(view.locate(p.Index), pageBudget())
	view.App.now, view.App.Refusal = p.Now, p.Refusal
	for i, f := range view.App.Files {
		view.App.Files[i].Text = cmp.Or(p.Edits[f.Name], f.Text)
	}
	order := p.Report.WorstFirst()
	at := slices.Index(order, p.Index)
	if at > 0 {
		view.Previous = view.locate(order[at-1])
	}
	if at+1 < len(order) {
		view.Next = view.locate(order[at+1])
	}
	return view, nil
}

type linesPage struct {
	checkView
	App   *locator
	Panel panel
}

func newLinesPage(p page.Lines) (linesPage, error) {
	view := linesPage{checkView: checkView{p.Check}}
	if !view.has(p.Index) || p.Resource < 0 || p.Resource >= len(p.Report.Apps[p.Index].Resources) {
		return view, page.ErrNotFound
	}
	view.App = view.locate(p.Index)
	view.App.elsewhere = !p.Bare
	pair, shown := view.App.pair(p.View, p.Resource)
	if !shown {
		return view, page.ErrNotFound
	}
	b := view.App.body(p.View, p.Resource, pair)
	view.Panel = b.panel()
	switch {
	case p.To == 0:
		view.Panel.Parts = b.fold(&budget{shown: len(b.rows), folded: pageBudget().folded})
	case p.From < 0 || p.From >= p.To || p.To > len(b.rows):
		return view, page.ErrNotFound
	default:
		view.Panel.Parts = b.unfold(p.From, p.To)
	}
	return view, nil
}
