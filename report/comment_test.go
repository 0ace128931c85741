package report

import (
	"bytes"
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
)

const forgeURL = "https://git.example.com/o/r/"

// lineURL escapes nothing, as the worst of callers would.
func lineURL(file string, line int) string {
	return fmt.Sprintf("%sblob/abc/%s#L%d", forgeURL, file, line)
}

func toHTML(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	if err := parser.Convert([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

var (
	anyTag    = regexp.MustCompile(`<[^>]*>?`)
	ownTag    = regexp.MustCompile(`^<(/?(h[234]|p|ul|li|strong|b|sub|pre|code|details|summary)|/a|code class="language-(text|diff)"|a href="` + regexp.QuoteMeta(forgeURL) + `[^"]*")>$`)
	codeBlock = regexp.MustCompile(`(?s)<pre>.*?</pre>`)
	reference = regexp.MustCompile(`[@#!]\w|\w://\w|www\.\w`)
)

// wantInert parses a comment, and fails unless it holds only driftlens's own markup, well nested, and nothing that a forge acts on.
func wantInert(t *testing.T, text string) {
	t.Helper()
	page := toHTML(t, text)
	var open []string
	for _, tag := range anyTag.FindAllString(page, -1) {
		if !ownTag.MatchString(tag) {
			t.Fatalf("the markup %s is in:\n%s", tag, text)
		}
		if element := strings.Fields(strings.Trim(tag, "</>"))[0]; tag[1] != '/' {
			open = append(open, element)
		} else if len(open) == 0 || open[len(open)-1] != element {
			t.Fatalf("%s closes %v in:\n%s", tag, open, text)
		} else {
			open = open[:len(open)-1]
		}
	}
	words := html.UnescapeString(anyTag.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), " "))
	switch {
	case len(open) > 0:
		t.Fatalf("%v stay open in:\n%s", open, text)
	case strings.Contains(text, "<sub>") && !strings.Contains(page, "<p><sub>Checked"):
		t.Fatalf("a fence swallows the end of:\n%s", text)
	case reference.MatchString(words):
		t.Fatalf("a forge would act on %q in:\n%s", reference.FindString(words), text)
	case strings.Contains("\n"+text, "\n/") || strings.Contains(text, "\r"):
		t.Fatalf("GitLab could find a quick action in:\n%s", text)
	case !utf8.ValidString(text):
		t.Fatalf("not UTF-8: %q", text)
	}
}

func TestCommentIsInertAtAnySize(t *testing.T) {
	parts := []string{
		"\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "`", "```", "````", "~~~", "\\", "*", "**", "_", "~~", "#", "# ", "- ", "+ ", "1. ", "2) ", "> ", ">>>", "---", "===",
		"|", "-|-", "[", "]", "(", ")", "](", "![", "[^1]", "[a]: ", "[ ] ", "<", ">", "\"", "'", "</details>", "</summary>", "</code>", "<img src=x>", "<!--", "-->",
		"@", "@team", "&#64;team", "&commat;", "&", "#12", "!12", "/close", "\n/merge", "/", "..", "https://example.com", "www.example.com", "a@example.com",
		"$", "\x00", "\x1b", "\xff", "\u2028", "\u202e", "\u00a0", "é", "a", "values.yaml",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		var text string
		for range 1 + random.IntN(7) {
			text += parts[random.IntN(len(parts))]
		}
		r := filled(text)
		r.Revision, r.Base = text, text
		own := r.Apps[2].Findings[0]
		own.Rule, own.Introduced, own.Causes = text, random.IntN(2) == 0, []Cause{{File: text, Line: 2, Text: text}}
		r.Apps[1].Findings, r.Apps[2].File, r.Apps[2].Line = []Finding{own}, text, 1
		options := CommentOptions{Link: forgeURL + text, LineURL: lineURL}
		whole := r.Comment(options)
		wantInert(t, whole)
		options.MaxBytes = 1 + random.IntN(len(whole))
		cut := r.Comment(options)
		wantInert(t, cut)
		if len(cut) > options.MaxBytes {
			t.Fatalf("%d bytes in place of %d for %q", len(cut), options.MaxBytes, text)
		}
	}
}

func TestCommentSaysWhenItIsCut(t *testing.T) {
	r := sample()
	whole := r.Comment(CommentOptions{})
	for size := 100; size <= len(whole); size++ {
		got := r.Comment(CommentOptions{MaxBytes: size})
		says := strings.Contains(got, "Left out") || strings.Contains(got, "does not fit")
		if len(got) > size || says == (got == whole) || !strings.Contains(got, "driftlens: error") {
			t.Fatalf("in %d bytes:\n%s", size, got)
		}
	}
}

func TestCommentOnManyApps(t *testing.T) {
	r := &Report{Base: "main"}
	for i := range 2000 {
		a := sample().Apps[1]
		a.Name = fmt.Sprintf("app-%04d", i)
		if i < 1999 {
			a.Findings[1].Severity = Warning
		}
		r.Apps = append(r.Apps, a)
	}
	got := r.Comment(CommentOptions{MaxBytes: 65000, Link: forgeURL + "report", LineURL: lineURL})
	wantInert(t, got)
	if len(got) > 65000 || len(got) < 60000 || strings.Contains(got, "What the change does") {
		t.Errorf("%d bytes:\n%s", len(got), got)
	}
	rest := got
	for _, part := range []string{"2000 workloads will restart", "**Restarts**", "error: <code>db/issuer</code> in app-1999", "-  issuer: ca", "in app-0000", "Left out", "[Full report]"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, got)
		}
	}
	left := regexp.MustCompile(`Left out.*? (\d+) findings`).FindStringSubmatch(got)
	if want := strconv.Itoa(4000 - strings.Count(got, "#### ")); left == nil || left[1] != want {
		t.Errorf("got %q, want %s findings left out", left, want)
	}
}

func TestCommentOnOneHugeFinding(t *testing.T) {
	r := sample()
	f := &r.Apps[1].Findings[1]
	f.Message, f.Fix.Patch = strings.Repeat("很长 ", 100_000), strings.Repeat("+huge: patch\n", 20_000)
	for i := range 3000 {
		f.Causes = append(f.Causes, Cause{Path: "a", Role: "value", File: "values.yaml", Line: i + 1, Text: "a: b"})
	}
	got := r.Comment(CommentOptions{MaxBytes: 65000, LineURL: lineURL})
	wantInert(t, got)
	for _, part := range []string{"很…", "values.yaml#L1)", "db:1 → db:2", "this comment:** 1 suggested edit, 1 explanation.\n"} {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
	if len(got) > 65000 || strings.Contains(got, "huge: patch") {
		t.Errorf("%d bytes, or part of a patch", len(got))
	}
}

func TestCommentCutsALongDiffBetweenObjects(t *testing.T) {
	a := App{Name: "big"}
	for i := range 3000 {
		change := &Diff{Action: Changed, Fields: []Field{{Path: "data.key", Before: "old", After: strconv.Itoa(i)}}}
		a.Resources = append(a.Resources, Resource{Ref: Ref{Kind: "ConfigMap", Name: strconv.Itoa(i)}, Change: change})
	}
	got := (&Report{Base: "main", Apps: []App{a}}).Comment(CommentOptions{MaxBytes: 20000})
	wantInert(t, got)
	shown := strings.Count(got, "~ ConfigMap")
	if shown == 0 || shown != strings.Count(got, "data.key") || !strings.Contains(got, fmt.Sprintf(" %d diffs", 3000-shown)) {
		t.Errorf("got:\n%s", got)
	}
}
