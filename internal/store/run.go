package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/riverqueue/river"
)

// checkJob has a stored check run. The check's state is in its own row, so the job may come twice.
type checkJob struct {
	ID string `json:"id"`
}

func (checkJob) Kind() string                 { return "check" }
func (checkJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: checkQueue} }

// PullChecked is queued when a pull request's check is done or has failed, unless it was superseded.
type PullChecked struct {
	ID string `json:"id"`
}

// Kind implements Job.
func (PullChecked) Kind() string { return "pull_checked" }

// WatchChecked is queued when a watch's check is done or has failed.
type WatchChecked struct {
	ID string `json:"id"`
}

// Kind implements Job.
func (WatchChecked) Kind() string { return "watch_checked" }

// HandleChecks sets what runs a check. Its context ends when the check is superseded or the drain is over,
// and its Outcome is then dropped, as the errors in it would be the interruption's and not the apps'.
func (s *Store) HandleChecks(run func(context.Context, Check) Outcome) {
	Handle(s, func(ctx context.Context, job checkJob) error {
		c, err := scan(s.db.QueryRowContext(ctx, `
			UPDATE checks SET status = 'running', attempts = attempts + 1, stage = '', commits = '' WHERE id = $1 AND `+unfinished+` RETURNING `+columns, job.ID))
		if errors.Is(err, ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		wanted, cancel := context.WithCancel(ctx)
		defer cancel()
		go s.cancelOnceFinished(wanted, c.ID, cancel)
		c.Outcome = run(wanted, c)
		switch {
		case ctx.Err() != nil:
			return errors.Join(ctx.Err(), s.handBack(ctx, c))
		case wanted.Err() != nil:
			return nil
		}
		return s.keep(ctx, c)
	})
}

func (s *Store) cancelOnceFinished(ctx context.Context, id string, cancel func()) {
	for pause(ctx, time.Second) {
		if c, err := s.Peek(ctx, id); err == nil && c.Status.Finished() {
			cancel()
		}
	}
}

// pause reports whether the time went by before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// lastWrite returns a context for a write that has to be made although ctx has ended.
func lastWrite(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
}

// handBack queues a check again, without counting the attempt.
func (s *Store) handBack(ctx context.Context, c Check) error {
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	_, err := s.db.ExecContext(ctx, `
		UPDATE checks SET status = 'queued', stage = '', attempts = attempts - 1 WHERE id = $1 AND status = 'running' AND attempts = $2`, c.ID, c.Attempts)
	return err
}

// keep stores an outcome. It waits for a database that is away or full, rather than have the check run again.
func (s *Store) keep(ctx context.Context, c Check) error {
	packed := pack(c.Detail)
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 5*time.Second) {
		err := s.transact(ctx, func(tx *sql.Tx) error { return s.finish(ctx, tx, c, packed) })
		if err == nil {
			return nil
		}
		s.options.Log.Warn("cannot store a check's result yet", "check", c.ID, "error", err)
		if !pause(ctx, wait) {
			return errors.Join(err, s.handBack(ctx, c))
		}
	}
}

func (s *Store) finish(ctx context.Context, tx *sql.Tx, c Check, packed []byte) error {
	status := Done
	if c.Report == nil {
		status = Failed
	}
	finished, err := column(tx.QueryContext(ctx, `
		UPDATE checks SET status = $1, error = $2, verdict = $3, stage = '', finished_at = `+s.now+` WHERE id = $4 AND `+unfinished+` RETURNING id`,
		string(status), storable(c.Error), c.Verdict, c.ID))
	if err != nil || len(finished) == 0 {
		return err
	}
	if status == Done {
		if err := insertReport(ctx, tx, c.ID, c.Report, packed); err != nil {
			return err
		}
	}
	switch {
	case c.Pull != nil:
		_, err = s.jobs.InsertTx(ctx, tx, PullChecked{c.ID}, nil)
	case c.Watch != "":
		_, err = s.jobs.InsertTx(ctx, tx, WatchChecked{c.ID}, nil)
	}
	return err
}

// Progress records a running check's Stage and Commits.
func (s *Store) Progress(ctx context.Context, c Check) error {
	_, err := s.db.ExecContext(ctx, `UPDATE checks SET stage = $1, commits = $2 WHERE id = $3 AND status = 'running'`, c.Stage, c.Commits, c.ID)
	return err
}
