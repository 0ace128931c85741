package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// Stored returns the object after the sync, or as it is rendered where the sync could not be predicted.
func Stored(r *plan.Resource) object.Object {
	if r.Outcome.Stored != nil {
		return r.Outcome.Stored
	}
	return r.Now()
}

// Objects is Pass.Objects without regard to the app being checked, for a result that all apps share.
func Objects(p *rules.Pass, group, kind, namespace string) []object.Object {
	return (&rules.Pass{App: &plan.App{Cluster: p.Cluster}}).Objects(group, kind, namespace)
}

// Removals returns a finding for each database of a kind that leaves the render and loses its data.
func Removals(p *rules.Pass, group, kind, finalizer string) (out []rules.Finding) {
	for _, r := range p.Resources {
		if !r.Key.Is(group, kind) || !p.Removes(r) {
			continue
		}
		if f, lost := removal(p, r, finalizer); lost {
			out = append(out, f)
		}
	}
	return out
}

// removal words the loss of a database whose claims go only under a finalizer, with or without its percona.com/ prefix.
// It reports false where the resource stays.
func removal(p *rules.Pass, r *plan.Resource, finalizer string) (rules.Finding, bool) {
	f, next := p.Removal(r), p.Successor(r)
	deletes := slices.ContainsFunc(r.Old().Strings("metadata", "finalizers"), func(name string) bool { return strings.HasSuffix(name, finalizer) })
	switch {
	case next != nil:
		f.Severity, f.Message = report.Error, fmt.Sprintf("%s replaces %s, and starts as a new database on empty volumes", next.Key, r.Key.Name)
		if deletes && !p.Kept(r) {
			f.Message += "; pruning the old one deletes its claims, by its finalizer " + finalizer
		}
	case p.Kept(r):
		return f, false
	case deletes:
		f.Message = fmt.Sprintf("deleting %s deletes its claims and their data, by its finalizer %s", r.Key, finalizer)
	default:
		f.Severity, f.Message = report.Warning, fmt.Sprintf("deleting %s stops the database, and leaves its claims behind unused", r.Key)
	}
	return f, true
}
