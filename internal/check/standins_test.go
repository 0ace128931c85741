package check

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestStandIns(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, testenv.Files{
		"Chart.yaml":         "apiVersion: v2\nname: db\nversion: 1.0.0\n",
		"values.schema.json": `{"properties": {"password": {"minLength": 20}, "mode": {"enum": ["single", "replicated"]}}}`,
		"templates/all.yaml": `apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  raw: {{ .Values.encoded }}
  bad: {{ .Values.notEncoded }}
stringData:
  uri: "db://{{ .Values.password }}@db/{{ .Values.mode }}?l={{ .Values.licence }}"
{{- if .Values.refuse }}{{ fail .Values.password }}{{ end }}
`,
	})
	values := "# the licence is AB-12-CD\npassword: correct-horse-battery-staple\nlicence: AB-12-CD\nmode: replicated\nencoded: aHVudGVyMg==\nnotEncoded: plain-9\ntypo: 1\n"
	checker := New(0, 0)
	defer checker.Close()
	options := func(values string) Options {
		return Options{Chart: &Chart{Name: dir, Release: "db", Inline: []byte(values)}}
	}
	text, err := checker.StandIns(t.Context(), options(values))
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{"horse", "AB-12", "aHVudGVyMg", "plain-9"} {
		if strings.Contains(string(text), secret) {
			t.Errorf("%s is in\n%s", secret, text)
		}
	}
	if want, got := chartFindings(t, checker, options(values)), chartFindings(t, checker, options(string(text))); len(want) < 2 || !slices.Equal(got, want) {
		t.Errorf("the findings are %v, and with stand-ins %v:\n%s", want, got, text)
	}
	for _, bad := range []string{values + "refuse: true\n", "password: *correct-horse\n", values + "---\n[correct-horse"} {
		if text, err := checker.StandIns(t.Context(), options(bad)); err == nil || text != nil || strings.Contains(err.Error(), "horse") {
			t.Errorf("%q gave %q, %v", bad, text, err)
		}
	}
}

func chartFindings(t *testing.T, checker *Checker, options Options) (out []string) {
	t.Helper()
	result, err := checker.Run(t.Context(), options)
	if err != nil || result.Apps[0].Error != "" {
		t.Fatal(err, result)
	}
	for _, f := range result.Apps[0].Findings {
		out = append(out, fmt.Sprint(f.Rule, f.Severity, f.Field))
		for _, cause := range f.Causes {
			out = append(out, fmt.Sprint(cause.File, cause.Line))
		}
	}
	return out
}

func TestStandInsKeepTheFindingsOfPerconaCharts(t *testing.T) {
	clone, checker := testenv.PerconaCharts(t), New(0, 0)
	defer checker.Close()
	for name, version := range map[string]string{"psmdb-db": "1.16.1", "pxc-db": "1.14.3", "pg-db": "2.3.5", "pg-operator": "1.4.0"} {
		tree, archive := "refs/tags/"+name+"-"+version+":charts/"+name, filepath.Join(t.TempDir(), name+".tgz")
		testenv.Run(t, clone, "", "git", "archive", "--format=tgz", "--prefix="+name+"/", "--output", archive, tree)
		values := testenv.Run(t, clone, "", "git", "show", tree+"/values.yaml") + "\nsystemUsers: {MONGODB_BACKUP_USER: backup, MONGODB_BACKUP_PASSWORD: Zq7-hunter2}\n"
		options := Options{Chart: &Chart{Name: archive, Inline: []byte(values)}}
		want := chartFindings(t, checker, options)
		text, err := checker.StandIns(t.Context(), options)
		if err != nil || strings.Contains(string(text), "hunter2") {
			t.Fatalf("%s: %v\n%s", name, err, text)
		}
		options.Chart.Inline = text
		if got := chartFindings(t, checker, options); !slices.Equal(got, want) {
			t.Errorf("%s: the findings are %v, and with stand-ins %v", name, want, got)
		}
	}
}
