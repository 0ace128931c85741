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
			for _, r := range p.Resources {
				if r.Applied() && len(r.Head.Unstable) > 0 {
					p.unstable(r)
				}
			}
		},
	}
}

func (p *Pass) unstable(r *plan.Resource) {
	fast := keep(r.Head.Unstable, func(u rendered.Unstable) bool { return u.Kind != rendered.Calendar })
	if len(fast) == 0 {
		p.reportUnstable(r, r.Head.Unstable, report.Info, report.NeverSyncs, "%s changes with the month or year, and is then OutOfSync once")
		return
	}
	visible, applied := p.nextSync(r, fast)
	if fixed := p.immutableAmong(r, fast); len(fixed) > 0 {
		p.reportUnstable(r, fixed, report.Error, report.ApplyFails, "the API server refuses %s at every sync but the first, as a field that cannot change differs between renders")
	}
	inPods := func(u rendered.Unstable) bool { return rolls(r) && u.Field.Under(podTemplate) }
	looping := keep(applied, inPods)
	if len(visible) > 0 {
		p.reportUnstable(r, visible, report.Error, report.NeverSyncs, "%s looks Synced after a sync, but is OutOfSync again "+newRender)
	}
	switch {
	case len(looping) > 0 && p.anyVisible():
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

// nextSync returns the unstable fields that Argo CD sees at the next render, and those that a sync then changes.
func (p *Pass) nextSync(r *plan.Resource, fields []rendered.Unstable) (visible, applied []rendered.Unstable) {
	if r.Head.Next == nil || r.Head.Next.Key() != r.Now().Key() || r.Outcome.Stored == nil {
		return fields, fields
	}
	next := p.Track(r.Head.Next)
	among := func(changes []object.Change) []rendered.Unstable {
		return keep(fields, func(u rendered.Unstable) bool { return u.Field.OverlapsAny(pathsOf(changes)) })
	}
	comparison := p.Diff.Compare(next, r.Outcome.Stored)
	if visible = among(comparison.Changes); comparison.Err != nil {
		visible = fields
	}
	if again := p.Diff.Sync(next, r.Outcome.Stored); again.Stored != nil {
		applied = among(object.Changes(r.Outcome.Stored, again.Stored))
	}
	return visible, applied
}

// immutableAmong returns the unstable fields for which the server refuses the next render.
func (p *Pass) immutableAmong(r *plan.Resource, fields []rendered.Unstable) []rendered.Unstable {
	if r.Head.Next == nil || r.Head.Next.Key() != r.Now().Key() || r.Outcome.Stored == nil {
		return nil
	}
	refusals := p.Diff.Sync(p.Track(r.Head.Next), r.Outcome.Stored).Refusals
	return keep(fields, func(u rendered.Unstable) bool {
		return slices.ContainsFunc(refusals, func(refusal diff.Refusal) bool {
			return refusal.Reason == diff.Immutable && refusal.Field.Overlaps(u.Field)
		})
	})
}

// anyVisible reports whether a new render makes the app OutOfSync, and so starts a sync.
func (p *Pass) anyVisible() bool {
	return slices.ContainsFunc(p.Resources, func(r *plan.Resource) bool {
		if !r.Applied() || len(r.Head.Unstable) == 0 {
			return false
		}
		visible, _ := p.nextSync(r, keep(r.Head.Unstable, func(u rendered.Unstable) bool { return u.Kind != rendered.Calendar }))
		return len(visible) > 0
	})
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
