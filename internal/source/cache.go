package source

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
)

const (
	gitFolder = "git"
	// stemLength is how much of their names the files of one Git repository share.
	stemLength = 32
)

// cache is a folder shared between processes. Files are replaced by renaming; Git repositories are locked.
type cache struct {
	dir string
	// root is the folder that is bounded: dir, or one above it.
	root string
	// full is set once a write has found no space, so that all that can go is evicted.
	full atomic.Bool

	mu      sync.Mutex
	scratch string // stands in for dir where that cannot be written
}

func newCache(dir, root string) *cache {
	if dir == "" {
		home := os.Getenv("XDG_CACHE_HOME")
		if !filepath.IsAbs(home) {
			home, _ = os.UserCacheDir()
		}
		if home == "" {
			return &cache{}
		}
		dir = filepath.Join(home, "driftlens")
	}
	return &cache{dir: absolute(dir), root: realPath(absolute(cmp.Or(root, dir)))}
}

func (c *cache) close() error {
	c.sweepIfDue()
	c.mu.Lock()
	defer c.mu.Unlock()
	return os.RemoveAll(c.scratch)
}

// gitDir returns a writable folder for Git repositories.
func (c *cache) gitDir() (string, error) {
	if dir := filepath.Join(c.dir, gitFolder); c.dir != "" {
		if probe, err := createTemp(dir); err == nil {
			_ = probe.Close()
			_ = os.Remove(probe.Name())
			return dir, nil
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.scratch == "" {
		dir, err := os.MkdirTemp("", "driftlens-")
		if err != nil {
			return "", fmt.Errorf("neither the cache folder nor a temporary one can be written: %w", err)
		}
		c.scratch = dir
	}
	return c.scratch, nil
}

func createTemp(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, ".new-")
}

// lock keeps other sessions and processes from changing a folder.
func lock(ctx context.Context, dir string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*fetchTimeout)
	defer cancel()
	file := flock.New(dir + ".lock")
	if _, err := file.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the cache: %w", err)
	}
	return func() { _ = file.Unlock() }, nil
}

// entry is a downloaded archive. On disk it is a line with the digest of the rest, a line of JSON, and the data.
type entry struct {
	Version  string
	Digest   string
	URL      string `json:",omitempty"` // where an index said that it lies
	Manifest string `json:",omitempty"` // the digest of its OCI manifest
	IsChart  bool
	data     []byte
}

func (c *cache) path(key [3]string) string {
	return filepath.Join(c.dir, "archives", digest([]byte(strings.Join(key[:], "\x00"))))
}

// load returns nil for an entry that is missing or damaged.
func (c *cache) load(key [3]string) *entry {
	if c.dir == "" {
		return nil
	}
	content, _ := os.ReadFile(c.path(key))
	sum, rest, _ := bytes.Cut(content, []byte("\n"))
	header, data, _ := bytes.Cut(rest, []byte("\n"))
	e := &entry{data: data}
	if string(sum) != digest(rest) || json.Unmarshal(header, e) != nil {
		return nil
	}
	touch(c.path(key))
	return e
}

// store ignores failure, which costs only a later download.
func (c *cache) store(key [3]string, e *entry) {
	if c.dir == "" {
		return
	}
	file, err := createTemp(filepath.Dir(c.path(key)))
	if err != nil {
		return
	}
	defer os.Remove(file.Name())
	header, _ := json.Marshal(e)
	rest := append(append(header, '\n'), e.data...)
	_, err = fmt.Fprintf(file, "%s\n%s", digest(rest), rest)
	if cmp.Or(err, file.Close()) == nil {
		_ = os.Rename(file.Name(), c.path(key))
	}
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
