package watch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

// State is what a watch last found.
type State struct {
	Name    string `json:"name"`
	Repo    string `json:"repo"`
	Cluster string `json:"cluster,omitempty"`
	CheckID string `json:"checkID,omitempty"`
	// Error is set where nothing could run. Apps is then empty.
	Error   string    `json:"error,omitempty"`
	Checked time.Time `json:"checked,omitzero"`
	Apps    []App     `json:"apps"`
}

// App sums up a watched app. OutOfSync counts objects.
type App struct {
	Name      string `json:"name"`
	Errored   bool   `json:"errored"`
	Errors    int    `json:"errors"`
	Warnings  int    `json:"warnings"`
	OutOfSync int    `json:"outOfSync"`
}

// record is what is stored of a watch.
type record struct {
	State
	// Asked is when the check was created, and News is set where it found something to tell.
	Asked time.Time `json:"asked"`
	News  bool      `json:"news"`
	// Open holds the findings that have appeared and not cleared, by their identity.
	Open map[string]open `json:"open"`
}

type open struct {
	Finding finding `json:"finding"`
	// Gaps is what could not be read of live state when the finding was last seen.
	Gaps []string `json:"gaps,omitempty"`
	// Broken is what could hide apps then.
	Broken []string `json:"broken,omitempty"`
}

// finding is a finding as a webhook gets it.
type finding struct {
	App      string          `json:"app,omitempty"`
	Rule     string          `json:"rule"`
	Severity report.Severity `json:"severity"`
	Effect   report.Effect   `json:"effect,omitempty"`
	Message  string          `json:"message"`
	Resource *report.Ref     `json:"resource,omitempty"`
	Field    string          `json:"field,omitempty"`
	Causes   []report.Cause  `json:"causes,omitempty"`
}

// notChecked stands in the place of a rule where a watch or app could not be checked.
const notChecked = "not-checked"

// identity leaves out the message and line numbers, which change while the fault stays.
func (f finding) identity() string {
	subject := f.Field
	if f.Resource != nil {
		subject = f.Resource.Group + " " + f.Resource.String() + " " + f.Field
	} else if len(f.Causes) > 0 {
		subject += f.Causes[0].File + " " + f.Causes[0].Path
	}
	return fmt.Sprintf("%q %s %s %s", f.App, f.Rule, f.Effect, subject)
}

// next returns the record after a check; result is nil where nothing could run.
func (r record) next(c store.Check, result *report.Report, least report.Severity) record {
	out := record{State: State{Name: r.Name, Repo: r.Repo, Cluster: r.Cluster, CheckID: c.ID, Error: c.Error, Checked: c.Finished}, Asked: c.Created, Open: map[string]open{}}
	broken := brokenIn(result)
	add := func(f finding, gaps []string) {
		if old, known := out.Open[f.identity()]; !known || !old.Finding.Severity.AtLeast(f.Severity) {
			out.Open[f.identity()] = open{f, gaps, broken}
		}
	}
	if result == nil {
		add(finding{Rule: notChecked, Severity: report.Error, Message: "The repository could not be checked: " + c.Error}, nil)
		result = &report.Report{}
	}
	// Applications in two namespaces can share a name.
	apps := map[string][]report.App{}
	for _, a := range result.Apps {
		out.Apps, apps[a.Name] = append(out.Apps, sumUp(a)), append(apps[a.Name], a)
		if a.Error != "" {
			add(finding{App: a.Name, Rule: notChecked, Severity: report.Error, Message: "The app could not be checked: " + a.Error}, nil)
		}
		for _, f := range a.Findings {
			if f.Severity.AtLeast(least) {
				add(finding{a.Name, f.Rule, f.Severity, f.Effect, f.Message, f.Resource, f.Field, f.Causes}, liveGaps(a))
			}
		}
	}
	for id, old := range r.Open {
		if _, seen := out.Open[id]; !seen && (c.Status != store.Done || old.hidden(apps[old.Finding.App], broken)) {
			out.Open[id] = old
		}
	}
	return out
}

// hidden reports whether a finding could not be looked for in the apps of its name, and so has not cleared.
func (o open) hidden(apps []report.App, broken []string) bool {
	if len(apps) == 0 {
		return o.Finding.App != "" && anyNew(broken, o.Broken)
	}
	return slices.ContainsFunc(apps, func(a report.App) bool {
		return a.Error != "" || o.Finding.Rule != notChecked && anyNew(liveGaps(a), o.Gaps)
	})
}

func anyNew(now, before []string) bool {
	return slices.ContainsFunc(now, func(item string) bool { return !slices.Contains(before, item) })
}

// brokenIn names what may be why an app is missing from a report: a parent, an ApplicationSet or a file that could not be read.
func brokenIn(result *report.Report) []string {
	if result == nil {
		return nil
	}
	broken := slices.Clone(result.NotChecked)
	for _, a := range result.Apps {
		if a.Error != "" {
			broken = append(broken, a.Name)
		}
	}
	return broken
}

func liveGaps(a report.App) []string {
	return slices.DeleteFunc(slices.Clone(a.NotChecked), func(gap string) bool { return !strings.HasPrefix(gap, "live state") })
}

func sumUp(a report.App) App {
	out := App{Name: a.Name, Errored: a.Error != ""}
	for _, f := range a.Findings {
		switch f.Severity {
		case report.Error:
			out.Errors++
		case report.Warning:
			out.Warnings++
		}
	}
	for _, r := range a.Resources {
		if r.Sync == report.OutOfSync {
			out.OutOfSync++
		}
	}
	return out
}

// since returns the findings that are new or have grown worse, and those that are gone.
func (r record) since(before record) (appeared, cleared []finding) {
	appeared, cleared = []finding{}, []finding{}
	for _, id := range slices.Sorted(maps.Keys(r.Open)) {
		if old, known := before.Open[id]; !known || !old.Finding.Severity.AtLeast(r.Open[id].Finding.Severity) {
			appeared = append(appeared, r.Open[id].Finding)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(before.Open)) {
		if _, still := r.Open[id]; !still {
			cleared = append(cleared, before.Open[id].Finding)
		}
	}
	return appeared, cleared
}
