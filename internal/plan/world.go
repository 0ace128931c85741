package plan

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// Placed is an object in the render of some app. Head or Base is nil where that side lacks it.
type Placed struct {
	Release    *Release
	Key        object.Key
	Head, Base *rendered.Object
}

// World indexes the renders of all apps that go to one cluster. It is safe for concurrent use.
type World struct {
	Releases []*Release
	byKind   map[object.GroupKind][]*Placed
	byKey    map[object.Key][]*Placed
	// clusterKinds are the custom kinds that a rendered CRD gives no namespace.
	clusterKinds map[object.GroupKind]bool
	// watched is set where a release is to be told of its use.
	watched bool

	tracked *tracked
	shared  sync.Map
}

// tracked holds live objects by the app that they name.
type tracked struct {
	once  sync.Once
	byApp map[string][]object.Object
}

// NewWorld indexes releases. state tells which custom kinds have no namespace, and may be nil.
func NewWorld(releases []*Release, state *live.State) *World {
	w := &World{Releases: releases, byKind: map[object.GroupKind][]*Placed{}, byKey: map[object.Key][]*Placed{}, clusterKinds: map[object.GroupKind]bool{},
		tracked: &tracked{}}
	for _, release := range releases {
		w.watched = w.watched || release.Used != nil
		for _, o := range release.Head.Objects {
			if o.Key.IsCRD() && o.Object.Str("spec", "scope") == "Cluster" {
				w.clusterKinds[o.Object.Defines()] = true
			}
		}
	}
	for _, release := range releases {
		w.add(release, state)
	}
	return w
}

func (w *World) add(release *Release, state *live.State) {
	for _, o := range release.Head.Objects {
		key, placed := w.Place(o, state)
		w.entry(release, key).Head = placed
	}
	if release.Base != nil {
		for _, o := range release.Base.Objects {
			key, placed := w.Place(o, state)
			w.entry(release, key).Base = placed
		}
	}
}

func (w *World) entry(release *Release, key object.Key) *Placed {
	if i := slices.IndexFunc(w.byKey[key], func(p *Placed) bool { return p.Release == release }); i >= 0 {
		return w.byKey[key][i]
	}
	p := &Placed{Release: release, Key: key}
	w.byKey[key], w.byKind[key.GroupKind()] = append(w.byKey[key], p), append(w.byKind[key.GroupKind()], p)
	return p
}

// Kind returns every app's objects of a kind.
func (w *World) Kind(group, kind string) []*Placed {
	return w.handOut(w.byKind[object.GroupKind{Group: group, Kind: kind}])
}

// KindIn is Kind for one namespace, or for all if that is empty. The less a rule asks for, the fewer apps are rendered for it.
func (w *World) KindIn(group, kind, namespace string) []*Placed {
	if namespace == "" {
		return w.Kind(group, kind)
	}
	var found []*Placed
	for _, p := range w.byKind[object.GroupKind{Group: group, Kind: kind}] {
		if p.Key.Namespace == namespace {
			found = append(found, p)
		}
	}
	return w.handOut(found)
}

// handOut must pass every answer of a World: an outline that is not told of its use is never rendered.
func (w *World) handOut(found []*Placed) []*Placed {
	if !w.watched {
		return found
	}
	for _, p := range found {
		p.Release.Use()
	}
	return slices.DeleteFunc(slices.Clone(found), func(p *Placed) bool { return p.Release.Outline })
}

// Get returns the object in each app that renders it, on either side.
func (w *World) Get(key object.Key) []*Placed { return w.handOut(w.byKey[key]) }

// Place takes the namespace off an object whose custom kind has none. The returned object keeps its Key,
// by which the renderer knows it.
func (w *World) Place(o rendered.Object, state *live.State) (object.Key, *rendered.Object) {
	key := o.Key
	if kind := key.GroupKind(); key.Namespace != "" && (w.clusterKinds[kind] || state.ClusterScoped(kind)) {
		key.Namespace, o.Object = "", o.Object.With(nil, "metadata", "namespace")
		if o.Next != nil {
			o.Next = o.Next.With(nil, "metadata", "namespace")
		}
	}
	return key, &o
}

// trackedBy returns the live objects whose tracking label or annotation names the app.
func (w *World) trackedBy(state *live.State, instance, labelKey string) []object.Object {
	w.tracked.once.Do(func() {
		w.tracked.byApp = map[string][]object.Object{}
		for _, o := range state.All() {
			name, _, _ := strings.Cut(o.Annotation(object.TrackingID), ":")
			for _, name := range slices.Compact([]string{name, o.Label(cmp.Or(labelKey, object.InstanceLabel))}) {
				w.tracked.byApp[name] = append(w.tracked.byApp[name], o)
			}
		}
	})
	return w.tracked.byApp[instance]
}
