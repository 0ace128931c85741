package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/render/internal/remote"
)

var refName = regexp.MustCompile(`^[\w-]*$`)

// validate refuses the sources that Argo CD refuses before it renders anything.
func (l *loader) validate() error {
	if l.request.Flags != nil || l.request.Bootstrap || l.request.AsPlugin {
		return nil
	}
	all := l.request.App.AllSources()
	for i, written := range all {
		s := &source{Source: written, index: i}
		switch {
		case s.RepoURL == "":
			return l.inSource(s, errors.New("the source has no repoURL"))
		case s.Path == "" && s.Chart == "" && (s.Ref == "" || len(l.request.App.Spec.Sources) == 0):
			return l.inSource(s, errors.New(`the source has neither a path nor a chart; the path "." is the repository's root`))
		case s.Chart != "" && s.TargetRevision == "":
			return l.inSource(s, errors.New(`a chart needs a targetRevision; "*" is the newest`), "chart")
		case len(all) > 1 && !refName.MatchString(s.Ref):
			return l.inSource(s, errors.New("a ref may hold only letters, digits, _ and -"), "ref")
		case s.Ref != "" && slices.ContainsFunc(all[:i], func(other app.Source) bool { return other.Ref == s.Ref }):
			return l.inSource(s, fmt.Errorf("two sources have ref: %s", s.Ref), "ref")
		}
	}
	return nil
}

// referred returns the tree of the source that $name stands for in one of s's files.
func (l *loader) referred(s *source, name string) (*remote.Tree, error) {
	all := l.request.App.Spec.Sources
	i := slices.IndexFunc(all, func(other app.Source) bool { return other.Ref == name && name != "" })
	switch {
	case i < 0:
		return nil, fmt.Errorf("no source of the Application has ref: %s", name)
	case len(all) == 1:
		return nil, errors.New("the Application has only one source, and Argo CD ignores its ref")
	case all[i].Chart != "":
		return nil, fmt.Errorf("the source with ref: %s is a chart, and only a Git source can be referred to", name)
	}
	tree, err := l.sources.Tree(all[i].RepoURL, all[i].TargetRevision)
	if err != nil || l.dry {
		return tree, err
	}
	// Argo CD keeps one checkout of each repository.
	repo := checkoutName(all[i].RepoURL)
	earlier, referred := s.referred[repo]
	if s.tree != nil && checkoutName(s.RepoURL) == repo && s.tree.Revision != tree.Revision || referred && earlier != all[i].TargetRevision {
		return nil, fmt.Errorf("ref: %s names a second revision of one repository, and Argo CD allows a source only one", name)
	}
	s.referred[repo] = all[i].TargetRevision
	return tree, nil
}

// checkoutName spells a URL as Argo CD does to tell checkouts apart; SSH and HTTPS addresses stay different.
func checkoutName(url string) string {
	return strings.TrimSuffix(strings.ToLower(strings.TrimSpace(url)), ".git")
}
