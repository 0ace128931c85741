package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// place is where a cause lies, as file:line.
func (c Cause) place() string {
	place := c.File
	if c.File != "" && c.Line > 0 {
		place += ":" + strconv.Itoa(c.Line)
	}
	if c.Repo != "" {
		place = strings.TrimSpace(place + " in " + c.Repo)
	}
	return place
}

// meaning says what part a cause plays.
func (c Cause) meaning() string {
	switch c.Role {
	case "default":
		return cmp.Or(c.Path, "this") + " is the chart's default"
	case "unset":
		return cmp.Or(c.Path, "a value") + " is not set"
	case "removed":
		return cmp.Or(c.Path, "this") + " was removed"
	case "template":
		return "the template"
	}
	return cmp.Or(c.Path, "the "+cmp.Or(c.Role, "file"))
}

// describe is a cause on one line.
func (c Cause) describe() string {
	if place := c.place(); place != "" {
		return c.meaning() + " (" + place + ")"
	}
	return c.meaning()
}

func (f Finding) subject() string {
	var parts []string
	if f.Resource != nil {
		parts = append(parts, f.Resource.String())
	}
	if f.Field != "" {
		parts = append(parts, f.Field)
	}
	return strings.Join(parts, ", ")
}

// details lays out all of a finding but its headline and its patch.
func (f Finding) details() block {
	digits := 2
	for _, c := range f.Causes {
		digits = max(digits, len(strconv.Itoa(c.Line)))
	}
	margin := strings.Repeat(" ", digits)
	var b block
	note := func(label string, texts ...string) {
		for _, text := range texts {
			if prefix := margin + " = " + label + ": "; strings.Contains(strings.TrimSpace(text), "\n") {
				b.add(plain, prefix)
				b.excerpt(plain, margin+"     ", text, maxDiffLines)
			} else if text != "" {
				b.prose(plain, prefix, text)
			}
		}
	}
	files, unplaced := byFile(f.Causes)
	for _, causes := range files {
		b.snippet(margin, causes)
	}
	for _, c := range unplaced {
		note("cause", c.describe())
	}
	note("in", f.subject())
	note("note", f.Evidence...)
	note("help", f.Advice...)
	note("see", f.Links...)
	if f.Fix != nil && f.Fix.Verified {
		note("fix (verified)", f.Fix.Summary)
	} else if f.Fix != nil {
		note("fix (not verified)", f.Fix.Summary)
	}
	return b
}

// byFile groups causes by file, keeping the order in which the files first appear.
func byFile(causes []Cause) (files [][]Cause, unplaced []Cause) {
	for _, c := range causes {
		i := slices.IndexFunc(files, func(in []Cause) bool { return in[0].File == c.File && in[0].Repo == c.Repo })
		switch {
		case c.File == "":
			unplaced = append(unplaced, c)
		case i < 0:
			files = append(files, []Cause{c})
		default:
			files[i] = append(files[i], c)
		}
	}
	return files, unplaced
}

// snippet shows the lines of one file, each with what it means.
func (b *block) snippet(margin string, causes []Cause) {
	first := causes[max(0, slices.IndexFunc(causes, func(c Cause) bool { return c.Line > 0 }))]
	b.add(blue, margin+"--> "+first.place())
	slices.SortStableFunc(causes, func(a, b Cause) int { return a.Line - b.Line })
	shown := 0
	for _, c := range causes {
		if c.Line == 0 {
			b.add(blue, margin+" | "+c.meaning())
			continue
		}
		text := shorten(strings.TrimRight(strings.ReplaceAll(c.Text, "\t", "    "), " \r\n"))
		if text == "" {
			b.add(blue, fmt.Sprintf("%*d | (%s)", len(margin), c.Line, c.meaning()))
			continue
		}
		if c.Line != shown {
			b.add(plain, fmt.Sprintf("%*d | %s", len(margin), c.Line, text))
		}
		shown = c.Line
		// The lines of a block that is itself a cause need no mark of their own.
		if slices.ContainsFunc(causes, func(block Cause) bool {
			return block.Line > 0 && block.Role == c.Role && block.Path != "" && strings.HasPrefix(c.Path, block.Path+".")
		}) {
			continue
		}
		code := strings.TrimLeft(text, " ")
		carets := strings.Repeat("^", min(width(printable(code)), proseWidth/2))
		b.add(blue, margin+" | "+text[:len(text)-len(code)]+carets+" "+c.meaning())
	}
}

// patch is never cut, since part of a patch cannot be applied.
func (f Finding) patch(indent string) block {
	if f.Fix == nil || f.Fix.Patch == "" {
		return nil
	}
	var b block
	for _, text := range splitLines(f.Fix.Patch) {
		b.add(diffStyle(text), indent+text)
	}
	return b
}

func (f Finding) silence() string {
	text := f.Rule
	if subject := f.subject(); subject != "" {
		text += " in " + subject
	}
	return text + ": " + cmp.Or(f.Reason, "no reason given")
}
