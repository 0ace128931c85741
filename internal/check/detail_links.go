package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
)

// The budget for links counts renders and not seconds, so that the same input gives the same detail.
const (
	linkRenders       = 160
	linkRendersPerApp = 80
	// linkSetUp is what it costs, in renders, to load an app and render it as it is.
	linkSetUp = 3
	// maxLinkFields bounds the fields of a value, such as a release's name, that is everywhere.
	maxLinkFields = 200
)

// shareRenders hands out the budget for links: first to the apps with findings, then to those with differences.
func shareRenders(examiners []*examiner) {
	need := func(x *examiner) int {
		switch {
		case len(x.entry.Findings) > 0:
			return rank(x.entry.Findings[0])
		case slices.ContainsFunc(x.entry.Resources, func(r report.Resource) bool { return r.Change != nil || r.Live != nil }):
			return 6
		}
		return 7
	}
	left := linkRenders
	for _, x := range slices.SortedStableFunc(slices.Values(examiners), func(a, b *examiner) int { return need(a) - need(b) }) {
		w := x.subject.writer
		if w == nil || len(w.pass.Head.Values) == 0 || !slices.ContainsFunc(x.out.Files, func(i int) bool { return x.texts[i].Text != "" }) {
			continue
		}
		// A value that breaks the render is tried twice.
		if x.renders = max(0, min(len(w.pass.Head.Values)*5/4+2, linkRendersPerApp, left-linkSetUp)); x.renders > 0 {
			left -= x.renders + linkSetUp
		} else {
			x.out.Unlinked = true
		}
	}
}

// linker gathers an app's links by line.
type linker struct {
	*examiner
	fields map[[2]int][]detail.Field
}

// links joins what the report has traced with what experiments on each value show.
func (x *examiner) links(ctx context.Context) (out []detail.Link) {
	w, l := x.subject.writer, linker{x, map[[2]int][]detail.Field{}}
	l.fromReport()
	at := map[object.Key]int{}
	for i, r := range x.resources {
		if at[r.Key] = i; r.Head != nil {
			at[r.Head.Key] = i
		}
	}
	for _, f := range w.pass.Findings {
		if i, ok := at[f.Resource]; ok {
			x.named[i] = append(x.named[i], f.Field)
		}
	}
	if x.renders > 0 {
		found, err := w.engine.Links(ctx, w.head.sources, x.subject.head.request(ctx), x.renders)
		x.out.Unlinked = err != nil || found.Incomplete
		for _, link := range found.Links {
			for _, field := range link.Fields {
				if i, ok := at[field.Key]; ok && l.add(fileID{link.At.File, link.At.Repo}, link.At.Line, detail.Field{Resource: i, Path: x.label(field.Path)}) {
					x.named[i] = append(x.named[i], field.Path)
				}
			}
		}
	}
	for line, fields := range l.fields {
		out = append(out, detail.Link{File: line[0], Line: line[1], Fields: fields})
	}
	slices.SortFunc(out, func(a, b detail.Link) int { return cmp.Or(a.File-b.File, a.Line-b.Line) })
	return out
}

func (l linker) fromReport() {
	for i, r := range l.entry.Resources {
		add := func(path string, causes []report.Cause) {
			for _, c := range causes {
				l.add(fileID{c.File, c.Repo}, c.Line, detail.Field{Resource: i, Path: path})
			}
		}
		for _, diff := range []*report.Diff{r.Change, r.Live} {
			if diff != nil {
				add("", diff.Causes)
				for _, field := range diff.Fields {
					add(field.Path, field.Causes)
				}
			}
		}
	}
}

func (l linker) add(id fileID, line int, field detail.Field) bool {
	file, listed := l.files[id]
	known := l.fields[[2]int{file, line}]
	if !listed || line == 0 || l.texts[file].Text == "" || len(known) >= maxLinkFields || slices.Contains(known, field) {
		return false
	}
	l.fields[[2]int{file, line}] = append(known, field)
	return true
}
