package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
)

const (
	// checkQueue is apart from the short jobs, so that a long queue of checks holds up no comment.
	checkQueue   = "checks"
	shortWorkers = 4
	// maxAttempts spreads River's retries over about a day.
	maxAttempts = 14
	// jobTime is above the time that a check may take.
	jobTime = 15 * time.Minute
)

// Job is work that outlives the process. It is stored as JSON and done at least once, so its handler must be idempotent.
type Job interface{ Kind() string }

// Later is a handler's way to be called again after a while, without counting an attempt.
func Later(d time.Duration) error { return river.JobSnooze(max(d, 0)) }

// Never is a handler's way to give up.
func Never(err error) error { return river.JobCancel(err) }

// Handle sets what does the jobs of a kind, before Work is called. An error is logged and stored, and the job is tried again.
func Handle[J Job](s *Store, work func(ctx context.Context, job J) error) {
	river.AddWorker(s.workers, river.WorkFunc(func(ctx context.Context, job *river.Job[J]) error {
		s.working.Store(job.ID, true)
		defer s.working.Delete(job.ID)
		err := work(ctx, job.Args)
		if _, waits := errors.AsType[*river.JobSnoozeError](err); err == nil || waits {
			return err
		}
		if errors.Is(ctx.Err(), context.Canceled) {
			return Later(0) // A shutdown is not the job's fault.
		}
		_, givenUp := errors.AsType[*river.JobCancelError](err)
		s.options.Log.Warn("a job failed", "kind", job.Kind, "job", job.ID, "attempt", job.Attempt, "retry", !givenUp && job.Attempt < job.MaxAttempts, "error", err)
		return err
	}))
}

// Enqueue stores a job.
func (s *Store) Enqueue(ctx context.Context, job Job) error {
	_, err := s.jobs.Insert(ctx, job, nil)
	return err
}

func (s *Store) newClient() (*river.Client[*sql.Tx], error) {
	Handle(s, s.expire)
	return river.NewClient(s.driver, &river.Config{
		ID: s.replica, Logger: s.riverLog(), Workers: s.workers,
		Queues: map[string]river.QueueConfig{checkQueue: {MaxWorkers: s.options.Workers}, river.QueueDefault: {MaxWorkers: shortWorkers}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(10*time.Minute),
			func() (river.JobArgs, *river.InsertOpts) { return expireJob{}, nil }, &river.PeriodicJobOpts{RunOnStart: true})},
		FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 500 * time.Millisecond,
		JobTimeout: jobTime, MaxAttempts: maxAttempts, SoftStopTimeout: s.options.Drain,
		CompletedJobRetentionPeriod: time.Hour,
		// During an upgrade, replicas of two versions share the queue.
		SkipUnknownJobCheck: true, FetchOnlyKnownKinds: true,
	})
}

// Work does jobs until ctx ends. It then gives the running ones the time to drain, and hands back the rest.
func (s *Store) Work(ctx context.Context) error {
	if err := s.rescue(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	// A replica that drains is still alive.
	alive, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		s.keepWatch(alive)
	}()
	err := s.jobs.Start(ctx)
	if err == nil {
		<-s.jobs.Stopped()
	} else if ctx.Err() != nil {
		err = nil
	}
	cancel()
	<-ended
	s.leave(ctx)
	return err
}

// riverLog passes on only River's warnings and errors.
func (s *Store) riverLog() *slog.Logger { return slog.New(warnings{s.options.Log.Handler()}) }

type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

// expireJob deletes what has been kept for long enough.
type expireJob struct{}

func (expireJob) Kind() string { return "expire" }

func (s *Store) expire(ctx context.Context, _ expireJob) error {
	if _, err := s.db.ExecContext(ctx, `DELETE FROM states WHERE expires_at < `+s.now); err != nil {
		return err
	}
	// In batches, as SQLite does nothing else meanwhile.
	for {
		gone, err := column(s.db.QueryContext(ctx, `
			DELETE FROM checks WHERE id IN (
				SELECT id FROM checks
				WHERE NOT `+unfinished+` AND (expires_at < `+s.now+` OR CAST($1 AS BIGINT) > 0 AND finished_at < `+s.now+` - $1) LIMIT 200
			) RETURNING id`, s.options.Keep.Milliseconds()))
		if err != nil || len(gone) == 0 {
			return err
		}
	}
}
