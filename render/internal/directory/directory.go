// Package directory reads a folder of YAML, JSON and Jsonnet manifests as Argo CD does.
package directory

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/gobwas/glob"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

const (
	skipMarker = "+argocd:skip-file-rendering"
	// maxBytes is Argo CD's default limit on a folder's YAML and JSON together.
	maxBytes = 10_000_000
)

// Manifest is an object and the place where it is written.
type Manifest struct {
	Object object.Object
	// File is relative to the repository's root.
	File string
	// Line is where the object's document starts, and 0 for Jsonnet.
	Line int
}

// Build returns the manifests under dir, in Argo CD's order. Lists are left unflattened.
func Build(repo fs.FS, dir string, opts app.Directory, env app.Env) ([]Manifest, error) {
	dir = path.Clean(dir)
	if !fs.ValidPath(dir) {
		return nil, fmt.Errorf("%s: the path leaves the repository", dir)
	}
	w := walker{
		repo: repo, dir: dir, opts: opts, env: env,
		include: matcher(opts.Include, true), exclude: matcher(opts.Exclude, false),
	}
	if err := w.folder(""); err != nil {
		return nil, err
	}
	return w.manifests, nil
}

// matcher compiles a glob whose * crosses folders. A malformed one matches nothing.
func matcher(pattern string, whenEmpty bool) func(string) bool {
	if pattern == "" {
		return func(string) bool { return whenEmpty }
	}
	compiled, err := glob.Compile(pattern)
	return func(name string) bool { return err == nil && compiled.Match(name) }
}

type walker struct {
	repo             fs.FS
	dir              string
	opts             app.Directory
	env              app.Env
	include, exclude func(string) bool

	size      int
	manifests []Manifest
}

func (w *walker) folder(relative string) error {
	name := path.Join(w.dir, relative)
	entries, err := fs.ReadDir(w.repo, name)
	if err != nil {
		return readError(name, err)
	}
	for _, entry := range entries {
		child := path.Join(relative, entry.Name())
		switch {
		case entry.IsDir() && w.opts.Recurse:
			err = w.folder(child)
		case !entry.IsDir() && w.wanted(child):
			err = w.file(path.Join(w.dir, child), entry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) wanted(relative string) bool {
	switch path.Ext(relative) {
	case ".yaml", ".yml", ".json", ".jsonnet":
		return !w.exclude(relative) && w.include(relative)
	}
	return false
}

func (w *walker) file(name string, entry fs.DirEntry) error {
	if regular, err := w.isRegular(name, entry); !regular {
		return err
	}
	raw, err := fs.ReadFile(w.repo, name)
	if err != nil {
		return readError(name, err)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return object.InFile(name, err)
	}
	if bytes.Contains(text, []byte(skipMarker)) {
		return nil
	}
	var found []Manifest
	if strings.HasSuffix(name, ".jsonnet") {
		found, err = w.evaluate(name, raw)
	} else if w.size += len(raw); w.size > maxBytes {
		err = fmt.Errorf("%s: the manifests exceed Argo CD's limit of 10 MB for a folder", w.dir)
	} else {
		found, err = decodeFile(name, text)
	}
	w.manifests = append(w.manifests, found...)
	return err
}

// isRegular follows a symlink; one that dangles or leads to a folder is passed over.
func (w *walker) isRegular(name string, entry fs.DirEntry) (bool, error) {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.Type().IsRegular(), nil
	}
	info, err := fs.Stat(w.repo, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, readError(name, err)
	}
	return info.Mode().IsRegular(), nil
}

func readError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the path does not exist", name)
	}
	return object.InFile(name, err)
}
