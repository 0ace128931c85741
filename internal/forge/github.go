package forge

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v88/github"
)

// githubServer has either a token with its client, or an app.
type githubServer struct {
	token       string
	tokenClient *github.Client
	app         *githubApp
	login       identity
}

type githubProject struct {
	*githubServer
	owner, repo  string
	installation int64
}

func connectGitHub(config Config, w wire) (func(string, int64) api, error) {
	server := &githubServer{token: config.Token}
	var err error
	if config.AppID != 0 {
		server.app, err = newGitHubApp(config, w)
	} else {
		server.tokenClient, err = newGitHubClient(w, &gate{wire: w}, github.WithAuthToken(config.Token))
	}
	return func(project string, installation int64) api {
		owner, repo, _ := strings.Cut(project, "/")
		return githubProject{server, owner, repo, installation}
	}, err
}

func newGitHubClient(w wire, transport http.RoundTripper, options ...github.ClientOptionsFunc) (*github.Client, error) {
	root := w.root.String() + "/"
	return github.NewClient(append(options, github.WithHTTPClient(w.client(transport)), github.WithURLs(&root, &root),
		github.WithUserAgent(checkName), github.WithDisableRateLimitCheck())...)
}

func (g githubProject) client(ctx context.Context) (*github.Client, error) {
	if g.app == nil {
		return g.tokenClient, nil
	}
	i, err := g.app.of(ctx, g.owner, g.repo, g.installation)
	if err != nil {
		return nil, err
	}
	return i.client, nil
}

// githubPages gathers a list of GitHub's.
func githubPages[T any](ctx context.Context, fetch func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	return allPages(ctx, func(page int) ([]T, int, error) {
		items, response, err := fetch(github.ListOptions{Page: page, PerPage: perPage})
		if err != nil {
			return nil, 0, err
		}
		return items, response.NextPage, nil
	})
}

func (g githubProject) gitLogin(ctx context.Context) (user, password string, err error) {
	password = g.token
	if g.app != nil {
		var i *installation
		if i, err = g.app.of(ctx, g.owner, g.repo, g.installation); err == nil {
			password, err = i.token(ctx, "")
		}
	}
	return "x-access-token", password, err
}

func (g githubProject) self(ctx context.Context) (string, error) {
	return g.login.get(func() (string, error) {
		if g.app == nil {
			user, _, err := g.tokenClient.Users.Get(ctx, "")
			if refusedWith(err, http.StatusForbidden) {
				// An installation's token has no user. Most often it is that of Actions; our first comment tells.
				return "github-actions[bot]", nil
			}
			return user.GetLogin(), err
		}
		i, err := g.app.of(ctx, g.owner, g.repo, g.installation)
		if err != nil {
			return "", err
		}
		app, _, err := i.asApp.Apps.Get(ctx, "")
		return app.GetSlug() + "[bot]", err
	})
}

func (g githubProject) canWrite(ctx context.Context, author Command) (bool, error) {
	client, err := g.client(ctx)
	if err != nil {
		return false, err
	}
	rights, _, err := client.Repositories.GetPermissionLevel(ctx, g.owner, g.repo, url.PathEscape(author.Author))
	return slices.Contains([]string{"write", "maintain", "admin"}, rights.GetPermission()), err
}

func (g githubProject) pull(ctx context.Context, number int) (Pull, error) {
	client, err := g.client(ctx)
	if err != nil {
		return Pull{}, err
	}
	pr, _, err := client.PullRequests.Get(ctx, g.owner, g.repo, number)
	if err != nil {
		return Pull{}, err
	}
	head, base := pr.GetHead(), pr.GetBase()
	return Pull{
		Title: pr.GetTitle(), URL: pr.GetHTMLURL(), Head: head.GetSHA(),
		HeadBranch: head.GetRef(), BaseBranch: base.GetRef(), Open: pr.GetState() == "open",
		// A deleted fork leaves no repository.
		Fork: head.GetRepo() == nil || head.GetRepo().GetID() != base.GetRepo().GetID(),
	}, nil
}

func (g githubProject) comments(ctx context.Context, number int) ([]comment, error) {
	client, err := g.client(ctx)
	if err != nil {
		return nil, err
	}
	return githubPages(ctx, func(page github.ListOptions) ([]comment, *github.Response, error) {
		list, response, err := client.Issues.ListComments(ctx, g.owner, g.repo, number, &github.IssueListCommentsOptions{ListOptions: page})
		var comments []comment
		for _, c := range list {
			comments = append(comments, comment{c.GetID(), c.GetUser().GetLogin(), c.GetBody()})
		}
		return comments, response, err
	})
}

func (g githubProject) createComment(ctx context.Context, number int, body string) (comment, error) {
	client, err := g.client(ctx)
	if err != nil {
		return comment{}, err
	}
	c, _, err := client.Issues.CreateComment(ctx, g.owner, g.repo, number, &github.IssueComment{Body: &body})
	if err != nil {
		return comment{}, err
	}
	g.login.set(c.GetUser().GetLogin())
	return comment{c.GetID(), c.GetUser().GetLogin(), c.GetBody()}, nil
}

func (g githubProject) editComment(ctx context.Context, _ int, id int64, body string) error {
	client, err := g.client(ctx)
	if err == nil {
		_, _, err = client.Issues.EditComment(ctx, g.owner, g.repo, id, &github.IssueComment{Body: &body})
	}
	return err
}

func (g githubProject) deleteComment(ctx context.Context, _ int, id int64) error {
	client, err := g.client(ctx)
	if err == nil {
		_, err = client.Issues.DeleteComment(ctx, g.owner, g.repo, id)
	}
	return err
}

// setStatus makes a check run, or a status where the token cannot: a person's never can, and an App may lack the right.
func (g githubProject) setStatus(ctx context.Context, pull Pull, s status) error {
	self, err := g.self(ctx)
	if err != nil {
		return err
	}
	client, err := g.client(ctx)
	if err != nil {
		return err
	}
	if strings.HasSuffix(self, "[bot]") {
		if err := g.setCheckRun(ctx, client, pull.Head, s); !refusedWith(err, http.StatusForbidden, http.StatusNotFound) {
			return err
		}
	}
	latest, _, err := client.Repositories.GetCombinedStatus(ctx, g.owner, g.repo, pull.Head, &github.ListOptions{PerPage: perPage})
	if err != nil {
		return err
	}
	for _, old := range latest.Statuses {
		was := status{state: state(old.GetState()), description: old.GetDescription(), link: old.GetTargetURL()}
		if strings.EqualFold(old.GetContext(), checkName) && was.covers(s) {
			return nil
		}
	}
	_, _, err = client.Repositories.CreateStatus(ctx, g.owner, g.repo, pull.Head, github.RepoStatus{
		State: new(string(s.state)), Context: new(checkName), Description: &s.description, TargetURL: optional(s.link),
	})
	return err
}
