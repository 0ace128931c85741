package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

const (
	checkTime = 10 * time.Minute
	// maxAttempts keeps a check that kills the service from doing so at every start.
	maxAttempts = 5
)

// runCheck runs a stored check. The store drops the outcome if ctx is cancelled.
func (s *service) runCheck(ctx context.Context, c store.Check) store.Outcome {
	log, started := s.log.With("check", c.ID), time.Now()
	result, more, err := s.evaluate(ctx, c)
	if errors.Is(ctx.Err(), context.Canceled) {
		log.Info("check interrupted")
		return store.Outcome{}
	}
	var outcome store.Outcome
	if err == nil {
		outcome, err = encodeOutcome(result, more)
	}
	if err != nil {
		outcome.Error, result, log = err.Error(), nil, log.With("outcome", store.Failed, "error", err)
	} else {
		log = log.With("outcome", result.Verdict)
	}
	s.metrics.finished(result, time.Since(started))
	log.Info("check finished", "repo", source.Redact(c.Repo), "duration", time.Since(started).Round(time.Millisecond))
	return outcome
}

func encodeOutcome(result *report.Report, more *detail.Detail) (store.Outcome, error) {
	var encoded bytes.Buffer
	if err := result.WriteJSON(&encoded); err != nil {
		return store.Outcome{}, err
	}
	text, err := json.Marshal(more)
	if err != nil {
		return store.Outcome{}, err
	}
	return store.Outcome{Verdict: string(result.Verdict), Report: encoded.Bytes(), Detail: text}, nil
}

func (s *service) evaluate(ctx context.Context, c store.Check) (result *report.Report, more *detail.Detail, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("the check panicked", "check", c.ID, "stack", string(debug.Stack()))
			result, more, err = nil, nil, errors.New("internal error; the service's log has more")
		}
	}()
	if c.Attempts > maxAttempts {
		return nil, nil, fmt.Errorf("the service died %d times while it ran this check", maxAttempts)
	}
	// The configuration may have changed since the check was queued.
	if err := s.admits(c.Request); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	options, err := s.prepare(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	// Until this is stored, equal requests take the check for one that has yet to read its refs. So the check
	// has to list them again afterwards: with this list it could miss a push that such a request was made for.
	c.Commits = s.commits(ctx, c.Request)
	for s.store.Progress(ctx, c) != nil && ctx.Err() == nil {
		time.Sleep(time.Second)
	}
	options.Progress = s.stages(ctx, c)
	result, more, err = s.checker.Examine(ctx, options)
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, nil, fmt.Errorf("the check took more than %s", checkTime)
	}
	if errors.Is(err, check.ErrNoApps) && s.bot.MayHoldNoApps(c) {
		empty := &report.Report{SchemaVersion: report.SchemaVersion, Repo: source.Redact(c.Repo), Revision: c.Ref, Verdict: report.Pass, Apps: []report.App{}}
		return empty, &detail.Detail{}, nil
	}
	if err == nil {
		dropUnusedLive(c.Request, result)
	}
	return result, more, err
}

// prepare returns the options of a check, with what a pull request may read and without what it may not.
func (s *service) prepare(ctx context.Context, c store.Check) (options check.Options, err error) {
	if options = s.options(c.Request); c.Pull != nil {
		err = s.bot.Prepare(ctx, c, &options)
	}
	return options, err
}

// dropUnusedLive calls a report offline where the clusters were on offer, but no app has one as its destination.
func dropUnusedLive(r store.Request, result *report.Report) {
	if r.Cluster == "" && !comparedWithLive(result) {
		result.Live = ""
	}
}

// options says how a request is checked. A chart by itself is checked offline, as no repository binds it to a cluster.
func (s *settings) options(r store.Request) check.Options {
	options := check.Options{Sources: s.sources, ArgoCM: s.argoCM, ArgoCMName: s.argoCMName}
	if c := r.Chart; c != nil {
		options.KubeVersion = c.KubeVersion
		options.Chart = &check.Chart{Name: c.Name, Repo: c.Repo, Version: c.Version, Inline: []byte(c.Values), Release: c.Release, Namespace: c.Namespace}
		return options
	}
	options.Location, options.Ref, options.Base, options.Path = location(r.Repo), r.Ref, r.Base, r.Path
	options.Live, options.Clusters = s.clusters.live(r), s.clusters.selectable()
	return options
}

// stages returns the function that times a check's stages, and stores its progress a few times a second.
func (s *service) stages(ctx context.Context, c store.Check) func(check.Progress) {
	var stage check.Stage
	began, stored := time.Now(), time.Now()
	return func(p check.Progress) {
		if p.Stage != stage {
			if stage != "" {
				s.metrics.stage(string(stage), time.Since(began))
			}
			stage, began = p.Stage, time.Now()
		}
		if c.Stage == "" || time.Since(stored) > 250*time.Millisecond || p.Done == 0 && p.Stage != check.Finished {
			c.Stage, stored = p.String(), time.Now()
			_ = s.store.Progress(ctx, c) // It is only for show.
		}
	}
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
