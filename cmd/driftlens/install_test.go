package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/driftlens/driftlens/internal/testenv"
)

const (
	modulePath     = "github.com/driftlens/driftlens"
	releaseVersion = "v1.2.3-test"
)

// TestBuilds runs each way in which the project builds the program. Only the first has to link it: see linked.
func TestBuilds(t *testing.T) {
	t.Parallel()
	dist, platform := t.TempDir(), runtime.GOOS+"/"+runtime.GOARCH
	testenv.Write(t, dist, testenv.Files{"driftlens_earlier_linux_amd64.tar.gz": ""})
	testenv.Run(t, projectPath(t, ""), "", "env", "GOFLAGS=-buildvcs=false", "make", "dist", "DIST="+dist, "PLATFORMS="+platform, "VERSION="+releaseVersion)
	folder := unpackRelease(t, dist, "driftlens_"+releaseVersion+"_"+runtime.GOOS+"_"+runtime.GOARCH)
	program := linked(filepath.Join(folder, "driftlens"))

	t.Run("archive", func(t *testing.T) {
		for name, part := range map[string]string{
			"README.md": "(CONTRIBUTING.md)", "docs/cli.md": "(../examples/README.md)", "docs/install.md": "make dist",
			"completions/driftlens.bash": "__start_driftlens", "completions/_driftlens": "#compdef driftlens", "completions/driftlens.fish": "complete -c driftlens",
		} {
			if text, err := os.ReadFile(filepath.Join(folder, name)); !strings.Contains(string(text), part) {
				t.Errorf("%s lacks %q (%v)", name, part, err)
			}
		}
		wantLinksToLead(t, folder)
		wantStandalone(t, string(program), regexp.QuoteMeta(releaseVersion))
	})
	t.Run("dockerfile", func(t *testing.T) { testDockerfileBuildsAProgramThatRuns(t, program) })
	t.Run("github-action", func(t *testing.T) { testGitHubAction(t, program) })
}

func TestTheManualsLinksLead(t *testing.T) {
	t.Parallel()
	wantLinksToLead(t, projectPath(t, "docs"))
}

// wantLinksToLead holds that every relative link of the pages under a folder names a file.
func wantLinksToLead(t *testing.T, folder string) {
	t.Helper()
	pages, err := doublestar.FilepathGlob(folder + "/**/*.md")
	if len(pages) == 0 {
		t.Fatalf("%s has no pages (%v)", folder, err)
	}
	link := regexp.MustCompile(`\]\(([^):#]+)[#)]`)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

// unpackRelease wants one archive in dist, with its checksum, and returns its folder.
func unpackRelease(t *testing.T, dist, name string) string {
	t.Helper()
	archive, err := os.ReadFile(filepath.Join(dist, name+".tar.gz"))
	if err != nil {
		t.Fatal(err)
	}
	sums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	if want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(archive), name); string(sums) != want {
		t.Errorf("the checksums are %q, want %q (%v)", sums, want, err)
	}
	if files, err := os.ReadDir(dist); len(files) != 2 {
		t.Errorf("want the archive and the checksums, got %v (%v)", files, err)
	}
	testenv.Run(t, dist, "", "tar", "-xzf", name+".tar.gz")
	return filepath.Join(dist, name)
}

// linked is the path of a program from `make dist`. Where `go build` finds it at its output path, and would link the very
// same from the same files and flags, it only renews the file's time. Else it replaces it.
type linked string

// goFlags make a plain `go build` link as `make dist` did.
const goFlags = "GOFLAGS=-buildvcs=false '-ldflags=-s -w -X main.version=" + releaseVersion + "'"

// offer puts the program at a build's output path. wantBuilt fails unless a build has since vouched for it or replaced it.
func (l linked) offer(t *testing.T, path string) (wantBuilt func()) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "", "", "cp", string(l), path)
	stale := time.Unix(1, 0)
	if err := os.Chtimes(path, stale, stale); err != nil {
		t.Fatal(err)
	}
	return func() {
		t.Helper()
		if info, err := os.Stat(path); err != nil || info.ModTime().Equal(stale) {
			t.Fatalf("nothing built %s (%v)", path, err)
		}
	}
}

// wantStandalone runs an installed program away from the checkout: the demo with no other program, and a check with git alone.
func wantStandalone(t *testing.T, path, versionPattern string) {
	t.Helper()
	bare := newProgram(t, t.TempDir(), "PATH=")
	bare.path = path
	want := `^driftlens ` + versionPattern + `\n  Helm +v3\..*\n  Kustomize API +v0\..*\n  Kubernetes +v1\.`
	if got := bare.run("version").wantExit(0); !regexp.MustCompile(want).MatchString(got.stdout) {
		t.Errorf("want %s from %s", want, got)
	}
	wantText(t, bare.run("demo").wantExit(0).stdout, "psmdb/issuer-panic", "values/psmdb-db.yaml:2")

	bin := t.TempDir()
	if err := os.Symlink(testenv.Program(t, "git"), filepath.Join(bin, "git")); err != nil {
		t.Fatal(err)
	}
	repo := testenv.NewRepo(t, webApp("web", soundValues))
	testenv.Write(t, repo.Dir, mergeFiles(webValues(errorValues), testenv.Files{
		"apps/settings.yaml":          applicationYAML("settings", fmt.Sprintf("source: {repoURL: %q, path: settings}", testenv.Origin)),
		"settings/kustomization.yaml": "configMapGenerator: [{name: settings, literals: [colour=blue]}]\n",
	}))
	withGit := newProgram(t, repo.Dir, "PATH="+bin)
	withGit.path = path
	got := withGit.run("check", "--base", "HEAD", "-o", "json").wantExit(1)
	if wantText(t, got.stdout, "sync/refused", "values/web.yaml"); len(got.app("settings").Resources) != 1 {
		t.Errorf("want the kustomization's ConfigMap from %s", got)
	}
	wantText(t, withGit.run("check", "--app", "web", "-o", "html").wantExit(1).stdout, "<html", "<style", "sync/refused")
}

// TestGoInstall installs the checkout's files as a module, by the commands in docs/install.md.
func TestGoInstall(t *testing.T) {
	if os.Getenv("DRIFTLENS_SLOW_TESTS") != "1" {
		t.Skipf("SKIPPED %s: it compiles the whole module again; set DRIFTLENS_SLOW_TESTS=1", t.Name())
	}
	t.Parallel()
	remote, bin := filepath.Join(t.TempDir(), "driftlens.git"), t.TempDir()
	inRepo(t, "", "init", "--bare", "--initial-branch=main", remote)
	git := []string{"--git-dir", remote, "--work-tree", projectPath(t, "")}
	names := testenv.Run(t, projectPath(t, ""), "", "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	testenv.Run(t, projectPath(t, ""), names, "git", append(git, "update-index", "--add", "--remove", "-z", "--stdin")...)
	inRepo(t, projectPath(t, ""), append(git, "commit", "-m", "Release")...)
	commit := inRepo(t, remote, "rev-parse", "main")[:12]

	forgetModule(t, commit)
	testenv.Run(t, bin, "", "env", "GOBIN="+bin, "CGO_ENABLED=0", "GOPRIVATE="+filepath.Dir(modulePath), "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+remote+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+modulePath,
		"go", "install", modulePath+"/cmd/driftlens@main")
	wantStandalone(t, filepath.Join(bin, "driftlens"), `v0\.0\.0-\d+-`+commit)
}

// forgetModule takes the test's commit out of the module cache at its end. With a cache of its own, every dependency would be
// fetched and compiled again.
func forgetModule(t *testing.T, commit string) {
	t.Helper()
	cache := strings.TrimSpace(testenv.Run(t, "", "", "go", "env", "GOMODCACHE"))
	t.Cleanup(func() {
		folders, _ := filepath.Glob(filepath.Join(cache, modulePath+"@*-"+commit))
		files, _ := filepath.Glob(filepath.Join(cache, "cache", "download", modulePath, "@v", "*-"+commit+".*"))
		clones, _ := filepath.Glob(filepath.Join(cache, "cache", "vcs", "*.info"))
		for _, info := range clones {
			if text, _ := os.ReadFile(info); strings.HasSuffix(string(text), "https://"+modulePath) {
				files = append(files, info, strings.TrimSuffix(info, ".info"))
			}
		}
		for _, path := range append(folders, files...) {
			_ = filepath.WalkDir(path, func(name string, _ fs.DirEntry, _ error) error { return os.Chmod(name, 0o700) })
			if err := os.RemoveAll(path); err != nil {
				t.Error(err)
			}
		}
	})
}
