package diff

import (
	"maps"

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
	if r.longWay || r.mode == serverSide || !untyped(r.kind, target) {
		return nil, nil, false
	}
	normal := func(o object.Object) object.Object {
		return r.normalizer.apply(o.With(nil, "metadata", "creationTimestamp"))
	}
	target, live = normal(target), normal(live)
	if r.mode == structuredMerge {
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
	if err != nil || a.schemas.catalog.LongWay() || a.ComparesServerSide() || !untyped(server.Kind, target) {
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

// withoutCommonSchema takes the properties that all the CRDs agree on out of their schemas. Those cannot bear on
// a verdict, and the engine would encode and decode each of them several times.
func withoutCommonSchema(crds ...*object.Object) {
	for i := range (*crds[0]).List("spec", "versions") {
		path := object.Field("spec", "versions").Index(i).Child("schema", "openAPIV3Schema")
		schemas := make([]object.Object, len(crds))
		for j, crd := range crds {
			if schemas[j], _ = crd.At(path).(map[string]any); schemas[j] == nil {
				return
			}
		}
		dropCommon(schemas)
		for j, crd := range crds {
			*crd = with(*crd, path, map[string]any(schemas[j]))
		}
	}
}

// dropCommon replaces each of the schemas by a copy without the properties that are equal in all.
func dropCommon(schemas []object.Object) {
	if items := children(schemas, "items"); items != nil {
		dropCommon(items)
		for i := range schemas {
			schemas[i] = schemas[i].With(map[string]any(items[i]), "items")
		}
	}
	properties := children(schemas, "properties")
	if properties == nil {
		return
	}
	for i := range properties {
		properties[i] = maps.Clone(properties[i])
		schemas[i] = schemas[i].With(map[string]any(properties[i]), "properties")
	}
	for name := range properties[0] {
		same := children(properties, name)
		equal := true
		for _, other := range same {
			equal = equal && object.Equal(same[0], other)
		}
		if !equal {
			dropCommon(same)
		}
		for i := range same {
			if properties[i][name] = map[string]any(same[i]); equal {
				delete(properties[i], name)
			}
		}
	}
}

// children returns the map under key in each parent, or nil unless all have one.
func children(parents []object.Object, key string) []object.Object {
	out := make([]object.Object, len(parents))
	for i, parent := range parents {
		if out[i] = parent.Map(key); out[i] == nil {
			return nil
		}
	}
	return out
}
