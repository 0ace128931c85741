package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
)

// River takes a job for abandoned only once its whole time is over. Heartbeats tell within seconds.
const (
	beatEvery = 3 * time.Second
	deadAfter = 20 * time.Second
	// lostAfter counts beats. River records the end of a job a moment after its work is over.
	lostAfter = 3
)

func (s *Store) beat(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `
		INSERT INTO replicas (id, seen_at) VALUES ($1, `+s.now+`) ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at`, s.replica)
	return err
}

// keepWatch shows that this replica is alive, and takes over from those that are not.
func (s *Store) keepWatch(ctx context.Context) {
	var failed time.Time
	for pause(ctx, beatEvery) {
		turn, cancel := context.WithTimeout(ctx, deadAfter)
		err := s.beat(turn)
		if err != nil {
			failed = time.Now()
		} else if time.Since(failed) > 2*beatEvery {
			// After an outage of the database, the others get the time to show that they are alive too.
			err = s.rescue(turn)
		}
		cancel()
		if err != nil && ctx.Err() == nil {
			s.options.Log.Warn("cannot reach the database", "error", err)
		}
	}
}

func (s *Store) leave(ctx context.Context) {
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	_, _ = s.db.ExecContext(ctx, `DELETE FROM replicas WHERE id = $1`, s.replica) // Else it is found dead soon.
}

// rescue frees the jobs and locks of dead replicas, and the jobs that this one has lost. Its calls do not overlap.
func (s *Store) rescue(ctx context.Context) error {
	// The jobs are read first, so that the replica of each had signed in before the living are listed.
	running, err := s.jobs.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(1000))
	if err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, `DELETE FROM replicas WHERE id <> $1 AND seen_at < `+s.now+` - $2`, s.replica, deadAfter.Milliseconds()); err != nil {
		return err
	}
	if _, err := s.db.ExecContext(ctx, `DELETE FROM locks WHERE replica NOT IN (SELECT id FROM replicas)`); err != nil {
		return err
	}
	living, err := column(s.db.QueryContext(ctx, `SELECT id FROM replicas`))
	if err != nil {
		return err
	}
	unseen := s.unseen
	s.unseen = map[[2]int64]int{}
	for _, job := range running.Jobs {
		var by string
		if len(job.AttemptedBy) > 0 {
			by = job.AttemptedBy[len(job.AttemptedBy)-1]
		}
		message := "took over the job of a process that died"
		if _, working := s.working.Load(job.ID); by == s.replica && !working {
			// The reply that handed it out was lost, or its end could not be written.
			attempt := [2]int64{job.ID, int64(job.Attempt)}
			if s.unseen[attempt] = unseen[attempt] + 1; s.unseen[attempt] < lostAfter {
				continue
			}
			message = "took up a job that a fault of the database had left running"
		} else if slices.Contains(living, by) {
			continue
		}
		// River's API has no call that frees a running job.
		if _, err := s.db.ExecContext(ctx, `UPDATE river_job SET state = 'available' WHERE id = $1 AND state = 'running' AND attempt = $2`, job.ID, job.Attempt); err != nil {
			return err
		}
		s.options.Log.Info(message, "kind", job.Kind, "job", job.ID)
	}
	return s.adopt(ctx)
}

// adopt gives a job to each unfinished check that has none: one from before there were jobs, or whose job ran out of attempts.
func (s *Store) adopt(ctx context.Context) error {
	return s.alone(ctx, func(tx *sql.Tx) error {
		ids, err := column(tx.QueryContext(ctx, `
			SELECT id FROM checks WHERE `+unfinished+` AND NOT EXISTS (
				SELECT 1 FROM river_job WHERE river_job.id = checks.job_id AND finalized_at IS NULL
			) ORDER BY created_at, id`))
		if err != nil {
			return err
		}
		for _, id := range ids {
			job, err := s.jobs.InsertTx(ctx, tx, checkJob{id}, nil)
			if err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `UPDATE checks SET job_id = $1 WHERE id = $2`, job.Job.ID, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// ErrLocked means that someone else holds a lock.
var ErrLocked = errors.New("the lock is held")

// Lock takes a lock that all replicas share, or returns ErrLocked at once. A dead replica's locks are freed.
func (s *Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	name = storable(name)
	if _, held := s.held.LoadOrStore(name, true); held {
		return nil, ErrLocked
	}
	release := func() error {
		ctx, cancel := lastWrite(ctx)
		defer cancel()
		_, err := s.db.ExecContext(ctx, `DELETE FROM locks WHERE name = $1 AND replica = $2`, name, s.replica)
		return err
	}
	unlock = func() {
		defer s.held.Delete(name)
		for release() != nil && pause(ctx, time.Second) {
			s.options.Log.Warn("cannot free a lock yet", "lock", name)
		}
	}
	// A row of this replica's own is one that it failed to delete.
	taken, err := column(s.db.QueryContext(ctx, `
		INSERT INTO locks (name, replica) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET replica = excluded.replica WHERE locks.replica = excluded.replica RETURNING name`, name, s.replica))
	switch {
	case err != nil:
		unlock() // The row may have been written although the reply was lost.
		return nil, err
	case len(taken) == 0:
		s.held.Delete(name)
		return nil, ErrLocked
	}
	return unlock, nil
}
