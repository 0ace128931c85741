package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"
)

// installation is the id of the App's installation on every project of a FakeGitHub.
const installation int64 = 4242

// FakeGitHub is a GitHub Enterprise Server, with the rate limits of github.com.
type FakeGitHub struct {
	fake
	app      *githubApp // nil for a personal token
	key      *rsa.PublicKey
	grants   map[string]*grant // by token
	hourly   int
	readOnly bool
}

type githubApp struct {
	id   int64
	slug string
}

// GitHub starts a fake on which the bot is a user with a personal token.
func GitHub(t testing.TB) *FakeGitHub {
	t.Helper()
	return startGitHub(t, &FakeGitHub{hourly: 5000}, Account{Token: "ghp_" + rand.Text()})
}

// GitHubApp starts a fake on which the bot is an App.
func GitHubApp(t testing.TB) *FakeGitHub {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	g := &FakeGitHub{hourly: 5000, app: &githubApp{77, "platform-driftlens"}, key: &key.PublicKey}
	text := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})
	return startGitHub(t, g, Account{AppID: g.app.id, AppKey: text})
}

// GitHubActions starts a fake on which the bot has a workflow's token: one of an App whose key it does not hold.
func GitHubActions(t testing.TB) *FakeGitHub {
	t.Helper()
	return startGitHub(t, &FakeGitHub{hourly: 1000, app: &githubApp{15368, "github-actions"}}, Account{Token: "ghs_" + rand.Text()})
}

func startGitHub(t testing.TB, g *FakeGitHub, account Account) *FakeGitHub {
	t.Helper()
	account.Kind = "github"
	g.account, g.root, g.group, g.grants = account, "/api/v3", "platform", map[string]*grant{}
	g.bot = user{id: 10, name: botName, mayWrite: true}
	if g.app != nil {
		g.bot = user{id: 41898282, name: g.app.slug + "[bot]"}
	}
	if account.Token != "" {
		g.grants[account.Token] = &grant{expires: time.Now().Add(24 * time.Hour)}
	}
	g.start(t, g, g.api())
	return g
}

func (g *FakeGitHub) api() []route {
	const repo = " /repos/{owner}/{repo}"
	return []route{
		{"GET /app", g.getApp},
		{"POST /app/installations/{id}/access_tokens", g.createToken},
		{"GET" + repo + "/installation", g.getInstallation},
		{"GET /user", g.getCurrentUser},
		{"GET" + repo + "/collaborators/{user}/permission", g.getPermission},
		{"GET" + repo + "/pulls/{number}", func(c *call) *reply { return ok(g.pullJSON(c.project, c.pull)) }},
		{"GET" + repo + "/pulls/{number}/files", g.listFiles},
		{"GET" + repo + "/pulls/{number}/reviews", g.listReviews},
		{"POST" + repo + "/pulls/{number}/reviews", g.createReview},
		{"PATCH" + repo + "/issues/comments/{id}", g.withComment(g.editComment)},
		{"DELETE" + repo + "/issues/comments/{id}", g.withComment(g.deleteComment)},
		{"GET" + repo + "/issues/{number}/comments", g.listComments},
		{"POST" + repo + "/issues/{number}/comments", g.createComment},
		{"POST" + repo + "/statuses/{sha}", g.createStatus},
		{"GET" + repo + "/commits/{sha}/status", g.getCombinedStatus},
		{"GET" + repo + "/commits/{sha}/check-runs", g.listRuns},
		{"POST" + repo + "/check-runs", g.createRun},
		{"PATCH" + repo + "/check-runs/{id}", withRun(g.updateRun)},
	}
}

func (*FakeGitHub) pullRef(number int) string { return fmt.Sprintf("refs/pull/%d/head", number) }

func (g *FakeGitHub) charge(c *call) *reply {
	if wait := g.spend("requests", 1, g.hourly, time.Hour); wait > 0 {
		return g.exhausted(c, wait)
	}
	c.out.Set("X-RateLimit-Limit", strconv.Itoa(g.hourly))
	c.out.Set("X-RateLimit-Remaining", strconv.Itoa(g.hourly-len(g.spent["requests"])))
	c.out.Set("X-RateLimit-Reset", unixAfter(time.Until(g.spent["requests"][0].Add(time.Hour))))
	points, content := 1, 0
	if c.writes() {
		points = 5
		if c.Method == http.MethodPost {
			content = 1
		}
	}
	wait := max(g.spend("points", points, 900, time.Minute),
		g.spend("content a minute", content, 80, time.Minute), g.spend("content an hour", content, 500, time.Hour))
	if g.inFlight.Load() > 100 {
		wait = max(wait, time.Minute)
	}
	if wait > 0 {
		return g.limited(c, wait)
	}
	return nil
}

func (*FakeGitHub) limited(c *call, wait time.Duration) *reply {
	c.out.Set("Retry-After", seconds(wait))
	return &reply{http.StatusForbidden, object{
		"message":           "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.",
		"documentation_url": "https://docs.github.com/rest/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits",
	}}
}

// LimitPrimary is Limit with the answer for a spent hourly budget: 429 and a time of reset, but no Retry-After.
func (g *FakeGitHub) LimitPrimary(requests int, wait time.Duration) {
	g.limit(requests, wait, g.exhausted)
}

func (g *FakeGitHub) exhausted(c *call, wait time.Duration) *reply {
	c.out.Set("X-RateLimit-Limit", strconv.Itoa(g.hourly))
	c.out.Set("X-RateLimit-Remaining", "0")
	c.out.Set("X-RateLimit-Reset", unixAfter(wait))
	return refuse(http.StatusTooManyRequests, "API rate limit exceeded")
}

func (g *FakeGitHub) webhook(e event) (http.Header, []byte) {
	name, payload := "pull_request", object{"action": e.action, "repository": g.repoJSON(e.project, false), "sender": g.userJSON(e.sender)}
	pr := g.pullJSON(e.project, e.pull)
	if e.comment == nil {
		payload["number"], payload["pull_request"] = e.pull.number, pr
	} else {
		name, payload["comment"] = "issue_comment", g.commentJSON(e.project, e.pull, e.comment)
		payload["issue"] = object{
			"number": e.pull.number, "title": pr["title"], "state": pr["state"], "user": pr["user"],
			"pull_request": object{"url": pr["url"], "html_url": pr["html_url"]},
		}
	}
	if e.oldBase != "" {
		payload["changes"] = object{"base": object{"ref": object{"from": e.oldBase}}}
	}
	if e.action == pushed {
		payload["before"], payload["after"] = e.before, e.pull.head
	}
	if g.key != nil {
		payload["installation"] = object{"id": installation}
	}
	body, _ := json.Marshal(payload)
	header := http.Header{}
	header.Set("User-Agent", "GitHub-Hookshot/0")
	header.Set("X-GitHub-Event", name)
	header.Set("X-GitHub-Delivery", rand.Text())
	header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(sign([]byte(g.account.WebhookSecret), body)))
	return header, body
}

func githubPage(c *call, items []object) []object {
	items, _ = c.page(items, 30)
	return items
}

func notFound() *reply { return refuse(http.StatusNotFound, "Not Found") }

func badJSON() *reply { return refuse(http.StatusBadRequest, "Problems parsing JSON") }

func invalid(message string) *reply {
	return &reply{http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}}}
}
