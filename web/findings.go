package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web/internal/rows"
)

type findingView struct {
	report.Finding
	ID, URL, Keys string
	Badge         badge
	// FieldURL is where its resource and field are shown, or "".
	FieldURL string
	Sources  []sourceView
	// Others are the causes that are on no line.
	Others []causeView
}

// sourceView is the lines of one file that a finding quotes.
type sourceView struct {
	File, Repo, URL string
	Lines           []causeView
}

type causeView struct {
	report.Cause
	URL string
}

// Remark says what part a cause plays, unless it is a line that the user wrote.
func (c causeView) Remark() string {
	return map[string]string{
		"default": "the chart's default", "unset": "not set", "removed": "removed by this change", "template": "the template",
	}[c.Role]
}

// Outcome says in plain words what the effect means.
func (f findingView) Outcome() string {
	return cmp.Or(map[report.Effect]string{
		report.NeverSyncs: "Never syncs", report.RestartLoop: "Restart loop", report.Rollout: "Pods restart", report.ApplyFails: "The sync fails",
		report.OperatorFails: "The operator fails", report.IgnoredValue: "Value ignored", report.DataLoss: "Data loss", report.LiveDrift: "Drift",
	}[f.Effect], string(f.Effect))
}

// Proof splits the evidence into what is shown at once, and the rest.
func (f findingView) Proof() [2][]string {
	const most = 4
	if len(f.Evidence) <= most+1 {
		return [2][]string{f.Evidence}
	}
	return [2][]string{f.Evidence[:most], f.Evidence[most:]}
}

// findings returns the first of the app's findings, which a report has worst first.
func (l *locator) findings(most int) (out []findingView) {
	for i, f := range l.App.Findings[:min(most, len(l.App.Findings))] {
		view := findingView{Finding: f, ID: l.findingAnchor(i), URL: l.href(l.findingAnchor(i)), Keys: l.keys(f.Causes).String()}
		view.Badge = badge{string(f.Severity), map[report.Severity]string{report.Error: "Error", report.Warning: "Warning", report.Info: "Info"}[f.Severity]}
		if f.Resource != nil {
			view.FieldURL = l.href(l.fieldAnchor(*f.Resource, f.Field))
		}
		for _, c := range f.Causes {
			view.add(causeView{c, l.href(l.key(c))})
		}
		for _, source := range view.Sources {
			slices.SortStableFunc(source.Lines, func(a, b causeView) int { return a.Line - b.Line })
		}
		out = append(out, view)
	}
	return out
}

func (f *findingView) add(c causeView) {
	if c.Line == 0 || strings.TrimSpace(c.Text) == "" {
		f.Others = append(f.Others, c)
		return
	}
	c.Text = rows.Split(c.Text)[0]
	i := slices.IndexFunc(f.Sources, func(s sourceView) bool { return s.File == c.File && s.Repo == c.Repo })
	if i < 0 {
		i, f.Sources = len(f.Sources), append(f.Sources, sourceView{File: c.File, Repo: c.Repo, URL: c.URL})
	}
	if source := &f.Sources[i]; !slices.ContainsFunc(source.Lines, func(other causeView) bool { return other.Line == c.Line && other.Text == c.Text }) {
		source.Lines = append(source.Lines, c)
	}
}
