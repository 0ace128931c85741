package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
)

const unfinished = `status IN ('queued', 'running')`

// key is the same for requests that would give the same report.
func (r Request) key() string {
	if r.Pull != nil {
		pull := *r.Pull
		pull.Title, r.Pull = "", &pull
	}
	text, _ := json.Marshal(r)
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// Create stores and queues a check, whose id cannot be guessed. It returns an equal check in its place where one is
// queued; where one is running, only for a Pull, as a branch may have moved since that one read it.
// A Pull's check supersedes the unfinished ones of the same pull request.
func (s *Store) Create(ctx context.Context, r Request) (c Check, err error) {
	if r.WhatIf != "" {
		return c, errors.New("a what-if cannot be queued")
	}
	shared := `status = 'queued'`
	if r.Pull != nil {
		shared = unfinished
	}
	err = s.alone(ctx, func(tx *sql.Tx) error {
		c, err = scan(tx.QueryRowContext(ctx, `SELECT `+columns+` FROM checks WHERE `+shared+` AND request_key = $1 LIMIT 1`, r.key()))
		if errors.Is(err, ErrNotFound) {
			c, err = s.insert(ctx, tx, r)
		}
		return err
	})
	return c, err
}

// Running returns the newest running check of an equal request, or ErrNotFound.
func (s *Store) Running(ctx context.Context, r Request) (Check, error) {
	return scan(s.db.QueryRowContext(ctx, `SELECT `+columns+` FROM checks WHERE status = 'running' AND request_key = $1 ORDER BY created_at DESC LIMIT 1`, r.key()))
}

func (s *Store) insert(ctx context.Context, tx *sql.Tx, r Request) (Check, error) {
	id := newID()
	var series, title string
	var number int
	if r.Chart != nil {
		title = r.Chart.Name
	}
	if p := r.Pull; p != nil {
		series, title, number = storable(fmt.Sprintf("%q %q %d", p.Forge, p.Project, p.Number)), p.Title, p.Number
		if _, err := tx.ExecContext(ctx, `
			UPDATE checks SET status = 'failed', error = 'a newer push superseded this check', stage = '', superseded_by = $1, finished_at = `+s.now+`
			WHERE `+unfinished+` AND series = $2`, id, series); err != nil {
			return Check{}, err
		}
	}
	var waiting int
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM checks WHERE `+unfinished).Scan(&waiting); err != nil {
		return Check{}, err
	} else if waiting >= s.options.Limit {
		return Check{}, ErrFull
	}
	job, err := s.jobs.InsertTx(ctx, tx, checkJob{id}, nil)
	if err != nil {
		return Check{}, err
	}
	text, err := json.Marshal(details{r.Chart, r.Pull})
	if err != nil {
		return Check{}, err
	}
	return scan(tx.QueryRowContext(ctx, `
		INSERT INTO checks (id, status, repo, ref, base, path, cluster, watch, details, request_key, series, title, pull, job_id, created_at)
		VALUES ($1, 'queued', $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, `+s.now+`) RETURNING `+columns,
		id, storable(r.Repo), storable(r.Ref), storable(r.Base), storable(r.Path), storable(r.Cluster), storable(r.Watch),
		string(text), r.key(), series, storable(title), number, job.Job.ID))
}
