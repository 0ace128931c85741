package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/english"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/web/internal/rows"
)

const (
	contextRows = 3
	// maxShownRows is how much of one object is shown at once, and how much one fold adds.
	maxShownRows = 500
)

// budget is how many more rows a page may hold, in sight and in closed folds. What is over is loaded on demand,
// or in a file is plain text, which costs a browser next to nothing.
type budget struct{ shown, folded int }

func (b *budget) takeFolded(n int) bool {
	if n > b.folded || n > maxShownRows {
		return false
	}
	b.folded -= n
	return true
}

// part is a run of unchanged rows, a run of changed ones with what caused them, or a fold.
type part struct {
	Rows    []row
	Changed bool
	// Quiet is set where an ignore rule hides all of the changes.
	Quiet bool
	Notes []note
	Fold  *fold
}

type note struct {
	*report.Field
	Sources []causeView
}

// fold holds its rows as Parts, or as Text, or says at which URL they are.
type fold struct {
	Label     string
	Parts     []part
	Text, URL string
	// Keys, Before and After tell the script which values and lines are in one that is not loaded.
	Keys, Before, After string
}

// fold lays the object out: changes in their context, and the rest folded.
func (b *body) fold(room *budget) (parts []part) {
	near, cost := b.nearChanges(), 0
	for _, shown := range near {
		if shown {
			cost++
		}
	}
	// Objects as rendered are not in sight at first, unless there is nothing else.
	if b.diff == nil && !room.takeFolded(min(cost, maxShownRows)) || b.diff != nil && min(cost, maxShownRows) > room.shown {
		return []part{b.deferred(0, len(b.rows), "Show "+english.Count(len(b.rows), "line"), true)}
	}
	left := maxShownRows
	for from := 0; from < len(near); {
		to := from + 1
		for to < len(near) && near[to] == near[from] {
			to++
		}
		switch {
		case left == 0:
			return append(parts, b.deferred(from, len(near), fmt.Sprintf("Show the other %d lines", len(near)-from), false))
		case near[from]:
			to = min(to, from+left)
			parts, left = append(parts, b.runs(from, to)...), left-(to-from)
			if b.diff != nil {
				room.shown -= to - from
			}
		case room.takeFolded(to - from):
			parts = append(parts, part{Fold: &fold{Label: b.foldLabel(from, to), Parts: b.runs(from, to)}})
		default:
			parts = append(parts, b.deferred(from, to, b.foldLabel(from, to), false))
		}
		from = to
	}
	return parts
}

// nearChanges says which rows are in sight. A fold of a line or two would save nothing.
func (b *body) nearChanges() []bool {
	near := make([]bool, len(b.rows))
	last := -1
	for i, r := range b.rows {
		if r.Kind == rows.Same && b.diff != nil {
			continue
		}
		from := i - contextRows
		if from-last <= contextRows {
			from = last + 1
		}
		for last = min(i+contextRows, len(near)-1); from <= last; from++ {
			near[from] = true
		}
	}
	return near
}

// foldLabel ends with the keys above the next row, which a reader of YAML needs to know where that is.
func (b *body) foldLabel(from, to int) string {
	label := english.Count(to-from, "unchanged line")
	if to == len(b.rows) {
		return label
	}
	indent := func(text string) int { return len(text) - len(strings.TrimLeft(text, " -")) }
	var keys []string
	for i, depth := to-1, indent(b.rows[to].Text); i >= 0 && depth > 0; i-- {
		if text := b.rows[i].Text; text != "" && indent(text) < depth {
			key, _, _ := strings.Cut(text[indent(text):], ":")
			keys, depth = append(keys, key), indent(text)
		}
	}
	if slices.Reverse(keys); len(keys) > 0 {
		label += " · " + strings.Join(keys[max(0, len(keys)-6):], " › ")
	}
	return label
}

// unfold lays out a fold that was left for later, up to where the next one starts.
func (b *body) unfold(from, to int) []part {
	if to-from <= maxShownRows {
		return b.runs(from, to)
	}
	parts := b.runs(from, from+maxShownRows)
	for from += maxShownRows; from < to; from += maxShownRows {
		end := min(to, from+maxShownRows)
		label := fmt.Sprintf("%s from line %d", english.Count(end-from, "line"), max(b.rows[from].After, b.rows[from].Before))
		if slices.ContainsFunc(b.rows[from:end], func(r row) bool { return r.Kind != rows.Same }) {
			label += ", with changes"
		}
		parts = append(parts, b.deferred(from, end, label, false))
	}
	return parts
}

// deferred is a fold without rows. With whole set, it stands for the object's own layout.
func (b *body) deferred(from, to int, label string, whole bool) part {
	f := &fold{Label: label}
	var keys keySet
	var text strings.Builder
	var before, after []int
	for _, r := range b.rows[from:to] {
		keys = keys.with(r.Keys...)
		if r.After > 0 {
			after = append(after, r.After)
		} else {
			before = append(before, r.Before)
		}
		if b.URL == "" {
			text.WriteString(map[rows.Kind]string{rows.Same: "  ", rows.Added: "+ ", rows.Removed: "- "}[r.Kind] + r.Text + "\n")
		}
	}
	f.Keys, f.Before, f.After, f.Text = keys.String(), lineRange(before), lineRange(after), text.String()
	if whole {
		to = 0
	}
	if b.URL != "" {
		f.URL = fmt.Sprintf("%s/resources/%d?view=%s&from=%d&to=%d", b.URL, b.resource, b.view, from, to)
	}
	return part{Fold: f}
}

func lineRange(lines []int) string {
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprint(lines[0], " ", lines[len(lines)-1])
}

// runs splits rows where changes begin and end. Hidden changes are a run of their own, so that they can be switched off.
func (b *body) runs(from, to int) (parts []part) {
	for from < to {
		changed, end := b.rows[from].Kind != rows.Same, from
		for end < to && (b.rows[end].Kind != rows.Same) == changed {
			end++
		}
		for _, quiet := range []bool{false, true} {
			p := part{Changed: changed, Quiet: quiet}
			for _, r := range b.rows[from:end] {
				if r.Quiet() != quiet {
					continue
				}
				if p.Rows = append(p.Rows, r); r.field != nil && !slices.ContainsFunc(p.Notes, func(n note) bool { return n.Field == r.field }) {
					p.Notes = append(p.Notes, note{r.field, b.causes(r.field.Causes)})
				}
			}
			if len(p.Rows) > 0 {
				p.Notes = slices.DeleteFunc(p.Notes, func(n note) bool { return len(n.Sources) == 0 && !n.Hidden && !n.Drift && n.Manager == "" })
				parts = append(parts, p)
			}
		}
		from = end
	}
	return parts
}
