package yamlpos

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/object"
)

func dotted(path string) object.Path {
	var out object.Path
	for _, key := range strings.Split(path, ".") {
		if key[0] >= '0' && key[0] <= '9' {
			out = out.Index(int(key[0] - '0'))
		} else {
			out = out.Child(key)
		}
	}
	return out
}

type action = func(*Editor) error

func set(path string, v any) action { return func(e *Editor) error { return e.Set(dotted(path), v) } }
func push(path string, v any) action {
	return func(e *Editor) error { return e.Append(dotted(path), v) }
}
func remove(path string) action { return func(e *Editor) error { return e.Remove(dotted(path)) } }
func quote(path string) action  { return func(e *Editor) error { return e.Quote(dotted(path)) } }
func join(path string) action   { return func(e *Editor) error { return e.Join(dotted(path)) } }
func clean(line int) action     { return func(e *Editor) error { return e.Clean(line) } }
func move(from, to string) action {
	return func(e *Editor) error { return e.Move(dotted(from), dotted(to)) }
}
func withinV(inner action) action {
	return func(e *Editor) error { return e.Within(dotted("v"), inner) }
}

func TestEdits(t *testing.T) {
	rule := map[string]any{"kind": "Job", "group": "batch", "jsonPointers": []any{"/spec"}}
	for _, c := range []struct {
		name, before string
		edit         action
		after        string
	}{
		{"set keeps anchor, quotes and comment", "a: &x 'old'  # why\nb: 1\n", set("a", "new"), "a: &x 'new'  # why\nb: 1\n"},
		{"set quotes what YAML 1.1 would misread", "a: x\n", set("a", "no"), "a: \"no\"\n"},
		{"set makes parents in the file's indentation", "a:\n    b: 1\n", set("c.d", 2), "a:\n    b: 1\nc:\n    d: 2\n"},
		{"set under a null", "a: # why\nb: 1\n", set("a.c", true), "a: # why\n  c: true\nb: 1\n"},
		{"set in an empty file", "# nothing\n", set("a.b", 1), "# nothing\na:\n  b: 1\n"},
		{"set in braces", "a: {b: 1} # why\n", set("a.c.d", "x"), "a: {b: 1, c: {d: x}} # why\n"},
		{"set in JSON", "{\n\t\"a\": 1\n}\n", set("b.c", "x"), "{\n\t\"a\": 1,\n\t\"b\": {\"c\": \"x\"}\n}\n"},
		{"set with no last line end", "a: 1", set("b", 2), "a: 1\nb: 2"},
		{"set in the first document", "# head\n---\na: 1\n---\na: 1\n", set("a", 2), "# head\n---\na: 2\n---\na: 1\n"},
		{"append in the file's style", "a:\n- x\nb:\n  c: 1\n", push("b.d", rule), "a:\n- x\nb:\n  c: 1\n  d:\n  - group: batch\n    kind: Job\n    jsonPointers:\n    - /spec\n"},
		{"append to an empty list", "a: [] # why\n", push("a", "K=v"), "a: # why\n  - K=v\n"},
		{"remove leaves no null", "a: # why\n  # more\n  b: 1\nc: 2\n", remove("a.b"), "a: {} # why\n  # more\nc: 2\n"},
		{"remove after a dash", "a:\n  - b: 1\n    c: 2\n", remove("a.0.b"), "a:\n  - c: 2\n"},
		{"remove in JSON", "{\n  \"a\": 1,\n  \"b\": 2\n}\n", remove("b"), "{\n  \"a\": 1\n}\n"},
		{"rename in place", "# why\n\"tsl\": &t # more\n  a: 1\nb: 2\n", move("tsl", "tls"), "# why\n\"tls\": &t # more\n  a: 1\nb: 2\n"},
		{"move down", "a:\n  x: 1\nb: # why\n  # more\n  c: |\n    text\n", move("b", "a.b"), "a:\n  x: 1\n  b: # why\n    # more\n    c: |\n      text\n"},
		{"move up takes the emptied map", "a: # why\n  b: 1.10\nc: 2\n", move("a.b", "b"), "# why\nc: 2\nb: 1.10\n"},
		{"move merges", "tsl:\n  a: 1\ntls:\n  b: 2\n", move("tsl", "tls"), "tls:\n  b: 2\n  a: 1\n"},
		{"join", "a:\n  b: 1 # why\nc: 2\na:\n  d: 3\n", join("a"), "c: 2\na:\n  d: 3\n  b: 1 # why\n"},
		{"quote", "é: 1.10 # why\n", quote("é"), "é: \"1.10\" # why\n"},
		{"clean quotes", "a: “it’s” # “why”\n", clean(1), "a: \"it’s\" # “why”\n"},
		{"clean spaces", "a:\n\u00a0\u00a0b: false\u200b\n", clean(2), "a:\n  b: false\n"},
		{"clean in a block", "v: |\n  a: 1\n  b: “x”\n", withinV(clean(3)), "v: |\n  a: 1\n  b: \"x\"\n"},
		{"set in a block", "v: |-\n    a: 1\n  \n    # why\nw: 1\n", withinV(set("b.c", 2)), "v: |-\n    a: 1\n    b:\n      c: 2\n  \n    # why\nw: 1\n"},
		{"set in an empty block", "v: |\nw: 1\n", withinV(set("a", 2)), "v: |\n  a: 2\nw: 1\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for name, encode := range encodings() {
				e, err := NewEditor(encode(c.before), 0)
				if err == nil {
					err = c.edit(e)
				}
				// A file without a line end does not say which kind it would have.
				if name == "CRLF" && !strings.Contains(c.before, "\n") {
					continue
				}
				if err != nil {
					t.Fatalf("%s: %v", name, err)
				} else if !bytes.Equal(e.Bytes(), encode(c.after)) {
					t.Fatalf("%s: got\n%s\nwant\n%s", name, Text(e.Bytes()), c.after)
				}
			}
		})
	}
}

func encodings() map[string]func(string) []byte {
	wide := func(order unicode.Endianness) func(string) []byte {
		return func(text string) []byte {
			data, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
			return data
		}
	}
	return map[string]func(string) []byte{
		"plain":    func(text string) []byte { return []byte(text) },
		"BOM":      func(text string) []byte { return []byte("\ufeff" + text) },
		"CRLF":     func(text string) []byte { return []byte(strings.ReplaceAll(text, "\n", "\r\n")) },
		"UTF-16LE": wide(unicode.LittleEndian), "UTF-16BE": wide(unicode.BigEndian),
	}
}

func TestUnsafeEditsAreRefused(t *testing.T) {
	const shared = "a: &x\n  b: 1\nc: *x\nd:\n  <<: *x\n"
	for _, c := range []struct {
		text string
		edit action
		want string
	}{
		{shared, set("c.b", 2), "alias"},
		{shared, set("c.new", 2), "alias"},
		{shared, remove("d.b"), "merge key"},
		{shared, set("a.b", 2), "other values"},
		{shared, remove("a"), "other values"},
		{"a: 1\nb: 2\n", move("a", "b"), "already set"},
		{"a: {x: 1, y: 1}\na: {y: 2}\n", join("a"), "already set"},
		{"a: 1\n", set("a.b", 2), "no map"},
		{"a: 1\n", push("a", 2), "no list"},
		{"a: [1]\n", set("a.3", 2), "not written"},
		{"v: \"a: 1\"\n", withinV(set("a", 2)), "no literal block"},
	} {
		e, err := NewEditor([]byte(c.text), 0)
		if err != nil {
			t.Fatal(err)
		}
		if err := c.edit(e); err == nil || !strings.Contains(err.Error(), c.want) || string(e.Bytes()) != c.text {
			t.Errorf("%q: got %v and %q, want %q and no change", c.text, err, e.Bytes(), c.want)
		}
	}
}
