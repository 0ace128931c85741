package report

import (
	"io"
	"strings"
)

// WriteText writes the report for a terminal. It holds escape sequences only where color is set, and then only its own.
func (r *Report) WriteText(w io.Writer, color bool) error {
	var b block
	apps := r.worstApps()
	for _, a := range apps {
		for _, f := range worstFirst(a.Findings) {
			if f.Introduced {
				b.finding(a, f, len(apps) > 1)
			}
		}
	}
	for _, a := range apps {
		for _, f := range worstFirst(a.Findings) {
			if !f.Introduced {
				b.finding(a, f, len(apps) > 1)
			}
		}
	}
	for _, a := range apps {
		b.app(r, a)
	}
	b.gap()
	if len(r.Unaffected) > 0 {
		b.wrap(faint, "", "  ", "Not affected by the change, so not checked: "+some(r.Unaffected))
	}
	b.items("", "Not checked", r.NotChecked)
	b.gap()
	colour := map[Verdict]style{Pass: green, Warn: notice, Fail: alarm, Errored: alarm}[r.verdict()]
	b.prose(colour, string(r.verdict())+": ", r.conclusion())

	var out strings.Builder
	for _, l := range b {
		text := strings.TrimRight(printable(l.text), " ")
		if color && l.style != plain && text != "" {
			text = "\x1b[" + string(l.style) + "m" + text + "\x1b[0m"
		}
		out.WriteString(text + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// gap ends a paragraph.
func (b *block) gap() {
	if n := len(*b); n > 0 && (*b)[n-1].text != "" {
		b.add(plain, "")
	}
}

func (b *block) finding(a App, f Finding, nameApp bool) {
	colour := map[Severity]style{Error: alarm, Warning: notice, Info: remark}[f.Severity]
	head := string(f.Severity) + "[" + f.Rule + "]"
	if !f.Introduced {
		head, colour = head+" (already there)", bold
	}
	message := f.Message
	if nameApp {
		message = a.Name + ": " + message
	}
	b.wrap(colour, head+": ", "    ", message)
	*b = append(append(*b, f.details()...), f.patch("       ")...)
	b.gap()
}

func (b *block) app(r *Report, a App) {
	switch {
	case a.Error != "":
		b.add(alarm, a.title()+": could not be checked: "+oneLine(a.Error))
		return
	case a.quiet():
		b.add(plain, a.title()+": "+r.Summary(a))
		return
	}
	b.gap()
	b.wrap(bold, "", "    ", a.title()+": "+r.Summary(a))
	b.items("  ", "Restarts", each(a.Restarts, Workload.describe))
	b.items("  ", "May restart", each(a.MayRestart, Workload.describe))
	for _, s := range r.sections(a) {
		b.add(bold, "  "+s.title+":")
		for _, l := range s.layout() {
			b.add(l.style, "    "+l.text)
		}
	}
	b.items("  ", "Silenced", each(a.Silenced, Finding.silence))
	b.items("  ", "Not checked", a.gaps())
	b.gap()
}

func (b *block) items(indent, title string, items []string) {
	if len(items) > 0 {
		b.add(bold, indent+title+":")
	}
	for _, item := range items {
		b.prose(plain, indent+"  * ", item)
	}
}

func each[T any](items []T, describe func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = describe(item)
	}
	return out
}
