// Package source reads Git repositories, Helm repositories and OCI registries, through a disk cache.
package source

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure a Session.
type Options struct {
	CacheDir    string     // the default is driftlens in the user's cache folder
	Allow       *AllowList // nil allows everything
	Mirrors     []Mirror
	Credentials []Credential // these win over those of Git, Helm and Docker
	// Anonymous limits a check to public sources and the repositories that have a GitOnly credential. It needs a
	// CacheDir that no other kind of session fills, as the cache answers without asking a server.
	Anonymous bool
	// CacheRoot is set where CacheDir is one of several under it, whose size is bounded together.
	CacheRoot string
	// PullRef is the ref at which the repository being checked has, or is about to have, the head of a pull request.
	PullRef string
	// URLTime bounds the download of a values file or a manifest, retries included. Zero sets no bound of its own.
	URLTime time.Duration
}

// Session is one check's view of its sources: each ref, index and archive is looked up once.
// It is safe for concurrent use.
type Session struct {
	options  Options
	cache    *cache
	contents contents
	patience patience
	helm     func() ([]helmRepo, error)

	// life bounds the work that a Tree does after the call that made it has returned.
	life context.Context
	end  context.CancelFunc

	locals     memo[string, *repository]
	remotes    memo[string, *remote]
	trees      memo[[2]string, *Tree]
	indexes    memo[string, *index]
	tags       memo[string, []string]
	registries memo[string, *registry]
	archives   memo[[3]string, *entry]
	files      memo[string, []byte]
	transports memo[tlsFiles, *http.Transport]

	workRepo  atomic.Pointer[repository] // the user's own clone, whose logins apply to fetches
	gitConfig memo[struct{}, [][2]string]

	mu      sync.Mutex
	closers []func()
}

// NewSession does no I/O. The caller must call Close.
func NewSession(options Options) *Session {
	s := &Session{options: options, cache: newCache(options.CacheDir, options.CacheRoot), patience: defaultPatience(), helm: sync.OnceValues(readHelmRepos)}
	if options.Anonymous {
		s.becomeAnonymous()
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends the session's git processes and connections. Its trees cannot be read afterwards.
func (s *Session) Close() error {
	s.end()
	s.mu.Lock()
	closers := s.closers
	s.closers = nil
	s.mu.Unlock()
	for _, closer := range closers {
		closer()
	}
	return s.cache.close()
}

func (s *Session) onClose(closer func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, closer)
}

// route returns the address to contact for a. Mirrors are the operator's own, so either end may be on the allow-list.
func (s *Session) route(a address, r reach) (address, error) {
	target := mirrored(s.options.Mirrors, a)
	if !s.options.Allow.allows(a, r) && !s.options.Allow.allows(target, r) {
		return address{}, notAllowed(a)
	}
	if s.options.Anonymous {
		return publicRoute(a, target)
	}
	return target, nil
}

// memo computes a value once for each key, however many goroutines ask.
type memo[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]*call[V]
}

type call[V any] struct {
	done      chan struct{}
	value     V
	err       error
	abandoned bool // its caller gave up, which says nothing about the source
}

func (m *memo[K, V]) get(ctx context.Context, key K, compute func() (V, error)) (V, error) {
	for {
		m.mu.Lock()
		c, started := m.calls[key]
		if !started || c.abandoned {
			if m.calls == nil {
				m.calls = map[K]*call[V]{}
			}
			c = &call[V]{done: make(chan struct{})}
			m.calls[key] = c
			m.mu.Unlock()
			return m.run(ctx, c, compute)
		}
		m.mu.Unlock()
		select {
		case <-c.done:
			if !c.abandoned {
				return c.value, c.err
			}
		case <-ctx.Done():
			var zero V
			return zero, ctx.Err()
		}
	}
}

func (m *memo[K, V]) run(ctx context.Context, c *call[V], compute func() (V, error)) (V, error) {
	defer close(c.done)
	c.value, c.err = compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	c.abandoned = c.err != nil && ctx.Err() != nil
	return c.value, c.err
}
