package forgetest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/driftlens/driftlens/internal/testenv"
)

type gitea struct {
	admin, bot, writer, reader *testenv.Gitea
	secret                     string
	projects                   atomic.Int64
}

// Gitea starts a real Gitea, which takes a few seconds. The bot is an ordinary user with the fewest scopes that work.
func Gitea(t testing.TB) Server {
	t.Helper()
	admin := testenv.StartGitea(t)
	admin.API(t, http.MethodPost, "/orgs", object{"username": "platform"})
	return &gitea{
		admin: admin, secret: rand.Text(),
		bot:    admin.NewUser(t, botName, "write:issue", "write:repository", "read:user"),
		writer: admin.NewUser(t, writerName, "all"),
		reader: admin.NewUser(t, readerName, "all"),
	}
}

func (g *gitea) Account() Account {
	return Account{Kind: "gitea", URL: g.bot.URL, Token: g.bot.Token, WebhookSecret: g.secret}
}

func (g *gitea) NewProject(t testing.TB, files map[string]string) Project {
	t.Helper()
	name := fmt.Sprintf("gitops-%d", g.projects.Add(1))
	p := &giteaProject{server: g, name: "platform/" + name, api: "/repos/platform/" + name, repo: newRepository(t, t.TempDir()), open: map[string]int{}}
	g.admin.API(t, http.MethodPost, "/orgs/platform/repos", object{"name": name, "private": true, "default_branch": mainBranch})
	for user, permission := range map[string]string{botName: "write", writerName: "write", readerName: "read"} {
		g.admin.API(t, http.MethodPut, p.api+"/collaborators/"+user, object{"permission": permission})
	}
	if len(files) > 0 {
		p.Commit(t, mainBranch, files)
	}
	return p
}

type giteaProject struct {
	server    *gitea
	name, api string

	mu   sync.Mutex
	repo *repository    // where commits are made before they are pushed
	open map[string]int // branch to pull request
	hook int64
	fork string
}

func (p *giteaProject) Name() string     { return p.name }
func (p *giteaProject) CloneURL() string { return p.server.admin.URL + "/" + p.name + ".git" }

func (p *giteaProject) SendWebhooks(t testing.TB, url string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hook != 0 {
		p.server.admin.API(t, http.MethodDelete, fmt.Sprintf("%s/hooks/%d", p.api, p.hook), nil)
		p.hook = 0
	}
	if url != "" {
		p.hook = decode[struct{ ID int64 }](t, p.server.admin.API(t, http.MethodPost, p.api+"/hooks", object{
			"type": "gitea", "active": true, "events": []string{"pull_request", "issue_comment"},
			"config": object{"url": url, "content_type": "json", "secret": p.server.secret},
		})).ID
	}
}

func (p *giteaProject) Commit(t testing.TB, branch string, files map[string]string) string {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	sha := p.repo.commit(t, branch, files)
	p.remote(t, p.server.writer, "push", p.CloneURL(), sha+":refs/heads/"+branch)
	if len(p.repo.commits) == 1 {
		await(t, "the first push", func() bool {
			return !decode[struct{ Empty bool }](t, p.server.admin.API(t, http.MethodGet, p.api, nil)).Empty
		})
	}
	if number, ok := p.open[branch]; ok {
		// Gitea moves the pull request after it has answered the push.
		await(t, "a push to a pull request", func() bool {
			return strings.HasPrefix(p.remote(t, p.server.writer, "ls-remote", p.CloneURL(), fmt.Sprintf("refs/pull/%d/head", number)), sha)
		})
	}
	return sha
}

func (p *giteaProject) remote(t testing.TB, as *testenv.Gitea, args ...string) string {
	t.Helper()
	return p.repo.mustGit(t, "", append([]string{"-c", "http.extraHeader=Authorization: token " + as.Token}, args...)...)
}

func (p *giteaProject) Open(t testing.TB, branch string) int {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.open[branch] = p.propose(t, p.server.writer, branch)
	return p.open[branch]
}

func (p *giteaProject) propose(t testing.TB, as *testenv.Gitea, head string) int {
	t.Helper()
	reply := as.API(t, http.MethodPost, p.api+"/pulls", object{"title": "Change " + head, "head": head, "base": mainBranch})
	return decode[struct{ Number int }](t, reply).Number
}

func (p *giteaProject) OpenFromFork(t testing.TB, files map[string]string) (int, string) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	branch := fmt.Sprintf("%s-%d", forkBranch, len(p.repo.commits))
	sha := p.repo.commitAside(t, "refs/forks/"+branch, files)
	return p.proposeFromFork(t, branch, sha), sha
}

func (p *giteaProject) OpenCopy(t testing.TB, sha string) int {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.proposeFromFork(t, forkBranch+"-"+sha[:8], sha)
}

func (p *giteaProject) proposeFromFork(t testing.TB, branch, sha string) int {
	t.Helper()
	reader := p.server.reader
	if p.fork == "" {
		p.fork = decode[struct {
			URL string `json:"clone_url"`
		}](t, reader.API(t, http.MethodPost, p.api+"/forks", object{})).URL
	}
	p.remote(t, reader, "push", p.fork, sha+":refs/heads/"+branch)
	return p.propose(t, reader, readerName+":"+branch)
}

func (p *giteaProject) Reopen(t testing.TB, number int) {
	t.Helper()
	p.server.writer.API(t, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", p.api, number), object{"state": "open"})
}

func (p *giteaProject) Retarget(t testing.TB, number int, base string) {
	t.Helper()
	p.server.writer.API(t, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", p.api, number), object{"base": base})
}

func (p *giteaProject) Merge(t testing.TB, number int, head string) {
	t.Helper()
	p.Close(t, number)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.repo.advance(t, head)
	p.remote(t, p.server.writer, "push", p.CloneURL(), mainBranch)
}

func (p *giteaProject) Close(t testing.TB, number int) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.server.writer.API(t, http.MethodPatch, fmt.Sprintf("%s/pulls/%d", p.api, number), object{"state": "closed"})
	for branch, open := range p.open {
		if open == number {
			delete(p.open, branch)
		}
	}
}

func (p *giteaProject) Say(t testing.TB, number int, collaborator bool, body string) {
	t.Helper()
	as := p.server.reader
	if collaborator {
		as = p.server.writer
	}
	as.API(t, http.MethodPost, fmt.Sprintf("%s/issues/%d/comments", p.api, number), object{"body": body})
}

func (p *giteaProject) Comments(t testing.TB, number int) []Comment {
	t.Helper()
	var comments []Comment
	for _, c := range decode[[]struct {
		ID   int64
		Body string
		User struct{ Login string }
	}](t, p.server.admin.API(t, http.MethodGet, fmt.Sprintf("%s/issues/%d/comments", p.api, number), nil)) {
		comments = append(comments, Comment{ID: c.ID, Body: c.Body, ByBot: c.User.Login == botName})
	}
	return comments
}

func (p *giteaProject) Status(t testing.TB, sha string) Status {
	t.Helper()
	// The combined status holds the latest of each name.
	for _, s := range decode[struct {
		Statuses []struct {
			Status, Context, Description string
			URL                          string `json:"target_url"`
		}
	}](t, p.server.admin.API(t, http.MethodGet, p.api+"/commits/"+sha+"/status", nil)).Statuses {
		if s.Context == statusName {
			return Status{State: commonState(s.Status), Description: s.Description, URL: s.URL}
		}
	}
	return Status{}
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	if !testenv.Eventually(done) {
		t.Fatalf("Gitea did not take in %s", what)
	}
}

func decode[T any](t testing.TB, text []byte) (value T) {
	t.Helper()
	must(t, json.Unmarshal(text, &value))
	return value
}
