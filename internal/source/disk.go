package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

// Folder returns everything on disk, ignored files too, under dir's Git top level or else under dir's parent.
// subdir is dir's path in that tree.
func (s *Session) Folder(dir string) (tree *Tree, subdir string, err error) {
	if dir, err = existingFolder(dir); err != nil {
		return nil, "", err
	}
	root := topLevel(dir)
	if root == "" {
		root = filepath.Dir(dir)
	}
	if !s.options.Allow.allows(fileAddress(root), itself) {
		return nil, "", notAllowed(fileAddress(root))
	}
	if tree, err = s.diskTree(root, nil, nil); err != nil {
		return nil, "", err
	}
	tree.escaping = func() string { return "" }
	return tree, relative(root, dir), nil
}

func existingFolder(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", fmt.Errorf("%s: %w", Redact(dir), errors.Unwrap(err))
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s %w", dir, errNotFolder)
	}
	return realPath(absolute(dir)), nil
}

// topLevel returns the root of the work tree that holds dir, or "".
func topLevel(dir string) string {
	for {
		if info, err := os.Stat(filepath.Join(dir, ".git")); err == nil && (!info.IsDir() || exists(filepath.Join(dir, ".git", "HEAD"))) {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
}

func relative(root, dir string) string {
	rel, _ := filepath.Rel(root, dir)
	return filepath.ToSlash(rel)
}

// workTree returns the files that a commit of everything would hold, and those among them that are untracked.
func (s *Session) workTree(ctx context.Context, repo *repository, root string) (tree *Tree, untracked []string, err error) {
	out, err := repo.git(ctx, "ls-files", "-z", "-t", "--stage", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, nil, err
	}
	visible, absent := visibility{}, map[string]*node{}
	for _, line := range records(out) {
		tag, name, _ := strings.Cut(line, " ")
		if tag == "?" {
			untracked = append(untracked, strings.TrimSuffix(name, "/"))
			visible.add(strings.TrimSuffix(name, "/"), strings.HasSuffix(name, "/"))
			continue
		}
		stage, name, _ := strings.Cut(name, "\t")
		mode, rest, _ := strings.Cut(stage, " ")
		id, _, _ := strings.Cut(rest, " ")
		visible.add(name, mode == submoduleMode)
		if tag == "S" || mode == submoduleMode {
			absent[name] = repo.node("", mode, id, name, func() *Tree { return tree })
		}
	}
	tree, err = s.diskTree(root, visible, assemble(absent))
	return tree, untracked, err
}

// visibility holds the paths that Git does not ignore. The value is true for the root of a nested repository.
type visibility map[string]bool

func (v visibility) add(name string, nested bool) {
	v[name] = nested
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, ok := v[dir]; ok {
			return
		}
		v[dir] = false
	}
}

// diskTree shows all files if visible is nil. absent holds what Git has but may not have
// put on disk: submodules, and the files outside a sparse checkout.
func (s *Session) diskTree(dir string, visible visibility, absent *node) (*Tree, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	s.onClose(func() { _ = root.Close() })
	return newTree("", disk{root, &s.contents}.folder(".", visible, absent)), nil
}

type disk struct {
	root     *os.Root
	contents *contents
}

func (d disk) folder(dir string, visible visibility, absent *node) *node {
	n := &node{name: path.Base(dir), mode: fs.ModeDir, foreign: visible[dir]}
	if n.foreign {
		visible = nil
	}
	n.children = sync.OnceValues(func() ([]*node, error) {
		entries, err := d.list(dir)
		if err != nil {
			return nil, err
		}
		var stored []*node
		if absent != nil && absent.IsDir() && (!absent.foreign || len(entries) == 0) {
			if stored, err = absent.children(); err != nil {
				return nil, err
			}
		}
		return d.merge(dir, entries, visible, stored), nil
	})
	return n
}

func (d disk) list(dir string) ([]fs.DirEntry, error) {
	f, err := d.root.OpenFile(dir, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.ReadDir(-1)
}

func (d disk) merge(dir string, entries []fs.DirEntry, visible visibility, stored []*node) []*node {
	var nodes []*node
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		if _, ok := visible[name]; !ok && visible != nil || strings.EqualFold(e.Name(), ".git") {
			continue
		}
		if e.IsDir() {
			nodes = append(nodes, d.folder(name, visible, findNode(stored, e.Name())))
		} else {
			nodes = append(nodes, d.file(name, e.Type()))
		}
	}
	onDisk := sortNodes(nodes)
	for _, n := range stored {
		if findNode(onDisk, n.name) == nil {
			nodes = append(nodes, n)
		}
	}
	return sortNodes(nodes)
}

func (d disk) file(name string, mode fs.FileMode) *node {
	read := func() ([]byte, error) {
		if mode != fs.ModeSymlink {
			return readRegular(d.root.OpenFile, name)
		}
		target, err := d.root.Readlink(name)
		return []byte(filepath.ToSlash(target)), err
	}
	size := func() int64 {
		if info, err := d.root.Lstat(name); err == nil {
			return info.Size()
		}
		return 0
	}
	return d.contents.identify(&node{name: path.Base(name), mode: mode, read: read, size: size})
}

func readRegular(open func(string, int, fs.FileMode) (*os.File, error), name string) ([]byte, error) {
	// The file may have become a FIFO since it was listed.
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Size() > maxFileSize:
		return nil, errTooLarge
	}
	return readLimited(f)
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return data, err
}
