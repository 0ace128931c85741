package rules

import (
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

func notesOf(result *rendered.Result, kind rendered.NoteKind) []rendered.Note {
	if result == nil {
		return nil
	}
	return keep(result.Notes, func(n rendered.Note) bool { return n.Kind == kind })
}

// noteFinding words a note as a warning that the value has no effect.
func noteFinding(note rendered.Note, message, fix string) Finding {
	at := note.Causes[0]
	f := Finding{Severity: report.Warning, Effect: report.IgnoredValue, Message: message, Causes: note.Causes, Tag: at.File + " " + at.Path.String()}
	if note.Harmless {
		f.Severity = report.Info
	}
	if len(note.Edits) > 0 {
		f.Fixes = func([]rendered.Cause) []Fix { return []Fix{{fix, note.Edits}} }
	}
	return f
}

// usedElsewhere returns an app that shares the note's values file and has no such note, so that the value is there for it.
func (p *Pass) usedElsewhere(note rendered.Note) *plan.Release {
	at := note.Causes[0]
	for _, other := range p.Sharers(at.File) {
		same := func(n rendered.Note) bool { return n.Causes[0].File == at.File && at.Path.Under(n.Causes[0].Path) }
		if other.ID != p.ID && at.Repo == "" && !slices.ContainsFunc(notesOf(other.Head, note.Kind), same) {
			return other
		}
	}
	return nil
}

func unreadValue() Rule {
	return Rule{
		ID:      "values/unread",
		Summary: "No template reads a value.",
		Doc: "The key is misspelt, misplaced, under a subchart's name in place of its alias, or one that a new version of the chart has dropped. " +
			"A value is reported only where no branch of any template can reach it and changing it changes nothing, so one under a switched-off feature is not. " +
			"One that equals the default, an unknown global, and one that another app reads from the same file are info; a key that holds a YAML anchor is left alone.",
		Remedy:  "Use the key that the finding suggests, or take the value out.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, note := range notesOf(p.Head, rendered.Unread) {
				p.unread(note)
			}
		},
	}
}

func (p *Pass) unread(note rendered.Note) {
	path := note.Causes[0].Path
	f := noteFinding(note, fmt.Sprintf("%s has no effect: %s", path, note.Detail), fmt.Sprintf("Write %s in place of %s", note.Suggestion, path))
	f.Advice = []string{"Take it out, or look in the chart's values.yaml for the key that does this."}
	if note.Suggestion != nil {
		f.Message += fmt.Sprintf("; did you mean %s?", note.Suggestion)
		f.Advice = []string{fmt.Sprintf("Write %s in its place.", note.Suggestion)}
	}
	if other := p.usedElsewhere(note); other != nil {
		f.Severity, f.Fixes, f.Advice = report.Info, nil, nil
		f.Evidence = append(f.Evidence, fmt.Sprintf("app %s reads it from the same file", other.Name))
	}
	if p.Base != nil && slices.ContainsFunc(p.Base.Values, path.Overlaps) &&
		!slices.ContainsFunc(notesOf(p.Base, rendered.Unread), func(n rendered.Note) bool { return n.Causes[0].Path.Overlaps(path) }) {
		f.Evidence = append(f.Evidence, "the chart on the base read it, so this change drops the setting")
	}
	p.Report(f)
}

// usesHelm4 reports whether Argo CD is known to be 3.5 or later.
func (p *Pass) usesHelm4() bool {
	version, err := semver.NewVersion(p.ArgoVersion)
	return err == nil && (version.Major() > 3 || version.Major() == 3 && version.Minor() >= 5)
}

func helm4() Rule {
	return Rule{
		ID:      "values/helm4",
		Summary: "Helm 3 and Helm 4 read an input differently.",
		Doc: "Argo CD renders with Helm 4 from version 3.5, and driftlens with Helm 3. They differ on a values file with several documents, in UTF-16LE, " +
			"with values on a `---` line, or whose last line is 4096 bytes long and has no end; and on a null in a chart's own values.yaml, where the output depends on it. " +
			"It is info unless Argo CD is known to be 3.5 or later.",
		Remedy:  "Save the file as one UTF-8 document that ends in a new line.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, note := range notesOf(p.Head, rendered.Helm4) {
				f := noteFinding(note, "Argo CD 3.5 and later render this otherwise than driftlens does: "+note.Detail, "")
				if f.Severity = report.Info; p.usesHelm4() {
					f.Severity, f.Evidence = report.Warning, []string{"Argo CD is " + p.ArgoVersion}
				}
				p.Report(f)
			}
		},
	}
}

func misreadValue() Rule {
	return Rule{
		ID:      "values/misread",
		Summary: "Helm reads a value otherwise than it was written.",
		Doc: "A key is written twice, a file has a second document, a key with nothing under it deletes the chart's defaults, pasted text holds typographic quotes or " +
			"spaces, or Argo CD expands a `$` in a parameter. A number or boolean such as `1.10`, `0027`, `8388608` or `off` is reported only where an experiment shows that it " +
			"reaches text in the output spelt otherwise; a cast, a file mode and a switch are fine.",
		Remedy:  "Put the value in quotes, or write the key once.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, note := range notesOf(p.Head, rendered.Misread) {
				if note.Helm3Only && p.usesHelm4() {
					continue
				}
				path, summary := note.Causes[0].Path, ""
				if len(note.Edits) > 0 {
					summary = map[rendered.Op]string{rendered.Quote: "Put %s in quotes", rendered.Join: "Join the two blocks of %s",
						rendered.Remove: "Take the empty %s out", rendered.Clean: "Use plain quotes and spaces in %s"}[note.Edits[0].Op]
					summary = fmt.Sprintf(summary, path)
				}
				f := noteFinding(note, fmt.Sprintf("%s does not mean what is written: %s", path, note.Detail), summary)
				if summary != "" {
					f.Advice = []string{summary + "."}
				}
				if note.Printed != "" && !path.UnderAny(p.Head.SecretValues) {
					f.Evidence = []string{"it is printed as " + note.Printed}
				}
				p.Report(f)
			}
		},
	}
}

func swallowedValue() Rule {
	return Rule{
		ID:      "values/swallowed",
		Summary: "A template's `default` replaces a 0 or false.",
		Doc:     "Helm's `default` takes 0 and false for unset. It is reported only where the fallback differs and reaches the output.",
		Remedy:  "Write a zero in quotes, or test with `hasKey` or `kindIs` in the template.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, note := range notesOf(p.Head, rendered.Swallowed) {
				path := note.Causes[0].Path
				f := noteFinding(note, fmt.Sprintf("%s has no effect: %s", path, note.Detail), fmt.Sprintf("Put %s in quotes, which default leaves alone", path))
				f.Advice = []string{"Have the template test with hasKey or kindIs \"invalid\" in place of default."}
				p.Report(f)
			}
		},
	}
}

func overriddenValue() Rule {
	return Rule{
		ID:      "values/overridden",
		Summary: "A later file or parameter replaces a value.",
		Doc: "Layers of values files are meant to replace each other, so that alone is not reported, and a file that the Application's own values or parameters replace is info. " +
			"It is a warning where the change being checked edits a value that is replaced for every app that reads the file.",
		Remedy:  "Edit the value that counts.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: func(p *Pass) {
			for _, note := range notesOf(p.Head, rendered.Overridden) {
				f := noteFinding(note, fmt.Sprintf("%s has no effect: %s", note.Causes[0].Path, note.Detail), "")
				f.Severity, f.Advice = report.Info, []string{"Edit the value that counts, or take that one out."}
				if p.editsOverridden(note) && p.usedElsewhere(note) == nil {
					f.Severity, f.ByChange = report.Warning, true
				} else if note.Harmless {
					continue
				}
				p.Report(f)
			}
		},
	}
}

// editsOverridden reports whether the change wrote the replaced value, and not the one that replaces it.
func (p *Pass) editsOverridden(note rendered.Note) bool {
	if p.Base == nil || p.Was == nil {
		return false
	}
	at := note.Causes[0]
	for _, old := range notesOf(p.Base, rendered.Overridden) {
		if old.Causes[0].File == at.File && old.Causes[0].Path.Equal(at.Path) {
			return old.Causes[0].Text != at.Text && old.Causes[1].Text == note.Causes[1].Text
		}
	}
	return !slices.ContainsFunc(p.Resources, func(r *plan.Resource) bool { return r.Head == nil || r.Base == nil || len(r.Changes) > 0 })
}
