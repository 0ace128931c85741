package forgetest

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

func (g *FakeGitHub) createStatus(c *call) *reply {
	var in struct {
		State, Context, Description string
		URL                         string `json:"target_url"`
	}
	if !c.decode(&in) {
		return badJSON()
	}
	s := &status{
		id: g.newID(), sha: c.PathValue("sha"), name: cmp.Or(in.Context, "default"),
		state: in.State, description: in.Description, url: in.URL, created: time.Now(),
	}
	earlier := slices.DeleteFunc(c.project.statusesOf(s.sha), func(other *status) bool { return !strings.EqualFold(other.name, s.name) })
	switch {
	case c.project.repo.resolve(s.sha) != s.sha:
		return invalid("No commit found for SHA: " + s.sha)
	case !slices.Contains([]string{"pending", "success", "failure", "error"}, s.state):
		return invalid("state is not included in the list")
	case longer(s.description, 140):
		return invalid("description is too long (maximum is 140 characters)")
	case strings.ContainsFunc(s.description, func(r rune) bool { return r > 0xFFFF }):
		return invalid("description doesn't accept 4-byte Unicode")
	case !webURL(s.url):
		return invalid("target_url must use http(s) scheme")
	case len(earlier) >= 1000:
		return invalid("This SHA and context has reached the maximum number of statuses.")
	}
	c.project.statuses = append(c.project.statuses, s)
	return created(g.statusJSON(s))
}

// statusesOf lists a commit's statuses, newest first.
func (p *project) statusesOf(ref string) (statuses []*status) {
	sha := p.repo.resolve(ref)
	for _, s := range slices.Backward(p.statuses) {
		if s.sha == sha {
			statuses = append(statuses, s)
		}
	}
	return statuses
}

func (g *FakeGitHub) statusJSON(s *status) object {
	return object{
		"id": s.id, "state": s.state, "context": s.name, "description": orNull(s.description), "target_url": orNull(s.url),
		"creator": g.userJSON(g.bot), "created_at": stamp(s.created), "updated_at": stamp(s.created),
	}
}

func (g *FakeGitHub) getCombinedStatus(c *call) *reply {
	sha := c.project.repo.resolve(c.PathValue("sha"))
	if sha == "" {
		return notFound()
	}
	var items []object
	names, states := map[string]bool{}, map[string]bool{}
	for _, s := range c.project.statusesOf(sha) {
		if name := strings.ToLower(s.name); !names[name] {
			names[name], states[commonState(s.state)] = true, true
			items = append(items, g.statusJSON(s))
		}
	}
	state := "pending"
	if states["failure"] {
		state = "failure"
	} else if states["success"] && !states["pending"] {
		state = "success"
	}
	return ok(object{"state": state, "sha": sha, "total_count": len(items), "statuses": githubPage(c, items)})
}
