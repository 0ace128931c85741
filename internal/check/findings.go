package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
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
		w.finding(ctx, f, slices.Concat(f.Causes, w.answer(questions[i])), !old[identity(f)].AtLeastAsBad(f.Severity))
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

// ask queues a query, once, for the app that renders the object.
func (w *writer) ask(blame rules.Blame) []question {
	release := cmp.Or(blame.In, &w.pass.Release)
	if release.Deleted {
		return nil
	}
	q := rendered.Query{Key: blame.Key, Field: blame.Field, Ask: blame.Ask}
	// The renderer knows a cluster-scoped custom resource under the namespace that it gave it.
	for _, placed := range w.pass.World.Get(blame.Key) {
		if o := cmp.Or(placed.Head, placed.Base); placed.Release.ID == release.ID {
			q.Key = o.Key
		}
	}
	id := fmt.Sprint(release.ID, q.Key, q.Ask, q.Field.String())
	if _, known := w.asked[id]; !known {
		w.asked[id] = question{release.ID, len(w.queries[release.ID])}
		w.queries[release.ID] = append(w.queries[release.ID], q)
	}
	return []question{w.asked[id]}
}

func (w *writer) trace(ctx context.Context) {
	for id, queries := range w.queries {
		s := w.all[id]
		baseSources, base := s.head.side.sources, (*rendered.Request)(nil)
		if s.base != nil && s.release.Base != nil {
			request := s.base.request(ctx)
			baseSources, base = s.base.side.sources, &request
		}
		trace, err := unlessStalled(s.head, func() (rendered.Trace, error) {
			return w.engine.Trace(ctx, s.head.side.sources, baseSources, s.head.request(ctx), base, queries)
		})
		if err != nil {
			w.pass.Skip("the values behind the findings and differences: %v", err)
			continue
		} else if trace.Incomplete {
			w.pass.Skip("the values behind some differences: the budget of renders ran out")
		}
		if id != w.pass.ID {
			mask := plan.MaskerOf(s.release)
			for _, causes := range trace.Causes {
				for i := range causes {
					causes[i].Text, causes[i].Source = mask.Line(causes[i]), -1
				}
			}
		}
		w.answers[id] = trace.Causes
	}
}

func (w *writer) answer(questions []question) []rendered.Cause {
	var causes []rendered.Cause
	for _, q := range questions {
		if q.index < len(w.answers[q.app]) {
			causes = append(causes, w.answers[q.app][q.index]...)
		}
	}
	return causes
}

// maxCauses keeps a finding about a whole block of values readable.
const maxCauses = 24

func (w *writer) causes(causes []rendered.Cause) []report.Cause {
	out := []report.Cause{}
	for _, c := range causes {
		shown := report.Cause{Path: w.pass.Mask.Text(c.Path.String()), Role: string(c.Role), File: c.File, Repo: c.Repo, Line: c.Line}
		if runes := []rune(w.pass.Mask.Line(c)); len(runes) > 200 {
			shown.Text = string(runes[:200]) + "…"
		} else {
			shown.Text = string(runes)
		}
		if len(out) < maxCauses && !slices.Contains(out, shown) {
			out = append(out, shown)
		}
	}
	return out
}

// identity is what makes a finding the same on base and head.
func identity(f rules.Finding) string {
	return fmt.Sprint(f.Rule(), f.Effect, f.Resource, f.Field, f.Tag)
}

// known is a finding's severity in another pass; it is empty where that pass lacks the finding.
type known report.Severity

// AtLeastAsBad reports whether the other pass had the finding, and no milder.
func (k known) AtLeastAsBad(severity report.Severity) bool {
	return k != "" && report.Severity(k).AtLeast(severity)
}

func index(findings []rules.Finding) map[string]known {
	out := map[string]known{}
	for _, f := range findings {
		if !out[identity(f)].AtLeastAsBad(f.Severity) {
			out[identity(f)] = known(f.Severity)
		}
	}
	return out
}

// onBase returns what the rules find where the change is left out.
func (w *writer) onBase() map[string]known {
	release := w.subject.release
	if release.Base == nil || release.Was == nil || !slices.ContainsFunc(w.pass.Findings, func(f rules.Finding) bool { return !f.ByChange }) {
		return nil
	}
	// A restart that follows from the change needs no second look, unless live state may have caused it.
	if w.pass.Live == nil && !slices.ContainsFunc(w.pass.Findings, func(f rules.Finding) bool { return f.Effect != report.Rollout || f.Tag != "" }) {
		return nil
	}
	view := w.cluster.base()
	view.DryRun = w.pass.DryRun
	app, err := w.pass.Again(*asItWas(release), view)
	if err != nil {
		return nil
	}
	return index(rules.Run(app, w.rules()).Findings)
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
