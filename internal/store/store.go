// Package store keeps the service's checks and their reports in SQLite.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver needs no C compiler.
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is the database. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	lock *flock.Flock
}

// Open creates or upgrades the database in a folder, which it holds for itself until Close.
func Open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	}
	// A second service would take this one's running checks for abandoned ones.
	lock := flock.New(filepath.Join(dir, "driftlens.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data folder: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another driftlens service uses the data folder %s", dir)
	}
	file := filepath.Join(dir, "driftlens.db")
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"), RawQuery: "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)"}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	db.SetMaxOpenConns(1) // SQLite has one writer, and every statement here is short.
	s := &Store{db, lock}
	if err := s.migrate(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", file, err), s.Close())
	}
	return s, nil
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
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
	_, err = provider.Up(ctx)
	return err
}

// Ping reports whether the database can be read.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `SELECT 1 FROM checks LIMIT 1`)
	return err
}

// Close closes the database and frees the folder.
func (s *Store) Close() error { return errors.Join(s.db.Close(), s.lock.Unlock()) }
