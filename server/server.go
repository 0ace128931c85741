// Package server is the HTTP service: it queues checks, runs them and keeps their reports.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/store"
)

const (
	// maxUnfinished bounds the checks that are queued or running.
	maxUnfinished = 100
	workers       = 2
	shutdownTime  = 10 * time.Second
)

// Options configure the service.
type Options struct {
	// Listen is a host and port.
	Listen string
	// Data is the folder for the database and the cache. The default is driftlens in the user's data folder.
	Data string
	// ConfigFile is optional. AllowRepos and Mirrors (as FROM=TO) add to its lists.
	ConfigFile          string
	AllowRepos, Mirrors []string
	// Log defaults to slog's default logger.
	Log *slog.Logger
}

type service struct {
	*settings
	log     *slog.Logger
	store   *store.Store
	checker *check.Checker
	jobs    jobs
	metrics *metrics
	// loopback is set where only this machine can connect.
	loopback bool
	// stopping is closed when shutdown begins.
	stopping <-chan struct{}
}

// Run serves until ctx is cancelled, and then returns nil. Checks that it interrupts run again at the next start.
// It renders in child processes of the running program, which must be driftlens.
func Run(ctx context.Context, options Options) (err error) {
	s := &service{log: cmp.Or(options.Log, slog.Default()), metrics: newMetrics()}
	if s.settings, err = loadSettings(options); err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if s.loopback = address.IP.IsLoopback(); !s.loopback && len(s.tokens) == 0 {
		return fmt.Errorf("%q is not a loopback address, so it needs sign-in: add tokens to the file given with --config", options.Listen)
	}
	data, err := dataFolder(options.Data)
	if err != nil {
		return err
	}
	s.sources.CacheDir = filepath.Join(data, "cache")
	if s.store, err = store.Open(ctx, data); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	s.checker = check.New(0, 0)
	defer s.checker.Close()
	return s.serve(ctx, listener)
}

func dataFolder(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	if root := os.Getenv("XDG_DATA_HOME"); root != "" {
		return filepath.Join(root, "driftlens"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("name a folder with --data: %w", err)
	}
	return filepath.Join(home, ".local", "share", "driftlens"), nil
}

func (s *service) serve(ctx context.Context, listener net.Listener) error {
	unfinished, err := s.store.Requeue(ctx)
	if err != nil {
		return fmt.Errorf("queue the unfinished checks: %w", err)
	}
	group, ctx := errgroup.WithContext(ctx)
	s.jobs, s.stopping = newMemoryQueue(unfinished), ctx.Done()
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	if s.allowsNothing {
		s.log.Warn("no repository is allowed, so every check is refused; add --allow-repo")
	}
	s.log.Info("listening", "url", "http://"+listener.Addr().String(), "requeued", len(unfinished))
	group.Go(func() error {
		s.jobs.work(ctx, s.runCheck)
		return nil
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		s.log.Info("shutting down")
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
		defer cancel()
		if server.Shutdown(grace) == nil {
			return nil
		}
		return server.Close()
	})
	return group.Wait()
}
