// Package remote lets a child process read sources through its parent, which alone has files, network and credentials.
package remote

import (
	"context"
	"fmt"
	"io/fs"
	"time"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
)

// ask is the argument of every call to the parent.
type ask struct {
	// Side selects among the sources of one call: head, or base.
	Side               int    `json:",omitempty"`
	Tree               int    `json:",omitempty"`
	URL, Name, Version string `json:",omitempty"`
}

type treeReply struct {
	rendered.Tree
	ID int
}

// entry is an fs.FileInfo on the wire.
type entry struct {
	Base  string
	Bytes int64
	Bits  fs.FileMode
}

func (e entry) Name() string       { return e.Base }
func (e entry) Size() int64        { return e.Bytes }
func (e entry) Mode() fs.FileMode  { return e.Bits }
func (e entry) ModTime() time.Time { return time.Time{} }
func (e entry) IsDir() bool        { return e.Bits.IsDir() }
func (e entry) Sys() any           { return nil }

func toEntry(info fs.FileInfo, err error) (entry, error) {
	if err != nil {
		return entry{}, err
	}
	return entry{info.Name(), info.Size(), info.Mode()}, nil
}

// Host answers a child's questions during one call.
func Host(ctx context.Context, sides ...rendered.Sources) worker.Handler {
	var trees []fs.ReadLinkFS
	return func(method string, decode func(any) error) (any, error) {
		var a ask
		if err := decode(&a); err != nil {
			return nil, err
		}
		if a.Side < 0 || a.Side >= len(sides) {
			return nil, fmt.Errorf("no sources for side %d", a.Side)
		}
		switch sources := sides[a.Side]; method {
		case "tree":
			tree, err := sources.Tree(ctx, a.URL, a.Version)
			if err != nil {
				return nil, err
			}
			trees = append(trees, tree.Files)
			return treeReply{tree, len(trees) - 1}, nil
		case "chart":
			return sources.Chart(ctx, a.URL, a.Name, a.Version)
		case "digest":
			if digester, ok := sources.(rendered.ChartDigester); ok {
				return digester.ChartDigest(ctx, a.URL, a.Name, a.Version)
			}
			return "", nil
		case "url":
			return sources.URL(ctx, a.URL)
		}
		if a.Tree < 0 || a.Tree >= len(trees) {
			return nil, fmt.Errorf("no tree %d", a.Tree)
		}
		return serveFile(trees[a.Tree], method, a.Name)
	}
}

func serveFile(files fs.ReadLinkFS, method, name string) (any, error) {
	switch method {
	case "read":
		return fs.ReadFile(files, name)
	case "stat":
		return toEntry(fs.Stat(files, name))
	case "lstat":
		return toEntry(files.Lstat(name))
	case "link":
		return files.ReadLink(name)
	case "list":
		listed, err := fs.ReadDir(files, name)
		entries := make([]entry, len(listed))
		for i, item := range listed {
			entries[i] = entry{Base: item.Name(), Bits: item.Type()}
		}
		return entries, err
	}
	return nil, fmt.Errorf("no method %q", method)
}
