package diff

import (
	"context"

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
		engine.IgnoreAggregatedRoles(r.aggregated), engine.WithStructuredMergeDiff(r.mode == structuredMerge),
		engine.WithServerSideDiff(r.mode == serverSide), engine.WithServerSideDryRunner(r),
	}
	if r.mode != threeWay {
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
