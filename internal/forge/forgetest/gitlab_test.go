package forgetest

import (
	"fmt"
	"strings"
	"testing"
)

func TestGitLabStatuses(t *testing.T) {
	p, c, sha := withPull(t, GitLab(t))
	for _, step := range []struct {
		state  string
		status int
	}{{"failure", 400}, {"pending", 201}, {"pending", 400}, {"running", 201}, {"running", 400}, {"pending", 400}, {"failed", 201}, {"pending", 201}} {
		c.want(step.status, "POST", "statuses/"+sha, object{"state": step.state})
	}
	c.want(400, "POST", "statuses/"+sha, object{"state": "success", "description": strings.Repeat("x", 256)})
	_, sha = p.OpenFromFork(t, map[string]string{"fork": "x"})
	c.want(404, "POST", "statuses/"+sha, object{"state": "success"})
	c.want(201, "POST", "statuses/"+sha, object{"state": "success", "ref": forkBranch})
}

func TestGitLabPipelines(t *testing.T) {
	g := GitLab(t)
	p, c, sha := withPull(t, g)
	g.StartPipeline(t, p, 1)
	c.want(201, "POST", "statuses/"+sha, object{"name": statusName, "state": "pending", "ref": "change"})
	equal(t, g.PipelineState(t, p, 1), "")
	_, body := c.want(200, "GET", "merge_requests/1", nil)
	own := decode[object](t, body)["head_pipeline"].(object)
	c.want(404, "POST", "statuses/"+sha, object{"name": statusName, "state": "failed", "pipeline_id": 1})
	c.want(201, "POST", "statuses/"+sha, object{"name": statusName, "state": "failed", "pipeline_id": own["id"], "ref": own["ref"]})
	equal(t, g.PipelineState(t, p, 1), "failure")
}

func TestGitLabNotes(t *testing.T) {
	heard := &complaints{TB: t}
	p, c, _ := withPull(t, GitLab(heard))
	const path = "merge_requests/1/notes"
	p.Say(t, 1, true, "a person's")
	c.want(403, "PUT", fmt.Sprint(path, "/", p.Comments(t, 1)[0].ID), object{"body": "x"})
	c.want(400, "POST", path, object{"body": strings.Repeat("x", 1_000_001)})
	c.want(201, "POST", path, object{"body": "a /close\n````\n```\n/close\n````\n~~~\n/close"})
	heard.want()
	for _, note := range []string{"/merge", "```\nx\n````\n/merge", "```x```\n/merge"} {
		c.want(201, "POST", path, object{"body": note})
		heard.want(`quick action: "/merge"`)
	}
	for range 55 {
		c.want(201, "POST", path, object{"body": "newest"})
	}
	c.want(429, "POST", path, object{"body": "the 61st in a minute"})
	header, body := c.want(200, "GET", path, nil)
	notes := decode[[]struct{ Body string }](t, body)
	equal(t, len(notes), 20)
	equal(t, notes[0].Body, "newest")
	equal(t, header.Get("X-Next-Page"), "2")
}
