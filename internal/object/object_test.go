package object

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) Object {
	t.Helper()
	o, err := Document{Text: []byte(text), Line: 1}.Decode()
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func describe(changes []Change) string {
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s %s>%s", c.Path, Text(c.Old), Text(c.New)))
	}
	return strings.Join(lines, "; ")
}

func TestChanges(t *testing.T) {
	for name, c := range map[string]struct{ before, after, want string }{
		"null is absent":    {"a: null", "{}", ""},
		"number types":      {"a: 1", "a: 1.0", ""},
		"dotted key":        {"m: {a.b/c: p}", "m: {a.b/c: q}", `m["a.b/c"] p>q`},
		"keyed insert":      {"l: [{name: b, v: 1}]", "l: [{name: a}, {name: b, v: 2}]", `l[name=a] null>{"name":"a"}; l[name=b].v 1>2`},
		"keyed reorder":     {"l: [{name: a}, {name: b}]", "l: [{name: b}, {name: a}]", `l ["name=a","name=b"]>["name=b","name=a"]`},
		"mounts by path":    {"l: [{name: d, mountPath: /a}, {name: d, mountPath: /b}]", "l: [{name: d, mountPath: /b}]", `l[mountPath=/a] {"mountPath":"/a","name":"d"}>null`},
		"repeated key":      {"l: [{name: a, v: 1}]", "l: [{name: a, v: 1}, {name: a, v: 2}]", `l[1] null>{"name":"a","v":2}`},
		"insert in scalars": {"l: [a, c]", "l: [a, b, c]", "l[1] null>b"},
	} {
		if got := describe(Changes(parse(t, c.before), parse(t, c.after))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if got := StrictChanges(parse(t, "a: null"), parse(t, "{}")); len(got) != 1 {
		t.Errorf("a null must differ from no field: %v", got)
	}
}

func TestMovesFollowARenamedItem(t *testing.T) {
	got := describe(Moves(parse(t, "l: [{name: a, v: 1}, {name: b}]"), parse(t, "l: [{name: z, v: 2}, {name: b}]")))
	if want := "l[name=a].name a>z; l[name=a].v 1>2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEditsLeaveTheOriginal(t *testing.T) {
	const text = "a: {l: [{name: p, v: 1}, {name: q, v: 2}]}"
	o := parse(t, text)
	// The name wins over a stale position.
	item := Field("a", "l").Named(0, "q")
	if got := Text(With(map[string]any(o), item.Child("v"), "new")); got != `{"a":{"l":[{"name":"p","v":1},{"name":"q","v":"new"}]}}` {
		t.Errorf("With gave %s", got)
	}
	if got := Text(Without(map[string]any(o), item)); got != `{"a":{"l":[{"name":"p","v":1}]}}` {
		t.Errorf("Without gave %s", got)
	}
	if !Equal(o, parse(t, text)) {
		t.Errorf("the original became %s", Text(o))
	}
	if !item.Child("v").Under(Field("a", "l").Named(1, "q")) || item.Overlaps(Field("a", "l").Named(0, "p")) {
		t.Error("items with names must be compared by them")
	}
	if got := Field("a/b", "c~").Index(2).Pointer(); got != "/a~1b/c~0/2" {
		t.Errorf("pointer %s", got)
	}
}

func TestDocumentsKeepTheirLines(t *testing.T) {
	docs := Documents([]byte("a: 1\r\n--- # next\r\nb: |\r\n  ---\r\n---\r\nc: [\r\n"))
	var lines []int
	for _, doc := range docs {
		lines = append(lines, doc.Line)
	}
	if !slices.Equal(lines, []int{1, 3, 6}) {
		t.Fatalf("documents start at %v", lines)
	}
	if _, err := docs[2].Decode(); err == nil || !strings.HasPrefix(InFile("f.yaml", err).Error(), "f.yaml:6: ") {
		t.Errorf("the error must count from the start of the stream: %v", err)
	}
	if _, err := (Document{Text: []byte("```yaml\na: 1"), Line: 4}).Decode(); err == nil || !strings.HasPrefix(err.Error(), "line 4: ") {
		t.Errorf("an error on a document's first line must have that line: %v", err)
	}
	if _, err := (Document{Text: []byte("password: {{ hunter2 }}"), Line: 1}).Decode(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error must not quote the file: %v", err)
	}
}
