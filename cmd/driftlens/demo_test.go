package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/examples"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	// With an empty PATH there is no git, helm or kubectl to lean on.
	dir, temporary := t.TempDir(), t.TempDir()
	p := newProgram(t, dir, "PATH=", "TMPDIR="+temporary)
	out := p.run("demo").wantExit(0)
	wantText(t, out.stderr, "stand-ins")
	wantText(t, out.stdout, "psmdb/issuer-panic", "psmdb/issuer-loop", "values/psmdb-db.yaml:2",
		"resouces", "values/psmdb-db.yaml:10", "LOG_LEVEL", "values/psmdb-operator.yaml:1")
	if again := p.run("demo"); again.stdout != out.stdout {
		t.Errorf("two runs differ:\n%s\n%s", out, again)
	}
	wantEmpty(t, dir, temporary, p.home)
}

func wantEmpty(t *testing.T, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
			t.Errorf("%v is left in %s (%v)", left, folder, err)
		}
	}
}

func TestDemoInsideAWorkTree(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, testenv.Files{"tmp/keep": ""})
	inside := newProgram(t, t.TempDir(), "PATH=", "TMPDIR="+filepath.Join(repo.Dir, "tmp")).run("demo").wantExit(0)
	if outside := driftlens(t, t.TempDir(), "demo"); inside.stdout != outside.stdout {
		t.Errorf("two runs differ:\n%s\n%s", inside, outside)
	}
}

func TestHTMLReport(t *testing.T) {
	t.Parallel()
	dir, mirror := copyExample(t, examples.Repo)
	out := driftlens(t, dir, "check", "-o", "html", "--live", examplePath(t, examples.Snapshot), mirror).wantExit(1)
	wantText(t, out.stdout, "<html", "psmdb/issuer-panic", "LOG_LEVEL", "sharding")
	if strings.Contains(out.stdout, `="/assets/`) {
		t.Error("the file is not self-contained")
	}
}

// copyExample returns a copy of a folder of examples, and the flag that gives the copy its Applications' repoURL.
func copyExample(t *testing.T, name string) (dir, mirror string) {
	t.Helper()
	dir = t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(examplePath(t, name))); err != nil {
		t.Fatal(err)
	}
	return dir, "--mirror=" + examples.RepoURL + "=" + dir
}

func examplePath(t *testing.T, name string) string { return projectPath(t, "examples/"+name) }

// wantIssuerAndTypo holds what both examples say of the database.
func wantIssuerAndTypo(t *testing.T, out outcome) {
	t.Helper()
	for effect, path := range map[report.Effect]string{
		report.OperatorFails: "tls.issuerConf", report.RestartLoop: "tls.issuerConf", report.IgnoredValue: "replsets.rs0.resouces",
	} {
		if !slices.ContainsFunc(out.finding("psmdb-db", effect).Causes, func(c report.Cause) bool {
			return strings.HasPrefix(c.Path, path) && c.File == "values/psmdb-db.yaml" && c.Line > 0
		}) {
			t.Errorf("want %s as the cause of %s in %s", path, effect, out)
		}
	}
}

func TestDemoFindingsFollowTheValues(t *testing.T) {
	t.Parallel()
	dir, mirror := copyExample(t, examples.Repo)
	args := []string{"check", "-o", "json", "--fail-on", "warning", "--live", examplePath(t, examples.Snapshot), mirror}
	out := driftlens(t, dir, args...).wantExit(1)
	wantIssuerAndTypo(t, out)
	wantText(t, out.finding("psmdb-operator", report.LiveDrift).Field, "LOG_LEVEL")

	testenv.Write(t, dir, testenv.Files{"values/psmdb-db.yaml": "sharding:\n  enabled: true\n", "values/psmdb-operator.yaml": "logLevel: DEBUG\n"})
	out = driftlens(t, dir, args...)
	if len(out.app("psmdb-operator").Findings) > 0 || out.report().Verdict == report.Errored || slices.ContainsFunc(out.app("psmdb-db").Findings, func(f report.Finding) bool {
		return f.Severity == report.Error || f.Effect == report.IgnoredValue
	}) {
		t.Errorf("want the findings gone from %s", out)
	}
}

func TestPerconaExample(t *testing.T) {
	t.Parallel()
	clone, charts := testenv.PerconaCharts(t), t.TempDir()
	for _, tag := range []string{"psmdb-operator-1.16.1", "psmdb-db-1.16.1"} {
		packPercona(t, clone, tag, charts)
	}
	testenv.Run(t, charts, "", "helm", "repo", "index", ".")
	dir, mirror := copyExample(t, "percona")
	wantIssuerAndTypo(t, driftlens(t, dir, "check", "-o", "json", "--argocd-cm", examplePath(t, "argocd-cm.yaml"),
		mirror, "--mirror", "https://percona.github.io/percona-helm-charts/="+charts).wantExit(1))
}
