package check

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

const contextLines = 3

// patchLine is a line of either side of a diff, with its line end. shown differs from text where it holds a secret.
type patchLine struct {
	sign        byte
	text, shown string
}

func (l patchLine) isContext() bool { return l.sign == ' ' && l.shown == l.text }

// patch returns the trial's unified diff, and what has to be said about applying it.
func (w *writer) patch(t *trial) (string, []string) {
	var masks []*plan.Masker
	for id := range w.all {
		if t.after[id] != nil {
			masks = append(masks, t.before[id].Mask, t.after[id].Mask)
		}
	}
	var out strings.Builder
	var remarks []string
	for _, rewrite := range t.rewrites {
		before, after := rewrite.Before, rewrite.After
		isWide := yamlpos.IsUTF16(before)
		if isWide {
			before, after = yamlpos.Text(before), yamlpos.Text(after)
		}
		lines := diffLines(string(before), string(after))
		for i := range lines {
			// Masking is dear, and only lines near a change can be shown.
			if slices.ContainsFunc(lines[max(i-2*contextLines, 0):min(i+2*contextLines+1, len(lines))], func(l patchLine) bool { return l.sign != ' ' }) {
				lines[i].shown = maskLine(lines[i].text, rewrite.SecretLines, masks)
			}
		}
		text, bare := hunks(lines)
		name := patchName(rewrite.File)
		fmt.Fprintf(&out, "--- %s\n+++ %s\n%s", quoteName("a/"+name), quoteName("b/"+name), text)
		switch {
		case slices.ContainsFunc(lines, func(l patchLine) bool { return l.sign != ' ' && l.shown != l.text }):
			remarks = append(remarks, "the patch is masked, as it changes a line with a secret, so apply it with driftlens fix --write")
		case isWide:
			remarks = append(remarks, "the file is UTF-16, so apply it with driftlens fix --write")
		case bare:
			remarks = append(remarks, "the next line holds a secret and is left out, so git apply needs --unidiff-zero")
		}
	}
	return out.String(), slices.Compact(remarks)
}

func maskLine(line string, secretLines []string, masks []*plan.Masker) string {
	body := strings.TrimRight(line, "\r\n")
	shown := body
	content := strings.TrimSpace(strings.TrimPrefix(body, "\ufeff"))
	isSecret := slices.Contains(secretLines, content)
	for _, mask := range masks {
		shown = mask.Line(rendered.Cause{Text: shown})
		// A secret that is written over several lines stands whole on none of them.
		isSecret = isSecret || slices.ContainsFunc(mask.Literals(), func(literal string) bool { return strings.Contains(literal, content) })
	}
	if isSecret && content != "" {
		// Only a key that opens the line is safe to show: anything else may be part of the secret.
		key, _, isEntry := strings.Cut(content, ": ")
		if shown = body[:strings.Index(body, content)]; isEntry && (secret.Named(key) || key == "value") && !strings.Contains(key, " ") {
			shown += key + ": "
		}
		shown += secret.Mask
	}
	return shown + line[len(body):]
}

func diffLines(before, after string) []patchLine {
	var lines []patchLine
	add := func(sign byte, text string) {
		for line := range strings.Lines(text) {
			lines = append(lines, patchLine{sign, line, line})
		}
	}
	at := 0
	for _, edit := range udiff.Lines(before, after) {
		add(' ', before[at:edit.Start])
		add('-', before[edit.Start:edit.End])
		add('+', edit.New)
		at = edit.End
	}
	add(' ', before[at:])
	return lines
}

// hunks prints the changes with as much context as holds no secret. bare is set where a hunk has none after it
// although the file goes on, which git apply takes only when told to.
func hunks(lines []patchLine) (text string, bare bool) {
	var out strings.Builder
	done := 0
	for first := 0; first < len(lines); first++ {
		if lines[first].sign == ' ' {
			continue
		}
		last, end := first, first+1
		for ; end < len(lines) && end-last <= 2*contextLines && (lines[end].isContext() || lines[end].sign != ' '); end++ {
			if lines[end].sign != ' ' {
				last = end
			}
		}
		end = min(end, last+1+contextLines)
		// patch takes a hunk with less context after it than before it for the end of the file.
		lead := contextLines
		if end < len(lines) {
			lead = end - last - 1
			bare = bare || lead == 0
		}
		start := first
		for start > max(first-lead, done) && lines[start-1].isContext() {
			start--
		}
		old := span(lines, start, end, '+')
		// git apply takes a hunk at line 1 for the start of the file, and this one comes after that line.
		bare = bare || old == "1,0"
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", old, span(lines, start, end, '-'))
		for _, line := range lines[start:end] {
			if out.WriteString(string(line.sign) + line.shown); !strings.HasSuffix(line.shown, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
		first, done = end-1, end
	}
	return out.String(), bare
}

// span gives a hunk's range on the side that lacks the lines with the other sign.
func span(lines []patchLine, start, end int, other byte) string {
	count := func(lines []patchLine) (n int) {
		for _, line := range lines {
			if line.sign != other {
				n++
			}
		}
		return n
	}
	size := count(lines[start:end])
	return fmt.Sprintf("%d,%d", count(lines[:start])+min(size, 1), size)
}

// patchName makes a file that was given with -f relative to the current folder.
func patchName(file string) string {
	if dir, err := os.Getwd(); err == nil && filepath.IsAbs(file) {
		if relative, err := filepath.Rel(dir, file); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
	}
	return strings.TrimPrefix(path.Clean(file), "/")
}

func quoteName(name string) string {
	if strings.ContainsAny(name, " \t\n\r\"\\") {
		return strconv.Quote(name)
	}
	return name
}
