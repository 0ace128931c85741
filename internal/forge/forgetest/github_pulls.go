package forgetest

import (
	"fmt"
	"net/http"
	"path"
	"time"
)

func (g *FakeGitHub) repoJSON(p *project, fork bool) object {
	id, owner := p.id, path.Dir(p.name)
	if fork {
		id, owner = p.forkID, readerName
	}
	name := owner + "/" + path.Base(p.name)
	return object{
		"id": id, "name": path.Base(name), "full_name": name, "owner": object{"login": owner}, "private": true, "fork": fork,
		"default_branch": mainBranch, "html_url": g.account.URL + "/" + name, "clone_url": g.account.URL + "/" + name + ".git",
	}
}

func (g *FakeGitHub) pullJSON(p *project, pr *pull) object {
	state := "open"
	if pr.closed {
		state = "closed"
	}
	return object{
		"id": pr.id, "number": pr.number, "state": state, "title": pr.title(), "user": g.userJSON(pr.author), "draft": false, "merged": false,
		"url":      fmt.Sprintf("%s%s/repos/%s/pulls/%d", g.account.URL, g.root, p.name, pr.number),
		"html_url": fmt.Sprintf("%s/pull/%d", p.url, pr.number),
		"head":     object{"ref": pr.branch, "sha": pr.head, "repo": g.repoJSON(p, pr.fork)},
		"base":     object{"ref": pr.baseBranch(), "sha": p.repo.branches[pr.baseBranch()], "repo": g.repoJSON(p, false)},
	}
}

// changes fails the test where Git does, which is no fault of the client.
func (g *FakeGitHub) changes(p *project, head string) []changedFile {
	files, err := p.repo.changes(head)
	if err != nil {
		g.t.Error(err)
	}
	return files
}

func (g *FakeGitHub) listFiles(c *call) *reply {
	var items []object
	files := g.changes(c.project, c.pull.head)
	for _, f := range files[:min(len(files), 3000)] {
		item := object{"filename": f.path, "status": f.status, "additions": f.additions, "deletions": f.deletions, "changes": f.additions + f.deletions}
		if f.patch != "" {
			item["patch"] = f.patch
		}
		items = append(items, item)
	}
	return ok(githubPage(c, items))
}

func (g *FakeGitHub) commentJSON(p *project, pr *pull, c *comment) object {
	// COLLABORATOR says nothing of the right to write.
	item := object{
		"id": c.id, "body": c.body, "user": g.userJSON(c.author), "author_association": "COLLABORATOR",
		"created_at": stamp(c.created), "updated_at": stamp(c.updated), "performed_via_github_app": nil,
		"html_url": fmt.Sprintf("%s/pull/%d#issuecomment-%d", p.url, pr.number, c.id),
	}
	if c.author == g.bot && g.app != nil {
		item["author_association"], item["performed_via_github_app"] = "NONE", g.appJSON()
	}
	return item
}

func (g *FakeGitHub) listComments(c *call) *reply {
	var items []object
	for _, comment := range c.pull.comments {
		if !comment.system {
			items = append(items, g.commentJSON(c.project, c.pull, comment))
		}
	}
	return ok(githubPage(c, items))
}

func checkBody(body string) *reply {
	switch {
	case blank(body):
		return invalid("Body cannot be blank")
	case longer(body, 65536):
		return invalid("Body is too long (maximum is 65536 characters)")
	}
	return nil
}

func readComment(c *call) (string, *reply) {
	var in struct{ Body string }
	if !c.decode(&in) {
		return "", badJSON()
	}
	return in.Body, checkBody(in.Body)
}

func (g *FakeGitHub) createComment(c *call) *reply {
	body, refusal := readComment(c)
	if refusal != nil {
		return refusal
	}
	comment := c.project.addComment(c.pull, g.bot, body)
	c.project.announce(event{action: commented, pull: c.pull, sender: g.bot, comment: comment})
	return created(g.commentJSON(c.project, c.pull, comment))
}

// withComment finds a comment by its id alone. Whoever may write can change anyone's, as on GitHub.
func (*FakeGitHub) withComment(handle func(*call, *comment) *reply) func(*call) *reply {
	return func(c *call) *reply {
		for _, pr := range c.project.pulls {
			if comment := pr.comment(c.id("id")); comment != nil && !comment.system {
				c.pull = pr
				return handle(c, comment)
			}
		}
		return notFound()
	}
}

func (g *FakeGitHub) editComment(c *call, comment *comment) *reply {
	body, refusal := readComment(c)
	if refusal != nil {
		return refusal
	}
	comment.body, comment.updated = body, time.Now()
	c.project.announce(event{action: edited, pull: c.pull, sender: g.bot, comment: comment})
	return ok(g.commentJSON(c.project, c.pull, comment))
}

func (g *FakeGitHub) deleteComment(c *call, comment *comment) *reply {
	c.pull.remove(comment)
	c.project.announce(event{action: deleted, pull: c.pull, sender: g.bot, comment: comment})
	return &reply{status: http.StatusNoContent}
}
