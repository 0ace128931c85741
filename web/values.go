package web

import (
	"slices"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/web/internal/rows"
)

// valuesView is one of the user's files.
type valuesView struct {
	detail.File
	Index int
	Runs  []valuesRun
}

// valuesRun is a line of interest, or the lines between two such as plain Text, which keeps a large report light.
type valuesRun struct {
	ID     string
	Number int
	Text   string
	// Linked is set where the line causes something, and Ignored says why it does nothing.
	Linked, Changed bool
	Ignored         string
	// Mark leads to the worst finding that the line causes.
	Mark *findingMark
}

type findingMark struct{ URL, Tone, Label string }

// values returns the app's files. A file that is written on its own has a row for every line only while there is room.
func (l *locator) values(room *budget) (out []valuesView) {
	linked, marks := l.linkedLines(), map[string]*findingMark{}
	for i, f := range slices.Backward(l.App.Findings) {
		for _, key := range l.keys(f.Causes) {
			marks[key] = &findingMark{l.href(l.findingAnchor(i)), string(f.Severity), string(f.Severity) + " " + f.Rule}
		}
	}
	for _, index := range l.detail.Files {
		view := valuesView{File: l.files[index], Index: index}
		lines := rows.Split(view.Text)
		whole := l.URL != "" || room.takeFolded(len(lines))
		ignored := l.ignoredLines(index)
		for i, text := range lines {
			id := l.lineAnchor(index, i+1)
			run := valuesRun{ID: id, Number: i + 1, Text: text, Linked: linked[id], Ignored: ignored[i+1], Mark: marks[id]}
			_, run.Changed = slices.BinarySearch(view.Changed, i+1)
			if last := len(view.Runs) - 1; whole || run.Mark != nil || run.Changed || run.Ignored != "" || run.Linked {
				view.Runs = append(view.Runs, run)
			} else if last >= 0 && view.Runs[last].ID == "" {
				view.Runs[last].Text += "\n" + text
			} else {
				view.Runs = append(view.Runs, valuesRun{Text: text})
			}
		}
		out = append(out, view)
	}
	return out
}

func (l *locator) ignoredLines(file int) map[int]string {
	why := map[int]string{}
	for _, ignored := range l.detail.Ignored {
		for line := ignored.From; ignored.File == file && line <= ignored.To; line++ {
			why[line] = ignored.Why
		}
	}
	return why
}

func (l *locator) linkedLines() map[string]bool {
	linked := map[string]bool{}
	add := func(keys keySet) {
		for _, key := range keys {
			linked[key] = true
		}
	}
	for _, link := range l.detail.Links {
		linked[l.lineAnchor(link.File, link.Line)] = true
	}
	for _, f := range l.App.Findings {
		add(l.keys(f.Causes))
	}
	for _, r := range l.App.Resources {
		for _, d := range differences(r) {
			add(l.keys(d.Causes))
			for _, f := range d.Fields {
				add(l.keys(f.Causes))
			}
		}
	}
	return linked
}
