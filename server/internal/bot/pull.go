package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/store"
)

const (
	lockWait = 300 * time.Millisecond
	// memory is how long an untouched pull request is remembered. Forgetting one costs a run.
	memory = 90 * 24 * time.Hour
)

// address names a pull request.
type address struct {
	Forge, Project string
	Number         int
	Installation   int64
}

func addressOf(p *store.Pull) address { return address{p.Forge, p.Project, p.Number, p.Installation} }

func (a address) String() string { return fmt.Sprintf("%s/%s#%d", a.Forge, a.Project, a.Number) }

func (a address) key() string { return "bot/pull/" + strings.ToLower(a.String()) }

// commitKey holds the claims on a commit's status.
func (a address) commitKey(commit string) string {
	return strings.ToLower("bot/commit/" + a.Forge + "/" + a.Project + "@" + commit)
}

// limitKey holds the end of a rate limit, which all projects of an account or installation share.
func (a address) limitKey() string { return fmt.Sprintf("bot/limit/%s/%d", a.Forge, a.Installation) }

// record is what the replicas remember of a pull request.
type record struct {
	// CheckID is the check that was started last.
	CheckID string
	// Retries counts the checks in a row that were started because the one before met an outage.
	Retries int
	// Published is when the check was created whose result is shown.
	Published time.Time
	// Pending is the pull request as it was when a commit got a pending status that nothing has replaced yet.
	// Announced is the check for which the forge has confirmed that.
	Pending   *forge.Pull
	Announced string
	// Deliveries are the last webhooks that were acted on.
	Deliveries []string
}

// pull is one job's hold on a pull request.
type pull struct {
	*Bot
	address
	site     *site
	settings ProjectConfig
	api      *forge.Project
	record   record
}

// find fails where the configuration has changed since the work was queued.
func (b *Bot) find(a address) (*pull, error) {
	s := b.sites[a.Forge]
	if s == nil {
		return nil, fmt.Errorf("the configuration has no forge %q", a.Forge)
	}
	settings, listed := s.settings(a.Project)
	if !listed {
		return nil, fmt.Errorf("%s is not among the projects of the forge %q", a.Project, a.Forge)
	}
	return &pull{Bot: b, address: a, site: s, settings: settings, api: s.Project(a.Project, a.Installation)}, nil
}

// withPull does work under the pull request's lock, and turns its error into a job's answer.
// As every write to the forge goes through here, a pending status and a result cannot cross.
func (b *Bot) withPull(ctx context.Context, a address, work func(*pull) error) error {
	p, err := b.find(a)
	if err != nil {
		// No reason to give up: during a rollout, another replica may have the newer configuration.
		return err
	}
	var limitEnds time.Time
	if _, err := b.store.State(ctx, a.limitKey(), &limitEnds); err != nil {
		return err
	} else if wait := time.Until(limitEnds); wait > 0 {
		return store.Later(wait)
	}
	unlock, err := b.store.Lock(ctx, a.key())
	if err != nil {
		return p.answer(ctx, err)
	}
	defer unlock()
	if _, err := b.store.State(ctx, a.key(), &p.record); err != nil {
		return err
	}
	return p.answer(ctx, work(p))
}

func (p *pull) answer(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, store.ErrLocked) {
		return store.Later(lockWait)
	}
	if limit, ok := errors.AsType[*forge.RateLimited](err); ok {
		wait := max(limit.Wait, time.Second)
		p.log.Info("the forge limits our rate", "forge", p.Forge, "wait", wait.Round(time.Second))
		if err := p.store.SetState(ctx, p.limitKey(), time.Now().Add(wait), wait); err != nil {
			p.log.Warn("cannot tell the other jobs of a rate limit", "error", err)
		}
		return store.Later(wait)
	}
	// A token that has run out is soon replaced, and a status is waiting for its result.
	if err = fmt.Errorf("%s: %w", p.address, err); gone(err) {
		return store.Never(err)
	}
	return err
}

func (p *pull) save(ctx context.Context, jobs ...store.Job) error {
	return p.store.SetState(ctx, p.key(), p.record, memory, jobs...)
}
