package forgetest

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// client calls the API as the bot, with no library in between.
type client struct {
	t                    *testing.T
	root, token, project string
}

func signIn(t *testing.T, s Server, p Project) client {
	t.Helper()
	a := s.Account()
	c := client{t, a.URL + map[string]string{"gitea": "/api/v1", "github": "/api/v3", "gitlab": "/api/v4"}[a.Kind], a.Token, "/repos/" + p.Name()}
	if a.Kind == "gitlab" {
		c.project = "/projects/" + url.PathEscape(p.Name())
	}
	if a.AppID != 0 {
		c.token = appToken(t, a, -time.Minute, 9*time.Minute)
		_, body := c.want(201, "POST", fmt.Sprintf("/app/installations/%d/access_tokens", installation), nil)
		c.token = decode[struct{ Token string }](t, body).Token
	}
	return c
}

func appToken(t *testing.T, a Account, issued, expires time.Duration) string {
	t.Helper()
	key, err := jwt.ParseRSAPrivateKeyFromPEM(a.AppKey)
	must(t, err)
	claims := jwt.MapClaims{"iss": a.AppID, "iat": time.Now().Add(issued).Unix(), "exp": time.Now().Add(expires).Unix()}
	token, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	must(t, err)
	return token
}

// want checks the status of a call, which is 0 for no answer. A path with no leading slash lies below the project.
func (c client) want(status int, method, path string, body any) (http.Header, []byte) {
	c.t.Helper()
	if !strings.HasPrefix(path, "/") {
		path = c.project + "/" + path
	}
	text, err := json.Marshal(body)
	must(c.t, err)
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.root+path, bytes.NewReader(text))
	must(c.t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	if err != nil && status == 0 {
		return nil, nil
	}
	must(c.t, err)
	defer resp.Body.Close()
	text, err = io.ReadAll(resp.Body)
	must(c.t, err)
	if resp.StatusCode != status {
		c.t.Fatalf("%s %s: got %d, want %d: %.300s", method, path, resp.StatusCode, status, text)
	}
	return resp.Header, text
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// withPull opens pull request 1, which changes lines 5 and 25 of 30.
func withPull(t *testing.T, s Server) (p Project, c client, sha string) {
	t.Helper()
	var lines []string
	for i := range 30 {
		lines = append(lines, fmt.Sprintf("key%d: 1\n", i+1))
	}
	p = s.NewProject(t, map[string]string{"values.yaml": strings.Join(lines, ""), "gone": "x"})
	lines[4], lines[24] = "key5: 2\n", "key25: 2\n"
	sha = p.Commit(t, "change", map[string]string{"values.yaml": strings.Join(lines, ""), "gone": "", "new dir/ü.yaml": "a: b"})
	equal(t, p.Open(t, "change"), 1)
	return p, signIn(t, s, p), sha
}

// receive returns a wait for the next webhook that holds a text, which has checked the webhook's proof.
func receive(t *testing.T, a Account, p Project) func(text string) {
	t.Helper()
	type delivery struct {
		header http.Header
		body   []byte
	}
	arrived := make(chan delivery, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrived <- delivery{r.Header, body}
	}))
	t.Cleanup(server.Close)
	p.SendWebhooks(t, server.URL)
	return func(text string) {
		t.Helper()
		for {
			select {
			case d := <-arrived:
				if a.Kind == "gitlab" {
					equal(t, d.header.Get("X-Gitlab-Token"), a.WebhookSecret)
				} else {
					equal(t, d.header.Get("X-Hub-Signature-256"), "sha256="+hex.EncodeToString(sign([]byte(a.WebhookSecret), d.body)))
				}
				if bytes.Contains(d.body, []byte(text)) {
					return
				}
			case <-time.After(time.Minute):
				t.Fatalf("no webhook holds %q", text)
			}
		}
	}
}

func TestEveryForgeBehavesAlike(t *testing.T) {
	Each(t, func(t *testing.T, s Server) {
		p, c, _ := withPull(t, s)
		comments, refs, failure := "issues/1/comments", "refs/pull", "error"
		if s.Account().Kind == "gitlab" {
			comments, refs, failure = "merge_requests/1/notes", "refs/merge-requests", "failed"
		}
		expect := receive(t, s.Account(), p)
		sha := p.Commit(t, "change", map[string]string{"more": "x"})
		expect(sha)
		number, forkSHA := p.OpenFromFork(t, map[string]string{"fork": "x"})
		expect(forkSHA)
		p.Say(t, 1, false, "from a reader")
		expect("from a reader")
		c.want(201, "POST", comments, object{"body": "from the bot"})
		expect("from the bot")
		if got := p.Comments(t, 1); len(got) != 2 || got[0].ByBot || !got[1].ByBot || got[1].Body != "from the bot" {
			t.Errorf("comments: %+v", got)
		}
		equal(t, p.Status(t, sha), Status{})
		for state, want := range map[string]string{"pending": "pending", failure: "failure", "success": "success"} {
			c.want(201, "POST", "statuses/"+sha, object{"state": state, "context": statusName, "description": "d", "target_url": "https://example.com"})
			equal(t, p.Status(t, sha), Status{want, "d", "https://example.com"})
		}
		p.Close(t, 1)
		expect(`"closed"`)

		clone := newRepository(t, t.TempDir())
		login := func(token string) string {
			return "http.extraHeader=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+token))
		}
		clone.mustGit(t, "", "-c", login(c.token), "fetch", p.CloneURL(), refs+"/*:refs/got/*")
		equal(t, clone.mustGit(t, "", "rev-parse", "refs/got/1/head", fmt.Sprintf("refs/got/%d/head", number)), sha+"\n"+forkSHA)
		equal(t, clone.mustGit(t, "", "ls-tree", "-rz", "--name-only", sha), "more\x00new dir/ü.yaml\x00values.yaml\x00")
		if _, err := clone.git("", "-c", login("wrong"), "ls-remote", p.CloneURL()); err == nil {
			t.Error("a wrong token can clone")
		}
	})
}

// complaints collects what would fail a test.
type complaints struct {
	testing.TB
	mu   sync.Mutex
	text []string
}

func (c *complaints) Errorf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = append(c.text, fmt.Sprintf(format, args...))
}

func (c *complaints) want(parts ...string) {
	c.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.EqualFunc(c.text, parts, strings.Contains) {
		c.TB.Errorf("got the complaints %q, want %q", c.text, parts)
	}
	c.text = nil
}

func TestFaults(t *testing.T) {
	heard := &complaints{TB: t}
	g := GitHub(heard)
	p, c, _ := withPull(t, g)
	g.Fail("POST", "/comments", 502, 1, false)
	g.Fail("POST", "/comments", 0, 1, true)
	for _, status := range []int{502, 0, 201} {
		c.want(status, "POST", "issues/1/comments", object{"body": "x"})
	}
	equal(t, len(p.Comments(t, 1)), 2)
	equal(t, g.Writes(), 2)
	heard.want()

	c.want(404, "GET", "labels", nil)
	heard.want("no route for GET /api/v3/repos/platform/gitops-1/labels")

	g.Limit(1, time.Hour)
	header, _ := c.want(403, "GET", "/user", nil)
	equal(t, header.Get("Retry-After"), "3600")
	heard.want()
	c.want(403, "GET", "/user", nil)
	heard.want("before the rate limit was over")

	g.LimitPrimary(1, 0)
	header, _ = c.want(429, "GET", "/user", nil)
	equal(t, header.Get("X-RateLimit-Remaining"), "0")
	c.want(200, "GET", "/user", nil)
	heard.want()
}

func TestManyPullsAtOnceWithAFailingReceiver(t *testing.T) {
	g := GitHub(t)
	g.LiftRateLimits()
	p, c, _ := withPull(t, g)
	var deliveries atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		deliveries.Add(1)
		panic(http.ErrAbortHandler)
	}))
	defer receiver.Close()
	p.SendWebhooks(t, receiver.URL)
	var all sync.WaitGroup
	for i := range 20 {
		all.Go(func() {
			branch := fmt.Sprint("branch-", i)
			p.Commit(t, branch, map[string]string{"same": "x"})
			path := fmt.Sprintf("issues/%d/comments", p.Open(t, branch))
			for range 5 {
				c.want(201, "POST", path, object{"body": "x"})
			}
		})
	}
	all.Wait()
	for number := 2; number <= 21; number++ {
		equal(t, len(p.Comments(t, number)), 5)
	}
	g.sending.Wait()
	equal(t, deliveries.Load(), 120)
}
