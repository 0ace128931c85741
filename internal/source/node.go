package source

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// node is a file, symlink or folder of a Tree. Nothing is read until it is asked for.
type node struct {
	name     string
	mode     fs.FileMode             // the type bits only
	foreign  bool                    // the root of another repository
	children func() ([]*node, error) // of a folder, sorted by name
	read     func() ([]byte, error)  // a file's content, or a symlink's target
	size     func() int64
	id       func() (string, error) // of a file's content, or nil
}

func (n *node) Name() string               { return n.name }
func (n *node) IsDir() bool                { return n.mode.IsDir() }
func (n *node) Type() fs.FileMode          { return n.mode }
func (n *node) Info() (fs.FileInfo, error) { return n, nil }
func (n *node) ModTime() time.Time         { return time.Time{} }
func (n *node) Sys() any                   { return nil }

func (n *node) Mode() fs.FileMode {
	if n.IsDir() {
		return n.mode | 0o755
	}
	return n.mode | 0o644
}

func (n *node) Size() int64 {
	if n.size == nil {
		return 0
	}
	return n.size()
}

func (n *node) named(name string) *node {
	renamed := *n
	renamed.name = name
	return &renamed
}

func (n *node) child(name string) (*node, error) {
	if !n.IsDir() {
		return nil, fs.ErrNotExist
	}
	children, err := n.children()
	if err != nil {
		return nil, err
	}
	if found := findNode(children, name); found != nil {
		return found, nil
	}
	return nil, fs.ErrNotExist
}

func (n *node) content() ([]byte, error) {
	switch {
	case n.IsDir():
		return nil, errIsFolder
	case !n.mode.IsRegular():
		return nil, errNotRegular
	}
	return n.read()
}

func (n *node) entries() ([]fs.DirEntry, error) {
	if !n.IsDir() {
		return nil, errNotFolder
	}
	children, err := n.children()
	entries := make([]fs.DirEntry, len(children))
	for i, child := range children {
		entries[i] = child
	}
	return entries, err
}

func findNode(sorted []*node, name string) *node {
	if i, ok := slices.BinarySearchFunc(sorted, name, func(n *node, name string) int { return strings.Compare(n.name, name) }); ok {
		return sorted[i]
	}
	return nil
}

func sortNodes(nodes []*node) []*node {
	slices.SortFunc(nodes, func(a, b *node) int { return strings.Compare(a.name, b.name) })
	return nodes
}

// assemble returns the root folder of the given files. It leaves out .git, paths that
// are not clean, and whatever lies below something that is not a folder.
func assemble(files map[string]*node) *node {
	lists := map[string][]*node{".": nil}
	folder := func(name string) *node {
		return &node{mode: fs.ModeDir, children: func() ([]*node, error) { return lists[name], nil }}
	}
	for name, n := range files {
		if name == "." || name != path.Clean(name) || path.IsAbs(name) {
			continue
		}
		for known := false; !known; {
			dir, base := path.Dir(name), path.Base(name)
			if base == ".." || strings.EqualFold(base, ".git") {
				break
			}
			if files[dir] != nil && dir != "." {
				break
			}
			_, known = lists[dir]
			lists[dir] = append(lists[dir], n.named(base))
			name, n = dir, folder(dir)
		}
	}
	for _, list := range lists {
		sortNodes(list)
	}
	return folder(".").named(".")
}
