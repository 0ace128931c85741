package source

import (
	"context"
	"strings"
)

// Commits returns what revisions of a Git URL point to now, as one text, without fetching any.
func (s *Session) Commits(ctx context.Context, url string, revisions ...string) (string, error) {
	a, err := parseAddress(url)
	if err != nil {
		return "", err
	}
	target, err := s.route(a, itself)
	if err != nil {
		return "", err
	}
	ids := make([]string, len(revisions))
	for i, revision := range revisions {
		if err := checkRevision(revision); err != nil {
			return "", err
		}
		if ids[i], err = s.commit(ctx, target, revision); err != nil {
			return "", err
		} else if ids[i] == "" {
			return "", noRevision(a, revision)
		}
	}
	return strings.Join(ids, " "), nil
}

func (s *Session) commit(ctx context.Context, target address, revision string) (string, error) {
	if target.scheme == "file" {
		repo, err := s.local(ctx, repoFolder(target))
		if err != nil {
			return "", err
		}
		return repo.resolveOwn(ctx, revision)
	}
	remote, err := s.remote(ctx, target)
	if err != nil {
		return "", err
	}
	return remote.resolve(ctx, revision)
}
