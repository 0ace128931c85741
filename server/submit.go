package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
)

// admit says why a request may not run, or returns nil.
func (s *settings) admit(r store.Request) *problem {
	if r.Chart != nil {
		return s.admitChart(*r.Chart)
	}
	switch cluster := s.clusters.named(r.Cluster); {
	case r.Repo == "":
		return refuse(http.StatusBadRequest, `"repo" is needed`)
	case strings.ContainsFunc(r.Repo+r.Ref+r.Base+r.Path, unicode.IsControl):
		return refuse(http.StatusBadRequest, "the request holds a control character")
	case !s.sources.Allow.AllowsRepo(r.Repo):
		return notAllowed(r.Repo)
	case holdsCredentials(r.Repo):
		return refuse(http.StatusBadRequest, `"repo" is stored, so it may hold no credentials or query; put credentials in the configuration`)
	case r.Cluster != "" && cluster == nil:
		return refuse(http.StatusBadRequest, "the configuration has no cluster %q", r.Cluster)
	case r.Cluster != "" && !cluster.repos.AllowsRepo(r.Repo):
		return refuse(http.StatusForbidden, "%s may not see the cluster %q", source.Redact(r.Repo), r.Cluster)
	}
	return nil
}

// admitChart is for a chart that chartRequest.validate has passed.
func (s *settings) admitChart(c store.Chart) *problem {
	address := cmp.Or(c.Repo, c.Name)
	if !s.sources.Allow.Allows(address) && !s.sources.Allow.Allows(strings.TrimRight(address, "/")+"/"+c.Name) {
		return notAllowed(address)
	}
	return nil
}

func notAllowed(address string) *problem {
	return refuse(http.StatusForbidden, "%s is not on the allow-list; add it with --allow-repo", source.Redact(address))
}

// admits is admit for callers that answer no HTTP request.
func (s *settings) admits(r store.Request) error {
	if refusal := s.admit(r); refusal != nil {
		return errors.New(refusal.Detail)
	}
	return nil
}

func holdsCredentials(repo string) bool {
	u, err := url.Parse(strings.TrimSpace(repo))
	if err != nil {
		return false // As git@host:path is, which has no place for a password.
	}
	_, password := u.User.Password()
	return password || u.RawQuery != "" || u.User != nil && !strings.HasSuffix(u.Scheme, "ssh")
}

// submit queues a check, or returns an equal one in flight. A running one is shared only while the commits that
// it read are still the latest: its report would else pass for that of a push which it never saw.
func (s *service) submit(ctx context.Context, r store.Request) (store.Check, error) {
	running, err := s.store.Running(ctx, r)
	switch {
	case errors.Is(err, store.ErrNotFound):
	case err != nil:
		return running, err
	case running.Commits == "", running.Commits == s.commits(ctx, r):
		return running, nil
	}
	return s.store.Create(ctx, r)
}

// commits returns what a request's refs point to now. Where that cannot be told, it equals no other answer.
func (s *service) commits(ctx context.Context, r store.Request) string {
	if r.Chart != nil || r.Pull != nil {
		return "fixed"
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	session := source.NewSession(s.sources)
	defer session.Close()
	commits, err := session.Commits(ctx, location(r.Repo), r.Ref, cmp.Or(r.Base, r.Ref))
	if err != nil {
		return "unknown at " + time.Now().Format(time.RFC3339Nano)
	}
	return commits
}
