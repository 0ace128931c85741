package check_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

// vault is an app with a secret in every place that an edit could reach. Each starts with hush.
func vault() files {
	return files{
		"apps/db.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: db, namespace: argocd}
spec:
  destination: {server: 'https://kubernetes.default.svc', namespace: shop}
  source:
    repoURL: ` + testenv.Origin + `
    path: db
    helm:
      valueFiles: [/values/common.yaml, /values/db.yaml]
      values: |
        inlineKey: hushinline
        size: 1
      parameters:
      - {name: apiToken, value: hush-parameter-4}
`,
		"values/common.yaml":  "licence: hush-common-2\npassword: hush-replaced-3\n",
		"values/db.yaml":      "note: plain\nfile: files/motd.txt\ndebug: false\ntypo: 1\nreplicas: 1\npassword: &pw hush-values-1\nmode: replicated\n",
		"db/values.yaml":      "adminPassword: hush-default-5\n",
		"db/values-prod.yaml": "seed: hush-unread-6\n",
		"db/files/key.txt":    "hush-file-7\n",
		"db/files/motd.txt":   "welcome\n",
		"db/templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ .Values.password | b64enc }}
  licence: {{ .Values.licence | b64enc }}
  inline: {{ .Values.inlineKey | b64enc }}
  key: {{ .Files.Get "files/key.txt" | b64enc }}
  written: ` + base64.StdEncoding.EncodeToString([]byte("hush-template-8")) + "\n",
		"db/templates/settings.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data:
  note: {{ tpl .Values.note . | quote }}
  file: {{ .Files.Get .Values.file | upper | quote }}
  mode: {{ .Values.mode }}-{{ .Values.size }}
{{- if .Values.debug }}
  debug: {{ list .Values.password .Values.adminPassword .Values.apiToken | join " " | upper }}
{{- end }}
`,
		"db/templates/deployment.yaml": strings.NewReplacer("replicas: 1", "replicas: {{ .Values.replicas }}", "    metadata: {labels: {app: db}}",
			`    metadata: {labels: {app: db}, annotations: {checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }} }}`).Replace(deployment("db", "db:1")),
	}
}

// bench is a first check, to be edited.
type bench struct {
	*testing.T
	checker *check.Checker
	options check.Options
	report  *report.Report
	detail  *detail.Detail
}

func newBench(t *testing.T, options check.Options) *bench {
	t.Helper()
	b := &bench{T: t, checker: check.New(0, 0), options: options}
	t.Cleanup(b.checker.Close)
	var err error
	if b.report, b.detail, err = b.checker.Examine(t.Context(), options); err != nil || b.report.Apps[0].Error != "" {
		t.Fatal(err, b.report)
	}
	return b
}

func textOf(t *testing.T, d *detail.Detail, name string) string {
	t.Helper()
	i := slices.IndexFunc(d.Files, func(f detail.File) bool { return f.Name == name })
	if i < 0 || !d.Files[i].Editable {
		t.Fatalf("%s is not editable in %+v", name, d.Files)
	}
	return d.Files[i].Text
}

func (b *bench) edit(name string, oldNew ...string) check.FileEdit {
	b.Helper()
	shown := textOf(b.T, b.detail, name)
	return check.FileEdit{Name: name, Shown: shown, Edited: strings.NewReplacer(oldNew...).Replace(strings.ReplaceAll(shown, "\r\n", "\n"))}
}

func (b *bench) whatIf(edits ...check.FileEdit) (*report.Report, *detail.Detail) {
	b.Helper()
	r, d, err := b.checker.WhatIf(b.Context(), b.options, edits)
	if err != nil {
		b.Fatal(err)
	}
	return r, d
}

func asJSON(t *testing.T, values ...any) string {
	t.Helper()
	data, err := json.Marshal(values)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// held is live state with real Secret data.
type held struct{ *live.State }

func (h held) Info(context.Context) (*live.State, error)            { return h.State, nil }
func (h held) Read(context.Context, live.Want) (*live.State, error) { return h.State, nil }

// deploy makes live state of what the options render, and adds a Secret that no app has.
func deploy(t *testing.T, options check.Options) *check.Live {
	t.Helper()
	checker := check.New(0, 0)
	defer checker.Close()
	var stream strings.Builder
	if _, err := checker.Render(t.Context(), options, &stream); err != nil {
		t.Fatal(err)
	}
	stream.WriteString("---\n{apiVersion: v1, kind: Secret, metadata: {name: other, namespace: shop}, data: {pin: aHVzaC1saXZlLTk=}}\n")
	contents := live.Contents{SecretsKnown: true}
	for _, doc := range object.Documents([]byte(stream.String())) {
		o, err := doc.Decode()
		if err != nil {
			t.Fatal(err)
		} else if o == nil {
			continue
		}
		if key := o.Key(); key.Name != "other" {
			o = o.With(fmt.Sprintf("db:%s/%s:shop/db", key.Group, key.Kind), "metadata", "annotations", object.TrackingID)
			o = o.With(object.Text(o)+"\n", "metadata", "annotations", object.LastApplied)
		}
		contents.Objects = append(contents.Objects, o)
	}
	return inCluster("cluster", held{live.New(contents)})
}

func TestWhatIfWithoutAnEditIsThePlainCheck(t *testing.T) {
	values := vault()["values/db.yaml"]
	for name, change := range map[string]files{
		"no base":      nil,
		"other change": {"values/db.yaml": "oldToken: hush-new-0\n" + strings.Replace(values, "replicas: 1", "replicas: 2", 1)},
		"new password": {"values/db.yaml": strings.Replace(values, "values-1", "values-11", 1)},
	} {
		for _, withLive := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " live ", withLive), func(t *testing.T) {
				options := scene{files: vault(), change: change}.stage(t).Options
				if withLive {
					options.Live = deploy(t, scene{files: vault()}.stage(t).Options)
				}
				b := newBench(t, options)
				r, d := b.whatIf(b.edit("values/db.yaml"))
				if got, want := asJSON(t, r, d.Files), asJSON(t, b.report, b.detail.Files); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
				if restarts := len(r.Apps[0].Restarts) > 0; restarts != (name == "new password") || asJSON(t, d.WhatIf) != `[{"patch":""}]` {
					t.Errorf("restarts: %t, with %+v", restarts, d.WhatIf)
				}
			})
		}
	}
}

func TestWhatIfRevealsNoSecret(t *testing.T) {
	// Two repositories differ in their secrets alone, so any difference between their results would tell of one.
	var benches []*bench
	for _, word := range []string{"hush", "mute"} {
		content := vault()
		for name, text := range content {
			content[name] = strings.NewReplacer("hush", word, "aHVzaC", base64.StdEncoding.EncodeToString([]byte(word + "-"))[:6]).Replace(text)
		}
		options := scene{files: content, change: files{"values/db.yaml": content["values/db.yaml"] + "more: 1\n"}}.stage(t).Options
		options.Live = deploy(t, options)
		benches = append(benches, newBench(t, options))
	}
	note := func(text string) []string { return []string{"note: plain", "note: " + text} }
	for name, oldNew := range map[string][]string{
		"tpl":          note(`'{{ omit .Values "note" | toJson | upper }}'`),
		"in pieces":    note(`'{{ range list .Values.password .Values.licence .Values.inlineKey .Values.apiToken .Values.adminPassword }}{{ trunc 3 . }} {{ end }}'`),
		"yes or no":    note(`'{{ if hasPrefix "h" .Values.licence }}yes{{ end }}'`),
		"failure":      note(`'{{ fail (upper .Values.adminPassword) }}'`),
		"all files":    note(`'{{ (.Files.Glob "**").AsConfig | upper }}'`),
		"template":     note(`'{{ include (print .Template.BasePath "/secret.yaml") . | upper }}'`),
		"secret file":  {"files/motd.txt", "files/key.txt"},
		"unread file":  {"files/motd.txt", "values-prod.yaml"},
		"defaults":     {"files/motd.txt", "values.yaml"},
		"switch":       {"debug: false", "debug: true"},
		"anchor":       {"mode: replicated", "mode: *pw"},
		"guess":        {"password: &pw ", "password: hush-values-1 # "},
		"guess a mask": note("hush-values-1 hush-common-2 hush-live-9 hush-template-8"),
	} {
		t.Run(name, func(t *testing.T) {
			var results []string
			for _, b := range benches {
				r, d := b.whatIf(b.edit("values/db.yaml", oldNew...))
				r.Repo, r.Revision, r.Base = "", "", ""
				results = append(results, asJSON(t, r, d))
			}
			if results[0] != results[1] {
				t.Errorf("the secrets make a difference:\n%s\n%s", results[0], results[1])
			}
			if failed := strings.Contains(results[0], `"error":"`); failed != (name == "failure") {
				t.Errorf("the edit was not rendered: %s", results[0])
			}
		})
	}
}

func TestWhatIfHidesWhatAGeneratorReads(t *testing.T) {
	content := merged(vault(), files{"envs/one.yaml": "pass: hush-generated-1\n", "apps/db.yaml": `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set, namespace: argocd}
spec:
  generators:
  - git: {repoURL: ` + testenv.Origin + `, revision: HEAD, files: [{path: envs/one.yaml}]}
  template:
    metadata: {name: db}
    spec:
      destination: {name: in-cluster, namespace: shop}
      source:
        repoURL: ` + testenv.Origin + `
        path: db
        helm:
          valueFiles: [/values/common.yaml, /values/db.yaml]
          parameters: [{name: inlineKey, value: '{{pass}}'}]
`})
	b := newBench(t, scene{files: content}.stage(t).Options)
	r, d := b.whatIf(b.edit("values/db.yaml", "note: plain", "note: '{{ upper .Values.inlineKey }}'"))
	if all := asJSON(t, r, d); strings.Contains(all, "HUSH") || r.Apps[0].Error != "" {
		t.Errorf("got %s", all)
	}
}

func TestWhatIfRefuses(t *testing.T) {
	content := merged(vault(), files{
		"apps/root.yaml":            argoApp("root", here+"path: root, helm: {valueFiles: [/values/root.yaml]}"),
		"values/root.yaml":          "folder: web\n",
		"root/templates/child.yaml": argoApp("web", here+"path: {{ .Values.folder }} "),
		"web/settings.yaml":         settings("web", "a"),
	})
	b := newBench(t, scene{files: content}.stage(t).Options)
	moved := b.edit("values/db.yaml")
	moved.Shown += "old: 1\n"
	for want, edit := range map[string]check.FileEdit{
		"db/templates/secret.yaml is not a file": {Name: "db/templates/secret.yaml", Edited: "a: 1\n"},
		"the branch has moved":                   moved,
		"values/db.yaml:3":                       b.edit("values/db.yaml", "debug: false", "debug: a: b"),
		"apps/db.yaml:13":                        b.edit("apps/db.yaml", "size: 1", "size: a: b"),
		"only the inline values":                 b.edit("apps/db.yaml", "/values/common.yaml", "/db/values-prod.yaml"),
		"of an Application":                      b.edit("apps/db.yaml", "namespace: shop", "namespace: bank"),
		"Application web":                        b.edit("values/root.yaml", "web", "db"),
	} {
		if _, _, err := b.checker.WhatIf(t.Context(), b.options, []check.FileEdit{edit}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if r, d := b.whatIf(b.edit("apps/db.yaml", "size: 1", "size: 7")); !strings.Contains(asJSON(t, r, d), "replicated-7") {
		t.Errorf("inline values did not change: %s", asJSON(t, r, d))
	}
}

func TestWhatIfPatchAndSecondEdit(t *testing.T) {
	for _, end := range []string{"\n", "\r\n"} {
		content := vault()
		content["values/db.yaml"] = strings.ReplaceAll(content["values/db.yaml"], "\n", end)
		b := newBench(t, scene{files: content}.stage(t).Options)
		edit := b.edit("values/db.yaml", "typo: 1\n", "", "mode: replicated\n", "mode: replicated\nadminPassword: typed-now-1\n")
		for round := range 2 {
			r, d := b.whatIf(edit)
			if all := asJSON(t, r, d); strings.Contains(all, "typed-now") || strings.Contains(all, "hush") {
				t.Errorf("a secret is in %s", all)
			}
			if w := d.WhatIf; len(w.Cleared) != 1 || len(w.Gained) > 0 || !strings.Contains(w.Remark, "values/db.yaml:7") || strings.Contains(w.Patch, "stand") {
				t.Errorf("round %d gave %+v", round, w)
			}
			text := textOf(t, d, edit.Name)
			if round == 0 {
				edit.Edited = strings.Replace(text, "note: plain", "note: again", 1)
				continue
			}
			testenv.Run(t, b.options.Location, d.WhatIf.Patch, "git", "apply")
			want := strings.NewReplacer("typo: 1"+end, "", "plain", "again").Replace(content[edit.Name])
			if got, _ := os.ReadFile(filepath.Join(b.options.Location, edit.Name)); string(got) != want {
				t.Errorf("the patch gave %q", got)
			}
		}
	}
}

func TestWhatIfKeepsToAChartsSchema(t *testing.T) {
	content := merged(vault(), files{
		"db/values.schema.json":    `{"properties": {"password": {"pattern": "[_!]|^hush"}, "mode": {"enum": ["single", "replicated"]}}}`,
		"db/templates/secret.yaml": vault()["db/templates/secret.yaml"] + "  mode: {{ .Values.mode | b64enc }}\n",
	})
	b := newBench(t, scene{files: content}.stage(t).Options)
	if r, d := b.whatIf(b.edit("values/db.yaml", "typo: 1\n", "")); r.Apps[0].Error != "" || len(d.WhatIf.Cleared) != 1 {
		t.Errorf("got %s", asJSON(t, r, d.WhatIf))
	}
}

func TestWhatIfOfPastedValues(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, withCharts(vault()))
	values := vault()["values/db.yaml"] + "licence: hush-common-2\ninlineKey: hushinline\n"
	b := newBench(t, check.Options{Chart: &check.Chart{Name: filepath.Join(dir, "db"), Inline: []byte(values), Set: []string{"apiToken=hush-parameter-4"}}})
	r, d := b.whatIf(b.edit("values.yaml", "typo: 1\n", "", "debug: false", "debug: true"))
	if all := asJSON(t, r, d); strings.Contains(strings.ToLower(all), "hush") || len(d.WhatIf.Cleared) != 1 {
		t.Errorf("got %s", all)
	}
	r, d = b.whatIf(b.edit("values.yaml", "note: plain", "note: '{{ fail }}'"))
	if r.Apps[0].Error == "" || len(d.WhatIf.Cleared) > 0 || len(d.Apps[0].Files) == 0 || !strings.Contains(textOf(t, d, "values.yaml"), "{{ fail }}") {
		t.Errorf("an edit that breaks the render gave %s", asJSON(t, r, d))
	}
}

func TestWhatIfClearsTheDemosFinding(t *testing.T) {
	content := files{}
	demo := os.DirFS("../../examples/demo")
	if err := fs.WalkDir(demo, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(demo, name)
		content[name] = string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	snapshot, err := os.ReadFile("../../examples/demo-snapshot.yaml")
	if err != nil {
		t.Fatal(err)
	}
	b := newBench(t, scene{files: content, live: string(snapshot)}.stage(t).Options)
	if r, _ := b.whatIf(); asJSON(t, r) != asJSON(t, b.report) {
		t.Errorf("without an edit, got %s\nwant %s", asJSON(t, r), asJSON(t, b.report))
	}
	_, d := b.whatIf(b.edit("values/psmdb-db.yaml", "tls:\n  issuerConf:\n    name: company-ca\n    kind: ClusterIssuer\n    group: cert-manager.io\n", ""))
	var cleared []string
	for _, f := range d.WhatIf.Cleared {
		cleared = append(cleared, f.Rule)
	}
	if !slices.Equal(cleared, []string{"psmdb/issuer-panic", "psmdb/issuer-loop"}) {
		t.Errorf("got %+v", d.WhatIf)
	}
	testenv.Run(t, b.options.Location, d.WhatIf.Patch, "git", "apply", "--check")
}
