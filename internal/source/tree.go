package source

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
)

const (
	maxFileSize = 64 << 20
	maxLinks    = 10
)

var (
	errTooLarge   = errors.New("is larger than 64 MiB")
	errEscapes    = errors.New("a symlink leads out of the repository")
	errLinkLoop   = errors.New("too many levels of symlinks")
	errNotRegular = errors.New("is not a regular file")
	errIsFolder   = errors.New("is a folder")
	errNotFolder  = errors.New("is not a folder")
)

// Tree is a read-only file system: a work tree, a commit or an OCI artifact.
// It follows symlinks only within itself, and is safe for concurrent use.
type Tree struct {
	Revision string // the commit id or OCI digest; "" for files on disk

	root     *node
	token    string
	escaping func() string
}

func newTree(revision string, root *node) *Tree {
	t := &Tree{Revision: revision, root: root, token: rand.Text()}
	t.escaping = sync.OnceValue(func() string { return t.findEscape(".", root) })
	return t
}

// Token names this Tree and no other. Another session has other tokens, even for the same commit.
func (t *Tree) Token() string { return t.token }

// Resolve returns the path that name has after following symlinks.
func (t *Tree) Resolve(name string) (string, error) {
	_, resolved, err := t.find("resolve", name)
	return resolved, err
}

// EscapingLink returns a symlink that leaves the tree, or "". Argo CD renders nothing from a repository that has one.
func (t *Tree) EscapingLink() string { return t.escaping() }

func (t *Tree) findEscape(dir string, folder *node) string {
	children, _ := folder.children()
	for _, n := range children {
		switch {
		case n.IsDir() && !n.foreign:
			if link := t.findEscape(path.Join(dir, n.name), n); link != "" {
				return link
			}
		case n.mode == fs.ModeSymlink:
			name := path.Join(dir, n.name)
			target, _ := n.read()
			_, _, err := t.walk(name)
			// A link whose target is missing counts too.
			if errors.Is(err, errEscapes) || !validPath(path.Join(dir, string(target))) {
				return name
			}
		}
	}
	return ""
}

// validPath also takes names that are not UTF-8, so that one such file does not stop a walk.
func validPath(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "_")) }

func (t *Tree) find(op, name string) (*node, string, error) {
	if !validPath(name) {
		return nil, "", &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	n, resolved, err := t.walk(name)
	return n, resolved, pathError(op, name, err)
}

func (t *Tree) walk(name string) (*node, string, error) {
	trail, todo := []*node{t.root}, strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		part := todo[0]
		todo = todo[1:]
		if part == "" || part == "." {
			continue
		}
		if part == ".." {
			if trail = trail[:len(trail)-1]; len(trail) == 0 {
				return nil, "", errEscapes
			}
			continue
		}
		n, err := trail[len(trail)-1].child(part)
		if err != nil {
			return nil, "", err
		}
		if n.mode != fs.ModeSymlink {
			trail = append(trail, n)
			continue
		}
		if links++; links > maxLinks {
			return nil, "", errLinkLoop
		}
		target, err := n.read()
		if err != nil {
			return nil, "", err
		}
		if path.IsAbs(string(target)) {
			return nil, "", errEscapes
		}
		todo = append(strings.Split(string(target), "/"), todo...)
	}
	names := []string{"."}
	for _, n := range trail[1:] {
		names = append(names, n.name)
	}
	return trail[len(trail)-1], path.Join(names...), nil
}

// pathError replaces any path on disk in err with the name in the tree.
func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one is part of a fuller message
		err = inner.Err
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	n, _, err := t.find("stat", name)
	if err != nil {
		return nil, err
	}
	return n.named(path.Base(name)), nil
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	if name == "." || !validPath(name) {
		return t.Stat(name)
	}
	n, _, err := t.walk(path.Dir(name))
	if err == nil {
		n, err = n.child(path.Base(name))
	}
	if err != nil {
		return nil, pathError("lstat", name, err)
	}
	return n, nil
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	info, err := t.Lstat(name)
	if err != nil {
		return "", err
	}
	if info.Mode().Type() != fs.ModeSymlink {
		return "", pathError("readlink", name, fs.ErrInvalid)
	}
	target, err := info.(*node).read()
	return string(target), pathError("readlink", name, err)
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	n, _, err := t.find("open", name)
	if err != nil {
		return nil, err
	}
	data, err := n.content()
	return data, pathError("read", name, err)
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	n, _, err := t.find("open", name)
	if err != nil {
		return nil, err
	}
	entries, err := n.entries()
	return entries, pathError("read", name, err)
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	n, _, err := t.find("open", name)
	if err != nil {
		return nil, err
	}
	f := &file{info: n.named(path.Base(name))}
	var data []byte
	if n.IsDir() {
		f.entries, err = n.entries()
	} else {
		data, err = n.content()
	}
	if err != nil {
		return nil, pathError("read", name, err)
	}
	f.data = bytes.NewReader(data)
	return f, nil
}

type file struct {
	info    *node
	data    *bytes.Reader
	entries []fs.DirEntry
}

func (f *file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *file) Close() error               { return nil }

func (f *file) Read(p []byte) (int, error) {
	if f.info.IsDir() {
		return 0, pathError("read", f.info.name, errIsFolder)
	}
	return f.data.Read(p)
}

func (f *file) ReadDir(count int) ([]fs.DirEntry, error) {
	switch {
	case !f.info.IsDir():
		return nil, pathError("read", f.info.name, errNotFolder)
	case count > 0 && len(f.entries) == 0:
		return nil, io.EOF
	case count <= 0 || count > len(f.entries):
		count = len(f.entries)
	}
	batch := slices.Clip(f.entries[:count])
	f.entries = f.entries[count:]
	return batch, nil
}
