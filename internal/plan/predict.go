package plan

import (
	"errors"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

func (a *App) predict(r *Resource) {
	if o := firstOf(r.Head, r.Base); o != nil {
		r.Phase, r.IsHook = diff.Hook(o.Object)
	}
	if r.Head != nil && r.Base != nil {
		r.Changes, r.Hidden = a.Diff.Between(r.Base.Object, r.Head.Object)
		// Two pinned renders say nothing about a field that is unstable in both.
		r.Changes = slices.DeleteFunc(r.Changes, func(c object.Change) bool {
			return c.Path.UnderAny(unstableFields(r.Head)) && c.Path.UnderAny(unstableFields(r.Base))
		})
	}
	if r.IsHook {
		// A hook is made afresh at each sync.
		if r.Head != nil && r.Phase != "" && r.Phase != "Skip" {
			r.Target = a.track(named(r.Head))
			r.Outcome = a.Diff.Sync(r.Target, nil)
		}
		return
	}
	a.start(r)
	if r.Head == nil {
		return
	}
	r.Target = a.track(r.Head.Object)
	if !a.Schemas.Knows(r.Target) {
		a.skip("no CRD for %s was found, so it was not pruned, defaulted or validated", r.Key.GroupKind())
	}
	if r.Before != nil {
		r.Pending = a.Diff.Compare(r.Target, r.Before)
	}
	r.Outcome = a.Diff.Sync(r.Target, r.Before)
	a.dryRun(r)
	if r.Outcome.Stored != nil {
		r.Settled = a.Diff.Compare(r.Target, r.Outcome.Stored)
	}
	for _, err := range []error{r.Outcome.Err, r.Pending.Err, r.Settled.Err} {
		if errors.Is(err, diff.ErrNotChecked) {
			a.skip("%s: %v", r.Key, err)
		}
	}
}

func firstOf(objects ...*rendered.Object) *rendered.Object {
	for _, o := range objects {
		if o != nil {
			return o
		}
	}
	return nil
}

// named gives a hook that has only a generateName a name, as Argo CD does.
func named(o *rendered.Object) object.Object {
	if o.Object.Name() != "" || o.Object.Str("metadata", "generateName") == "" {
		return o.Object
	}
	return o.Object.With(o.Key.Name, "metadata", "name")
}

// start finds what the sync starts from.
func (a *App) start(r *Resource) {
	if r.Covered = a.Live.Covers(r.Key); r.Covered {
		if found := a.Live.Get(r.Key); found != nil {
			r.Foreign = !a.owns(found)
			r.Live = a.fillUnknown(r, found)
			r.Before = r.Live
		}
		if r.Head == nil && r.Foreign {
			r.Live, r.Before = nil, nil // Another app has taken it over; this one will not prune it.
		}
		return
	}
	if a.Live != nil {
		instead := "it was checked as a first sync"
		if a.Base != nil {
			instead = "base stands in for it"
		}
		a.skip("live state does not cover %s, so %s", r.Key.GroupKind(), instead)
	}
	if r.Base != nil {
		// The cluster holds an earlier render's random values, and not this one's.
		applied := r.Base.Object
		if r.Base.Next != nil && r.Base.Next.Key() == applied.Key() {
			applied = r.Base.Next
		}
		r.Before = a.baseDiff().Sync(a.track(applied), nil).Stored
	}
}

// baseDiff syncs with the options that the Application had on the base.
func (a *App) baseDiff() *diff.App {
	if a.Was == nil || slices.Equal(a.Was.Spec.SyncPolicy.SyncOptions, a.Spec.SyncPolicy.SyncOptions) {
		return a.Diff
	}
	was, err := diff.NewApp(a.Was, a.Instance, a.Settings, a.Schemas)
	if err != nil {
		return a.Diff
	}
	return was
}

// owns reports whether the app tracks or applied a live object.
func (a *App) owns(o object.Object) bool {
	if owner := a.Diff.Owner(o); owner != "" || a.Untracked {
		return owner == a.Instance || a.Untracked
	}
	if id := o.Annotation(object.TrackingID); id != "" {
		return false
	}
	return o.Key().IsCRD() || o.Annotation("meta.helm.sh/release-name") == a.Name || o.Label(object.InstanceLabel) == a.Instance ||
		slices.ContainsFunc(o.Maps("metadata", "managedFields"), func(entry object.Object) bool { return IsArgo(entry.Str("manager")) })
}

// dryRun adds what only the real server knows.
func (a *App) dryRun(r *Resource) {
	if len(r.Outcome.Refusals) > 0 || r.Outcome.Recreated || r.Live != nil && !r.Pending.OutOfSync {
		return
	}
	if refusals, err := a.Diff.DryRun(r.Target, r.Before); err != nil {
		a.skip("the dry run of %s was not possible: %v", r.Key, err)
	} else if len(refusals) > 0 {
		r.Outcome = diff.Outcome{Refusals: refusals}
	}
}
