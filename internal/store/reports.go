package store

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"io"
	"time"
)

// whatIfLife is how long a what-if is kept: long enough to pass its link around during a review.
const whatIfLife = 7 * 24 * time.Hour

// CreateWhatIf stores a check that is done already, and whose Request has WhatIf set. It gets no job, so nothing
// runs or publishes it, and it supersedes no other. List leaves it out.
func (s *Store) CreateWhatIf(ctx context.Context, r Request, o Outcome) (c Check, err error) {
	if r.WhatIf == "" || o.Report == nil {
		return c, errors.New("a what-if needs the check that it is made from, and a report")
	}
	text, err := json.Marshal(details{r.Chart, r.Pull})
	if err != nil {
		return c, err
	}
	packed := pack(o.Detail)
	err = s.transact(ctx, func(tx *sql.Tx) error {
		c, err = scan(tx.QueryRowContext(ctx, `
			INSERT INTO checks (id, status, repo, ref, base, path, cluster, watch, details, what_if, verdict, created_at, finished_at, expires_at)
			VALUES ($1, 'done', $2, $3, $4, $5, $6, $7, $8, $9, $10, `+s.now+`, `+s.now+`, `+s.now+` + $11) RETURNING `+columns,
			newID(), storable(r.Repo), storable(r.Ref), storable(r.Base), storable(r.Path), storable(r.Cluster), storable(r.Watch),
			string(text), storable(r.WhatIf), o.Verdict, whatIfLife.Milliseconds()))
		if err != nil {
			return err
		}
		return insertReport(ctx, tx, c.ID, o.Report, packed)
	})
	return c, err
}

func insertReport(ctx context.Context, tx *sql.Tx, id string, report, packed []byte) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO reports (id, report, detail) VALUES ($1, $2, $3)`, id, string(report), packed)
	return err
}

// Outcome returns the Report and Detail of a check that is done. Detail is nil where none was stored.
func (s *Store) Outcome(ctx context.Context, id string) (o Outcome, err error) {
	var packed []byte
	err = s.db.QueryRowContext(ctx, `SELECT report, detail FROM reports WHERE id = $1`, storable(id)).Scan(&o.Report, &packed)
	if errors.Is(err, sql.ErrNoRows) {
		return o, ErrNotFound
	} else if err != nil || len(packed) == 0 {
		return o, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		o.Detail, err = io.ReadAll(reader)
	}
	return o, err
}

// pack is called before a transaction begins, as SQLite does nothing else during one.
func pack(detail []byte) []byte {
	if len(detail) == 0 {
		return nil
	}
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write(detail) // A buffer takes everything.
	_ = writer.Close()
	return out.Bytes()
}
