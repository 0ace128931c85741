package remote

import (
	"errors"
	"io/fs"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
)

// Sources is a child's view of one side's sources, for one call. It asks for nothing twice.
type Sources struct {
	parent *worker.Parent
	side   int
	trees  map[ask]*Tree
	blobs  map[ask][]byte
}

// New returns the sources of a side: 0 for head and 1 for base.
func New(parent *worker.Parent, side int) *Sources {
	return &Sources{parent, side, map[ask]*Tree{}, map[ask][]byte{}}
}

// Tree returns a repository; an empty URL means the one being checked.
func (s *Sources) Tree(url, revision string) (*Tree, error) {
	a := ask{Side: s.side, URL: url, Version: revision}
	if s.trees[a] == nil {
		var reply treeReply
		if err := s.parent.Call("tree", a, &reply); err != nil {
			// A missing repository is not a missing file, which some callers pass over.
			return nil, errors.New(err.Error())
		}
		s.trees[a] = &Tree{Tree: reply.Tree, sources: s, id: reply.ID, answers: map[[2]string]answer{}}
	}
	return s.trees[a], nil
}

// Git is Tree for callers that need only the files.
func (s *Sources) Git(url, revision string) (fs.FS, error) {
	if url == "" {
		return nil, errors.New("repoURL is empty")
	}
	tree, err := s.Tree(url, revision)
	if err != nil {
		return nil, err
	}
	return tree, nil
}

// Chart returns a chart's archive.
func (s *Sources) Chart(repo, name, version string) ([]byte, error) {
	return s.blob("chart", ask{Side: s.side, URL: repo, Name: name, Version: version})
}

// URL returns a file from the web.
func (s *Sources) URL(url string) ([]byte, error) { return s.blob("url", ask{Side: s.side, URL: url}) }

func (s *Sources) blob(method string, a ask) ([]byte, error) {
	data, known := s.blobs[a]
	if !known {
		if err := s.parent.Call(method, a, &data); err != nil {
			return nil, errors.New(err.Error())
		}
		s.blobs[a] = data
	}
	return data, nil
}

// Tree is a repository's files. Callers must not change what ReadFile returns.
type Tree struct {
	rendered.Tree
	sources *Sources
	id      int
	answers map[[2]string]answer
}

type answer struct {
	value any
	err   error
}

func fetch[T any](t *Tree, method, name string) (T, error) {
	known, ok := t.answers[[2]string{method, name}]
	if !ok {
		var value T
		known.err = t.sources.parent.Call(method, ask{Side: t.sources.side, Tree: t.id, Name: name}, &value)
		known.value = value
		t.answers[[2]string{method, name}] = known
	}
	return known.value.(T), known.err
}

// Open is not used: every caller goes through the methods below.
func (t *Tree) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: errors.ErrUnsupported}
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) { return fetch[[]byte](t, "read", name) }

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) { return fetch[entry](t, "stat", name) }

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) { return fetch[entry](t, "lstat", name) }

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) { return fetch[string](t, "link", name) }

// ReadDir implements fs.ReadDirFS. The entries know their type, but not their size.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fetch[[]entry](t, "list", name)
	out := make([]fs.DirEntry, len(entries))
	for i, e := range entries {
		out[i] = fs.FileInfoToDirEntry(e)
	}
	return out, err
}
