package plan

import (
	"maps"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// Replacing is NewWorld for releases, in order of ID, of which most are w's own: it indexes only the others. w may be nil.
func (w *World) Replacing(releases []*Release, state *live.State) *World {
	if w == nil || !slices.EqualFunc(w.Releases, releases, replaceable) {
		return NewWorld(releases, state)
	}
	out := &World{Releases: releases, byKind: maps.Clone(w.byKind), byKey: maps.Clone(w.byKey), clusterKinds: w.clusterKinds, watched: w.watched, tracked: w.tracked}
	for i, release := range releases {
		if old := w.Releases[i]; old != release {
			before, after := w.only(old, state), w.only(release, state)
			swap(out.byKind, before.byKind, after.byKind, release.ID)
			swap(out.byKey, before.byKey, after.byKey, release.ID)
			out.watched = out.watched || release.Used != nil
		}
	}
	return out
}

// replaceable reports whether one release can take another's place with no bearing on where other objects lie.
func replaceable(old, release *Release) bool {
	isCRD := func(o rendered.Object) bool { return o.Key.IsCRD() }
	return old == release || old.ID == release.ID && !slices.ContainsFunc(old.Head.Objects, isCRD) && !slices.ContainsFunc(release.Head.Objects, isCRD)
}

func (w *World) only(release *Release, state *live.State) *World {
	one := &World{byKind: map[object.GroupKind][]*Placed{}, byKey: map[object.Key][]*Placed{}, clusterKinds: w.clusterKinds}
	one.add(release, state)
	return one
}

// swap exchanges one release's entries in an index, whose lists it shares with another.
func swap[K comparable](index, before, after map[K][]*Placed, id int) {
	for key := range before {
		index[key] = slices.DeleteFunc(slices.Clone(index[key]), func(p *Placed) bool { return p.Release.ID == id })
	}
	for key, placed := range after {
		at, _ := slices.BinarySearchFunc(index[key], id, func(p *Placed, id int) int { return p.Release.ID - id })
		index[key] = slices.Concat(index[key][:at], placed, index[key][at:])
	}
}

// Shared works out once, for all apps of a World, what follows from it and from live state alone. Nobody may edit the result.
func Shared[T any](w *World, name string, compute func() T) T {
	entry, ok := w.shared.Load(name)
	if !ok {
		entry, _ = w.shared.LoadOrStore(name, sync.OnceValue(compute))
	}
	return entry.(func() T)()
}
