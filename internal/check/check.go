package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// Run checks the apps. An app that cannot be checked is an entry in the report; an error means that nothing could run.
func (c *Checker) Run(ctx context.Context, options Options) (*report.Report, error) {
	r := c.newRun(options)
	defer r.session.Close()
	defer r.meter.begin(Finished, 0)
	return r.report(ctx)
}

// report takes a new run through the pipeline.
func (r *run) report(ctx context.Context) (*report.Report, error) {
	r.meter.begin(Reading, 0)
	r.indexed = true
	defer r.beginAhead(ctx)()
	if err := r.open(ctx, false); err != nil {
		return nil, err
	}
	if err := r.readPolicy(); err != nil {
		return nil, err
	}
	r.meter.begin(Rendering, 0)
	subjects := r.selectApps(ctx)
	r.blameOutages(ctx, subjects)
	r.meter.begin(Gathering, 0)
	r.subjects = subjects

	out := &report.Report{SchemaVersion: report.SchemaVersion, Repo: r.checkout.Name, Apps: []report.App{}}
	var checked []*subject
	for _, s := range subjects {
		if n := s.node(); s.checked {
			checked = append(checked, s)
		} else if r.wanted(n) {
			out.Unaffected = append(out.Unaffected, n.Name)
		}
	}
	r.checkAll(ctx, checked, subjects)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r.memory.save(r.session)
	for _, s := range checked {
		out.Apps = append(out.Apps, s.report)
	}
	r.describe(out)
	out.NotChecked = append(out.NotChecked, r.unmerged(ctx, checked)...)
	slices.SortStableFunc(out.Apps, func(a, b report.App) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.File, b.File))
	})
	out.Verdict = out.Judge()
	return out, nil
}

// describe adds what belongs to the check as a whole.
func (r *run) describe(out *report.Report) {
	if r.Live != nil {
		out.Live = r.Live.Kind
	}
	if r.flags != nil {
		return
	}
	if out.Revision = r.checkout.Head.Revision; r.checkout.Base != nil {
		out.Base = r.checkout.Base.Revision
	}
	fresh := r.newlyBroken()
	for _, broken := range r.head.broken {
		if !r.wantedBroken(broken) {
			continue
		}
		if !outage.In(broken.Reason) && !slices.ContainsFunc(fresh, func(b rendered.Broken) bool { return b.Reason == broken.Reason }) {
			out.NotChecked = append(out.NotChecked, broken.Name+", which is broken on the base too: "+oneLine(broken.Reason))
		} else if i := slices.IndexFunc(out.Apps, func(a report.App) bool { return a.Name == broken.Name && a.File == broken.Origin.File }); i >= 0 {
			out.Apps[i].Error = oneLine(broken.Reason)
		} else {
			entry := newEntry(broken.Name)
			entry.File, entry.Line, entry.Error = broken.Origin.File, broken.Origin.Line, oneLine(broken.Reason)
			out.Apps = append(out.Apps, entry)
		}
	}
	out.NotChecked = append(out.NotChecked, r.notExpanded()...)
}

// notExpanded says where there may be more apps than were found.
func (r *run) notExpanded() (reasons []string) {
	for _, skipped := range r.head.skipped {
		if skipped.Name != "" {
			skipped.Reason = fmt.Sprintf("ApplicationSet %s: %s", skipped.Name, skipped.Reason)
		}
		reasons = append(reasons, oneLine(skipped.Reason))
	}
	return reasons
}

// oneLine makes an error's text fit for a report.
func oneLine(text string) string {
	const most = 600
	// Helm and Kustomize pass on a YAML parser's errors inside their own.
	text = object.RewordYAML(text)
	text = strings.Join(strings.Fields(secret.ScrubURLs(text)), " ")
	return clip(text, most)
}

// clip cuts text at so many characters.
func clip(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return text
}

func newEntry(name string) report.App {
	return report.App{Name: name, NotChecked: []string{}, Restarts: []report.Workload{}, MayRestart: []report.Workload{},
		Findings: []report.Finding{}, Resources: []report.Resource{}}
}

// check runs the rest of the pipeline for one rendered app.
func (r *run) check(ctx context.Context, s *subject, all []*subject) report.App {
	n := s.node()
	entry := newEntry(n.Name)
	entry.Namespace, entry.Cluster, entry.File, entry.Line = n.Spec.Destination.Namespace, n.Spec.Destination.Cluster(), n.Origin.File, n.Origin.Line
	if s.head == nil {
		entry.Action = report.Removed
	} else if r.base != nil && s.base == nil {
		entry.Action = report.Added
	}
	if err := r.analyse(ctx, s, all, &entry); err != nil {
		entry.Error = oneLine(err.Error())
	}
	slices.Sort(entry.NotChecked)
	entry.NotChecked = slices.Compact(entry.NotChecked)
	return entry
}

func (r *run) analyse(ctx context.Context, s *subject, all []*subject, entry *report.App) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("driftlens failed on this app's objects")
		}
	}()
	c := r.cluster(ctx, s.node().Spec.Destination)
	if err := cmp.Or(s.err, c.err); err != nil {
		return err
	}
	if err := c.state.Err(want(s.release)); err != nil {
		return err
	}
	app, err := plan.New(*s.release, c.head)
	if err != nil {
		return err
	}
	w := &writer{run: r, subject: s, all: all, cluster: c, pass: rules.Run(app, r.rules()), entry: entry}
	if r.outlines.marked.Load() {
		return nil // It is checked again, once the apps that were missed are rendered.
	}
	if w.write(ctx); r.detailed {
		s.writer = w
	}
	return nil
}
