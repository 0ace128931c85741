package plan

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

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
		for _, o := range a.World.trackedBy(a.Live, a.Instance, a.Settings.LabelKey) {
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
