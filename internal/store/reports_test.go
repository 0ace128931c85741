package store

import (
	"context"
	"errors"
	"strings"
	"testing"
)

func testDetailIsKeptBesideTheReport(t *testing.T, options Options) {
	ctx, s := t.Context(), open(t, options)
	details := map[string]string{"with": strings.Repeat(`{"a":"é"}`, 10_000), "without": ""}
	work(t, s, func(_ context.Context, c Check) Outcome {
		return Outcome{Verdict: "pass", Report: []byte("{}"), Detail: []byte(details[c.Repo])}
	})
	for repo, want := range details {
		c := await(t, s, must(s.Create(ctx, Request{Repo: repo})).ID, Done)
		got := must(s.Outcome(ctx, c.ID))
		if string(got.Detail) != want || (got.Detail == nil) != (want == "") || string(got.Report) != "{}" || c.Detail != nil {
			t.Errorf("%s: got %.40q and %.40q", repo, got.Report, got.Detail)
		}
		var size int
		if err := s.db.QueryRowContext(ctx, `SELECT coalesce(length(detail), 0) FROM reports WHERE id = $1`, c.ID).Scan(&size); err != nil || size > len(want)/10 {
			t.Errorf("%s takes %d bytes (%v)", repo, size, err)
		}
	}
	if _, err := s.Outcome(ctx, "none"); !errors.Is(err, ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func testAWhatIfStandsApart(t *testing.T, options Options) {
	ctx, s := t.Context(), open(t, options)
	s.HandleChecks(passes)
	request := Request{Repo: "r", Watch: "w", Pull: &Pull{Forge: "f", Project: "p", Number: 1}}
	first := must(s.Create(ctx, request))
	request.WhatIf = first.ID
	c := must(s.CreateWhatIf(ctx, request, Outcome{Verdict: "warn", Report: []byte("{}"), Detail: []byte("[]")}))
	if got := must(s.Get(ctx, c.ID)); got.Status != Done || got.WhatIf != first.ID || got.Verdict != "warn" || got.Pull.Number != 1 || string(must(s.Outcome(ctx, c.ID)).Detail) != "[]" {
		t.Errorf("got %+v", got)
	}
	if listed, _, err := s.List(ctx, Filter{}); err != nil || len(listed) != 1 || listed[0].ID != first.ID || listed[0].Status != Queued {
		t.Errorf("listed %+v (%v)", listed, err)
	}
	if jobs := must(column(s.db.QueryContext(ctx, `SELECT kind FROM river_job`))); len(jobs) != 1 {
		t.Errorf("the jobs are %q", jobs)
	}
	if _, err := s.Create(ctx, request); err == nil {
		t.Error("a what-if was queued")
	}
	for _, step := range []struct {
		days int
		want error
	}{{6, nil}, {2, ErrNotFound}} {
		must(s.db.ExecContext(ctx, `UPDATE checks SET expires_at = expires_at - $1`, step.days*24*3600*1000))
		if err := s.expire(ctx, expireJob{}); err != nil {
			t.Fatal(err)
		}
		if _, err := s.Outcome(ctx, c.ID); !errors.Is(err, step.want) {
			t.Errorf("after %d more days: %v", step.days, err)
		}
	}
}
