// Package snapshot reads live state from files as kubectl prints them, and writes such a file without its secrets.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// maxFileSize keeps a wrong path, such as a database dump, from filling memory.
const maxFileSize = 512 << 20

type reader struct {
	state *live.State
}

func (r reader) Info(context.Context) (*live.State, error)            { return r.state, nil }
func (r reader) Read(context.Context, live.Want) (*live.State, error) { return r.state, nil }

// Open reads a file, the YAML and JSON files under a folder, or standard input for "-".
func Open(path string) (live.Reader, error) {
	var c collector
	if path == "-" {
		const name = "standard input"
		if err := c.stream(name, os.Stdin); err != nil {
			return nil, err
		}
		return c.reader(name)
	}
	files, err := filesAt(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	for _, file := range files {
		if err := c.open(file); err != nil {
			return nil, err
		}
	}
	return c.reader(path)
}

// Parse reads one file's content. The name is for errors.
func Parse(name string, data []byte) (live.Reader, error) {
	var c collector
	if err := c.file(name, data); err != nil {
		return nil, err
	}
	return c.reader(name)
}

func filesAt(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	return files, err
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read the snapshot %s: %w", path, err)
}

// collector gathers the documents of one snapshot.
type collector struct {
	live.Contents
	// declared is set once a document has said what it covers, which makes a snapshot with no objects meaningful.
	declared bool
}

func (c *collector) open(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer file.Close()
	return c.stream(path, file)
}

func (c *collector) stream(name string, r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if err != nil {
		return unreadable(name, err)
	}
	if len(data) > maxFileSize {
		return fmt.Errorf("%s: a snapshot file may hold at most %d MiB", name, maxFileSize>>20)
	}
	return c.file(name, data)
}

func (c *collector) file(name string, data []byte) error {
	documents, err := decode(data)
	if err != nil {
		return object.InFile(name, err)
	}
	if len(documents) == 0 {
		return noObjects(name)
	}
	for _, d := range documents {
		if err := c.document(d); err != nil {
			return object.InFile(name, err)
		}
	}
	return nil
}

func (c *collector) document(d document) error {
	block, declared := d.value["driftlens"]
	if declared {
		// This comes first, as a newer format may differ in anything.
		h, err := parseHeader(block)
		if err != nil {
			return err
		}
		h.addTo(&c.Contents)
		c.declared = true
	}
	objects, err := d.objects()
	if err != nil {
		return err
	}
	c.Objects = append(c.Objects, objects...)
	if !declared {
		for _, o := range objects {
			c.coverKindOf(o.Key())
		}
	}
	return nil
}

func (c *collector) coverKindOf(key object.Key) {
	// A namespaced object with no namespace would otherwise cover its kind everywhere.
	if key.Namespace != "" || key.GroupKind().ClusterScoped() || !key.GroupKind().BuiltIn() {
		c.Scopes = append(c.Scopes, live.Scope{Kind: key.GroupKind(), Namespace: key.Namespace})
	}
}

func (c *collector) reader(name string) (live.Reader, error) {
	if len(c.Objects) == 0 && !c.declared {
		return nil, noObjects(name)
	}
	return reader{live.New(c.Contents)}, nil
}

func noObjects(name string) error {
	return fmt.Errorf("%s holds no Kubernetes objects; a snapshot is the output of `driftlens snapshot` or `kubectl get -o yaml`", name)
}
