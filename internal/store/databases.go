package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // The driver needs no C compiler.
)

func openSQLite(dir string) (database, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return database{}, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return database{}, fmt.Errorf("data folder: %w", err)
	}
	// A second service would take this one's running checks for abandoned ones.
	lock := flock.New(filepath.Join(dir, "driftlens.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return database{}, fmt.Errorf("data folder: %w", err)
	} else if !locked {
		return database{}, fmt.Errorf("another driftlens service uses the data folder %s", dir)
	}
	file := filepath.Join(dir, "driftlens.db")
	name := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"),
		RawQuery: "_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)&_txlock=immediate",
	}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return database{}, errors.Join(err, lock.Unlock())
	}
	db.SetMaxOpenConns(1) // SQLite has one writer, and every statement here is short.
	return database{
		db: db, name: file, dialect: goose.DialectSQLite3, driver: riversqlite.New(db),
		now: `CAST(unixepoch('subsec') * 1000 AS INTEGER)`, release: lock.Unlock,
	}, nil
}

const maxConnections = 10

func openPostgres(ctx context.Context, address string, patience *atomic.Int64) (database, error) {
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The parser's own message quotes the URL, and cannot always tell which part is the password.
		return database{}, errors.New("the database URL is not valid, or names a file that cannot be read; it looks like postgres://USER:PASSWORD@HOST/NAME")
	}
	connection := config.ConnConfig
	connection.ConnectTimeout = cmp.Or(connection.ConnectTimeout, 10*time.Second)
	if _, set := connection.RuntimeParams["idle_in_transaction_session_timeout"]; !set {
		// A replica that is cut off in a transaction would hold up the others until TCP gives up.
		connection.RuntimeParams["idle_in_transaction_session_timeout"] = "2min"
	}
	config.MaxConns, config.MinConns = 1, 0
	listener, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return database{}, err
	}
	// The listener is silent for as long as nothing happens, and polling stands in for it.
	connection = connection.Copy()
	connection.DialFunc = dialImpatiently(connection.DialFunc, patience)
	db := stdlib.OpenDB(*connection)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	return database{
		db: db, name: "PostgreSQL", dialect: goose.DialectPostgres, driver: riverdatabasesql.NewWithPgxListener(db, listener),
		now: `CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)`, exclude: `SELECT pg_advisory_xact_lock($1)`,
		release: func() error {
			listener.Close()
			return nil
		},
	}, nil
}
