package server

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

func TestCheckOfABranch(t *testing.T) {
	repo, url := newRepo(t)
	repo.Git("checkout", "-b", "change")
	repo.Commit(testenv.Files{"envs/prod.yaml": strings.Replace(prodValues, "hello", "<script>", 1)})
	s := start(t, Options{AllowRepos: []string{url}})

	accepted := s.decode(s.call("POST", "/api/v1/checks", body(store.Request{Repo: url, Ref: "change", Base: "main", Path: "apps"})), http.StatusAccepted)
	if accepted.Status != store.Queued || accepted.URL != s.url+"/checks/"+accepted.ID || accepted.Report != nil {
		t.Errorf("got %+v", accepted)
	}
	got := s.finished(accepted.ID)
	if got.Status != store.Done || got.Report.Verdict != report.Pass || len(got.Report.Apps[0].Restarts) != 1 {
		t.Fatalf("got %+v with %+v", got, got.Report)
	}
	page := s.call("GET", "/checks/"+got.ID, "").body
	if !strings.Contains(page, "&lt;script&gt;") || strings.Contains(page, "<script>") || !strings.Contains(page, "envs/prod.yaml:3") {
		t.Errorf("the page is:\n%s", page)
	}
	if failed := s.check(store.Request{Repo: url, Ref: "missing"}); failed.Status != store.Failed || !strings.Contains(failed.Error, "missing") || failed.Report != nil {
		t.Errorf("got %+v", failed)
	}
	metrics := s.call("GET", "/metrics", "").body
	for _, want := range []string{`driftlens_checks_total{outcome="pass"} 1`, `driftlens_checks_total{outcome="failed"} 1`, "driftlens_check_duration_seconds_count 2"} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestAFolderIsReadAtItsCommit(t *testing.T) {
	repo, url := newRepo(t)
	testenv.Write(t, repo.Dir, testenv.Files{"envs/prod.yaml": "not: [yaml"})
	if got := start(t, Options{AllowRepos: []string{url}}).check(store.Request{Repo: repo.Dir}); got.Status != store.Done || got.Report.Verdict != report.Pass {
		t.Errorf("got %+v with %+v", got, got.Report)
	}
}

func TestRestart(t *testing.T) {
	_, url := newRepo(t)
	_, dropped := newRepo(t)
	options := Options{Data: t.TempDir(), AllowRepos: []string{url}}
	s := start(t, options)
	first := s.check(store.Request{Repo: url})
	before := s.call("GET", "/checks/"+first.ID, "").body
	s.stop()

	// These are the rows that a killed service leaves.
	db, err := store.Open(t.Context(), options.Data)
	if err != nil {
		t.Fatal(err)
	}
	leave := func(repo string, deaths int) string {
		c, err := db.Create(t.Context(), store.Request{Repo: repo}, maxUnfinished)
		for i := 0; i < deaths && err == nil; i++ {
			if _, err = db.Requeue(t.Context()); err == nil {
				_, err = db.Claim(t.Context(), c.ID)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		return c.ID
	}
	want := map[string]string{leave(url, maxAttempts): "died 3 times", leave(url, 1): "", leave(url, 0): "", leave(dropped, 0): "allow-list"}
	db.Close()

	s = start(t, options)
	if after := s.call("GET", "/checks/"+first.ID, "").body; after != before || first.Status != store.Done {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	for id, failure := range want {
		if got := s.finished(id); (got.Status == store.Done) != (failure == "") || !strings.Contains(got.Error, failure) {
			t.Errorf("got %+v, want the error %q", got, failure)
		}
	}
}

func TestFullQueueAndShutdown(t *testing.T) {
	reached, release := make(chan bool, maxUnfinished), make(chan bool)
	stalled := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		reached <- true
		<-release
	}))
	defer stalled.Close()
	defer close(release)
	options := Options{Data: t.TempDir(), AllowRepos: []string{stalled.URL + "/*"}}
	s, request := start(t, options), body(store.Request{Repo: stalled.URL + "/repo.git"})
	waited := make(chan reply, 1)
	go func() {
		defer close(waited)
		waited <- s.call("POST", "/api/v1/checks?wait=true", request)
	}()
	<-reached
	for range maxUnfinished - 1 {
		s.decode(s.call("POST", "/api/v1/checks", request), http.StatusAccepted)
	}
	if got := s.call("POST", "/api/v1/checks", request); got.code != http.StatusTooManyRequests || got.header.Get("Retry-After") == "" {
		t.Errorf("over the bound: %+v", got)
	}
	s.stop()
	if got := <-waited; got.code != http.StatusServiceUnavailable || got.header.Get("Location") == "" {
		t.Errorf("the waiting client got %+v", got)
	}
	db, err := store.Open(t.Context(), options.Data)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if ids, err := db.Requeue(t.Context()); len(ids) != maxUnfinished {
		t.Errorf("%d checks are left to run (%v)", len(ids), err)
	}
}

func TestRefusals(t *testing.T) {
	_, url := newRepo(t)
	_, other := newRepo(t)
	forge := httptest.NewServer(http.NotFoundHandler())
	defer forge.Close()
	s := start(t, Options{AllowRepos: []string{url, forge.URL + "/*"}, ConfigFile: configFile(t, "clusters:\n- name: closed\n  snapshot: live.yaml\n  repos:\n")})
	const checks = "/api/v1/checks"
	for _, c := range []struct {
		method, path, body string
		code               int
		detail             string
		headers            []string
	}{
		{"POST", checks, body(store.Request{Repo: other}), 403, "allow-list", nil},
		{"POST", checks, body(store.Request{Repo: "."}), 403, "allow-list", nil},
		{"POST", checks, body(store.Request{Repo: strings.Replace(forge.URL, "//", "//me:hunter2@", 1) + "/a"}), 400, "credentials", nil},
		{"POST", checks, body(store.Request{Repo: url, Cluster: "other"}), 400, "no cluster", nil},
		{"POST", checks, body(store.Request{Repo: url, Cluster: "closed"}), 403, "may not see", nil},
		{"POST", checks, `{}`, 400, "is needed", nil},
		{"POST", checks, ``, 400, "JSON object", nil},
		{"POST", checks, `{} {}`, 400, "more follows", nil},
		{"POST", checks, `{"repo": 1}`, 400, "must be a string", nil},
		{"POST", checks, `{"branch": "main"}`, 400, "unknown field", nil},
		{"POST", checks, body(store.Request{Ref: strings.Repeat("a", maxBodyBytes)}), 413, "64 KiB", nil},
		{"POST", checks + "?wait=soon", `{}`, 400, "true or false", nil},
		{"POST", checks, body(store.Request{Repo: url}), 403, "origin", []string{"Origin", "https://example.com"}},
		{"GET", "/metrics", "", 403, "Host", []string{"Host", "example.com"}},
		{"GET", checks + "/none", "", 404, "no such check", []string{"Origin", s.url}},
		{"GET", "/checks/none", "", 404, "no such check", []string{"Host", "localhost"}},
		{"GET", "/none", "", 404, "nothing", nil},
		{"DELETE", checks, "", 405, "method", nil},
	} {
		got := s.call(c.method, c.path, c.body, c.headers...)
		if got.code != c.code || !strings.Contains(got.body, c.detail) || strings.Contains(got.body, "hunter2") || got.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s %s %.80s: got %+v, want %d %q", c.method, c.path, c.body, got, c.code, c.detail)
		}
	}
	if got := start(t, Options{}).call("POST", checks, body(store.Request{Repo: url})); got.code != http.StatusForbidden {
		t.Errorf("with an empty allow-list: %+v", got)
	}
}

func TestTokens(t *testing.T) {
	// The context is not cancelled, so only a refusal lets Run return.
	if err := Run(t.Context(), Options{Listen: ":0", Data: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "needs sign-in") {
		t.Errorf("off loopback without tokens: %v", err)
	}
	const token = "0123456789abcdef"
	t.Setenv("TEST_TOKEN", token)
	s := start(t, Options{ConfigFile: configFile(t, "tokens: [{env: TEST_TOKEN}]")})
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token))
	for _, c := range []struct {
		method, path, authorization string
		code                        int
	}{
		{"GET", "/healthz", "", 200}, {"GET", "/metrics", "", 401}, {"GET", "/metrics", "Bearer " + token, 200},
		{"POST", "/api/v1/checks", "", 401}, {"POST", "/api/v1/checks", basic, 401}, {"POST", "/api/v1/checks", "Bearer " + token, 400},
		{"GET", "/api/v1/checks/a", "Bearer wrong", 401}, {"GET", "/api/v1/checks/a", "Bearer " + token, 404},
		{"GET", "/checks/a", "", 401}, {"GET", "/checks/a", basic, 404}, {"GET", "/checks/a", "Bearer " + token, 404},
	} {
		if got := s.call(c.method, c.path, "", "Authorization", c.authorization); got.code != c.code {
			t.Errorf("%+v: got %d", c, got.code)
		}
	}
}
