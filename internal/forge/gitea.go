package forge

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
)

type giteaServer struct {
	url, token string
	http       *http.Client
	login      identity
}

type giteaProject struct {
	*giteaServer
	owner, repo string
}

func connectGitea(config Config, w wire) (func(string, int64) api, error) {
	server := &giteaServer{url: strings.TrimSuffix(w.root.String(), "/api/v1"), token: config.Token, http: w.client(&gate{wire: w})}
	return func(project string, _ int64) api {
		owner, repo, _ := strings.Cut(project, "/")
		return giteaProject{server, owner, repo}
	}, nil
}

// client makes a client for each call, as the SDK keeps the context there.
func (g *giteaServer) client(ctx context.Context) *gitea.Client {
	// NewClient fails only in asking for the server's version, which the empty version turns off.
	client, _ := gitea.NewClient(g.url, gitea.SetGiteaVersion(""), gitea.SetHTTPClient(g.http), gitea.SetToken(g.token),
		gitea.SetUserAgent(checkName), gitea.SetContext(ctx))
	return client
}

func (g giteaProject) gitLogin(context.Context) (user, password string, err error) {
	return "oauth2", g.token, nil
}

func (g giteaProject) self(ctx context.Context) (string, error) {
	return g.login.get(func() (string, error) {
		user, _, err := g.client(ctx).GetMyUserInfo()
		return giteaLogin(user), err
	})
}

func giteaLogin(user *gitea.User) string {
	if user == nil {
		return ""
	}
	return user.UserName
}

func (g giteaProject) canWrite(ctx context.Context, author Command) (bool, error) {
	rights, _, err := g.client(ctx).CollaboratorPermission(g.owner, g.repo, author.Author)
	if refusedWith(err, http.StatusForbidden) {
		// Only a repository's admins may ask that. The nearest that others can read is who may be assigned: those with
		// write access, and the members of teams that work on its pull requests.
		users, _, err := g.client(ctx).GetAssignees(g.owner, g.repo)
		return slices.ContainsFunc(users, func(user *gitea.User) bool { return strings.EqualFold(giteaLogin(user), author.Author) }), err
	}
	if err != nil || rights == nil {
		return false, err
	}
	return slices.Contains([]gitea.AccessMode{gitea.AccessModeWrite, gitea.AccessModeAdmin, gitea.AccessModeOwner}, rights.Permission), nil
}

func (g giteaProject) pull(ctx context.Context, number int) (Pull, error) {
	pr, _, err := g.client(ctx).GetPullRequest(g.owner, g.repo, int64(number))
	if err != nil || pr.Head == nil || pr.Base == nil {
		return Pull{}, err
	}
	return Pull{
		Title: pr.Title, URL: pr.HTMLURL, Head: pr.Head.Sha, HeadBranch: pr.Head.Ref, BaseBranch: pr.Base.Ref,
		Open: pr.State == gitea.StateOpen,
		// Any reader can push to refs/for/BRANCH, which opens a pull request with neither a fork nor a branch.
		Fork: pr.Head.RepoID != pr.Base.RepoID || pr.Head.Ref == fmt.Sprintf("refs/pull/%d/head", number),
	}, nil
}

func (g giteaProject) comments(ctx context.Context, number int) ([]comment, error) {
	return allPages(ctx, func(page int) ([]comment, int, error) {
		options := gitea.ListIssueCommentOptions{ListOptions: gitea.ListOptions{Page: page, PageSize: perPage}}
		list, response, err := g.client(ctx).ListIssueComments(g.owner, g.repo, int64(number), options)
		if err != nil {
			return nil, 0, err
		}
		var comments []comment
		for _, c := range list {
			comments = append(comments, comment{c.ID, giteaLogin(c.Poster), c.Body})
		}
		return comments, response.NextPage, nil
	})
}

func (g giteaProject) createComment(ctx context.Context, number int, body string) (comment, error) {
	c, _, err := g.client(ctx).CreateIssueComment(g.owner, g.repo, int64(number), gitea.CreateIssueCommentOption{Body: body})
	if err != nil {
		return comment{}, err
	}
	return comment{c.ID, giteaLogin(c.Poster), c.Body}, nil
}

func (g giteaProject) editComment(ctx context.Context, _ int, id int64, body string) error {
	_, _, err := g.client(ctx).EditIssueComment(g.owner, g.repo, id, gitea.EditIssueCommentOption{Body: body})
	return err
}

func (g giteaProject) deleteComment(ctx context.Context, _ int, id int64) error {
	_, err := g.client(ctx).DeleteIssueComment(g.owner, g.repo, id)
	return err
}

func (g giteaProject) setStatus(ctx context.Context, pull Pull, s status) error {
	client := g.client(ctx)
	latest, _, err := client.GetCombinedStatus(g.owner, g.repo, pull.Head)
	if err != nil {
		return err
	}
	for _, old := range latest.Statuses {
		if old.Context == checkName && (status{state: state(old.State), description: old.Description, link: old.TargetURL}).covers(s) {
			return nil
		}
	}
	_, _, err = client.CreateStatus(g.owner, g.repo, pull.Head, gitea.CreateStatusOption{
		State: gitea.StatusState(s.state), Context: checkName, Description: s.description, TargetURL: s.link,
	})
	return err
}
