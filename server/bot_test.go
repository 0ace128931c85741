package server

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
)

const botStarted = "checking a pull request"

func TestBot(t *testing.T) {
	t.Parallel()
	forgetest.Each(t, func(t *testing.T, forge forgetest.Server) {
		t.Parallel()
		b := startBot(t, forge, `[{name: "*", cluster: prod}]`, "")
		if fake, ok := forge.(interface{ LiftRateLimits() }); ok {
			fake.LiftRateLimits() // The suite may write more than a minute allows.
		}
		var group errgroup.Group
		group.SetLimit(8)
		for name, run := range map[string]func(*testing.T, *botProject){
			"fix": testBotFailsThenPasses, "silence": testBotIsSilent, "command": testBotCommand,
			"fork": testBotFork, "marker": testBotPastedMarker, "webhook": testBotWebhook, "newer-push": testBotNewerPush,
			"conflict": testBotConflict, "merged": testBotMerged,
			"fork-copy": testBotForkOfAMembersCommit, "adopted": testBotMemberAdoptsACommit, "two-bases": testBotOneCommitTwoBases,
			"new-base": testBotNewBase, "closed": testBotClosed,
		} {
			group.Go(func() error {
				t.Run(name, func(t *testing.T) { run(t, b.newProject(t)) })
				return nil
			})
		}
		_ = group.Wait()
		if fake, ok := forge.(botFaults); ok {
			t.Run("forge-trouble", func(t *testing.T) { testBotForgeTrouble(t, b.newProject(t), fake) })
		}
		for _, secret := range []string{forge.Account().Token, forge.Account().WebhookSecret, botValuesLogin, "PRIVATE KEY"} {
			if secret != "" && strings.Contains(b.log.String(), secret) {
				t.Errorf("the log holds %q", secret)
			}
		}
	})
}

// What decides a result is read from Git, so one forge is enough.
func TestBotPolicy(t *testing.T) {
	t.Parallel()
	b := startBot(t, forgetest.GitHub(t), `[{name: "*", cluster: prod}]`, "")
	t.Run("own-gate", func(t *testing.T) { testBotPolicy(t, b.newProject(t)) })
	t.Run("stricter", func(t *testing.T) { testBotStricterPolicy(t, b.newProject(t)) })
	t.Run("ignore", func(t *testing.T) { testBotOwnIgnoreComment(t, b.newProject(t)) })
}

func testBotFailsThenPasses(t *testing.T, p *botProject) {
	const password = "correct-horse-battery"
	number, bad := p.propose("change", map[string]string{"values.yaml": botBadValues + "password: " + password + "\n"})
	status := p.wantResult(1, bad, "failure")
	first := p.comment(number, "sync/refused", "values.yaml", status.URL)
	_, stored := p.linked(status)

	good := p.Commit(t, "change", map[string]string{"values.yaml": "replicas: 2\npassword: " + password + "\n"})
	p.wantResult(2, good, "success")
	second := p.comment(number)
	if second.ID != first.ID || strings.Contains(second.Body, "sync/refused") {
		t.Errorf("comment %d became %d:\n%s", first.ID, second.ID, second.Body)
	}
	p.wantResult(2, bad, "failure")
	all := first.Body + second.Body + stored + p.service.log.String()
	if strings.Contains(all, password) || strings.Contains(all, base64.StdEncoding.EncodeToString([]byte(password))) {
		t.Errorf("the password is shown:\n%s", all)
	}
}

func testBotIsSilent(t *testing.T, p *botProject) {
	noApps := p.service.connect(t, p.service.forge.NewProject(t, map[string]string{"main.go": "package main\n"}))
	for _, p := range []*botProject{p, noApps} {
		number, sha := p.propose("words", map[string]string{"README.md": "Our two apps.\n"})
		p.wantResult(1, sha, "success")
		if comments := p.Comments(t, number); len(comments) > 0 {
			t.Errorf("it commented: %+v", comments)
		}
	}
}

func testBotCommand(t *testing.T, p *botProject) {
	number, sha := p.propose("change", map[string]string{"values.yaml": botBadValues})
	first := p.wantResult(1, sha, "failure")
	p.Say(t, number, false, "/driftlens")
	if p.await("ignoring a command", 1); p.logged(botStarted) != 1 {
		t.Fatal("an outsider started a check")
	}
	p.Say(t, number, true, "/driftlens")
	second := p.wantResult(2, sha, "failure")
	if p.comment(number, second.URL); second.URL == first.URL {
		t.Error("the status links to the first run")
	}

	// Everything comes again, the last first.
	settled, queued := p.logged("has its check")+p.logged("ignoring a command"), 0
	for _, d := range slices.Backward(p.received()) {
		switch code := p.service.deliver("home", d); code {
		case http.StatusAccepted:
			queued++
		case http.StatusNoContent:
		default:
			t.Errorf("a redelivery got %d", code)
		}
	}
	testenv.Eventually(func() bool {
		return p.logged("has its check")+p.logged("ignoring a command") >= settled+queued || p.logged(botStarted) > 2
	})
	if queued < 3 || p.logged(botStarted) != 2 || p.Status(t, sha) != second {
		t.Errorf("after %d redeliveries: %d runs, %+v", queued, p.logged(botStarted), p.Status(t, sha))
	}
}

func testBotPolicy(t *testing.T, p *botProject) {
	_, sha := p.propose("own-gate", map[string]string{"values.yaml": botBadValues, ".driftlens.yaml": botLaxPolicy})
	p.wantResult(1, sha, "failure")

	p.Commit(t, "main", map[string]string{".driftlens.yaml": botLaxPolicy})
	_, sha = p.propose("later", map[string]string{"values.yaml": botBadValues})
	p.wantResult(2, sha, "success")
}

func testBotFork(t *testing.T, p *botProject) {
	private := botApp(p.CloneURL(), p.service.valuesURL+"/private.yaml")
	_, sha := p.propose("member", private)
	if _, stored := p.linked(p.wantResult(1, sha, "success")); !strings.Contains(stored, botLiveOnly) || !strings.Contains(stored, botPrivateOnly) {
		t.Fatalf("a member's pull request lacks live state or the private file: %s", stored)
	}
	logins := p.service.valuesLogins.Load()
	for i, test := range []struct {
		files       map[string]string
		state, says string
	}{
		{botApp(p.CloneURL(), p.service.valuesURL+"/public.yaml"), "success", "public"},
		{private, "failure", "401"},
	} {
		number, sha := p.OpenFromFork(t, test.files)
		checked, stored := p.linked(p.wantResult(i+2, sha, test.state))
		all := p.comment(number, "fork", test.says).Body + stored
		if test.state == "success" {
			all += p.whatIf(checked.ID)
		}
		if checked.Report.Live != "" || strings.Contains(all, botLiveOnly) || strings.Contains(all, botPrivateOnly) {
			t.Errorf("a fork sees too much:\n%s", all)
		}
	}
	if p.service.valuesLogins.Load() != logins {
		t.Error("a fork's check sent a configured credential")
	}
}

// whatIf edits a check's values, and returns all that the result shows.
func (p *botProject) whatIf(id string) string {
	p.t.Helper()
	s := p.client()
	field := regexp.MustCompile(`name="(file-\d+)"`).FindStringSubmatch(s.call("GET", checkPath(id)+"/apps/0", "").body)
	if field == nil {
		p.t.Fatal("nothing can be edited")
	}
	path := "/api/v1/checks/" + s.ledTo(s.submit(checkPath(id)+"/apps/0/what-if", field[1], "replicas: 7\n"))
	if got := s.decode(s.call("GET", path, ""), http.StatusOK); got.Report.Live != "" {
		p.t.Errorf("a fork's what-if has live state: %+v", got.Report)
	}
	return s.call("GET", path+"/report?format=html", "").body
}

func testBotPastedMarker(t *testing.T, p *botProject) {
	number, sha := p.propose("first", map[string]string{"values.yaml": botBadValues})
	p.wantResult(1, sha, "failure")
	pasted := p.comment(number).Body

	number, sha = p.propose("second", map[string]string{"README.md": "Soon.\n"})
	p.wantResult(2, sha, "success")
	p.Say(t, number, true, pasted)
	p.wantResult(3, p.Commit(t, "second", map[string]string{"values.yaml": "replicas: -2\n"}), "failure")
	if p.comment(number, "-2"); strings.TrimSpace(p.Comments(t, number)[0].Body) != strings.TrimSpace(pasted) {
		t.Error("it edited a person's comment")
	}
}

func testBotWebhook(t *testing.T, p *botProject) {
	_, sha := p.propose("change", map[string]string{"values.yaml": botBadValues})
	p.wantResult(1, sha, "failure")
	good := p.received()[0]
	wrong, unsigned := botDelivery{good.header.Clone(), good.body}, botDelivery{good.header.Clone(), good.body}
	for name, values := range good.header {
		if strings.Contains(name, "Signature") || strings.Contains(name, "Token") {
			wrong.header.Set(name, values[0][:len(values[0])-16]+strings.Repeat("0", 16))
			unsigned.header.Del(name)
		}
	}
	for name, test := range map[string]struct {
		forge string
		botDelivery
		want int
	}{
		"wrong proof":   {"home", wrong, http.StatusUnauthorized},
		"no proof":      {"home", unsigned, http.StatusUnauthorized},
		"another forge": {"other", good, http.StatusNotFound},
		"large":         {"home", botDelivery{wrong.header, bytes.Repeat([]byte(" "), 25<<20)}, http.StatusUnauthorized},
		"too large":     {"home", botDelivery{wrong.header, bytes.Repeat([]byte(" "), 25<<20+1)}, http.StatusRequestEntityTooLarge},
	} {
		if got := p.service.deliver(test.forge, test.botDelivery); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func testBotNewerPush(t *testing.T, p *botProject) {
	slow, release := p.service.hold(t)
	number, old := p.propose("change", botApp(p.CloneURL(), slow))
	p.awaitPending(old)
	pending := p.Status(t, old)
	sha := p.Commit(t, "change", map[string]string{"values.yaml": botBadValues})
	p.awaitPending(sha)
	release()
	p.wantResult(1, sha, "failure")
	p.comment(number, "sync/refused")
	if checked, _ := p.linked(pending); checked.Status != store.Failed || !strings.Contains(checked.Error, "superseded") {
		t.Errorf("the older check is %+v", checked)
	}
	if status := p.Status(t, old); status.State != "failure" {
		t.Errorf("the older commit is left as %+v", status)
	}
}

type botFaults interface {
	Limit(requests int, wait time.Duration)
	Fail(method, pathPart string, status, times int, afterEffect bool)
}

// The fake fails the test if the bot comes back too early.
func testBotForgeTrouble(t *testing.T, p *botProject, fake botFaults) {
	fake.Limit(1, time.Second)
	number, sha, release := p.proposeHeld()
	p.awaitPending(sha)

	fake.Limit(1, time.Second)
	comments := map[string]string{"github": "/comments", "gitlab": "/notes"}[p.service.forge.Account().Kind]
	fake.Fail(http.MethodPost, comments, http.StatusBadGateway, 1, true)
	release()
	p.wantResult(1, sha, "failure")
	if p.comment(number, "sync/refused"); p.logged(botStarted) != 1 {
		t.Errorf("it took %d runs", p.logged(botStarted))
	}
	if !strings.Contains(p.service.log.String(), "limits our rate") {
		t.Error("no job met the limit")
	}
}

func TestBotProjects(t *testing.T) {
	t.Parallel()
	forge := forgetest.GitHub(t)
	library := forge.NewProject(t, map[string]string{
		"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n", "chart/templates/web.yaml": botWebDeployment,
	})
	pinned := library.Commit(t, "main", map[string]string{"values.yaml": "replicas: -1\ngreeting: " + botPrivateOnly + "\n"})
	app := botApp(library.CloneURL())
	app["apps/web.yaml"] = strings.Replace(app["apps/web.yaml"], "targetRevision: main", "targetRevision: "+pinned, 1)
	readme := map[string]string{"README.md": "Nothing yet.\n"}
	reader, stranger, unlisted := forge.NewProject(t, readme), forge.NewProject(t, readme), forge.NewProject(t, readme)
	b := startBot(t, forge, fmt.Sprintf("[{name: %q, failOn: never, reads: [%q]}, {name: %q}]", reader.Name(), library.Name(), stranger.Name()), "")

	p := b.connect(t, reader)
	number, sha := p.propose("change", app)
	p.wantResult(1, sha, "success")
	p.comment(number, "sync/refused", botPrivateOnly)

	// The commit has been fetched by now, and the bot's token could fetch it again.
	number, _ = p.OpenFromFork(t, app)
	p.await("published a result", 2)
	other := b.connect(t, stranger)
	otherNumber, sha := other.propose("change", app)
	other.wantResult(1, sha, "failure")
	if all := p.comment(number, "credentials").Body + other.comment(otherNumber, "credentials").Body; strings.Contains(all, botPrivateOnly) {
		t.Errorf("a private project is shown:\n%s", all)
	}

	number, sha = other.propose("no-apps", map[string]string{"README.md": "Still nothing.\n"})
	other.wantResult(2, sha, "failure")
	other.comment(number, "no Argo CD Application")

	p = b.connect(t, unlisted)
	_, sha = p.propose("change", app)
	p.await("not listed", 1)
	if code := b.deliver("home", p.received()[0]); code != http.StatusNoContent || p.Status(t, sha).State != "" {
		t.Errorf("an unlisted project got %d and %+v", code, p.Status(t, sha))
	}
}

func TestBotWaitsForAFullQueue(t *testing.T) {
	t.Parallel()
	p := startBot(t, forgetest.GitLab(t), `[{name: "*"}]`, "queue: {limit: 1}\n").newProject(t)
	slow, release := p.service.hold(t)
	_, first := p.propose("first", botApp(p.CloneURL(), slow))
	p.awaitPending(first)
	_, second := p.propose("second", map[string]string{"values.yaml": botBadValues})
	p.await("the queue is full", 1)
	release()
	p.wantResult(2, first, "success")
	p.wantResult(2, second, "failure")
}

func TestBotConfiguration(t *testing.T) {
	t.Setenv("BOT_SECRET", "a-secret-for-the-bot")
	const forge = "name: home, kind: gitea, url: 'https://git.example.com', tokenEnv: BOT_SECRET, "
	const whole = forge + "webhookSecretEnv: BOT_SECRET, "
	for entry, want := range map[string]string{
		whole:                             "projects is needed",
		forge + "projects: [{name: a/b}]": "webhookSecretEnv",
		whole + "projects: [{name: 'https://git.example.com/a'}]": "not a URL",
		whole + "projects: [{name: a/b, failOn: info}]":           "failOn must be",
		whole + "projects: [{name: a/b, reads: [a/*]}]":           "whole names",
		whole + "projects: [{name: a/b, cluster: prod}]":          `no cluster "prod"`,
		whole + "projects: [{name: a/b}], app: {id: 1}":           "only kind github",
		whole + "projects: [{name: a/b}]}, {" + whole:             "two forges",
	} {
		file := configFile(t, "# The projects need no allowRepos.\nforges: [{"+entry+"}]\n")
		err := Run(t.Context(), Options{Listen: "127.0.0.1:0", Data: t.TempDir(), ConfigFile: file})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), filepath.Base(file)+":2") {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
