package operator

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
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

// Content returns only the data of a Secret or ConfigMap as the server holds it, which is all that operators read.
func Content(o object.Object) map[string]any {
	return map[string]any{"data": o.Get("data"), "binaryData": o.Get("binaryData")}
}

// Regenerated returns the data fields of a Secret or ConfigMap to which each new render and sync gives other values,
// and whether Argo CD sees that, and so starts the sync. r may be nil.
func Regenerated(p *rules.Pass, r *plan.Resource) (fields []object.Path, visible bool) {
	next := p.NextTarget(r)
	if next == nil || !r.Applied() {
		return nil, false
	}
	again := p.Diff.Sync(next, r.Outcome.Stored).Stored
	if again == nil {
		return nil, false
	}
	written := object.Changes(Content(r.Outcome.Stored), Content(again))
	for _, u := range r.Head.Unstable {
		// By key, as what is rendered under stringData is stored under data.
		if u.Kind != rendered.Calendar && slices.ContainsFunc(written, func(c object.Change) bool { return c.Path.LastKey() == u.Field.LastKey() }) {
			fields = append(fields, u.Field)
		}
	}
	return fields, len(fields) > 0 && p.Diff.Compare(next, r.Outcome.Stored).OutOfSync
}

// Removal words the loss of a database whose claims go only under a finalizer, with or without its percona.com/ prefix.
// It reports false where the resource stays.
func Removal(p *rules.Pass, r *plan.Resource, finalizer string) (rules.Finding, bool) {
	if !p.Removes(r) {
		return rules.Finding{}, false
	}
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
