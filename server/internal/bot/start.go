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
	Command  *forge.Command
	Reopened bool
	// Delivery stands for the webhook; it is empty where the bot noticed a change by itself.
	Delivery string
	// Retry is the check to repeat if it is still the last one. Such a job is not due before Received.
	Retry    string
	Received time.Time
}

// Kind implements store.Job.
func (pullChanged) Kind() string { return "pull_changed" }

func (b *Bot) pullChanged(ctx context.Context, job pullChanged) error {
	if wait := time.Until(job.Received); job.Retry != "" && wait > 0 {
		return store.Later(wait)
	}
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
			p.log.Info("ignoring a command from someone who may not push", "pull", p.String())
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
		return p.show(ctx, now, "", forge.Result{Failure: refusal.Error(), FailOn: p.failOn()})
	}
	c, err := p.start(ctx, job, request)
	if err != nil {
		return err
	}
	return p.announce(ctx, now, c, job.Reopened)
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
	asked := fresh && (job.Command != nil || job.Reopened || c.Status == store.Failed)
	retried := !outdated && job.Retry == c.ID
	if !outdated && !asked && !retried {
		p.log.Info("the pull request has its check", "pull", p.String(), "check", c.ID)
		return c, nil
	}
	if c, err = p.store.Create(ctx, request); err != nil {
		return c, err
	}
	p.log.Info("checking a pull request", "pull", p.String(), "commit", c.Ref, "check", c.ID)
	if p.record.Retries++; !retried {
		p.record.Retries = 0
	}
	if p.record.CheckID = c.ID; fresh {
		p.record.Deliveries = append(p.record.Deliveries[max(0, len(p.record.Deliveries)-maxDeliveries+1):], job.Delivery)
	}
	return c, p.save(ctx)
}

// announce sets the pending status. It is only set while the check is unfinished, so its result is sure to follow.
// An earlier result stays meanwhile, unless it is for another base or from before the pull request was reopened.
func (p *pull) announce(ctx context.Context, now forge.Pull, check store.Check, reopened bool) error {
	if check.Status.Finished() || p.record.Announced == check.ID {
		return nil
	}
	err := p.withCommit(ctx, now.Head, func(c commit) ([]store.Job, error) {
		if old := c.claims[p.Number]; old.finished() && old.Base == now.BaseBranch && !reopened {
			return nil, nil
		}
		// A request that fails may still have had its effect.
		p.record.Pending = &now
		if err := p.save(ctx); err != nil {
			return nil, err
		}
		c.claims[p.Number] = claim{Outcome: waiting, Base: now.BaseBranch, Fork: now.Fork}
		if yields, err := p.yields(ctx, c, c.claims[p.Number]); yields || err != nil {
			return nil, err
		}
		return nil, p.api.Pending(ctx, now, p.link(check.ID))
	})
	if err != nil {
		return err
	}
	p.record.Announced = check.ID
	return p.save(ctx)
}

// retirePending ends a pending status that will get no result: its commit is no longer the head, or its check was
// for another base and the pull request has been closed since.
func (p *pull) retirePending(ctx context.Context, now forge.Pull) error {
	old := p.record.Pending
	if old == nil || old.Head == now.Head && (now.Open || p.record.CheckID != "") {
		return nil
	}
	err := p.withCommit(ctx, old.Head, func(c commit) ([]store.Job, error) {
		if c.claims[p.Number].finished() {
			return nil, nil
		}
		delete(c.claims, p.Number)
		if yields, err := p.yields(ctx, c, claim{Outcome: waiting, Fork: old.Fork}); yields || err != nil {
			return nil, err
		}
		err := p.api.Superseded(ctx, *old)
		// After a forced push the commit may be gone, which must not hold up the new one.
		if gone(err) {
			p.log.Warn("cannot end the status of an earlier commit", "pull", p.String(), "commit", old.Head, "error", err)
		} else if err != nil {
			return nil, err
		}
		return c.republish(), nil
	})
	if err != nil {
		return err
	}
	p.record.Pending, p.record.Announced = nil, ""
	return p.save(ctx)
}
