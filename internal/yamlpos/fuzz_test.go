package yamlpos

import (
	"bytes"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

func addSamples(add func(string)) {
	add("a: 1 # why\nb:\n  - x\n  - {c: 'd', é: \"f\"}\ng: |\n  text\n")
	add("\ufeff---\r\na: &x\r\n  b: !!str 1\r\nc:\r\n  <<: *x\r\n---\r\nd: >-\r\n  e")
	add("{\"a\": [1, {\"b\": null}]}")
	add("\xff\xfea\x00:\x00 \x001\x00")
}

func FuzzPositions(f *testing.F) {
	addSamples(func(text string) { f.Add(text) })
	f.Fuzz(func(t *testing.T, text string) {
		spans, err := ParseSpans([]byte(text))
		if err != nil {
			return
		}
		file := Parse([]byte(text))
		for _, doc := range spans.Docs {
			Walk(doc, func(path object.Path, e Entry) {
				if e.Value.Kind != yaml.ScalarNode || e.Value.Value == "" {
					return
				}
				start, end := spans.Of(e.Value)
				if start < 0 || start > end || end > len(spans.Text) {
					t.Fatalf("%s is said to take bytes %d to %d of %d", path, start, end, len(spans.Text))
				}
				isWord := e.Value.Style == 0 && !strings.ContainsAny(e.Value.Value, " \n\u0085\u2028\u2029")
				if isWord && spans.Text[start:end] != e.Value.Value {
					t.Errorf("%s is %q, and its span holds %q", path, e.Value.Value, spans.Text[start:end])
				}
				if isWord && e.Value.Anchor == "" && !strings.Contains(text, "!") && !strings.Contains(file.Line(e.Value.Line), e.Value.Value) {
					t.Errorf("%s is %q, and its line is %q", path, e.Value.Value, file.Line(e.Value.Line))
				}
			})
		}
	})
}

// An edit gives exactly the value that was meant, or fails and leaves the file as it was.
func FuzzEdits(f *testing.F) {
	addSamples(func(text string) {
		for op := range uint8(4) {
			f.Add(text, op, op, "on")
		}
	})
	f.Fuzz(func(t *testing.T, text string, op, which uint8, value string) {
		e, err := NewEditor([]byte(text), 0)
		if err != nil {
			return
		}
		before, paths := e.Get(nil), []object.Path{object.Field("new", "inner")}
		Walk(e.root, func(path object.Path, _ Entry) { paths = append(paths, path) })
		path, want := paths[int(which)%len(paths)], before
		switch op % 4 {
		case 0:
			if err = e.Set(path, value); err == nil {
				want = object.With(before, path, value)
			}
		case 1:
			if err = e.Remove(path); err == nil {
				want = object.Without(before, path)
			}
		case 2:
			list, _ := e.Get(path).([]any)
			if err = e.Append(path, value); err == nil {
				want = object.With(before, path, append(list, value))
			}
		default:
			// What these give is their own choice, but the file must hold it.
			if err = []func(object.Path) error{e.Quote, e.Join, func(from object.Path) error { return e.Move(from, paths[0]) }}[int(op/4)%3](path); err == nil {
				want = e.Get(nil)
			}
		}
		if err != nil {
			if !bytes.Equal(e.Bytes(), []byte(text)) {
				t.Errorf("an edit of %s failed (%v) and left %q", path, err, e.Bytes())
			}
			return
		}
		again, err := NewEditor(e.Bytes(), e.firstLine)
		if err != nil || !same(again.Get(nil), want) {
			t.Errorf("an edit of %s gives %q (%v), want %s", path, e.Bytes(), err, jsonText(want))
		}
	})
}
