package check_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

func TestRules(t *testing.T) {
	for folder, files := range caseFiles(t) {
		t.Run(folder, func(t *testing.T) { runCases(t, files) })
	}
}

func runCases(t *testing.T, files []string) {
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			c := readCase(t, file)
			options := c.setUp(t)
			result, err := checker.Run(t.Context(), options)
			if err != nil {
				t.Fatal(err)
			}
			c.verify(t, result)
			examine(t, options, result)
		})
	}
}

func TestEveryRuleHasACaseAndANearMiss(t *testing.T) {
	named := map[string]bool{}
	for _, files := range caseFiles(t) {
		for _, file := range files {
			c := readCase(t, file)
			for _, verb := range []string{"want", "near"} {
				for _, args := range c.directives[verb] {
					named[verb+" "+args[0]] = true
				}
			}
		}
	}
	for _, rule := range check.Rules() {
		for _, verb := range []string{"want", "near"} {
			if !named[verb+" "+rule.ID] {
				t.Errorf("no case says %q; see rules/testdata/README.md", verb+" "+rule.ID)
			}
		}
	}
}

func (c *ruleCase) verify(t *testing.T, result *report.Report) {
	all := report.App{NotChecked: result.NotChecked}
	for _, a := range result.Apps {
		if a.Error != "" {
			t.Errorf("app %s: %s", a.Name, a.Error)
		}
		all.Findings, all.Silenced = append(all.Findings, a.Findings...), append(all.Silenced, a.Silenced...)
		all.Restarts, all.MayRestart = append(all.Restarts, a.Restarts...), append(all.MayRestart, a.MayRestart...)
		all.NotChecked = append(all.NotChecked, a.NotChecked...)
	}
	if len(result.Apps) == 0 {
		t.Error("no app was checked")
	}
	c.verifyFindings(t, "want", all.Findings)
	c.verifyFindings(t, "silenced", all.Silenced)
	c.verifyWorkloads(t, "restarts", all.Restarts)
	c.verifyWorkloads(t, "mayRestart", all.MayRestart)
	notChecked := strings.Join(all.NotChecked, "\n")
	for _, args := range c.directives["notChecked"] {
		if text := strings.Join(args, " "); !strings.Contains(notChecked, text) {
			t.Errorf("notChecked lacks %q", text)
		}
	}
	if strings.Contains(notChecked, "failed on this app's objects") {
		t.Error("a rule panicked")
	}
	whole := toJSON(t, result)
	for _, args := range c.directives["absent"] {
		if text := strings.Join(args, " "); strings.Contains(whole, strings.TrimSuffix(toJSON(t, text), "\"\n")[1:]) {
			t.Errorf("the report holds %q", text)
		}
	}
	if t.Failed() || testing.Verbose() {
		t.Log(toJSON(t, all))
	}
}

func toJSON(t *testing.T, value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func (c *ruleCase) verifyFindings(t *testing.T, verb string, findings []report.Finding) {
	wanted := make([]bool, len(findings))
	for _, args := range c.directives[verb] {
		if len(args) < 3 {
			t.Fatalf("%s takes a rule, a severity and an effect: %s", verb, args)
		}
		found := false
		for i, f := range findings {
			if matches(t, f, args) {
				found, wanted[i] = true, true
			}
		}
		if !found {
			t.Errorf("no finding for: %s %s", verb, strings.Join(args, " "))
		}
	}
	builtIn := check.Rules()
	for i, f := range findings {
		near := slices.ContainsFunc(c.directives["near"], func(args []string) bool { return args[0] == f.Rule })
		if !wanted[i] && (near || f.Severity != report.Info) {
			t.Errorf("not wanted: %s %s %s: %s", f.Rule, f.Severity, f.Effect, f.Message)
		}
		if slices.ContainsFunc(builtIn, func(r rules.Rule) bool { return r.ID == f.Rule && !slices.Contains(r.Effects, f.Effect) }) {
			t.Errorf("%s does not list the effect %s", f.Rule, f.Effect)
		}
	}
}

func matches(t *testing.T, f report.Finding, args []string) bool {
	o := options(t, args[3:], "kind", "name", "field", "cause", "at", "text", "fix", "old")
	var ref report.Ref
	if f.Resource != nil {
		ref = *f.Resource
	}
	text := strings.Join(slices.Concat([]string{f.Message, f.Reason}, f.Evidence, f.Advice), "\n")
	tests := map[string]func(string) bool{
		"kind":  func(s string) bool { return ref.Kind == s },
		"name":  func(s string) bool { return ref.Name == s },
		"field": func(s string) bool { return strings.Contains(f.Field, s) },
		"text":  func(s string) bool { return strings.Contains(text, s) },
		"fix":   func(s string) bool { return f.Fix != nil && f.Fix.Verified && strings.Contains(f.Fix.Patch, s) },
		"old":   func(string) bool { return !f.Introduced },
		"cause": func(s string) bool {
			return slices.ContainsFunc(f.Causes, func(c report.Cause) bool { return c.Path == s })
		},
		"at": func(s string) bool {
			return slices.ContainsFunc(f.Causes, func(c report.Cause) bool { return fmt.Sprintf("%s:%d", c.File, c.Line) == s })
		},
	}
	for key, values := range o {
		if slices.ContainsFunc(values, func(value string) bool { return !tests[key](value) }) {
			return false
		}
	}
	return f.Rule == args[0] && string(f.Severity) == args[1] && string(f.Effect) == args[2] && (f.Introduced || o["old"] != nil)
}

func (c *ruleCase) verifyWorkloads(t *testing.T, verb string, workloads []report.Workload) {
	if c.directives[verb] == nil {
		return
	}
	want := slices.DeleteFunc(slices.Concat(c.directives[verb]...), func(name string) bool { return name == "-" })
	var got []string
	for _, w := range workloads {
		got = append(got, w.Name)
	}
	slices.Sort(want)
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("%s is %v, want %v", verb, got, want)
	}
}
