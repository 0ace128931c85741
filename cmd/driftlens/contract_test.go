package main

import (
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestExitCodes(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		values  string
		verdict report.Verdict
		// codes are by --fail-on; "" leaves the flag out.
		codes map[string]int
	}{
		{soundValues, report.Pass, map[string]int{"": 0, "warning": 0}},
		{warningValues, report.Warn, map[string]int{"": 0, "warning": 1, "never": 0}},
		{errorValues, report.Fail, map[string]int{"": 1, "error": 1, "warning": 1, "never": 0}},
		{"replicas: [\n", report.Errored, map[string]int{"": 2, "never": 2}},
	} {
		t.Run(string(tc.verdict), func(t *testing.T) {
			repo := testenv.NewRepo(t, webApp("web", tc.values))
			for failOn, code := range tc.codes {
				args := []string{"check", "-o", "json"}
				if failOn != "" {
					args = append(args, "--fail-on", failOn)
				}
				out := driftlens(t, repo.Dir, args...).wantExit(code)
				if r := out.report(); r.Verdict != tc.verdict || r.SchemaVersion != 1 {
					t.Errorf("want the verdict %s from %s", tc.verdict, out)
				}
			}
		})
	}
}

func TestOnlyIntroducedFindingsCount(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, webApp("web", soundValues))
	testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": errorValues})
	out := driftlens(t, repo.Dir, "check", "--base", "main", "-o", "json").wantExit(1)
	if !out.finding("web", report.ApplyFails).Introduced {
		t.Errorf("want an introduced finding from %s", out)
	}

	repo.Commit(nil)
	testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": strings.Replace(errorValues, "web:2", "web:3", 1)})
	out = driftlens(t, repo.Dir, "check", "--base", "main", "-o", "json").wantExit(0)
	if out.finding("web", report.ApplyFails).Introduced {
		t.Errorf("want a finding that the base has too from %s", out)
	}
}

func TestPipedOutputIsPlainAndRepeatable(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, mergeFiles(webApp("web", errorValues), webApp("shop", warningValues)))
	for _, format := range []string{"text", "json", "markdown", "sarif"} {
		t.Run(format, func(t *testing.T) {
			out := driftlens(t, repo.Dir, "check", "-o", format).wantExit(1)
			wantText(t, out.stdout, "values/web.yaml", "values/shop.yaml")
			if strings.ContainsAny(out.stdout+out.stderr, "\x1b\r") {
				t.Errorf("terminal codes in %s", out)
			}
			if again := driftlens(t, repo.Dir, "check", "-o", format); again.stdout != out.stdout {
				t.Errorf("two runs differ:\n%s\n%s", out, again)
			}
		})
	}
}
