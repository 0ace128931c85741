package source

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

// demandLogin makes a server private, and returns how many requests have carried any login.
func (s *server) demandLogin() *atomic.Int32 {
	var logins atomic.Int32
	s.fault.Store(fault(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "" {
			logins.Add(1)
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}))
	return &logins
}

func TestAnonymousSendsNoLogin(t *testing.T) {
	repo, _ := history(t)
	git := serveGit(t, repo)
	logins, url, host := git.demandLogin(), git.URL+"/.git", strings.TrimPrefix(git.URL, "http://")
	basic, withUser := base64.StdEncoding.EncodeToString([]byte("me:secret")), "http://me:secret@"+host
	readGit := func(s *Session) error { return errOf(s.Open(t.Context(), url, "", "")) }
	readChart := func(s *Session) error { return errOf(s.Chart(t.Context(), git.URL+"/charts", "db", "")) }
	readRegistry := func(s *Session) error { return errOf(s.Chart(t.Context(), "oci://"+host+"/team", "db", "1.0.0")) }
	configured := Options{Credentials: []Credential{{URL: git.URL, Username: "me", Password: "secret"}}}
	for name, test := range map[string]struct {
		read    func(*Session) error
		options Options
		home    files
		env     map[string]string
	}{
		"configured for Git":   {read: readGit, options: configured},
		"configured for Helm":  {read: readChart, options: configured},
		"in a mirror":          {read: readGit, options: Options{Mirrors: []Mirror{{From: url, To: withUser + "/.git"}}}},
		"Git's helper":         {read: readGit, home: files{".gitconfig": "[credential]\nhelper = store\n", ".git-credentials": withUser + "\n"}},
		"netrc":                {read: readGit, home: files{".netrc": "machine 127.0.0.1 login me password secret\n"}},
		"askpass":              {read: readGit, env: map[string]string{"GIT_ASKPASS": "echo"}},
		"a header by variable": {read: readGit, env: map[string]string{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": "Authorization: Basic " + basic}},
		"Helm's repositories":  {read: readChart, home: files{"helm/repositories.yaml": fmt.Sprintf("repositories: [{name: a, url: %q, username: me, password: secret}]", git.URL)}},
		"Docker's file":        {read: readRegistry, home: files{"docker/config.json": fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, host, basic)}},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			testenv.Write(t, home, test.home)
			t.Setenv("HOME", home)
			t.Setenv("HELM_CONFIG_HOME", home+"/helm")
			t.Setenv("DOCKER_CONFIG", home+"/docker")
			for name, value := range test.env {
				t.Setenv(name, value)
			}
			logins.Store(0)
			if err := test.read(session(t, test.options)); logins.Load() == 0 {
				t.Fatalf("an ordinary session does not use it either: %v", err)
			}
			logins.Store(0)
			test.options.Anonymous = true
			if wantError(t, test.read(session(t, test.options)), "credentials"); logins.Load() != 0 {
				t.Error("the login was sent")
			}
		})
	}
}

func TestAnonymousReadsOnlyPublicSourcesAndItsOwn(t *testing.T) {
	repo, _ := history(t)
	private, public := serveGit(t, repo), serveGit(t, repo).URL+"/.git"
	logins, url := private.demandLogin(), private.URL+"/.git"
	c := open(t, Options{
		Anonymous: true, Credentials: []Credential{{URL: url, Username: "bot", Password: "secret", GitOnly: true}},
		Mirrors: []Mirror{{From: private.URL + "/mirrored", To: repo.Dir}},
	}, url, "feature", "main")
	wantSource(t, c, public, "main", "main")
	logins.Store(0)
	for _, other := range []string{"file://" + repo.Dir, private.URL + "/mirrored", strings.Replace(public, "http", "ssh", 1) + "/other"} {
		wantError(t, errOf(c.Tree(t.Context(), other, "main", false)), "not a public source")
	}
	if wantError(t, errOf(c.session.URL(t.Context(), url+"/settings")), "401"); logins.Load() != 0 {
		t.Error("the repository's login was sent to a page under it")
	}
}

func TestPullRef(t *testing.T) {
	repo, _ := history(t)
	repo.Git("checkout", "--detach", "feature")
	head := repo.Commit(files{"v": "proposed"})
	newer := repo.Commit(files{"v": "newer"})
	repo.Git("checkout", "main")
	// This protocol hands out only what a ref reaches, and the ref comes late and has moved on.
	t.Setenv("GIT_CONFIG_COUNT", "1")
	t.Setenv("GIT_CONFIG_KEY_0", "protocol.version")
	t.Setenv("GIT_CONFIG_VALUE_0", "0")
	git := serveGit(t, repo)
	git.fault.Store(fault(func(http.ResponseWriter, *http.Request) bool {
		if git.requests.Load() == 5 {
			check(os.MkdirAll(repo.Dir+"/.git/refs/pull/1", 0o700))
			check(os.WriteFile(repo.Dir+"/.git/refs/pull/1/head", []byte(newer+"\n"), 0o600))
		}
		return false
	}))
	wantFile(t, open(t, Options{PullRef: "refs/pull/1/head"}, git.URL+"/.git", head, "main").Head, "v", "proposed")
}
