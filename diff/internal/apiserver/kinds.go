// Package apiserver predicts what a Kubernetes API server stores, by running its own code without its storage.
package apiserver

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"sync"

	extinstall "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/install"
	extopenapi "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apiserver/pkg/registry/rest"
	aggregatorinstall "k8s.io/kube-aggregator/pkg/apis/apiregistration/install"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	"k8s.io/kubernetes/pkg/generated/openapi"

	// The engine's scheme package installs the built-in groups, with their defaults and conversions.
	_ "github.com/argoproj/gitops-engine/pkg/utils/kube/scheme"

	"github.com/driftlens/driftlens/internal/object"
)

// Kind is the server's endpoint for one version of one kind. It is safe for concurrent use.
type Kind struct {
	gvk   schema.GroupVersionKind
	codec codec
	// strategy is nil where only the metadata is validated.
	strategy rest.RESTCreateUpdateStrategy
	// goType is nil for a custom resource.
	goType  reflect.Type
	catalog *Catalog

	types   func() (managedfields.TypeConverter, error)
	parser  func() (*managedfields.GvkParser, error)
	manager func() (*managedfields.FieldManager, error)
}

// GoType returns the struct of a built-in kind, and nil for any other.
func (k *Kind) GoType() reflect.Type { return k.goType }

// Parser returns the kind's types as Argo CD learns them from a cluster.
func (k *Kind) Parser() (*managedfields.GvkParser, error) { return k.parser() }

// Catalog builds kinds on first use and keeps them. It is safe for concurrent use.
type Catalog struct {
	definitions func() map[string]common.OpenAPIDefinition
	// metadata holds far fewer definitions, among them all that a custom resource refers to.
	metadata func() map[string]common.OpenAPIDefinition
	// extensions holds the built-in kinds that the main scheme lacks.
	extensions func() *runtime.Scheme
	longWay    bool

	kinds     memo[kindKey, *Kind]
	digests   memo[*byte, digest]
	schemas   memo[digest, *crdSchema]
	validated memo[digest, fieldErrors]
	narrowed  memo[*byte, *narrowed]
	scalars   memo[scalarAt, bool]
}

type digest [sha256.Size]byte

type kindKey struct {
	gvk schema.GroupVersionKind
	// schema and options tell the CRDs of one kind apart.
	schema  digest
	options string
}

// NewCatalog returns an empty catalog.
func NewCatalog() *Catalog {
	return &Catalog{definitions: lazyDefinitions(openapi.GetOpenAPIDefinitions), metadata: lazyDefinitions(extopenapi.GetOpenAPIDefinitions),
		extensions: sync.OnceValue(extensionScheme)}
}

// NewLongWayCatalog returns a catalog that takes no shortcuts, to hold those against.
func NewLongWayCatalog() *Catalog {
	c := NewCatalog()
	c.longWay, c.metadata = true, c.definitions
	return c
}

// LongWay reports whether the catalog takes no shortcuts.
func (c *Catalog) LongWay() bool { return c.longWay }

func extensionScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	extinstall.Install(scheme)
	aggregatorinstall.Install(scheme)
	return scheme
}

// GVK returns an object's group, version and kind.
func GVK(o object.Object) schema.GroupVersionKind {
	group, version := o.GroupVersion()
	return schema.GroupVersionKind{Group: group, Version: version, Kind: o.Kind()}
}

func (c *Catalog) schemeOf(gvk schema.GroupVersionKind) *runtime.Scheme {
	scheme := legacyscheme.Scheme
	if slices.Contains([]string{"apiextensions.k8s.io", "apiregistration.k8s.io"}, gvk.Group) {
		scheme = c.extensions()
	}
	if gvk.Version == runtime.APIVersionInternal || !scheme.Recognizes(gvk) {
		return nil
	}
	return scheme
}

// GoType returns the struct of a built-in kind, and nil for any other.
func (c *Catalog) GoType(gvk schema.GroupVersionKind) reflect.Type {
	if scheme := c.schemeOf(gvk); scheme != nil {
		return scheme.AllKnownTypes()[gvk]
	}
	return nil
}

// Kind returns the endpoint for a kind. crd is nil for a built-in kind, and for one whose CRD is not at hand.
func (c *Catalog) Kind(gvk schema.GroupVersionKind, crd object.Object) (*Kind, error) {
	if scheme := c.schemeOf(gvk); scheme != nil {
		return c.kinds.get(kindKey{gvk: gvk}, func() (*Kind, error) { return c.builtIn(gvk, scheme), nil })
	}
	version := Version(crd, gvk.Version)
	if version.Map("schema", "openAPIV3Schema") == nil {
		return c.kinds.get(kindKey{gvk: gvk}, func() (*Kind, error) { return c.schemaless(gvk, freeForm()), nil })
	}
	return c.customKind(gvk, crd, version)
}

func (c *Catalog) customKind(gvk schema.GroupVersionKind, crd, version object.Object) (*Kind, error) {
	key := kindKey{gvk, c.digest(version.Map("schema", "openAPIV3Schema")), object.Text([]any{crd.Get("spec", "scope"), version["subresources"]})}
	return c.kinds.get(key, func() (*Kind, error) {
		k, err := c.custom(gvk, crd, version)
		if err != nil {
			return nil, fmt.Errorf("the CRD %s has an invalid schema: %w", crd.Name(), err)
		}
		return k, nil
	})
}

// Version returns a CRD's entry for a version, or nil.
func Version(crd object.Object, name string) object.Object {
	for _, version := range crd.Maps("spec", "versions") {
		if version.Str("name") == name {
			return version
		}
	}
	return nil
}

// memo computes each key's value once, without making other keys wait.
type memo[K comparable, V any] struct{ entries sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	entry, ok := m.entries.Load(key)
	if !ok {
		entry, _ = m.entries.LoadOrStore(key, sync.OnceValues(compute))
	}
	return entry.(func() (V, error))()
}
