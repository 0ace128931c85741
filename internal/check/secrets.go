package check

import (
	"context"
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/plan"
)

// loadQuoted renders the untouched children whose inline values a parent's difference from live state may show,
// as only their render tells which of those are secret.
func (r *run) loadQuoted(ctx context.Context, subjects []*subject) {
	if r.Live == nil {
		return
	}
	checked := map[*node]bool{}
	for _, s := range subjects {
		checked[s.node()] = s.checked
	}
	each(subjects, func(s *subject) {
		if n := s.node(); checked[n.parent] && s.release == nil && s.err == nil && slices.ContainsFunc(n.AllSources(), hasInlineValues) {
			r.load(ctx, s)
		}
	})
}

func hasInlineValues(s app.Source) bool {
	s = s.Restated()
	return s.Helm != nil && len(s.Helm.Values)+len(s.Helm.ValuesObject)+len(s.Helm.Parameters) > 0
}

// shareSecrets tells each app the secrets of the apps whose input it may quote. A parent prints its children's
// inline values, and an app may quote a line of a values file that only another app puts into a Secret.
func (r *run) shareSecrets(subjects []*subject) {
	releases := map[*node]*plan.Release{}
	for _, s := range subjects {
		releases[s.head], releases[s.base] = s.release, s.release
	}
	learned := map[*plan.Release][]string{}
	for _, s := range subjects {
		if s.release == nil {
			continue
		}
		own := s.release.Head.Secrets
		if s.release.Base != nil {
			own = slices.Concat(own, s.release.Base.Secrets)
		}
		var readers []*plan.Release
		for n := s.node().parent; n != nil; n = n.parent {
			readers = append(readers, releases[n])
		}
		for _, file := range s.release.Head.ValuesFiles {
			readers = append(readers, r.sharers[file]...)
		}
		for _, reader := range readers {
			if reader != nil && reader != s.release {
				learned[reader] = append(learned[reader], own...)
			}
		}
	}
	for release, secrets := range learned {
		slices.Sort(secrets)
		release.Head.Secrets = slices.Concat(release.Head.Secrets, slices.Compact(secrets))
	}
}
