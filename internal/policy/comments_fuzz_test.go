package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/yamlpos"
)

// A comment that applies to a line stands on or above it, in its document, and names rules that are written there.
func FuzzComments(f *testing.F) {
	f.Add("# driftlens:ignore a/b, c/d why\r\na:\n  - b: '#' # driftlens:ignore e/f\n---\nc: \"# driftlens:ignore g/h\"")
	f.Fuzz(func(t *testing.T, text string) {
		comments, file := ReadComments([]byte(text)), yamlpos.Parse([]byte(text))
		for line := 1; line <= file.Lines(); line++ {
			for _, c := range comments.At(line) {
				_, written, found := strings.Cut(file.Line(c.Line), marker)
				if !found || c.Line > line || slices.ContainsFunc(c.Rules, func(rule string) bool { return !strings.Contains(written, rule) }) {
					t.Errorf("line %d gets %+v", line, c)
				}
				for between := c.Line + 1; between < line; between++ {
					if file.Line(between) == "---" {
						t.Errorf("line %d gets %+v from another document", line, c)
					}
				}
			}
		}
	})
}
