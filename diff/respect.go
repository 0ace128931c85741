package diff

import (
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// respect returns what Argo CD applies under RespectIgnoreDifferences=true: the target without its ignored fields,
// patched with those of live. For a custom resource the patch replaces lists whole, so one ignored field in a list
// holds back every other change to that list, as it does in Argo CD.
func (n normalizer) respect(kind *apiserver.Kind, target, live object.Object) (object.Object, error) {
	if len(n.rules) == 0 {
		return target, nil
	}
	live = live.With(nil, "status")
	restOfTarget, restOfLive, err := n.withoutManaged(kind, target, live)
	if err != nil {
		return nil, err
	}
	restOfTarget, restOfLive = n.apply(restOfTarget), n.apply(restOfLive)
	from, to, onto := []byte(object.Text(restOfLive)), []byte(object.Text(live)), []byte(object.Text(restOfTarget))
	var patch, patched []byte
	if kind.GoType() == nil || target.Key().IsCRD() {
		if patch, err = jsonpatch.CreateMergePatch(from, to); err == nil {
			patched, err = jsonpatch.MergePatch(onto, patch)
		}
	} else {
		meta := strategicpatch.PatchMetaFromStruct{T: kind.GoType()}
		if patch, err = strategicpatch.CreateThreeWayMergePatch(to, to, from, meta, true); err == nil {
			patched, err = strategicpatch.StrategicMergePatchUsingLookupPatchMeta(onto, patch, meta)
		}
	}
	if err != nil {
		return nil, err
	}
	out, err := object.FromJSON(patched)
	if err != nil {
		return nil, err
	}
	confine(out, target, restOfTarget, restOfLive)
	return out, nil
}

// confine undoes, in patched, what the patch did to fields that no rule covers.
func confine(patched, target, restOfTarget, restOfLive object.Object) {
	maps.DeleteFunc(patched, func(key string, _ any) bool {
		_, rendered := target[key]
		_, compared := restOfLive[key]
		return compared && !rendered
	})
	for key, rest := range restOfTarget {
		if patched.Map(key) != nil && restOfTarget.Map(key) != nil {
			confine(patched.Map(key), target.Map(key), restOfTarget.Map(key), restOfLive.Map(key))
		} else if object.Equal(rest, target[key]) {
			patched[key] = rest
		}
	}
}
