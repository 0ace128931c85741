package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web/internal/rows"
)

// body is the rows of one object in one view, each with the values behind it.
type body struct {
	*locator
	pair
	view     string
	resource int
	anchor   string
	rows     []row
	// keys are the values behind the object as a whole.
	keys keySet
}

type row struct {
	rows.Row
	ID   string
	Keys keySet
	// Path is the field that the row belongs to, where something links to it.
	Path string
	// field is the difference that a changed row is part of, or nil.
	field *report.Field
}

// Quiet reports whether an ignore rule hides the row's difference from Argo CD.
func (r row) Quiet() bool { return r.field != nil && r.field.Hidden }

func (l *locator) body(view string, resource int, p pair) *body {
	b := &body{locator: l, pair: p, view: view, resource: resource, anchor: l.panelAnchor(view, resource)}
	// before and after give the row of each line.
	var before, after []int
	for i, r := range rows.Compare(p.before.YAML, p.after.YAML) {
		id := fmt.Sprintf("%s-L%d", b.anchor, r.Before)
		if r.Before > 0 {
			before = append(before, i)
		}
		if r.After > 0 {
			after, id = append(after, i), fmt.Sprintf("%s-R%d", b.anchor, r.After)
		}
		b.rows = append(b.rows, row{Row: r, ID: id})
	}
	if p.diff != nil {
		b.keys = l.keys(p.diff.Causes)
		for i := range p.diff.Fields {
			f := &p.diff.Fields[i]
			keys := l.keys(f.Causes)
			for _, r := range slices.Concat(b.within(before, p.before.Fields[f.Path]), b.within(after, p.after.Fields[f.Path])) {
				if r.Kind != rows.Same && (r.field == nil || r.Quiet()) {
					r.field, r.Path, r.Keys = f, f.Path, keys
				}
			}
		}
	}
	b.link(after)
	return b
}

func (b *body) within(lines []int, span detail.Span) (out []*row) {
	for line := max(span.From, 1); line <= min(span.To, len(lines)); line++ {
		out = append(out, &b.rows[lines[line-1]])
	}
	return out
}

// link adds what sets the rows. A difference keeps to the values that changed it, where those are known.
func (b *body) link(after []int) {
	for _, link := range b.detail.Links {
		key := b.lineAnchor(link.File, link.Line)
		for _, f := range link.Fields {
			if f.Resource != b.resource {
				continue
			} else if f.Path == "" {
				b.keys = b.keys.with(key)
			}
			for _, r := range b.within(after, b.after.Fields[f.Path]) {
				if r.field == nil || len(r.field.Causes) == 0 {
					r.Keys, r.Path = r.Keys.with(key), cmp.Or(r.Path, f.Path)
				}
			}
		}
	}
	for _, f := range b.App.Findings {
		if f.Resource == nil || *f.Resource != b.App.Resources[b.resource].Ref {
			continue
		}
		for _, r := range b.within(after, b.after.Fields[f.Field]) {
			if len(r.Keys) == 0 && r.field == nil {
				r.Keys, r.Path = b.locator.keys(f.Causes), f.Field
			}
		}
	}
}

// panel is an object in a view.
type panel struct {
	report.Resource
	ID, Keys string
	// Action is empty in the head view.
	Action report.Action
	// Added and Removed count lines, and Hidden the fields that an ignore rule hides. Quiet is set where those are all.
	Added, Removed, Hidden int
	Quiet, Drift           bool
	Summary                []string
	Causes                 []causeView
	Parts                  []part
}

func (b *body) panel() panel {
	p := panel{Resource: b.App.Resources[b.resource], ID: b.anchor, Keys: b.keys.String()}
	if b.diff == nil {
		return p
	}
	p.Action, p.Summary, p.Causes = b.diff.Action, b.diff.Summary, b.causes(b.diff.Causes)
	for _, r := range b.rows {
		if r.Kind == rows.Added && !r.Quiet() {
			p.Added++
		} else if r.Kind == rows.Removed && !r.Quiet() {
			p.Removed++
		}
	}
	for _, f := range b.diff.Fields {
		if p.Drift = p.Drift || f.Drift && !f.Hidden; f.Hidden {
			p.Hidden++
		}
	}
	p.Quiet = p.Hidden > 0 && p.Hidden == len(b.diff.Fields) && len(p.Summary) == 0
	return p
}

func (l *locator) causes(causes []report.Cause) (out []causeView) {
	for _, c := range causes {
		out = append(out, causeView{c, l.href(l.key(c))})
	}
	return out
}
