package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
)

// blockSync returns the message that Argo CD shows in place of a comparison, or nil where the sync may go on.
func blockSync(app *report.App, failOn string) error {
	const mostShown = 3
	if failOn == "" || failOn == "never" {
		return nil
	}
	blocking := slices.DeleteFunc(slices.Clone(app.Findings), func(f report.Finding) bool { return !f.Severity.AtLeast(report.Severity(failOn)) })
	if len(blocking) == 0 {
		return nil
	}
	var lines []string
	for _, f := range blocking[:min(len(blocking), mostShown)] {
		line := fmt.Sprintf("%s %s: %.200s", f.Severity, f.Rule, f.Message)
		if len(f.Causes) > 0 {
			line += fmt.Sprintf(" (%.120s)", causePlace(f.Causes[0]))
		}
		lines = append(lines, line)
	}
	if len(blocking) > mostShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(blocking)-mostShown))
	}
	return errors.New(strings.Join(lines, "\n") + "\nfailOn: " + failOn + " blocks the sync; to accept a finding, lower its rule in .driftlens.yaml")
}

func causePlace(c report.Cause) string {
	place := c.File
	if c.Line > 0 {
		place += fmt.Sprint(":", c.Line)
	}
	if c.Repo != "" {
		place += " of " + c.Repo
	}
	if c.Path != "" && place != "" {
		return c.Path + " in " + place
	}
	return cmp.Or(c.Path, place)
}

// withReport adds the ConfigMap of findings. It names no revision or time, so that only a change of the findings
// makes it OutOfSync.
func withReport(objects []object.Object, app *report.App, name, namespace string) []object.Object {
	for _, o := range objects {
		namespace = cmp.Or(namespace, o.Namespace())
	}
	whole := report.Report{Apps: []report.App{*app}}
	return append(objects, object.Object{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": map[string]any{
			"name": name, "namespace": cmp.Or(namespace, "default"),
			"labels": map[string]any{"app.kubernetes.io/name": "driftlens-report"},
		},
		"data": map[string]any{"verdict": string(whole.Judge()), "findings": findingsText(app)},
	})
}

// maxReportBytes bounds the report as JSON: a client-side apply copies it into an annotation, which holds 256 KiB.
const maxReportBytes = 64 << 10

// findingsText lists the findings, worst first, and then what was not checked, as far as they fit.
func findingsText(app *report.App) string {
	var entries []string
	for _, f := range app.Findings {
		lines := []string{fmt.Sprintf("%s %s (%s): %s", f.Severity, f.Rule, f.Effect, f.Message)}
		for _, c := range f.Causes {
			lines = append(lines, "  cause: "+causePlace(c))
		}
		for _, text := range f.Evidence {
			lines = append(lines, "  why: "+text)
		}
		for _, text := range f.Advice {
			lines = append(lines, "  do: "+text)
		}
		for i, line := range lines {
			lines[i] = strings.TrimRight(printable(fmt.Sprintf("%.600s", line)), " ")
		}
		entries = append(entries, strings.Join(lines, "\n")+"\n")
	}
	if len(entries) == 0 {
		entries = []string{"No findings.\n"}
	}
	for _, reason := range app.NotChecked {
		entries = append(entries, "not checked: "+printable(reason)+"\n")
	}
	size := 0
	for i, entry := range entries {
		if size += len(object.Text([]any{entry})); size > maxReportBytes {
			entries = append(entries[:i], fmt.Sprintf("%d more do not fit here; `driftlens check` lists all.\n", len(entries)-i))
			break
		}
	}
	return strings.Join(entries, "\n")
}
