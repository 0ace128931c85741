package yamlpos

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/object"
)

func TestFindGivesTheLineThatCounts(t *testing.T) {
	const text = "base: &base\n  size: 1\ndb:\n  size: 2\n  <<: *base\n  on: 1\n  twice: 1\n  twice: 2\nlist:\n  - name: a\n  - name: b\n    v: 1\nloop: &loop\n  <<: *loop"
	utf16, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for form, saved := range map[string]string{
		"plain": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\ufeff" + text, "UTF-16": utf16,
	} {
		file := Parse([]byte(saved))
		for _, c := range []struct {
			path        object.Path
			line, depth int
		}{
			{object.Field("db", "size"), 2, 2},
			{object.Field("db", "true"), 6, 2},
			{object.Field("db", "twice"), 8, 2},
			{object.Field("db", "absent", "below"), 3, 1},
			{object.Field("list").Named(0, "b").Child("v"), 12, 3},
			{object.Field("loop", "absent"), 13, 1},
		} {
			if entry, depth := Find(file.DocAt(0), c.path); entry.Line() != c.line || depth != c.depth {
				t.Errorf("%s: %s is at line %d, depth %d; want %d, %d", form, c.path, entry.Line(), depth, c.line, c.depth)
			}
		}
		if got := file.Line(8); got != "  twice: 2" {
			t.Errorf("%s: line 8 is %q", form, got)
		}
	}
}
