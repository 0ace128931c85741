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

func FuzzReplace(f *testing.F) {
	f.Add("a: &x !!str b # c\nd: [*x, {token: e}]\nf: >-\n  pass=1\n")
	f.Add("---\n? a\n: 'b\n\n  c'\n")
	f.Fuzz(func(t *testing.T, rest string) {
		const password = "Zq7-Xv9-Kw3"
		if got, _ := Replace([]byte("password: "+password+"\nz: 1\n"+rest), Known{}, nil); bytes.Contains(got, []byte(password)) {
			t.Errorf("the password is in %q", got)
		}
	})
}
