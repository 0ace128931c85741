// Package policy is what a team decides about findings: severities, ignore comments and rules of its own.
// It does no I/O.
package policy

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// FileName is the name of a policy in a repository.
const FileName = ".driftlens.yaml"

// Off stands in for the severity of a finding that is dropped.
const Off report.Severity = "off"

// File is the text of a policy.
type File struct {
	// Name is for errors, and Dir is the folder of the repository from which its paths start.
	Name, Dir string
	Data      []byte
}

// Policy is the sum of policy files. Its zero value changes nothing, and it is safe for concurrent use.
type Policy struct {
	// NoComments is set where ignore comments are not honoured.
	NoComments bool

	settings []setting
	custom   []*custom
}

// setting gives rules a severity, for the apps and paths where it has any. Of those that apply, the last one wins.
type setting struct {
	rules       string
	severity    report.Severity
	apps, paths []string
	dir         string
}

// Rules returns the team's own rules.
func (p *Policy) Rules() []rules.Rule {
	var out []rules.Rule
	for _, c := range p.custom {
		out = append(out, rules.Rule{ID: c.id, Summary: c.message, Effects: []report.Effect{c.effect}, Run: func(pass *rules.Pass) {
			if p.mayReport(c.id, pass.Application) {
				c.run(pass)
			}
		}})
	}
	return out
}

// Severity returns the severity that a finding of the app is to have, or Off.
func (p *Policy) Severity(a *app.Application, f report.Finding) report.Severity {
	files := []string{a.Origin.File}
	for _, cause := range f.Causes {
		if cause.Repo == "" {
			files = append(files, cause.File)
		}
	}
	for _, s := range slices.Backward(p.settings) {
		if s.covers(f.Rule, a) && (s.paths == nil || slices.ContainsFunc(files, s.coversFile)) {
			return s.severity
		}
	}
	return f.Severity
}

// mayReport is false where the rule is off for the app, whatever a finding's causes turn out to be.
func (p *Policy) mayReport(rule string, a *app.Application) bool {
	for _, s := range slices.Backward(p.settings) {
		if s.covers(rule, a) && (s.severity != Off || s.paths == nil || s.coversFile(a.Origin.File)) {
			return s.severity != Off
		}
	}
	return true
}

func (s setting) covers(rule string, a *app.Application) bool {
	return matchRule(s.rules, rule) && (s.apps == nil || slices.ContainsFunc(s.apps, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, a.Name) || doublestar.MatchUnvalidated(glob, a.Namespace+"/"+a.Name)
	}))
}

// coversFile reports whether a glob matches the file or a folder that holds it.
func (s setting) coversFile(file string) bool {
	file, inside := strings.CutPrefix(path.Clean(file), s.dir)
	for ; inside && file != "." && file != "/"; file = path.Dir(file) {
		if slices.ContainsFunc(s.paths, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) }) {
			return true
		}
	}
	return false
}

// matchRule lets a star match the slash of an ID too.
func matchRule(glob, id string) bool {
	matches, _ := path.Match(strings.ReplaceAll(glob, "/", " "), strings.ReplaceAll(id, "/", " "))
	return matches
}

// Suggest returns "; did you mean X?" for the known word that was probably meant, or "".
func Suggest(written string, known []string) string {
	written = strings.ToLower(clip(written))
	best, least := "", max(2, len(written)/3)+1
	for _, word := range known {
		lower := strings.ToLower(word)
		distance := levenshtein.ComputeDistance(written, lower)
		if len(written) > 2 && (strings.HasPrefix(lower, written) || path.Base(lower) == path.Base(written) && path.Base(word) != "*") {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = word, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %s?", best)
}

// clip shortens the user's own text for an error.
func clip(text string) string {
	if runes := []rune(text); len(runes) > 60 {
		return string(runes[:60]) + "…"
	}
	return text
}
