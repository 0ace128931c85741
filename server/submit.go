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
		return refuse(http.StatusForbidden, "%s is not on the allow-list; add it with --allow-repo", source.Redact(r.Repo))
	case holdsCredentials(r.Repo):
		return refuse(http.StatusBadRequest, `"repo" is stored, so it may hold no credentials or query; put credentials in the configuration`)
	case r.Cluster != "" && cluster == nil:
		return refuse(http.StatusBadRequest, "the configuration has no cluster %q", r.Cluster)
	case r.Cluster != "" && !cluster.repos.AllowsRepo(r.Repo):
		return refuse(http.StatusForbidden, "%s may not see the cluster %q", source.Redact(r.Repo), r.Cluster)
	}
	return nil
}

// admitChart takes only charts with a URL: any other name would be looked for among the service's own files and Helm settings.
func (s *settings) admitChart(c store.Chart) *problem {
	address := cmp.Or(c.Repo, c.Name)
	switch {
	case c.Name == "":
		return refuse(http.StatusBadRequest, "the chart's name is needed")
	case c.Repo == "" && !strings.HasPrefix(c.Name, "oci://"), !strings.Contains(address, "://"), c.Repo != "" && strings.Contains(c.Name, "://"):
		return refuse(http.StatusBadRequest, "a chart is a name with its repository's URL, or an oci:// reference")
	case !s.sources.Allow.Allows(address) && !s.sources.Allow.Allows(strings.TrimRight(address, "/")+"/"+c.Name):
		return refuse(http.StatusForbidden, "%s is not on the allow-list; add it with --allow-repo", source.Redact(address))
	case holdsCredentials(address):
		return refuse(http.StatusBadRequest, "the chart's URL is stored, so it may hold no credentials or query; put credentials in the configuration")
	}
	return nil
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
