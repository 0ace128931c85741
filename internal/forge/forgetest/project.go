package forgetest

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"
)

type user struct {
	id       int64
	name     string
	mayWrite bool
}

func writer() user { return user{id: 11, name: writerName, mayWrite: true} }
func reader() user { return user{id: 12, name: readerName} }

// project is a Project on a fake.
type project struct {
	forge      *fake
	id, forkID int64
	name, url  string
	repo       *repository
	hook       string
	pulls      []*pull
	statuses   []*status
	runs       []*checkRun
	pipelines  []*pipeline
}

type pull struct {
	id           int64
	number       int
	branch, head string
	base         string // empty for main
	author       user
	fork, closed bool
	comments     []*comment
	reviews      []*review
	pipeline     *pipeline // the merge request's own, if it has one
}

type comment struct {
	id               int64
	body             string
	author           user
	system           bool // GitLab's record of an event
	created, updated time.Time
}

type status struct {
	id, pipeline                            int64
	sha, ref, name, state, description, url string
	created                                 time.Time
}

func (p *project) Name() string     { return p.name }
func (p *project) CloneURL() string { return p.url + ".git" }

// act makes a person's change under the lock, and returns once its webhooks are answered or have failed.
func (p *project) act(change func() []event) {
	deliveries := func() (deliveries []<-chan struct{}) {
		p.forge.mu.Lock()
		defer p.forge.mu.Unlock()
		for _, e := range change() {
			deliveries = append(deliveries, p.announce(e))
		}
		return deliveries
	}()
	for _, done := range deliveries {
		<-done
	}
}

func (p *project) SendWebhooks(_ testing.TB, url string) {
	p.forge.mu.Lock()
	defer p.forge.mu.Unlock()
	p.hook = url
}

func (p *project) Commit(t testing.TB, branch string, files map[string]string) (sha string) {
	t.Helper()
	p.act(func() (events []event) {
		sha = p.repo.commit(t, branch, files)
		for _, pr := range p.pulls {
			if pr.branch == branch && !pr.fork && !pr.closed {
				events = append(events, event{action: pushed, pull: pr, sender: writer(), before: pr.head})
				p.move(t, pr, sha)
				p.addComment(pr, writer(), "added 1 commit").system = true
			}
		}
		return events
	})
	return sha
}

func (p *project) move(t testing.TB, pr *pull, sha string) {
	t.Helper()
	p.repo.mustGit(t, "", "update-ref", p.forge.dialect.pullRef(pr.number), sha)
	pr.head = sha
}

func (p *project) Open(t testing.TB, branch string) (number int) {
	t.Helper()
	p.act(func() []event {
		if p.repo.branches[branch] == "" {
			t.Fatalf("%s has no branch %s", p.name, branch)
		}
		number = len(p.pulls) + 1
		pr := &pull{id: p.forge.newID(), number: number, branch: branch, author: writer()}
		p.move(t, pr, p.repo.branches[branch])
		p.pulls = append(p.pulls, pr)
		return []event{{action: opened, pull: pr, sender: pr.author}}
	})
	return number
}

func (p *project) OpenFromFork(t testing.TB, files map[string]string) (number int, sha string) {
	t.Helper()
	p.act(func() []event {
		number = len(p.pulls) + 1
		sha = p.repo.commitAside(t, p.forge.dialect.pullRef(number), files)
		pr := &pull{id: p.forge.newID(), number: number, branch: forkBranch, head: sha, author: reader(), fork: true}
		p.pulls = append(p.pulls, pr)
		return []event{{action: opened, pull: pr, sender: pr.author}}
	})
	return number, sha
}

func (p *project) Close(t testing.TB, number int) {
	t.Helper()
	p.act(func() []event {
		pr := p.mustPull(t, number)
		pr.closed = true
		return []event{{action: closed, pull: pr, sender: writer()}}
	})
}

func (p *project) Reopen(t testing.TB, number int) {
	t.Helper()
	p.act(func() []event {
		pr := p.mustPull(t, number)
		pr.closed = false
		return []event{{action: reopened, pull: pr, sender: writer()}}
	})
}

func (p *project) Retarget(t testing.TB, number int, base string) {
	t.Helper()
	p.act(func() []event {
		pr := p.mustPull(t, number)
		before := pr.baseBranch()
		pr.base = base
		return []event{{action: edited, pull: pr, sender: writer(), oldBase: before}}
	})
}

func (p *project) Merge(t testing.TB, number int, head string) {
	t.Helper()
	p.Close(t, number)
	p.act(func() []event {
		p.repo.advance(t, head)
		return nil
	})
}

func (p *project) OpenCopy(t testing.TB, sha string) (number int) {
	t.Helper()
	p.act(func() []event {
		number = len(p.pulls) + 1
		pr := &pull{id: p.forge.newID(), number: number, branch: forkBranch, author: reader(), fork: true}
		p.move(t, pr, sha)
		p.pulls = append(p.pulls, pr)
		return []event{{action: opened, pull: pr, sender: pr.author}}
	})
	return number
}

func (p *project) Say(t testing.TB, number int, collaborator bool, body string) {
	t.Helper()
	author := reader()
	if collaborator {
		author = writer()
	}
	p.act(func() []event {
		pr := p.mustPull(t, number)
		return []event{{action: commented, pull: pr, sender: author, comment: p.addComment(pr, author, body)}}
	})
}

func (p *project) Comments(t testing.TB, number int) (comments []Comment) {
	t.Helper()
	p.forge.mu.Lock()
	defer p.forge.mu.Unlock()
	for _, c := range p.mustPull(t, number).comments {
		if !c.system {
			comments = append(comments, Comment{ID: c.id, Body: c.body, ByBot: c.author == p.forge.bot})
		}
	}
	return comments
}

func (p *project) Status(_ testing.TB, sha string) (latest Status) {
	p.forge.mu.Lock()
	defer p.forge.mu.Unlock()
	var id int64
	for _, s := range p.statuses {
		if s.sha == sha && strings.EqualFold(s.name, statusName) {
			id, latest = s.id, Status{State: commonState(s.state), Description: s.description, URL: s.url}
		}
	}
	for _, run := range p.runs {
		if run.HeadSHA == sha && run.Name == statusName && run.id > id {
			latest = run.status()
		}
	}
	return latest
}

func (p *project) pull(number int) *pull {
	if number < 1 || number > len(p.pulls) {
		return nil
	}
	return p.pulls[number-1]
}

func (p *project) mustPull(t testing.TB, number int) *pull {
	t.Helper()
	pr := p.pull(number)
	if pr == nil {
		t.Fatalf("%s has no pull request %d", p.name, number)
	}
	return pr
}

func (p *project) addComment(pr *pull, author user, body string) *comment {
	now := time.Now()
	c := &comment{id: p.forge.newID(), body: body, author: author, created: now, updated: now}
	pr.comments = append(pr.comments, c)
	return c
}

func (pr *pull) comment(id int64) *comment {
	if i := slices.IndexFunc(pr.comments, func(c *comment) bool { return c.id == id }); i >= 0 {
		return pr.comments[i]
	}
	return nil
}

func (pr *pull) remove(gone *comment) {
	pr.comments = slices.DeleteFunc(pr.comments, func(c *comment) bool { return c == gone })
}

func (pr *pull) baseBranch() string { return cmp.Or(pr.base, mainBranch) }

func (pr *pull) title() string { return "Change " + pr.branch }
