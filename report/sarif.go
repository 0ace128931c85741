package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// node is a JSON object of a SARIF log.
type node = map[string]any

// WriteSARIF writes the findings as a SARIF 2.1.0 log.
func (r *Report) WriteSARIF(w io.Writer) error {
	results, notifications, rules := []node{}, []node{}, map[string]bool{}
	for _, a := range r.Apps {
		for i, f := range slices.Concat(a.Findings, a.Silenced) {
			result := r.sarifResult(a, f)
			if i >= len(a.Findings) {
				result["suppressions"] = []node{{"kind": "inSource", "justification": f.Reason}}
			}
			results, rules[f.Rule] = append(results, result), true
		}
		if a.Error != "" {
			notifications = append(notifications, notification("error", a.Name+" could not be checked: "+a.Error))
		}
		for _, gap := range a.gaps() {
			notifications = append(notifications, notification("note", a.Name+": not checked: "+gap))
		}
	}
	for _, gap := range r.NotChecked {
		notifications = append(notifications, notification("note", "not checked: "+gap))
	}
	descriptors := []node{}
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		descriptors = append(descriptors, node{"id": id, "help": node{"text": "Run: driftlens rules " + id}})
	}
	return encode(w, node{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []node{{
			"tool":        node{"driver": node{"name": "driftlens", "rules": descriptors}},
			"invocations": []node{{"executionSuccessful": r.verdict() != Errored, "toolExecutionNotifications": notifications}},
			"results":     results,
		}},
	})
}

func notification(level, text string) node { return node{"level": level, "message": message(text)} }

// message escapes brackets, which SARIF reads as a link.
func message(text string) node {
	return node{"text": strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`).Replace(text)}
}

func (r *Report) sarifResult(a App, f Finding) node {
	text := slices.Concat([]string{a.Name + ": " + f.Message}, f.Evidence, f.Advice)
	properties := node{"app": a.Name, "effect": f.Effect}
	if f.Fix != nil {
		text, properties["fix"] = append(text, "Fix: "+f.Fix.Summary), f.Fix
	}
	// The fingerprint has no line number, so that a finding stays the same one when its line moves.
	identity := slices.Concat([]string{a.Name, f.Rule, string(f.Effect), f.subject()}, each(f.Causes, func(c Cause) string { return c.Path }))
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	result := node{
		"ruleId":              f.Rule,
		"level":               cmp.Or(map[Severity]string{Error: "error", Warning: "warning"}[f.Severity], "note"),
		"message":             message(strings.Join(text, "\n")),
		"partialFingerprints": node{"driftlens/v1": hex.EncodeToString(sum[:16])},
		"suppressions":        []node{},
		"properties":          properties,
	}
	if !f.Introduced {
		result["baselineState"] = "unchanged"
	} else if r.Base != "" {
		result["baselineState"] = "new"
	}
	if places := sarifLocations(a, f); len(places) > 0 {
		result["locations"] = places[:1]
		for i, place := range places[1:] {
			place["id"] = i + 1
		}
		if len(places) > 1 {
			result["relatedLocations"] = places[1:]
		}
	}
	return result
}

// sarifLocations lists the causes that lie in this repository, those with a line first, or else the Application.
func sarifLocations(a App, f Finding) []node {
	causes := slices.DeleteFunc(slices.Clone(f.Causes), func(c Cause) bool { return c.File == "" || c.Repo != "" })
	slices.SortStableFunc(causes, func(a, b Cause) int { return min(b.Line, 1) - min(a.Line, 1) })
	if len(causes) == 0 && a.File != "" {
		causes = []Cause{{Role: "application", File: a.File, Line: a.Line}}
	}
	var places []node
	for _, c := range causes {
		physical := node{"artifactLocation": node{"uri": (&url.URL{Path: c.File}).String()}}
		if c.Line > 0 {
			physical["region"] = node{"startLine": c.Line}
		}
		places = append(places, node{"physicalLocation": physical, "message": message(c.meaning())})
	}
	return places
}
