package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/english"
	"github.com/driftlens/driftlens/report"
)

// locator knows where each part of an app is on its page.
//
// A values line's anchor is also its key. Whatever the line causes lists that key in data-v, which is all
// that the script needs to light one from the other.
type locator struct {
	App report.App
	// ID starts all of the app's anchors. URL is its page, and empty in a file.
	ID, URL string
	// elsewhere is set while writing links for another page than the app's.
	elsewhere bool
	report    *report.Report
	detail    detail.App
	files     []detail.File
}

func (c checkView) locate(index int) *locator {
	l := &locator{App: c.Report.Apps[index], ID: fmt.Sprint("a", index), report: c.Report}
	if c.URL() != "" {
		l.URL = fmt.Sprintf("%s/apps/%d", c.URL(), index)
	}
	if c.Detail != nil && index < len(c.Detail.Apps) {
		l.detail, l.files = c.Detail.Apps[index], c.Detail.Files
	}
	return l
}

func (l *locator) href(anchor string) string {
	if anchor == "" {
		return ""
	} else if l.elsewhere {
		return l.URL + "#" + anchor
	}
	return "#" + anchor
}

func (l *locator) lineAnchor(file, line int) string {
	return fmt.Sprintf("%s-v%d-%d", l.ID, file, line)
}

func (l *locator) findingAnchor(index int) string { return fmt.Sprintf("%s-f%d", l.ID, index) }

func (l *locator) panelAnchor(view string, resource int) string {
	return fmt.Sprintf("%s-%s-r%d", l.ID, view, resource)
}

// key returns the anchor of a cause's line, or "" where the page does not show it. A removed value's line is the base's.
func (l *locator) key(c report.Cause) string {
	for _, i := range l.detail.Files {
		if f := l.files[i]; c.Line > 0 && c.Role != "removed" && f.Name == c.File && f.Repo == c.Repo && f.Withheld == "" {
			return l.lineAnchor(i, c.Line)
		}
	}
	return ""
}

func (l *locator) keys(causes []report.Cause) (keys keySet) {
	for _, c := range causes {
		keys = keys.with(l.key(c))
	}
	return keys
}

type keySet []string

func (s keySet) with(keys ...string) keySet {
	for _, key := range keys {
		if key != "" && !slices.Contains(s, key) {
			s = append(slices.Clip(s), key)
		}
	}
	return s
}

func (s keySet) String() string { return strings.Join(s, " ") }

func (l *locator) resourceIndex(ref report.Ref) int {
	return slices.IndexFunc(l.App.Resources, func(r report.Resource) bool { return r.Ref == ref })
}

// fieldAnchor returns where a field is best seen: as a difference if it is one, else as it is rendered.
func (l *locator) fieldAnchor(ref report.Ref, path string) string {
	index := l.resourceIndex(ref)
	if index < 0 {
		return ""
	}
	var panel string
	for _, view := range viewNames() {
		p, shown := l.pair(view, index)
		if !shown {
			continue
		}
		anchor := l.panelAnchor(view, index)
		if panel == "" {
			panel = anchor
		}
		within := path
		if p.diff != nil && p.diff.Action == report.Changed {
			i := slices.IndexFunc(p.diff.Fields, func(f report.Field) bool { return overlap(f.Path, path) })
			if i < 0 {
				continue
			}
			within = p.diff.Fields[i].Path
		}
		if span, ok := p.after.Fields[within]; ok && path != "" {
			return fmt.Sprintf("%s-R%d", anchor, span.From)
		} else if span, ok := p.before.Fields[within]; ok && path != "" {
			return fmt.Sprintf("%s-L%d", anchor, span.From)
		}
	}
	return panel
}

// overlap reports whether one path is the other, or lies under it.
func overlap(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	rest, ok := strings.CutPrefix(a, b)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (l *locator) restarts() (out []restartView) {
	for i, w := range slices.Concat(l.App.Restarts, l.App.MayRestart) {
		var keys keySet
		for _, r := range l.detail.Restarts {
			if slices.ContainsFunc(slices.Concat(r.Rolls, r.MayRoll), func(other report.Workload) bool {
				return other.Kind == w.Kind && other.Name == w.Name && other.Namespace == w.Namespace
			}) {
				keys = keys.with(l.keys(r.Causes)...)
			}
		}
		out = append(out, restartView{Workload: w, Keys: keys.String(), Maybe: i >= len(l.App.Restarts)})
	}
	return out
}

// Summary sums up the app's objects.
func (l *locator) Summary() string {
	if l.App.Error != "" {
		return ""
	}
	return l.report.Summary(l.App)
}

// Badges count the findings that count towards the verdict.
func (l *locator) Badges() (out []badge) {
	if l.App.Error != "" {
		return []badge{{"unknown", "Not checked"}}
	}
	counts := map[report.Severity]int{}
	for _, f := range l.App.Findings {
		if f.Introduced {
			counts[f.Severity]++
		} else if f.Severity != report.Info {
			counts[""]++
		}
	}
	for _, severity := range []report.Severity{report.Error, report.Warning} {
		if counts[severity] > 0 {
			out = append(out, badge{string(severity), english.Count(counts[severity], string(severity))})
		}
	}
	if counts[""] > 0 {
		out = append(out, badge{"plain", fmt.Sprint(counts[""], " already there")})
	}
	if len(out) == 0 {
		out = append(out, badge{"ok", "Pass"})
	}
	return out
}

// Tags are what the list of apps can be filtered by.
func (l *locator) Tags() string {
	var tags keySet
	for _, b := range l.Badges() {
		tags = tags.with(b.Tone)
	}
	if len(l.App.Restarts)+len(l.App.MayRestart) > 0 {
		tags = tags.with("restarts")
	}
	return tags.String()
}
