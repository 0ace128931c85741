package source

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

// server counts requests, and lets a test answer some of them.
type server struct {
	*httptest.Server
	requests atomic.Int32
	fault    atomic.Value
}

type fault func(http.ResponseWriter, *http.Request) (answered bool)

func serve(t *testing.T, handler http.Handler) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if f, _ := s.fault.Load().(fault); f == nil || !f(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// failNext answers one request with each status; 0 drops the connection in the middle of a reply.
func (s *server) failNext(statuses ...int) {
	var n atomic.Int32
	s.fault.Store(fault(func(w http.ResponseWriter, _ *http.Request) bool {
		i := int(n.Add(1)) - 1
		if i < len(statuses) && statuses[i] == 0 {
			w.Header().Set("Content-Length", "100")
			_, _ = w.Write([]byte("00"))
		} else if i < len(statuses) {
			w.WriteHeader(statuses[i])
		}
		return i < len(statuses)
	}))
}

// serveGit serves a repository at /.git with Git's own HTTP program.
func serveGit(t *testing.T, repo *testenv.Repo) *server {
	return serve(t, &cgi.Handler{Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"}})
}

func TestRemoteRepository(t *testing.T) {
	repo, ids := history(t)
	repo.Git("update-ref", "refs/pull/1/head", "feature")
	repo.Git("checkout", "main")
	url := serveGit(t, repo).URL + "/.git"
	for _, protocol := range []string{"2", "0"} {
		t.Setenv("GIT_CONFIG_COUNT", "1")
		t.Setenv("GIT_CONFIG_KEY_0", "protocol.version")
		t.Setenv("GIT_CONFIG_VALUE_0", protocol)
		c := elsewhere(t, Options{})
		wantSource(t, c, url, "", "main")
		wantPinned(t, c, url, ids)
		for _, missing := range []string{"none", "3.*", "abcdef0", strings.Repeat("a", 40)} {
			wantError(t, errOf(c.Tree(t.Context(), url, missing, false)), "has no branch, tag or commit", missing)
		}
		c = open(t, Options{}, url, "refs/pull/1/head", "origin/main")
		wantFile(t, c.Base, "v", "fork")
		wantList(t, c.Changed, "v")
		wantSource(t, c, url, "main", "feature")
		wantSource(t, c, url, "release", "v1.2.0")
	}
}

func TestRepositoryOnAStaticServer(t *testing.T) {
	repo, ids := history(t)
	repo.Git("update-server-info")
	wantPinned(t, elsewhere(t, Options{}), serve(t, http.FileServer(http.Dir(repo.Dir))).URL+"/.git", ids)
}

func TestPartialClone(t *testing.T) {
	repo, _ := history(t)
	repo.Git("config", "uploadpack.allowFilter", "true")
	git, clone := serveGit(t, repo), t.TempDir()
	repo.Git("clone", "--filter=blob:none", git.URL+"/.git", clone)
	git.requests.Store(0)
	c := open(t, Options{Allow: allow(clone)}, clone, "feature", "main")
	if wantError(t, errOf(c.Base.ReadFile("v")), "missing"); git.requests.Load() != 0 {
		t.Error("a remote that is not on the list was asked")
	}
	wantFile(t, open(t, Options{}, clone, "", "main").Base, "v", "fork")
}

func TestGitCache(t *testing.T) {
	repo, ids := history(t)
	git := serveGit(t, repo)
	url, options := git.URL+"/.git", Options{CacheDir: t.TempDir()}
	var group sync.WaitGroup
	for _, revision := range []string{"main", "main", "feature", "v1.0.0"} {
		group.Go(func() { wantSource(t, elsewhere(t, options), url, revision, revision) })
	}
	group.Wait()
	repo.Commit(files{"v": "moved"})
	wantSource(t, elsewhere(t, options), url, "feature", "moved")

	git.requests.Store(0)
	wantSource(t, elsewhere(t, options), url, ids["v1.0.0"], "v1.0.0")
	refused := elsewhere(t, Options{CacheDir: options.CacheDir, Allow: allow(git.URL + "/other")})
	if _, err := refused.Tree(t.Context(), url, ids["v1.0.0"], false); !errors.Is(err, errNotAllowed) || git.requests.Load() != 0 {
		t.Errorf("%d requests; %v", git.requests.Load(), err)
	}

	flipLastObject := func(pack []byte) []byte {
		pack[len(pack)-26] ^= 0xff
		return pack
	}
	changes := map[string]func([]byte) []byte{
		"*.pack": truncate, "pack-*.pack": flipLastObject, "*.idx": truncate, "HEAD": func([]byte) []byte { return nil }, "shallow": truncate, ids["v1.0.0"]: truncate,
	}
	// Each works on what the last has left.
	for _, pattern := range slices.Sorted(maps.Keys(changes)) {
		t.Run(pattern, func(t *testing.T) {
			damage(t, options.CacheDir, pattern, changes[pattern])
			c := elsewhere(t, options)
			wantSource(t, c, url, ids["v1.0.0"], "v1.0.0")
			wantSource(t, c, url, "main", "main")
		})
	}
	wantSource(t, elsewhere(t, Options{CacheDir: os.DevNull + "/cache"}), url, "main", "main")
}

func TestGitFaults(t *testing.T) {
	t.Parallel()
	git := serveGit(t, testenv.NewRepo(t, files{"v": "v"}))
	url := git.URL + "/.git"
	git.failNext(503, 0, 429)
	wantSource(t, elsewhere(t, Options{}), url, "main", "v")
	git.failNext(502, 502, 502, 502)
	wantError(t, errOf(elsewhere(t, Options{}).Tree(t.Context(), url, "main", false)), url, "502")

	ctx, cancel := context.WithCancel(t.Context())
	git.fault.Store(fault(func(_ http.ResponseWriter, r *http.Request) bool {
		cancel()
		<-r.Context().Done()
		return true
	}))
	c := elsewhere(t, Options{})
	if _, err := c.Tree(ctx, url, "main", false); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelling gave %v", err)
	}
	git.failNext()
	wantSource(t, c, url, "main", "v")
}

func TestGitRedirect(t *testing.T) {
	git := serveGit(t, testenv.NewRepo(t, files{"v": "v"}))
	old := serve(t, http.RedirectHandler(git.URL+"/.git/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	_, err := elsewhere(t, Options{Allow: allow(old.URL + "/*")}).Tree(t.Context(), old.URL+"/a", "main", false)
	if !errors.Is(err, errNotAllowed) || git.requests.Load() != 0 {
		t.Errorf("%d requests; %v", git.requests.Load(), err)
	}
	git.fault.Store(fault(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			t.Error("credentials followed a redirect")
		}
		return false
	}))
	options := Options{Allow: allow(old.URL+"/*", git.URL+"/*"), Credentials: []Credential{{URL: old.URL, Username: "u", Password: "p"}}}
	wantSource(t, elsewhere(t, options), old.URL+"/a", "main", "v")
}
