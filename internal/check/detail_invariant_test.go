package check_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/report"
)

// examine returns a check's detail, having held it to what package detail promises and its report to that of Run.
func examine(t *testing.T, options check.Options, plain *report.Report) *detail.Detail {
	t.Helper()
	result, d, err := checker.Examine(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := toJSON(t, result), toJSON(t, plain); got != want {
		t.Fatalf("Examine reports\n%s\nand Run\n%s", got, want)
	}
	for i, a := range result.Apps {
		for j, r := range a.Resources {
			verifyResource(t, r, d.Apps[i].Resources[j])
		}
		verifyRestarts(t, a, d.Apps[i])
	}
	return d
}

func verifyResource(t *testing.T, r report.Resource, texts detail.Resource) {
	t.Helper()
	for _, text := range []*detail.Text{texts.Head, texts.Base, texts.Live, texts.Synced} {
		if text != nil {
			if _, err := yaml.YAMLToJSON([]byte(text.YAML)); err != nil {
				t.Errorf("%s: %v in\n%s", r.Ref, err, text.YAML)
			}
		}
	}
	removed := r.Change != nil && r.Change.Action == report.Removed
	if removed != (texts.Base != nil && texts.Head == nil) || !removed && texts.Head == nil && (r.Live == nil || r.Live.Action != report.Removed) {
		t.Fatalf("%s has head %v and base %v", r.Ref, texts.Head, texts.Base)
	}
	if r.Change != nil && r.Change.Action == report.Changed {
		verifyPair(t, r.Change, texts.Base, texts.Head)
	}
	if texts.Live != nil {
		verifyPair(t, r.Live, texts.Live, texts.Synced)
		if strings.Contains(texts.Live.YAML, "\n  managedFields:") || strings.Contains(texts.Live.YAML, "\n  resourceVersion:") {
			t.Errorf("%s shows bookkeeping:\n%s", r.Ref, texts.Live.YAML)
		}
	}
}

// verifyPair demands that each listed field differs, and that the texts are the same once those fields are taken out.
func verifyPair(t *testing.T, listed *report.Diff, before, after *detail.Text) {
	t.Helper()
	var paths []string
	for _, field := range listed.Fields {
		paths = append(paths, field.Path)
	}
	if len(listed.Summary) > 0 {
		paths = append(paths, "spec.versions")
	}
	for _, path := range paths {
		if one, two := linesOf(before, path), linesOf(after, path); one == two {
			t.Errorf("%s is %q on both sides of\n%s\n%s", path, one, before.YAML, after.YAML)
		}
	}
	rest := func(text *detail.Text) string {
		lines := strings.SplitAfter(text.YAML, "\n")
		for _, path := range paths {
			if span, ok := text.Fields[path]; ok {
				clear(lines[span.From-1 : span.To])
			}
		}
		return strings.Join(lines, "")
	}
	if one, two := rest(before), rest(after); one != two {
		t.Errorf("outside %q the texts differ:\n%s\n%s", paths, one, two)
	}
}

func linesOf(text *detail.Text, path string) string {
	span, ok := text.Fields[path]
	if !ok {
		return ""
	}
	return strings.Join(strings.Split(text.YAML, "\n")[span.From-1:span.To], "\n")
}

// verifyRestarts demands a reason for all that a rollout restarts, and none for what the report does not list.
func verifyRestarts(t *testing.T, a report.App, d detail.App) {
	t.Helper()
	has := func(list []report.Workload, w report.Workload) bool {
		return slices.ContainsFunc(list, func(other report.Workload) bool { return other.Kind == w.Kind && other.Name == w.Name })
	}
	for _, r := range d.Restarts {
		for _, w := range r.Rolls {
			if !r.Loop && !has(a.Restarts, w) {
				t.Errorf("%s rolls %s, which the report does not restart", r.Field, w.Name)
			}
		}
	}
	for i, f := range a.Findings {
		pictured := slices.ContainsFunc(d.Restarts, func(r detail.Restart) bool { return r.Finding == i })
		if !pictured && (f.Effect == report.RestartLoop && f.Severity != report.Info || f.Effect == report.Rollout && strings.Contains(f.Rule, "restart") || f.Rule == "sync/rollout") {
			t.Errorf("no restart goes with %s: %s", f.Rule, f.Message)
		}
		if f.Rule == "live/churn" && !slices.ContainsFunc(d.Timelines, func(line detail.Timeline) bool { return line.Finding == i && len(line.Flips) > 0 }) {
			t.Errorf("no timeline goes with %s", f.Message)
		}
	}
}
