package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/driftlens/driftlens/internal/english"
)

// The bounds of the views for people. JSON holds everything.
const (
	proseWidth    = 100
	maxValueWidth = 160
	maxValueLines = 12
	maxDiffLines  = 40
	maxFields     = 40
	maxNames      = 6
)

// style is an ANSI colour code.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	blue   style = "34"
	alarm  style = "1;31"
	notice style = "1;33"
	remark style = "1;36"
)

// line is one line of a view. Its text is not yet safe to print.
type line struct {
	style style
	text  string
}

// block is a run of lines, which the text view colours and the Markdown view fences.
type block []line

func (b *block) add(s style, text string) { *b = append(*b, line{s, text}) }

// prose adds wrapped text, whose later lines start under the end of the prefix.
func (b *block) prose(s style, prefix, text string) {
	b.wrap(s, prefix, strings.Repeat(" ", width(prefix)), text)
}

func (b *block) wrap(s style, prefix, indent, text string) {
	current, empty := prefix, true
	for _, word := range words(text) {
		if !empty && width(current)+1+width(word) > proseWidth {
			b.add(s, current)
			current, empty = indent, true
		}
		if !empty {
			current += " "
		}
		current, empty = current+word, false
	}
	b.add(s, current)
}

// command is a kubectl command, which stays on one line so that it can be pasted.
var command = regexp.MustCompile("`kubectl [^`]*`\\S*|\\bkubectl -.*")

func words(text string) []string {
	var out []string
	for {
		at := command.FindStringIndex(text)
		if at == nil {
			return append(out, strings.Fields(text)...)
		}
		out = append(append(out, strings.Fields(text[:at[0]])...), strings.Join(strings.Fields(text[at[0]:at[1]]), " "))
		text = text[at[1]:]
	}
}

// excerpt adds the first lines of a text, and says how many it left out.
func (b *block) excerpt(s style, prefix, text string, limit int) {
	lines := splitLines(text)
	if len(lines) == limit+1 {
		limit++ // The count would take as much room as the line.
	}
	for _, text := range lines[:min(limit, len(lines))] {
		b.add(s, prefix+shorten(text))
	}
	if len(lines) > limit {
		b.add(faint, prefix+"… "+english.Count(len(lines)-limit, "more line"))
	}
}

func splitLines(text string) []string {
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

func diffStyle(text string) style {
	switch {
	case strings.HasPrefix(text, "+"):
		return green
	case strings.HasPrefix(text, "-"):
		return red
	}
	return faint
}

func width(text string) int { return utf8.RuneCountInString(text) }

func shorten(text string) string {
	if over := width(text) - maxValueWidth; over > 20 {
		return string([]rune(text)[:maxValueWidth]) + "… (" + english.Count(over, "more character") + ")"
	}
	return text
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// printable spells out the characters that could move a cursor, start an escape sequence or reorder text.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// some lists the first few names.
func some(names []string) string {
	if len(names) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
	}
	return strings.Join(names, ", ")
}
