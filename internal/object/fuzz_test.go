package object

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func FuzzDocuments(f *testing.F) {
	f.Add("a: 1\n--- # next\r\nb: [x, {c: 2.5}]\n---\n")
	f.Add("{\"a\": 1e3}\n---x\n--- y\n---")
	f.Add("a: &x {b: !!int c}\n<<: *x\n")
	f.Fuzz(func(t *testing.T, stream string) {
		lines, next := strings.SplitAfter(stream, "\n"), 1
		for _, doc := range Documents([]byte(stream)) {
			if doc.Line != next || !strings.HasPrefix(strings.Join(lines[min(doc.Line-1, len(lines)):], ""), string(doc.Text)) {
				t.Fatalf("%q is said to start on line %d, want %d", doc.Text, doc.Line, next)
			}
			next += bytes.Count(doc.Text, []byte("\n")) + 1
			o, err := doc.Decode()
			if syntax, ok := errors.AsType[*SyntaxError](err); ok && syntax.Line != 0 && syntax.Line < doc.Line {
				t.Errorf("%v lies before its document, which starts on line %d", err, doc.Line)
			}
			if err != nil || o == nil {
				continue
			}
			if again, err := (Document{[]byte(Text(o)), 1}).Decode(); err != nil || Text(again) != Text(o) {
				t.Errorf("%s reads back as %s, %v", Text(o), Text(again), err)
			}
		}
	})
}

func FuzzSyntaxErrorQuotesNoValue(f *testing.F) {
	for _, seed := range [][2]string{{"*", ""}, {"!!int ", ""}, {"!!float \"line 3: ", "`\\n\""}, {"{{ ", " }}"}, {"!!binary ", "!"}, {"{[", "]: a}"}, {"{~: ", "}"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "Zq7Xv9"
		if _, err := (Document{[]byte("password: " + before + password + after), 1}).Decode(); err != nil && strings.Contains(err.Error(), password) {
			t.Errorf("the error shows the value: %v", err)
		}
	})
}

func FuzzPaths(f *testing.F) {
	f.Add("a", "b.c", "a.b", "c")
	f.Add("", "a/b", "~1", "[0]")
	f.Fuzz(func(t *testing.T, a, b, c, d string) {
		one, two := Field(a, b), Field(c, d)
		if same := a == c && b == d; one.Equal(two) != same || (one.String() == two.String()) != same || (one.Pointer() == two.Pointer()) != same {
			t.Fatalf("%s (%s) and %s (%s) are mistaken for one another", one, one.Pointer(), two, two.Pointer())
		}
		before := With(nil, one, "old")
		after := With(before, two, "new")
		if kept, _ := At(before, one); kept != "old" {
			t.Errorf("With changed its input to %s", Text(before))
		}
		if got, _ := At(after, two); got != "new" {
			t.Errorf("%s is %v in %s", two, got, Text(after))
		}
		if _, left := At(Without(after, two), two); left {
			t.Errorf("%s is still in %s", two, Text(after))
		}
		if changes := Changes(before, after); len(changes) != 1 || !two.Under(changes[0].Path) {
			t.Errorf("setting %s gives the changes %v", two, changes)
		}
	})
}
