package kustomize

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	// mountPrefix and a number make the absolute path under which Kustomize sees a repository.
	mountPrefix = "/.repository-"
	maxLinks    = 40
)

var errOutside = errors.New("the path leaves the repository")

// mount is one repository. It remembers what it read, as every call to the source is costly.
type mount struct {
	source fs.FS
	root   string
	// url and ref are empty for the Application's own repository.
	url, ref string
	read     map[string][]byte
	stats    map[string]stat
}

type stat struct {
	info fs.FileInfo
	err  error
}

// Open is there for fs.FS; charts are read through the other methods.
func (m *mount) Open(name string) (fs.File, error) { return m.source.Open(name) }

func (m *mount) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(m.source, name) }

func (m *mount) Stat(name string) (fs.FileInfo, error) { return fs.Stat(m.source, name) }

func (m *mount) ReadFile(name string) ([]byte, error) {
	if data, ok := m.read[name]; ok {
		return data, nil
	}
	data, err := fs.ReadFile(m.source, name)
	if err == nil {
		m.read[name] = data
	}
	return data, err
}

func (m *mount) lstat(name string) (fs.FileInfo, error) {
	s, ok := m.stats[name]
	if !ok {
		if _, seesLinks := m.source.(fs.ReadLinkFS); seesLinks {
			s.info, s.err = fs.Lstat(m.source, name)
		} else {
			s.info, s.err = fs.Stat(m.source, name)
		}
		m.stats[name] = s
	}
	return s.info, s.err
}

// follow returns name without symlinks, as far as the source shows them.
func (m *mount) follow(name string, links int) (resolved string, info fs.FileInfo, err error) {
	if !fs.ValidPath(name) {
		return "", nil, errOutside
	}
	if _, seesLinks := m.source.(fs.ReadLinkFS); seesLinks && name != "." {
		parent, _, err := m.follow(path.Dir(name), links)
		if err != nil {
			return "", nil, err
		}
		name = path.Join(parent, path.Base(name))
	}
	if info, err = m.lstat(name); err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return name, info, err
	}
	target, err := fs.ReadLink(m.source, name)
	switch {
	case err != nil:
		return "", nil, err
	case path.IsAbs(target):
		return "", nil, errOutside
	case links == maxLinks:
		return "", nil, errors.New("too many levels of symlinks")
	}
	return m.follow(path.Join(path.Dir(name), target), links+1)
}

// tree is the file system that Kustomize sees: repositories, with the resolver's files laid over them.
type tree struct {
	// FileSystem is empty. It stands behind the methods that a build does not use.
	filesys.FileSystem
	mounts []*mount
	// written holds the resolver's files. A kustomization has a version for each time that it is reached,
	// since its charts take the namespace of whatever includes it.
	written map[string][][]byte
}

func newTree(repo fs.FS) *tree {
	t := &tree{FileSystem: filesys.MakeFsInMemory(), written: map[string][][]byte{}}
	t.add(repo, "", "")
	return t
}

func (t *tree) repo() *mount { return t.mounts[0] }

func (t *tree) add(source fs.FS, url, ref string) *mount {
	m := &mount{
		source: source, root: fmt.Sprint(mountPrefix, len(t.mounts)), url: url, ref: ref,
		read: map[string][]byte{}, stats: map[string]stat{},
	}
	t.mounts = append(t.mounts, m)
	return m
}

func (t *tree) write(file string, data []byte) { t.written[file] = append(t.written[file], data) }

// split returns the repository that holds an absolute path, or nil, and the path within it.
func (t *tree) split(absolute string) (*mount, string) {
	for _, m := range t.mounts {
		if under(absolute, m.root) {
			return m, path.Join(".", absolute[len(m.root):])
		}
	}
	return nil, ""
}

func under(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

// locate returns an absolute path without symlinks, and whether it is a folder.
func (t *tree) locate(absolute string) (resolved string, isDir bool, err error) {
	absolute = path.Clean(absolute)
	if _, ok := t.written[absolute]; ok {
		return absolute, false, nil
	}
	if _, ok := t.written[path.Join(absolute, wrapperFile)]; ok {
		return absolute, true, nil
	}
	m, name := t.split(absolute)
	if m == nil {
		return "", false, errOutside
	}
	name, info, err := m.follow(name, 0)
	if err != nil {
		return "", false, err
	}
	return path.Join(m.root, name), info.IsDir(), nil
}

// original reads a file of a repository, whatever was written over it.
func (t *tree) original(absolute string) ([]byte, error) {
	m, name := t.split(path.Clean(absolute))
	if m == nil {
		return nil, errOutside
	}
	name, info, err := m.follow(name, 0)
	if err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, errors.New("it is a folder, where a file is needed")
	}
	return m.ReadFile(name)
}

// show names a path for a message.
func (t *tree) show(absolute string) string {
	m, name := t.split(absolute)
	if m == nil || m.url == "" {
		return name
	}
	return showURL(m.url) + "//" + name
}

func (t *tree) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	resolved, isDir, err := t.locate(name)
	if err != nil || isDir {
		return filesys.ConfirmedDir(resolved), "", err
	}
	return filesys.ConfirmedDir(path.Dir(resolved)), path.Base(resolved), nil
}

func (t *tree) ReadFile(name string) ([]byte, error) {
	name = path.Clean(name)
	versions, ok := t.written[name]
	if !ok {
		return t.original(name)
	}
	if len(versions) > 1 {
		t.written[name] = versions[1:]
	}
	return versions[0], nil
}
