package forge

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v88/github"
)

// minTokenLife is how long a token that is handed out stays good: Git may use it throughout a check.
const minTokenLife = 20 * time.Minute

// githubApp keeps the installations of an App, each with its own token and rate limit.
type githubApp struct {
	wire wire
	id   int64
	key  []byte

	mu            sync.Mutex
	installations map[int64]*installation
	// found holds the installations that were looked up, by project.
	found map[string]int64
}

// installation signs calls with an installation's token.
type installation struct {
	id   int64
	gate *gate
	// asApp makes the calls that take the App's own signature, and client the others.
	asApp, client *github.Client

	mu     sync.Mutex
	signer *ghinstallation.AppsTransport
	tokens *ghinstallation.Transport
}

func newGitHubApp(config Config, w wire) (*githubApp, error) {
	app := &githubApp{wire: w, id: config.AppID, key: config.AppKey, installations: map[int64]*installation{}, found: map[string]int64{}}
	_, err := app.installation(0)
	return app, err
}

func (a *githubApp) installation(id int64) (*installation, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.installations[id]; known != nil {
		return known, nil
	}
	i := &installation{id: id, gate: &gate{wire: a.wire}}
	var err error
	if i.signer, err = ghinstallation.NewAppsTransport(i.gate, a.id, a.key); err != nil {
		return nil, errors.New("the app's private key is not an RSA key in PEM")
	}
	i.signer.BaseURL = a.wire.root.String()
	if i.asApp, err = newGitHubClient(a.wire, i.signer); err != nil {
		return nil, err
	}
	if i.client, err = newGitHubClient(a.wire, i); err != nil {
		return nil, err
	}
	a.installations[id] = i
	return i, nil
}

// of returns a project's installation, which it asks for where id is 0.
func (a *githubApp) of(ctx context.Context, owner, repo string, id int64) (*installation, error) {
	a.mu.Lock()
	if id == 0 {
		id = a.found[owner+"/"+repo]
	}
	a.mu.Unlock()
	i, err := a.installation(id)
	if err != nil || id != 0 {
		return i, err
	}
	found, _, err := i.asApp.Apps.GetRepositoryInstallation(ctx, owner, repo)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	a.found[owner+"/"+repo] = found.GetID()
	a.mu.Unlock()
	return a.installation(found.GetID())
}

// token returns a token with some life left, and never the one that was refused.
func (i *installation) token(ctx context.Context, refused string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, i.gate.wire.timeout)
	defer cancel()
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.tokens != nil {
		if expires, _, err := i.tokens.Expiry(); err == nil && time.Until(expires) > minTokenLife {
			if token, err := i.tokens.Token(ctx); err == nil && token != refused {
				return token, nil
			}
		}
	}
	i.tokens = ghinstallation.NewFromAppsTransport(i.signer, i.id)
	return i.tokens.Token(ctx)
}

// RoundTrip renews a token that is refused, once: GitHub may end one early, and has then done nothing.
func (i *installation) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer func() { _ = request.Body.Close() }()
	}
	for refused := ""; ; {
		token, err := i.token(request.Context(), refused)
		if err != nil {
			return nil, err
		}
		signed := request.Clone(request.Context())
		signed.Header.Set("Authorization", "Bearer "+token)
		if request.GetBody != nil {
			if signed.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, err := i.gate.RoundTrip(signed)
		if refused != "" || token == "" || !refusedWith(err, http.StatusUnauthorized) {
			return response, err
		}
		refused = token
	}
}
