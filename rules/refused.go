package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

func refusedSync() Rule {
	return Rule{
		ID:      "sync/refused",
		Summary: "The API server refuses an object.",
		Doc: "The sync is predicted with Kubernetes' own validation: an immutable field changes, the object is invalid, server-side apply meets a field that the " +
			"schema lacks, or the last-applied annotation passes 256 KiB. A refused sync is not undone, so its other changes stay applied. " +
			"`Replace=true` lifts the annotation's limit. It is a warning where it rests on an assumed CRD, or on base where the cluster may differ.",
		Remedy:  "Correct or revert the value. For an immutable field, make the object anew; for a large one, use `ServerSideApply=true`.",
		Effects: []report.Effect{report.ApplyFails},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				for _, group := range groupRefusals(r.Outcome.Refusals) {
					if !p.Explained(r.Key, group[0].Field) || len(group[0].Field) == 0 {
						p.refused(r, group)
					}
				}
			}
		},
	}
}

// groupRefusals joins those that have one reason and lie in one part of the object.
func groupRefusals(refusals []diff.Refusal) [][]diff.Refusal {
	var groups [][]diff.Refusal
	part := func(r diff.Refusal) object.Path { return r.Field[:min(2, len(r.Field))] }
	for _, refusal := range refusals {
		i := slices.IndexFunc(groups, func(g []diff.Refusal) bool { return g[0].Reason == refusal.Reason && part(g[0]).Equal(part(refusal)) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], refusal)
	}
	return groups
}

// Blame returns what changed the field where the change moves it, and else what sets it.
func (p *Pass) Blame(r *plan.Resource, field object.Path) Blame {
	if field.OverlapsAny(object.PathsOf(slices.Concat(r.Changes, r.Hidden))) {
		return Blame{Key: r.Key, Field: field, Ask: rendered.WhatChanged}
	}
	return Blame{Key: r.Key, Field: field}
}

func (p *Pass) refused(r *plan.Resource, group []diff.Refusal) {
	first := group[0]
	what := map[string]string{
		diff.Immutable: "%s cannot change", diff.UnknownField: "its schema has no %s", diff.WrongType: "%s has the wrong type",
		diff.DuplicateKey: "%s repeats a key", diff.Invalid: "%s is invalid",
	}[first.Reason]
	f := Finding{Severity: report.Error, Effect: report.ApplyFails, Resource: r.Key, Field: first.Field, Tag: first.Reason, Blame: []Blame{}}
	if value, set := object.At(r.Target, first.Field); set && value == nil && first.Reason == diff.WrongType {
		what = "%s is rendered as null"
	}
	if first.Reason == diff.TooLarge && inAnnotations(first) && !p.SyncOption(r.Target, "ServerSideApply=true") {
		f.Message = fmt.Sprintf("the API server refuses %s: a client-side apply copies it, as escaped JSON, into an annotation, and annotations may total 256 KiB", r.Key)
	} else if what == "" || len(first.Field) == 0 {
		f.Message = fmt.Sprintf("the API server refuses %s: %s", r.Key, first.Message)
	} else {
		f.Message = fmt.Sprintf("the API server refuses %s: "+what, r.Key, first.Field)
	}
	for i, refusal := range group {
		if i < 4 && len(refusal.Field) > 0 {
			f.Evidence = append(f.Evidence, p.refusalEvidence(r, refusal))
		}
		if len(refusal.Field) > 0 && refusal.Reason != diff.TooLarge {
			f.Blame = append(f.Blame, p.Blame(r, refusal.Field))
		}
	}
	if len(f.Blame) == 0 {
		f.Causes = []rendered.Cause{r.Head.Origin}
	}
	f.Evidence = append(f.Evidence, "the sync fails, and its other changes stay applied")
	p.adviseRefusal(r, first, &f)
	p.hedge(r, &f)
	if doubt := p.doubtOnBase(r, first); doubt != "" {
		f.Severity, f.Evidence = report.Warning, append(f.Evidence, doubt)
	}
	p.Report(f)
}

func (p *Pass) refusalEvidence(r *plan.Resource, refusal diff.Refusal) string {
	old, now := r.Before.At(refusal.Field), r.Target.At(refusal.Field)
	if refusal.Reason == diff.Immutable && (old != nil || now != nil) {
		return fmt.Sprintf("%s goes from %s to %s: %s", refusal.Field, p.ShowLive(r, refusal.Field, old), p.Show(r.Key, refusal.Field, now), refusal.Message)
	}
	return strings.TrimPrefix(fmt.Sprintf("%s: %s", refusal.Field, refusal.Message), ": ")
}

// hedge makes a warning of a finding that rests on a CRD that was only assumed.
func (p *Pass) hedge(r *plan.Resource, f *Finding) {
	if chart := p.AssumedCRDs[r.Key.GroupKind()]; chart != "" {
		f.Evidence = append(f.Evidence, "the cluster's CRD is not known; that of "+chart+" was assumed")
		if f.Severity == report.Error {
			f.Severity = report.Warning
		}
	}
}

// doubtOnBase says why a refusal that was predicted over base may not happen in the cluster.
func (p *Pass) doubtOnBase(r *plan.Resource, refusal diff.Refusal) string {
	if r.Covered || r.Base == nil || r.Before == nil || refusal.Reason != diff.Immutable {
		return ""
	}
	assigned := r.Base.Object.At(refusal.Field) == nil || r.Base.Object.At(refusal.Field) == ""
	switch {
	case r.Key.Is("", "Service") && assigned && r.Now().Str("spec", "clusterIP") != "None" && r.Now().Str("spec", "clusterIP") != "":
		return "unless this is the address that the Service already has"
	case r.Key.Is("", claimKind) && (refusal.Field.Under(object.Field("spec", "resources")) || assigned):
		return "unless the bound claim already has this, or its class allows expansion; live state would tell"
	case r.Key.Is("batch", "Job") && r.Base.Object.Get("spec", "ttlSecondsAfterFinished") != nil:
		return "unless the old Job has been cleaned up by then"
	case p.Live != nil:
		return "live state does not cover this kind, so the object is assumed to be as on the base"
	}
	return ""
}

func (p *Pass) adviseRefusal(r *plan.Resource, refusal diff.Refusal, f *Finding) {
	switch refusal.Reason {
	case diff.TooLarge:
		if !inAnnotations(refusal) {
			f.Advice = []string{"Make it smaller, or split it; no sync option lifts this limit."}
			return
		}
		f.Advice = []string{"Apply it server-side, which writes no last-applied annotation."}
		f.Fixes = func([]rendered.Cause) []Fix { return []Fix{SyncOptionFix("ServerSideApply=true")} }
	case diff.Immutable:
		f.Advice = []string{"Revert the value.", "Or delete the object before the sync, so that it is made anew."}
		switch {
		case r.Key.Is("apps", "StatefulSet"):
			f.Advice[1] = fmt.Sprintf("Or run `kubectl -n %s delete statefulset %s --cascade=orphan` before the sync, which keeps the pods; existing claims must be resized by hand.", r.Key.Namespace, r.Key.Name)
		case r.Key.Is("batch", "Job"):
			f.Advice = []string{"Make the Job a hook with the delete policy BeforeHookCreation.", "Or give it a new name."}
		case r.Key.Is("", claimKind):
			f.Advice[1] = "Or make a new claim and copy the data; deleting this one loses it."
		}
		if p.SyncOption(nil, "Force=true") {
			f.Evidence = append(f.Evidence, "Force=true in the Application does nothing: Argo CD reads it only from an object's argocd.argoproj.io/sync-options annotation")
		}
	case diff.DuplicateKey:
		f.Advice = []string{"Give the entry only once."}
	case diff.UnknownField:
		f.Advice = []string{"Correct the field's name or place, or take it out."}
		if !r.Key.GroupKind().BuiltIn() {
			f.Advice = append(f.Advice, "Or upgrade the CRD to one that has it.")
		}
	default:
		if value, set := object.At(r.Target, refusal.Field); set && value == nil {
			f.Advice = []string{"The chart prints a null here, which server-side apply refuses. Give the value some content, or apply client-side."}
		} else if _, isText := value.(string); !isText && refusal.Reason == diff.WrongType {
			f.Advice = []string{"If a string is meant, put the value in quotes: YAML reads no, on and 1.10 as booleans and numbers."}
			f.Fixes = quoteFix
		}
	}
}

func inAnnotations(refusal diff.Refusal) bool {
	return refusal.Field.Under(object.Field("metadata", "annotations"))
}

func quoteFix(causes []rendered.Cause) []Fix {
	var fixes []Fix
	var all []rendered.Edit
	for _, cause := range keep(causes, func(c rendered.Cause) bool { return c.Line > 0 && c.Role != rendered.Template }) {
		edit := rendered.Edit{Op: rendered.Quote, At: cause}
		fixes, all = append(fixes, Fix{fmt.Sprintf("Put %s in quotes", cause.Path), []rendered.Edit{edit}}), append(all, edit)
	}
	if len(all) > 1 {
		fixes = append(fixes[:min(len(fixes), 2)], Fix{"Put the values in quotes", all})
	}
	return fixes
}

func failingDiff() Rule {
	return Rule{
		ID:      "sync/diff-fails",
		Summary: "Argo CD's diff fails, so the whole app is Unknown.",
		Doc: "With `ServerSideDiff=true` the diff is a server-side apply, which refuses what a client-side sync lets through: a field that the schema lacks, " +
			"a repeated variable, a null in a list item. The Application gets a ComparisonError, and automated syncs stop.",
		Remedy:  "Correct the field.",
		Effects: []report.Effect{report.NeverSyncs},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if err := r.Settled.Err; err == nil || errors.Is(err, diff.ErrNotChecked) {
					continue
				}
				f := Finding{Severity: report.Error, Effect: report.NeverSyncs, Resource: r.Key, Advice: []string{"Correct the field, or take it out."},
					Message: fmt.Sprintf("Argo CD cannot compare %s, so the app's status is Unknown and automated syncs stop", r.Key)}
				for _, refusal := range r.Settled.Refusals {
					f.Explains, f.Blame = append(f.Explains, refusal.Field), append(f.Blame, Blame{Key: r.Key, Field: refusal.Field})
					f.Field, f.Evidence = f.Explains[0], append(f.Evidence, p.refusalEvidence(r, refusal))
				}
				if len(f.Blame) == 0 {
					f.Causes = []rendered.Cause{r.Head.Origin}
				}
				p.hedge(r, &f)
				p.Report(f)
			}
		},
	}
}
