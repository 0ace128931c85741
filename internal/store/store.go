// Package store keeps the service's checks, reports and jobs, in SQLite or PostgreSQL.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Options say where the database is and how it is worked.
type Options struct {
	// URL names a PostgreSQL database. Without it, a SQLite one is kept in the folder Dir.
	Dir, URL string
	// Limit bounds the unfinished checks of all replicas, and Workers those that this one runs at a time.
	Limit, Workers int
	// Keep is how long a finished check is kept; zero is for good.
	Keep time.Duration
	// Drain is how long running jobs may go on once Work is told to end.
	Drain time.Duration
	Log   *slog.Logger
}

// database is what differs between SQLite and PostgreSQL.
type database struct {
	db      *sql.DB
	name    string
	dialect goose.Dialect
	driver  riverdriver.Driver[*sql.Tx]
	// now is an expression for the database's time in milliseconds, which all replicas agree on.
	now string
	// exclude is a statement after which no other transaction that runs it goes on, or "" where none does anyway.
	exclude string
	release func() error
}

// Store is the database, as one replica sees it. It is safe for concurrent use.
type Store struct {
	database
	options Options
	replica string
	workers *river.Workers
	jobs    *river.Client[*sql.Tx]
	// held holds the names of this replica's locks.
	held sync.Map
	// patience is the time.Duration for which PostgreSQL may be silent.
	patience atomic.Int64
	// working holds the ids of the jobs that this replica is doing. unseen holds, for each attempt that it has taken
	// and is not doing, how many times in a row rescue has found it so.
	working sync.Map
	unseen  map[[2]int64]int
}

// Open creates or upgrades the database. It holds a SQLite one for itself until Close.
func Open(ctx context.Context, options Options) (_ *Store, err error) {
	options.Limit, options.Workers = cmp.Or(options.Limit, 1000), cmp.Or(options.Workers, 2)
	options.Drain, options.Log = cmp.Or(options.Drain, 20*time.Second), cmp.Or(options.Log, slog.Default())
	s := &Store{options: options, replica: newID(), workers: river.NewWorkers()}
	if options.URL != "" {
		s.patience.Store(int64(longestMigration))
		s.database, err = openPostgres(ctx, options.URL, &s.patience)
	} else {
		s.database, err = openSQLite(options.Dir)
	}
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s.name, err), s.Close())
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) (err error) {
	if err := s.migrate(ctx); err != nil {
		return err
	}
	s.patience.Store(int64(longestSilence))
	if s.options.URL == "" {
		// The folder is ours alone, so whoever was here before is dead.
		if _, err := s.db.ExecContext(ctx, `DELETE FROM replicas`); err != nil {
			return err
		}
	}
	if s.jobs, err = s.newClient(); err != nil {
		return err
	}
	return s.beat(ctx)
}

func newID() string { return strings.ToLower(rand.Text()) }

func (s *Store) migrate(ctx context.Context) error {
	if s.exclude != "" {
		// Replicas start together. This transaction only keeps the others waiting.
		turn, err := s.db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = turn.Rollback() }()
		if _, err := turn.ExecContext(ctx, s.exclude, migrationLock); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(s.dialect, s.db, files)
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > latest {
		return fmt.Errorf("a newer driftlens wrote this database (schema %d, and this one knows %d)", current, latest)
	}
	if _, err = provider.Up(ctx); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: s.riverLog()})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// The arguments of database.exclude.
const (
	migrationLock int64 = 0x6472_6966_7400 + iota
	queueLock
)

// transact commits what work does, unless it fails.
func (s *Store) transact(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// alone is transact for work that decides by what is in the queue.
func (s *Store) alone(ctx context.Context, work func(*sql.Tx) error) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if s.exclude != "" {
			if _, err := tx.ExecContext(ctx, s.exclude, queueLock); err != nil {
				return err
			}
		}
		return work(tx)
	})
}

// column returns the first column of a query's rows.
func column(rows *sql.Rows, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var out []string
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		out = append(out, value)
	}
	return out, rows.Err()
}

// storable drops what PostgreSQL refuses in text.
func storable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

// Ping reports whether the database can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `SELECT 1 FROM checks LIMIT 1`)
	return err
}

// Close closes the database, and frees a SQLite one's folder.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.release()) }
