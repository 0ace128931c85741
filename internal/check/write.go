package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
)

// staged is a file whose new content, and a copy of whose old one, wait beside it.
type staged struct {
	name, path   string
	next, backup string
}

// writeAll replaces every file or none. Names are relative to dir, or are the user's own where that is empty.
func writeAll(dir string, original, edited map[string][]byte) error {
	var files []*staged
	defer func() {
		for _, file := range files {
			_, _ = os.Remove(file.next), os.Remove(file.backup)
		}
	}()
	for _, name := range object.SortedKeys(edited) {
		path, err := realPath(dir, name)
		if err == nil && slices.ContainsFunc(files, func(other *staged) bool { return other.path == path }) {
			err = errors.New("it is given under two names")
		}
		file := &staged{name: name, path: path}
		if files = append(files, file); err == nil {
			err = file.stage(original[name], edited[name])
		}
		if err != nil {
			return notWritten(name, err)
		}
	}
	for _, file := range files {
		if now, err := os.ReadFile(file.path); err != nil || !bytes.Equal(now, original[file.name]) {
			return notWritten(file.name, errors.New("it has changed since it was read"))
		}
	}
	for i, file := range files {
		if err := os.Rename(file.next, file.path); err != nil {
			return cmp.Or(restore(files[:i]), notWritten(file.name, err))
		}
	}
	return nil
}

func notWritten(name string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w; no file was written", name, err)
}

func restore(files []*staged) (err error) {
	for _, file := range files {
		if failure := os.Rename(file.backup, file.path); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s was fixed, and could not be put back when another file failed: %w", file.name, failure))
		}
	}
	return err
}

// realPath follows symlinks, which must stay in the work tree. For a file named with -f, that is the current folder.
func realPath(dir, name string) (string, error) {
	path, err := filepath.Abs(filepath.Join(dir, filepath.FromSlash(name)))
	if err != nil {
		return "", err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil || dir == "" && info.Mode().IsRegular() {
		return path, err
	}
	root, err := filepath.Abs(cmp.Or(dir, "."))
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", err
	}
	if relative, err := filepath.Rel(root, path); err != nil || !filepath.IsLocal(relative) {
		return "", errors.New("a symlink leads out of the work tree")
	}
	return path, nil
}

func (s *staged) stage(before, after []byte) error {
	info, err := os.Stat(s.path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case info.Mode().Perm()&0o222 == 0:
		return errors.New("it is read-only")
	}
	if s.next, err = writeBeside(s.path, after, info.Mode()); err != nil {
		return err
	}
	s.backup, err = writeBeside(s.path, before, info.Mode())
	return err
}

// writeBeside makes a temporary file in the same folder, from which a rename is atomic.
func writeBeside(path string, data []byte, mode fs.FileMode) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), ".driftlens-*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), cmp.Or(err, file.Chmod(mode), file.Sync(), file.Close())
}
