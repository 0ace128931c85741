package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/source"
)

// folder is the copy of a repository that a plugin is given. It may have all, part or none of its .git, so Git is
// not asked about it.
type folder struct {
	fs.ReadLinkFS
	root *os.Root
}

func openFolder(dir string) (*folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &folder{root.FS().(fs.ReadLinkFS), root}, nil
}

func (f *folder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(f.ReadLinkFS, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == ".git" }), err
}

func (f *folder) ReadFile(name string) ([]byte, error) {
	info, err := f.root.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(strings.Split(name, "/"), ".git"):
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", name)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	return f.root.ReadFile(name)
}

var (
	onDisk    = regexp.MustCompile(`(?i)^\s*(file:|[/.~\\])`)
	errOnDisk = errors.New("an address on the plugin's own disk lies outside the repository")
)

// offLimits keeps a repository from naming the rest of the sidecar's disk, where other apps' copies lie.
func (f *folder) offLimits(address string) bool { return f != nil && onDisk.MatchString(address) }

// tree returns the folder itself, or a repository that one of its kustomizations names.
func (f *folder) tree(ctx context.Context, session *source.Session, repoURL, revision string) (rendered.Tree, error) {
	if repoURL == "" {
		return rendered.Tree{Files: f}, nil
	} else if f.offLimits(repoURL) || !strings.Contains(repoURL, ":") {
		return rendered.Tree{}, errOnDisk
	}
	other, err := session.Open(ctx, repoURL, revision, "")
	if err != nil {
		return rendered.Tree{}, err
	}
	return rendered.Tree{Files: other.Head, Repo: other.Name, Revision: other.Head.Revision, EscapingLink: other.Head.EscapingLink()}, nil
}
