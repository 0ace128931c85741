package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// trial is a check with a fix applied.
type trial struct {
	rewrites []rendered.Rewrite
	// before and after hold the rules' passes over each app that the fix touches, by its ID.
	before, after map[int]*rules.Pass
}

func (w *writer) trial(ctx context.Context, edits []rendered.Edit) (*trial, error) {
	if err := w.spend(1); err != nil {
		return nil, err
	}
	rewrites, err := w.rewrite(ctx, edits)
	if err != nil || len(rewrites) == 0 {
		return nil, err
	}
	edited := w.withEdits(rewrites)
	apps, err := w.touchedBy(ctx, rewrites, edited)
	if err == nil {
		err = w.spend(len(apps) - 1)
	}
	if err != nil {
		return nil, err
	}
	t := &trial{rewrites: rewrites, before: map[int]*rules.Pass{}, after: map[int]*rules.Pass{}}
	releases := map[int]*plan.Release{}
	for id, a := range apps {
		if t.before[id], err = w.uneditedPass(ctx, id); err != nil {
			return nil, err
		}
		release, request := t.before[id].Release, w.request(ctx, a)
		request.Blank = w.standIns.blankFor(w.all[id].head)
		from := edited
		if w.flags != nil {
			from, request.Flags = w.head.sources, editedFlags(w.flags, edited.edited)
		}
		release.Application, releases[id] = &a, &release
		release.Head, err = unlessStalled(w.all[id].head, func() (*rendered.Result, error) { return w.engine.Inspect(ctx, from, request) })
		if err != nil {
			return nil, err
		}
		if !sameChildren(t.before[id].Head, release.Head, apps) {
			return nil, errors.New("the edit changes the Applications that an app defines")
		}
	}
	for id, release := range releases {
		if t.after[id], err = w.judge(ctx, release, releases); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// sameChildren reports whether a render defines the Applications that it did, but for those that are checked again.
func sameChildren(before, after *rendered.Result, checked map[int]app.Application) bool {
	return slices.EqualFunc(before.Children.Apps, after.Children.Apps, func(old, now app.Application) bool {
		return definition(old) == definition(now) ||
			slices.ContainsFunc(slices.Collect(maps.Values(checked)), func(a app.Application) bool { return sameApp(a, now) })
	})
}

// sameApp leaves out the namespace, which an app of apps may fill in.
func sameApp(a, b app.Application) bool {
	a.Namespace = b.Namespace
	return definition(a) == definition(b)
}

// touchedBy returns this app and those that the rewritten files define or go into, as they are after the edit.
func (w *writer) touchedBy(ctx context.Context, rewrites []rendered.Rewrite, edited sources) (map[int]app.Application, error) {
	apps := map[int]app.Application{w.pass.ID: w.subject.head.Application}
	for _, rewrite := range rewrites {
		for _, id := range w.readers(ctx, rewrite.File) {
			apps[id] = w.all[id].head.Application
		}
	}
	for _, rewrite := range rewrites {
		defines := func(s *subject) bool { return s.head != nil && w.resolve(s.head.Origin.File) == rewrite.File }
		if w.flags != nil || !slices.ContainsFunc(w.all, defines) {
			continue
		}
		old, oldErr := w.engine.Discover(ctx, w.head.sources, rewrite.File, w.Clusters)
		now, err := w.engine.Discover(ctx, edited, rewrite.File, w.Clusters)
		if err = cmp.Or(oldErr, err); err != nil {
			return nil, err
		} else if len(old.Apps) != len(now.Apps) || len(now.Broken) > len(old.Broken) || len(now.Skipped) > 0 {
			return nil, errors.New("not every app that the file defines can be checked")
		}
		for i, a := range now.Apps {
			if definition(a) == definition(old.Apps[i]) {
				continue
			}
			id := slices.IndexFunc(w.all, func(s *subject) bool { return defines(s) && sameApp(s.head.Application, old.Apps[i]) })
			if id < 0 {
				return nil, errors.New("the Application is patched on its way to Argo CD")
			}
			a.Namespace = w.all[id].head.Namespace
			apps[id] = a
		}
	}
	return apps, nil
}

func (w *writer) uneditedPass(ctx context.Context, id int) (pass *rules.Pass, err error) {
	if pass = w.fixer.unedited[id]; pass != nil {
		return pass, nil
	}
	w.all[id].release.Use()
	// The subject itself may be in use by its own check.
	s := &subject{head: w.all[id].head, base: w.all[id].base, changed: w.all[id].changed}
	if w.load(ctx, s); s.err != nil {
		return nil, s.err
	}
	s.release.ID = id
	pass, err = w.judge(ctx, s.release, map[int]*plan.Release{id: s.release})
	w.fixer.unedited[id] = pass
	return pass, err
}

// judge runs the rules over one app, in a world where the given releases stand for their apps.
func (w *writer) judge(ctx context.Context, release *plan.Release, replaced map[int]*plan.Release) (*rules.Pass, error) {
	c := w.run.cluster(ctx, release.Spec.Destination)
	if c.err != nil {
		return nil, c.err
	}
	world := []*plan.Release{release}
	for _, s := range c.subjects {
		if s.release.ID != release.ID {
			world = append(world, cmp.Or(replaced[s.release.ID], s.release))
		}
	}
	slices.SortFunc(world, func(a, b *plan.Release) int { return a.ID - b.ID })
	if !w.all[release.ID].checked {
		// Live state was read only for the apps that are checked.
		c = &cluster{settings: c.settings, assumed: c.assumed, assumedFrom: c.assumedFrom}
	}
	view := w.view(ctx, c, c.head.World.Replacing(world, c.state))
	view.Sharers = func(file string) (out []*plan.Release) {
		for _, other := range w.sharersOf(file) {
			out = append(out, cmp.Or(replaced[other.ID], other))
		}
		return out
	}
	planned, err := w.pass.Again(*release, view)
	if err != nil {
		return nil, err
	}
	return rules.Run(planned, w.rules()), nil
}

// cures reports whether the app has lost the finding, and no app has gained one that makes the fix a bad trade.
func (t *trial) cures(id int, cured rules.Finding) bool {
	if byIdentity(t.after[id].Findings)[identity(cured)] != "" {
		return false
	}
	for other, after := range t.after {
		before, limit := t.before[other], report.Warning
		if other == id {
			limit = cured.Severity
		}
		// A finding that is gone because less could be checked is not cured.
		if len(after.Head.NotChecked) > len(before.Head.NotChecked) || slices.ContainsFunc(after.Skipped, func(reason string) bool { return !slices.Contains(before.Skipped, reason) }) {
			return false
		}
		for _, f := range gained(before, after) {
			if f.Effect == report.ApplyFails || f.Effect == report.DataLoss || f.Effect != report.Rollout && f.Severity.AtLeast(limit) {
				return false
			}
		}
	}
	return true
}

func gained(before, after *rules.Pass) []rules.Finding {
	old := byIdentity(before.Findings)
	return slices.DeleteFunc(slices.Clone(after.Findings), func(f rules.Finding) bool { return old[identity(f)].atLeastAsBad(f.Severity) })
}

// consequences says what else the fix brings about.
func (t *trial) consequences(id int) []string {
	var restarts, mayRestart, warnings, others []string
	for _, other := range slices.Sorted(maps.Keys(t.after)) {
		before, after := t.before[other], t.after[other]
		for _, workload := range workloads(after.Restarts, before.Restarts) {
			restarts = append(restarts, workload.Kind+" "+workload.Name)
		}
		for _, workload := range workloads(after.MayRestart, slices.Concat(before.MayRestart, after.Restarts)) {
			mayRestart = append(mayRestart, workload.Kind+" "+workload.Name)
		}
		for _, f := range gained(before, after) {
			if f.Severity == report.Warning && f.Effect != report.Rollout && !slices.Contains(warnings, f.Rule()) {
				warnings = append(warnings, f.Rule())
			}
		}
		if other != id {
			others = append(others, after.Name)
		}
	}
	var out []string
	for i, list := range [][]string{restarts, mayRestart, warnings, others} {
		if len(list) > 0 {
			out = append(out, fmt.Sprintf([]string{"this restarts %s", "this may restart %s", "it brings a warning from %s", "also checked with %s"}[i], rules.List(list)))
		}
	}
	return out
}
