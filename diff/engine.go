package diff

import (
	"context"
	"maps"

	engine "github.com/argoproj/gitops-engine/pkg/diff"
	enginescheme "github.com/argoproj/gitops-engine/pkg/utils/kube/scheme"
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// engineRun is one call of gitops-engine.
type engineRun struct {
	mode       string
	kind       *apiserver.Kind
	normalizer normalizer
	aggregated bool
	longWay    bool
	// dryRun answers for the server in server-side mode.
	dryRun object.Object
}

// diff returns the two objects whose equality is Argo CD's verdict.
func (r engineRun) diff(target, live object.Object) (normalizedLive, predicted object.Object, err error) {
	if normalizedLive, predicted, ok := r.shortcut(target, live); ok {
		return normalizedLive, predicted, nil
	}
	options := []engine.Option{
		engine.WithLogr(logr.Discard()), engine.WithNormalizer(r), engine.WithManager(apiserver.Manager),
		engine.IgnoreAggregatedRoles(r.aggregated), engine.WithStructuredMergeDiff(r.mode == StructuredMerge),
		engine.WithServerSideDiff(r.mode == ServerSide), engine.WithServerSideDryRunner(r),
	}
	if r.mode != ThreeWay {
		parser, err := r.kind.Parser()
		if err != nil {
			return nil, nil, err
		}
		// The engine remembers the kinds of the first parser that it ever sees, and for those it parses a large
		// schema of its own. Showing it an empty one first keeps results independent of the order of calls.
		enginescheme.ResolveParseableType(schema.GroupVersionKind{}, &managedfields.GvkParser{})
		options = append(options, engine.WithGVKParser(parser))
	}
	result, err := engine.Diff(&unstructured.Unstructured{Object: disguise(target)}, &unstructured.Unstructured{Object: disguise(live)}, options...)
	if err != nil || !result.Modified {
		return nil, nil, err
	}
	if normalizedLive, err = object.FromJSON(result.NormalizedLive); err != nil {
		return nil, nil, err
	}
	predicted, err = object.FromJSON(result.PredictedLive)
	return normalizedLive, predicted, err
}

// Normalize is called by the engine on target, live and last-applied.
func (r engineRun) Normalize(u *unstructured.Unstructured) error {
	u.Object = disguise(r.normalizer.apply(u.Object))
	return nil
}

// Run is called by the engine for a dry run.
func (r engineRun) Run(context.Context, *unstructured.Unstructured, string) (string, error) {
	return object.Text(disguise(r.dryRun)), nil
}

// disguise renames the kind of a CRD. The engine passes each kind that client-go's global scheme knows through its
// Go type. In Argo CD that leaves out CRDs, but Helm's packages add them as they load, which would change verdicts.
func disguise(o object.Object) object.Object {
	if o.Key().IsCRD() {
		return o.With(apiserver.Untyped+o.Kind(), "kind")
	}
	return o
}

// canonical returns a rendered object as the engine first normalises it: quantities in one spelling, stringData in data.
func canonical(o object.Object) (out object.Object) {
	if o.Key().IsCRD() || !scheme.Scheme.Recognizes(apiserver.GVK(o)) {
		return o
	}
	defer func() {
		if recover() != nil {
			out = o
		}
	}()
	result, err := engine.Diff(&unstructured.Unstructured{Object: o}, nil, engine.WithLogr(logr.Discard()))
	if err != nil {
		return o
	}
	if out, err = object.FromJSON(result.PredictedLive); err != nil {
		return o
	}
	return out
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
