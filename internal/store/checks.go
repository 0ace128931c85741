package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"time"
)

var (
	// ErrNotFound means that no check has the id, or none in the state that the call needs.
	ErrNotFound = errors.New("no such check")
	// ErrFull means that too many checks are unfinished.
	ErrFull = errors.New("too many checks are waiting")
)

// Status is how far a check has come.
type Status string

// The statuses.
const (
	Queued  Status = "queued"
	Running Status = "running"
	Done    Status = "done"
	// Failed means that nothing could run, so there is no report.
	Failed Status = "failed"
)

// Finished reports whether the status is final.
func (s Status) Finished() bool { return s == Done || s == Failed }

// Request says what to check.
type Request struct {
	Repo    string `json:"repo"`
	Ref     string `json:"ref"`
	Base    string `json:"base"`
	Path    string `json:"path"`
	Cluster string `json:"cluster"`
}

// Check is a request and what has come of it.
type Check struct {
	Request
	ID     string
	Status Status
	// Attempts counts the starts that were not handed back with Release.
	Attempts int
	Error    string
	// Report is JSON, and empty unless the status is Done.
	Report []byte
}

const columns = `id, status, repo, ref, base, path, cluster, attempts, error, report`

func scan(row *sql.Row) (c Check, err error) {
	err = row.Scan(&c.ID, &c.Status, &c.Repo, &c.Ref, &c.Base, &c.Path, &c.Cluster, &c.Attempts, &c.Error, &c.Report)
	if errors.Is(err, sql.ErrNoRows) {
		err = ErrNotFound
	}
	return c, err
}

// Create adds a queued check with an id that cannot be guessed, unless limit checks are unfinished.
func (s *Store) Create(ctx context.Context, r Request, limit int) (Check, error) {
	c, err := scan(s.db.QueryRowContext(ctx, `
		INSERT INTO checks (id, status, repo, ref, base, path, cluster, created_at)
		SELECT $1, 'queued', $2, $3, $4, $5, $6, $7
		WHERE (SELECT count(*) FROM checks WHERE status IN ('queued', 'running')) < $8
		RETURNING `+columns,
		strings.ToLower(rand.Text()), r.Repo, r.Ref, r.Base, r.Path, r.Cluster, time.Now().UnixMilli(), limit))
	if errors.Is(err, ErrNotFound) {
		err = ErrFull
	}
	return c, err
}

// Get returns a check.
func (s *Store) Get(ctx context.Context, id string) (Check, error) {
	return scan(s.db.QueryRowContext(ctx, `SELECT `+columns+` FROM checks WHERE id = $1`, id))
}

// Claim marks a queued check as running and returns it. Only one caller gets it; the others get ErrNotFound.
func (s *Store) Claim(ctx context.Context, id string) (Check, error) {
	return scan(s.db.QueryRowContext(ctx, `
		UPDATE checks SET status = 'running', attempts = attempts + 1 WHERE id = $1 AND status = 'queued' RETURNING `+columns, id))
}

// Release queues a running check again, without counting the attempt.
func (s *Store) Release(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, `UPDATE checks SET status = 'queued', attempts = attempts - 1 WHERE id = $1 AND status = 'running'`, id)
	return err
}

// Finish stores the status, error and report of a running check.
func (s *Store) Finish(ctx context.Context, c Check) error {
	_, err := s.db.ExecContext(ctx, `
		UPDATE checks SET status = $1, error = $2, report = $3, finished_at = $4 WHERE id = $5 AND status = 'running'`,
		string(c.Status), c.Error, string(c.Report), time.Now().UnixMilli(), c.ID)
	return err
}

// Requeue queues the checks that a dead service left running, and returns the ids of all queued ones, oldest first.
func (s *Store) Requeue(ctx context.Context) ([]string, error) {
	if _, err := s.db.ExecContext(ctx, `UPDATE checks SET status = 'queued' WHERE status = 'running'`); err != nil {
		return nil, err
	}
	rows, err := s.db.QueryContext(ctx, `SELECT id FROM checks WHERE status = 'queued' ORDER BY created_at, id`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []string
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
