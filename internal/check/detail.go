package check

import (
	"context"
	"slices"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
)

// Examine is Run, with the same report, and what the web pages show beyond it.
func (c *Checker) Examine(ctx context.Context, options Options) (*report.Report, *detail.Detail, error) {
	r := c.newRun(options)
	defer r.session.Close()
	defer r.meter.begin(Finished, 0)
	return r.examine(ctx)
}

// examine takes a new run through the pipeline, and then makes its detail. The report is complete by then, so
// nothing that the detail renders or learns can change it.
func (r *run) examine(ctx context.Context) (*report.Report, *detail.Detail, error) {
	r.detailed = true
	result, err := r.report(ctx)
	if err != nil {
		return nil, nil, err
	}
	out := &detail.Detail{Apps: make([]detail.App, len(result.Apps))}
	examiners := r.examiners(result, out)
	r.addFiles(ctx, examiners, out)
	shareRenders(examiners)
	each(examiners, func(x *examiner) { x.examine(ctx) })
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	return result, out, nil
}

// examiner makes the detail of one app.
type examiner struct {
	subject *subject
	entry   *report.App
	out     *detail.App
	// files holds the index in Detail.Files of each of the app's files, and texts all of Detail.Files.
	files map[fileID]int
	texts []detail.File
	// secrets holds what other apps have shown to be secret in the app's files, and mask knows those and its own.
	secrets []string
	mask    *plan.Masker
	// resources goes with the entry's.
	resources []*plan.Resource
	// named holds, for each of them, the fields that findings and links name.
	named map[int][]object.Path
	// renders is the app's share of the experiments for links.
	renders int
}

// examiners pairs the report's entries with the apps that they were written for. Sorting has kept those of one name and file in order.
func (r *run) examiners(result *report.Report, out *detail.Detail) (list []*examiner) {
	waiting := map[[2]string][]*subject{}
	for _, s := range r.subjects {
		if id := [2]string{s.report.Name, s.report.File}; s.checked {
			waiting[id] = append(waiting[id], s)
		}
	}
	for i := range result.Apps {
		entry := &result.Apps[i]
		out.Apps[i].Resources = make([]detail.Resource, len(entry.Resources))
		if id := [2]string{entry.Name, entry.File}; len(waiting[id]) > 0 {
			list = append(list, &examiner{subject: waiting[id][0], entry: entry, out: &out.Apps[i], files: map[fileID]int{}})
			waiting[id] = waiting[id][1:]
		}
	}
	return list
}

func (x *examiner) examine(ctx context.Context) {
	w := x.subject.writer
	if w == nil {
		return
	}
	// The report stands, whatever its objects do to the detail.
	defer func() { _ = recover() }()
	x.mask = x.masker()
	x.resources = slices.DeleteFunc(slices.Clone(w.pass.Resources), func(r *plan.Resource) bool { return r.Head == nil && r.Base == nil && r.Live == nil })
	x.named = map[int][]object.Path{}
	x.out.Ignored, x.out.Timelines = x.ignored(), x.timelines()
	x.out.Restarts = x.restarts(ctx)
	x.out.Links = x.links(ctx)
	for i, r := range x.resources {
		x.out.Resources[i] = x.resource(r, x.entry.Resources[i], x.named[i])
	}
}

// masker adds to the report's the secrets that matter only where whole objects are shown: those of apps that were not
// checked, and those that the app's children have under a switched-off feature.
func (x *examiner) masker() *plan.Masker {
	w := x.subject.writer
	more := x.secrets
	for _, s := range w.all {
		for _, n := range []*node{s.head, s.base} {
			if n != nil && n.result != nil && n.descends(x.subject) {
				more = append(more, n.result.Inputs.Secrets.Literals...)
			}
		}
	}
	if len(more) == 0 {
		return w.pass.Mask
	}
	app, head := *w.pass.App, *w.pass.Head
	head.Secrets, app.Head = slices.Concat(head.Secrets, more), &head
	return plan.NewMasker(&app)
}

func (n *node) descends(from *subject) bool {
	for n = n.parent; n != nil; n = n.parent {
		if n == from.head || n == from.base {
			return true
		}
	}
	return false
}
