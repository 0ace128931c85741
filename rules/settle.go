package rules

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

func droppedField() Rule {
	return Rule{
		ID:      "sync/dropped-field",
		Summary: "The API server drops a field that its schema lacks.",
		Doc: "The sync passes, with a warning only in Argo CD's log. The object is then OutOfSync for good, and in a built-in kind its quantities differ too, " +
			"as Argo CD no longer normalises them. The CRD may come from any app of the repository, or from the cluster. " +
			"A CRD that preserves unknown fields stores them. `ServerSideDiff=true` is no cure: it makes the app Unknown.",
		Remedy:  "Move or correct the field, or upgrade the CRD.",
		Effects: []report.Effect{report.NeverSyncs, report.IgnoredValue},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				p.dropped(r)
			}
		},
	}
}

func (p *Pass) dropped(r *plan.Resource) {
	differs := object.PathsOf(r.Settled.Changes)
	fields := keep(r.Outcome.Dropped, func(field object.Path) bool {
		return !p.Explained(r.Key, field) && (field.OverlapsAny(differs) || !isEmpty(r.Target.At(field)))
	})
	if len(fields) == 0 {
		return
	}
	f := Finding{Severity: report.Error, Effect: report.NeverSyncs, Resource: r.Key, Field: fields[0], Blame: Blames(r.Key, rendered.WhatSets, fields...),
		Message:  fmt.Sprintf("the API server drops %s of %s, so the setting does nothing and the object stays OutOfSync", List(fields), r.Key),
		Explains: slices.Concat(fields, differs), Evidence: []string{fmt.Sprintf("the schema of %s has no such field; the sync passes all the same", r.Key.Kind)},
		Advice: []string{"Correct the field's name or place, or take it out."}}
	if !r.Key.GroupKind().BuiltIn() {
		f.Advice = append(f.Advice, "Or upgrade the CRD to one that has it.")
	}
	if others := keep(differs, func(field object.Path) bool { return !field.OverlapsAny(r.Outcome.Dropped) }); len(others) > 0 && r.Key.GroupKind().BuiltIn() {
		f.Evidence = append(f.Evidence, "with an unknown field Argo CD does not normalise the object, so these differ too: "+List(others))
	}
	if !r.Settled.OutOfSync {
		f.Severity, f.Effect = report.Warning, report.IgnoredValue
		f.Message = fmt.Sprintf("the API server drops %s of %s, so the setting does nothing", List(fields), r.Key)
	}
	p.hedge(r, &f)
	p.Report(f)
}

func isEmpty(value any) bool {
	text := object.Text([]any{value})
	return slices.Contains([]string{"[null]", `[""]`, "[[]]", "[{}]", "[false]", "[0]"}, text)
}

func neverSettles() Rule {
	return Rule{
		ID:      "sync/never-settles",
		Summary: "What the API server stores differs from the render, after every sync.",
		Doc: "The sync is predicted twice, and Argo CD's diff still finds a difference: the server assigns or leaves out a field that is rendered empty, fills " +
			"defaults into a list that is replaced whole, or merges a list with a repeated key differently each time. If that changes the pod template, each sync restarts the pods. " +
			"Differences that Argo CD normalises, such as 2000m and 2, do not count.",
		Remedy:  "Leave the field out, or spell it as the server stores it. `ServerSideDiff=true` is offered where it is a cure.",
		Effects: []report.Effect{report.NeverSyncs, report.RestartLoop},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if r.Settled.OutOfSync {
					p.unsettled(r)
				}
			}
		},
	}
}

func (p *Pass) unsettled(r *plan.Resource) {
	open := func(changes []object.Change) []object.Change {
		return keep(changes, func(c object.Change) bool { return !p.Explained(r.Key, c.Path) })
	}
	// The cluster is the better witness: it holds this very render, and Argo CD finds it Synced.
	if len(open(r.Settled.Changes)) == 0 || quiet(r) {
		return
	}
	again := p.Diff.Sync(r.Target, r.Outcome.Stored).Stored
	if again == nil {
		return
	}
	changes := open(p.Diff.Compare(r.Target, again).Changes)
	if len(changes) == 0 {
		return
	}
	fields := object.PathsOf(changes)
	f := Finding{Severity: report.Error, Effect: report.NeverSyncs, Resource: r.Key, Field: fields[0], Explains: fields,
		Message: fmt.Sprintf("%s is OutOfSync again after every sync, as the API server does not store %s as it is rendered", r.Key, List(fields)),
		Blame:   Blames(r.Key, rendered.WhatSets, fields[:min(len(fields), 8)]...), Advice: []string{"Leave the field out, or write it as the server stores it."}}
	if !slices.ContainsFunc(fields, func(field object.Path) bool { _, set := object.At(r.Target, field); return set }) {
		f.Message = fmt.Sprintf("%s is OutOfSync again after every sync, as the API server adds what the render lacks: %s", r.Key, List(fields))
		f.Advice = []string{"Spell the field out, as the server stores it."}
	}
	for _, change := range changes[:min(len(changes), 4)] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s is stored as %s, where Argo CD expects %s", change.Path, p.stored(r, change), p.Show(r.Key, change.Path, change.New)))
	}
	misses, mends := p.ignoreMisses(r, fields)
	f.Evidence = append(f.Evidence, misses...)
	repeats := repeatedKeys(r.Target)
	if i := slices.IndexFunc(repeats, func(rep repeat) bool { return rep.list.OverlapsAny(fields) }); i >= 0 {
		f.Blame = append(repeats[i].blames(r.Key), f.Blame...)
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %s more than once, and a sync merges the list by that key", repeats[i].list, p.Mask.Text(repeats[i].id)))
		f.Advice = []string{"Give the entry only once."}
		if repeats[i].list.LastKey() == "ports" {
			f.Advice, mends = []string{"Apply server-side, which tells the entries apart."}, append(mends, SyncOptionFix("ServerSideApply=true"))
		}
	} else if p.curedByServerSideDiff(r) {
		f.Advice = append(f.Advice, "Or set ServerSideDiff=true in the Application's compare options, under which this object is Synced.")
		mends = append(mends, p.serverSideDiffFix())
	}
	f.Fixes = func(causes []rendered.Cause) []Fix { return slices.Concat(removeEmpty(r, changes, causes), mends) }
	p.hedge(r, &f)
	p.Report(f)
	if flips := templateChanges(r.Outcome.Stored, again); rolls(r) && len(flips) > 0 {
		f.Effect, f.Field = report.RestartLoop, flips[0].Path
		f.Message = fmt.Sprintf("each sync changes the pod template of %s again, and restarts its pods", r.Key)
		p.Report(f)
	}
}

// stored shows what the server holds, but not an address or port that the prediction has made up.
func (p *Pass) stored(r *plan.Resource, change object.Change) string {
	if r.Live == nil && r.Key.Is("", "Service") && !isEmpty(change.Old) && isEmpty(change.New) {
		return "a value that the server assigns"
	}
	return p.ShowLive(r, change.Path, change.Old)
}

func removeEmpty(r *plan.Resource, changes []object.Change, causes []rendered.Cause) []Fix {
	own := keep(causes, func(c rendered.Cause) bool { return c.Role == rendered.UserValue || c.Role == rendered.Manifest })
	if len(own) == 0 || len(own) > len(changes) || slices.ContainsFunc(changes, func(c object.Change) bool { return !isEmpty(r.Target.At(c.Path)) }) {
		return nil
	}
	fix := Fix{Summary: "Leave the empty field out"}
	for _, cause := range own {
		if !slices.ContainsFunc(changes, func(c object.Change) bool { return c.Path.LastKey() == cause.Path.LastKey() }) {
			return nil
		}
		fix.Edits = append(fix.Edits, rendered.Edit{Op: rendered.Remove, At: cause})
	}
	return []Fix{fix}
}

func (p *Pass) compareOptions() string {
	if old := p.Annotations[app.CompareOptions]; old != "" {
		return old + ",ServerSideDiff=true"
	}
	return "ServerSideDiff=true"
}

func (p *Pass) serverSideDiffFix() Fix {
	return Fix{"Compare with ServerSideDiff=true", []rendered.Edit{{Op: rendered.Set, At: inApplication("metadata", "annotations", app.CompareOptions), Value: p.compareOptions()}}}
}

// curedByServerSideDiff tries it, as for some faults it changes nothing and for others it makes the app Unknown.
func (p *Pass) curedByServerSideDiff(r *plan.Resource) bool {
	if p.Diff.ComparesServerSide() || p.CompareOption("ServerSideDiff=false") {
		return false
	}
	changed := *p.Application
	changed.Annotations = map[string]string{app.CompareOptions: p.compareOptions()}
	differ, err := diff.NewApp(&changed, p.Instance, p.Settings, p.Schemas)
	if err != nil {
		return false
	}
	comparison := differ.Compare(r.Target, r.Outcome.Stored)
	return comparison.Err == nil && !comparison.OutOfSync
}
