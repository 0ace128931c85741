package web

import (
	"fmt"
	"html/template"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/driftlens/driftlens/internal/english"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/web/internal/rows"
)

func functions() template.FuncMap {
	return template.FuncMap{
		"age": age, "count": english.Count, "short": short, "sentence": sentence, "visible": visible, "subject": subject, "state": state,
		"patchLines": patchLines, "statusText": http.StatusText,
		"list": func(items ...string) []string { return items },
		"isURL": func(text string) bool {
			return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
		},
		"frame": func(p page.Page, title string) frameView { return frameView{p.Surroundings(), title} },
	}
}

type frameView struct {
	page.Frame
	Title string
}

func age(now, then time.Time) string {
	switch d := now.Sub(then); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h ago", d/time.Hour)
	default:
		return fmt.Sprintf("%d days ago", d/(24*time.Hour))
	}
}

var commitID = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

func short(revision string) string {
	if commitID.MatchString(revision) {
		return revision[:8]
	}
	return revision
}

// sentence ends a message with a full stop. It starts with a capital only where its first word cannot be a name.
func sentence(text string) string {
	first, _, _ := strings.Cut(text, " ")
	if strings.Contains(" the a an once every this no it its there ", " "+first+" ") && first != "" {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if last, _ := utf8.DecodeLastRuneInString(text); text != "" && !strings.ContainsRune(".?!…", last) {
		text += "."
	}
	return text
}

// visible spells out the characters that would hide or reorder code, such as a non-breaking space or a right-to-left mark.
func visible(text string) string {
	hides := func(r rune) bool {
		return r != '\t' && r != '\n' && r != ' ' && (unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Z))
	}
	if !strings.ContainsFunc(text, hides) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hides(r) {
			fmt.Fprintf(&out, "⟨%U⟩", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// subject names what a request checks.
func subject(r store.Request) string {
	switch {
	case r.Chart != nil:
		return strings.TrimSpace(r.Chart.Name + " " + r.Chart.Version)
	case r.Pull != nil:
		return r.Pull.Project
	}
	_, rest, isURL := strings.Cut(r.Repo, "://")
	if !isURL {
		rest = r.Repo
	}
	return strings.TrimSuffix(rest, ".git")
}

// badge is a word, with the tone that gives its colour and sign.
type badge struct{ Tone, Word string }

func verdictBadge(verdict string) badge {
	return map[string]badge{"pass": {"ok", "Pass"}, "warn": {"warning", "Warn"}, "fail": {"error", "Fail"}, "error": {"unknown", "Error"}}[verdict]
}

func state(c store.Check) badge {
	switch {
	case c.SupersededBy != "":
		return badge{"plain", "Superseded"}
	case c.Status == store.Failed:
		return badge{"unknown", "Not run"}
	case c.Status == store.Queued:
		return badge{"waiting", "Queued"}
	case c.Status == store.Running:
		return badge{"waiting", "Running"}
	}
	return verdictBadge(c.Verdict)
}

type patchLine struct{ Class, Text string }

// patchLines keeps carriage returns, without which a patch of a CRLF file would not apply.
func patchLines(patch string) (out []patchLine) {
	for line := range strings.Lines(patch) {
		class := map[byte]string{'+': string(rows.Added), '-': string(rows.Removed), '@': "hunk"}[line[0]]
		if strings.HasPrefix(line, "+++ ") || strings.HasPrefix(line, "--- ") {
			class = "hunk"
		}
		out = append(out, patchLine{class, line})
	}
	return out
}
