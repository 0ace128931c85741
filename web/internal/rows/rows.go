// Package rows lays two texts out as the rows of a diff.
package rows

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Kind says on which sides a row is.
type Kind string

// The kinds.
const (
	Same    Kind = "same"
	Removed Kind = "del"
	Added   Kind = "add"
)

// Row is a line. Before and After are its numbers, and zero on a side that lacks it.
type Row struct {
	Kind          Kind
	Before, After int
	Text          string
	// Words is Text in pieces, where a changed line has a counterpart that it shares most with.
	Words []Word
}

// Word is a piece of a line.
type Word struct {
	Text    string
	Changed bool
}

// Split returns the lines of a text.
func Split(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
}

// Compare returns all lines of both texts. In each run of changes, the removed lines come first.
func Compare(before, after string) []Row {
	a, b := Split(before), Split(after)
	out := make([]Row, 0, max(len(a), len(b)))
	i, j := 0, 0
	for _, d := range append(differences(a, b, maxDepth), lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}) {
		for ; i < d.Start; i, j = i+1, j+1 {
			out = append(out, Row{Kind: Same, Before: i + 1, After: j + 1, Text: b[j]})
		}
		first := len(out)
		for ; i < d.End; i++ {
			out = append(out, Row{Kind: Removed, Before: i + 1, Text: a[i]})
		}
		middle := len(out)
		for ; j < d.ReplEnd; j++ {
			out = append(out, Row{Kind: Added, After: j + 1, Text: b[j]})
		}
		for k := range min(middle-first, len(out)-middle) {
			markWords(&out[first+k], &out[middle+k])
		}
	}
	return out
}

// The library gives up after about a hundred edits, and calls the rest one change. So that rest is compared again.
const (
	libraryEdits = 100
	maxDepth     = 200
)

func differences(a, b []string, depth int) (out []lcs.Diff) {
	for _, d := range lcs.DiffLines(a, b) {
		removed, added := a[d.Start:d.End], b[d.ReplStart:d.ReplEnd]
		if size := len(removed) + len(added); depth == 0 || len(removed) == 0 || len(added) == 0 || size < libraryEdits || size == len(a)+len(b) {
			out = append(out, d)
			continue
		}
		for _, inner := range differences(removed, added, depth-1) {
			out = append(out, lcs.Diff{Start: d.Start + inner.Start, End: d.Start + inner.End, ReplStart: d.ReplStart + inner.ReplStart, ReplEnd: d.ReplStart + inner.ReplEnd})
		}
	}
	return out
}

var token = regexp.MustCompile(`[\pL\pN_]+|\s+|.`)

const maxMarkedBytes = 2000

func markWords(removed, added *Row) {
	if len(removed.Text)+len(added.Text) > maxMarkedBytes {
		return
	}
	a, b := token.FindAllString(removed.Text, -1), token.FindAllString(added.Text, -1)
	var edits []lcs.Diff
	for _, d := range lcs.DiffLines(a, b) {
		// A dot or dash that happens to stay does not split a changed word.
		if n := len(edits) - 1; n >= 0 && len(strings.Join(a[edits[n].End:d.Start], "")) <= 1 {
			edits[n].End, edits[n].ReplEnd = d.End, d.ReplEnd
		} else {
			edits = append(edits, d)
		}
	}
	var before, after []Word
	kept, i, j := "", 0, 0
	for _, d := range append(edits, lcs.Diff{Start: len(a), End: len(a), ReplStart: len(b), ReplEnd: len(b)}) {
		before, after = word(word(before, a[i:d.Start], false), a[d.Start:d.End], true), word(word(after, b[j:d.ReplStart], false), b[d.ReplStart:d.ReplEnd], true)
		kept, i, j = kept+strings.Join(a[i:d.Start], ""), d.End, d.ReplEnd
	}
	if strings.Trim(kept, " :-") != "" {
		removed.Words, added.Words = before, after
	}
}

func word(words []Word, tokens []string, changed bool) []Word {
	if len(tokens) == 0 {
		return words
	}
	return append(words, Word{strings.Join(tokens, ""), changed})
}
