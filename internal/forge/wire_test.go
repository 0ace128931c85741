package forge

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/testenv/faults"
)

const token = "s3cr3t-t0ken"

// eachKind runs a test on a project of each kind of forge, whose server is handler.
func eachKind(t *testing.T, handler http.HandlerFunc, run func(*testing.T, *Project)) {
	server := httptest.NewServer(handler)
	defer server.Close()
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			run(t, must(New(Config{Kind: kind, URL: server.URL, Token: token}))(t).Project("o/r", 0))
		})
	}
}

func TestRedirectToAnotherServerIsNotFollowed(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") }))
	defer other.Close()
	eachKind(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL+"/?token="+token, http.StatusTemporaryRedirect)
	}, func(t *testing.T, p *Project) {
		if _, err := p.Pull(t.Context(), 1); !Permanent(err) || !strings.Contains(err.Error(), "redirect") || strings.Contains(err.Error(), token) {
			t.Errorf("err = %v", err)
		}
	})
}

func TestRedirectOfARenamedProject(t *testing.T) {
	eachKind(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/renamed" {
			http.Redirect(w, r, "/renamed", http.StatusMovedPermanently)
		} else if strings.Contains(fmt.Sprint(r.Header), token) {
			_, _ = io.WriteString(w, `{"id":1,"sha":"a","target_branch":"main","head":{"sha":"a"},"base":{"ref":"main"}}`)
		}
	}, func(t *testing.T, p *Project) {
		if pull := must(p.Pull(t.Context(), 1))(t); pull.Head != "a" {
			t.Errorf("pull = %+v", pull)
		}
		if err := p.api.editComment(t.Context(), 1, 1, "text"); !Permanent(err) {
			t.Errorf("a write that became a read: %v", err)
		}
	})
}

func TestErrorHoldsNoToken(t *testing.T) {
	eachKind(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = fmt.Fprintf(w, `{"message":"no such token [sha: %s]\n%s"}`, token, strings.Repeat("x", 5000))
	}, func(t *testing.T, p *Project) {
		_, err := p.Pull(t.Context(), 1)
		const want = "o/r: reading the pull request: the forge answered 401 Unauthorized: no such token [sha: <token>] x"
		if !Permanent(err) || !strings.HasPrefix(err.Error(), want) || len(err.Error()) > 400 {
			t.Errorf("err = %v", err)
		}
	})
}

func TestAnswerWithoutAPullRequest(t *testing.T) {
	for _, body := range []string{"{}", "<html>Sign in</html>", ""} {
		eachKind(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }, func(t *testing.T, p *Project) {
			if pull, err := p.Pull(t.Context(), 1); err == nil {
				t.Errorf("%q gave %+v", body, pull)
			}
		})
	}
}

func TestSlowServerTimesOut(t *testing.T) {
	key := forgetest.GitHubApp(t).Account().AppKey
	for _, fault := range []faults.Fault{faults.Silent, faults.Stalled} {
		proxy := faults.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":1}`) }))
		proxy.Spoil(fault, "", true)
		w := must(newWire(must(url.Parse(proxy.URL))(t), ""))(t)
		w.timeout = 50 * time.Millisecond
		for name, open := range map[string]func(string, int64) api{
			"github": must(connectGitHub(Config{Token: token}, w))(t), "github-app": must(connectGitHub(Config{AppID: 1, AppKey: key}, w))(t),
			"gitlab": must(connectGitLab(Config{Token: token}, w))(t), "gitea": must(connectGitea(Config{Token: token}, w))(t),
		} {
			_, err := (&Forge{open: open}).Project("o/r", 1).Pull(t.Context(), 1)
			if err == nil || Permanent(err) || !strings.Contains(err.Error(), "did not answer in time") {
				t.Errorf("%s, %s: %v", name, fault, err)
			}
		}
	}
}

func TestCAFile(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for caFile, want := range map[string]string{"": "certificate", file: "404"} {
		f := must(New(Config{Kind: "gitea", URL: server.URL, Token: token, CAFile: caFile}))(t)
		if _, err := f.Project("o/r", 0).Pull(t.Context(), 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with caFile %q: %v", caFile, err)
		}
	}
}

func TestWaits(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	date := func(d time.Duration) string { return now.Add(d).UTC().Format(http.TimeFormat) }
	spent := headers("X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1800000300")
	for want, header := range map[time.Duration]http.Header{
		7 * time.Second:  headers("Retry-After", "7", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1800000300"),
		9 * time.Second:  headers("Retry-After", date(9*time.Second)),
		5 * time.Minute:  spent,
		15 * time.Minute: headers("RateLimit-Remaining", "0", "RateLimit-Reset", "1800000300", "Date", date(-10*time.Minute)),
		time.Minute:      headers("X-RateLimit-Remaining", "12", "X-RateLimit-Reset", "1800000300"),
		time.Second:      headers("Retry-After", "0"),
		maxWait:          headers("Retry-After", "999999999"),
	} {
		var l limit
		if got := l.reached(header, now); got != want || l.left(now) != want || l.left(now.Add(want)) != 0 {
			t.Errorf("%v: wait %s, want %s", header, got, want)
		}
	}
	var l limit
	for _, want := range []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute} {
		if got := l.reached(nil, now); got != want {
			t.Errorf("backing off: wait %s, want %s", got, want)
		}
	}
	if l.passed(spent, now); l.left(now) != 5*time.Minute {
		t.Errorf("after the window's last call: wait %s", l.left(now))
	}
	forbidden := &http.Response{StatusCode: http.StatusForbidden}
	if !isLimit(forbidden, "You have exceeded a secondary rate limit.") || isLimit(forbidden, "Resource not accessible by integration") {
		t.Error("a 403 is not told apart by its message")
	}
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"is not github":      {Kind: "svn", Token: token},
		"token is needed":    {Kind: "github", Token: "\n"},
		"line break":         {Kind: "github", Token: token + "\n" + token},
		"not both":           {Kind: "github", Token: token, AppID: 1},
		"only GitHub":        {Kind: "gitlab", AppID: 1},
		"id and a private":   {Kind: "github", AppID: 1},
		"not an RSA key":     {Kind: "github", AppID: 1, AppKey: []byte(token)},
		"url must be":        {Kind: "gitea", Token: token},
		"must have no user":  {Kind: "gitea", Token: token, URL: "https://a:" + token + "@git.example.com"},
		"the API's url must": {Kind: "github", Token: token, APIURL: "api"},
		"no certificate":     {Kind: "github", Token: token, CAFile: "wire_test.go"},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token) {
			t.Errorf("err = %v, want %q", err, want)
		}
	}
}

func TestGitHubAddresses(t *testing.T) {
	for web, want := range map[string]string{
		"":                         "https://api.github.com/",
		"https://acme.ghe.com":     "https://api.acme.ghe.com/",
		"https://git.example.com/": "https://git.example.com/api/v3/",
	} {
		f := must(New(Config{Kind: "github", URL: web, Token: token}))(t)
		if got := fmt.Sprint(f.Project("o/r", 0).api.(githubProject).tokenClient.BaseURL()); got != want {
			t.Errorf("%q has its API at %s, want %s", web, got, want)
		}
	}
}

func TestBadProjectNameMakesNoCall(t *testing.T) {
	eachKind(t, func(http.ResponseWriter, *http.Request) { t.Error("a call was made") }, func(t *testing.T, p *Project) {
		for _, name := range []string{"", "o", "o/", "o/../r", "o/r?x", "o/%2e"} {
			if err := p.forge.Project(name, 0).Publish(t.Context(), Pull{Number: 1}, failing()); !Permanent(err) {
				t.Errorf("%q: %v", name, err)
			}
		}
	})
}
