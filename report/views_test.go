package report

import (
	"bytes"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/driftlens/driftlens/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func output(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func asText(t *testing.T, r *Report, color bool) string {
	return output(t, func(w io.Writer) error { return r.WriteText(w, color) })
}

func TestGolden(t *testing.T) {
	r := sample()
	for name, got := range map[string]string{
		"comment.md": r.Comment(CommentOptions{Link: "https://driftlens.example.com/checks/1", LineURL: lineURL}),
		"sample.txt": asText(t, r, false), "sample.md": output(t, r.WriteMarkdown), "sample.json": output(t, r.WriteJSON), "sample.sarif": output(t, r.WriteSARIF),
	} {
		if *update {
			testenv.Write(t, "testdata", testenv.Files{name: got})
		}
		want, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil || got != string(want) {
			t.Errorf("%s differs (%v):\n%s", name, err, udiff.Unified("want", "got", string(want), got))
		}
	}
}

func TestColourAddsOnlyColour(t *testing.T) {
	coloured, want := asText(t, sample(), true), asText(t, sample(), false)
	if got := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(coloured, ""); got != want || coloured == want {
		t.Errorf("got:\n%s", coloured)
	}
}

func TestTextHasNoControlCharacters(t *testing.T) {
	const controls = "\x1b\a\r\b\x00\u009b\u202e\u2028"
	got := asText(t, filled("a"+controls+"\x9bz"), false)
	if strings.ContainsAny(got, controls) || strings.ToValidUTF8(got, "") != got || !strings.Contains(got, `a\x1b\a`) {
		t.Errorf("got %q", got)
	}
}

func TestUncheckedNeverReadsAsUnchanged(t *testing.T) {
	for _, app := range []App{{Name: "a", Error: "no chart"}, {Name: "a", NotChecked: []string{"the plugin"}}} {
		r := &Report{Base: "main", Live: "cluster", Apps: []App{app}}
		for _, got := range []string{asText(t, r, false), output(t, r.WriteMarkdown)} {
			if strings.Contains(got, "no change") || strings.Contains(got, "in sync") || !regexp.MustCompile(`not (be )?checked\.\n`).MatchString(got) {
				t.Errorf("got:\n%s", got)
			}
		}
	}
}

func TestMarkdownIsInert(t *testing.T) {
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	tags, code := regexp.MustCompile(`<[^>]*>`), regexp.MustCompile(`(?s)<pre>.*?</pre>`)
	render := func(text string) string {
		var out bytes.Buffer
		if err := parser.Convert([]byte(output(t, filled(text).WriteMarkdown)), &out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	want := strings.Join(tags.FindAllString(render("plain"), -1), "")
	for _, text := range []string{
		"a\n```\n@team\n````\n# b", "</details><img src=x>", "<!--", "[a](https://example.com) ![b](c)", "@team &#64;team #12", "**a** _b_ ~~c~~ `d`",
		"www.example.com a@example.com", "1. a", "- a", "---", "> a", "a\r```\r@team", "a | b\n-|-", `a\`,
	} {
		page := render(text)
		if got := strings.Join(tags.FindAllString(page, -1), ""); got != want {
			t.Errorf("%q changes the markup:\n%s", text, udiff.Unified("want", "got", strings.ReplaceAll(want, ">", ">\n"), strings.ReplaceAll(got, ">", ">\n")))
		}
		if prose := code.ReplaceAllString(page, ""); strings.Contains(prose, "@team") || strings.Contains(prose, "#12") {
			t.Errorf("%q mentions someone:\n%s", text, prose)
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	want := output(t, sample().WriteJSON)
	r, err := Read(strings.NewReader(want))
	if err != nil {
		t.Fatal(err)
	}
	if got := output(t, r.WriteJSON); got != want || strings.Contains(got, "null") || asText(t, r, false) != asText(t, sample(), false) {
		t.Errorf("got:\n%s", got)
	}
}

func TestReadRefuses(t *testing.T) {
	for input, want := range map[string]string{
		`{"schemaVersion": 2, "apps": {}}`: "upgrade driftlens", `{}`: "no schemaVersion", `[`: "not a driftlens report", `{"schemaVersion": 1, "apps": 1}`: "not a driftlens report",
	} {
		if _, err := Read(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", input, err, want)
		}
	}
}

// sarifSchema reads the OASIS schema from go-sarif's source. That module's own Validate sees only what its types keep.
func sarifSchema(t *testing.T) *jsonschema.Schema {
	dir := testenv.Run(t, ".", "", "go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif")
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(dir), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')]))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("sarif.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("sarif.json")
}

func TestSARIFIsValid(t *testing.T) {
	schema := sarifSchema(t)
	for _, r := range []*Report{sample(), {}, filled("a: [b] %")} {
		log := output(t, r.WriteSARIF)
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(log))
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(document); err != nil {
			t.Error(err)
		}
		if read, err := sarif.FromString(log); err != nil || len(read.Runs) != 1 {
			t.Errorf("go-sarif cannot read the log: %v", err)
		}
	}
}

func TestEffectsOfOneFaultHaveTheirOwnFingerprints(t *testing.T) {
	fingerprint := func(effect Effect) string {
		return new(Report).sarifResult(App{}, Finding{Rule: "render/unstable", Effect: effect})["partialFingerprints"].(node)["driftlens/v1"].(string)
	}
	if fingerprint(NeverSyncs) == fingerprint(RestartLoop) {
		t.Error("a reader of the log would take the two findings for one")
	}
}

func TestConclusionCountsAFailedComparison(t *testing.T) {
	r := &Report{Apps: []App{{Resources: []Resource{{Sync: Unknown}}}}}
	if got, want := r.Conclusion(), "No errors or warnings in 1 app; 1 thing not checked."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
