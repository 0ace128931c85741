package diff

import (
	"fmt"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/kubectl"
	"github.com/driftlens/driftlens/internal/object"
)

// Cache holds what has been worked out about built-in kinds and CRDs. It is safe for concurrent use.
// It keeps every CRD schema that it has seen, and relies on nobody editing one.
type Cache struct{ catalog *apiserver.Catalog }

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{apiserver.NewCatalog()} }

// Schemas knows the built-in kinds and a set of CRDs. It is safe for concurrent use.
type Schemas struct {
	catalog *apiserver.Catalog
	crds    map[object.GroupKind]object.Object
}

// Schemas returns the built-in kinds plus the CRDs. Of two CRDs for one kind, the later wins.
func (c *Cache) Schemas(crds []object.Object) *Schemas {
	s := &Schemas{c.catalog, make(map[object.GroupKind]object.Object, len(crds))}
	for _, crd := range crds {
		if crd.Key().IsCRD() {
			s.crds[crd.Defines()] = crd
		}
	}
	return s
}

// Knows reports whether the object's kind is built in or has a CRD.
// If not, its sync is predicted with no pruning, defaults or validation.
func (s *Schemas) Knows(o object.Object) bool {
	return s.crd(o) != nil || s.catalog.GoType(apiserver.GVK(o)) != nil
}

func (s *Schemas) crd(o object.Object) object.Object {
	// No cluster since 1.22 takes a CRD of the older, differently shaped version.
	if crd := s.crds[o.Key().GroupKind()]; apiserver.GVK(crd).Version == "v1" {
		return crd
	}
	return nil
}

// inVersionOf returns live as the server would give it to a client that asks in target's API version.
func (s *Schemas) inVersionOf(target, live object.Object) (object.Object, error) {
	if live == nil {
		return nil, nil
	}
	apiVersion := target.Str("apiVersion")
	if live.Str("apiVersion") != apiVersion {
		var err error
		if live, err = s.convert(live, target); err != nil {
			return nil, err
		}
	}
	// The fields that matter here have one name in all versions, and the engine cannot convert.
	for i, entry := range live.Maps("metadata", "managedFields") {
		if entry.Str("apiVersion") != apiVersion {
			live = with(live, object.Field("metadata", "managedFields").Index(i).Child("apiVersion"), apiVersion)
		}
	}
	return live, nil
}

func (s *Schemas) convert(live, target object.Object) (object.Object, error) {
	if converted, ok := s.catalog.Convert(live, apiserver.GVK(target)); ok {
		return converted, nil
	}
	apiVersion := target.Str("apiVersion")
	if s.crd(target).Str("spec", "conversion", "strategy") != "Webhook" && (s.crd(target) != nil || !s.Knows(live) && !s.Knows(target)) {
		return live.With(apiVersion, "apiVersion"), nil
	}
	if applied := kubectl.LastApplied(live); applied.Str("apiVersion") == apiVersion {
		return applied.With(live["metadata"], "metadata"), nil
	}
	return nil, fmt.Errorf("%w: the live object is %s, and only the cluster can convert it to %s", ErrNotChecked, live.Str("apiVersion"), apiVersion)
}

func with(o object.Object, path object.Path, value any) object.Object {
	return object.With(map[string]any(o), path, value).(map[string]any)
}
