package server

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

// soakRound is how many checks pass before their kinds repeat.
const soakRound = 20

// soakCase returns the values of the nth commit, and the outcome of its check.
func soakCase(n int) (values, outcome string) {
	switch n % soakRound {
	case 3, 13:
		return fmt.Sprintf("replicas: -%d\n", n), "fail"
	case 5:
		return fmt.Sprintf("replicas: [%d\n", n), "error"
	case 7:
		return fmt.Sprintf("bomb: %d\n", n), "error"
	case 9:
		return "", string(store.Failed) // Its check names a revision that does not exist.
	}
	return fmt.Sprintf("replicas: %d\ngreeting: hello-%[1]d\n", n+3), "pass"
}

// soakRepo returns the URL of a Git server, and a commit on top of main for each check.
func soakRepo(t *testing.T, checks int) (url string, commits []string) {
	repo, _ := newRepo(t)
	git := httptest.NewServer(&cgi.Handler{
		Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(git.Close)
	url = git.URL + "/.git"
	base := repo.Commit(testenv.Files{
		"apps/web.yaml":             strings.Replace(repo.Git("show", "HEAD:apps/web.yaml"), testenv.Origin, url, 1),
		"chart/templates/bomb.yaml": "{{ if .Values.bomb }}{{ repeat 2000000000 \"x\" | len }}{{ end }}",
	})
	var script strings.Builder
	for n := range checks {
		values, _ := soakCase(n)
		fmt.Fprintf(&script, "commit refs/heads/soak\nmark :%d\ncommitter a <a@example.com> %d +0000\ndata 0\nfrom %s\n", n+1, time.Now().Unix(), base)
		fmt.Fprintf(&script, "M 100644 inline envs/prod.yaml\ndata %d\n%s\n\nget-mark :%d\n", len(values), values, n+1)
	}
	repo.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	return url, strings.Fields(testenv.Run(t, repo.Dir, script.String(), "git", "fast-import", "--quiet"))
}

// usage is what an idle service holds.
type usage struct {
	heapKiB, goroutines, openFiles, cacheFiles, children, childrenKiB int
}

func measure(cache string) (u usage) {
	runtime.GC()
	runtime.GC() // The second one empties pools.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/proc/self/fd")
	u.heapKiB, u.goroutines, u.openFiles = int(memory.HeapAlloc>>10), runtime.NumGoroutine(), len(open)
	_ = filepath.WalkDir(cache, func(string, fs.DirEntry, error) error {
		u.cacheFiles++
		return nil
	})
	for _, pages := range children() {
		u.children, u.childrenKiB = u.children+1, u.childrenKiB+pages*os.Getpagesize()>>10
	}
	return u
}

// children returns the resident pages of each child process, dead ones that were not waited for too.
func children() (pages []int) {
	all, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range all {
		text, _ := os.ReadFile(path)
		if fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:])); len(fields) > 21 && fields[1] == strconv.Itoa(os.Getpid()) {
			resident, _ := strconv.Atoi(fields[21])
			pages = append(pages, resident)
		}
	}
	return pages
}

// TestSoak is not parallel, as it measures the process. `make soak` runs it at full size.
func TestSoak(t *testing.T) {
	checks, err := strconv.Atoi(cmp.Or(os.Getenv("SOAK_CHECKS"), "100"))
	if err != nil || checks < 3*soakRound {
		t.Fatalf("SOAK_CHECKS is a number from %d", 3*soakRound)
	}
	url, commits := soakRepo(t, checks)
	options := Options{Data: t.TempDir(), AllowRepos: []string{url}, Log: slog.New(slog.DiscardHandler)}
	s := start(t, options)
	run := func(from, to int) usage {
		const clients = 4
		var group sync.WaitGroup
		for client := range clients {
			group.Go(func() {
				for n := from + client; n < to && !t.Failed(); n += clients {
					s.soakCheck(url, commits[n], n)
				}
			})
		}
		group.Wait()
		return measure(filepath.Join(options.Data, "cache"))
	}
	warm := max(checks/10, 2*soakRound)
	early := run(0, warm)
	late := run(warm, checks)
	// The slack is what comes and goes: packs before they are joined, and children that died last and are replaced at
	// the next call. It does not grow with the number of checks, so a leak of one for each kind of check is found.
	most := usage{early.heapKiB + 1024, early.goroutines + 2, early.openFiles + 2, early.cacheFiles + 64, early.children, early.childrenKiB + 64<<10}
	if missing := min(runtime.GOMAXPROCS(0), 8) - early.children; missing > 0 {
		most.children, most.childrenKiB = most.children+missing, most.childrenKiB+missing*64<<10
		most.goroutines, most.openFiles = most.goroutines+2*missing, most.openFiles+4*missing
	}
	// Connections take a moment to close.
	flat := testenv.Eventually(func() bool {
		late = measure(filepath.Join(options.Data, "cache"))
		return t.Failed() || late.heapKiB <= most.heapKiB && late.goroutines <= most.goroutines && late.openFiles <= most.openFiles &&
			late.cacheFiles <= most.cacheFiles && late.children <= most.children && late.childrenKiB <= most.childrenKiB
	})
	if t.Logf("after %d checks: %+v\nafter %d checks: %+v", warm, early, checks, late); !flat {
		t.Errorf("want at most %+v", most)
	}
}

func (s running) soakCheck(url, commit string, n int) {
	values, want := soakCase(n)
	if values == "" {
		commit = fmt.Sprint("missing-", n)
	}
	got := s.check(store.Request{Repo: url, Ref: commit, Base: "main"})
	outcome := string(got.Status)
	if got.Report != nil {
		outcome = string(got.Report.Verdict)
	}
	if outcome != want || strings.HasPrefix(values, "bomb") && !strings.Contains(got.Report.Apps[0].Error, "memory") {
		s.Errorf("check %d: got %+v with %+v, want %s", n, got, got.Report, want)
	}
	if page := s.call("GET", "/api/v1/checks/"+got.ID+"/report", ""); got.Report != nil && page.code != http.StatusOK {
		s.Errorf("check %d: its report answers %d", n, page.code)
	}
}
