package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func wantFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
		t.Errorf("%s is %q (%v), want %q", name, got, err, want)
	}
}

// webWith is an Application of the web chart whose helm block, indented by six, is given.
func webWith(name, helm string) testenv.Files {
	source := fmt.Sprintf("source:\n    repoURL: %s\n    path: chart\n    helm:\n      %s", testenv.Origin, helm)
	return mergeFiles(webChart("chart"), testenv.Files{"apps/" + name + ".yaml": applicationYAML(name, source)})
}

func TestFixPatchesApply(t *testing.T) {
	t.Parallel()
	const login = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {a: {{ .Values.password | quote }}, b: {{ .Values.pin | quote }}}\n"
	for name, values := range map[string]string{
		"plain":            "# one\n# two\n# three\n# four\nimgae: web:2 # why\nreplicas: 2\n",
		"CRLF and BOM":     "\ufeff# one\r\nimgae: web:2\r\nreplicas: 2\r\n",
		"no last line end": "replicas: 2\nimgae: web:2",
		"secrets around":   "# one\npassword: |\n  hunter2\nimgae: web:2\nreplicas: 2\npin: |\n  hunter3\n# two\n",
		"a secret next":    "# one\nreplicas: 2\nimgae: web:2\npassword: hunter2\n# two\n",
	} {
		t.Run(name, func(t *testing.T) {
			repo := testenv.NewRepo(t, mergeFiles(webApp("web", values), testenv.Files{"charts/web/templates/login.yaml": login}))
			fix := driftlens(t, repo.Dir, "check", "-o", "json").finding("web", report.IgnoredValue).Fix
			shown := driftlens(t, repo.Dir, "fix").wantExit(0).stdout
			if fix == nil || !fix.Verified || !strings.Contains(shown, fix.Patch) || strings.Contains(shown, "hunter") {
				t.Fatalf("got %+v and\n%s", fix, shown)
			}
			wantFile(t, repo.Dir, "values/web.yaml", values)
			apply := []string{"git", "apply"}
			if name == "a secret next" {
				wantText(t, fix.Summary, "--unidiff-zero")
				apply = append(apply, "--unidiff-zero")
			}
			for _, tool := range [][]string{apply, {"patch", "-p1", "--fuzz=0"}} {
				testenv.Run(t, repo.Dir, shown, tool[0], tool[1:]...)
				wantFile(t, repo.Dir, "values/web.yaml", strings.Replace(values, "imgae", "image", 1))
				testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": values})
			}
		})
	}
}

func TestFixWritesEveryKindOfValues(t *testing.T) {
	t.Parallel()
	set := `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: set, namespace: argocd}
spec:
  generators: [{list: {elements: [{id: one}, {id: two}]}}]
  template:
    metadata: {name: "set-{{id}}"}
    spec:
      destination: {name: in-cluster, namespace: "{{id}}"}
      source: {repoURL: "` + testenv.Origin + `", path: chart, helm: {valuesObject: {imgae: "web:{{id}}"}}}
`
	files := mergeFiles(
		webApp("file", "# why\nreplicsa: 2 # more\nimgae: web:2\n"),
		webWith("block", "values: |\n        # why\n        imgae: web:2"),
		webWith("object", "valuesObject:\n        imgae: web:2"),
		webWith("parameter", "parameters:\n        - {name: replicas, value: '2'}\n        - {name: imgae, value: 'web:2'}"),
		webWith("json", "valueFiles: [/link.json]"),
		testenv.Files{"real.json": "{\"imgae\": \"web:2\"}\n", "apps/set.yaml": set},
	)
	repo := testenv.NewRepo(t, files)
	private := filepath.Join(repo.Dir, "values/file.yaml")
	if err := os.Symlink("real.json", filepath.Join(repo.Dir, "link.json")); err != nil {
		t.Fatal(err)
	} else if err := os.Chmod(private, 0o640); err != nil {
		t.Fatal(err)
	}
	wantText(t, driftlens(t, repo.Dir, "fix", "--write").wantExit(0).stdout, "# Wrote apps/block.yaml", "also checked with set-two")
	for name, text := range files {
		wantFile(t, repo.Dir, name, strings.NewReplacer("imgae", "image", "replicsa", "replicas").Replace(text))
	}
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o640 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
	if untracked := repo.Git("ls-files", "--others"); untracked != "link.json" {
		t.Errorf("files were left behind: %s", untracked)
	}
	wantText(t, driftlens(t, repo.Dir, "fix").wantExit(0).stdout, "Nothing to fix")
}

func TestFixOffersNothingUnsafe(t *testing.T) {
	t.Parallel()
	const guarded = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {tls: {{ .Values.tls.enabled | quote }}}\n"
	for name, files := range map[string]testenv.Files{
		"the cure fails to apply": webApp("web", "replicsa: -1\n"),
		"the key is taken":        webApp("web", "image: web:2\nimgae: web:3\n"),
		"it would switch TLS off": mergeFiles(webApp("web", "tls:\n  enabeld: false\n"),
			testenv.Files{"charts/web/templates/c.yaml": guarded, "charts/web/values.yaml": "replicas: 1\nimage: web:1\ntls: {enabled: true}\n"}),
		"another app would fail": mergeFiles(webApp("web", "replicsa: 2\n"), webWith("other", "valueFiles: [/values/web.yaml]"),
			testenv.Files{"chart/templates/deployment.yaml": strings.Replace(webDeployment, ".Values.replicas", "sub 1 .Values.replicas", 1)}),
	} {
		t.Run(name, func(t *testing.T) {
			repo := testenv.NewRepo(t, files)
			wantText(t, driftlens(t, repo.Dir, "fix", "--app", "web", "--write").wantExit(0).stdout, "values/unread", "no patch; the choices:")
			if changed := repo.Git("status", "--porcelain"); changed != "" {
				t.Errorf("it changed %s", changed)
			}
		})
	}
}

func TestFixMasksAChangedSecret(t *testing.T) {
	t.Parallel()
	const login = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {a: {{ .Values.dbPassword | quote }}}\n"
	repo := testenv.NewRepo(t, mergeFiles(webApp("web", "db_password: hunter2\n"), testenv.Files{"charts/web/templates/login.yaml": login}))
	out := driftlens(t, repo.Dir, "fix", "--write").wantExit(0).stdout
	if wantText(t, out, "the patch is masked"); strings.Contains(out, "hunter2") {
		t.Errorf("the secret shows in\n%s", out)
	}
	wantFile(t, repo.Dir, "values/web.yaml", "dbPassword: hunter2\n")
}

func TestFixWithBaseSaysWhatRestarts(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, webApp("web", soundValues))
	testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": warningValues})
	wantText(t, driftlens(t, repo.Dir, "fix", "--base", "main", "--write", "--rule", "values/helm4").wantExit(0).stdout, "Nothing to fix")
	wantText(t, driftlens(t, repo.Dir, "fix", "--base", "main", "--write").wantExit(0).stdout, "this restarts Deployment web")
}

func TestFixEditsAChartsValuesFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testenv.Write(t, dir, mergeFiles(webChart("web"), testenv.Files{"a.yaml": "replicsa: 2\n", "b.yaml": "imgae: web:2\n"}))
	driftlens(t, dir, "fix", "--chart", "web", "-f", "a.yaml", "-f", "./b.yaml", "--write").wantExit(0)
	wantFile(t, dir, "a.yaml", "replicas: 2\n")
	wantFile(t, dir, "b.yaml", "image: web:2\n")
}

func TestFixRefusesWhatItCannotWrite(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, webApp("web", warningValues))
	for want, args := range map[string][]string{
		"--ref":   {"--ref", "main"},
		"a URL":   {"file://" + repo.Dir},
		"no rule": {"--rule", "values/nothing"},
	} {
		wantText(t, driftlens(t, repo.Dir, append([]string{"fix", "--write"}, args...)...).wantExit(2).stderr, want)
	}
	wantFile(t, repo.Dir, "values/web.yaml", warningValues)
}
