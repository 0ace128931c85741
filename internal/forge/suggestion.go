package forge

import (
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/report"
)

// maxSuggestion keeps a suggestion, with its fences and its reason, within the size of a comment.
const maxSuggestion = 12_000

// suggestion replaces the lines before, which start at line first of the head, with the lines after.
type suggestion struct {
	file, reason  string
	first         int
	before, after []string
}

// hunk is a part of a unified diff. Its lines have their signs.
type hunk struct {
	oldStart, newStart int
	lines              []string
}

// suggestions returns the verified fixes that can each be applied whole as one suggestion.
func suggestions(r *report.Report) []suggestion {
	var all []suggestion
	for _, app := range r.Apps {
		for _, f := range app.Findings {
			if f.Fix == nil || !f.Fix.Verified || !f.Introduced {
				continue
			}
			if s, ok := fromPatch(f.Fix.Patch); ok {
				s.reason = f.Message + "\n" + f.Fix.Summary
				all = append(all, s)
			}
		}
	}
	return all
}

// fromPatch takes a patch of one hunk only: a part of a fix was never verified, and may do harm.
func fromPatch(patch string) (suggestion, bool) {
	hunks := parseHunks(patch)
	header := strings.SplitN(patch, "\n", 3)
	if len(hunks) != 1 || len(header) < 3 || len(patch) > maxSuggestion {
		return suggestion{}, false
	}
	file := patchedFile(header[1], "+++ ", "b/")
	lines := hunks[0].lines
	start, end := slices.IndexFunc(lines, func(line string) bool { return line[0] != ' ' }), len(lines)
	if start < 0 || file == "" || file != patchedFile(header[0], "--- ", "a/") {
		return suggestion{}, false
	}
	for lines[end-1][0] == ' ' {
		end--
	}
	// An insertion has to replace a neighbour with itself and the new lines.
	if len(side(lines[start:end], '-')) == 0 {
		if start > 0 {
			start--
		} else {
			end = min(end+1, len(lines))
		}
	}
	s := suggestion{file: file, first: hunks[0].oldStart + start, before: side(lines[start:end], '-'), after: side(lines[start:end], '+')}
	// A click would commit a mask in place of the value, and a comment does not keep a carriage return.
	text := strings.Join(lines[start:end], "\n")
	exact := !strings.Contains(text, "<masked>") && !strings.Contains(text, "<random>") && printable(text+"\n") == text+"\n"
	return s, exact && len(s.before) > 0
}

func patchedFile(header, sign, folder string) string {
	name, isHeader := strings.CutPrefix(header, sign)
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	if name, ok := strings.CutPrefix(name, folder); ok && isHeader {
		return name
	}
	return ""
}

func parseHunks(patch string) []hunk {
	var hunks []hunk
	for line := range strings.SplitSeq(patch, "\n") {
		switch {
		case strings.HasPrefix(line, "@@ -"):
			before, after, _ := strings.Cut(line[len("@@ -"):], " +")
			hunks = append(hunks, hunk{oldStart: leadingNumber(before), newStart: leadingNumber(after)})
		case len(hunks) > 0 && line != "" && strings.ContainsAny(line[:1], " +-"):
			last := &hunks[len(hunks)-1]
			last.lines = append(last.lines, line)
		}
	}
	return hunks
}

// leadingNumber returns 0, which is no line, where there is no number.
func leadingNumber(text string) int {
	n, _ := strconv.Atoi(text[:len(text)-len(strings.TrimLeft(text, "0123456789"))])
	return n
}

// side returns the old lines of a hunk for '-', and the new ones for '+'.
func side(lines []string, sign byte) []string {
	var kept []string
	for _, line := range lines {
		if line[0] == ' ' || line[0] == sign {
			kept = append(kept, line[1:])
		}
	}
	return kept
}

func (s suggestion) last() int { return s.first + len(s.before) - 1 }

// within compares the text too: a check in CI may have read a merge commit, whose lines have other numbers.
func (s suggestion) within(h hunk) bool {
	shown, at := side(h.lines, '+'), s.first-h.newStart
	return at >= 0 && at <= len(shown)-len(s.before) && slices.Equal(shown[at:at+len(s.before)], s.before)
}

func (s suggestion) overlaps(other suggestion) bool {
	return s.file == other.file && s.first <= other.last() && other.first <= s.last()
}
