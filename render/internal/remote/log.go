package remote

import (
	"errors"
	"io/fs"

	"github.com/driftlens/driftlens/internal/rendered"
)

// log lists reads once each, in their order.
type log struct {
	reads []rendered.Read
	seen  map[rendered.Read]bool
}

// Log returns what work reads, whether the parent was asked or the answer was at hand.
func (s *Sources) Log(work func()) []rendered.Read {
	outer, inner := s.log, &log{seen: map[rendered.Read]bool{}}
	s.log = inner
	work()
	s.log = outer
	for _, read := range inner.reads {
		s.Note(read)
	}
	return inner.reads
}

// Note adds to the log, if one is being kept.
func (s *Sources) Note(read rendered.Read) {
	if s.log != nil && !s.log.seen[read] {
		s.log.seen[read], s.log.reads = true, append(s.log.reads, read)
	}
}

// Content returns what a logged read of a file gave, and whether there is such a file, readable or not.
func (s *Sources) Content(read rendered.Read) (data []byte, present bool) {
	t := s.trees[ask{Side: s.side, URL: read.URL, Version: read.Version}]
	if read.Op != rendered.ReadFile || t == nil {
		return nil, false
	}
	found, _ := t.answer([2]string{string(read.Op), read.Name})
	data, _ = found.value.([]byte)
	return data, !errors.Is(found.err, fs.ErrNotExist)
}

// kept is a value that was made from a tree's files, with the reads that it took.
type kept struct {
	value any
	reads []rendered.Read
}

// Keep returns what derive gave for the key, if that succeeded while the tree had its token. derive must read only
// this tree, and hold on to little but its files.
func Keep[T any](t *Tree, key string, derive func() (T, error)) (value T, err error) {
	if found, ok := t.known.kept[key]; ok {
		for _, read := range found.reads {
			read.URL, read.Version = t.url, t.version
			t.sources.Note(read)
		}
		return found.value.(T), nil
	}
	reads := t.sources.Log(func() { value, err = derive() })
	if err == nil && len(t.failed) == 0 {
		t.known.kept[key] = kept{value, reads}
	}
	return value, err
}
