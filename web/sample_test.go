package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

// sample is a check in which every text from a repository is name. Each app has one object of so many lines.
// Its middle line changes, its second has a hidden difference, and a value sets its last.
func sample(name string, apps, lines int) page.Check {
	cause := report.Cause{Path: name, Role: "value", File: name, Line: 2, Text: "size: 5 # " + name}
	ref, workload := report.Ref{Kind: name, Namespace: name, Name: name}, report.Workload{Kind: name, Name: name, Note: name, Pods: 3}
	text := func(value string) *detail.Text {
		var yaml strings.Builder
		for line := 1; line <= lines; line++ {
			if line == 2 || line == lines/2 {
				fmt.Fprintf(&yaml, "field%d: %s %s\n", line, value, name)
			} else {
				fmt.Fprintf(&yaml, "field%d: %s\n", line, name)
			}
		}
		span := func(line int) detail.Span { return detail.Span{From: line, To: line} }
		return &detail.Text{YAML: yaml.String(), Fields: map[string]detail.Span{"hidden": span(2), name: span(lines / 2), "last": span(lines)}}
	}
	c := page.Check{
		Check:  store.Check{ID: "id", Status: store.Done, Request: store.Request{Repo: name, Ref: name, Pull: &store.Pull{Title: name, URL: name, Project: name}}},
		Report: &report.Report{Verdict: report.Fail, Repo: name, Base: name, NotChecked: []string{name}, Unaffected: []string{name}},
		Detail: &detail.Detail{Files: []detail.File{{Name: name, Text: "other: 1\n" + cause.Text + "\n" + strings.Repeat("more: values\n", 100), Editable: true}}},
	}
	c.Check.Verdict = "fail"
	for i := range apps {
		c.Report.Apps = append(c.Report.Apps, report.App{
			Name: fmt.Sprint(name, i), Namespace: name, Restarts: []report.Workload{workload}, NotChecked: []string{name},
			Findings: []report.Finding{{
				Rule: name, Severity: report.Error, Effect: report.Effect(name), Message: name, Introduced: true, Resource: &ref, Field: name,
				Causes: []report.Cause{cause}, Evidence: []string{name}, Advice: []string{name}, Links: []string{name, "javascript:alert(1)"},
				Fix: &report.Fix{Summary: name, Patch: "+" + name + "\r\n"},
			}},
			Resources: []report.Resource{{Ref: ref, Change: &report.Diff{Action: report.Changed, Fields: []report.Field{
				{Path: name, Before: "3", After: "5", Manager: name, Causes: []report.Cause{cause}}, {Path: "hidden", Before: "3", After: "5", Hidden: true},
			}}}},
		})
		c.Detail.Apps = append(c.Detail.Apps, detail.App{
			Files: []int{0}, Resources: []detail.Resource{{Base: text("3"), Head: text("5")}},
			Links:    []detail.Link{{Line: 1, Fields: []detail.Field{{Path: "last"}}}},
			Ignored:  []detail.Ignored{{Span: detail.Span{From: 3, To: 3}, Why: name}},
			Restarts: []detail.Restart{{Causes: []report.Cause{cause}, Resource: ref, Field: name, Rolls: []report.Workload{workload}}},
		})
	}
	return c
}

// serve returns the URL of the check's page.
func serve(t *testing.T, c page.Check) string {
	mux := http.NewServeMux()
	mux.Handle("/assets/", Assets())
	mux.HandleFunc("/file", func(w http.ResponseWriter, _ *http.Request) {
		if err := WriteFile(w, c.Report, c.Detail); err != nil {
			t.Error(err)
		}
	})
	mux.HandleFunc("/favicon.ico", func(http.ResponseWriter, *http.Request) {})
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	for pattern, choose := range map[string]func(*http.Request) page.Page{
		"/{$}": func(*http.Request) page.Page {
			return page.Home{Checks: []store.Check{c.Check}, Form: c.Check.Request, Refusal: c.Check.Repo}
		},
		"/checks/id":            func(*http.Request) page.Page { return c },
		"/checks/id/apps/{app}": func(r *http.Request) page.Page { return page.App{Check: c, Index: number(r.PathValue("app"))} },
		"/checks/id/apps/0/resources/0": func(r *http.Request) page.Page {
			return page.Lines{App: page.App{Check: c}, View: r.FormValue("view"), From: number(r.FormValue("from")), To: number(r.FormValue("to")), Bare: r.FormValue("bare") != ""}
		},
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", Policy)
			if err := Write(w, choose(r)); errors.Is(err, page.ErrNotFound) {
				t.Errorf("%s: %v", r.URL, err)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/checks/id"
}
