package check

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/testenv"
)

const indexPassword = "correct-horse-battery"

// indexedRepo has more apps than are parsed in one batch. All but "web" take one chart, with values of their own.
func indexedRepo(t *testing.T) *testenv.Repo {
	t.Helper()
	files := testenv.Files{
		"chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
		"chart/templates/all.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: {{ .Release.Name }}}\nstringData: {key: {{ .Values.phrase | default \"none\" }}}\n" +
			"---\n{{ .Values.extra }}\n",
		"web/Chart.yaml":         "apiVersion: v2\nname: web\nversion: 1.0.0\n",
		"web/templates/all.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: web}\nspec: {size: {{ .Values.size }}}\n---\n{{ .Values.extra }}\n",
		"values/web.yaml":        "size: 1\n",
		"values/shared.yaml":     "phrase: " + indexPassword + "\n",
	}
	add := func(name, chart, namespace, more string) {
		files["apps/"+name+".yaml"] = fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  destination: {server: "https://kubernetes.default.svc", namespace: %s}
  source:
    repoURL: %s
    path: %s
    helm: {ignoreMissingValueFiles: true, valueFiles: [/values/%[1]s.yaml%[5]s]}
`, name, namespace, testenv.Origin, chart, more)
	}
	add("web", "web", "shop", ", /values/shared.yaml")
	add("sharer", "chart", "sharer", ", /values/shared.yaml")
	add("neighbour", "chart", "shop", "")
	add("scaler", "chart", "shop", "")
	files["values/scaler.yaml"] = "extra: '{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, " +
		"spec: {minReplicas: 5, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}'\n"
	for i := range 32 {
		add(fmt.Sprint("idle-", i), "chart", fmt.Sprint("idle-", i), "")
	}
	return testenv.NewRepo(t, files)
}

// checkIndexed returns the report, and the apps that were rendered on head.
func checkIndexed(t *testing.T, c *Checker, repo *testenv.Repo, cache string) (text string, rendered []string) {
	t.Helper()
	r := c.newRun(Options{Location: repo.Dir, Base: "main", Sources: source.Options{CacheDir: cache}})
	defer r.session.Close()
	out, err := r.report(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range r.head.apps {
		if n.result != nil {
			rendered = append(rendered, n.Name)
		}
	}
	data, err := json.Marshal(out)
	if err != nil {
		t.Fatal(err)
	}
	return string(data), rendered
}

func TestTheIndexSparesRendersAndChangesNoReport(t *testing.T) {
	const (
		configMap  = "extra: '{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}'\n"
		deployment = "extra: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {a: b}}, " +
			"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}}}'\n"
	)
	c, repo, cache := New(0, 0), indexedRepo(t), t.TempDir()
	defer c.Close()
	testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": "size: 2\n"})
	checkIndexed(t, c, repo, cache)

	// Each step meets the index of the steps before it.
	for _, step := range []struct {
		name       string
		base       testenv.Files
		web, finds string
		rendered   []string
	}{
		{name: "a secret that only another app knows", web: "size: 3\nextra: '{apiVersion: v1, kind: ConfigMap, metadata: {name: note}, data: {a: " + indexPassword + "}}'\n",
			finds: `"note"`, rendered: []string{"sharer", "web"}},
		{name: "an autoscaler in another app", web: "size: 1\n" + deployment, finds: "sync/autoscaler", rendered: []string{"scaler", "sharer", "web"}},
		{name: "a file that was missing", base: testenv.Files{"values/neighbour.yaml": configMap}, web: "size: 1\n" + configMap,
			finds: "sync/shared-object", rendered: []string{"neighbour", "sharer", "web"}},
		{name: "an object that another app renders", web: "size: 2\n" + configMap, finds: "sync/shared-object", rendered: []string{"neighbour", "sharer", "web"}},
	} {
		if step.base != nil {
			repo.Git("checkout", ".")
			repo.Commit(step.base)
		}
		testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": step.web})
		cold, all := checkIndexed(t, c, repo, t.TempDir())
		warm, rendered := checkIndexed(t, c, repo, cache)
		if warm != cold || !strings.Contains(warm, step.finds) || strings.Contains(warm, indexPassword) {
			t.Errorf("%s: with an index:\n%s\nand without:\n%s", step.name, warm, cold)
		}
		if len(all) != 36 || !slices.Equal(rendered, step.rendered) {
			t.Errorf("%s: %d apps were rendered without an index, and with one %v", step.name, len(all), rendered)
		}
	}

	want, _ := checkIndexed(t, c, repo, cache)
	files, _ := filepath.Glob(filepath.Join(cache, "archives", "*"))
	if len(files) != 1 {
		t.Fatalf("the cache holds %v", files)
	}
	data, err := os.ReadFile(files[0])
	if err != nil || strings.Contains(string(data), indexPassword) || !strings.Contains(string(data), "values/scaler.yaml") {
		t.Fatalf("the index holds %q: %v", data, err)
	}
	if err := os.WriteFile(files[0], data[:len(data)/2], 0o600); err != nil {
		t.Fatal(err)
	}
	if got, rendered := checkIndexed(t, c, repo, cache); got != want || len(rendered) != 36 {
		t.Errorf("with a damaged index, %d apps were rendered for\n%s", len(rendered), got)
	}
}

func TestTheIndexFollowsAChartAndTheCommit(t *testing.T) {
	c, repo, cache := New(0, 0), indexedRepo(t), t.TempDir()
	defer c.Close()
	for _, base := range []testenv.Files{
		{"README.md": "Shops.\n"},
		{"chart/templates/new.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n"},
		{"chart/.argocd-source-idle-0.yaml": "helm: {parameters: [{name: commit, value: $ARGOCD_APP_REVISION}]}\n"},
	} {
		repo.Git("checkout", ".")
		repo.Commit(base)
		testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": "size: 2\n"})
		if _, rendered := checkIndexed(t, c, repo, cache); len(rendered) != 36 {
			t.Errorf("after %v, only %v were rendered", base, rendered)
		}
	}
	if _, rendered := checkIndexed(t, c, repo, cache); !slices.Equal(rendered, []string{"idle-0", "sharer", "web"}) {
		t.Errorf("%v were rendered", rendered)
	}
}
