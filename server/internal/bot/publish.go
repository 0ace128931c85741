package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

const forkNote = "live state and private sources, as this pull request comes from a fork"

func (b *Bot) pullChecked(ctx context.Context, job store.PullChecked) error {
	c, err := b.store.Peek(ctx, job.ID)
	if errors.Is(err, store.ErrNotFound) {
		return store.Never(err)
	} else if err != nil {
		return err
	}
	return b.withPull(ctx, addressOf(c.Pull), func(p *pull) error {
		if err := p.publish(ctx, c); !errors.Is(err, forge.ErrMoved) {
			return err
		}
		// The webhook of the newer push may have been lost, and a forced push may yet bring this commit back.
		if p.record.CheckID == c.ID {
			p.record.CheckID = ""
		}
		return p.save(ctx, pullChanged{address: p.address, Received: time.Now()})
	})
}

func (p *pull) publish(ctx context.Context, c store.Check) error {
	if c.Created.Before(p.record.Published) && p.record.CheckID != c.ID {
		return nil // This job was held up, and a later run has overtaken it.
	}
	result, err := p.result(ctx, c.ID)
	if err != nil {
		return err
	}
	before := p.record.Published
	p.record.Published = c.Created
	if err = p.show(ctx, forge.Pull{Number: p.Number, Head: c.Ref, BaseBranch: c.Base, Fork: c.Pull.Fork}, c.ID, result); err != nil {
		p.record.Published = before
	}
	return err
}

// show publishes the result of a check, or with no id a refusal of one.
func (p *pull) show(ctx context.Context, checked forge.Pull, id string, result forge.Result) error {
	message := "published a result"
	err := p.withCommit(ctx, checked.Head, func(c commit) ([]store.Job, error) {
		err := p.post(ctx, c, checked, id, result)
		if !errors.Is(err, forge.ErrMerged) {
			return nil, err
		}
		if c.claims[p.Number].finished() {
			message = "a merged pull request keeps its result"
			return nil, nil
		}
		return nil, p.post(ctx, c, checked, id, forge.Result{Failure: err.Error()})
	})
	if err != nil {
		return err
	}
	p.log.Info(message, "pull", p.String(), "commit", checked.Head)
	if p.record.Pending != nil && p.record.Pending.Head == checked.Head {
		p.record.Pending = nil
	}
	return p.save(ctx, p.retries(id, result)...)
}

// post writes the comment, and the status unless another pull request has the better claim to it.
func (p *pull) post(ctx context.Context, c commit, checked forge.Pull, id string, result forge.Result) (err error) {
	ours := claim{Outcome: failed, Base: checked.BaseBranch, CheckID: id, Fork: checked.Fork}
	if result.Passes() {
		ours.Outcome = passed
	}
	if result.KeepStatus, err = p.yields(ctx, c, ours); err != nil {
		return err
	}
	if err = p.api.Publish(ctx, checked, result); err == nil {
		c.claims[p.Number] = ours
	}
	return err
}

func (p *pull) failOn() string { return cmp.Or(p.settings.FailOn, "error") }

func (p *pull) result(ctx context.Context, id string) (forge.Result, error) {
	c, err := p.store.Get(ctx, id)
	if err != nil {
		return forge.Result{}, err
	}
	result := forge.Result{Link: p.link(id), FailOn: p.failOn()}
	if c.Status != store.Done {
		result.Failure = c.Error
		return result, nil
	}
	result.Report = &report.Report{}
	if err := json.Unmarshal(c.Report, result.Report); err != nil {
		return result, err
	}
	if c.Pull.Fork && len(result.Report.Apps) > 0 {
		result.Report.NotChecked = append([]string{forkNote}, result.Report.NotChecked...)
	}
	return result, nil
}

// MayHoldNoApps reports whether a pull request passes where its project has no Application. A pattern also matches
// projects that deploy nothing; in one that is named, that is a mistake worth telling.
func (b *Bot) MayHoldNoApps(c store.Check) bool {
	if c.Pull == nil {
		return false
	}
	p, err := b.find(addressOf(c.Pull))
	return err == nil && p.settings.isPattern()
}
