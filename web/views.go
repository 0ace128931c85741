package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/english"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web/internal/rows"
)

// The ways to look at an app's objects.
const (
	viewChange = "change"
	viewLive   = "live"
	viewHead   = "head"
)

func viewNames() []string { return []string{viewChange, viewLive, viewHead} }

// diffView is an app's objects in one view.
type diffView struct {
	Name, Label string
	// Sides says what is compared, and Empty why there is nothing to show.
	Sides, Empty string
	Chosen       bool
	// Count and Hidden count the objects with a difference that Argo CD sees, and the fields that it does not.
	Count, Hidden int
	Kinds         []kindGroup
}

type kindGroup struct {
	Kind   string
	Panels []panel
}

// pair is an object on both sides of a view. diff is nil in the head view.
type pair struct {
	before, after detail.Text
	diff          *report.Diff
}

func differences(r report.Resource) []*report.Diff {
	return slices.DeleteFunc([]*report.Diff{r.Change, r.Live}, func(d *report.Diff) bool { return d == nil })
}

// pair returns false where the view does not list the object.
func (l *locator) pair(view string, index int) (pair, bool) {
	r, texts := l.App.Resources[index], detail.Resource{}
	if index < len(l.detail.Resources) {
		texts = l.detail.Resources[index]
	}
	switch {
	case view == viewChange && r.Change != nil:
		return newPair(r.Change, texts.Base, texts.Head, texts.Head), true
	case view == viewLive && r.Live != nil:
		return newPair(r.Live, texts.Live, texts.Synced, texts.Head), true
	case view == viewHead && texts.Head != nil:
		return pair{before: *texts.Head, after: *texts.Head}, true
	}
	return pair{}, false
}

// newPair falls back on what the report holds, where the detail lacks a side.
func newPair(d *report.Diff, before, after, head *detail.Text) pair {
	p := pair{diff: d}
	switch {
	case d.Action == report.Added && head != nil:
		p.after = *head
	case d.Action == report.Added:
		p.after.YAML = d.Object
	case d.Action == report.Removed && before != nil:
		p.before = *before
	case d.Action == report.Removed:
		p.before.YAML = d.Object
	case before != nil && after != nil:
		p.before, p.after = *before, *after
	default:
		p.before, p.after = listFields(d.Fields, '+'), listFields(d.Fields, '-')
	}
	return p
}

// listFields writes one side of the fields as text. other is the sign of the other side.
func listFields(fields []report.Field, other byte) detail.Text {
	var lines []string
	spans := map[string]detail.Span{}
	for _, f := range fields {
		value := rows.Split(f.After)
		if other == '+' {
			value = rows.Split(f.Before)
		}
		if f.Before == f.After && other == '-' && len(value) > 0 {
			value[0] += " # changed"
		}
		for _, line := range rows.Split(f.Lines) {
			if strings.HasPrefix(line, "@@") {
				value = append(value, "…")
			} else if line != "" && line[0] != other {
				value = append(value, line[1:])
			}
		}
		lines = append(lines, f.Path+":")
		if len(value) > 0 {
			spans[f.Path] = detail.Span{From: len(lines) + 1, To: len(lines) + len(value)}
		}
		for _, line := range value {
			lines = append(lines, "  "+line)
		}
	}
	return detail.Text{YAML: strings.Join(lines, "\n"), Fields: spans}
}

// diffViews lays the views out in order, so that the first with something to show gets the room.
func (l *locator) diffViews(room *budget) (views []diffView) {
	for _, name := range viewNames() {
		view := l.describeView(name)
		for i, r := range l.App.Resources {
			p, shown := l.pair(name, i)
			if !shown {
				continue
			}
			b := l.body(name, i, p)
			one := b.panel()
			one.Parts = b.fold(room)
			if view.Hidden += one.Hidden; !one.Quiet {
				view.Count++
			}
			at := slices.IndexFunc(view.Kinds, func(k kindGroup) bool { return k.Kind == r.Kind })
			if at < 0 {
				at, view.Kinds = len(view.Kinds), append(view.Kinds, kindGroup{Kind: r.Kind})
			}
			view.Kinds[at].Panels = append(view.Kinds[at].Panels, one)
		}
		views = append(views, view)
	}
	views[max(0, slices.IndexFunc(views, func(v diffView) bool { return v.Count > 0 }))].Chosen = true
	return views
}

// describeView never calls an app unchanged or in sync that was not compared.
func (l *locator) describeView(name string) diffView {
	switch name {
	case viewChange:
		view := diffView{Name: name, Label: "This change", Sides: "Base → head", Empty: "The change makes no difference to the objects that were rendered."}
		if l.report.Base == "" {
			view.Empty = "This check has no base, so there is no change to show."
		} else if len(l.App.NotChecked) > 0 {
			view.Empty = "No difference was found, but not everything was checked."
		}
		return view
	case viewLive:
		view := diffView{Name: name, Label: "Against the cluster", Sides: "Live → head", Empty: "Everything is in sync."}
		compared, missed := 0, 0
		for _, r := range l.App.Resources {
			if r.Sync != "" && r.Sync != report.Unknown {
				compared++
			} else if r.Hook == "" {
				missed++
			}
		}
		if l.report.Live == "" || compared == 0 {
			view.Empty = "This app was not compared with live state."
		} else if missed > 0 {
			view.Empty = "What was compared is in sync."
			view.Sides += fmt.Sprintf("; %s could not be compared", english.Count(missed, "object"))
		}
		return view
	}
	view := diffView{Name: name, Label: "As rendered", Sides: "The objects at head", Empty: "The app renders no object."}
	if len(l.App.Resources) > 0 && l.detail.Resources == nil {
		view.Empty = "This report was stored without its objects. Run the check again to see them."
	}
	return view
}
