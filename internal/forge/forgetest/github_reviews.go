package forgetest

import (
	"cmp"
	"net/http"
	"slices"
)

// Suggestion is a review's comment on some lines. Body is all of it, with the fence; StartLine is 0 for one line.
type Suggestion struct {
	Path, Body      string
	StartLine, Line int
}

type review struct {
	id          int64
	CommitID    string `json:"commit_id"`
	Event, Body string
	Comments    []*reviewComment
}

type reviewComment struct {
	Path, Body, Side string
	Line             int
	StartLine        int    `json:"start_line"`
	StartSide        string `json:"start_side"`
}

// Suggestions returns the comments of the submitted reviews on the pull requests of that number, in any project.
func (g *FakeGitHub) Suggestions(number int) (all []Suggestion) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.projects {
		for _, r := range p.pull(number).submitted() {
			for _, c := range r.Comments {
				all = append(all, Suggestion{Path: c.Path, Body: c.Body, StartLine: c.StartLine, Line: c.Line})
			}
		}
	}
	return all
}

func (r *review) draft() bool { return r.Event == "" }

func (pr *pull) submitted() []*review {
	if pr == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pr.reviews), (*review).draft)
}

func (r *review) state() string {
	return map[string]string{"": "PENDING", "COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}[r.Event]
}

func (g *FakeGitHub) createReview(c *call) *reply {
	r := &review{id: g.newID()}
	if !c.decode(r) {
		return badJSON()
	}
	r.CommitID = cmp.Or(r.CommitID, c.pull.head)
	switch {
	case r.state() == "":
		return unprocessable("Variable $event of type PullRequestReviewEvent was provided invalid value")
	case c.project.repo.resolve(r.CommitID) != r.CommitID:
		return unprocessable("The commitOID is not part of the pull request")
	case slices.ContainsFunc(c.pull.reviews, (*review).draft):
		return unprocessable("User can only have one pending review per pull request")
	case longer(r.Body, 65536), r.Event == "COMMENT" && len(r.Comments) == 0 && blank(r.Body):
		return checkBody(r.Body)
	}
	files := g.changes(c.project, r.CommitID)
	for _, comment := range r.Comments {
		if refusal := cmp.Or(checkBody(comment.Body), comment.anchor(files)); refusal != nil {
			return refusal
		}
	}
	c.pull.reviews = append(c.pull.reviews, r)
	return ok(g.reviewJSON(r))
}

// anchor finds the comment's lines in the diff.
func (c *reviewComment) anchor(files []changedFile) *reply {
	c.Side = cmp.Or(c.Side, "RIGHT")
	hunk, startSide := hunkAt(files, c.Path, place{c.Side, c.Line}), cmp.Or(c.StartSide, c.Side)
	switch {
	case hunk == 0:
		return unprocessable("Pull request review thread line must be part of the diff")
	case c.StartLine == 0:
		return nil
	case startSide == c.Side && c.StartLine >= c.Line:
		return unprocessable("Pull request review thread start line must precede the end line.")
	case hunkAt(files, c.Path, place{startSide, c.StartLine}) != hunk:
		return unprocessable("Pull request review thread start line must be part of the same hunk as the line.")
	}
	return nil
}

// unprocessable is how reviews are refused: with plain strings, where other routes have objects.
func unprocessable(message string) *reply {
	return &reply{http.StatusUnprocessableEntity, object{"message": "Unprocessable Entity", "errors": []string{message}}}
}

func (g *FakeGitHub) reviewJSON(r *review) object {
	return object{"id": r.id, "user": g.userJSON(g.bot), "body": r.Body, "state": r.state(), "commit_id": r.CommitID}
}

func (g *FakeGitHub) listReviews(c *call) *reply {
	var items []object
	for _, r := range c.pull.reviews {
		items = append(items, g.reviewJSON(r))
	}
	return ok(githubPage(c, items))
}
