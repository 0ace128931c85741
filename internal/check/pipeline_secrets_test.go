package check_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
)

// secretTemplate takes a value that is not named like a password into a Secret, a URL and a checksum.
const secretTemplate = `{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}}, data: {a: {{ b64enc .Values.word }}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  url: https://db.example.com/?x={{ .Values.word }}
  sum: {{ sha256sum .Values.word }}
`

// TestNoSecretReachesAReport changes the word SECRET in each repository from one secret to another.
func TestNoSecretReachesAReport(t *testing.T) {
	const before, after = "walrus71", "ferret93"
	helm := func(options string, more files) files {
		return merged(files{"apps/db.yaml": argoApp("db", here+"path: c, helm: {"+options+"}"), "c/templates/all.yaml": secretTemplate}, more)
	}
	folder := func(more files) files {
		return merged(files{"app.yaml": argoApp("db", here+"path: k"), "k/web.yaml": deployment("web", "web:1")}, more)
	}
	generator := func(entry string, more files) files {
		return folder(merged(more, files{"k/kustomization.yaml": "resources: [web.yaml]\nsecretGenerator:\n- name: s\n  " + entry + "\n",
			"k/web.yaml": deployment("web", "web:1") + "        envFrom: [{secretRef: {name: s}}]\n"}))
	}
	const manifest = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n"
	root := files{"root.yaml": argoApp("root", here+"path: apps")}
	for name, s := range map[string]scene{
		"a values file":                           {files: helm("valueFiles: [v.yaml]", files{"c/v.yaml": "word: SECRET"}), want: []string{"data.sum <masked>", "data.url … <masked>"}},
		"a parameter":                             {files: helm("parameters: [{name: word, value: SECRET}]", nil)},
		"a file parameter":                        {files: helm("fileParameters: [{name: word, path: w.txt}]", files{"c/w.txt": "SECRET"})},
		"a child's inline values":                 {files: helm("valuesObject: {word: SECRET}", root), want: []string{"checked [db root]"}},
		"a child's parameter":                     {files: helm("parameters: [{name: word, value: SECRET}]", root), want: []string{"checked [db root]"}},
		"a child, with only its parent asked for": {files: helm("values: 'word: SECRET'", root), prepare: only("root"), want: []string{"checked [root]"}},
		"an untouched child that has drifted": {files: helm("values: 'word: "+before+"'", merged(root, files{"apps/m.yaml": settings("m", "x") + "  password: SECRET\n"})),
			live: strings.Replace(argoApp("db", here+"path: c, helm: {values: 'word: other'}"), "argocd}", "argocd, annotations: {argocd.argoproj.io/tracking-id: 'root:argoproj.io/Application:argocd/db'}}", 1),
			want: []string{"root live db spec.source.helm.values … <masked>"}},
		"a shared values file": {files: helm("valueFiles: [/v.yaml]", files{"v.yaml": "word: SECRET", "d/templates/a.yaml": settings("d", "{{ .Values.word }}"),
			"apps/other.yaml": argoApp("other", here+"path: d, helm: {valueFiles: [/v.yaml]}")}), want: []string{"checked [db other]"}},
		"a template's error": {files: helm("values: 'word: SECRET'", files{"c/templates/a.yaml": `{{ fail (printf "bad %s" .Values.word) }}`}), want: []string{"db:error"}},
		"broken values":      {files: helm("valueFiles: [v.yaml]", files{"c/v.yaml": "password: *SECRET"}), want: []string{"db:error"}},
		"a broken parameter": {files: helm("parameters: [{name: password, value: '{a},SECRET}'}]", nil), want: []string{"db:error"}},
		"a repository's URL": {files: files{"app.yaml": argoApp("db", "repoURL: 'https://me:SECRET@charts.example.com/stable', chart: db, targetRevision: 1.0.0")}, want: []string{"db:error"}},
		"a manifest":         {files: folder(files{"k/s.yaml": manifest + "stringData:\n  a: |\n    one\n    SECRET\n"})},
		"a flow manifest":    {files: folder(files{"k/s.yaml": manifest + "stringData: {a: \"x\\tSECRET\"}\n"})},
		"a refused manifest": {files: folder(files{"k/s.yaml": manifest + "data:\n  a: SECRET!\n"}), want: []string{"apply-fails"}},
		"a broken manifest":  {files: folder(files{"k/s.yaml": manifest + "stringData:\n  a: !!int SECRET\n"}), want: []string{"db:error"}},
		"a literal":          {files: generator("literals: [a=SECRET]", nil), want: []string{"db restarts web"}},
		"a generator's file": {files: generator("files: [a.txt]", files{"k/a.txt": "one\nSECRET\n"}), want: []string{"db restarts web"}},
		"a generator's envs": {files: generator("envs: [a.env]", files{"k/a.env": "A=SECRET\n"}), want: []string{"db restarts web"}},
		"a broken literal":   {files: generator("literals: [SECRET]", nil), want: []string{"db:error"}},
		"a repeated literal": {files: generator("literals: [a=SECRET, a=SECRET]", nil), want: []string{"db:error"}},
		"Jsonnet":            {files: folder(files{"k/s.jsonnet": "local word = 'SECRET';\n{apiVersion: 'v1', kind: 'Secret', metadata: {name: 's'}, stringData: {a: 'x' + word}}"})},
		"another app's object": {files: folder(files{"k/a.yaml": settings("a", "x") + "  password: SECRET\n"}),
			live: liveSettings("other", "a", `{"mode":"`+before+`"}`, `{"mode":"`+before+`","more":"`+after+`"}`)},
		"the PG deployer": {files: files{"app.yaml": argoApp("pg", "repoURL: "+perconaRepo+", chart: pg-operator, targetRevision: 1.4.0, helm: {values: 'pgo_admin_password: SECRET'}")},
			prepare: func(t *testing.T, _ *testenv.Repo, o *check.Options) {
				o.Sources.Mirrors = append(o.Sources.Mirrors, servePercona(t))
			}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.change = files{}
			s.files = merged(s.files)
			for file, text := range s.files {
				s.files[file], s.change[file] = strings.ReplaceAll(text, "SECRET", before), strings.ReplaceAll(text, "SECRET", after)
			}
			if s.want == nil {
				s.want = []string{" change … <masked>"}
			}
			st := s.stage(t)
			result := st.run(t)
			s.expect(t, outline(result))
			var views strings.Builder
			views.WriteString(toJSON(t, examine(t, st.Options, result)))
			st.Base = ""
			whole := st.run(t)
			views.WriteString(toJSON(t, examine(t, st.Options, whole)))
			if err := cmp.Or(result.WriteJSON(&views), result.WriteText(&views, false), result.WriteMarkdown(&views), whole.WriteJSON(&views)); err != nil {
				t.Fatal(err)
			}
			for _, word := range []string{before, after} {
				for _, form := range []string{word, base64.StdEncoding.EncodeToString([]byte(word)), fmt.Sprintf("%x", sha256.Sum256([]byte(word)))} {
					if i := strings.Index(views.String(), form); i >= 0 {
						t.Errorf("the report or its detail shows %s", views.String()[max(0, i-300):i+len(form)])
					}
				}
			}
		})
	}
}
