package bot

import (
	"cmp"
	"context"

	"github.com/driftlens/driftlens/internal/forge"
	"github.com/driftlens/driftlens/internal/store"
)

// outcome is higher where it is worse.
type outcome int

const (
	passed outcome = iota + 1
	waiting
	failed
)

// claim is the status that one pull request would give its head.
type claim struct {
	Outcome       outcome
	Base, CheckID string
	Fork          bool
}

func (c claim) finished() bool { return c.Outcome == passed || c.Outcome == failed }

// commit has one status on the forge, however many pull requests have it as their head. A member's claim beats a
// fork's, which was checked with less; among equals the worst wins, or a laxer base would make all of them green.
type commit struct {
	id     string
	claims map[int]claim
}

// withCommit does work under a commit's lock. Its claims are saved even if it fails, as a request to
// the forge may still have had its effect.
func (p *pull) withCommit(ctx context.Context, id string, work func(commit) ([]store.Job, error)) error {
	key, c := p.commitKey(id), commit{id, map[int]claim{}}
	unlock, err := p.store.Lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := p.store.State(ctx, key, &c.claims); err != nil {
		return err
	}
	jobs, err := work(c)
	return cmp.Or(p.store.SetState(ctx, key, c.claims, memory, jobs...), err)
}

// yields reports whether the status belongs to another pull request.
func (p *pull) yields(ctx context.Context, c commit, ours claim) (bool, error) {
	for number, other := range c.claims {
		switch {
		case number == p.Number:
		case ours.Fork && !other.Fork:
			return true, nil
		case ours.Fork == other.Fork && other.Outcome > ours.Outcome:
			now, err := p.api.Pull(ctx, number)
			if err != nil && !gone(err) {
				return false, err
			}
			if now.Open && now.Head == c.id && now.BaseBranch == other.Base {
				return true, nil
			}
		}
	}
	return false, nil
}

// gone reports whether the forge refuses a call because of what it is about.
func gone(err error) bool { return forge.Permanent(err) && !forge.Unauthorized(err) }

// republish returns the jobs that put the results of a commit back.
func (c commit) republish() (jobs []store.Job) {
	for _, other := range c.claims {
		if other.finished() && other.CheckID != "" {
			jobs = append(jobs, store.PullChecked{ID: other.CheckID})
		}
	}
	return jobs
}
