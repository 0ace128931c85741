package report

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/driftlens/driftlens/internal/english"
)

// WriteMarkdown writes the report for a pull request. Text from a repository cannot add markup, links or mentions.
func (r *Report) WriteMarkdown(w io.Writer) error {
	var m markdown
	m.paragraph("## driftlens: %s", escape(string(r.verdict())))
	m.paragraph("%s", r.Conclusion())
	apps := r.worstApps()
	restarts, mayRestart := restartsOf(apps)
	var quiet []string
	m.items("Restarts", restarts)
	m.items("May restart", mayRestart)
	for _, a := range apps {
		if a.quiet() {
			quiet = append(quiet, a.title()+": "+r.Summary(a))
		} else {
			m.app(r, a)
		}
	}
	if len(quiet)+len(r.Unaffected)+len(r.NotChecked) > 0 && len(quiet) < len(apps) {
		m.paragraph("---")
	}
	m.items("Nothing to report", quiet)
	if len(r.Unaffected) > 0 {
		m.paragraph("Not affected by the change, so not checked: %s", escape(some(r.Unaffected)))
	}
	m.items("Not checked", r.NotChecked)
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

func restartsOf(apps []App) (restarts, mayRestart []string) {
	for _, a := range apps {
		inApp := func(w Workload) string { return a.Name + ": " + w.describe() }
		restarts, mayRestart = append(restarts, each(a.Restarts, inApp)...), append(mayRestart, each(a.MayRestart, inApp)...)
	}
	return restarts, mayRestart
}

type markdown struct{ strings.Builder }

func (m *markdown) paragraph(format string, args ...any) { fmt.Fprintf(m, format+"\n\n", args...) }

func (m *markdown) items(title string, items []string) {
	if len(items) > 0 {
		m.paragraph("**%s**\n\n- %s", title, strings.Join(each(items, escape), "\n- "))
	}
}

func (m *markdown) app(r *Report, a App) {
	m.paragraph("### %s", escape(a.title()))
	if a.Error != "" {
		m.paragraph("**Could not be checked:** %s", escape(a.Error))
	} else {
		m.paragraph("%s.", escape(r.Summary(a)))
	}
	for _, f := range worstFirst(a.Findings) {
		old := ""
		if !f.Introduced {
			old = " (already there)"
		}
		m.paragraph("**%s** \\[%s\\]%s: %s", escape(string(f.Severity)), escape(f.Rule), old, escape(f.Message))
		m.WriteString(fence("text", f.details()) + fence("diff", f.patch("")))
	}
	for _, s := range r.sections(a) {
		m.WriteString(fold(s.summary()) + fence("diff", s.layout()) + endFold)
	}
	m.items("Silenced", each(a.Silenced, Finding.silence))
	m.items("Not checked", a.gaps())
}

func (s section) summary() string { return s.title + ": " + english.Count(len(s.entries), "object") }

// fold starts what endFold ends. Its summary is HTML.
func fold(summary string) string { return "<details><summary>" + summary + "</summary>\n\n" }

const endFold = "</details>\n\n"

// fence returns a code block whose fence is longer than any run of backticks in it.
func fence(language string, b block) string {
	if len(b) == 0 {
		return ""
	}
	text := strings.Join(each(b, func(l line) string {
		// GitLab has looked for quick actions, fences and quotes by a line's start alone. No line of a patch starts so.
		if strings.IndexAny(l.text, "/`<>") == 0 {
			return " " + printable(l.text)
		}
		return printable(l.text)
	}), "\n")
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + language + "\n" + text + "\n" + ticks + "\n\n"
}

const zeroWidth = "&#8203;"

// escape makes text one inert line of prose. Forges find mentions, references and links after they have parsed the
// Markdown, so a backslash does not stop them; a zero-width space does.
func escape(text string) string {
	text = printable(oneLine(text))
	var out strings.Builder
	for i, r := range text {
		before, rest := text[:i], text[i+1:]
		inWord := rest != "" && rest[0] != ' '
		opensList := strings.ContainsRune("-+/", r) && i == 0 ||
			strings.ContainsRune(".)", r) && !inWord && strings.TrimFunc(before, unicode.IsDigit) == ""
		if opensList || strings.ContainsRune("\\`*_[]<>&|~#!$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		opensLink := r == ':' && strings.HasPrefix(rest, "//") || r == '.' && strings.EqualFold(before[max(0, i-3):], "www")
		if inWord && (opensLink || strings.ContainsRune("@#!", r)) {
			out.WriteString(zeroWidth)
		}
	}
	return out.String()
}
