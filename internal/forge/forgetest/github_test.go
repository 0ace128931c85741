package forgetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestGitHubComments(t *testing.T) {
	_, c, _ := withPull(t, GitHub(t))
	const path = "issues/1/comments"
	c.want(422, "POST", path, object{"body": ""})
	c.want(422, "POST", path, object{"body": strings.Repeat("x", 65537)})
	c.want(201, "POST", path, object{"body": strings.Repeat("é", 65536)})
	for range 77 {
		c.want(201, "POST", path, object{"body": "x"})
	}
	c.want(403, "POST", path, object{"body": "the 81st in a minute"})
	for page, size := range []int{30, 30, 18} {
		header, body := c.want(200, "GET", fmt.Sprint(path, "?page=", page+1), nil)
		equal(t, len(decode[[]object](t, body)), size)
		equal(t, strings.Contains(header.Get("Link"), fmt.Sprintf(`page=%d>; rel="next"`, page+2)), size == 30)
	}
}

func TestGitHubStatuses(t *testing.T) {
	_, c, sha := withPull(t, GitHub(t))
	c.want(422, "POST", "statuses/"+sha, object{"state": "failed"})
	c.want(422, "POST", "statuses/"+sha, object{"state": "failure", "description": strings.Repeat("x", 141)})
	c.want(201, "POST", "statuses/"+sha, object{"state": "failure", "description": strings.Repeat("x", 140)})
	c.want(422, "POST", "statuses/"+strings.Repeat("0", 40), object{"state": "failure"})
	c.want(403, "POST", "check-runs", object{"name": statusName, "head_sha": sha})
}

func TestGitHubAppSignIn(t *testing.T) {
	g := GitHubApp(t)
	_, c, _ := withPull(t, g)
	c.want(403, "GET", "/user", nil)
	c.want(401, "GET", "/app", nil)
	c.want(200, "GET", "pulls/1", nil)
	g.ExpireTokens()
	c.want(401, "GET", "pulls/1", nil)
	for _, token := range []string{
		appToken(t, g.Account(), -time.Minute, time.Hour),
		appToken(t, g.Account(), -time.Hour, -time.Minute),
		appToken(t, g.Account(), 5*time.Minute, 9*time.Minute),
		appToken(t, Account{AppID: 1, AppKey: g.Account().AppKey}, -time.Minute, 9*time.Minute),
		appToken(t, GitHubApp(t).Account(), -time.Minute, 9*time.Minute),
	} {
		c.token = token
		c.want(401, "GET", "/app", nil)
	}
	c.token = appToken(t, g.Account(), -time.Minute, 9*time.Minute)
	c.want(200, "GET", "/app", nil)
	c.want(401, "GET", "pulls/1", nil)
	c.want(404, "POST", "/app/installations/1/access_tokens", nil)
}

func TestGitHubCheckRuns(t *testing.T) {
	g := GitHubActions(t)
	p, c, sha := withPull(t, g)
	run := func(annotations int, level string) object {
		one := object{"path": "values.yaml", "start_line": 5, "end_line": 5, "annotation_level": level, "message": "m"}
		output := object{"title": "t", "summary": "s", "annotations": slices.Repeat([]object{one}, annotations)}
		return object{"name": statusName, "head_sha": sha, "output": output}
	}
	c.want(422, "POST", "check-runs", run(51, "failure"))
	c.want(422, "POST", "check-runs", run(1, "error"))
	_, body := c.want(201, "POST", "check-runs", run(50, "failure"))
	path := fmt.Sprint("check-runs/", decode[struct{ ID int64 }](t, body).ID)
	c.want(200, "PATCH", path, run(50, "failure"))
	equal(t, len(g.Annotations(sha)), 100)
	equal(t, p.Status(t, sha).State, "pending")
	c.want(422, "PATCH", path, object{"output": object{"title": "t", "summary": strings.Repeat("x", 65536)}})
	c.want(422, "PATCH", path, object{"status": "completed"})
	c.want(200, "PATCH", path, object{"conclusion": "failure"})
	equal(t, p.Status(t, sha), Status{State: "failure", Description: "t"})
	g.ReadOnly()
	c.want(403, "PATCH", path, object{"conclusion": "success"})
}

func TestGitHubReviews(t *testing.T) {
	g := GitHub(t)
	_, c, sha := withPull(t, g)
	_, body := c.want(200, "GET", "pulls/1/files", nil)
	type file struct{ Filename, Status, Patch string }
	files := decode[[]file](t, body)
	equal(t, files[0].Status, "removed")
	equal(t, files[1], file{"new dir/ü.yaml", "added", "@@ -0,0 +1 @@\n+a: b\n\\ No newline at end of file"})

	review := func(event string, start, line any) object {
		return object{"commit_id": sha, "event": event, "comments": []object{
			{"path": "values.yaml", "line": 25, "body": "fine"},
			{"path": "values.yaml", "start_line": start, "line": line, "side": "RIGHT", "body": "b"},
		}}
	}
	c.want(422, "POST", "pulls/1/reviews", review("COMMENT", nil, 9))
	c.want(422, "POST", "pulls/1/reviews", review("COMMENT", 5, 25))
	c.want(422, "POST", "pulls/1/reviews", review("COMMENT", 5, 5))
	c.want(200, "POST", "pulls/1/reviews", review("COMMENT", 2, 8))
	c.want(200, "POST", "pulls/1/reviews", review("", nil, 5))
	if got := g.Suggestions(1); !slices.Equal(got, []Suggestion{{"values.yaml", "fine", 0, 25}, {"values.yaml", "b", 2, 8}}) {
		t.Errorf("suggestions: %+v", got)
	}
}
