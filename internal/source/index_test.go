package source

import (
	"fmt"
	"strings"
	"testing"
)

// indexLayouts each list db at 2.0.0 and 1.0.0.
func indexLayouts() map[string]string {
	const helm = `apiVersion: v1
entries:
  cache:
  - description: |
      db:
      - version: 9.0.0
    urls: &urls
    - a.tgz
    version: 3.0.0
  db:
  - urls:
    - a.tgz
    version: 2.0.0

# old
  - {version: 1.0.0, urls: [a.tgz]}
  db-operator: []
generated: "2026-01-01T00:00:00Z"
`
	return map[string]string{
		"Helm's":         helm,
		"CRLF":           strings.ReplaceAll(helm, "\n", "\r\n"),
		"quoted name":    strings.Replace(helm, "\n  db:", "\n  'db':", 1),
		"comment":        strings.Replace(helm, "\n  db:", "\n  db: # ours", 1),
		"alias":          strings.Replace(helm, "[a.tgz]", "*urls", 1),
		"wrapped string": strings.Replace(helm, "version: 3.0.0", "version: \"3\nor so\"", 1),
		"indented items": "---\nentries:\n    db:\n        -   version: 2.0.0\n            urls: [a.tgz]\n        -\n            version: 1.0.0\n            urls: [a.tgz]",
		"flow":           "entries:\n  {db: [{version: 2.0.0, urls: [a.tgz]},\n  {version: 1.0.0, urls: [a.tgz]}]}",
		"JSON":           `{"entries": {"db": [{"version": "2.0.0", "urls": ["a.tgz"]}, {"version": "1.0.0", "urls": ["a.tgz"]}]}}`,
	}
}

func TestIndexLayouts(t *testing.T) {
	for name, text := range indexLayouts() {
		idx := newIndex([]byte(text))
		for _, c := range [][2]string{{"db", "[{2.0.0  [a.tgz]} {1.0.0  [a.tgz]}]"}, {"none", "[]"}} {
			if got, err := idx.releases(c[0]); err != nil || fmt.Sprint(got) != c[1] {
				t.Errorf("%s: %s has %v, %v", name, c[0], got, err)
			}
		}
	}
}

func TestOnlyTheWantedChartCountsTowardsTheLimit(t *testing.T) {
	idx := newIndex([]byte("entries:\n  huge:\n" + strings.Repeat("  - version: 1.0.0\n", maxYAMLMarks/2) + "  db:\n  - version: 2.0.0\n"))
	if got, err := idx.releases("none"); err != nil || got != nil {
		t.Errorf("a missing chart has %v, %v", got, err)
	}
	for range 2 {
		if got, err := idx.releases("db"); err != nil || len(got) != 1 || got[0].Version != "2.0.0" {
			t.Errorf("got %v, %v", got, err)
		}
		wantError(t, errOf(idx.releases("huge")), "more than the limit of 1000000")
	}
	if got, err := idx.releases("other"); err != nil || got != nil {
		t.Errorf("after a chart that is too large, another has %v, %v", got, err)
	}
}
