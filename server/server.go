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
	"github.com/driftlens/driftlens/server/internal/access"
	"github.com/driftlens/driftlens/server/internal/bot"
	"github.com/driftlens/driftlens/server/internal/watch"
)

// shutdownTime is what open requests get once the jobs have drained.
const shutdownTime = 5 * time.Second

// Options configure the service.
type Options struct {
	// Listen is a host and port.
	Listen string
	// Data is the folder for the database and the cache. The default is driftlens in the user's data folder.
	Data string
	// DatabaseURL names a PostgreSQL database, which replicas can share. Without it the database is SQLite.
	DatabaseURL string
	// ConfigFile is optional. AllowRepos and Mirrors (as FROM=TO) add to its lists.
	ConfigFile          string
	AllowRepos, Mirrors []string
	// RenderTime and RenderMemory, in bytes, limit one render. Zero means the default.
	RenderTime   time.Duration
	RenderMemory int64
	// Log defaults to slog's default logger.
	Log *slog.Logger
	// Listening, if set, is given the service's own URL once it takes connections. It must not block.
	Listening func(url string) `json:"-"`
}

type service struct {
	*settings
	log     *slog.Logger
	store   *store.Store
	checker *check.Checker
	metrics *metrics
	guard   *access.Guard
	bot     *bot.Bot
	watcher *watch.Watcher
	results *resultCache
	// stopping is closed when shutdown begins.
	stopping <-chan struct{}
}

// Run serves until ctx is cancelled, and then drains and returns nil. Checks that it interrupts are queued again.
// It renders in child processes of the running program, which must be driftlens.
func Run(ctx context.Context, options Options) (err error) {
	s := &service{log: cmp.Or(options.Log, slog.Default())}
	if s.settings, err = loadSettings(options); err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", options.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	loopback := address.IP.IsLoopback()
	if !loopback && len(s.tokens) == 0 && s.config.OIDC == nil {
		return fmt.Errorf("%q is not a loopback address, so it needs sign-in: add tokens or oidc to the file given with --config", options.Listen)
	}
	data, err := dataFolder(options.Data)
	if err != nil {
		return err
	}
	s.sources.CacheDir = filepath.Join(data, "cache")
	s.store, err = store.Open(ctx, store.Options{
		Dir: data, URL: options.DatabaseURL, Limit: s.config.Queue.Limit, Workers: s.config.Queue.Workers, Keep: s.config.KeepReports, Log: s.log,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.store.Close()) }()
	if err := s.assemble(loopback); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	defer listener.Close()
	s.checker = check.New(options.RenderTime, options.RenderMemory)
	defer s.checker.Close()
	if options.Listening != nil {
		options.Listening("http://" + listener.Addr().String())
	}
	return s.serve(ctx, listener)
}

// assemble makes the parts that work on the store.
func (s *service) assemble(loopback bool) (err error) {
	c := s.config
	if s.guard, err = access.New(access.Options{
		Tokens: s.tokens, OIDC: c.OIDC, File: c.file, PublicURL: s.publicURL, Loopback: loopback, Store: s.store, Log: s.log, Refuse: refuseWith,
	}); err != nil {
		return err
	}
	if s.bot, err = bot.New(bot.Options{
		Forges: c.Forges, File: c.file, PublicURL: s.publicURL, Store: s.store, Log: s.log, Admit: s.admits, Refuse: refuseWith,
	}); err != nil {
		return err
	}
	if s.watcher, err = watch.New(watch.Options{Watches: c.Watches, File: c.file, PublicURL: s.publicURL, Store: s.store, Log: s.log, Admit: s.admits}); err != nil {
		return err
	}
	s.metrics, s.results = newMetrics(s.store, s.watcher), newResultCache(s.store, resultCacheBytes)
	s.store.HandleChecks(s.runCheck)
	return nil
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
	group, ctx := errgroup.WithContext(ctx)
	s.stopping = ctx.Done()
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
	s.log.Info("listening", "url", "http://"+listener.Addr().String())
	context.AfterFunc(ctx, func() { s.log.Info("shutting down") })
	group.Go(func() error {
		s.watcher.Run(ctx)
		return nil
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		// Requests are answered while the jobs drain: a forge does not send a webhook twice.
		err := s.store.Work(ctx)
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
		return err
	})
	return group.Wait()
}
