package picture

import (
	"fmt"
	"html/template"
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/report"
)

const (
	// maxRevisions fit side by side on a phone, and are more than Kubernetes keeps by default.
	maxRevisions = 12
	maxFlips     = 8
)

type timeline struct {
	Workload  string
	Revisions []revision
	Flips     []flip
	Absolute  bool
	CameBack  bool
	Omitted   omissions
}

type revision struct {
	detail.Revision
	// When is short, and Exact is for machines and tooltips. Both are empty where the time is unknown.
	When, Exact string
	// CameBack is set for a template that is older than one before it.
	CameBack bool
}

type flip struct {
	Path string
	// Cells has a mark for each revision, and Legend each of those once.
	Cells, Legend []*mark
}

// mark stands for one value of a field.
type mark struct {
	Letter, Class string
	// Text is the value, or else Remark says why there is none.
	Text, Remark string
}

// Timeline draws a workload's latest revisions with the fields that flip between them. Times are relative to now,
// or absolute where that is zero. It is empty where there are no revisions.
func Timeline(t detail.Timeline, now time.Time) (template.HTML, error) {
	if len(t.Revisions) == 0 {
		return "", nil
	}
	first := max(0, len(t.Revisions)-maxRevisions)
	view := timeline{
		Workload: report.Ref{Kind: t.Workload.Kind, Namespace: t.Workload.Namespace, Name: t.Workload.Name}.String(),
		Absolute: now.IsZero(),
	}
	var newest time.Time
	for i, r := range t.Revisions {
		shown := revision{Revision: r}
		if !r.Created.IsZero() {
			shown.When, shown.Exact = when(r.Created, now), r.Created.UTC().Format(time.RFC3339)
			if shown.CameBack = r.Created.Before(newest); !shown.CameBack {
				newest = r.Created
			}
		}
		if i >= first {
			view.Revisions, view.CameBack = append(view.Revisions, shown), view.CameBack || shown.CameBack
		}
	}
	for _, f := range t.Flips[:min(len(t.Flips), maxFlips)] {
		view.Flips = append(view.Flips, letter(f, first, len(t.Revisions)))
	}
	view.Omitted.add(first, "earlier revision")
	view.Omitted.add(len(t.Flips)-maxFlips, "more field")
	return draw("timeline", view)
}

func when(t, now time.Time) string {
	const day = 24 * time.Hour
	switch age := now.Sub(t); {
	case now.IsZero():
		return t.UTC().Format("2\u00a0Jan 2006 15:04")
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d\u00a0min ago", age/time.Minute)
	case age < day && age%time.Hour >= time.Minute:
		// The revisions of a loop are minutes apart.
		return fmt.Sprintf("%d\u00a0h %d\u00a0min ago", age/time.Hour, age%time.Hour/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%d\u00a0h ago", age/time.Hour)
	default:
		return fmt.Sprintf("%d\u00a0days ago", age/day)
	}
}

// letter gives equal values the same mark, in the revisions from first up to end.
func letter(f detail.Flip, first, end int) flip {
	row := flip{Path: f.Path}
	marks := map[string]*mark{"": {Letter: "–", Class: "none", Remark: "not set"}}
	unknown := &mark{Letter: "?", Class: "none", Remark: "not known"}
	var lettered []*mark
	for i := first; i < end; i++ {
		m := unknown
		if i < len(f.Values) {
			if m = marks[f.Values[i]]; m == nil {
				m = &mark{Letter: string(rune('A' + len(lettered))), Class: string(rune('a' + len(lettered))), Text: f.Values[i]}
				marks[m.Text], lettered = m, append(lettered, m)
			}
		}
		row.Cells = append(row.Cells, m)
		if !slices.Contains(row.Legend, m) {
			row.Legend = append(row.Legend, m)
		}
	}
	shorten(lettered)
	return row
}

// shorten clips long values. It first drops most of the start that they share, so that what differs is kept.
func shorten(marks []*mark) {
	const context = 30
	if !slices.ContainsFunc(marks, func(m *mark) bool { return clip(m.Text) != m.Text }) {
		return
	}
	shared := []rune(marks[0].Text)
	for _, m := range marks {
		text, n := []rune(m.Text), 0
		for n < min(len(text), len(shared)) && text[n] == shared[n] {
			n++
		}
		shared = shared[:n]
	}
	for _, m := range marks {
		if len(marks) > 1 && len(shared) > context {
			m.Text = "…" + string([]rune(m.Text)[len(shared)-context:])
		}
		m.Text = clip(m.Text)
	}
}
