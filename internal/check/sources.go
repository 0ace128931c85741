package check

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/source"
)

// sources gives the renderer one side of a change.
type sources struct {
	session  *source.Session
	checkout *source.Checkout
	onBase   bool
	// edited replaces files of the repository, while a fix is verified.
	edited map[string][]byte
	// swap, if set, has each file that is read from a repository or the web, and returns what to read instead.
	swap func(name string, data []byte) []byte
	// folder stands in for the checkout in a plugin.
	folder *folder
}

func (s sources) own() *source.Tree {
	if s.onBase {
		return s.checkout.Base
	}
	return s.checkout.Head
}

// readOwn reads a file of this side as the renderer would get it.
func (s sources) readOwn(name string) ([]byte, error) {
	if s.swap != nil {
		return swappedTree{s.own(), s.swap, s.edited}.ReadFile(name)
	}
	return editedTree{s.own(), s.edited}.ReadFile(name)
}

func (s sources) Tree(ctx context.Context, repoURL, revision string) (rendered.Tree, error) {
	if s.folder != nil {
		return s.folder.tree(ctx, s.session, repoURL, revision)
	}
	tree := s.own()
	if repoURL != "" {
		var err error
		if tree, err = s.checkout.Tree(ctx, repoURL, revision, s.onBase); err != nil {
			return rendered.Tree{}, err
		}
	}
	if tree == nil {
		return rendered.Tree{}, errors.New("there is no repository")
	}
	out := rendered.Tree{Files: tree, Revision: tree.Revision}
	if s.swap == nil && (len(s.edited) == 0 || tree != s.own()) {
		out.Token = tree.Token()
	}
	if repoURL != "" {
		out.EscapingLink = tree.EscapingLink()
	}
	if tree != s.own() {
		if s.swap != nil {
			out.Files = swappedTree{Tree: tree, swap: s.swap}
		}
		out.Repo = source.Redact(repoURL) + "@" + cmp.Or(revision, "HEAD")
		return out, nil
	}
	if out.Revision == "" {
		out.Revision = s.checkout.Commit(ctx)
	}
	if s.swap != nil {
		out.Files = swappedTree{tree, s.swap, s.edited}
	} else if len(s.edited) > 0 {
		out.Files = editedTree{tree, s.edited}
	}
	return out, nil
}

func (s sources) archive(ctx context.Context, repo, name, version string) (*source.Archive, error) {
	if strings.HasPrefix(name, "oci://") {
		repo, name = name, ""
	}
	if s.folder.offLimits(repo) {
		return nil, errOnDisk
	}
	return s.session.Chart(ctx, repo, name, version)
}

func (s sources) ChartDigest(ctx context.Context, repo, name, version string) (string, error) {
	archive, err := s.archive(ctx, repo, name, version)
	if err != nil {
		return "", err
	}
	return archive.Digest, nil
}

func (s sources) Chart(ctx context.Context, repo, name, version string) ([]byte, error) {
	archive, err := s.archive(ctx, repo, name, version)
	if err != nil {
		return nil, err
	}
	return archive.Data, nil
}

func (s sources) URL(ctx context.Context, url string) ([]byte, error) {
	if s.folder.offLimits(url) {
		return nil, errOnDisk
	}
	data, err := s.session.URL(ctx, url)
	if err == nil && s.swap != nil {
		data = s.swap(url, data)
	}
	return data, err
}

type editedTree struct {
	*source.Tree
	files map[string][]byte
}

func (t editedTree) ReadFile(name string) ([]byte, error) {
	resolved, _ := t.Resolve(name)
	if data, ok := t.files[resolved]; ok {
		return data, nil
	}
	return t.Tree.ReadFile(name)
}
