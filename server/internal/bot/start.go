package bot

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/store"
)

const maxDeliveries = 50

// pullChanged is the job of looking at a pull request. Webhooks come late, twice and out of order, so it holds
// nothing about the pull request's state.
type pullChanged struct {
	address
	Command *forge.Command
	// Delivery stands for the webhook; it is empty where the bot noticed a change by itself.
	Delivery string
	Received time.Time
}

// Kind implements store.Job.
func (pullChanged) Kind() string { return "pull_changed" }

func (b *Bot) pullChanged(ctx context.Context, job pullChanged) error {
	err := b.withPull(ctx, job.address, func(p *pull) error { return p.look(ctx, job) })
	if errors.Is(err, store.ErrFull) {
		b.log.Warn("the queue is full, so a pull request waits", "pull", job.String())
		// Each try asks the forge, so they grow rarer.
		return store.Later(min(max(time.Since(job.Received)/2, time.Second), 2*time.Minute))
	}
	return err
}

func (p *pull) look(ctx context.Context, job pullChanged) error {
	if job.Command != nil {
		allowed, err := p.api.MayRun(ctx, *job.Command)
		if err != nil {
			return err
		}
		if !allowed {
			p.log.Info("ignoring a command from someone who may not push", "pull", p.address.String())
			return nil
		}
	}
	now, err := p.api.Pull(ctx, p.Number)
	if err != nil {
		return err
	}
	if err := p.retirePending(ctx, now); err != nil || !now.Open {
		return err
	}
	request := p.request(now)
	if refusal := p.options.Admit(request); refusal != nil {
		return p.show(ctx, now, forge.Result{Failure: refusal.Error(), FailOn: p.failOn()})
	}
	c, err := p.start(ctx, job, request)
	if err != nil {
		return err
	}
	return p.announce(ctx, now, c)
}

func (p *pull) request(now forge.Pull) store.Request {
	r := p.site.request(p.settings, p.Project)
	r.Ref, r.Base = now.Head, now.BaseBranch
	r.Pull = &store.Pull{
		Forge: p.Forge, Project: p.Project, Number: p.Number, Installation: p.Installation,
		Title: now.Title, URL: now.URL, Fork: now.Fork,
	}
	if now.Fork {
		r.Cluster = ""
	}
	return r
}

// start returns the check that answers a request, which is the last one unless there is a reason for another.
func (p *pull) start(ctx context.Context, job pullChanged, request store.Request) (store.Check, error) {
	c, err := p.store.Peek(ctx, p.record.CheckID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return c, err
	}
	outdated := err != nil || c.SupersededBy != "" || c.Ref != request.Ref || c.Base != request.Base
	fresh := job.Delivery != "" && !slices.Contains(p.record.Deliveries, job.Delivery)
	asked := fresh && (job.Command != nil || c.Status == store.Failed)
	if !outdated && !asked {
		p.log.Info("the pull request has its check", "pull", p.address.String(), "check", c.ID)
		return c, nil
	}
	if c, err = p.store.Create(ctx, request); err != nil {
		return c, err
	}
	p.log.Info("checking a pull request", "pull", p.address.String(), "commit", c.Ref, "check", c.ID)
	if p.record.CheckID = c.ID; fresh {
		p.record.Deliveries = append(p.record.Deliveries[max(0, len(p.record.Deliveries)-maxDeliveries+1):], job.Delivery)
	}
	return c, p.save(ctx)
}

// announce sets the pending status. It is only set while the check is unfinished, so its result is sure to follow.
func (p *pull) announce(ctx context.Context, now forge.Pull, c store.Check) error {
	if c.Status.Finished() || p.record.Announced == c.ID {
		return nil
	}
	if final, err := p.hasResult(ctx, now.Head); err != nil || final {
		return err
	}
	// A request that fails may still have had its effect.
	p.record.Pending = &now
	if err := p.save(ctx); err != nil {
		return err
	}
	if err := p.api.Pending(ctx, now, p.link(c.ID)); err != nil {
		return err
	}
	p.record.Announced = c.ID
	return p.save(ctx)
}

func (p *pull) hasResult(ctx context.Context, commit string) (bool, error) {
	return p.store.State(ctx, p.finalKey(commit), new(bool))
}

// retirePending ends the pending status of a commit that is no longer the head, and so will get no result.
func (p *pull) retirePending(ctx context.Context, now forge.Pull) error {
	old := p.record.Pending
	if old == nil || old.Head == now.Head {
		return nil
	}
	final, err := p.hasResult(ctx, old.Head)
	if err == nil && !final {
		// After a forced push the commit may be gone, which must not hold up the new one.
		if err = p.api.Superseded(ctx, *old); forge.Permanent(err) {
			p.log.Warn("cannot end the status of an earlier commit", "pull", p.address.String(), "commit", old.Head, "error", err)
			err = nil
		}
	}
	if err != nil {
		return err
	}
	p.record.Pending, p.record.Announced = nil, ""
	return p.save(ctx)
}
