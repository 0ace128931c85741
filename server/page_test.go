package server

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/web"
)

// submit posts a form as a browser does; fields are names and values in turn.
func (s running) submit(path string, fields ...string) reply {
	s.Helper()
	values := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		values.Set(fields[i], strings.ReplaceAll(fields[i+1], "\n", "\r\n"))
	}
	return s.call("POST", path, values.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Origin", s.url)
}

// ledTo returns the check that a form was redirected to.
func (s running) ledTo(got reply) string {
	s.Helper()
	rest, ok := strings.CutPrefix(got.header.Get("Location"), "/checks/")
	if got.code != http.StatusSeeOther || !ok {
		s.Fatalf("got %+v, want a redirect to a check", got)
	}
	id, _, _ := strings.Cut(rest, "/")
	return id
}

func (s running) wantPage(got reply, code int, texts ...string) {
	s.Helper()
	if got.code != code || got.header.Get("Content-Type") != htmlType || got.header.Get("Content-Security-Policy") != web.Policy || got.header.Get("Referrer-Policy") != "same-origin" {
		s.Errorf("got %d with %v, want a page with %d: %.2000s", got.code, got.header, code, got.body)
	}
	for _, text := range texts {
		if !strings.Contains(got.body, text) {
			s.Errorf("the page lacks %q:\n%s", text, got.body)
		}
	}
}

func TestPagesOfACheckFromTheForm(t *testing.T) {
	t.Parallel()
	repo, address := newRepo(t)
	repo.Git("checkout", "-b", "change")
	repo.Commit(testenv.Files{"envs/prod.yaml": strings.Replace(prodValues, "hello", "bonjour", 1)})
	s := start(t, Options{AllowRepos: []string{address}, ConfigFile: configFile(t, "clusters: [{name: far-away, snapshot: live.yaml}]")})
	id := s.ledTo(s.submit("/checks", "repo", " "+address+" ", "ref", "change", "base", "main", "path", "", "cluster", ""))
	s.finished(id)
	path := checkPath(id)
	s.wantPage(s.call("GET", "/", ""), 200, path, "far-away")
	if got := s.call("GET", "/?verdict=fail&status=&search=", ""); got.code != 200 || strings.Contains(got.body, path) {
		t.Errorf("the filter was not applied: %+v", got)
	}
	s.wantPage(s.call("GET", path, ""), 200, path+"/apps/0")
	s.wantPage(s.call("GET", path+"/apps/0", ""), 200, "bonjour", "envs/prod.yaml")
	lines := path + "/apps/0/resources/0"
	s.wantPage(s.call("GET", lines+"?view=change", ""), 200, "bonjour", "<html")
	if bare := s.call("GET", lines+"?view=change&bare=1", ""); !strings.Contains(bare.body, "bonjour") || strings.Contains(bare.body, "<html") {
		t.Errorf("got %+v", bare)
	}
	for path, code := range map[string]int{
		path + "/apps/1": 404, path + "/apps/-1": 404, path + "/apps/web": 404, path + "/apps/0/resources/9": 404, lines + "?view=other": 404,
		lines + "?from=-1": 400, lines + "?from=5&to=2": 400, "/checks/none/apps/0": 404, "/checks/%00": 404, "/none": 404, "/?status=over": 400, "/?after=x": 400,
	} {
		s.wantPage(s.call("GET", path, ""), code)
	}
	if again := s.ledTo(s.submit(path + "/rerun")); again == id || s.finished(again).Status != store.Done {
		t.Errorf("the re-run is %s", again)
	}
	file := s.strict().call("GET", "/api/v1"+path+"/report?format=html", "")
	if file.code != 200 || !strings.Contains(file.body, "bonjour") || strings.Contains(file.body, `="/assets/`) {
		t.Errorf("got %+v", file)
	}
}

func TestARefusedFormKeepsWhatWasEntered(t *testing.T) {
	t.Parallel()
	s := startIdle(t, Options{AllowRepos: []string{"https://git.example.com/*"}, ConfigFile: configFile(t, "queue: {limit: 1}")})
	s.wantPage(s.submit("/checks", "repo", "https://other.example.com/a", "ref", "my-branch"), 403, "allow-list", "my-branch")
	s.wantPage(s.submit("/chart-checks", "chart", "../db", "repo", "https://git.example.com/c", "values", "my: <value>"), 400, "name of a chart", "my: &lt;value&gt;")
	s.wantPage(s.submit("/checks", "repo", strings.Repeat("a", maxBodyBytes)), 413, "64 KiB")
	s.wantPage(s.call("POST", "/checks", "{}"), 415)
	s.wantPage(s.call("POST", "/checks", "", "Origin", "https://example.com"), 403, "origin")
	if got := s.submit("/checks", "repo", "https://me:hunter2@git.example.com/a"); got.code != 400 || strings.Contains(got.body, "hunter2") {
		t.Errorf("got %+v", got)
	}

	queued := checkPath(s.ledTo(s.submit("/checks", "repo", "https://git.example.com/a")))
	s.wantPage(s.call("GET", queued, ""), 200, "refresh")
	if id := s.ledTo(s.submit(queued + "/apps/0/what-if")); checkPath(id) != queued {
		t.Errorf("a check without a report led to %s", id)
	}
	full := s.submit("/checks", "repo", "https://git.example.com/second")
	if s.wantPage(full, 429, "queue is full", "example.com/second"); full.header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}

func TestPagesNeedSignInAndAssetsDoNot(t *testing.T) {
	t.Setenv("TEST_TOKEN", "0123456789abcdef")
	s := startIdle(t, Options{ConfigFile: configFile(t, "tokens: [{env: TEST_TOKEN}]")})
	var refused reply
	for _, route := range s.service.routes().Routes() {
		if isPage(route.Path) && route.Path != assetsRoute {
			refused = s.call(route.Method, route.Path, "")
			s.wantPage(refused, 401, "valid token")
		}
	}
	sheet := regexp.MustCompile(`/assets/[^"]+\.css[^"]*`).FindString(refused.body)
	plain := s.call("GET", sheet, "", "Accept-Encoding", "gzip;q=0, identity")
	packed := s.call("GET", sheet, "", "Accept-Encoding", "br, gzip;q=0.5")
	reader, err := gzip.NewReader(strings.NewReader(packed.body))
	if err != nil {
		t.Fatalf("%s: %v", sheet, err)
	}
	if text, err := io.ReadAll(reader); err != nil || plain.code != 200 || string(text) != plain.body || packed.header.Get("Content-Encoding") != "gzip" ||
		packed.header.Get("Vary") != "Accept-Encoding" || plain.header.Get("Cache-Control") == "no-store" {
		t.Errorf("%s: got %v and %v (%v)", sheet, plain.header, packed.header, err)
	}
}

func TestTheResultCacheIsBounded(t *testing.T) {
	t.Parallel()
	db := openStore(t, store.Options{Dir: t.TempDir()})
	defer db.Close()
	const text = `{"schemaVersion": 1, "verdict": "pass", "apps": []}`
	cache := newResultCache(db, 2*len(text))
	c, _ := gin.CreateTestContext(httptest.NewRecorder())
	c.Request = httptest.NewRequest("GET", "/", nil)
	for _, text := range []string{text, text, text, text + strings.Repeat(" ", cache.limit)} {
		stored, err := db.CreateWhatIf(t.Context(), store.Request{WhatIf: "a"}, store.Outcome{Report: []byte(text)})
		if err != nil {
			t.Fatal(err)
		}
		first, refusal := cache.get(c, stored.ID)
		second, _ := cache.get(c, stored.ID)
		if refusal != nil || first.detail != nil || (first.report == second.report) != (len(text) <= cache.limit) || cache.size > cache.limit {
			t.Errorf("got %+v, %+v and %+v, with %d bytes cached", first, second, refusal, cache.size)
		}
	}
	if cache.recent.Len() != 2 {
		t.Errorf("%d results are cached", cache.recent.Len())
	}
}

func TestAReportWithoutDetailStillOpens(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("../report/testdata/sample.json")
	if err != nil {
		t.Fatal(err)
	}
	s := startIdle(t, Options{})
	stored, err := s.service.store.CreateWhatIf(t.Context(), store.Request{WhatIf: "a"}, store.Outcome{Report: sample, Verdict: "fail"})
	if err != nil {
		t.Fatal(err)
	}
	path := checkPath(stored.ID)
	s.wantPage(s.call("GET", path, ""), 200)
	s.wantPage(s.call("GET", path+"/apps/0", ""), 200)
	s.wantPage(s.submit(path+"/apps/0/what-if", "file-0", "a: 1"), 409, "without its files")
}
