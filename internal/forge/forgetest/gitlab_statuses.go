package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// setStatus moves an unfinished status of the same name and ref on, or else starts a new one.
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
	for _, old := range p.statusesOf(sha) {
		if old.name != s.name || old.ref != s.ref || commonState(old.state) != "pending" {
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
		"id": s.id, "sha": s.sha, "ref": s.ref, "name": s.name, "status": s.state, "description": orNull(s.description),
		"target_url": orNull(s.url), "author": gitlabUser(g.bot), "created_at": stamp(s.created),
	}
}

func (g *FakeGitLab) listStatuses(c *call) *reply {
	if c.project.repo.resolve(c.PathValue("sha")) == "" {
		return refuse(http.StatusNotFound, "404 Commit Not Found")
	}
	var items []object
	seen := map[[2]string]bool{}
	for _, s := range c.project.statusesOf(c.PathValue("sha")) {
		key := [2]string{s.name, s.ref}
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
