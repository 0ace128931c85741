package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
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
	now, err := p.api.Pull(ctx, p.Number)
	if err != nil {
		return err
	}
	if now.Head != c.Ref || now.Open && now.BaseBranch != c.Base {
		return forge.ErrMoved
	}
	if c.Created.Before(p.record.Published) && p.record.CheckID != c.ID {
		return nil // This job was held up, and a later run has overtaken it.
	}
	result, err := p.result(ctx, c.ID)
	if err != nil {
		return err
	}
	p.record.Published = c.Created
	return p.show(ctx, now, result)
}

// show publishes a result for the head commit.
func (p *pull) show(ctx context.Context, now forge.Pull, result forge.Result) error {
	if err := p.api.Publish(ctx, now, result); err != nil {
		return err
	}
	p.log.Info("published a result", "pull", p.address.String(), "commit", now.Head)
	if err := p.store.SetState(ctx, p.finalKey(now.Head), true, memory); err != nil {
		return err
	}
	if p.record.Pending != nil && p.record.Pending.Head == now.Head {
		p.record.Pending = nil
	}
	return p.save(ctx)
}

func (p *pull) failOn() string { return cmp.Or(p.settings.FailOn, "error") }

func (p *pull) result(ctx context.Context, id string) (forge.Result, error) {
	c, err := p.store.Get(ctx, id)
	if err != nil {
		return forge.Result{}, err
	}
	result := forge.Result{Link: p.link(id), FailOn: p.failOn()}
	switch {
	case c.Status == store.Done:
		result.Report = &report.Report{}
		if err := json.Unmarshal(c.Report, result.Report); err != nil {
			return result, err
		}
		if c.Pull.Fork && len(result.Report.Apps) > 0 {
			result.Report.NotChecked = append([]string{forkNote}, result.Report.NotChecked...)
		}
	case p.settings.isPattern() && holdsNoApps(c.Error):
		// A pattern also matches projects that deploy nothing. In one that is named, this is a mistake worth telling.
		result.Report = &report.Report{SchemaVersion: report.SchemaVersion, Verdict: report.Pass}
	default:
		result.Failure = c.Error
	}
	return result, nil
}

// holdsNoApps reads a stored error, of which only the text is left.
func holdsNoApps(failure string) bool {
	return strings.HasPrefix(failure, "no Argo CD Application was found")
}
