package web

import (
	"cmp"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

// checkView is what all pages of a check share. In a file, the check has no id.
type checkView struct{ page.Check }

// Stored is the check as the service keeps it.
func (c checkView) Stored() store.Check { return c.Check.Check }

// URL is the check's page.
func (c checkView) URL() string {
	if c.Stored().ID == "" {
		return ""
	}
	return "/checks/" + c.Stored().ID
}

// Title names what was checked.
func (c checkView) Title() string {
	if c.URL() != "" {
		return subject(c.Stored().Request)
	} else if c.Report.Repo == "" && len(c.Report.Apps) == 1 {
		return c.Report.Apps[0].Name
	}
	return cmp.Or(subject(store.Request{Repo: c.Report.Repo}), "Report")
}

// Verdict is the report's.
func (c checkView) Verdict() badge { return verdictBadge(string(c.Report.Verdict)) }

// WhatIf is set where the report is of edited values.
func (c checkView) WhatIf() *detail.WhatIf {
	if c.Detail == nil {
		return nil
	}
	return c.Detail.WhatIf
}

type restartView struct {
	report.Workload
	App, URL, Keys string
	Maybe          bool
}

// restartList keeps the first screen for the verdict where hundreds of workloads restart.
type restartList struct{ First, Rest []restartView }

func listRestarts(all []restartView) restartList {
	const most = 8
	if len(all) <= most+1 {
		return restartList{First: all}
	}
	return restartList{all[:most], all[most:]}
}

// Restarts lists what restarts in all apps, the certain ones first.
func (c checkView) Restarts() restartList {
	var certain, possible []restartView
	for _, i := range c.Report.WorstFirst() {
		l := c.locate(i)
		for _, r := range l.restarts() {
			if r.App, r.URL, r.Keys = l.App.Name, l.href(l.ID+"-restarts"), ""; r.Maybe {
				possible = append(possible, r)
			} else {
				certain = append(certain, r)
			}
		}
	}
	return listRestarts(append(certain, possible...))
}

// overview is a check's own page.
type overview struct {
	checkView
	Apps []appSummary
}

type appSummary struct {
	*locator
	// Findings are those that there is room for. More counts the others, which the app's page has.
	Findings []findingView
	More     int
}

func newOverview(p page.Check) overview {
	view, room := overview{checkView: checkView{p}}, 40
	if p.Report == nil {
		return view
	}
	for _, i := range p.Report.WorstFirst() {
		s := appSummary{locator: view.locate(i)}
		s.elsewhere = true
		s.Findings = s.findings(min(room, 8))
		s.More, room = len(s.App.Findings)-len(s.Findings), room-len(s.Findings)
		view.Apps = append(view.Apps, s)
	}
	return view
}
