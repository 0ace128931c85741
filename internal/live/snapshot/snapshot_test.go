package snapshot

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

func parse(t *testing.T, text string) *live.State {
	t.Helper()
	r, err := Parse("live.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	s, _ := r.Read(t.Context(), live.Want{})
	return s
}

func podYAML(name string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata:\n  name: " + name + "\n  namespace: shop\n"
}

func podJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "` + name + `", "namespace": "shop"}}`
}

func listYAML(items ...string) string {
	return "apiVersion: v1\nitems:\n- " + strings.Join(items, "\n- ") + "\nkind: List\nmetadata:\n  resourceVersion: \"\"\n"
}

func pod(name string) object.Key { return object.Key{Kind: "Pod", Namespace: "shop", Name: name} }

func TestReadsWhatKubectlPrints(t *testing.T) {
	list := listYAML(podJSON("a"), podJSON("b"))
	utf16 := func(order unicode.Endianness, text string) string {
		out, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		return out
	}
	for name, text := range map[string]string{
		"list":              list,
		"stream":            "---\n" + podYAML("a") + "---\n# nothing\n---\n" + podYAML("b") + "---\n",
		"appended objects":  podYAML("a") + podYAML("b"),
		"appended lists":    listYAML(podJSON("a")) + "apiVersion: v1\nitems: []\nkind: List\n" + listYAML(podJSON("b")),
		"concatenated JSON": podJSON("a") + "\n" + podJSON("b"),
		"JSON with dashes":  podJSON("a") + "\n---\n" + podJSON("b"),
		"typed list":        `{"kind":"PodList","apiVersion":"v1","items":[{"metadata":{"name":"a","namespace":"shop"}},{"metadata":{"name":"b","namespace":"shop"}}]}`,
		"nested list":       listYAML(`{"kind":"List","items":[`+podJSON("a")+`]}`, podJSON("b")),
		"aliases":           listYAML("&p "+podJSON("a"), "{<<: *p, metadata: {name: b, namespace: shop}}"),
		"CRLF and BOM":      "\ufeff" + strings.ReplaceAll(list, "\n", "\r\n"),
		"UTF-16LE":          utf16(unicode.LittleEndian, strings.ReplaceAll(list, "\n", "\r\n")),
		"UTF-16BE JSON":     utf16(unicode.BigEndian, podJSON("a")+podJSON("b")),
	} {
		t.Run(name, func(t *testing.T) {
			s := parse(t, text)
			if len(s.All()) != 2 || s.Get(pod("a")) == nil || s.Get(pod("b")) == nil {
				t.Fatalf("read %v", s.All())
			}
			if !s.Covers(pod("c")) || s.Covers(object.Key{Kind: "Pod", Namespace: "other", Name: "a"}) ||
				s.Covers(object.Key{Kind: "Service", Namespace: "shop", Name: "a"}) || s.SecretsKnown() {
				t.Error("a plain snapshot covers a kind only in the namespaces where it holds one")
			}
		})
	}
}

func TestScalarsAreThoseOfJSON(t *testing.T) {
	text := podYAML("a") + "spec: {time: 2026-01-02T03:04:05Z, big: 9007199254740993, half: 0.5, e: 1e3, mode: 0644, quoted: \"1\", t: true, none: null, 80: x}\n"
	want, err := object.Document{Text: []byte(text)}.Decode()
	if got := parse(t, text).Get(pod("a")); err != nil || fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
		t.Errorf("got %#v, want %#v, %v", got, want, err)
	}
}

func TestBadInput(t *testing.T) {
	bomb := podYAML("a") + "a0: &a0 [hunter2, hunter2]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	list := listYAML(podJSON("a"), podJSON("hunter2"))
	for name, c := range map[string]struct{ text, want string }{
		"empty":            {"", "live.yaml holds no Kubernetes objects"},
		"empty list":       {"apiVersion: v1\nitems: []\nkind: List\n", "holds no Kubernetes objects"},
		"table":            {"NAME READY\nhunter2 1/1\n", "live.yaml:1: this is a list or plain text"},
		"values file":      {"\npassword: hunter2\n", "live.yaml:2: the document has no apiVersion"},
		"cut list":         {list[:strings.Index(list, "kind: List")], "live.yaml:4: the list ends without `kind: List`, so it is cut off"},
		"cut object":       {"apiVersion: v1\ndata:\n  a: hunter2\n", "has no kind, so it is cut off"},
		"cut JSON":         {podJSON("a") + "\n{\"a\":\n\"hunter2", "live.yaml:3: the JSON is cut off"},
		"bad JSON":         {podJSON("a") + "\n\n{\"a\":\n hunter2}", "live.yaml:4: this is not valid JSON"},
		"bad YAML":         {podYAML("a") + "data: hunter2: x\n", "live.yaml:6: "},
		"nameless item":    {listYAML(podJSON("a"), "{apiVersion: v1, kind: Pod}"), "live.yaml:4: item 2 has no metadata.name"},
		"one page":         {`{"kind":"PodList","apiVersion":"v1","metadata":{"continue":"hunter2"},"items":[]}`, "only one page"},
		"repeated key":     {podYAML("a") + "  hunter2: 1\n  hunter2: 2\n", "live.yaml:7: a key is repeated"},
		"unknown alias":    {podYAML("a") + "data: *hunter2\n", "names no anchor"},
		"alias bomb":       {bomb, "too large"},
		"long string bomb": {podYAML("a") + "a: &a " + strings.Repeat("x", 1e5) + "\nb: [" + strings.Repeat("*a,", 1000) + "]\n", "too large"},
		"alias loop":       {podYAML("a") + "a: &a [*a]\n", "too large"},
		"binary":           {"hunter2\x00\x01", "binary"},
		"newer format":     {"driftlens: {formatVersion: 2, covers: 1}\nthings: []\n", "format version 2, and this driftlens reads up to 1"},
		"broken header":    {"driftlens: {formatVersion: 1, covers: hunter2}\nitems: []\nkind: List\n", "wrong type"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("live.yaml", []byte(c.text))
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v, want one line with %q and no content", err, c.want)
			}
		})
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	if _, err := Open(dir); err == nil {
		t.Error("an empty folder passes for an empty cluster")
	}
	testenv.Write(t, dir, testenv.Files{
		"a.yaml": podYAML("a"), "shop/b.JSON": podJSON("b"), "none.yml": "apiVersion: v1\nitems: []\nkind: List\n",
		"README.md": "# Not read", ".git/x.yaml": "{", "._a.yaml": "\x00",
	})
	r, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if s, _ := r.Info(t.Context()); len(s.All()) != 2 {
		t.Errorf("read %v", s.All())
	}
	testenv.Write(t, dir, testenv.Files{"failed.yaml": ""})
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "failed.yaml") {
		t.Errorf("what a failed kubectl leaves gives %v", err)
	}
	if _, err := Open(filepath.Join(dir, "absent")); err == nil || !strings.Contains(err.Error(), "cannot read the snapshot") {
		t.Errorf("a missing file gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(listYAML(podJSON("a")))
	f.Add(podJSON("a") + podJSON("b"))
	f.Add(workloads)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Parse("live.yaml", []byte(text))
		if err != nil {
			return
		}
		s, _ := r.Info(t.Context())
		for _, o := range s.All() {
			if missingField(o) != "" {
				t.Errorf("accepted %v", o)
			}
		}
		var out strings.Builder
		if Write(&out, s, Secrets{}) == nil && len(parse(t, out.String()).All()) != len(s.All()) {
			t.Error("objects were lost on the way through a snapshot")
		}
	})
}

func BenchmarkParse250KB(b *testing.B) {
	documents, _ := decode([]byte(workloads))
	var text string
	for len(text) < 250_000 {
		text += object.YAML(documents[0].value)
	}
	for b.Loop() {
		if _, err := Parse("live.yaml", []byte(text)); err != nil {
			b.Fatal(err)
		}
	}
}
