package apiserver

import (
	"errors"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/driftlens/driftlens/internal/object"
)

func (c *Catalog) custom(gvk schema.GroupVersionKind, crd, version object.Object) (*Kind, error) {
	parsed, err := c.schema(version.Map("schema", "openAPIV3Schema"))
	if err != nil {
		return nil, err
	}
	shape, err := structural.NewStructural(parsed.internal)
	if err != nil {
		return nil, err
	}
	// Pruning edits the defaults, which the cached schema shares.
	shape = shape.DeepCopy()
	if err := defaulting.PruneDefaults(shape); err != nil {
		return nil, err
	}
	validator, err := parsed.validator()
	if err != nil {
		return nil, err
	}
	var declared extv1.CustomResourceSubresources
	var sub apiextensions.CustomResourceSubresources
	if err := convert(version["subresources"], &declared); err != nil {
		return nil, err
	}
	if err := extv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources(&declared, &sub, nil); err != nil {
		return nil, err
	}
	k := c.untyped(gvk, shape, shape.ToKubeOpenAPI)
	if !c.longWay {
		validator = screened{validator, c, version.Map("schema", "openAPIV3Schema")}
	}
	k.strategy = customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), crd.Str("spec", "scope") != "Cluster",
		gvk, validator, nil, shape, sub.Status, sub.Scale, nil)
	return k, nil
}

// schemaless returns a kind that keeps every field. known describes what is known of it.
func (c *Catalog) schemaless(gvk schema.GroupVersionKind, known *spec.Schema) *Kind {
	shape := &structural.Structural{}
	shape.Type, shape.XPreserveUnknownFields = "object", true
	return c.untyped(gvk, shape, func() *spec.Schema { return known })
}

func (c *Catalog) untyped(gvk schema.GroupVersionKind, shape *structural.Structural, openAPI func() *spec.Schema) *Kind {
	codec := untypedCodec{gvk, shape}
	k := &Kind{gvk: gvk, codec: codec, catalog: c}
	k.describe(sync.OnceValue(func() models { return c.customModels(gvk, openAPI()) }))
	k.manager = sync.OnceValues(func() (*managedfields.FieldManager, error) {
		types, err := k.types()
		if err != nil {
			return nil, err
		}
		return managedfields.NewDefaultCRDFieldManager(types, codec, codec, codec, gvk, gvk.GroupVersion(), "", k.resetFields())
	})
	return k
}

// untypedCodec is the codec of a custom resource. It also stands in for a scheme, with a single version.
type untypedCodec struct {
	gvk   schema.GroupVersionKind
	shape *structural.Structural
}

func (c untypedCodec) empty() (runtime.Object, error) { return c.New(c.gvk) }

func (c untypedCodec) decode(o object.Object) (runtime.Object, error) {
	u := &unstructured.Unstructured{Object: o.Copy()}
	return u, c.coerce(u.Object)
}

func (c untypedCodec) encode(o runtime.Object) (object.Object, error) {
	stored := object.Object(o.(*unstructured.Unstructured).Object).Copy()
	return stored, c.coerce(stored)
}

// coerce fits an object to the schema, in place.
func (c untypedCodec) coerce(o map[string]any) error {
	// Only the server writes the owners, and passing them through their Go type would be most of the cost.
	metadata := object.Object(o).Map("metadata")
	owners := metadata["managedFields"]
	delete(metadata, "managedFields")
	pruning.Prune(o, c.shape, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(o, c.shape)
	if err := objectmeta.Coerce(nil, o, c.shape, true, false); err != nil {
		return err
	}
	if owners != nil {
		object.Object(o).Map("metadata")["managedFields"] = owners
	}
	defaulting.Default(o, c.shape)
	return nil
}

func (c untypedCodec) Default(o runtime.Object) {
	defaulting.Default(o.(*unstructured.Unstructured).Object, c.shape)
}

func (untypedCodec) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(gvk)
	return u, nil
}

func (untypedCodec) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (untypedCodec) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (untypedCodec) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}
