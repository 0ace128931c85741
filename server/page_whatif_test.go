package server

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

// working has an idle service run its checks, so that a test can read its store and its log.
func (s idleService) working() idleService {
	ended := make(chan error)
	go func() { ended <- s.service.store.Work(s.Context()) }()
	s.Cleanup(func() {
		if err := <-ended; err != nil {
			s.Error(err)
		}
	})
	return s
}

func (s idleService) detail(id string) (d detail.Detail, stored string) {
	s.Helper()
	outcome, err := s.service.store.Outcome(s.Context(), id)
	if err == nil {
		err = json.Unmarshal(outcome.Detail, &d)
	}
	if err != nil {
		s.Fatal(err)
	}
	return d, string(outcome.Report) + string(outcome.Detail)
}

// edit posts a what-if that replaces some text in one file.
func (s idleService) edit(id, name, from, to string) reply {
	s.Helper()
	d, _ := s.detail(id)
	i := slices.IndexFunc(d.Files, func(f detail.File) bool { return f.Name == name })
	if i < 0 || !strings.Contains(d.Files[i].Text, from) {
		s.Fatalf("no %s with %q in %+v", name, from, d.Files)
	}
	return s.submit(checkPath(id)+"/apps/0/what-if", fmt.Sprint("file-", i), strings.Replace(d.Files[i].Text, from, to, 1))
}

func TestWhatIf(t *testing.T) {
	t.Parallel()
	const prod, common, typed = "envs/prod.yaml", "envs/common.yaml", "correct-horse-battery"
	repo, address := newRepo(t)
	repo.Commit(testenv.Files{prod: prodValues + "replcas: 3\n"})
	s := startIdle(t, Options{AllowRepos: []string{address}}).working()
	first := s.check(store.Request{Repo: address}).ID

	answer := s.edit(first, prod, "replcas: 3\n", "")
	second := s.ledTo(answer)
	if d, _ := s.detail(second); len(d.WhatIf.Cleared) != 1 || !strings.Contains(d.WhatIf.Patch, "-replcas: 3\n") || strings.Contains(d.WhatIf.Patch, "\r") {
		t.Errorf("got %+v", d.WhatIf)
	}
	s.wantPage(s.call("GET", answer.header.Get("Location"), ""), 200, checkPath(first))

	third := s.ledTo(s.edit(second, common, "replicas: 1\ngreeting: hi\n\ntag: v1", "password: "+typed+"\nreplicas: 1\ngreeting: hi\n\ntag: v2"))
	d, stored := s.detail(third)
	if !strings.Contains(d.WhatIf.Patch, "-replcas: 3\n") || !strings.Contains(d.WhatIf.Patch, "+tag: v2\n") {
		t.Errorf("the second edit does not build on the first: %+v", d.WhatIf)
	}
	var view checkView
	if s.get("/api/v1/checks/"+third, &view); view.Request.WhatIf != first || view.Status != store.Done {
		t.Errorf("got %+v", view)
	}
	if back := s.ledTo(s.edit(second, prod, "hello\n", "hello\nreplcas: 3\n")); back != first {
		t.Errorf("taking the edit back led to %s", back)
	}

	s.wantPage(s.edit(first, prod, "hello", "[unclosed-"+typed), 422, "[unclosed-")
	s.wantPage(s.edit(first, prod, "hello", "hello"), 400, "nothing was edited")
	s.wantPage(s.edit(first, prod, "hello", "\xff"), 400, "UTF-8")
	s.wantPage(s.edit(first, prod, "hello", strings.Repeat("a", maxValuesBytes)), 413)
	s.wantPage(s.submit(checkPath(first)+"/apps/0/what-if", "file-99", "a: 1"), 400, "cannot be edited")
	s.wantPage(s.submit(checkPath(second)+"/rerun"), 409, first)
	s.refused(s.call("POST", "/api/v1/checks/"+second+"/rerun", ""), 409, "what-if")
	s.refused(s.call("POST", "/api/v1/checks", body(store.Request{Repo: address, WhatIf: first})), 400, "unknown field")
	if ids, _ := s.listed(""); !slices.Equal(ids, []string{first}) {
		t.Errorf("listed %q", ids)
	}
	if strings.Contains(stored+s.log.String(), typed) {
		t.Error("a typed secret was stored or logged")
	}

	// The same database, under a configuration that no longer allows the repository.
	changed := *s.service
	changed.settings = startIdle(t, Options{}).service.settings
	server := httptest.NewServer(changed.routes())
	defer server.Close()
	s.url = server.URL
	s.wantPage(s.edit(first, prod, "hello", "hi"), 403, "allow-list")
}

func TestWhatIfsAreBounded(t *testing.T) {
	t.Parallel()
	_, address := newRepo(t)
	s := startIdle(t, Options{AllowRepos: []string{address}}).working()
	id, busy, router := s.check(store.Request{Repo: address}).ID, newWhatIfs(s.service), gin.New()
	busy.requests.TryAcquire(maxWhatIfRequests)
	router.POST("/checks/:id/apps/:app/what-if", safeHeaders, busy.post)
	server := httptest.NewServer(router)
	defer server.Close()
	s.url = server.URL
	s.wantPage(s.edit(id, "envs/prod.yaml", "hello", "typed-again"), 429, "too many what-ifs", "typed-again")
	s.wantPage(s.edit(id, "envs/prod.yaml", "hello", strings.Repeat("a", maxRefusedBodyBytes)), 429, "going back")
}

func TestLineEndingsAloneAreNoEdit(t *testing.T) {
	t.Parallel()
	files := &detail.Detail{Files: []detail.File{{Name: "a", Text: "a: 1\r\n", Editable: true}, {Name: "b", Text: "a: 1\r\n", Editable: true}}}
	edits, refusal := editsSince(files, files, map[string]string{"a": "a: 2\n", "b": "a: 1\n"})
	if refusal != nil || len(edits) != 1 || edits[0].Name != "a" {
		t.Errorf("got %q and %+v", edits, refusal)
	}
}
