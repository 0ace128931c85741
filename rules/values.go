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
