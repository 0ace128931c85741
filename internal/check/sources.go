package check

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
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

func (s sources) Chart(ctx context.Context, repo, name, version string) ([]byte, error) {
	if strings.HasPrefix(name, "oci://") {
		repo, name = name, ""
	}
	if s.folder.offLimits(repo) {
		return nil, errOnDisk
	}
	archive, err := s.session.Chart(ctx, repo, name, version)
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

// survey stands in for sources while an app's inputs are listed. It gives only this repository's files, and notes them.
type survey struct {
	sources
	read map[string]bool
	// namesApps is set where a file looks as if it could define an Application, and elsewhere where the app
	// also reads from outside this repository.
	namesApps, elsewhere bool
	// failed is set where the survey was cut short, so that the app may read anything.
	failed bool
}

var errElsewhere = errors.New("not in this repository")

func (s *survey) Tree(ctx context.Context, repoURL, revision string) (rendered.Tree, error) {
	if repoURL == "" {
		// The Application's own file is read only for line numbers.
		return s.sources.Tree(ctx, "", "")
	}
	if !s.checkout.Follows(ctx, repoURL, revision) {
		s.elsewhere = true
		return rendered.Tree{}, errElsewhere
	}
	return rendered.Tree{Files: surveyedTree{s.own(), s}}, nil
}

func (s *survey) Chart(context.Context, string, string, string) ([]byte, error) {
	s.elsewhere = true
	return nil, errElsewhere
}

func (s *survey) URL(context.Context, string) ([]byte, error) {
	s.elsewhere = true
	return nil, errElsewhere
}

type surveyedTree struct {
	*source.Tree
	survey *survey
}

func (t surveyedTree) ReadFile(name string) ([]byte, error) {
	data, err := t.Tree.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	// A folder on the way counts too: it may be a symlink or a submodule that the change moves.
	resolved, _ := t.Resolve(name)
	for _, file := range []string{name, resolved} {
		for ; file != "." && file != "" && !t.survey.read[file]; file = path.Dir(file) {
			t.survey.read[file] = true
		}
	}
	t.survey.namesApps = t.survey.namesApps || bytes.Contains(data, []byte("repoURL")) || bytes.Contains(data, []byte("argoproj.io/v1alpha1"))
	return data, err
}
