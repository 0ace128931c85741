package check_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
)

// blockApp writes an Application of the chart in c, whose source ends in the given lines.
func blockApp(more string) string {
	source := strings.TrimSuffix(here, ", ") + "\npath: c\n" + more
	return strings.Replace(argoApp("db", "X"), "{X}", strings.ReplaceAll(strings.TrimSpace(source), "\n", "\n    "), 1)
}

func TestWhatIfThatUndoesTheChange(t *testing.T) {
	const inline = "helm:\n  values: |\n    mode: a\n"
	for name, base := range map[string]string{"one value": blockApp(inline), "all values": blockApp("")} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, scene{files: files{"app.yaml": base, "c/templates/m.yaml": settings("m", "x{{ .Values.mode }}")},
				change: files{"app.yaml": blockApp(inline + "    typo: 1")}}.stage(t).Options)
			edit := b.edit("app.yaml")
			edit.Edited = base
			r, d := b.whatIf(edit)
			if len(r.Apps) != 1 || len(r.Apps[0].Findings) > 0 || len(d.WhatIf.Cleared) != 1 || len(d.Apps[0].Files) != 1 || textOf(t, d, edit.Name) != base {
				t.Fatalf("got %s", asJSON(t, r, d))
			}
			testenv.Run(t, b.options.Location, d.WhatIf.Patch, "git", "apply", "--check")
		})
	}
}

func TestWhatIfClearsOnlyWhatIsGone(t *testing.T) {
	chart := files{"c/templates/m.yaml": settings("m", "x{{ .Values.mode }}"), "v.yaml": "mode: a\ntypo: 1\n"}
	plain := merged(chart, files{"app.yaml": blockApp("helm:\n  valueFiles: [/v.yaml]\n  parameters: [{name: mode, value: a}]")})
	nested := merged(chart, files{"app.yaml": chartApp("root", "root", "valueFiles: [/root.yaml]"), "root.yaml": "size: 1\n",
		"root/templates/db.yaml": "# {{ required `a size` .Values.size }}\n" + chartApp("db", "c", "valueFiles: [/v.yaml]")})
	for name, c := range map[string]struct {
		files          files
		file, old, now string
	}{
		"a parent that breaks":       {nested, "root.yaml", "size: 1", "size: null"},
		"an Application that breaks": {plain, "app.yaml", "[{name: mode, value: a}]", "{mode: a}"},
		"a silenced finding":         {plain, "v.yaml", "typo: 1", "typo: 1 # driftlens:ignore values/unread kept for a script"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, scene{files: c.files}.stage(t).Options)
			r, d := b.whatIf(b.edit(c.file, c.old, c.now))
			if r.Apps[0].Error == "" && len(r.Apps[0].Silenced) == 0 {
				t.Errorf("the edit did nothing: %s", asJSON(t, r))
			}
			if len(b.report.Apps[0].Findings) == 0 || len(d.WhatIf.Cleared) > 0 || len(d.Apps[0].Files) == 0 || !strings.Contains(textOf(t, d, c.file), c.now) {
				t.Errorf("got %s", asJSON(t, r, d))
			}
		})
	}
}

func TestWhatIfNamesWhatStandInsHide(t *testing.T) {
	b := newBench(t, scene{files: files{"app.yaml": chartApp("db", "c", "valueFiles: [/v.yaml]"), "v.yaml": "typo: 1\npassword: 1234.10\n", "c/values.yaml": "password: ''\n",
		"c/templates/s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ quote .Values.password }}}}"}}.stage(t).Options)
	r, _ := b.whatIf(b.edit("v.yaml", "typo: 1\n", ""))
	if !strings.Contains(asJSON(t, b.report), "values/misread") || !strings.Contains(asJSON(t, r), "values/misread") {
		t.Errorf("got %s\nthen %s", asJSON(t, b.report), asJSON(t, r))
	}
}

const pluginParameters = `plugin:
  name: driftlens
  parameters:
  - name: valueFiles
    array: [/v.yaml]
  - name: values
    string: |
      word: walrus
      size: 1
  - name: set
    map:
      pin: zq7
      seed: ferret
      tier: low
`

func TestWhatIfOfAPluginsSource(t *testing.T) {
	b := newBench(t, scene{files: files{"app.yaml": blockApp(pluginParameters), "v.yaml": "note: plain\n",
		"c/templates/s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ .Values.word }}, b: {{ .Values.pin }}, c: {{ .Values.seed }}}}",
		"c/templates/m.yaml": settings("m", "{{ tpl .Values.note . }}-{{ .Values.size }}-{{ .Values.tier }}")}}.stage(t).Options)
	r, d := b.whatIf(b.edit("v.yaml", "plain", "'{{ list (hasPrefix `wal` .Values.word) (hasSuffix `q7` .Values.pin) (hasPrefix `fer` .Values.seed) | join `-` }}'"), b.edit("app.yaml", "size: 1", "size: 7", "low", "high"))
	all := strings.ToLower(asJSON(t, b.report, b.detail, r, d))
	if !strings.Contains(all, "false-false-false-7-high") || slices.ContainsFunc([]string{"walrus", "zq7", "ferret"}, func(s string) bool { return strings.Contains(all, s) }) {
		t.Errorf("got %s", all)
	}
	testenv.Run(t, b.options.Location, d.WhatIf.Patch, "git", "apply", "--check")
	if _, _, err := b.checker.WhatIf(t.Context(), b.options, []check.FileEdit{b.edit("app.yaml", "/v.yaml", "/app.yaml")}); err == nil {
		t.Error("the edit chose another values file")
	}
}

func TestDetailOfWhatIsNotRendered(t *testing.T) {
	const optional = "{{ with .Values.db.word }}{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ . }}}}{{ end }}"
	app := files{"app.yaml": chartApp("db", "c", "valueFiles: [/v.yaml]"), "c/templates/m.yaml": settings("m", "x{{ .Values.db.enabled }}{{ .Values.db.host }}")}
	detailScenes(t, map[string]scene{
		"an untouched child of the plugin": {files: files{"root.yaml": argoApp("root", here+"path: apps"), "apps/db.yaml": blockApp(pluginParameters), "v.yaml": "a: 1\n", "c/templates/a.yaml": secretTemplate},
			change: files{"apps/m.yaml": settings("m", "x")}, want: []string{"head db: … string: <masked>"}, not: []string{"walrus", "ferret", "zq7"}},
		"a key written twice":          {files: merged(app, files{"v.yaml": "db:\n  host: a\n  enabled: false\ndb:\n  enabeld: true\n"}), want: []string{"ignored v.yaml:1-3", "ignored v.yaml:5-5"}},
		"an anchor in the first block": {files: merged(app, files{"v.yaml": "db:\n  host: &h a\n  enabled: false\ndb:\n  host: *h\n"}), not: []string{"ignored"}},
		"a secret in the first block": {files: merged(app, files{"c/templates/s.yaml": optional, "v.yaml": "db:\n  word: walrus\ndb:\n  host: a\n"}),
			want: []string{"v.yaml:2   word: stand-in"}, not: []string{"walrus"}},
	})
}

func TestPastedSecretsInEverySpelling(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, withCharts(files{"c/values.yaml": "db: {}\nbackup: {}\n", "c/templates/m.yaml": settings("m", "x{{ .Values.mode }}"),
		"c/templates/s.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: {{ quote .Values.db.word }}}}",
		"c/templates/b.yaml": "{{ if .Values.backup.enabled }}{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {a: {{ .Values.backup.id }}}}{{ end }}"}))
	var wide strings.Builder
	for _, c := range "db:\r\n  word: zq7\r\n" {
		wide.WriteString(string(c) + "\x00")
	}
	checker := check.New(0, 0)
	defer checker.Close()
	for _, values := range []string{
		"db:\n  word: zq7\n", "db: {word: zq7, password: zq}\n", "db: {word: 97531}\n", "password: 97531\n", "x: &w zq7\ndb: {word: *w}\n", "x: &m {word: zq7}\ndb: {<<: *m}\n",
		"db:\n  word: |\n    zq7\n    zq8\n", "db:\n  word: >-\n    zq7\n    zq8\n", "db:\r\n  word: |\r\n    zq7\r\n    zq8\r\nmode: a\r\n", "\xff\xfe" + wide.String(), "\ufeffpassword: zq7",
		"db:\n  word: zq7\n    zq8\n", "db:\n  word: |\n    zq7: zq8\n", "x: &m {admin: zqzq}\npasswords: *m\n", "db: {word: zq7}\ndb: {word: zq8}\n", "db: {word: zq7}\ndb: {}\n", "mode: a\n---\ndb: {word: zq7}\n",
		"backup: {enabled: false, id: zq7-key}\n", "extra:\n- {kind: Secret, stringData: {a: zq7}}\n",
	} {
		options := check.Options{Chart: &check.Chart{Name: filepath.Join(dir, "c"), Inline: []byte(values)}}
		text, err := checker.StandIns(t.Context(), options)
		if err != nil || strings.Contains(string(text), "zq") || strings.Contains(string(text), "97531") || !strings.Contains(string(text), ": ") {
			t.Errorf("%q gave %q, %v", values, text, err)
		}
	}
}

func TestWhatIfPatchAtAFilesEnds(t *testing.T) {
	for name, c := range map[string]struct{ file, old, now string }{
		"before a byte order mark":  {"\ufeffmode: a\nsize: 1\n", "mode", "first: 1\nmode"},
		"after a lone secret":       {"password: hush-1\n", "\n", "\nmode: a\n"},
		"before a secret":           {"mode: a\npassword: hush-1\nsize: 1\n", "mode: a\n", "mode: a\nmore: 1\n"},
		"after a line without end":  {"password: hush-1\nmode: a", "mode: a", "mode: a\nmore: 1\n"},
		"the line after the secret": {"password: hush-1\nmode: a\n", "mode: a\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, scene{files: files{"app.yaml": chartApp("db", "c", "valueFiles: [/v.yaml]"), "v.yaml": c.file, "c/templates/m.yaml": settings("m", "x")}}.stage(t).Options)
			_, d := b.whatIf(b.edit("v.yaml", c.old, c.now))
			args := []string{"apply"}
			if strings.Contains(d.WhatIf.Remark, "--unidiff-zero") {
				args = append(args, "--unidiff-zero")
			}
			testenv.Run(t, b.options.Location, d.WhatIf.Patch, "git", args...)
			got, _ := os.ReadFile(filepath.Join(b.options.Location, "v.yaml"))
			if want := strings.Replace(strings.TrimPrefix(c.file, "\ufeff"), c.old, c.now, 1); strings.TrimPrefix(string(got), "\ufeff") != want {
				t.Errorf("%+v gave %q", d.WhatIf, got)
			}
		})
	}
}
