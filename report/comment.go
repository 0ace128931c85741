package report

import (
	"cmp"
	"fmt"
	"html"
	"io/fs"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/english"
)

// CommentOptions say how much room a comment has, and where it links to.
type CommentOptions struct {
	// MaxBytes bounds the comment's length. Zero means no bound.
	MaxBytes int
	// Link is the address of the full report, or empty.
	Link string
	// LineURL returns the address of a line of a file in the repository, or "". It may be nil.
	LineURL func(file string, line int) string
}

const (
	// leading is how many items of a list are worth more than the further items of any list.
	leading = 10
	// maxProse and maxName bound, in characters, a sentence and a name from a repository.
	maxProse = 1000
	maxName  = 200
	// fenceLines is the length after which a diff goes on in a new fence, where it can be cut.
	fenceLines = 150
)

// Comment returns the report as a comment on a pull request: the verdict, what restarts, the findings, and folded diffs.
// It keeps within MaxBytes by dropping whole items, those of least worth first, and says what it dropped.
// Text from a repository cannot add markup, links, mentions or GitLab's quick actions.
func (r *Report) Comment(options CommentOptions) string {
	c := comment{CommentOptions: options}
	apps := r.worstApps()
	c.outcome(apps)
	c.findings(apps)
	c.differences(r, apps)
	c.remainder(r, apps)

	mark := map[Verdict]string{Pass: "✅", Warn: "⚠️", Fail: "❌", Errored: "❗"}[r.verdict()]
	title := fmt.Sprintf("## %s driftlens: %s\n\n", mark, name(string(r.verdict())))
	head, foot := title+r.Conclusion()+"\n\n", c.footer(r)
	if size := c.size(); c.MaxBytes <= 0 || len(head)+size+len(foot) <= c.MaxBytes {
		return head + c.fit(size) + foot
	}
	note := func() string { return "✂️ **Left out to fit this comment:** " + c.dropped() + ".\n\n" }
	// The note is longest now, while it counts everything.
	if room := c.MaxBytes - len(head) - len(note()) - len(foot); room >= 0 {
		body := c.fit(room)
		return head + body + note() + foot
	}
	const rest = "The rest does not fit.\n\n"
	for _, short := range []string{head + rest + foot, head + rest, title + rest, title} {
		if len(short) <= c.MaxBytes {
			return short
		}
	}
	return ""
}

type comment struct {
	CommentOptions
	draft
}

// list adds a list, whose first items have one worth and the rest another.
func (c *comment) list(before, after, noun string, first, further worth, items []string) {
	g := c.group(before, "\n"+after)
	for i, item := range items {
		if i == leading {
			first = further
		}
		g.add(first, noun, "- "+prose(item)+"\n")
	}
}

func (c *comment) outcome(apps []App) {
	restarts, mayRestart := restartsOf(apps)
	c.list("**Restarts**\n\n", "", "restart", leadingItem, furtherItem, restarts)
	c.list("**May restart**\n\n", "", "possible restart", leadingItem, furtherItem, mayRestart)
	var failed []string
	for _, a := range apps {
		if a.Error != "" {
			failed = append(failed, a.title()+": "+a.Error)
		}
	}
	c.list("**Could not be checked**\n\n", "", "unchecked app", leadingItem, furtherItem, failed)
	// A change can bring a fault together with the comment that silences it, so a reviewer has to see these.
	c.list("**New, and silenced by an ignore comment**\n\n", "", "new silenced finding", leadingItem, furtherItem, silencedIn(apps, true))
}

// silencedIn lists the silenced findings that would have decided the verdict, or the others.
func silencedIn(apps []App, decisive bool) (out []string) {
	for _, a := range apps {
		for _, f := range a.Silenced {
			if decisive == (f.Introduced && f.Severity.AtLeast(Warning)) {
				out = append(out, a.Name+": "+f.silence())
			}
		}
	}
	return out
}

// findings shows those that decide the verdict, and folds the others.
func (c *comment) findings(apps []App) {
	type found struct {
		app *App
		Finding
	}
	var decisive, notes, old []found
	for i, a := range apps {
		for _, f := range a.Findings {
			switch {
			case !f.Introduced:
				old = append(old, found{&apps[i], f})
			case f.Severity.AtLeast(Warning):
				decisive = append(decisive, found{&apps[i], f})
			default:
				notes = append(notes, found{&apps[i], f})
			}
		}
	}
	for _, list := range [][]found{decisive, old} {
		slices.SortStableFunc(list, func(a, b found) int { return a.rank() - b.rank() })
	}
	g := c.group("### Findings\n\n", "")
	for i, f := range decisive {
		if i < leading {
			c.finding(g, f.app, f.Finding, leadingItem, leadingFix, leadingDetails)
		} else {
			c.finding(g, f.app, f.Finding, furtherItem, furtherFix, furtherDetails)
		}
	}
	folded := func(summary string, list []found) {
		g := c.group(fold(summary+": "+english.Count(len(list), "finding")), endFold)
		for _, f := range list {
			c.finding(g, f.app, f.Finding, minorItem, minorDetails, minorDetails)
		}
	}
	folded("For information", notes)
	folded("Already there before this change", old)
}

func (c *comment) finding(g *group, a *App, f Finding, item, fix, details worth) {
	mark := map[Severity]string{Error: "❌", Warning: "⚠️", Info: "ℹ️"}[f.Severity]
	text := fmt.Sprintf("#### %s %s: <code>%s</code> in %s\n\n%s\n\n", mark, name(string(f.Severity)), name(f.Rule), name(a.Name), prose(f.Message))
	headline := g.add(item, "finding", text+c.places(a, f))

	explained := f
	explained.Fix = nil
	g.add(details, "explanation", fence("text", explained.details())).under = headline
	if f.Fix != nil {
		label := "**Fix (not verified):** "
		if f.Fix.Verified {
			label = "**Fix (verified):** "
		}
		g.add(fix, "suggested edit", label+prose(f.Fix.Summary)+"\n\n"+fence("diff", f.patch(""))).under = headline
	}
}

// places links to the lines of the repository that cause a finding or, where there is none, to its Application.
func (c *comment) places(a *App, f Finding) string {
	var links []string
	for _, cause := range f.Causes {
		// The line of a removed value is one of the base.
		if len(links) == maxNames || cause.Repo != "" || cause.File == "" || cause.Line <= 0 || cause.Role == "removed" {
			continue
		}
		if text := c.line(cause); !slices.Contains(links, text) {
			links = append(links, text)
		}
	}
	switch {
	case len(links) > 0:
		return "At " + strings.Join(links, ", ") + "\n\n"
	case a.File != "" && a.Line > 0:
		return "The Application is at " + c.line(Cause{File: a.File, Line: a.Line}) + "\n\n"
	}
	return ""
}

func (c *comment) line(cause Cause) string {
	text := name(cause.place())
	if c.LineURL == nil || !fs.ValidPath(cause.File) {
		return text
	}
	return cmp.Or(link(text, c.LineURL(cause.File, cause.Line)), text)
}

func (c *comment) differences(r *Report, apps []App) {
	for _, a := range apps {
		title := a.Name
		if a.Action != "" {
			title += " (Application " + string(a.Action) + ")"
		}
		for _, s := range r.sections(a) {
			g := c.group(fold("<b>"+inHTML(title)+"</b> · "+s.summary()), endFold)
			var lines block
			objects := 0
			flush := func() {
				g.add(difference, "diff", fence("diff", lines)).weight = max(objects, 1)
				lines, objects = nil, 0
			}
			for _, l := range s.layout() {
				// Only an object's title follows its sign so closely.
				if len(l.text) > 2 && l.text[2] != ' ' {
					if len(lines) >= fenceLines {
						flush()
					}
					objects++
				}
				lines = append(lines, l)
			}
			flush()
		}
	}
}

func (c *comment) remainder(r *Report, apps []App) {
	var gaps, statuses []string
	silenced := silencedIn(apps, false)
	for _, a := range apps {
		inApp := func(text string) string { return a.Name + ": " + text }
		gaps = append(gaps, each(a.gaps(), inApp)...)
		if a.Error == "" {
			statuses = append(statuses, a.title()+": "+r.Summary(a))
		}
	}
	gaps = append(gaps, r.NotChecked...)
	checked := "Checked: " + english.Count(len(statuses), "app")
	if len(r.Unaffected) > 0 {
		statuses = append(statuses, "Not affected by the change, so not checked: "+some(r.Unaffected))
	}
	c.list(fold("Not checked: "+english.Count(len(gaps), "thing")), endFold, "unchecked thing", caveat, aside, gaps)
	c.list(fold("Silenced: "+english.Count(len(silenced), "finding")), endFold, "silenced finding", caveat, aside, silenced)
	c.list(fold(checked), endFold, "status line", aside, aside, statuses)
}

// footer says what was compared, since a comment outlives the commit that it was written for.
func (c *comment) footer(r *Report) string {
	short := func(revision string) string {
		if len(revision) >= 40 && strings.Trim(revision, "0123456789abcdef") == "" {
			return revision[:10]
		}
		return name(revision)
	}
	text := "Checked"
	if r.Revision != "" {
		text += " " + short(r.Revision)
	}
	switch {
	case r.Base != "" && r.Live != "":
		text += " against " + short(r.Base) + " and live state."
	case r.Base != "":
		text += " against " + short(r.Base) + ", without live state."
	case r.Live != "":
		text += " against live state."
	default:
		text += " without live state."
	}
	return strings.TrimSpace("<sub>"+text+"</sub> "+link("Full report", c.Link)) + "\n"
}

func prose(text string) string { return escape(clip(text, maxProse)) }

func name(text string) string { return escape(clip(text, maxName)) }

func clip(text string, most int) string {
	for i := range text {
		if most--; most < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// inHTML is name for a place where Markdown is not read, so that a backslash would show.
func inHTML(text string) string {
	var out strings.Builder
	for _, r := range printable(oneLine(clip(text, maxName))) {
		out.WriteString(html.EscapeString(string(r)))
		if strings.ContainsRune("@#!:.", r) {
			out.WriteString(zeroWidth)
		}
	}
	return out.String()
}

// link returns "" for an address that is not a web page's. The address may hold a file's name, in any spelling.
func link(text, address string) string {
	const longest = 2000
	if !strings.HasPrefix(address, "https://") && !strings.HasPrefix(address, "http://") || len(address) > longest {
		return ""
	}
	var out strings.Builder
	for _, b := range []byte(address) {
		switch {
		case b == '&':
			out.WriteString("&amp;")
		case b <= ' ' || b >= 0x7f || strings.IndexByte("\"'()<>@\\`|", b) >= 0:
			fmt.Fprintf(&out, "%%%02X", b)
		default:
			out.WriteByte(b)
		}
	}
	return "[" + text + "](" + out.String() + ")"
}
