package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/english"
)

// minShared is how many objects must have a field change for it to be said once.
const minShared = 3

// section is one kind of difference in an app.
type section struct {
	title   string
	entries []entry
}

// entry is the part of an object's difference that belongs in one section.
type entry struct {
	Resource
	diff Diff
	// live is set for a difference from live state.
	live bool
}

// sections sorts an app's differences into what the change does and how live state differs apart from that.
func (r *Report) sections(a App) []section {
	change, pending := section{title: "What the change does"}, section{title: "What a sync changes in live state"}
	drift := section{title: "Drift that was already there (live → Git)"}
	if r.Base == "" {
		drift.title = "Drift (live → Git)"
	}
	for _, resource := range a.Resources {
		if resource.Change != nil {
			change.entries = append(change.entries, entry{Resource: resource, diff: *resource.Change})
		}
		if resource.Live == nil {
			continue
		}
		rest := liveOnly(resource)
		drifted := Diff{Action: Changed, Fields: slices.DeleteFunc(slices.Clone(rest.Fields), func(f Field) bool { return !f.Drift })}
		rest.Fields = slices.DeleteFunc(rest.Fields, func(f Field) bool { return f.Drift })
		if r.Base != "" && resource.Change == nil && len(rest.Fields) == 0 && len(drifted.Fields) == 0 {
			drift.addLive(resource, rest)
			continue
		}
		pending.addLive(resource, rest)
		drift.addLive(resource, drifted)
	}
	if len(change.entries) > 0 {
		pending.title = "Where live state is not as on the base (live → Git)"
	}
	return slices.DeleteFunc([]section{change, pending, drift}, func(s section) bool { return len(s.entries) == 0 })
}

func (s *section) addLive(r Resource, d Diff) {
	if !d.empty() {
		s.entries = append(s.entries, entry{Resource: r, diff: d, live: true})
	}
}

func (d Diff) empty() bool { return d.Action == Changed && len(d.Fields)+len(d.Summary) == 0 }

// liveOnly is the difference from live state, less what the difference from the base says already.
func liveOnly(r Resource) Diff {
	live := *r.Live
	live.Fields = slices.Clone(live.Fields)
	if r.Change == nil {
		return live
	}
	if live.Action != Changed && live.Action == r.Change.Action {
		return Diff{Action: Changed}
	}
	said := map[edit]bool{}
	for _, f := range r.Change.Fields {
		said[f.edit()] = true
	}
	live.Fields = slices.DeleteFunc(live.Fields, func(f Field) bool { return said[f.edit()] })
	if slices.Equal(live.Summary, r.Change.Summary) {
		live.Summary, live.Causes = nil, nil
	}
	return live
}

// edit is what a field change does, without why.
type edit struct {
	path, before, after, lines string
	action                     Action
	hidden                     bool
}

func (f Field) edit() edit { return edit{f.Path, f.Before, f.After, f.Lines, f.Action, f.Hidden} }

// identity is equal for field changes that read the same, causes included.
func (f Field) identity() string {
	parts := []string{f.Path, f.Before, f.After, f.Lines, string(f.Action), f.remarks()}
	for _, c := range f.Causes {
		if c.Role != "template" { // Each object has a template of its own.
			parts = append(parts, c.describe())
		}
	}
	return strings.Join(parts, "\x00")
}

// layout shows a section. Each line starts with its sign, so that Markdown can colour it as a diff.
func (s section) layout() block {
	holders := map[string][]string{}
	for _, e := range s.entries {
		for _, f := range e.diff.Fields {
			holders[f.identity()] = append(holders[f.identity()], e.label())
		}
	}
	var own block
	var groups []string
	shared, seen := map[string][]Field{}, map[string]bool{}
	for _, e := range s.entries {
		var fields []Field
		for _, f := range e.diff.Fields {
			id := f.identity()
			if names := holders[id]; len(names) < minShared {
				fields = append(fields, f)
			} else if !seen[id] {
				key := strings.Join(names, "\x00")
				if seen[id] = true; shared[key] == nil {
					groups = append(groups, key)
				}
				shared[key] = append(shared[key], f)
			}
		}
		if e.diff.Fields = fields; !e.diff.empty() {
			own.object(e)
		}
	}
	for _, key := range groups {
		names := strings.Split(key, "\x00")
		own.wrap(bold, "~ ", "    ", english.Count(len(names), "object")+": "+some(names))
		own.fields(shared[key])
	}
	return own
}

func (e entry) label() string {
	switch e.Hook {
	case "":
		return e.String()
	case "never":
		return e.String() + " [hook that Argo CD never runs]"
	}
	return e.String() + " [" + e.Hook + " hook]"
}

func (b *block) object(e entry) {
	sign, colour := "~", bold
	switch e.diff.Action {
	case Added:
		sign, colour = "+", green
	case Removed:
		sign, colour = "-", red
	}
	title := sign + " " + e.label()
	switch {
	case e.live && e.diff.Action == Added:
		title += " (in Git, missing from live state)"
	case e.live && e.diff.Action == Removed:
		title += " (live, but not in Git)"
	case sign != "~":
		title += " (" + string(e.diff.Action) + ")"
	}
	b.add(colour, title)
	for _, text := range e.diff.Summary {
		b.wrap(plain, "    ", "      ", text)
	}
	b.causes("    ", e.diff.Causes)
	if e.diff.Object != "" {
		b.excerpt(colour, sign+"     ", e.diff.Object, maxValueLines)
	}
	b.fields(e.diff.Fields)
}

func (b *block) fields(fields []Field) {
	for _, f := range fields[:min(len(fields), maxFields)] {
		b.field(f)
	}
	if len(fields) > maxFields {
		b.add(faint, "    … "+english.Count(len(fields)-maxFields, "more field"))
	}
}

func (f Field) remarks() string {
	var text string
	if f.Action == Reordered {
		text += " (reordered)"
	}
	if f.Manager != "" {
		text += " (written by " + f.Manager + ")"
	}
	if f.Hidden {
		text += " (hidden from Argo CD by an ignore rule)"
	}
	return text
}

func (b *block) field(f Field) {
	const indent = "     "
	short := "    " + f.Path + ": " + cmp.Or(f.Before, "(none)") + " → " + cmp.Or(f.After, "(none)")
	if f.Before+f.After != "" && !strings.Contains(short, "\n") && width(short) <= proseWidth {
		b.add(plain, short+f.remarks())
		b.causes(indent+" ", f.Causes)
		return
	}
	b.add(plain, "    "+f.Path+":"+f.remarks())
	if f.Lines != "" {
		lines := splitLines(f.Lines)
		for _, text := range lines[:min(len(lines), maxDiffLines)] {
			if colour := diffStyle(text); colour != faint {
				b.add(colour, text[:1]+indent+shorten(text[1:]))
			} else {
				b.add(faint, " "+indent+shorten(strings.TrimPrefix(text, " ")))
			}
		}
		if len(lines) > maxDiffLines {
			b.add(faint, indent+" … "+english.Count(len(lines)-maxDiffLines, "more line"))
		}
	}
	before, after := fromDifference(f.Before, f.After)
	if before != "" {
		b.excerpt(red, "-"+indent, before, maxValueLines)
	}
	if after != "" {
		b.excerpt(green, "+"+indent, after, maxValueLines)
	}
	b.causes(indent+" ", f.Causes)
}

// fromDifference drops the common start of two long values, so that cutting them does not hide where they differ.
func fromDifference(before, after string) (string, string) {
	const context = 30
	a, b := []rune(before), []rune(after)
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same < maxValueWidth-context || before == after || strings.Contains(before+after, "\n") {
		return before, after
	}
	skipped := "(" + english.Count(same-context, "character") + ") …"
	return skipped + string(a[same-context:]), skipped + string(b[same-context:])
}

func (b *block) causes(indent string, causes []Cause) {
	for _, c := range causes[:min(len(causes), maxNames)] {
		b.add(blue, indent+"← "+c.describe())
	}
	if len(causes) > maxNames {
		b.add(blue, indent+"← "+english.Count(len(causes)-maxNames, "more cause"))
	}
}

// gaps lists what was not checked in an app.
func (a App) gaps() []string {
	gaps := slices.Clone(a.NotChecked)
	for _, r := range a.Resources {
		if r.Sync == Unknown {
			gaps = append(gaps, r.String()+": the comparison with live state fails, so its sync status is unknown")
		}
	}
	return gaps
}
