package diff

import (
	enginejson "github.com/argoproj/gitops-engine/pkg/utils/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/kubectl"
	"github.com/driftlens/driftlens/internal/object"
)

// untyped reports whether the engine takes an object as it is, and not through a Go type.
func untyped(kind *apiserver.Kind, o object.Object) bool {
	return kind.GoType() == nil && !o.Key().GroupKind().BuiltIn() && !scheme.Scheme.Recognizes(apiserver.GVK(o))
}

// shortcut answers for the engine in the usual cases of a custom resource, and reports whether it could.
func (r engineRun) shortcut(target, live object.Object) (normalizedLive, predicted object.Object, ok bool) {
	if r.longWay || r.mode == ServerSide || !untyped(r.kind, target) {
		return nil, nil, false
	}
	normal := func(o object.Object) object.Object {
		return r.normalizer.apply(o.With(nil, "metadata", "creationTimestamp"))
	}
	target, live = normal(target), normal(live)
	if r.mode == StructuredMerge {
		predicted = r.kind.Overlaid(target, live)
		return live, predicted, predicted != nil
	}
	// A three-way patch is empty where its three sides are the same.
	applied := kubectl.LastApplied(live)
	return nil, nil, applied != nil && object.Equal(normal(applied), target) && object.Equal(enginejson.RemoveMapFields(target, live), target)
}

// mayHide reports whether the rules may bear on a comparison.
func (a *App) mayHide(n normalizer, target, live object.Object) bool {
	if len(n.rules) == 0 {
		return false
	}
	server, err := a.endpoint(target, live)
	if err != nil || a.schemas.catalog.LongWay() || a.Mode(target) == ServerSide || !untyped(server.Kind, target) {
		return true
	}
	for _, o := range []object.Object{target, live, kubectl.LastApplied(live)} {
		o = o.With(nil, "metadata", "creationTimestamp")
		for _, rule := range n.rules {
			if len(rule.ManagedFieldsManagers) > 0 || len(rule.JQPathExpressions) > 0 || len(rule.Fields(o)) > 0 {
				return true
			}
		}
	}
	return false
}
