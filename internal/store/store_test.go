package store

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestChecksSurviveReopening(t *testing.T) {
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "odd ?#% name")
	s := must(Open(ctx, dir))
	request := Request{Repo: "r", Ref: "a", Base: "b", Path: "p", Cluster: "c"}
	done, running := must(s.Create(ctx, request, 2)), must(s.Create(ctx, request, 2))
	if _, err := s.Create(ctx, request, 2); !errors.Is(err, ErrFull) {
		t.Errorf("over the limit: %v", err)
	}
	must(s.Claim(ctx, done.ID))
	must(s.Claim(ctx, running.ID))
	if _, err := s.Claim(ctx, running.ID); !errors.Is(err, ErrNotFound) {
		t.Errorf("a second claim: %v", err)
	}
	done.Status, done.Report = Done, []byte("{}")
	if err := errors.Join(s.Finish(ctx, done), s.Close()); err != nil {
		t.Fatal(err)
	}

	s = must(Open(ctx, dir))
	defer s.Close()
	if got := must(s.Get(ctx, done.ID)); got.Status != Done || string(got.Report) != "{}" || got.Request != request {
		t.Errorf("got %+v", got)
	}
	if got := must(s.Requeue(ctx)); !slices.Equal(got, []string{running.ID}) {
		t.Errorf("requeued %v", got)
	}
	must(s.Claim(ctx, running.ID))
	if err := s.Release(ctx, running.ID); err != nil {
		t.Fatal(err)
	}
	if got := must(s.Get(ctx, running.ID)); got.Status != Queued || got.Attempts != 1 {
		t.Errorf("a death counts as an attempt and a release does not, but got %+v", got)
	}
}

func TestOpenRefuses(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	s := must(Open(ctx, dir))
	if _, err := Open(ctx, dir); err == nil || !strings.Contains(err.Error(), "another driftlens service") {
		t.Errorf("a folder in use: %v", err)
	}
	must(s.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`))
	s.Close()
	if _, err := Open(ctx, dir); err == nil || !strings.Contains(err.Error(), "a newer driftlens") {
		t.Errorf("a newer schema: %v", err)
	}
}
