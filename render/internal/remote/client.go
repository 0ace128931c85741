package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
)

// Sources is a child's view of one side's sources, for one call. It asks for nothing twice.
type Sources struct {
	parent *worker.Parent
	store  *Store
	side   int
	trees  map[ask]*Tree
	blobs  map[ask][]byte
	// log is nil unless reads are being listed.
	log *log
}

// New returns the sources of a side: 0 for head and 1 for base.
func New(parent *worker.Parent, store *Store, side int) *Sources {
	return &Sources{parent: parent, store: store, side: side, trees: map[ask]*Tree{}, blobs: map[ask][]byte{}}
}

// Step names what the child turns to next, and gives it a fresh allowance of time.
func (s *Sources) Step(name string) { s.parent.Step(name) }

// Tick gives the child a fresh allowance of time.
func (s *Sources) Tick() { s.parent.Tick() }

// Tree returns a repository; an empty URL means the one being checked.
func (s *Sources) Tree(url, revision string) (*Tree, error) {
	s.Note(rendered.Read{Op: rendered.ReadTree, URL: url, Version: revision})
	a := ask{Side: s.side, URL: url, Version: revision}
	if s.trees[a] == nil {
		var reply treeReply
		if err := s.parent.Call("tree", a, &reply); err != nil {
			// A missing repository is not a missing file, which some callers pass over.
			return nil, errors.New(err.Error())
		}
		s.trees[a] = &Tree{Tree: reply.Tree, sources: s, id: reply.ID, url: url, version: revision,
			known: s.store.tree(reply.Token), failed: map[[2]string]answer{}}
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
	s.Note(rendered.Read{Op: rendered.ReadChart, URL: repo, Name: name, Version: version})
	a := ask{Side: s.side, URL: repo, Name: name, Version: version}
	if data, known := s.blobs[a]; known {
		return data, nil
	}
	var digest string
	if err := s.parent.Call("digest", a, &digest); err != nil {
		return nil, errors.New(err.Error())
	}
	if data, known := s.store.archives[digest]; known {
		s.blobs[a] = data
		return data, nil
	}
	data, err := s.blob("chart", a)
	if err == nil && digest != "" {
		sum := sha256.Sum256(data)
		s.store.archives[hex.EncodeToString(sum[:])] = data
		s.store.size += entryBytes + len(data)
	}
	return data, err
}

// URL returns a file from the web.
func (s *Sources) URL(url string) ([]byte, error) {
	s.Note(rendered.Read{Op: rendered.ReadURL, URL: url})
	return s.blob("url", ask{Side: s.side, URL: url})
}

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
	// url and version are what it was asked for by.
	url, version string
	known        *known
	// failed holds the errors that another call may not meet.
	failed map[[2]string]answer
}

type answer struct {
	value any
	err   error
}

func (t *Tree) answer(key [2]string) (answer, bool) {
	if found, ok := t.known.answers[key]; ok {
		return found, true
	}
	found, ok := t.failed[key]
	return found, ok
}

func (a answer) failed() bool { return a.err != nil && !errors.Is(a.err, fs.ErrNotExist) }

func fetch[T any](t *Tree, op rendered.ReadOp, name string) (T, error) {
	key := [2]string{string(op), name}
	found, ok := t.answer(key)
	if !ok {
		var value T
		found.err = t.sources.parent.Call(string(op), ask{Side: t.sources.side, Tree: t.id, Name: name}, &value)
		if found.value = value; found.failed() {
			t.failed[key] = found
		} else {
			t.known.answers[key] = found
			t.grow(found.value)
		}
	}
	t.sources.Note(rendered.Read{Op: op, URL: t.url, Version: t.version, Name: name})
	if found.failed() {
		t.sources.Note(rendered.Read{Op: rendered.ReadOther})
	}
	return found.value.(T), found.err
}

// grow counts an answer against the store's bound.
func (t *Tree) grow(value any) {
	if t.Token != "" {
		data, _ := value.([]byte)
		entries, _ := value.([]entry)
		t.sources.store.size += len(data) + entryBytes*(1+len(entries)/4)
	}
}

// Open is not used: every caller goes through the methods below.
func (t *Tree) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: errors.ErrUnsupported}
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	return fetch[[]byte](t, rendered.ReadFile, name)
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	return fetch[entry](t, rendered.ReadStat, name)
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	return fetch[entry](t, rendered.ReadLstat, name)
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	return fetch[string](t, rendered.ReadLink, name)
}

// ReadDir implements fs.ReadDirFS. The entries know their type, but not their size.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fetch[[]entry](t, rendered.ReadDir, name)
	out := make([]fs.DirEntry, len(entries))
	for i, e := range entries {
		out[i] = fs.FileInfoToDirEntry(e)
	}
	return out, err
}
