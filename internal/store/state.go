package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// State reads one of the small JSON documents that replicas share.
func (s *Store) State(ctx context.Context, key string, into any) (found bool, err error) {
	var text []byte
	err = s.db.QueryRowContext(ctx, `SELECT value FROM states WHERE name = $1 AND (expires_at IS NULL OR expires_at > `+s.now+`)`, storable(key)).Scan(&text)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, json.Unmarshal(text, into)
}

// SetState writes a document and queues the jobs, all or none. A lifetime of zero is for good.
func (s *Store) SetState(ctx context.Context, key string, value any, lifetime time.Duration, jobs ...Job) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, job := range jobs {
			if _, err := s.jobs.InsertTx(ctx, tx, job, nil); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO states (name, value, expires_at) VALUES ($1, $2, `+s.now+` + CAST($3 AS BIGINT))
			ON CONFLICT (name) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at`,
			storable(key), string(text), sql.NullInt64{Int64: lifetime.Milliseconds(), Valid: lifetime != 0})
		return err
	})
}

// DeleteState deletes a document, if it is there.
func (s *Store) DeleteState(ctx context.Context, key string) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM states WHERE name = $1`, storable(key))
	return err
}
