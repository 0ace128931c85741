// Package forge reads webhooks from GitHub, GitLab, Gitea and Forgejo, and publishes a check on a pull request.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// checkName names our status and our check run. Branch protection refers to it.
const checkName = "driftlens"

// Config says where a forge is and who we are there.
type Config struct {
	// Kind is github, gitlab, gitea or forgejo. URL is its web address; GitHub and GitLab default to the hosted ones.
	Kind, URL, Token string
	// AppID and AppKey, a private key in PEM, sign in as a GitHub App in place of Token.
	AppID  int64
	AppKey []byte
	// Without a WebhookSecret every webhook is refused.
	WebhookSecret, CAFile string
	// APIURL is needed only where it does not follow from URL.
	APIURL string
}

// Forge is one server. It is safe for concurrent use and should be kept, as it remembers rate limits and tokens.
type Forge struct {
	url, secret string
	dialect     dialect
	// open returns the API of a project.
	open func(project string, installation int64) api
}

// dialect is what differs between forges without a call being made.
type dialect struct {
	hooks hooks
	// blob stands between a project and a commit in the address of a file.
	blob string
	// pullRefs is where the heads of pull requests are.
	pullRefs   string
	maxComment int
	// nested is set where groups may hold groups.
	nested bool
}

// api is the calls that every forge has, on one project.
type api interface {
	gitLogin(ctx context.Context) (user, password string, err error)
	// self returns the login that our comments bear.
	self(ctx context.Context) (string, error)
	canWrite(ctx context.Context, author Command) (bool, error)
	pull(ctx context.Context, number int) (Pull, error)
	comments(ctx context.Context, number int) ([]comment, error)
	createComment(ctx context.Context, number int, body string) (comment, error)
	editComment(ctx context.Context, number int, id int64, body string) error
	deleteComment(ctx context.Context, number int, id int64) error
	setStatus(ctx context.Context, pull Pull, s status) error
}

// New checks a configuration. It makes no call.
func New(config Config) (*Forge, error) {
	config.Token = strings.TrimSpace(config.Token)
	if err := config.checkCredentials(); err != nil {
		return nil, err
	}
	f := &Forge{secret: config.WebhookSecret}
	var connect func(Config, wire) (func(string, int64) api, error)
	var apiPath string
	switch config.Kind {
	case "github":
		f.dialect = dialect{hooks: githubHooks{}, blob: "blob", pullRefs: "refs/pull", maxComment: 65_000}
		config.URL, apiPath, connect = cmp.Or(config.URL, "https://github.com"), "/api/v3", connectGitHub
	case "gitlab":
		f.dialect = dialect{hooks: gitlabHooks{}, blob: "-/blob", pullRefs: "refs/merge-requests", maxComment: 990_000, nested: true}
		config.URL, apiPath, connect = cmp.Or(config.URL, "https://gitlab.com"), "/api/v4", connectGitLab
	case "gitea", "forgejo":
		f.dialect = dialect{hooks: giteaHooks{}, blob: "src/commit", pullRefs: "refs/pull", maxComment: 990_000}
		apiPath, connect = "/api/v1", connectGitea
	default:
		return nil, fmt.Errorf("kind %q is not github, gitlab, gitea or forgejo", config.Kind)
	}
	web, err := parseRoot("url", config.URL)
	if err != nil {
		return nil, err
	}
	f.url = web.String()
	usual := f.url + apiPath
	if config.Kind == "github" && (web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com")) {
		usual = "https://api." + web.Host
	}
	root, err := parseRoot("the API's url", cmp.Or(config.APIURL, usual))
	if err != nil {
		return nil, err
	}
	w, err := newWire(root, config.CAFile)
	if err != nil {
		return nil, err
	}
	if f.open, err = connect(config, w); err != nil {
		return nil, err
	}
	return f, nil
}

func (c Config) checkCredentials() error {
	isApp := c.AppID != 0 || len(c.AppKey) > 0
	switch {
	case isApp && c.Kind != "github":
		return errors.New("only GitHub has apps: give a token")
	case isApp && c.Token != "":
		return errors.New("give a token or an app, not both")
	case isApp && (c.AppID <= 0 || len(c.AppKey) == 0):
		return errors.New("an app needs an id and a private key")
	case !isApp && c.Token == "":
		return errors.New("a token is needed")
	case strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New("the token holds a space, a line break or a character outside ASCII")
	}
	return nil
}

// parseRoot never repeats the address, which may hold a password.
func parseRoot(what, address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(address, "/"))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, fmt.Errorf("%s must be an http or https address", what)
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, fmt.Errorf("%s must have no user, query or fragment", what)
	}
	u.Host = strings.ToLower(u.Host)
	return u, nil
}

// CloneURL returns where a project is fetched from. It follows from the configuration, never from a payload.
func (f *Forge) CloneURL(project string) string { return f.url + "/" + escapePath(project) + ".git" }

// PullRef returns the ref of a project that leads to a pull request's head.
func (f *Forge) PullRef(number int) string {
	return fmt.Sprintf("%s/%d/head", f.dialect.pullRefs, number)
}

func escapePath(path string) string {
	parts := strings.Split(path, "/")
	for i := range parts {
		parts[i] = url.PathEscape(parts[i])
	}
	return strings.Join(parts, "/")
}

// checkProject keeps a name from leading to another route of the API.
func (f *Forge) checkProject(name string) error {
	parts := strings.Split(name, "/")
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+", r)
	}
	bad := func(part string) bool { return strings.Trim(part, ".") == "" || strings.ContainsFunc(part, odd) }
	if len(parts) < 2 || len(parts) > 2 && !f.dialect.nested || slices.ContainsFunc(parts, bad) {
		return permanentError(fmt.Sprintf("%q is not the name of a project, such as platform/gitops", clip(name, 100)))
	}
	return nil
}
