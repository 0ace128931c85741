// Package kubectl takes the steps that kubectl takes, for Argo CD, around the API server's own.
package kubectl

import (
	"encoding/json"
	"errors"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// LastApplied returns the object that live's last-applied annotation holds, or nil.
func LastApplied(live object.Object) object.Object {
	applied, err := object.FromJSON([]byte(live.Annotation(object.LastApplied)))
	if err != nil {
		return nil
	}
	return applied
}

// Apply is a client-side apply. live is nil for a creation.
func Apply(server apiserver.Endpoint, target, live object.Object) (object.Object, error) {
	modified, err := annotated(target)
	if err != nil {
		return nil, err
	}
	if live == nil {
		return server.Put(withoutNulls(map[string]any(modified)).(map[string]any), nil)
	}
	patched, err := patch(server.GoType(), LastApplied(live), modified, live)
	if err != nil {
		return nil, &apiserver.Refused{Cause: err}
	}
	// kubectl sends no empty patch. The object is still read, through a CRD that may have changed.
	if object.Equal(patched, live) {
		return server.Get(live)
	}
	return server.Put(patched, live)
}

// annotated adds the last-applied annotation.
func annotated(target object.Object) (object.Object, error) {
	annotations := target.Get("metadata", "annotations")
	if annotations == nil {
		target = target.With(map[string]any{}, "metadata", "annotations")
	} else if _, ok := annotations.(map[string]any); !ok {
		return nil, &apiserver.Refused{Cause: errors.New("metadata.annotations must be a map")}
	}
	target = target.With(nil, "metadata", "annotations", object.LastApplied)
	text, err := json.Marshal(target)
	if err != nil {
		return nil, err
	}
	// No patch can bring such an object under the limit, and making one is slow.
	if limit := apivalidation.TotalAnnotationSizeLimitB; len(text) > limit {
		tooLong := field.ErrorList{field.TooLong(field.NewPath("metadata", "annotations"), "", limit)}
		return nil, &apiserver.Refused{Cause: apierrors.NewInvalid(schema.GroupKind{Kind: target.Kind()}, target.Name(), tooLong)}
	}
	return target.With(string(text)+"\n", "metadata", "annotations", object.LastApplied), nil
}

func withoutNulls(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			if item != nil {
				out[key] = withoutNulls(item)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = withoutNulls(item)
		}
		return out
	}
	return value
}

// patch makes kubectl's three-way patch and applies it to live as the server does.
func patch(goType reflect.Type, applied, modified, live object.Object) (object.Object, error) {
	var original []byte
	if applied != nil {
		original = []byte(object.Text(applied))
	}
	// No patch touches the owners, and they can be half of the object.
	owners := live.Get("metadata", "managedFields")
	wanted, current := []byte(object.Text(modified)), []byte(object.Text(live.With(nil, "metadata", "managedFields")))
	merge := mergeJSON
	if goType != nil {
		merge = strategic{strategicpatch.PatchMetaFromStruct{T: goType}}.merge
	}
	merged, err := merge(original, wanted, current)
	if err != nil {
		return nil, err
	}
	patched, err := object.FromJSON(merged)
	return patched.With(owners, "metadata", "managedFields"), err
}

func mergeJSON(original, modified, current []byte) ([]byte, error) {
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(current, patch)
}

type strategic struct {
	meta strategicpatch.LookupPatchMeta
}

func (s strategic) merge(original, modified, current []byte) ([]byte, error) {
	patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, s.meta, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(current, patch, s.meta)
}
