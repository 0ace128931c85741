package forge

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/report"
)

type fake interface {
	forgetest.Server
	Limit(requests int, wait time.Duration)
	Fail(method, pathPart string, status, times int, afterEffect bool)
	Writes() int
}

// eachFake gives the part of the path by which a forge's comments are known.
func eachFake(t *testing.T, run func(t *testing.T, s fake, comments string)) {
	t.Run("github-token", func(t *testing.T) { run(t, forgetest.GitHub(t), "/comments") })
	t.Run("github-app", func(t *testing.T) { run(t, forgetest.GitHubApp(t), "/comments") })
	t.Run("gitlab", func(t *testing.T) { run(t, forgetest.GitLab(t), "/notes") })
}

func (b *bench) wantRetry(result Result) {
	b.t.Helper()
	if err := b.try(result); err == nil || Permanent(err) {
		b.t.Fatalf("err = %v, want one that is worth a retry", err)
	}
}

func TestLostAnswerDoesNotDoubleTheComment(t *testing.T) {
	eachFake(t, func(t *testing.T, s fake, comments string) {
		for _, status := range []int{0, http.StatusBadGateway} {
			b := newBench(t, s)
			s.Fail(http.MethodPost, comments, status, 1, true)
			b.wantRetry(failing())
			first := b.only()
			b.publish(failing())
			if b.wantState("failure"); b.only() != first {
				t.Errorf("the comment was replaced after status %d", status)
			}
		}
	})
}

func TestRepeatWritesNothing(t *testing.T) {
	eachFake(t, func(t *testing.T, s fake, _ string) {
		b := newBench(t, s)
		result := resultOf(fixed(2, replicasFix))
		b.publish(result)
		before := s.Writes()
		b.publish(result)
		if b.pending(link); s.Writes() != before {
			t.Errorf("%d more writes", s.Writes()-before)
		}
	})
}

func TestCommentIsFoundOnALaterPage(t *testing.T) {
	eachFake(t, func(t *testing.T, s fake, _ string) {
		b := newBench(t, s)
		chat := func() {
			for range perPage + 5 {
				b.remote.Say(t, b.pull.Number, true, "Looks good.")
			}
		}
		chat()
		b.publish(failing())
		first := b.only()
		chat()
		if b.publish(resultOf()); b.only().ID != first.ID || b.only().Body == first.Body {
			t.Error("the first comment was not the one edited")
		}
	})
}

func TestRacingRunsLeaveOneComment(t *testing.T) {
	eachFake(t, func(t *testing.T, s fake, _ string) {
		b := newBench(t, s)
		var group sync.WaitGroup
		for range 4 {
			project := connect(t, s).Project(b.name, 0)
			group.Go(func() {
				if err := project.keepComment(t.Context(), b.pull.Number, marker+"\nsame", true); err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		b.only()
	})
}

func TestNoCallGoesOutDuringALimit(t *testing.T) {
	eachFake(t, func(t *testing.T, s fake, _ string) {
		b := newBench(t, s)
		// The fake fails the test if a call comes early.
		s.Limit(1, time.Hour)
		for _, project := range []*Project{b.Project, b.Project, b.forge.Project(b.name, 0)} {
			err := project.Publish(t.Context(), b.pull, failing())
			if limited, ok := errors.AsType[*RateLimited](err); !ok || limited.Wait < 50*time.Minute || Permanent(err) {
				t.Fatalf("err = %v", err)
			}
		}
	})
}

func TestCallsResumeAfterALimit(t *testing.T) {
	t.Parallel()
	eachFake(t, func(t *testing.T, s fake, _ string) {
		t.Parallel()
		b := newBench(t, s)
		s.Limit(1, time.Second)
		limited, ok := errors.AsType[*RateLimited](b.try(failing()))
		if !ok {
			t.Fatal("not limited")
		}
		time.Sleep(limited.Wait)
		b.publish(failing())
		b.only()
	})
}

func TestRefusedCommentStillSetsTheStatus(t *testing.T) {
	eachFake(t, func(t *testing.T, s fake, comments string) {
		b := newBench(t, s)
		b.pending(link)
		s.Fail(http.MethodPost, comments, http.StatusForbidden, 1, false)
		if err := b.try(failing()); !Permanent(err) || !strings.Contains(err.Error(), "writing the comment") {
			t.Errorf("err = %v", err)
		}
		b.wantState("failure")
	})
}

func TestGitLabStatusConflict(t *testing.T) {
	s := forgetest.GitLab(t)
	b := newBench(t, s)
	b.pending(link)
	b.pending(link + "0")
	s.Fail(http.MethodPost, "/statuses/", http.StatusConflict, 2, false)
	b.publish(failing())
	b.wantState("failure")
}

func TestRetryDoesNotDoubleAnnotations(t *testing.T) {
	s := forgetest.GitHubApp(t)
	b := newBench(t, s)
	old := finding(report.Error, 500)
	old.Introduced = false
	result := resultOf(append(manyFindings(120), old, finding(report.Warning, 200), finding(report.Error, 1))...)
	b.pending(link)
	for _, afterEffect := range []bool{true, false, true} {
		s.Fail(http.MethodPatch, "/check-runs/", http.StatusBadGateway, 1, afterEffect)
		b.wantRetry(result)
		b.wantState("pending")
	}
	b.publish(result)
	b.publish(result)
	b.wantState("failure")
	got := s.Annotations(b.pull.Head)
	if len(got) != 121 {
		t.Fatalf("%d annotations, want 121", len(got))
	}
	for i, a := range got[:120] {
		if a.Line != i+1 || a.Path != "values.yaml" || a.Level != "failure" || a.Title != "quorum in db" {
			t.Fatalf("annotation %d = %+v", i, a)
		}
	}
	if last := got[120]; last.Level != "warning" || last.Line != 200 {
		t.Errorf("the last annotation = %+v", last)
	}
}

func TestRefusedAnnotationsDoNotLeaveTheRunPending(t *testing.T) {
	s := forgetest.GitHubApp(t)
	b := newBench(t, s)
	s.Fail(http.MethodPatch, "/check-runs/", http.StatusUnprocessableEntity, 1, false)
	b.publish(failing())
	b.wantState("failure")
}

func TestAppWithoutChecksSetsAStatus(t *testing.T) {
	s := forgetest.GitHubApp(t)
	b := newBench(t, s)
	s.Fail(http.MethodPost, "/check-runs", http.StatusForbidden, 2, false)
	b.pending(link)
	b.wantState("pending")
	b.publish(failing())
	if b.wantState("failure"); len(s.Annotations(b.pull.Head)) > 0 {
		t.Error("a check run was made")
	}
}

func TestRefusedInstallationTokenIsRenewed(t *testing.T) {
	s := forgetest.GitHubApp(t)
	b := newBench(t, s)
	s.ExpireTokens()
	s.Fail(http.MethodPost, "/comments", http.StatusUnauthorized, 1, false)
	if b.publish(failing()); !strings.Contains(b.only().Body, "No quorum") {
		t.Error("the body was not sent again")
	}
}

// Each CI run is a new process, whose token cannot ask who it is.
func TestTokenWithoutAUserKeepsOneComment(t *testing.T) {
	s := forgetest.GitHub(t)
	b := newBench(t, s)
	s.Fail(http.MethodGet, "/user", http.StatusForbidden, 2, false)
	b.publish(failing())
	first := b.only()
	b.Project = connect(t, s).Project(b.name, 0)
	if b.publish(resultOf()); b.only().ID != first.ID || b.only().Body == first.Body {
		t.Error("the first comment was not the one edited")
	}
	b.wantState("success")
}

func TestActionsToken(t *testing.T) {
	s := forgetest.GitHubActions(t)
	b := newBench(t, s)
	b.publish(failing())
	if b.wantState("failure"); len(s.Annotations(b.pull.Head)) != 1 {
		t.Errorf("annotations = %+v", s.Annotations(b.pull.Head))
	}
	b.Project = connect(t, s).Project(b.name, 0)
	if b.publish(unaffected()); !strings.Contains(b.only().Body, "affects no app") {
		t.Error("a later run did not know the comment as its own")
	}
	s.ReadOnly()
	if err := b.try(failing()); !Permanent(err) {
		t.Errorf("with a fork's token: %v", err)
	}
}

func TestSpentBudgetWaitsForItsReset(t *testing.T) {
	s := forgetest.GitHub(t)
	b := newBench(t, s)
	s.LimitPrimary(1, time.Hour)
	for range 2 {
		if limited, ok := errors.AsType[*RateLimited](b.try(failing())); !ok || limited.Wait < 50*time.Minute {
			t.Fatalf("limited = %v", limited)
		}
	}
}

func TestGitLabStatusJoinsThePipeline(t *testing.T) {
	s := forgetest.GitLab(t)
	b := newBench(t, s)
	s.StartPipeline(t, b.remote, b.pull.Number)
	b.pending(link)
	b.publish(failing())
	if got := s.PipelineState(t, b.remote, b.pull.Number); got != "failure" {
		t.Errorf("the pipeline has %q", got)
	}
}

func TestGitLabPipelineThatStartsDuringTheCheck(t *testing.T) {
	s := forgetest.GitLab(t)
	b := newBench(t, s)
	b.pending(link)
	s.StartPipeline(t, b.remote, b.pull.Number)
	b.publish(failing())
	if got := s.PipelineState(t, b.remote, b.pull.Number); got != "failure" {
		t.Errorf("the pipeline has %q", got)
	}
	before := s.Writes()
	if b.publish(failing()); s.Writes() != before {
		t.Errorf("%d more writes", s.Writes()-before)
	}
}
