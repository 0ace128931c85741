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
	t.Parallel()
	repo, url := newRepo(t)
	repo.Git("checkout", "-b", "change")
	repo.Commit(testenv.Files{"envs/prod.yaml": strings.Replace(prodValues, "hello", "<script>", 1)})
	s := startAPI(t, Options{AllowRepos: []string{url}})

	accepted := s.decode(s.call("POST", "/api/v1/checks", body(store.Request{Repo: url, Ref: "change", Base: "main", Path: "apps"})), http.StatusAccepted)
	if accepted.Status != store.Queued || accepted.URL != s.url+"/checks/"+accepted.ID || accepted.Report != nil {
		t.Errorf("got %+v", accepted)
	}
	got := s.finished(accepted.ID)
	if got.Status != store.Done || got.Report.Verdict != report.Pass || len(got.Report.Apps[0].Restarts) != 1 {
		t.Fatalf("got %+v with %+v", got, got.Report)
	}
	page := s.call("GET", "/checks/"+got.ID+"/apps/0", "").body
	if !strings.Contains(page, "&lt;script&gt;") || strings.Contains(page, "<script>") || !strings.Contains(page, "envs/prod.yaml") {
		t.Errorf("the page is:\n%s", page)
	}
	if failed := s.check(store.Request{Repo: url, Ref: "missing"}); failed.Status != store.Failed || !strings.Contains(failed.Error, "missing") || failed.Report != nil {
		t.Errorf("got %+v", failed)
	}
	s.metrics(`driftlens_checks_total{outcome="pass"} 1`, `driftlens_checks_total{outcome="failed"} 1`, "driftlens_check_duration_seconds_count 2",
		`driftlens_http_requests_total{code="202",route="/api/v1/checks"} 1`, "driftlens_stage_duration_seconds_count{stage=")
}

func TestAFolderIsReadAtItsCommit(t *testing.T) {
	t.Parallel()
	repo, url := newRepo(t)
	testenv.Write(t, repo.Dir, testenv.Files{"envs/prod.yaml": "not: [yaml"})
	if got := startAPI(t, Options{AllowRepos: []string{url}}).check(store.Request{Repo: repo.Dir}); got.Status != store.Done || got.Report.Verdict != report.Pass {
		t.Errorf("got %+v with %+v", got, got.Report)
	}
}

func TestRestart(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	_, dropped := newRepo(t)
	options := Options{Data: t.TempDir(), AllowRepos: []string{url}}
	s := startAPI(t, options)
	first := s.check(store.Request{Repo: url})
	file := "/api/v1/checks/" + first.ID + "/report?format=html"
	before := s.call("GET", file, "").body
	s.stop()

	db := openStore(t, store.Options{Dir: options.Data})
	db.HandleChecks(nil) // Nothing is run, but a store queues only what it has a handler for.
	want := map[string]string{create(t, db, store.Request{Repo: url}).ID: "", create(t, db, store.Request{Repo: dropped}).ID: "allow-list"}
	db.Close()

	s = startAPI(t, options)
	if after := s.call("GET", file, "").body; after != before || first.Status != store.Done {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	for id, failure := range want {
		if got := s.finished(id); (got.Status == store.Done) != (failure == "") || !strings.Contains(got.Error, failure) {
			t.Errorf("got %+v, want the error %q", got, failure)
		}
	}
}

func TestFullQueue(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	s := startIdle(t, Options{AllowRepos: []string{url}, ConfigFile: configFile(t, "queue: {limit: 2}")})
	post := func(ref string) reply {
		return s.call("POST", "/api/v1/checks", body(store.Request{Repo: url, Ref: ref}))
	}
	first := s.decode(post("a"), http.StatusAccepted)
	s.decode(post("b"), http.StatusAccepted)
	s.refused(post("c"), http.StatusTooManyRequests, "queue is full")
	if again := s.decode(post("a"), http.StatusAccepted); again.ID != first.ID {
		t.Errorf("an equal request got %s, not %s", again.ID, first.ID)
	}
}

func TestShutdownEndsReadinessAndWaits(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	s := startIdle(t, Options{AllowRepos: []string{url}})
	if got := s.call("GET", "/readyz", ""); got.code != http.StatusOK {
		t.Errorf("before the shutdown: %+v", got)
	}
	s.stop()
	s.refused(s.call("GET", "/readyz", ""), http.StatusServiceUnavailable, "shutting down")
	if got := s.call("GET", "/healthz", ""); got.code != http.StatusOK {
		t.Errorf("a draining service is alive, but got %+v", got)
	}
	waited := s.call("POST", "/api/v1/checks?wait=true", body(store.Request{Repo: url}))
	s.refused(waited, http.StatusServiceUnavailable, "shutting down")
	if kept := s.decode(s.call("GET", waited.header.Get("Location"), ""), http.StatusOK); kept.Status != store.Queued {
		t.Errorf("got %+v", kept)
	}
}

func TestDatabaseDown(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	s := startIdle(t, Options{AllowRepos: []string{url}})
	s.service.store.Close()
	for _, path := range []string{"/readyz", "/api/v1/checks", "/api/v1/checks/a", "/api/v1/checks/a/report"} {
		s.refused(s.call("GET", path, ""), http.StatusServiceUnavailable, "database")
	}
	if page := s.call("GET", "/checks/a", ""); page.code != http.StatusServiceUnavailable || !strings.Contains(page.body, "<p>The database is not available") {
		t.Errorf("got %+v", page)
	}
	got := s.call("POST", "/api/v1/checks", body(store.Request{Repo: url}), requestIDHeader, "down")
	s.refused(got, http.StatusServiceUnavailable, "database")
	if line := s.logged("request", "down"); line["level"] != "ERROR" || line["error"] == nil || strings.Contains(got.body, "sql") {
		t.Errorf("the cause belongs in the log, %v, and not in the answer, %s", line, got.body)
	}
	if got := s.call("GET", "/healthz", ""); got.code != http.StatusOK {
		t.Errorf("a restart would not help, but got %+v", got)
	}
	if text := s.metrics("driftlens_database_up 0"); strings.Contains(text, "driftlens_queue_checks") {
		t.Errorf("the queue is unknown, but the metrics are:\n%s", text)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	_, other := newRepo(t)
	forge := httptest.NewServer(http.NotFoundHandler())
	defer forge.Close()
	s := startAPI(t, Options{AllowRepos: []string{url, forge.URL + "/*"}, ConfigFile: configFile(t, "clusters:\n- name: closed\n  snapshot: live.yaml\n  repos:\n")})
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
		{"POST", checks, body(store.Request{Repo: url, Pull: &store.Pull{Number: 1}}), 400, "unknown field", nil},
		{"POST", checks, body(store.Request{Repo: url, Watch: "prod"}), 400, "unknown field", nil},
		{"POST", checks, body(store.Request{Chart: &store.Chart{Name: "."}}), 400, "unknown field", nil},
		{"POST", checks, body(store.Request{Repo: url, Ref: "a\x00"}), 400, "control character", nil},
		{"POST", checks, body(store.Request{Repo: url, Path: strings.Repeat("a", maxFieldBytes+1)}), 400, "2048 bytes", nil},
		{"POST", checks + "/none/rerun", "", 404, "no such check", nil},
		{"POST", "/webhooks/none", "{}", 404, "no forge", []string{"Host", "example.com"}},
		{"GET", checks + "/%00", "", 404, "no such check", nil},
		{"GET", checks + "/none/report", "", 404, "no such check", nil},
		{"GET", checks + "/none/report?format=pdf", "", 400, "one of json, text", nil},
		{"GET", checks + "?state=done", "", 400, "unknown parameter", nil},
		{"GET", checks + "?status=over", "", 400, "one of queued", nil},
		{"GET", checks + "?status=done&status=failed", "", 400, "more than once", nil},
		{"GET", checks + "?verdict=good", "", 400, "one of pass", nil},
		{"GET", checks + "?limit=201", "", 400, "1 to 200", nil},
		{"GET", checks + "?pull=0", "", 400, "pull must be a number", nil},
		{"GET", checks + "?after=x", "", 400, "earlier page", nil},
		{"GET", checks + "?search=%ff", "", 400, "UTF-8", nil},
		{"GET", checks + "?search=%", "", 400, "malformed", nil},
		{"POST", checks + "?wait=soon", `{}`, 400, "true or false", nil},
		{"POST", checks, body(store.Request{Repo: url}), 403, "origin", []string{"Origin", "https://example.com"}},
		{"GET", "/metrics", "", 403, "Host", []string{"Host", "example.com"}},
		{"GET", checks + "/none", "", 404, "no such check", []string{"Origin", s.url}},
		{"GET", checks + "/none", "", 404, "no such check", []string{"Host", "localhost"}},
		{"GET", "/api/none", "", 404, "nothing", nil},
		{"DELETE", checks, "", 405, "method", nil},
	} {
		got := s.call(c.method, c.path, c.body, c.headers...)
		if got.code != c.code || !strings.Contains(got.body, c.detail) || strings.Contains(got.body, "hunter2") || got.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s %s %.80s: got %+v, want %d %q", c.method, c.path, c.body, got, c.code, c.detail)
		}
	}
	if got := startAPI(t, Options{}).call("POST", checks, body(store.Request{Repo: url})); got.code != http.StatusForbidden {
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
	s := startAPI(t, Options{ConfigFile: configFile(t, "tokens: [{env: TEST_TOKEN}]")})
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token))
	for _, c := range []struct {
		method, path, authorization string
		code                        int
	}{
		{"GET", "/healthz", "", 200}, {"GET", "/metrics", "", 401}, {"GET", "/metrics", "Bearer " + token, 200},
		{"POST", "/api/v1/checks", "", 401}, {"POST", "/api/v1/checks", basic, 401}, {"POST", "/api/v1/checks", "Bearer " + token, 400},
		{"GET", "/api/v1/checks/a", "Bearer wrong", 401}, {"GET", "/api/v1/checks/a", "Bearer " + token, 404},
		{"GET", "/api/v1/checks", "", 401}, {"GET", "/api/v1/checks/a/report", "", 401}, {"POST", "/api/v1/checks/a/rerun", "", 401},
		{"POST", "/api/v1/chart-checks", "", 401}, {"GET", "/api/v1/watches", "", 401}, {"GET", "/api/v1/openapi.yaml", "", 401},
		{"GET", "/readyz", "", 200}, {"HEAD", "/readyz", "", 200},
		{"GET", "/checks/a", "", 401}, {"GET", "/checks/a", basic, 404}, {"GET", "/checks/a", "Bearer " + token, 404},
	} {
		if got := s.call(c.method, c.path, "", "Authorization", c.authorization); got.code != c.code {
			t.Errorf("%+v: got %d", c, got.code)
		}
	}
}
