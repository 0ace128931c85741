package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// maxValueBytes bounds one value or object in a report.
const maxValueBytes = 64 << 10

// differ writes the differences of an app's objects. Their causes are filled in after tracing.
type differ struct {
	*writer
	later []func()
}

// resources lists the app's objects, and returns the function that adds their causes.
func (w *writer) resources() (finish func()) {
	d := &differ{writer: w}
	for _, r := range w.pass.Resources {
		if r.Head == nil && r.Base == nil && r.Live == nil {
			continue
		}
		out := report.Resource{Ref: w.ref(r.Key), Change: d.change(r)}
		if r.IsHook {
			out.Hook = cmp.Or(r.Phase, "never")
		} else if r.Covered && (r.Head != nil || r.Live != nil) {
			out.Sync, out.Live = d.live(r)
		}
		w.entry.Resources = append(w.entry.Resources, out)
	}
	return func() {
		for _, fill := range d.later {
			fill()
		}
	}
}

func (d *differ) blame(into *[]report.Cause, key object.Key, field object.Path, ask rendered.Ask) {
	questions := d.ask(rules.Blame{Key: key, Field: field, Ask: ask})
	d.later = append(d.later, func() {
		if causes := d.causes(d.answer(questions)); len(causes) > 0 {
			*into = causes
		}
	})
}

func (d *differ) change(r *plan.Resource) *report.Diff {
	switch {
	case d.pass.Base == nil, r.Head == nil && r.Base == nil:
		return nil
	case r.Head == nil || r.Base == nil:
		out := &report.Diff{Action: report.Added}
		if r.Head == nil {
			out.Action = report.Removed
		}
		d.whole(out, r, cmp.Or(r.Head, r.Base).Object)
		if d.pass.Was != nil {
			d.blame(&out.Causes, r.Key, nil, rendered.WhatChanged)
		}
		return out
	}
	return d.fields(r, r.Base.Object, r.Changes, r.Hidden, false)
}

func (d *differ) whole(out *report.Diff, r *plan.Resource, o object.Object) {
	if r.Key.IsCRD() {
		out.Summary = []string{"it defines " + o.Defines().String()}
	} else {
		out.Object = shown(d.pass.Mask.Value(r.Key, nil, map[string]any(o)))
	}
}

func (d *differ) live(r *plan.Resource) (report.Sync, *report.Diff) {
	switch {
	case r.Head == nil:
		return report.OutOfSync, &report.Diff{Action: report.Removed}
	case r.Live == nil:
		out := &report.Diff{Action: report.Added}
		if r.Base != nil || d.pass.Base == nil {
			d.whole(out, r, r.Head.Object)
		}
		return report.OutOfSync, out
	case r.Pending.Err != nil:
		return report.Unknown, nil
	case r.Pending.OutOfSync:
		return report.OutOfSync, d.fields(r, r.Live, r.Pending.Changes, r.Pending.Hidden, true)
	}
	return report.Synced, d.fields(r, r.Live, nil, r.Pending.Hidden, true)
}

var schemaField = object.Field("spec", "versions")

func (d *differ) fields(r *plan.Resource, old object.Object, visible, hidden []object.Change, fromLive bool) *report.Diff {
	if len(visible)+len(hidden) == 0 {
		return nil
	}
	out := &report.Diff{Action: report.Changed}
	inSchema := func(c object.Change) bool { return r.Key.IsCRD() && c.Path.Under(schemaField) }
	if slices.ContainsFunc(visible, inSchema) {
		if out.Summary = summarise(diff.SummariseCRD(old, r.Head.Object), r.Head.Object.Defines(), d.pass.World); len(out.Summary) > 0 {
			visible = slices.DeleteFunc(slices.Clone(visible), inSchema)
			if d.pass.Base != nil && len(r.Changes) > 0 {
				d.blame(&out.Causes, r.Key, schemaField, rendered.WhatChanged)
			}
		}
	}
	changes := slices.Concat(visible, hidden)
	out.Fields = make([]report.Field, len(changes))
	ours := slices.Concat(r.Changes, r.Hidden)
	for i, change := range changes {
		field := &out.Fields[i]
		*field = d.field(r, change, fromLive && r.Foreign)
		field.Hidden = i >= len(visible)
		byChange := !fromLive || r.Base == nil && d.pass.Base != nil || slices.ContainsFunc(ours, func(c object.Change) bool { return c.Path.Overlaps(change.Path) })
		if writer, ok := r.Writer(change.Path); ok && fromLive && !r.Foreign {
			field.Manager = writer.Name
		}
		field.Drift = !byChange && (d.pass.Base != nil || field.Manager != "")
		switch {
		case change.Path.LastKey() == object.TrackingID:
		case change.Path.UnderAny(r.UnstableFields()):
			d.blame(&field.Causes, r.Key, change.Path, rendered.WhatSteadies)
		case byChange && r.Base != nil:
			d.blame(&field.Causes, r.Key, change.Path, rendered.WhatChanged)
		default:
			d.blame(&field.Causes, r.Key, change.Path, rendered.WhatSets)
		}
	}
	return out
}

func (d *differ) field(r *plan.Resource, change object.Change, withhold bool) report.Field {
	mask := d.pass.Mask
	out := report.Field{Path: mask.Text(change.Path.String()), Action: report.Changed}
	switch {
	case change.Reordered:
		out.Action = report.Reordered
	case change.Old == nil && change.New != nil:
		out.Action = report.Added
	case change.New == nil:
		out.Action = report.Removed
	}
	before, after := mask.Value(r.Key, change.Path, change.Old), mask.Value(r.Key, change.Path, change.New)
	if withhold && before != nil {
		// What a sync would leave holds live content too, so the render's own value stands in for it.
		before, after = plan.NotShown, mask.Value(r.Key, change.Path, r.Head.Object.At(change.Path))
	}
	oldText, _ := before.(string)
	newText, _ := after.(string)
	if strings.Contains(strings.TrimSpace(oldText), "\n") && strings.Contains(strings.TrimSpace(newText), "\n") && oldText != newText {
		lines := udiff.Unified("a", "b", strings.TrimSuffix(oldText, "\n")+"\n", strings.TrimSuffix(newText, "\n")+"\n")
		if _, hunks, ok := strings.Cut(lines, "+++ b\n"); ok {
			out.Lines = cut(hunks)
			return out
		}
	}
	out.Before, out.After = shown(before), shown(after)
	return out
}

// shown prints a masked value as YAML.
func shown(value any) string {
	switch value {
	case nil:
		return ""
	case plan.NotShown:
		return plan.NotShown
	}
	if text, ok := value.(string); ok && !strings.Contains(text, "\n") && len(text) > 60 {
		return cut(text) // The YAML printer would fold it.
	}
	return cut(strings.TrimSuffix(object.YAML(value), "\n"))
}

func cut(text string) string {
	if len(text) > maxValueBytes {
		return strings.ToValidUTF8(text[:maxValueBytes], "") + "\n… (cut)"
	}
	return text
}
