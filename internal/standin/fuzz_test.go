package standin

import (
	"bytes"
	"slices"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

func FuzzReplaceKeepsLinesAndKeys(f *testing.F) {
	f.Add("a:\n  password: &x 'b''c-d-e' # f\n  copy: *x\ntoken: |\n  one-line\n  two-lines\nurl: a://b:hunter2@d\n")
	f.Add("env: [{name: DB_PASSWORD, value: 123456}]\r\nargs: [--password, \"a\\tb-c-d\"]")
	places := func(data []byte) (lines []int) {
		for _, doc := range yamlpos.Parse(data).Docs {
			yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) { lines = append(lines, len(path), e.Line()) })
		}
		return lines
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Replace([]byte(text), Known{}, nil)
		if err != nil || bytes.Equal(got, []byte(text)) {
			return
		}
		if !slices.Equal(places(got), places([]byte(text))) {
			t.Errorf("the entries of %q have moved in %q", text, got)
		}
	})
}
