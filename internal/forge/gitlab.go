package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"
)

type gitlabServer struct {
	client *gitlab.Client
	token  string
	login  identity
}

type gitlabProject struct {
	*gitlabServer
	path string
}

func connectGitLab(config Config, w wire) (func(string, int64) api, error) {
	// The client's own retries would double a note, and its own limiter would sleep in a worker.
	client, err := gitlab.NewClient(config.Token, gitlab.WithBaseURL(w.root.String()), gitlab.WithHTTPClient(w.client(&gate{wire: w})),
		gitlab.WithoutRetries(), gitlab.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)), gitlab.WithUserAgent(checkName))
	if err != nil {
		return nil, err
	}
	server := &gitlabServer{client: client, token: config.Token}
	return func(project string, _ int64) api { return gitlabProject{server, project} }, nil
}

func (g gitlabProject) gitLogin(context.Context) (user, password string, err error) {
	return "oauth2", g.token, nil
}

func (g gitlabProject) self(ctx context.Context) (string, error) {
	return g.login.get(func() (string, error) {
		user, _, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
		if err != nil {
			return "", err
		}
		return user.Username, nil
	})
}

func (g gitlabProject) canWrite(ctx context.Context, author Command) (bool, error) {
	member, _, err := g.client.ProjectMembers.GetInheritedProjectMember(g.path, author.AuthorID, gitlab.WithContext(ctx))
	return err == nil && member.AccessLevel >= gitlab.DeveloperPermissions, err
}

func (g gitlabProject) pull(ctx context.Context, number int) (Pull, error) {
	mr, _, err := g.client.MergeRequests.GetMergeRequest(g.path, int64(number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return Pull{}, err
	}
	return Pull{
		Title: mr.Title, URL: mr.WebURL, Head: mr.SHA, HeadBranch: mr.SourceBranch, BaseBranch: mr.TargetBranch,
		Open: mr.State == "opened", Fork: mr.SourceProjectID != mr.TargetProjectID,
	}, nil
}

func (g gitlabProject) comments(ctx context.Context, number int) ([]comment, error) {
	return allPages(ctx, func(page int) ([]comment, int, error) {
		options := &gitlab.ListMergeRequestNotesOptions{ListOptions: gitlabPage(page), OrderBy: new("created_at"), Sort: new("asc")}
		notes, response, err := g.client.Notes.ListMergeRequestNotes(g.path, int64(number), options, gitlab.WithContext(ctx))
		if err != nil {
			return nil, 0, err
		}
		var comments []comment
		for _, note := range notes {
			comments = append(comments, comment{note.ID, note.Author.Username, note.Body})
		}
		return comments, int(response.NextPage), nil
	})
}

func gitlabPage(page int) gitlab.ListOptions {
	return gitlab.ListOptions{Page: int64(page), PerPage: perPage}
}

func (g gitlabProject) createComment(ctx context.Context, number int, body string) (comment, error) {
	note, _, err := g.client.Notes.CreateMergeRequestNote(g.path, int64(number), &gitlab.CreateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	if err != nil {
		return comment{}, err
	}
	return comment{note.ID, note.Author.Username, note.Body}, nil
}

func (g gitlabProject) editComment(ctx context.Context, number int, id int64, body string) error {
	_, _, err := g.client.Notes.UpdateMergeRequestNote(g.path, int64(number), id, &gitlab.UpdateMergeRequestNoteOptions{Body: &body}, gitlab.WithContext(ctx))
	return err
}

func (g gitlabProject) deleteComment(ctx context.Context, number int, id int64) error {
	_, err := g.client.Notes.DeleteMergeRequestNote(g.path, int64(number), id, gitlab.WithContext(ctx))
	return err
}

func (g gitlabProject) setStatus(ctx context.Context, pull Pull, s status) error {
	if s.state == failure || s.state == errored {
		s.state = state(gitlab.Failed)
	}
	if len(s.link) > 255 {
		s.link = ""
	}
	all, err := g.statuses(ctx, pull.Head)
	if err != nil {
		return err
	}
	target, err := g.pipeline(ctx, pull)
	if err != nil {
		return err
	}
	// The merge request's pipeline often starts after our pending status has made one of its own. The result has to
	// reach both: the one gates the merge, and the other would wait for ever.
	old := &gitlab.CommitStatus{}
	for _, other := range all {
		switch at := (gitlabPipeline{other.PipelineID, other.Ref}); {
		case s.state == pending && other.TargetURL != "" && other.TargetURL == s.link:
			return nil
		case at == target || target.id == 0 && at.ref == target.ref:
			old = other
		case s.state != pending && isWaiting(other):
			if err := g.postStatus(ctx, pull.Head, at, s); err != nil {
				return err
			}
		}
	}
	if isWaiting(old) && s.state == pending || (status{state: state(old.Status), description: old.Description, link: old.TargetURL}).covers(s) {
		return nil
	}
	err = g.postStatus(ctx, pull.Head, target, s)
	if r, ok := errors.AsType[*refusal](err); ok && strings.Contains(r.message, "Cannot transition status") {
		if s.state == pending || old.Status == string(s.state) {
			return nil
		}
	}
	return err
}

func isWaiting(s *gitlab.CommitStatus) bool {
	return s.Status == string(gitlab.Pending) || s.Status == string(gitlab.Running)
}

// statuses returns a commit's statuses of our name, oldest first.
func (g gitlabProject) statuses(ctx context.Context, sha string) ([]*gitlab.CommitStatus, error) {
	all, err := allPages(ctx, func(page int) ([]*gitlab.CommitStatus, int, error) {
		options := &gitlab.GetCommitStatusesOptions{ListOptions: gitlabPage(page), Name: new(checkName)}
		list, response, err := g.client.Commits.GetCommitStatuses(g.path, sha, options, gitlab.WithContext(ctx))
		if err != nil {
			return nil, 0, err
		}
		return list, int(response.NextPage), nil
	})
	slices.SortFunc(all, func(a, b *gitlab.CommitStatus) int { return cmp.Compare(a.ID, b.ID) })
	return all, err
}

// gitlabPipeline has no id where GitLab is to find or make the pipeline of ref.
type gitlabPipeline struct {
	id  int64
	ref string
}

// pipeline says where a new status belongs: in the merge request's own pipeline, which is the one that gates it.
func (g gitlabProject) pipeline(ctx context.Context, pull Pull) (gitlabPipeline, error) {
	mr, _, err := g.client.MergeRequests.GetMergeRequest(g.path, int64(pull.Number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return gitlabPipeline{}, err
	}
	if p := mr.HeadPipeline; p != nil && p.SHA == pull.Head && p.ProjectID == mr.TargetProjectID {
		return gitlabPipeline{p.ID, p.Ref}, nil
	}
	// A fork's branch may be called main, and must not start a pipeline of ours by that name.
	if mr.SourceProjectID != mr.TargetProjectID {
		return gitlabPipeline{ref: fmt.Sprintf("refs/merge-requests/%d/head", pull.Number)}, nil
	}
	return gitlabPipeline{ref: mr.SourceBranch}, nil
}

// postStatus tries again while GitLab says that another update of the commit is under way.
func (g gitlabProject) postStatus(ctx context.Context, sha string, pipeline gitlabPipeline, s status) error {
	options := &gitlab.SetCommitStatusOptions{
		State: gitlab.BuildStateValue(s.state), Name: new(checkName), Ref: optional(pipeline.ref),
		Description: &s.description, TargetURL: optional(s.link),
	}
	if pipeline.id != 0 {
		options.PipelineID = &pipeline.id
	}
	for wait := 100 * time.Millisecond; ; wait *= 2 {
		_, _, err := g.client.Commits.SetCommitStatus(g.path, sha, options, gitlab.WithContext(ctx))
		if !refusedWith(err, http.StatusConflict) || wait > time.Second {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
