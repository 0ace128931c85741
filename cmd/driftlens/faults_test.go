package main

import (
	"cmp"
	"net/http/cgi"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/internal/testenv/faults"
	"github.com/driftlens/driftlens/report"
)

// behindProxy serves a repository with Git's own HTTP program, and returns its URL.
func behindProxy(t *testing.T, repo *testenv.Repo) (*faults.Proxy, string) {
	proxy := faults.NewProxy(t, &cgi.Handler{
		Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	return proxy, proxy.URL + "/.git"
}

// In each case the head's own files render, and what the change does shows only through the other repository.
func TestAnOutageIsNeverAPass(t *testing.T) {
	t.Parallel()
	web := webApp("web", soundValues)
	definition := web["apps/web.yaml"]
	delete(web, "apps/web.yaml")
	for name, c := range map[string]struct{ base, head string }{
		"the app that defines the app": {base: `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: root, namespace: argocd},
  spec: {destination: {name: in-cluster, namespace: argocd}, source: {repoURL: "$url", path: apps}}}`},
		"a generator": {base: `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: set, namespace: argocd},
  spec: {generators: [{git: {repoURL: "$url", revision: HEAD, directories: [{path: "charts/*"}]}}], template: {metadata: {name: "{{path.basename}}"},
  spec: {destination: {name: in-cluster, namespace: web}, source: {repoURL: "` + testenv.Origin + `", path: "{{path}}", helm: {valueFiles: [/values/web.yaml]}}}}}}`},
		"the base": {strings.Replace(definition, testenv.Origin, "$url", 1), definition},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, url := behindProxy(t, testenv.NewRepo(t, webApp("web", soundValues)))
			repo := testenv.NewRepo(t, mergeFiles(web, testenv.Files{"app.yaml": strings.Replace(c.base, "$url", url, 1)}))
			if testenv.Write(t, repo.Dir, testenv.Files{"values/web.yaml": "replicas: 3\n"}); c.head != "" {
				testenv.Write(t, repo.Dir, testenv.Files{"app.yaml": c.head})
			}
			p := newProgram(t, repo.Dir)
			proxy.Spoil(faults.Broken, "", true)
			wantShortError(t, p.run("check", "--base", "main", "-o", "json").wantExit(2).report().Apps[0].Error, url, "unavailable for now", "500")
			proxy.Mend()
			if out := p.run("check", "--base", "main", "-o", "json").wantExit(0); out.app("web").Resources[0].Change == nil {
				t.Errorf("want a change from %s", out)
			}
		})
	}
}

func TestProcessesShareACache(t *testing.T) {
	t.Parallel()
	charts := serveWebChart(t)
	_, values := behindProxy(t, testenv.NewRepo(t, testenv.Files{"values/web.yaml": warningValues}))
	p := newProgram(t, testenv.NewRepo(t, packagedWebApp("web", charts.URL, "1.0.0", values)).Dir)
	together := func() {
		var group sync.WaitGroup
		outs := make([]outcome, 3)
		for i := range outs {
			group.Go(func() { outs[i] = p.run("check", "-o", "json") })
		}
		group.Wait()
		for _, out := range outs {
			out.wantExit(0).finding("web", report.IgnoredValue)
		}
	}
	together()
	// Now all find the damage at once, and all mend it.
	packs, _ := filepath.Glob(filepath.Join(p.home, "cache/driftlens/git/*/objects/pack/*.pack"))
	archives, _ := filepath.Glob(filepath.Join(p.home, "cache/driftlens/archives/*"))
	if len(packs) != 1 || len(archives) == 0 {
		t.Fatalf("the cache holds %q and %q", packs, archives)
	}
	for _, file := range append(packs, archives...) {
		if err := cmp.Or(os.Chmod(file, 0o600), os.Truncate(file, 40)); err != nil {
			t.Fatal(err)
		}
	}
	together()
}

func TestFullStandardOutput(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skipf("SKIPPED %s: there is no /dev/full", t.Name())
	}
	defer full.Close()
	p := newProgram(t, testenv.NewRepo(t, webApp("web", warningValues)).Dir)
	for _, args := range []string{"check", "check -o json", "check -o html", "fix", "render", "rules"} {
		var stderr strings.Builder
		cmd := p.command(strings.Fields(args)...)
		cmd.Stdout, cmd.Stderr = full, &stderr
		if err := cmd.Run(); cmd.ProcessState.ExitCode() != 2 {
			t.Errorf("%s: %v", args, err)
		}
		wantShortError(t, stderr.String(), "no space left")
	}
}

func TestFixOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := faults.NewDisk(t, 1)
	repo := testenv.NewRepo(t, mergeFiles(webApp("a", warningValues), webApp("b", warningValues)))
	dir := filepath.Join(disk.Dir, "repo")
	if err := os.CopyFS(dir, os.DirFS(repo.Dir)); err != nil {
		t.Fatal(err)
	}
	wantAll := func(values string) {
		t.Helper()
		wantFile(t, dir, "values/a.yaml", values)
		wantFile(t, dir, "values/b.yaml", values)
		if left, _ := os.ReadDir(filepath.Join(dir, "values")); len(left) != 2 {
			t.Errorf("the folder holds %v", left)
		}
	}
	// There is room for the first file and its backup, and not for the second's.
	disk.Fill(int64(3 * os.Getpagesize()))
	wantShortError(t, driftlens(t, dir, "fix", "--write").wantExit(2).stderr, "values/b.yaml", "no space left", "no file was written")
	wantAll(warningValues)
	disk.Free()
	driftlens(t, dir, "fix", "--write").wantExit(0)
	wantAll(strings.Replace(warningValues, "imgae", "image", 1))
}
