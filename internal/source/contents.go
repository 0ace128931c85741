package source

import (
	"bytes"
	"crypto/sha1"
	"sync"
	"sync/atomic"
)

const (
	maxHeldFile  = 64 << 10
	maxHeldBytes = 16 << 20
)

// contents holds a session's small files by their Git id. Head and base have most in common, and each is read several times.
type contents struct {
	mu   sync.Mutex
	data map[string][]byte
	size int
	// unsteady is set once a file on disk has been read twice with different content.
	unsteady atomic.Bool
}

// read returns what is held under the id, or else what load gives, which the caller vouches to have that id.
func (c *contents) read(id string, load func() ([]byte, error)) ([]byte, error) {
	if data, ok := c.get(id); ok {
		return data, nil
	}
	data, err := load()
	if err == nil {
		c.put(id, data)
	}
	return data, err
}

func (c *contents) get(id string) ([]byte, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	data, ok := c.data[id]
	return bytes.Clone(data), ok
}

func (c *contents) put(id string, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, held := c.data[id]; held || len(data) > maxHeldFile || c.size > maxHeldBytes {
		return
	}
	if c.data == nil {
		c.data = map[string][]byte{}
	}
	c.data[id], c.size = bytes.Clone(data), c.size+len(id)+len(data)
}

// identify gives a file on disk the id of its content as it was first read.
func (c *contents) identify(n *node) *node {
	var first atomic.Pointer[string]
	load := n.read
	n.read = func() ([]byte, error) {
		if id := first.Load(); id != nil {
			if data, ok := c.get(*id); ok {
				return data, nil
			}
		}
		data, err := load()
		if err != nil {
			return nil, err
		}
		id := blobID(sha1.New(), data)
		if c.put(id, data); !first.CompareAndSwap(nil, &id) && *first.Load() != id {
			c.unsteady.Store(true)
		}
		return data, nil
	}
	n.id = func() (string, error) {
		if first.Load() == nil {
			if _, err := n.read(); err != nil {
				return "", err
			}
		}
		return *first.Load(), nil
	}
	return n
}

// ContentID names what ReadFile returns, mostly without reading it. Files with the same id have the same content.
func (t *Tree) ContentID(name string) (string, error) {
	n, _, err := t.find("open", name)
	if err != nil {
		return "", err
	}
	if n.id != nil && n.mode.IsRegular() {
		id, err := n.id()
		return id, pathError("read", name, err)
	}
	data, err := n.content()
	return blobID(sha1.New(), data), pathError("read", name, err)
}

func noteKey(name string) [3]string { return [3]string{"note", name} }

// Recall returns what Remember has put into the cache under the name; nil where that is missing or damaged.
func (s *Session) Recall(name string) []byte {
	if e := s.cache.load(noteKey(name)); e != nil {
		return e.data
	}
	return nil
}

// Remember caches what has been worked out from the session's files, unless one was edited while it was in use.
func (s *Session) Remember(name string, data []byte) {
	if !s.contents.unsteady.Load() {
		s.cache.store(noteKey(name), &entry{data: data})
	}
}
