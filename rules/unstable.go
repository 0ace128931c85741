package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

var podTemplate = object.Field("spec", "template")

// newRender says when Argo CD renders again. Its cache is why these faults look Synced.
const newRender = "at each new render (any commit, a hard refresh, a new CRD in the cluster, or after 24 hours)"

func unstableOutput() Rule {
	return Rule{
		ID:      "render/unstable",
		Summary: "The chart prints something else at each render.",
		Doc: "Random functions, the clock and unsorted `keys` or `values` give new output at each render; `lookup`, which charts use to keep " +
			"a generated value, finds nothing under Argo CD. Argo CD caches a render, so the app looks Synced until the next commit, hard refresh, " +
			"new CRD or 24 hours. Where the output reaches a pod template, often through a checksum, each sync restarts the pods. " +
			"An ignore rule hides the difference, but a sync still applies it unless `RespectIgnoreDifferences=true` is set. " +
			"Hooks and NOTES.txt do not count, and output that changes only with the month or year is info.",
		Remedy:  "Set the value that the finding names, or name an existing Secret.",
		Effects: []report.Effect{report.NeverSyncs, report.RestartLoop, report.ApplyFails, report.IgnoredValue},
		Run: func(p *Pass) {
			var all []nextRender
			for _, r := range p.Resources {
				if r.Applied() && len(r.Head.Unstable) > 0 {
					all = append(all, p.nextRender(r))
				}
			}
			startsSync := slices.ContainsFunc(all, func(next nextRender) bool { return len(next.visible) > 0 })
			for _, next := range all {
				p.unstable(next, startsSync)
			}
		},
	}
}

// unstable reports one object. startsSync is set where a new render makes any object of the app OutOfSync.
func (p *Pass) unstable(next nextRender, startsSync bool) {
	r, visible, applied := next.resource, next.visible, next.applied
	if len(next.fast) == 0 {
		p.reportUnstable(r, r.Head.Unstable, report.Info, report.NeverSyncs, "%s changes with the month or year, and is then OutOfSync once")
		return
	}
	if len(next.refused) > 0 {
		p.reportUnstable(r, next.refused, report.Error, report.ApplyFails, "the API server refuses %s at every sync but the first, as a field that cannot change differs between renders")
	}
	inPods := func(u rendered.Unstable) bool { return rolls(r) && u.Field.Under(podTemplate) }
	looping := keep(applied, inPods)
	if len(visible) > 0 {
		p.reportUnstable(r, visible, report.Error, report.NeverSyncs, "%s looks Synced after a sync, but is OutOfSync again "+newRender)
	}
	switch {
	case len(looping) > 0 && startsSync:
		p.reportUnstable(r, looping, report.Error, report.RestartLoop, "the pods of %s restart "+newRender+", with no change in Git")
	case len(looping) > 0:
		p.reportUnstable(r, looping, report.Warning, report.RestartLoop, "the pods of %s restart at every sync, whatever it is for: an ignore rule hides the difference, but the sync still applies it")
	case len(visible) == 0 && len(applied) > 0:
		p.reportUnstable(r, applied, report.Warning, report.IgnoredValue, "an ignore rule hides that %s differs at each render, but every sync still writes the new value")
	}
}

// rolls reports whether a new pod template replaces the workload's pods.
func rolls(r *plan.Resource) bool {
	return r.Key.GroupKind().Rolls() && r.Now().Str("spec", "updateStrategy", "type") != "OnDelete" && !r.Now().Bool("spec", "paused")
}

// nextRender is what becomes of an object's unstable fields when it is rendered and synced again.
type nextRender struct {
	resource *plan.Resource
	// fast are those that change more often than by the month. Of them, Argo CD sees visible, a sync changes
	// applied, and the server refuses the object for refused.
	fast, visible, applied, refused []rendered.Unstable
}

func (p *Pass) nextRender(r *plan.Resource) nextRender {
	out := nextRender{resource: r, fast: keep(r.Head.Unstable, func(u rendered.Unstable) bool { return u.Kind != rendered.Calendar })}
	var next object.Object
	if len(out.fast) > 0 {
		next = p.NextTarget(r)
	}
	if next == nil {
		out.visible, out.applied = out.fast, out.fast
		return out
	}
	among := func(fields []object.Path) []rendered.Unstable {
		return keep(out.fast, func(u rendered.Unstable) bool { return u.Field.OverlapsAny(fields) })
	}
	comparison := p.Diff.Compare(next, r.Outcome.Stored)
	if out.visible = among(object.PathsOf(comparison.Changes)); comparison.Err != nil {
		out.visible = out.fast
	}
	again := p.Diff.Sync(next, r.Outcome.Stored)
	if again.Stored != nil {
		out.applied = among(object.PathsOf(object.Changes(r.Outcome.Stored, again.Stored)))
	}
	var immutable []object.Path
	for _, refusal := range again.Refusals {
		if refusal.Reason == diff.Immutable {
			immutable = append(immutable, refusal.Field)
		}
	}
	out.refused = among(immutable)
	return out
}

// Regenerated returns the data fields of a Secret or ConfigMap to which each new render and sync gives other values,
// and whether Argo CD sees that, and so starts the sync. r may be nil.
func (p *Pass) Regenerated(r *plan.Resource) (fields []object.Path, visible bool) {
	if p.NextTarget(r) == nil || !r.Applied() {
		return nil, false
	}
	next := p.nextRender(r)
	for _, u := range next.applied {
		if u.Field.UnderAny([]object.Path{object.Field("data"), object.Field("binaryData")}) {
			fields = append(fields, u.Field)
		}
	}
	return fields, len(fields) > 0 && len(next.visible) > 0
}

func (p *Pass) reportUnstable(r *plan.Resource, fields []rendered.Unstable, severity report.Severity, effect report.Effect, message string) {
	shown := r.Key
	shown.Name = p.ShowName(r.Key)
	f := Finding{Severity: severity, Effect: effect, Resource: r.Key, Field: fields[0].Field, Message: fmt.Sprintf(message, shown)}
	for i, u := range fields {
		f.Blame = append(f.Blame, Blame{Key: r.Key, Field: u.Field, Ask: rendered.WhatSteadies})
		if i < 4 {
			f.Evidence = append(f.Evidence, cmp.Or(u.Field.String(), "whether it is rendered")+" "+whyUnstable(u))
		}
	}
	f.Explains = r.UnstableFields()
	if fields[0].Lookup && fields[0].Kind == rendered.Random {
		f.Evidence = append(f.Evidence, "the chart calls lookup, which always finds nothing under Argo CD, so it cannot keep an earlier value")
	}
	misses, mends := p.ignoreMisses(r, f.Explains)
	f.Evidence = append(f.Evidence, misses...)
	hidden := effect == report.IgnoredValue || severity == report.Warning
	switch {
	case hidden && !p.SyncOption(nil, "RespectIgnoreDifferences=true"):
		f.Advice = append(f.Advice, "Or add RespectIgnoreDifferences=true to the sync options, so that a sync keeps the live value.")
		mends = append(mends, SyncOptionFix("RespectIgnoreDifferences=true"))
	case hidden && r.Key.IsSecret() && r.Now().Map("stringData") != nil:
		f.Evidence = append(f.Evidence, "RespectIgnoreDifferences=true keeps the live data, but the chart writes stringData, which the server then puts over it")
		f.Advice = append(f.Advice, "Or ignore the same keys under /stringData too.")
	}
	f.Advise = func(causes []rendered.Cause) []string { return adviseSteady(fields[0], causes) }
	f.Fixes = func([]rendered.Cause) []Fix { return mends }
	p.Report(f)
}

func whyUnstable(u rendered.Unstable) string {
	what := map[rendered.Instability]string{
		rendered.Random: "is random", rendered.Clock: "follows the clock", rendered.Calendar: "follows the calendar",
		rendered.Order: "follows the order of a map, which Go shuffles",
	}[u.Kind]
	if u.Func == "" {
		return "differs between renders"
	}
	return fmt.Sprintf("%s: %s at %s:%d", what, u.Func, u.Site.File, u.Site.Line)
}

func adviseSteady(u rendered.Unstable, causes []rendered.Cause) []string {
	var advice []string
	for _, cause := range causes {
		text := fmt.Sprintf("Set %s to a fixed value.", cause.Path)
		switch {
		case cause.Cure == nil:
			continue
		case *cause.Cure != "":
			text = fmt.Sprintf("Set %s to %s.", cause.Path, *cause.Cure)
		case cause.Role == rendered.UserValue && u.Kind != rendered.Random:
			text = fmt.Sprintf("Take %s out of %s.", u.Func, cause.Path)
		}
		if len(advice) < 4 && !slices.Contains(advice, text) {
			advice = append(advice, text)
		}
	}
	switch {
	case len(advice) > 0:
		return advice
	case u.Field.Equal(object.Field("metadata", "name")):
		return []string{"Give the object a fixed name, or make it a hook."}
	case u.Kind == rendered.Order:
		return []string{fmt.Sprintf("Pipe %s through sortAlpha in the template, or range over the map, which is sorted.", u.Func)}
	}
	return []string{fmt.Sprintf("No value stops it. Take %s out of the template, or ignore every such field and set RespectIgnoreDifferences=true.", cmp.Or(u.Func, "the call"))}
}
