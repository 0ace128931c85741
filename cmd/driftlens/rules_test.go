package main

import (
	"os"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
)

func TestRuleReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	written, err := os.ReadFile("../../docs/rules.md")
	if err != nil || string(written) != driftlens(t, ".", "rules", "-o", "markdown").wantExit(0).stdout {
		t.Errorf("docs/rules.md is stale; run: %s", rewriteReference)
	}
}

func TestEveryRuleIsListedAndExplained(t *testing.T) {
	t.Parallel()
	table := driftlens(t, ".", "rules").wantExit(0).stdout
	for _, rule := range check.Rules() {
		if rule.Summary == "" || rule.Doc == "" || rule.Remedy == "" || len(rule.Effects) == 0 {
			t.Errorf("%s lacks a summary, doc, remedy or effect", rule.ID)
		}
		if n := strings.Count(table, "\n"+rule.ID+" "); n != 1 {
			t.Errorf("%s is listed %d times", rule.ID, n)
		}
		page, err := describeRules("text", rule.ID)
		if err != nil || !strings.Contains(strings.Join(strings.Fields(page), " "), strings.Join(strings.Fields(rule.Remedy), " ")) {
			t.Errorf("the page of %s lacks its remedy: %v\n%s", rule.ID, err, page)
		}
	}
}

func TestRulesAndPolicyRefuseBadInput(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"policy.yaml":      "rules:\n  values/unraed: off\n",
	})
	for args, want := range map[string]string{
		"rules values/unraed":                      "did you mean values/unread?",
		"rules custom/ours":                        ".driftlens.yaml",
		"rules -o json":                            "text or markdown",
		"check --chart chart --config policy.yaml": `policy.yaml:2: there is no rule "values/unraed"; did you mean values/unread?`,
		"check --chart chart --config none.yaml":   "--config: none.yaml does not exist",
		"check --policy-from-base":                 "goes with --base",
	} {
		if o := driftlens(t, dir, strings.Fields(args)...).wantExit(2); !strings.Contains(o.stderr, want) {
			t.Errorf("want %q from %s", want, o)
		}
	}
}
