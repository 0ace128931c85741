package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

const (
	checkTime = 10 * time.Minute
	// maxAttempts keeps a check that kills the service from doing so at every start.
	maxAttempts = 3
)

// runCheck takes one stored check from queued to finished, or back to queued if ctx is cancelled.
func (s *service) runCheck(ctx context.Context, id string) {
	log, lasting, started := s.log.With("check", id), context.WithoutCancel(ctx), time.Now()
	c, err := s.store.Claim(lasting, id)
	if err != nil {
		if !errors.Is(err, store.ErrNotFound) {
			log.Error("cannot start the check", "error", err)
		}
		return
	}
	result, err := s.evaluate(ctx, c)
	if ctx.Err() != nil {
		// The errors in an interrupted check's report would be the shutdown's, and not the apps'.
		if err := s.store.Release(lasting, id); err != nil {
			log.Error("cannot queue the check again", "error", err)
		}
		return
	}
	var encoded bytes.Buffer
	if err == nil {
		err = result.WriteJSON(&encoded)
	}
	outcome := string(store.Failed)
	if err != nil {
		c.Status, c.Error, log = store.Failed, err.Error(), log.With("error", err)
	} else {
		c.Status, c.Report, outcome = store.Done, encoded.Bytes(), string(result.Verdict)
	}
	s.metrics.checks.WithLabelValues(outcome).Inc()
	s.metrics.duration.Observe(time.Since(started).Seconds())
	if err := s.store.Finish(lasting, c); err != nil {
		log.Error("cannot store the result", "cause", err)
		return
	}
	log.Info("check finished", "repo", source.Redact(c.Repo), "outcome", outcome, "duration", time.Since(started).Round(time.Millisecond))
}

func (s *service) evaluate(ctx context.Context, c store.Check) (result *report.Report, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("the check panicked", "check", c.ID, "stack", string(debug.Stack()))
			result, err = nil, errors.New("internal error; the service's log has more")
		}
	}()
	if c.Attempts > maxAttempts {
		return nil, fmt.Errorf("the service died %d times while it ran this check", maxAttempts)
	}
	// The configuration may have changed since the check was queued.
	if refusal := s.admit(c.Request); refusal != nil {
		return nil, errors.New(refusal.Detail)
	}
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	result, err = s.checker.Run(ctx, check.Options{
		Location: location(c.Repo), Ref: c.Ref, Base: c.Base, Path: c.Path,
		Sources: s.sources, Live: s.clusters.live(c.Request), Clusters: s.clusters.selectable(),
		ArgoCM: s.argoCM, ArgoCMName: s.argoCMName,
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("the check took more than %s", checkTime)
	}
	if err == nil && c.Cluster == "" && !comparedWithLive(result) {
		result.Live = "" // The clusters were on offer, but no app has one as its destination.
	}
	return result, err
}

func comparedWithLive(r *report.Report) bool {
	return slices.ContainsFunc(r.Apps, func(a report.App) bool {
		return slices.ContainsFunc(a.Resources, func(r report.Resource) bool { return r.Sync != "" })
	})
}

// location makes a URL of a folder, so that the service reads its commits and never its work tree.
func location(repo string) string {
	if !filepath.IsAbs(repo) {
		return repo
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(repo), "/")}).String()
}
