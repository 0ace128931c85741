// Package plan works out what a sync of one app would do, object by object. It does no I/O; rules read its result.
package plan

import (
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

// track adds Argo CD's tracking to a rendered object.
func (a *App) track(o object.Object) object.Object {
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
	return a.track(r.Head.Next)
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
