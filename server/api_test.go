package server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

func (s running) listed(query string) (ids []string, next string) {
	s.Helper()
	var page checkList
	s.get("/api/v1/checks?"+query, &page)
	for _, c := range page.Checks {
		if ids = append(ids, c.ID); c.Report != nil {
			s.Errorf("the list holds the report of %s", c.ID)
		}
	}
	return ids, page.Next
}

func TestListPages(t *testing.T) {
	t.Parallel()
	s := startIdle(t, Options{})
	if ids, next := s.listed(""); len(ids) != 0 || next != "" {
		t.Errorf("with no checks: %q, %q", ids, next)
	}
	for i := range defaultPageSize + 1 {
		create(t, s.service.store, store.Request{Repo: "file:///a", Ref: fmt.Sprint(i)})
	}
	all, _ := s.listed("limit=200")
	if ids, next := s.listed(""); len(all) != defaultPageSize+1 || !slices.Equal(ids, all[:defaultPageSize]) || next == "" {
		t.Errorf("the first page has %d of %d, and the cursor %q", len(ids), len(all), next)
	}
	paged, next := s.listed("limit=20")
	for next != "" {
		create(t, s.service.store, store.Request{Repo: "file:///b", Ref: next}) // A new check must not shift the pages.
		var ids []string
		ids, next = s.listed("limit=20&after=" + next)
		paged = append(paged, ids...)
	}
	if !slices.Equal(paged, all) {
		t.Errorf("the pages have %q, want %q", paged, all)
	}
}

func TestListFilters(t *testing.T) {
	t.Parallel()
	s := startIdle(t, Options{})
	pull := &store.Pull{Forge: "git", Project: "platform/gitops", Number: 7, Title: "More shards", Installation: 3}
	old := create(t, s.service.store, store.Request{Repo: "file:///a", Ref: "1111", Pull: pull})
	head := create(t, s.service.store, store.Request{Repo: "file:///a", Ref: "2222", Pull: pull})
	watched := create(t, s.service.store, store.Request{Repo: "file:///b", Watch: "prod"})
	chart := create(t, s.service.store, store.Request{Chart: &store.Chart{Name: "psmdb-db", Values: "size: 3"}})
	for query, want := range map[string][]string{
		"repo=file:///b": {watched.ID}, "watch=prod": {watched.ID}, "pull=7": {old.ID, head.ID}, "pull=7&status=queued": {head.ID},
		"search=SHARD": {old.ID, head.ID}, "search=psmdb": {chart.ID}, "search=%25": nil, "verdict=pass": nil,
	} {
		got, _ := s.listed(query)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	var got checkView
	s.get("/api/v1/checks/"+old.ID, &got)
	if got.Status != store.Failed || got.SupersededBy != head.ID || got.Request.Ref != "1111" || got.Request.Pull.Title != pull.Title {
		t.Errorf("got %+v", got)
	}
}

func TestReportViewsAndRerun(t *testing.T) {
	t.Parallel()
	repo, url := newRepo(t)
	repo.Commit(testenv.Files{"envs/prod.yaml": prodValues + "replica: 3\n"})
	s := startAPI(t, Options{AllowRepos: []string{url}, ConfigFile: configFile(t, "publicURL: https://driftlens.example.com/")})
	first := s.check(store.Request{Repo: url, Path: "apps"})
	path := "/api/v1/checks/" + first.ID
	var got checkView
	s.get(path, &got)
	if got.Verdict != "warn" || got.Request.Repo != url || got.Request.Path != "apps" || got.Created.IsZero() || got.Finished.Before(got.Created) ||
		got.URL != "https://driftlens.example.com/checks/"+first.ID {
		t.Errorf("got %+v", got)
	}
	var json, text, markdown, sarif strings.Builder
	for _, err := range []error{first.Report.WriteJSON(&json), first.Report.WriteText(&text, false), first.Report.WriteMarkdown(&markdown), first.Report.WriteSARIF(&sarif)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	for query, want := range map[string][2]string{
		"": {"application/json", json.String()}, "?format=text": {"text/plain", text.String()},
		"?format=markdown": {"text/markdown", markdown.String()}, "?format=sarif": {"application/sarif+json", sarif.String()},
	} {
		if got := s.call("GET", path+"/report"+query, ""); !strings.HasPrefix(got.header.Get("Content-Type"), want[0]) || got.body != want[1] {
			t.Errorf("%q: got %+v, want %q", query, got, want)
		}
	}
	s.metrics(fmt.Sprintf(`driftlens_findings_total{rule=%q,severity="warning"} 1`, first.Report.Apps[0].Findings[0].Rule))

	repo.Commit(testenv.Files{"envs/prod.yaml": prodValues})
	again := s.decode(s.call("POST", path+"/rerun?wait=true", ""), http.StatusOK)
	if passed, _ := s.listed("verdict=pass"); again.ID == first.ID || !slices.Equal(passed, []string{again.ID}) {
		t.Errorf("after the fix got %+v, and these passed: %q", again, passed)
	}
	failed := s.check(store.Request{Repo: url, Ref: "missing"})
	s.refused(s.call("GET", "/api/v1/checks/"+failed.ID+"/report", ""), http.StatusConflict, "missing")
}

func TestUnfinishedReportAndRefusedReruns(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	_, dropped := newRepo(t)
	s := startIdle(t, Options{AllowRepos: []string{url}})
	path := func(request store.Request) string { return "/api/v1/checks/" + create(t, s.service.store, request).ID }
	pull := &store.Pull{Forge: "git", Project: "platform/gitops", Number: 7, Fork: true}
	old := path(store.Request{Repo: url, Ref: "1111", Pull: pull})
	var head store.Check
	// The list orders by the millisecond.
	testenv.Eventually(func() bool {
		head = create(t, s.service.store, store.Request{Repo: url, Ref: head.ID + "2", Pull: pull})
		ids, _ := s.listed("limit=1")
		return ids[0] == head.ID
	})

	s.refused(s.call("POST", old+"/rerun", ""), http.StatusConflict, head.ID)
	// Sharing the check shows that the request is unchanged: a fork is still a fork.
	if got := s.decode(s.call("POST", "/api/v1/checks/"+head.ID+"/rerun", ""), http.StatusAccepted); got.ID != head.ID || got.Status != store.Queued {
		t.Errorf("the newest commit's re-run is %+v", got)
	}
	s.refused(s.call("POST", path(store.Request{Repo: dropped})+"/rerun", ""), http.StatusForbidden, "allow-list")
	early := s.call("GET", "/api/v1/checks/"+head.ID+"/report", "")
	if s.refused(early, http.StatusConflict, "queued"); early.header.Get("Retry-After") == "" {
		t.Errorf("got %+v", early)
	}
}

func TestRequestLog(t *testing.T) {
	t.Parallel()
	_, url := newRepo(t)
	s := startIdle(t, Options{AllowRepos: []string{url}})
	got := s.call("POST", "/api/v1/checks?code=hunter2", body(store.Request{Repo: url}), requestIDHeader, "ci-42", "Authorization", "Bearer hunter2", "Cookie", "a=hunter2")
	id := s.decode(got, http.StatusAccepted).ID
	if line := s.logged("request", "ci-42"); got.header.Get(requestIDHeader) != "ci-42" || line["level"] != "INFO" || line["path"] != "/api/v1/checks" || line["status"] != 202.0 {
		t.Errorf("got %+v and the line %v", got, line)
	}
	if line := s.logged("check accepted", "ci-42"); line["check"] != id {
		t.Errorf("the line for %s is %v", id, line)
	}
	for _, odd := range []string{"", `a" level=ERROR`, strings.Repeat("a", 129)} {
		given := s.call("GET", "/healthz", "", requestIDHeader, odd).header.Get(requestIDHeader)
		if line := s.logged("request", given); given == odd || line["level"] != "DEBUG" {
			t.Errorf("for %q got the line %v", odd, line)
		}
	}
	if log := s.log.String(); strings.Contains(log, "hunter2") || strings.Count(log, `"msg":"request"`) != 4 {
		t.Errorf("the log is:\n%s", log)
	}
}
