//go:build unix

package bench

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

const largeValues = 200

// generatedChart has 120 components, each with a Deployment, a Service and a ConfigMap.
func generatedChart(b testing.TB) string {
	const component = `{{- $v := .Values.NAME }}
{{- if $v.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {name: NAME, labels: {{ include "labels" . }}}
data: {settings.yaml: {{ toYaml $v.settings | quote }}}
---
apiVersion: v1
kind: Service
metadata: {name: NAME, labels: {{ include "labels" . }}}
spec: {selector: {app: NAME}, ports: [{port: {{ $v.port }}}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {{ include "labels" . }}}
spec:
  replicas: {{ $v.replicas }}
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}, annotations: {checksum: {{ toYaml $v.settings | sha256sum | quote }}}}
    spec:
      containers: [{name: main, image: "{{ $v.image }}:{{ $v.tag }}", resources: {{ toJson $v.resources }}}]
{{- end }}
`
	files := testenv.Files{
		"Chart.yaml":             "apiVersion: v2\nname: large\nversion: 1.0.0\n",
		"templates/_helpers.tpl": `{{ define "labels" }}{{ dict "release" .Release.Name "chart" .Chart.Name | toJson }}{{ end }}`,
	}
	for i := range 120 {
		name := fmt.Sprint("part", i)
		files["templates/"+name+".yaml"] = strings.ReplaceAll(component, "NAME", name)
		files["values.yaml"] += name + ": {enabled: true, replicas: 2, port: 8080, image: example, tag: v1, settings: {timeout: 30s, threads: 4}, resources: {limits: {memory: 64Mi}}}\n"
	}
	dir := b.TempDir()
	testenv.Write(b, dir, files)
	return dir
}

// largeRepo returns a repository whose branch sets values of the chart, each to something other than its default.
func largeRepo(b testing.TB, chart string) *testenv.Repo {
	repo := testenv.NewRepo(b, testenv.Files{"values.yaml": "{}\n", "app.yaml": `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: large, namespace: argocd}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: default}
  syncPolicy: {syncOptions: [ServerSideApply=true]}
  source: {repoURL: "` + testenv.Origin + `", path: chart, helm: {valueFiles: [../values.yaml]}}
`})
	if err := os.CopyFS(filepath.Join(repo.Dir, "chart"), os.DirFS(chart)); err != nil {
		b.Fatal(err)
	}
	repo.Git("add", "--force", ".") // A chart may tell Git to ignore its subcharts.
	repo.Commit(nil)
	repo.Git("checkout", "-b", "change")
	repo.Commit(testenv.Files{"values.yaml": object.YAML(otherValues(b, chart))})
	return repo
}

var endsInNumber = regexp.MustCompile(`^(\D*\d.*?)?(\d)([a-zA-Z]*)$`)

// otherValues moves numbers and the last digit of strings, and makes up the rest by flipping switches that are on.
// It leaves out those with which the chart does not render.
func otherValues(b testing.TB, chart string) (chosen any) {
	text, _ := os.ReadFile(filepath.Join(chart, "values.yaml"))
	defaults, err := object.Document{Text: text}.Decode()
	if err != nil {
		b.Fatal(err)
	}
	var edits, switches []object.Change
	object.Leaves(defaults, func(path object.Path, value any) {
		edit := object.Change{Path: slices.Clone(path)}
		if slices.ContainsFunc(path, func(step object.Step) bool { return step.Item }) {
			return
		}
		if parts := endsInNumber.FindStringSubmatch(object.Text(value)); value == true && len(path) > 2 && path.LastKey() != "enabled" {
			switches = append(switches, object.Change{Path: edit.Path, New: false})
		} else if number, ok := value.(int64); ok {
			edit.New = number + 1
			edits = append(edits, edit)
		} else if _, ok := value.(string); ok && parts != nil {
			edit.New = parts[1] + string('1'+(parts[2][0]-'0')%9) + parts[3]
			edits = append(edits, edit)
		}
	})
	random := rand.New(rand.NewPCG(1, 2))
	random.Shuffle(len(edits), func(i, j int) { edits[i], edits[j] = edits[j], edits[i] })
	random.Shuffle(len(switches), func(i, j int) { switches[i], switches[j] = switches[j], switches[i] })
	chosen, count := map[string]any{}, 0
	var add func([]object.Change)
	add = func(group []object.Change) {
		next := chosen
		for _, edit := range group {
			next = object.With(next, edit.Path, edit.New)
		}
		helm := exec.Command(testenv.Program(b, "helm"), "template", "large", chart, "--kube-version", "1.34.0", "-f", "-")
		if helm.Stdin = strings.NewReader(object.YAML(next)); helm.Run() == nil {
			chosen, count = next, count+len(group)
		} else if len(group) > 1 {
			add(group[:len(group)/2])
			add(group[len(group)/2:])
		}
	}
	for edits = append(edits, switches...); count < largeValues && len(edits) > 0; {
		n := min(largeValues-count, len(edits))
		add(edits[:n])
		edits = edits[n:]
	}
	if count < largeValues {
		b.Fatalf("the chart has only %d values to set", count)
	}
	return chosen
}

// checkLarge fails unless every changed field is traced to a line of the values.
func (w *world) checkLarge(b testing.TB, repo *testenv.Repo) usage {
	used, out := w.measure(b, repo.Dir, b.TempDir(), "check", "--base", "main", "-o", "json")
	result, err := report.Read(bytes.NewReader(out))
	if err != nil {
		b.Fatal(err)
	}
	var fields, untraced []string
	for _, r := range result.Apps[0].Resources {
		for i := 0; r.Change != nil && i < len(r.Change.Fields); i++ {
			f := r.Change.Fields[i]
			if fields = append(fields, f.Path); !slices.ContainsFunc(f.Causes, func(c report.Cause) bool { return c.File == "values.yaml" && c.Line > 0 }) {
				untraced = append(untraced, r.String()+" "+f.Path)
			}
		}
	}
	if len(fields) == 0 || len(untraced) > 0 {
		b.Errorf("of %d changed fields, these are not traced: %.2000s\n%q", len(fields), strings.Join(untraced, "\n"), result.Apps[0].NotChecked)
	}
	return used
}
