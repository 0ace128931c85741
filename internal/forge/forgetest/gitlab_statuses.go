package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"
)

type pipeline struct {
	id, project int64
	sha, ref    string
}

// StartPipeline runs a merge request's own pipeline on its head. A fork's runs in the fork.
func (g *FakeGitLab) StartPipeline(t testing.TB, in Project, number int) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.project(in.Name())
	pr := p.mustPull(t, number)
	pr.pipeline = &pipeline{id: g.newID(), project: p.id, sha: pr.head, ref: g.pullRef(number)}
	if pr.fork {
		pr.pipeline.project = p.forkID
	} else {
		p.pipelines = append(p.pipelines, pr.pipeline)
	}
}

// PipelineState returns the Status.State of driftlens within the pipeline that StartPipeline last made.
func (g *FakeGitLab) PipelineState(t testing.TB, in Project, number int) (state string) {
	t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.project(in.Name())
	own := p.mustPull(t, number).pipeline
	for _, s := range p.statuses {
		if own != nil && s.pipeline == own.id && s.name == statusName {
			state = commonState(s.state)
		}
	}
	return state
}

// join puts a status in the pipeline of that id or, with none, in its ref's latest, which it makes if need be.
func (p *project) join(s *status, id string) bool {
	for _, l := range slices.Backward(p.pipelines) {
		if l.sha == s.sha && (id == strconv.FormatInt(l.id, 10) || (id == "" && l.ref == s.ref)) {
			s.pipeline = l.id
			return true
		}
	}
	if id == "" {
		s.pipeline = p.forge.newID()
		p.pipelines = append(p.pipelines, &pipeline{id: s.pipeline, project: p.id, sha: s.sha, ref: s.ref})
	}
	return id == ""
}

// setStatus moves an unfinished status of the same name, ref and pipeline on, or else starts a new one.
func (g *FakeGitLab) setStatus(c *call) *reply {
	get, p := parameters(c), c.project
	sha := p.repo.resolve(c.PathValue("sha"))
	s := &status{
		id: g.newID(), sha: sha, ref: cmp.Or(get("ref"), p.repo.commits[sha]), name: cmp.Or(get("name"), get("context"), "default"),
		state: get("state"), description: get("description"), url: get("target_url"), created: time.Now(),
	}
	if refusal := checkGitLabStatus(s); refusal != nil {
		return refusal
	}
	if !p.join(s, get("pipeline_id")) {
		return refuse(http.StatusNotFound, "404 Pipeline for pipeline_id, sha and ref Not Found")
	}
	for _, old := range p.statusesOf(sha) {
		if old.name != s.name || old.ref != s.ref || old.pipeline != s.pipeline || commonState(old.state) != "pending" {
			continue
		}
		if s.state == "pending" || s.state == old.state {
			via := map[string]string{"pending": "enqueue", "running": "run"}[s.state]
			return refuse(http.StatusBadRequest,
				fmt.Sprintf("Cannot transition status via :%s from :%s (Reason(s): Status cannot transition via %q)", via, old.state, via))
		}
		old.state, old.description, old.url = s.state, cmp.Or(s.description, old.description), cmp.Or(s.url, old.url)
		return created(g.statusJSON(old))
	}
	p.statuses = append(p.statuses, s)
	return created(g.statusJSON(s))
}

func checkGitLabStatus(s *status) *reply {
	bad := func(field, problem string) *reply {
		return &reply{http.StatusBadRequest, object{"message": object{field: []string{problem}}}}
	}
	switch {
	case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled"}, s.state):
		return &reply{http.StatusBadRequest, object{"error": "state does not have a valid value"}}
	case s.sha == "":
		return refuse(http.StatusNotFound, "404 Commit Not Found")
	case s.ref == "":
		return refuse(http.StatusNotFound, "404 References for commit Not Found")
	case longer(s.description, 255):
		return bad("description", "is too long (maximum is 255 characters)")
	case longer(s.url, 255):
		return bad("target_url", "is too long (maximum is 255 characters)")
	case !webURL(s.url):
		return bad("target_url", "is blocked: Only allowed schemes are http, https")
	}
	return nil
}

func (g *FakeGitLab) statusJSON(s *status) object {
	return object{
		"id": s.id, "pipeline_id": s.pipeline, "sha": s.sha, "ref": s.ref, "name": s.name, "status": s.state, "description": orNull(s.description),
		"target_url": orNull(s.url), "author": gitlabUser(g.bot), "created_at": stamp(s.created),
	}
}

func (g *FakeGitLab) listStatuses(c *call) *reply {
	if c.project.repo.resolve(c.PathValue("sha")) == "" {
		return refuse(http.StatusNotFound, "404 Commit Not Found")
	}
	var items []object
	seen := map[[2]any]bool{}
	for _, s := range c.project.statusesOf(c.PathValue("sha")) {
		key := [2]any{s.name, s.pipeline}
		if (!seen[key] || c.query("all") == "true") && c.wants("name", s.name) && c.wants("ref", s.ref) {
			items = append(items, g.statusJSON(s))
		}
		seen[key] = true
	}
	if c.query("sort") != "desc" {
		slices.Reverse(items)
	}
	return gitlabPage(c, items)
}
