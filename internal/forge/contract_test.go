package forge

import (
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/report"
)

// TestContract holds every forge to the same behaviour.
func TestContract(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, s forgetest.Server) {
		for name, test := range map[string]func(*testing.T, forgetest.Server){
			"a fixing push edits the comment": fixingPush,
			"silence":                         silence,
			"marker and author":               markerAndAuthor,
			"statuses":                        statuses,
			"a large report":                  largeReport,
			"forks and fetching":              forksAndFetching,
			"webhooks and commands":           webhooksAndCommands,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, s)
			})
		}
	})
}

func TestGitLabSignedWebhooks(t *testing.T) {
	s := forgetest.GitLab(t)
	s.SignWebhooks()
	webhooksAndCommands(t, s)
}

func fixingPush(t *testing.T, s forgetest.Server) {
	b := newBench(t, s)
	if p := b.pull; !p.Open || p.Fork || p.HeadBranch != "change" || p.BaseBranch != "main" || p.Title == "" || p.URL == "" {
		t.Errorf("pull = %+v", p)
	}
	b.pending(link)
	b.pending(link)
	b.wantState("pending")
	b.publish(failing())
	b.publish(failing())
	b.wantState("failure")
	first := b.only()
	blob := map[string]string{"github": "/blob/", "gitlab": "/-/blob/", "gitea": "/src/commit/"}[s.Account().Kind]
	for _, want := range []string{"No quorum", link, s.Account().URL + "/" + b.name + blob + b.pull.Head + "/values.yaml#L2"} {
		if !strings.Contains(first.Body, want) {
			t.Errorf("the comment lacks %q:\n%s", want, first.Body)
		}
	}
	if got := b.remote.Status(t, b.pull.Head); got.URL != link || !strings.Contains(got.Description, "1 new error") {
		t.Errorf("status = %+v", got)
	}

	head := b.remote.Commit(t, "change", map[string]string{"values.yaml": goodValues + "g: 7\n"})
	if err := b.try(resultOf()); !errors.Is(err, ErrMoved) || b.only() != first {
		t.Fatalf("publishing on an old head: %v", err)
	}
	if b.pull = must(b.Pull(t.Context(), b.pull.Number))(t); b.pull.Head != head {
		t.Fatalf("head = %s, want %s", b.pull.Head, head)
	}
	b.publish(resultOf())
	b.wantState("success")
	if second := b.only(); second.ID != first.ID || strings.Contains(second.Body, "No quorum") {
		t.Errorf("comment %d became %+v", first.ID, second)
	}
	if _, err := b.Pull(t.Context(), 999); !Permanent(err) {
		t.Errorf("a missing pull request: %v", err)
	}
}

func silence(t *testing.T, s forgetest.Server) {
	b := newBench(t, s)
	b.pending(link)
	b.publish(unaffected())
	b.wantState("success")
	if ours := b.ours(); len(ours) > 0 {
		t.Fatalf("comments = %+v", ours)
	}
	b.publish(failing())
	b.publish(unaffected())
	b.wantState("success")
	if body := b.only().Body; !strings.Contains(body, "affects no app") {
		t.Errorf("the old comment was not brought up to date:\n%s", body)
	}
}

func markerAndAuthor(t *testing.T, s forgetest.Server) {
	b := newBench(t, s)
	pasted := marker + "\nAll is well."
	b.remote.Say(t, b.pull.Number, true, pasted)
	write := func(body string) int64 { return must(b.api.createComment(t.Context(), b.pull.Number, body))(t).id }
	unrelated, oldest := write("Another tool that shares our account."), write(marker+"\none")
	write(marker + "\ntwo")
	b.publish(failing())
	all := b.remote.Comments(t, b.pull.Number)
	if len(all) != 3 || all[0].Body != pasted || all[1].ID != unrelated || !strings.HasPrefix(all[1].Body, "Another tool") ||
		all[2].ID != oldest || !strings.Contains(all[2].Body, "No quorum") {
		t.Errorf("comments = %+v", all)
	}
}

func statuses(t *testing.T, s forgetest.Server) {
	b := newBench(t, s)
	warning, broken := resultOf(finding(report.Warning, 2)), resultOf()
	broken.Report.Apps[0].Error, broken.Report.Verdict = "no such chart", report.Errored
	for _, step := range []struct {
		result       Result
		failOn, want string
	}{
		{warning, "", "success"},
		{warning, "warning", "failure"},
		{failing(), "never", "success"},
		{broken, "never", "failure"},
		{resultOf(), "warning", "success"},
		{Result{}, "never", "failure"},
		{Result{Failure: "bad\n/merge\n```\n@all", Link: link}, "never", "failure"},
	} {
		step.result.FailOn = step.failOn
		b.publish(step.result)
		b.wantState(step.want)
	}
	if body := b.only().Body; !strings.Contains(body, "could not be checked") || strings.Contains(body, "\n/merge") {
		t.Errorf("comment:\n%s", body)
	}
	b.pending(link + "0")
	b.wantState("pending")
	again := resultOf()
	again.Link = link + "0"
	b.publish(again)
	// The check's own pending status, come late.
	b.pending(again.Link)
	b.wantState("success")
}

func largeReport(t *testing.T, s forgetest.Server) {
	b := newBench(t, s)
	findings := manyFindings(1500)
	for i := range findings {
		findings[i].Message += strings.Repeat(" größer", 120)
	}
	b.publish(resultOf(findings...))
	b.wantState("failure")
	body, limit := b.only().Body, b.forge.dialect.maxComment
	if len(body) > limit || len(body) < limit/2 || !strings.Contains(body, "Left out") {
		t.Errorf("the comment has %d bytes of %d, and ends %q", len(body), limit, body[len(body)-300:])
	}
}

func forksAndFetching(t *testing.T, s forgetest.Server) {
	b := newBench(t, s)
	number, head := b.remote.OpenFromFork(t, map[string]string{"values.yaml": badValues + "g: 7\n"})
	if b.pull = must(b.Pull(t.Context(), number))(t); !b.pull.Fork || b.pull.Head != head {
		t.Fatalf("pull = %+v", b.pull)
	}
	b.pending(link)
	b.publish(failing())
	b.wantState("failure")
	b.only()

	user, password, err := b.GitLogin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	header := "http.extraHeader=Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	git := exec.CommandContext(t.Context(), "git", "-c", header, "ls-remote", b.forge.CloneURL(b.name), b.pull.HeadRef)
	git.Env = append(git.Environ(), "GIT_TERMINAL_PROMPT=0")
	if out, err := git.CombinedOutput(); err != nil || !strings.HasPrefix(string(out), head) {
		t.Errorf("ls-remote: %v: %s", err, out)
	}
}

func webhooksAndCommands(t *testing.T, s forgetest.Server) {
	f, events := connect(t, s), make(chan Event, 100)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if event, err := f.ReadWebhook(r.Header, body); err != nil {
			t.Errorf("a delivery was refused: %v", err)
			events <- Event{}
		} else if event != nil {
			events <- *event
		}
	}))
	defer receiver.Close()
	remote := s.NewProject(t, map[string]string{"values.yaml": goodValues})
	remote.Commit(t, "change", map[string]string{"values.yaml": badValues})
	remote.SendWebhooks(t, receiver.URL)
	number := remote.Open(t, "change")
	next := func(command bool) Event {
		t.Helper()
		for {
			event := <-events
			if event.Project != remote.Name() || event.Number != number || (event.Installation != 0) != (s.Account().AppID != 0) {
				t.Fatalf("event = %+v", event)
			}
			// Gitea may tell of the first push late, as a change to the pull request.
			if (event.Command != nil) == command {
				return event
			}
		}
	}
	project := f.Project(remote.Name(), next(false).Installation)
	remote.Commit(t, "change", map[string]string{"values.yaml": badValues + "g: 7\n"})
	next(false)
	for _, collaborator := range []bool{true, false} {
		remote.Say(t, number, !collaborator, "What does /driftlens do?")
		remote.Say(t, number, collaborator, "/driftlens")
		if may := must(project.MayRun(t.Context(), *next(true).Command))(t); may != collaborator {
			t.Errorf("MayRun = %t for collaborator = %t", may, collaborator)
		}
	}
	self := must(project.api.self(t.Context()))(t)
	if must(project.MayRun(t.Context(), Command{Author: self}))(t) {
		t.Error("we obey ourselves")
	}
}
