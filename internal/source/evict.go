package source

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	maxCacheSize = 4 << 30
	maxCacheAge  = 30 * 24 * time.Hour
	sweepEvery   = 10 * time.Minute
	// useSuffix ends the file that sessions lock, together, while they read the copies of a Git repository.
	useSuffix = ".use"
)

// Only what is named as the cache names it is deleted, since its folder may be a symlink to one that holds more.
var (
	ownCopy   = regexp.MustCompile(`^[0-9a-f]{32}[-.]`)
	ownFile   = regexp.MustCompile(`^([0-9a-f]{64}|\.new-\d+)$`)
	ownFolder = regexp.MustCompile(`^(git|archives|[0-9a-f]{32})$`)
)

// use keeps the copies whose paths start with stem from being evicted, and marks them as used now.
func use(ctx context.Context, stem string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for {
		file := flock.New(stem + useSuffix)
		if err = os.MkdirAll(filepath.Dir(stem), 0o700); err == nil {
			_, err = file.TryRLockContext(ctx, 20*time.Millisecond)
		}
		if err == nil && isCurrent(file) {
			touch(file.Path())
			return func() { _ = file.Unlock() }, nil
		}
		// An eviction may have deleted the file, or its folder, before the lock was had.
		if _ = file.Unlock(); err != nil && !os.IsNotExist(err) || ctx.Err() != nil {
			return nil, fmt.Errorf("locking the cache: %w", cmp.Or(err, ctx.Err()))
		}
	}
}

// isCurrent reports whether a locked file is still the one at its path.
func isCurrent(file *flock.Flock) bool {
	held, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(file.Path())
	return err == nil && os.SameFile(held, named)
}

func touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// item is what is evicted as a whole: a file, or the copies of a Git repository with their locks.
type item struct {
	stem  string // empty for a file
	paths []string
	size  int64
	used  time.Time
}

// sweepIfDue bounds the cache. Nothing here may fail a check, and what it misses the next sweep finds.
func (c *cache) sweepIfDue() {
	if c.root == "" {
		return
	}
	if c.full.Load() {
		sweep(c.root, 0)
		return
	}
	stamp := filepath.Join(c.root, "swept")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < sweepEvery {
		return
	}
	if os.WriteFile(stamp, nil, 0o600) == nil {
		touch(stamp)
		sweep(c.root, maxCacheSize)
	}
}

// sweep evicts what has long been unused, and then the least recently used until the rest fits.
func sweep(root string, limit int64) {
	items, folders := survey(root)
	slices.SortFunc(items, func(a, b *item) int { return a.used.Compare(b.used) })
	var total int64
	for _, it := range items {
		total += it.size
	}
	for _, it := range items {
		if (total > limit || time.Since(it.used) > maxCacheAge) && it.evict() {
			total -= it.size
		}
	}
	for _, folder := range slices.Backward(folders) {
		_ = os.Remove(folder) // It goes only if it is empty.
	}
}

// survey lists the items in root's folders, and those folders with parents first.
func survey(root string) (items []*item, folders []string) {
	copies := map[string]*item{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		switch parent := filepath.Dir(path); {
		case entry == nil || path == root:
		case filepath.Base(parent) == gitFolder && ownCopy.MatchString(entry.Name()):
			stem := filepath.Join(parent, entry.Name()[:stemLength])
			if copies[stem] == nil {
				copies[stem] = &item{stem: stem}
				items = append(items, copies[stem])
			}
			copies[stem].add(path)
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir() && ownFolder.MatchString(entry.Name()):
			folders = append(folders, path)
		case !entry.IsDir() && ownFile.MatchString(entry.Name()):
			items = append(items, (&item{}).add(path))
		}
		return nil
	})
	return items, folders
}

func (it *item) add(path string) *item {
	if !strings.HasSuffix(path, useSuffix) {
		it.paths = append(it.paths, path)
	}
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, _ error) error {
		if info != nil && !info.IsDir() {
			if it.size += info.Size(); info.ModTime().After(it.used) {
				it.used = info.ModTime()
			}
		}
		return nil
	})
	return it
}

// evict leaves a repository that a session is using. A file is read whole, so it can go at any time.
func (it *item) evict() bool {
	if it.stem != "" {
		file := flock.New(it.stem + useSuffix)
		defer func() { _ = file.Unlock() }()
		if alone, _ := file.TryLock(); !alone || !isCurrent(file) {
			return false
		}
		it.paths = append(it.paths, file.Path())
	}
	for _, path := range it.paths {
		if discard(path) != nil {
			return false
		}
	}
	return true
}
