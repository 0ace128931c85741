package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// writer turns a pass of the rules into an app's entry in the report. Everything goes through the pass's masker.
type writer struct {
	*run
	subject *subject
	all     []*subject
	cluster *cluster
	pass    *rules.Pass
	entry   *report.App
	fixer   fixer

	// queries holds the questions for each app, by its ID, and answers their causes once traced.
	queries map[int][]rendered.Query
	asked   map[string]question
	answers map[int][][]rendered.Cause
}

// question is a query's place among those of an app.
type question struct{ app, index int }

func (w *writer) write(ctx context.Context) {
	w.queries, w.asked, w.answers = map[int][]rendered.Query{}, map[string]question{}, map[int][][]rendered.Cause{}
	questions := make([][]question, len(w.pass.Findings))
	for i, f := range w.pass.Findings {
		blames := f.Blame
		if blames == nil && f.Causes == nil && f.Resource.Kind != "" {
			blames = rules.Blames(f.Resource, rendered.WhatSets, f.Field)
		}
		for _, blame := range blames {
			questions[i] = append(questions[i], w.ask(blame)...)
		}
	}
	finish := w.resources()
	w.trace(ctx)
	finish()

	old := w.onBase()
	for i, f := range w.pass.Findings {
		w.finding(ctx, f, slices.Concat(f.Causes, w.answer(questions[i])), !old[identity(f)].atLeastAsBad(f.Severity))
	}
	slices.SortStableFunc(w.entry.Findings, func(a, b report.Finding) int { return cmp.Compare(rank(a), rank(b)) })
	w.entry.Restarts = workloads(w.pass.Restarts, nil)
	w.entry.MayRestart = workloads(w.pass.MayRestart, w.entry.Restarts)
	w.notChecked()
}

func rank(f report.Finding) int {
	rank := slices.Index([]report.Severity{report.Error, report.Warning, report.Info}, f.Severity)
	if !f.Introduced {
		rank += 3
	}
	return rank
}

func workloads(list, except []report.Workload) []report.Workload {
	compare := func(a, b report.Workload) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Namespace, b.Namespace))
	}
	list = slices.DeleteFunc(append([]report.Workload{}, list...), func(a report.Workload) bool {
		return slices.ContainsFunc(except, func(b report.Workload) bool { return compare(a, b) == 0 })
	})
	slices.SortStableFunc(list, compare)
	return slices.CompactFunc(list, func(a, b report.Workload) bool { return compare(a, b) == 0 })
}

func (w *writer) notChecked() {
	p := w.pass
	reasons := slices.Concat(w.subject.node().notChecked, w.subject.notChecked, p.Head.NotChecked, p.NotChecked, p.Skipped)
	if w.Live != nil && w.cluster.reader == nil {
		reasons = append(reasons, fmt.Sprintf("live state: cluster %s is not known, so the app was checked offline", p.Spec.Destination.Cluster()))
	}
	if w.DryRun && p.DryRun == nil {
		reasons = append(reasons, "the dry run: it needs a real cluster")
	}
	if p.Live != nil {
		var kinds []string
		for _, gap := range p.Live.NotRead {
			if gap.Namespace == "" || gap.Namespace == p.Spec.Destination.Namespace {
				kinds = append(kinds, gap.String())
			}
		}
		if len(kinds) > 0 {
			reasons = append(reasons, "live state that could not be read: "+rules.List(kinds))
		}
	}
	for _, reason := range reasons {
		w.entry.NotChecked = append(w.entry.NotChecked, oneLine(p.Mask.Text(reason)))
	}
}

func (w *writer) finding(ctx context.Context, f rules.Finding, causes []rendered.Cause, introduced bool) {
	mask := w.pass.Mask
	texts := func(list []string) (out []string) {
		for _, text := range list {
			out = append(out, mask.Text(text))
		}
		return out
	}
	if w.plugin != nil {
		allowForApplication(&f)
		f.Fixes = nil // Nobody can apply a patch from there, and Argo CD is waiting.
	}
	if f.Advise != nil {
		f.Advice = append(f.Advise(causes), f.Advice...)
	}
	out := report.Finding{
		Rule: f.Rule(), Severity: f.Severity, Effect: f.Effect, Message: mask.Text(f.Message), Introduced: introduced || f.ByChange,
		Field: mask.Text(f.Field.String()), Causes: w.causes(causes), Evidence: texts(f.Evidence), Advice: texts(f.Advice), Links: f.Links,
	}
	if f.Resource.Kind != "" {
		ref := w.ref(f.Resource)
		out.Resource = &ref
	}
	if w.admit(&out, causes) {
		out.Fix = w.fix(ctx, f, causes)
		w.entry.Findings = append(w.entry.Findings, out)
	}
}

func (w *writer) ref(key object.Key) report.Ref {
	return report.Ref{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: w.pass.ShowName(key)}
}
