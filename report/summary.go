package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/english"
)

func (r *Report) verdict() Verdict { return cmp.Or(r.Verdict, r.Judge()) }

// rank is lower for a finding that should be read sooner.
func (f Finding) rank() int {
	rank := slices.Index([]Severity{Error, Warning, Info}, f.Severity)
	if !f.Introduced {
		rank += 3
	}
	return rank
}

func worstFirst(findings []Finding) []Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(a, b Finding) int { return a.rank() - b.rank() })
}

func (a App) rank() int {
	switch {
	case a.Error != "":
		return -2
	case len(a.Findings) > 0:
		return slices.MinFunc(a.Findings, func(a, b Finding) int { return a.rank() - b.rank() }).rank()
	case !a.quiet():
		return 6
	}
	return 7
}

// WorstFirst returns the indexes of the apps, in the order in which they should be read.
func (r *Report) WorstFirst() []int {
	order := make([]int, len(r.Apps))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return r.Apps[a].rank() - r.Apps[b].rank() })
	return order
}

func (r *Report) worstApps() (apps []App) {
	for _, i := range r.WorstFirst() {
		apps = append(apps, r.Apps[i])
	}
	return apps
}

// quiet reports whether there is nothing to say of an app but its status.
func (a App) quiet() bool {
	return a.Error == "" && a.Action == "" &&
		len(a.Findings)+len(a.Silenced)+len(a.Restarts)+len(a.MayRestart)+len(a.NotChecked) == 0 &&
		!slices.ContainsFunc(a.Resources, func(r Resource) bool {
			return r.Change != nil || r.Live != nil || r.Sync == OutOfSync || r.Sync == Unknown
		})
}

// Summary sums up an app in a few words. It claims only what was compared.
func (r *Report) Summary(a App) string {
	var changed, hooks int
	sync := map[Sync]int{}
	for _, resource := range a.Resources {
		if resource.Change != nil {
			changed++
		}
		if resource.Hook != "" {
			hooks++
		} else if resource.Sync != "" || resource.Change == nil || resource.Change.Action != Removed {
			sync[resource.Sync]++
		}
	}
	var parts []string
	add := func(when bool, format string, args ...any) {
		if when {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(a.Action != "", "Application %s", a.Action)
	add(true, "%s", english.Count(len(a.Resources), "object"))
	add(hooks > 0, "%s", english.Count(hooks, "hook"))
	add(changed > 0, "%d changed", changed)
	add(changed == 0 && r.Base != "" && len(a.NotChecked) == 0, "no change")
	add(sync[OutOfSync] > 0, "%d out of sync", sync[OutOfSync])
	add(sync[Synced] > 0, "%d in sync", sync[Synced])
	add(r.Live != "" && sync[""]+sync[Unknown] > 0, "%d not compared with live state", sync[""]+sync[Unknown])
	add(len(a.NotChecked) > 0, "not fully checked")
	add(a.quiet(), "no findings")
	return strings.Join(parts, ", ")
}

func (a App) destination() string {
	if a.Cluster == "" || a.Cluster == "in-cluster" || a.Cluster == "https://kubernetes.default.svc" {
		return a.Namespace
	}
	return strings.TrimSpace(a.Namespace + " on " + a.Cluster)
}

func (a App) title() string {
	if where := a.destination(); where != "" {
		return a.Name + " (" + where + ")"
	}
	return a.Name
}

func (w Workload) describe() string {
	text := Ref{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}.String()
	if w.Pods > 0 {
		text += " (" + english.Count(w.Pods, "pod") + ")"
	}
	if w.Note != "" {
		text += ": " + w.Note
	}
	return text
}

// Conclusion is the verdict in one sentence. It holds no text from a repository.
func (r *Report) Conclusion() string {
	text := r.conclusion()
	return strings.ToUpper(text[:1]) + text[1:]
}

func (r *Report) conclusion() string {
	var failed, restarts, mayRestart, old int
	gaps := len(r.NotChecked)
	for _, a := range r.Apps {
		if a.Error != "" {
			failed++
		}
		restarts, mayRestart, gaps = restarts+len(a.Restarts), mayRestart+len(a.MayRestart), gaps+len(a.gaps())
		for _, f := range a.Findings {
			if !f.Introduced && f.Severity.AtLeast(Warning) {
				old++
			}
		}
	}
	var parts []string
	if failed > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s could not be checked", failed, english.Count(len(r.Apps), "app")))
	}
	switch checked := len(r.Apps) - failed; {
	case checked > 0 && failed > 0:
		parts = append(parts, r.tally()+" in the rest")
	case checked > 0:
		parts = append(parts, r.tally()+" in "+english.Count(checked, "app"))
	case failed == 0 && len(r.Unaffected) > 0:
		parts = append(parts, "the change affects no app")
	case failed == 0:
		parts = append(parts, "no app was checked")
	}
	if old > 0 {
		parts = append(parts, english.Count(old, "finding")+" already there")
	}
	if restarts > 0 {
		parts = append(parts, english.Count(restarts, "workload")+" will restart")
	}
	if mayRestart > 0 {
		parts = append(parts, english.Count(mayRestart, "workload")+" may restart")
	}
	if gaps > 0 {
		parts = append(parts, english.Count(gaps, "thing")+" not checked")
	}
	return strings.Join(parts, "; ") + "."
}

func (r *Report) tally() string {
	kind := ""
	if r.Base != "" {
		kind = "new "
	}
	var parts []string
	for _, severity := range []Severity{Error, Warning} {
		if n := r.Count(severity); n > 0 {
			parts = append(parts, english.Count(n, kind+string(severity)))
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "no "+kind+"errors or warnings")
}
