package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// ignored lists the values that do nothing for this app, whether or not a finding says so.
func (x *examiner) ignored() (out []detail.Ignored) {
	for _, note := range x.subject.writer.pass.Head.Notes {
		if !note.Twice && !slices.Contains([]rendered.NoteKind{rendered.Unread, rendered.Overridden, rendered.Swallowed}, note.Kind) {
			continue
		}
		at := note.Causes[0]
		if file, listed := x.files[fileID{at.File, at.Repo}]; listed {
			if span, ok := entryLines(x.texts[file].Text, at.Line, at.Path); ok && (!note.Twice || !holdsAnchor(x.texts[file].Text, span)) {
				out = append(out, detail.Ignored{File: file, Span: span, Why: x.mask.Text(note.Detail)})
			}
		}
	}
	slices.SortStableFunc(out, func(a, b detail.Ignored) int { return cmp.Or(a.File-b.File, a.From-b.From) })
	return slices.Compact(out)
}

var anchor = regexp.MustCompile(`[\s\[{,]&[\w-]`)

// holdsAnchor reports whether the lines may count elsewhere, by way of an alias.
func holdsAnchor(text string, span detail.Span) bool {
	return slices.ContainsFunc(strings.Split(text, "\n")[span.From-1:span.To], anchor.MatchString)
}

var entryStart = regexp.MustCompile(`^((?: *- +)* *)(.*)`)

// entryLines returns the lines of the value at path, which starts on a line, by their indentation. It refuses a
// line that starts with another key, as one in flow style holds values that do count.
func entryLines(text string, line int, path object.Path) (detail.Span, bool) {
	lines := strings.Split(text, "\n")
	if line < 1 || line > len(lines) || len(path) == 0 {
		return detail.Span{}, false
	}
	parts := entryStart.FindStringSubmatch(lines[line-1])
	depth, isItem := len(parts[1]), path[len(path)-1].Item
	key, _, _ := strings.Cut(parts[2], ":")
	isParameter := key == "name" && strings.Contains(parts[2], path.String())
	if isItem || isParameter {
		depth = strings.LastIndex(parts[1], "-")
	}
	if depth < 0 || !isItem && !isParameter && strings.Trim(key, `"' `) != path.LastKey() {
		return detail.Span{}, false
	}
	span := detail.Span{From: line, To: line}
	for i, next := range lines[line:] {
		body := strings.TrimLeft(next, " ")
		indent := len(next) - len(body)
		if strings.TrimSpace(body) == "" || body[0] == '#' {
			continue
		}
		// A key's list may stand at the key's own depth.
		if indent < depth || indent == depth && (isItem || isParameter || !strings.HasPrefix(body, "- ")) {
			break
		}
		span.To = line + i + 1
	}
	return span, true
}
