package check_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestPolicyCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/policy/*.txtar")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	runCases(t, files)
}

const misspelt = `app web path=chart values=prod.yaml
-- chart/templates/config.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {a: "{{ .Values.level }}"}}
-- prod.yaml --
unknown: 1
-- base/prod.yaml --
level: 1
-- base/.driftlens.yaml --
rules: {values/unread: error}
-- .driftlens.yaml --
rules: {values/unread: off}
-- apps/.driftlens.yml --
overrides: [{paths: web.yaml, rules: {values/*: warning}}]
`

func TestWhichPolicyIsRead(t *testing.T) {
	base := parseCase(t, txtar.Parse([]byte(misspelt))).setUp(t)
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"empty.yaml": "", "strict.yaml": "rules: {values/unread: error}", "silenced.yaml": "unknown: 1 # driftlens:ignore values/unread on purpose\n",
	})
	chart := func(values, config string) func(*check.Options) {
		return func(o *check.Options) {
			o.Base, o.Config, o.Chart = "", config, &check.Chart{Name: o.Location + "/chart", Values: []string{values}}
		}
	}
	for name, c := range map[string]struct {
		change func(*check.Options)
		want   report.Verdict
	}{
		"head's":                {func(*check.Options) {}, report.Pass},
		"base's":                {func(o *check.Options) { o.PolicyFromBase = true }, report.Fail},
		"a subfolder's":         {func(o *check.Options) { o.Location += "/apps" }, report.Warn},
		"a named one":           {func(o *check.Options) { o.Config = dir + "/empty.yaml" }, report.Warn},
		"none for a chart":      {chart(base.Location+"/prod.yaml", ""), report.Warn},
		"named for a chart":     {chart(base.Location+"/prod.yaml", dir+"/strict.yaml"), report.Fail},
		"a comment for a chart": {chart(dir+"/silenced.yaml", dir+"/strict.yaml"), report.Pass},
	} {
		o := base
		c.change(&o)
		if result, err := checker.Run(t.Context(), o); err != nil || result.Verdict != c.want {
			t.Errorf("%s: want %s, got %v %s", name, c.want, err, toJSON(t, result))
		}
	}
	if err := os.WriteFile(base.Location+"/.driftlens.yaml", []byte("\nruels: {}"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := checker.Run(t.Context(), base); err == nil || !strings.HasPrefix(err.Error(), ".driftlens.yaml:2: ") {
		t.Errorf("a broken policy gave %v", err)
	}
}
