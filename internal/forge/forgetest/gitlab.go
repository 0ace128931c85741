package forgetest

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"
)

// FakeGitLab is a GitLab with the rate limits of gitlab.com. Its projects lie in a subgroup.
type FakeGitLab struct {
	fake
	signingKey []byte // nil while webhooks carry the secret itself
}

// GitLab starts a fake on which the bot is a Developer with a personal token.
func GitLab(t testing.TB) *FakeGitLab {
	t.Helper()
	g := &FakeGitLab{}
	g.account, g.root, g.group = Account{Kind: "gitlab", Token: "glpat-" + rand.Text()}, "/api/v4", "platform/databases"
	g.bot = user{id: 10, name: botName, mayWrite: true}
	const project, request = " /projects/{project}", " /projects/{project}/merge_requests/{number}"
	g.start(t, g, []route{
		{"GET /user", func(*call) *reply { return ok(gitlabUser(g.bot)) }},
		{"GET" + project + "/members/all/{id}", g.getMember},
		{"POST" + project + "/statuses/{sha}", g.setStatus},
		{"GET" + project + "/repository/commits/{sha}/statuses", g.listStatuses},
		{"GET" + request, getMergeRequest},
		{"GET" + request + "/notes", listNotes},
		{"POST" + request + "/notes", g.createNote},
		{"PUT" + request + "/notes/{id}", g.withNote(g.editNote)},
		{"DELETE" + request + "/notes/{id}", g.withNote(deleteNote)},
	})
	return g
}

// SignWebhooks makes the webhook secret a signing token (whsec_…), and proves webhooks with a signature alone.
// Call it before Account.
func (g *FakeGitLab) SignWebhooks() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.signingKey = make([]byte, 32)
	_, _ = rand.Read(g.signingKey)
	g.account.WebhookSecret = "whsec_" + base64.StdEncoding.EncodeToString(g.signingKey)
}

func (*FakeGitLab) pullRef(number int) string {
	return fmt.Sprintf("refs/merge-requests/%d/head", number)
}

func (g *FakeGitLab) admit(c *call) *reply {
	if c.Header.Get("Private-Token") != g.account.Token && c.Header.Get("Authorization") != "Bearer "+g.account.Token {
		return refuse(http.StatusUnauthorized, "401 Unauthorized")
	}
	name := c.PathValue("project")
	if name == "" {
		return nil
	}
	if c.project = g.project(name); c.project == nil {
		return refuse(http.StatusNotFound, "404 Project Not Found")
	}
	if !c.findPull() {
		return refuse(http.StatusNotFound, "404 Not found")
	}
	return nil
}

func (g *FakeGitLab) mayClone(_ *project, user, password string) bool {
	return user != "" && password == g.account.Token
}

func (g *FakeGitLab) charge(c *call) *reply {
	wait := g.spend("requests", 1, 2000, time.Minute)
	if c.Method == http.MethodPost && strings.HasSuffix(c.pattern, "/notes") {
		wait = max(wait, g.spend("notes", 1, 60, time.Minute))
	}
	if wait > 0 {
		return g.limited(c, wait)
	}
	return nil
}

func (*FakeGitLab) limited(c *call, wait time.Duration) *reply {
	c.out.Set("Retry-After", seconds(wait))
	c.out.Set("RateLimit-Limit", "2000")
	c.out.Set("RateLimit-Remaining", "0")
	c.out.Set("RateLimit-Reset", unixAfter(wait))
	return refuse(http.StatusTooManyRequests, "Retry later")
}

func gitlabPage(c *call, items []object) *reply {
	shown, p := c.page(items, 20)
	for name, value := range map[string]int{"X-Page": p.current, "X-Per-Page": p.size, "X-Total": len(items), "X-Total-Pages": p.last} {
		c.out.Set(name, strconv.Itoa(value))
	}
	c.out.Set("X-Next-Page", "")
	if p.current < p.last {
		c.out.Set("X-Next-Page", strconv.Itoa(p.current+1))
	}
	return ok(shown)
}

func gitlabUser(u user) object {
	return object{"id": u.id, "username": u.name, "name": u.name, "state": "active"}
}

func (g *FakeGitLab) getMember(c *call) *reply {
	u, known := g.findUser(func(u user) bool { return u.id == c.id("id") })
	if !known {
		return refuse(http.StatusNotFound, "404 Not found")
	}
	const reporter, developer = 20, 30
	member := gitlabUser(u)
	if member["access_level"] = reporter; u.mayWrite {
		member["access_level"] = developer
	}
	return ok(member)
}

func (g *FakeGitLab) projectJSON(p *project, fork bool) object {
	id, name := p.id, p.name
	if fork {
		id, name = p.forkID, readerName+"/"+path.Base(p.name)
	}
	url := g.account.URL + "/" + name
	return object{
		"id": id, "name": path.Base(name), "path_with_namespace": name, "default_branch": mainBranch,
		"web_url": url, "git_http_url": url + ".git", "http_url_to_repo": url + ".git",
	}
}

// mergeRequest holds the fields that the API and webhooks share.
func mergeRequest(p *project, pr *pull) object {
	item := object{
		"id": pr.id, "iid": pr.number, "title": pr.title(), "state": "opened", "draft": false,
		"source_branch": pr.branch, "target_branch": pr.baseBranch(), "source_project_id": p.id, "target_project_id": p.id,
	}
	if pr.closed {
		item["state"] = "closed"
	}
	if pr.fork {
		item["source_project_id"] = p.forkID
	}
	return item
}

func mergeRequestURL(p *project, pr *pull) string {
	return fmt.Sprintf("%s/-/merge_requests/%d", p.url, pr.number)
}

func getMergeRequest(c *call) *reply {
	item := mergeRequest(c.project, c.pull)
	item["project_id"], item["sha"], item["author"] = c.project.id, c.pull.head, gitlabUser(c.pull.author)
	item["web_url"], item["labels"], item["head_pipeline"] = mergeRequestURL(c.project, c.pull), []string{}, nil
	if own := c.pull.pipeline; own != nil {
		item["head_pipeline"] = object{"id": own.id, "project_id": own.project, "sha": own.sha, "ref": own.ref, "source": "merge_request_event"}
	}
	return ok(item)
}

func (g *FakeGitLab) webhook(e event) (http.Header, []byte) {
	p, pr := e.project, mergeRequest(e.project, e.pull)
	pr["url"], pr["author_id"], pr["last_commit"] = mergeRequestURL(p, e.pull), e.pull.author.id, object{"id": e.pull.head}
	pr["source"], pr["target"] = g.projectJSON(p, e.pull.fork), g.projectJSON(p, false)
	name, kind, attributes := "Merge Request Hook", "merge_request", pr
	payload := object{"user": gitlabUser(e.sender), "project": g.projectJSON(p, false)}
	if c := e.comment; c != nil {
		name, kind, payload["merge_request"], payload["project_id"] = "Note Hook", "note", pr, p.id
		attributes = object{
			"id": c.id, "note": c.body, "author_id": c.author.id, "system": false,
			"noteable_type": "MergeRequest", "noteable_id": e.pull.id, "project_id": p.id,
		}
	}
	attributes["action"] = map[action]string{
		opened: "open", reopened: "reopen", pushed: "update", closed: "close", commented: "create", edited: "update",
	}[e.action]
	if e.oldBase != "" {
		payload["changes"] = object{"target_branch": object{"previous": e.oldBase, "current": e.pull.baseBranch()}}
	}
	if e.action == pushed {
		attributes["oldrev"] = e.before
	}
	payload["object_kind"], payload["event_type"], payload["object_attributes"] = kind, kind, attributes
	body, _ := json.Marshal(payload)
	header := g.proof(body)
	header.Set("User-Agent", "GitLab/18")
	header.Set("X-Gitlab-Event", name)
	header.Set("X-Gitlab-Event-UUID", rand.Text())
	return header, body
}

func (g *FakeGitLab) proof(body []byte) http.Header {
	header, id, now := http.Header{}, rand.Text(), strconv.FormatInt(time.Now().Unix(), 10)
	header.Set("Idempotency-Key", id)
	if g.signingKey == nil {
		header.Set("X-Gitlab-Token", g.account.WebhookSecret)
		return header
	}
	header.Set("Webhook-Id", id)
	header.Set("Webhook-Timestamp", now)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(sign(g.signingKey, append([]byte(id+"."+now+"."), body...))))
	return header
}

// parameters returns a lookup in the JSON body and the query, which GitLab reads alike.
func parameters(c *call) func(name string) string {
	var body object
	c.decode(&body)
	return func(name string) string {
		text, _ := body[name].(string)
		if number, isNumber := body[name].(float64); isNumber {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
		return cmp.Or(text, c.query(name))
	}
}
