package forge

import (
	"context"
	"slices"
	"strings"

	"github.com/google/go-github/v88/github"

	"github.com/driftlens/driftlens/report"
)

const (
	reviewMarker   = "<!-- driftlens suggestions -->"
	maxSuggestions = 25
)

// suggest offers verified fixes in one review for each commit. GitHub refuses a whole review for one range that is not
// within a hunk of the pull request's diff, so the others stay patches in the comment.
func (g githubProject) suggest(ctx context.Context, pull Pull, r *report.Report) error {
	all := suggestions(r)
	if len(all) == 0 {
		return nil
	}
	client, err := g.client(ctx)
	if err != nil {
		return err
	}
	if done, err := g.reviewed(ctx, client, pull); done || err != nil {
		return err
	}
	files, err := githubPages(ctx, func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return client.PullRequests.ListFiles(ctx, g.owner, g.repo, pull.Number, &page)
	})
	if err != nil {
		return err
	}
	diffs := map[string][]hunk{}
	for _, file := range files {
		diffs[file.GetFilename()] = parseHunks(file.GetPatch())
	}
	var offered []suggestion
	var comments []*github.DraftReviewComment
	for _, s := range all {
		if len(offered) < maxSuggestions && slices.ContainsFunc(diffs[s.file], s.within) && !slices.ContainsFunc(offered, s.overlaps) {
			offered, comments = append(offered, s), append(comments, s.draft())
		}
	}
	if len(comments) == 0 {
		return nil
	}
	_, _, err = client.PullRequests.CreateReview(ctx, g.owner, g.repo, pull.Number, &github.PullRequestReviewRequest{
		CommitID: &pull.Head, Event: new("COMMENT"), Comments: comments,
		Body: new(reviewMarker + "\ndriftlens checked the change again with each of these fixes, and its finding was gone."),
	})
	return err
}

func (g githubProject) reviewed(ctx context.Context, client *github.Client, pull Pull) (bool, error) {
	self, err := g.self(ctx)
	if err != nil {
		return false, err
	}
	reviews, err := githubPages(ctx, func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return client.PullRequests.ListReviews(ctx, g.owner, g.repo, pull.Number, &page)
	})
	return slices.ContainsFunc(reviews, func(review *github.PullRequestReview) bool {
		return review.GetCommitID() == pull.Head && strings.EqualFold(review.GetUser().GetLogin(), self) && strings.HasPrefix(review.GetBody(), reviewMarker)
	}), err
}

func (s suggestion) draft() *github.DraftReviewComment {
	draft := &github.DraftReviewComment{
		Path: &s.file, Line: new(s.last()), Side: new("RIGHT"), Body: new(quoted(s.reason) + "\n\n" + fenced("suggestion", s.after)),
	}
	if len(s.before) > 1 {
		draft.StartLine, draft.StartSide = &s.first, draft.Side
	}
	return draft
}
