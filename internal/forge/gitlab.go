package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
		Title: mr.Title, URL: mr.WebURL, Head: mr.SHA, HeadRef: fmt.Sprintf("refs/merge-requests/%d/head", number),
		HeadBranch: mr.SourceBranch, BaseBranch: mr.TargetBranch,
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
	old, err := g.latestStatus(ctx, pull.Head)
	if err != nil {
		return err
	}
	waiting := old.Status == string(gitlab.Pending) || old.Status == string(gitlab.Running)
	if waiting && s.state == pending || (status{state: state(old.Status), description: old.Description, link: old.TargetURL}).covers(s) {
		return nil
	}
	options := &gitlab.SetCommitStatusOptions{
		State: gitlab.BuildStateValue(s.state), Name: new(checkName), Description: &s.description, TargetURL: optional(s.link),
	}
	// A pending status is cleared only in the pipeline that it joined.
	pipeline, ref := old.PipelineID, old.Ref
	if !waiting {
		if pipeline, ref, err = g.pipeline(ctx, pull); err != nil {
			return err
		}
	}
	if options.Ref = optional(ref); pipeline != 0 {
		options.PipelineID = &pipeline
	}
	err = g.postStatus(ctx, pull.Head, options)
	if r, ok := errors.AsType[*refusal](err); ok && strings.Contains(r.message, "Cannot transition status") {
		if s.state == pending || old.Status == string(s.state) {
			return nil
		}
	}
	return err
}

// latestStatus returns an empty status where the commit has none of ours.
func (g gitlabProject) latestStatus(ctx context.Context, sha string) (gitlab.CommitStatus, error) {
	all, err := allPages(ctx, func(page int) ([]*gitlab.CommitStatus, int, error) {
		options := &gitlab.GetCommitStatusesOptions{ListOptions: gitlabPage(page), Name: new(checkName)}
		list, response, err := g.client.Commits.GetCommitStatuses(g.path, sha, options, gitlab.WithContext(ctx))
		if err != nil {
			return nil, 0, err
		}
		return list, int(response.NextPage), nil
	})
	var latest gitlab.CommitStatus
	for _, s := range all {
		if s.Name == checkName && s.ID >= latest.ID {
			latest = *s
		}
	}
	return latest, err
}

// pipeline says where a new status belongs: in the merge request's own pipeline, which is the one that gates it.
func (g gitlabProject) pipeline(ctx context.Context, pull Pull) (id int64, ref string, err error) {
	mr, _, err := g.client.MergeRequests.GetMergeRequest(g.path, int64(pull.Number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return 0, "", err
	}
	if p := mr.HeadPipeline; p != nil && p.SHA == pull.Head && p.ProjectID == mr.TargetProjectID {
		return p.ID, p.Ref, nil
	}
	// A fork's branch may be called main, and must not start a pipeline of ours by that name.
	if mr.SourceProjectID != mr.TargetProjectID {
		return 0, fmt.Sprintf("refs/merge-requests/%d/head", pull.Number), nil
	}
	return 0, mr.SourceBranch, nil
}

// postStatus tries again while GitLab says that another update of the commit is under way.
func (g gitlabProject) postStatus(ctx context.Context, sha string, options *gitlab.SetCommitStatusOptions) error {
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
