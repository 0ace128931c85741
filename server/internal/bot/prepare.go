package bot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
)

// Prepare gives a pull request's check what it may read, and takes away what it may not.
// options.Sources.CacheDir must be set.
func (b *Bot) Prepare(ctx context.Context, c store.Check, options *check.Options) error {
	p, err := b.find(addressOf(c.Pull))
	if err != nil {
		return err
	}
	if c.Repo != p.site.request(p.settings, p.Project).Repo {
		return fmt.Errorf("%s is no longer the address of %s", source.Redact(c.Repo), p.Project)
	}
	user, password, err := gitLogin(ctx, p.api)
	if err != nil {
		if !forge.Permanent(err) {
			err = outage.Mark(err)
		}
		return fmt.Errorf("signing in to %s: %w", p.Forge, err)
	}
	sources, readable := &options.Sources, []string{c.Repo}
	if c.Pull.Fork {
		options.Live, options.Clusters, sources.Anonymous = nil, nil, true
	} else {
		// Whoever may push to one project must not get to read all that the bot's account can.
		for _, name := range p.settings.Reads {
			readable = append(readable, p.site.CloneURL(name))
		}
	}
	var logins []source.Credential
	for _, url := range readable {
		logins = append(logins, source.Credential{URL: url, Username: user, Password: password, CAFile: p.site.caFile, GitOnly: true})
	}
	sources.Credentials = append(logins, sources.Credentials...)
	sources.CacheRoot, sources.CacheDir = sources.CacheDir, cacheFor(sources.CacheDir, c.Repo, c.Pull.Fork)
	sources.PullRef = p.site.PullRef(p.Number)
	options.PolicyFromBase = true
	return nil
}

// cacheFor keeps projects, and each project's forks, apart: the cache gives out a known commit or chart version
// without asking its server whether the reader may have it.
func cacheFor(root, repo string, fork bool) string {
	kind, sum := "pulls", sha256.Sum256([]byte(strings.ToLower(repo)))
	if fork {
		kind = "forks"
	}
	return filepath.Join(root, kind, hex.EncodeToString(sum[:16]))
}

// gitLogin waits out short trouble, since an App has to ask for its token and an error here fails the check.
func gitLogin(ctx context.Context, project *forge.Project) (user, password string, err error) {
	const tries, longestWait = 4, 2 * time.Minute
	for n, pause := 1, time.Second; ; n, pause = n+1, 2*pause {
		user, password, err = project.GitLogin(ctx)
		if limit, ok := errors.AsType[*forge.RateLimited](err); ok {
			pause = limit.Wait
		}
		if err == nil || forge.Permanent(err) || n == tries || pause > longestWait {
			return user, password, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", "", err
		}
	}
}
