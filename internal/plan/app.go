// Package plan works out what a sync of one app would do, object by object. It does no I/O; rules read its result.
package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// Release is an Application with its renders.
type Release struct {
	// ID tells apart Applications within one check.
	ID int
	*app.Application
	// Instance is the name by which Argo CD tracks it.
	Instance string
	// Head is empty for an app that the change deletes, and Base for one that it adds. Base is nil where the check has none.
	Head, Base *rendered.Result
	// Deleted is set where the change deletes the Application itself.
	Deleted bool
	// Was is the Application on the base, or nil.
	Was *app.Application
	// Outline is set where the renders hold only the keys of their objects. A World hands out none of those.
	Outline bool
	// Used, if set, is called whenever a World is asked for one of its objects, so that a check can tell which apps matter.
	Used func()
}

// Use calls Used, if there is a release and it has one.
func (r *Release) Use() {
	if r != nil && r.Used != nil {
		r.Used()
	}
}

// Cluster is what is known of an app's destination.
type Cluster struct {
	// Live is nil where the app is checked offline. Its methods work on nil.
	Live *live.State
	// World holds the renders of the repository's apps for this cluster.
	World   *World
	Schemas *diff.Schemas
	// AssumedCRDs lists the kinds whose CRD was taken from a matching operator chart, with that chart's name.
	AssumedCRDs map[object.GroupKind]string
	Settings    diff.Settings
	// TrackingAssumed is set where Settings.Tracking is only Argo CD's default.
	TrackingAssumed bool
	// Untracked is set for a chart named on the command line, whose objects Argo CD does not track.
	Untracked bool
	// ArgoVersion is empty where it is not known.
	ArgoVersion string
	// Sharers returns the apps, on any cluster, that read a values file.
	Sharers func(file string) []*Release
	// DryRun asks the real server, where the user has allowed that.
	DryRun func(target object.Object) (object.Object, error)
}

// App is the plan for one Application.
type App struct {
	Release
	Cluster
	Diff *diff.App
	// Resources holds the objects of head and base, and the live ones that the app tracks, sorted by key.
	Resources  []*Resource
	NotChecked []string
}

// Resource is one object through a sync. Objects that do not apply are nil.
type Resource struct {
	Key object.Key
	// Head and Base are its renders, and Target is Head with Argo CD's tracking.
	Head, Base *rendered.Object
	Target     object.Object
	// IsHook is set for a hook, which has no sync status. Phase is empty for one that Argo CD never runs.
	IsHook bool
	Phase  string
	// Covered is set where live state tells whether the object exists. Unknown secrets in Live are filled in from the render.
	Covered bool
	Live    object.Object
	// Foreign is set where Live is not this app's, so that its content may not be shown.
	Foreign bool
	// Before is what a sync starts from: Live where that is covered, and else base as the server would hold it.
	Before object.Object
	// Changes and Hidden lead from base to head.
	Changes, Hidden []object.Change
	// Pending compares Target with Before.
	Pending diff.Comparison
	// Outcome is the predicted sync, and Settled compares Target with what it stores.
	Outcome diff.Outcome
	Settled diff.Comparison
}

// Now returns the object as head renders it, or nil.
func (r *Resource) Now() object.Object {
	if r.Head == nil {
		return nil
	}
	return r.Head.Object
}

// Old returns what a sync replaces: Before, or base as it is rendered where the server would not have taken that.
func (r *Resource) Old() object.Object {
	if r.Before == nil && !r.Covered && r.Base != nil {
		return r.Base.Object
	}
	return r.Before
}

// Applied reports whether head has the object and Argo CD compares it.
func (r *Resource) Applied() bool { return r.Head != nil && !r.IsHook }

// Leaves reports whether the object exists before the sync and head no longer has it.
func (r *Resource) Leaves() bool { return r.Head == nil && !r.IsHook && r.Old() != nil }

// UnstableFields returns the fields that differ between renders of head.
func (r *Resource) UnstableFields() []object.Path { return unstableFields(r.Head) }

func unstableFields(o *rendered.Object) []object.Path {
	if o == nil {
		return nil
	}
	fields := make([]object.Path, len(o.Unstable))
	for i, u := range o.Unstable {
		fields[i] = u.Field
	}
	return fields
}

// New predicts the app's sync.
func New(release Release, cluster Cluster) (*App, error) { return newApp(release, cluster, nil) }

// Again is New for another version of the app. What is the same in both is not worked out twice.
func (a *App) Again(release Release, cluster Cluster) (*App, error) {
	return newApp(release, cluster, a)
}

func newApp(release Release, cluster Cluster, like *App) (*App, error) {
	differ, err := diff.NewApp(release.Application, release.Instance, cluster.Settings, cluster.Schemas)
	if err != nil {
		return nil, err
	}
	a := &App{Release: release, Cluster: cluster, Diff: differ}
	if cluster.Live != nil && cluster.Live.KubeVersion != "" {
		differ.SetKubeVersion(cluster.Live.KubeVersion)
	}
	if cluster.DryRun != nil {
		differ.UseDryRun(cluster.DryRun)
	}
	if like != nil {
		differ.Reuse(like.Diff)
	}
	if err := a.collect(); err != nil {
		return nil, err
	}
	for _, r := range a.Resources {
		a.predict(r)
	}
	return a, nil
}

// Get returns the resource with the key, or nil.
func (a *App) Get(key object.Key) *Resource {
	if i, ok := slices.BinarySearchFunc(a.Resources, key, func(r *Resource, k object.Key) int { return r.Key.Compare(k) }); ok {
		return a.Resources[i]
	}
	return nil
}

// Of returns the resources of a kind that head renders, hooks included.
func (a *App) Of(group, kind string) []*Resource {
	return slices.DeleteFunc(slices.Clone(a.Resources), func(r *Resource) bool { return r.Head == nil || !r.Key.Is(group, kind) })
}

// Track adds Argo CD's tracking to a rendered object.
func (a *App) Track(o object.Object) object.Object {
	if a.Untracked {
		return o
	}
	return a.Diff.Track(o)
}

// NextTarget returns the object as the sync after this one will have it, with other random values, or nil where that
// cannot be told. r may be nil.
func (a *App) NextTarget(r *Resource) object.Object {
	if r == nil || r.Head == nil || r.Head.Next == nil || r.Head.Next.Key() != r.Now().Key() || r.Outcome.Stored == nil {
		return nil
	}
	return a.Track(r.Head.Next)
}

// Prunes reports whether a sync deletes an object that has left the render without anyone asking for that.
func (a *App) Prunes(r *Resource) bool {
	if a.Deleted {
		return a.Cascades() && !a.SyncOption(r.Old(), "Delete=false") && r.Old().Annotation("helm.sh/resource-policy") != "keep"
	}
	return a.AutoPrunes() && !a.Protected(r)
}

// Protected reports whether the object's own options keep every sync from pruning it.
func (a *App) Protected(r *Resource) bool {
	return a.SyncOption(r.Old(), "Prune=false") || a.SyncOption(r.Old(), "Prune=confirm") || r.Key.IsCRD()
}

func (a *App) skip(reason string, args ...any) {
	if text := fmt.Sprintf(reason, args...); !slices.Contains(a.NotChecked, text) {
		a.NotChecked = append(a.NotChecked, text)
	}
}

// NeedsNamespace returns an error for a namespaced object that has none, which makes an Application invalid.
func NeedsNamespace(key object.Key, o rendered.Object) error {
	if key.Namespace == "" && key.GroupKind().BuiltIn() && !key.GroupKind().ClusterScoped() {
		return fmt.Errorf("%s in %s has no namespace, and the Application's destination names none", key, o.Origin.File)
	}
	return nil
}

// collect pairs the objects of head, base and live state.
func (a *App) collect() error {
	byKey := map[object.Key]*Resource{}
	at := func(key object.Key) *Resource {
		if byKey[key] == nil {
			byKey[key] = &Resource{Key: key}
		}
		return byKey[key]
	}
	for _, o := range a.Head.Objects {
		key, placed := a.World.Place(o, a.Live)
		if err := NeedsNamespace(key, o); err != nil {
			return err
		}
		at(key).Head = placed
	}
	// Where a source was left out, what is missing from head has not been removed.
	if a.Base != nil {
		for _, o := range a.Base.Objects {
			if key, placed := a.World.Place(o, a.Live); !a.Head.Partial || byKey[key] != nil {
				at(key).Base = placed
			}
		}
	}
	if !a.Head.Partial && !a.Untracked {
		for _, o := range a.World.Tracked(a.Live, a.Instance, a.Settings.LabelKey) {
			if _, isHook := diff.Hook(o); !isHook && len(o.Owners()) == 0 && a.Diff.Owner(o) == a.Instance && !a.isPluginReport(o.Key()) {
				at(o.Key())
			}
		}
	}
	for key, r := range byKey {
		if !a.Settings.Excluded(key.GroupKind(), a.Spec.Destination.Cluster()) {
			a.Resources = append(a.Resources, r)
		} else if r.Head != nil {
			a.skip("kind %s is excluded in argocd-cm, so Argo CD neither applies nor compares it", key.GroupKind())
		}
	}
	slices.SortFunc(a.Resources, func(x, y *Resource) int { return x.Key.Compare(y.Key) })
	return nil
}

// isPluginReport reports whether a live object is the findings that driftlens's own plugin adds to the render.
func (a *App) isPluginReport(key object.Key) bool {
	return key.Is("", "ConfigMap") && (slices.Contains(a.Head.PluginReports, key.Name) || a.Base != nil && slices.Contains(a.Base.PluginReports, key.Name))
}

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
			r.Target = a.Track(named(r.Head))
			r.Outcome = a.Diff.Sync(r.Target, nil)
		}
		return
	}
	a.start(r)
	if r.Head == nil {
		return
	}
	r.Target = a.Track(r.Head.Object)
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
		r.Before = a.baseDiff().Sync(a.Track(applied), nil).Stored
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

// dryRun adds what only the real server knows: admission, quotas and its own version's rules.
func (a *App) dryRun(r *Resource) {
	if a.DryRun == nil || r.Key.IsSecret() || len(r.Outcome.Refusals) > 0 || r.Outcome.Recreated || r.Live != nil && !r.Pending.OutOfSync {
		return
	}
	_, err := a.DryRun(r.Target)
	if err == nil {
		return
	}
	refusals := diff.Refusals(err, r.Target)
	if !a.SyncOption(r.Target, "ServerSideApply=true") {
		// The dry run is a server-side apply, which is stricter than the sync will be.
		all := len(refusals)
		refusals = slices.DeleteFunc(refusals, func(f diff.Refusal) bool { return f.Reason != diff.Invalid && f.Reason != diff.Immutable })
		if all > 0 && len(refusals) == 0 {
			return
		}
	}
	if len(refusals) == 0 {
		a.skip("the dry run of %s was not possible: %v", r.Key, err)
		return
	}
	r.Outcome = diff.Outcome{Refusals: refusals}
}
