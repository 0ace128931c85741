package forgetest

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// Annotation is a check run's note on a line.
type Annotation struct {
	Path, Level, Title, Message string
	Line                        int
}

// checkRun is both a request's body and what is stored.
type checkRun struct {
	id                       int64
	Name, Status, Conclusion string
	HeadSHA                  string `json:"head_sha"`
	DetailsURL               string `json:"details_url"`
	ExternalID               string `json:"external_id"`
	Output                   *runOutput
	Actions                  []object
}

type runOutput struct {
	Title, Summary, Text string
	Annotations          []annotation
}

type annotation struct {
	Path, Title, Message string
	Level                string `json:"annotation_level"`
	StartLine            int    `json:"start_line"`
	EndLine              int    `json:"end_line"`
	StartColumn          int    `json:"start_column"`
	EndColumn            int    `json:"end_column"`
	RawDetails           string `json:"raw_details"`
}

// Annotations returns what GitHub would show on a commit: those of the latest check run of each name.
func (g *FakeGitHub) Annotations(sha string) (all []Annotation) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.projects {
		for _, run := range p.runsOf(sha, false) {
			for _, a := range run.Output.Annotations {
				all = append(all, Annotation{Path: a.Path, Level: a.Level, Title: a.Title, Message: a.Message, Line: a.StartLine})
			}
		}
	}
	return all
}

func (p *project) runsOf(sha string, all bool) (runs []*checkRun) {
	seen := map[string]bool{}
	for _, run := range slices.Backward(p.runs) {
		if run.HeadSHA == sha && (all || !seen[run.Name]) {
			runs, seen[run.Name] = append(runs, run), true
		}
	}
	return runs
}

func (r *checkRun) status() Status {
	return Status{State: commonState(cmp.Or(r.Conclusion, r.Status)), Description: r.Output.Title, URL: r.DetailsURL}
}

// problem returns what is wrong with a request, or "".
func (r *checkRun) problem() string {
	conclusions := []string{"", "action_required", "cancelled", "failure", "neutral", "success", "skipped", "timed_out"} //nolint:misspell // GitHub's spelling
	switch {
	case !slices.Contains([]string{"", "queued", "in_progress", "completed"}, r.Status):
		return "status is not included in the list"
	case !slices.Contains(conclusions, r.Conclusion):
		return "conclusion is not included in the list"
	case r.Status == "completed" && r.Conclusion == "":
		return `"conclusion" wasn't supplied.`
	case !webURL(r.DetailsURL):
		return "details_url must use the http or https scheme"
	case len(r.Actions) > 3:
		return "No more than 3 items are allowed in actions"
	case r.Output == nil:
		return ""
	case r.Output.Title == "" || r.Output.Summary == "":
		return `"title" and "summary" must be supplied.`
	case longer(r.Output.Summary, 65535) || longer(r.Output.Text, 65535):
		return "Only 65535 characters are allowed"
	case len(r.Output.Annotations) > 50:
		return fmt.Sprintf("No more than 50 items are allowed; %d were supplied.", len(r.Output.Annotations))
	}
	for _, a := range r.Output.Annotations {
		if problem := a.problem(); problem != "" {
			return problem
		}
	}
	return ""
}

func (a annotation) problem() string {
	switch {
	case a.Path == "" || a.Message == "" || a.StartLine < 1 || a.EndLine < a.StartLine:
		return "an annotation needs path, message, start_line and end_line"
	case !slices.Contains([]string{"notice", "warning", "failure"}, a.Level):
		return "annotation_level is not included in the list"
	case longer(a.Title, 255):
		return "title is too long (maximum is 255 characters)"
	case len(a.Message) > 64<<10 || len(a.RawDetails) > 64<<10:
		return "message and raw_details hold 64 KB each"
	case a.StartLine != a.EndLine && (a.StartColumn != 0 || a.EndColumn != 0):
		return "columns are allowed only within one line"
	}
	return ""
}

// apply takes over what a request sets. Annotations are appended, never replaced.
func (r *checkRun) apply(in *checkRun) {
	r.Name, r.DetailsURL, r.ExternalID = cmp.Or(in.Name, r.Name), cmp.Or(in.DetailsURL, r.DetailsURL), cmp.Or(in.ExternalID, r.ExternalID)
	if in.Conclusion != "" {
		r.Status, r.Conclusion = "completed", in.Conclusion
	} else if in.Status != "" {
		r.Status, r.Conclusion = in.Status, ""
	}
	if out := in.Output; out != nil {
		r.Output = &runOutput{out.Title, out.Summary, cmp.Or(out.Text, r.Output.Text), append(r.Output.Annotations, out.Annotations...)}
	}
}

func readRun(c *call) (*checkRun, *reply) {
	in := &checkRun{}
	if !c.decode(in) {
		return nil, badJSON()
	}
	if problem := in.problem(); problem != "" {
		return nil, invalid(problem)
	}
	return in, nil
}

func (g *FakeGitHub) createRun(c *call) *reply {
	in, refusal := readRun(c)
	p := c.project
	switch {
	case refusal != nil:
		return refusal
	case in.Name == "" || in.HeadSHA == "":
		return invalid(`"name" and "head_sha" must be supplied.`)
	case p.repo.resolve(in.HeadSHA) != in.HeadSHA:
		return invalid("No commit found for SHA: " + in.HeadSHA)
	}
	// Past 1,000 runs of one name, GitHub deletes the oldest.
	if same := slices.DeleteFunc(p.runsOf(in.HeadSHA, true), func(r *checkRun) bool { return r.Name != in.Name }); len(same) >= 1000 {
		p.runs = slices.DeleteFunc(p.runs, func(r *checkRun) bool { return r == same[len(same)-1] })
	}
	run := &checkRun{id: g.newID(), HeadSHA: in.HeadSHA, Status: "queued", Output: &runOutput{}}
	run.apply(in)
	p.runs = append(p.runs, run)
	return created(g.runJSON(c.project, run))
}

func withRun(handle func(*call, *checkRun) *reply) func(*call) *reply {
	return func(c *call) *reply {
		for _, run := range c.project.runs {
			if run.id == c.id("id") {
				return handle(c, run)
			}
		}
		return notFound()
	}
}

func (g *FakeGitHub) updateRun(c *call, run *checkRun) *reply {
	in, refusal := readRun(c)
	if refusal != nil {
		return refusal
	}
	run.apply(in)
	return ok(g.runJSON(c.project, run))
}

func (g *FakeGitHub) runJSON(p *project, r *checkRun) object {
	pulls := []object{}
	for _, pr := range p.pulls {
		if pr.head == r.HeadSHA && !pr.fork {
			pulls = append(pulls, object{"id": pr.id, "number": pr.number})
		}
	}
	return object{
		"id": r.id, "name": r.Name, "head_sha": r.HeadSHA, "status": r.Status, "conclusion": orNull(r.Conclusion),
		"details_url": orNull(r.DetailsURL), "external_id": r.ExternalID, "app": g.appJSON(), "pull_requests": pulls,
		"html_url": fmt.Sprintf("%s/runs/%d", p.url, r.id),
		"output": object{
			"title": orNull(r.Output.Title), "summary": orNull(r.Output.Summary), "text": orNull(r.Output.Text),
			"annotations_count": len(r.Output.Annotations),
		},
	}
}

func (g *FakeGitHub) listRuns(c *call) *reply {
	sha := c.project.repo.resolve(c.PathValue("sha"))
	if sha == "" {
		return invalid("No commit found for SHA: " + c.PathValue("sha"))
	}
	var items []object
	for _, run := range c.project.runsOf(sha, c.query("filter") == "all") {
		if c.wants("check_name", run.Name) && c.wants("status", run.Status) && c.wants("app_id", strconv.FormatInt(g.app.id, 10)) {
			items = append(items, g.runJSON(c.project, run))
		}
	}
	return ok(object{"total_count": len(items), "check_runs": githubPage(c, items)})
}
