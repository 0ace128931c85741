package apiserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"reflect"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/driftlens/driftlens/internal/object"
)

// crdSchema is the schema of one version of a CRD. It is shared, and never edited.
type crdSchema struct {
	internal *apiextensions.JSONSchemaProps
	// stored is the schema after a round trip through its Go type.
	stored    func() (object.Object, error)
	validator func() (validation.SchemaValidator, error)
}

// digest identifies a schema by content.
func (c *Catalog) digest(schema object.Object) digest {
	sum, _ := c.digests.get(address(schema), func() (digest, error) {
		return sha256.Sum256([]byte(object.Text(schema))), nil
	})
	return sum
}

func (c *Catalog) schema(plain object.Object) (*crdSchema, error) {
	return c.schemas.get(c.digest(plain), func() (*crdSchema, error) {
		var versioned extv1.JSONSchemaProps
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(plain, &versioned); err != nil {
			return nil, errors.New("one of its keywords has the wrong type")
		}
		s := &crdSchema{internal: &apiextensions.JSONSchemaProps{}}
		s.validator = sync.OnceValues(func() (validation.SchemaValidator, error) {
			validator, _, err := validation.NewSchemaValidator(s.internal)
			return validator, err
		})
		s.stored = sync.OnceValues(func() (object.Object, error) {
			stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&versioned)
			if object.Equal(plain, stored) {
				// Later comparisons with the render then end at the first pointer.
				return plain, err
			}
			return stored, err
		})
		return s, extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, s.internal, nil)
	})
}

// slimCRD serves one request for a CRD with a short stand-in for each schema. Schemas run to a megabyte, and the
// server copies and converts an object a dozen times. They lie in a list that is replaced whole, so merging cannot
// tell; validation, which can, gets the real ones.
type slimCRD struct {
	rest.RESTCreateUpdateStrategy
	catalog *Catalog
	// full holds the schemas by the title of their stand-ins.
	full map[string]object.Object
}

// editSchemas returns the CRD with the schema of each version replaced.
func editSchemas(crd object.Object, edit func(schema object.Object) object.Object) object.Object {
	for i, version := range crd.Maps("spec", "versions") {
		if schema := version.Map("schema", "openAPIV3Schema"); schema != nil {
			path := object.Field("spec", "versions").Index(i).Child("schema", "openAPIV3Schema")
			crd = object.With(map[string]any(crd), path, map[string]any(edit(schema))).(map[string]any)
		}
	}
	return crd
}

// deflate puts the stand-ins in. A schema that does not decode stays, for the server to refuse.
func (s *slimCRD) deflate(crd object.Object, rendered bool) object.Object {
	return editSchemas(crd, func(schema object.Object) object.Object {
		if rendered {
			parsed, err := s.catalog.schema(schema)
			if err != nil {
				return schema
			}
			stored, err := parsed.stored()
			if err != nil {
				return schema
			}
			schema = stored
		}
		sum := s.catalog.digest(schema)
		title := hex.EncodeToString(sum[:])
		s.full[title] = schema
		return object.Object{"type": "object", "title": title}
	})
}

func (s *slimCRD) inflate(crd object.Object) object.Object {
	return editSchemas(crd, func(schema object.Object) object.Object {
		if full, ok := s.full[schema.Str("title")]; ok {
			return full
		}
		return schema
	})
}

func (s *slimCRD) inflateTyped(o runtime.Object) runtime.Object {
	crd := o.DeepCopyObject().(*apiextensions.CustomResourceDefinition)
	holders := []*apiextensions.CustomResourceValidation{crd.Spec.Validation}
	for _, version := range crd.Spec.Versions {
		holders = append(holders, version.Schema)
	}
	for _, holder := range holders {
		if holder == nil || holder.OpenAPIV3Schema == nil {
			continue
		}
		if full, ok := s.full[holder.OpenAPIV3Schema.Title]; ok {
			if parsed, err := s.catalog.schema(full); err == nil {
				holder.OpenAPIV3Schema = parsed.internal
			}
		}
	}
	return crd
}

func (s *slimCRD) Validate(ctx context.Context, obj runtime.Object) fieldErrors {
	crd := obj.(*apiextensions.CustomResourceDefinition)
	key := sha256.Sum256([]byte(object.Text([]any{crd.Name, crd.Labels, crd.Annotations, crd.Finalizers, crd.Spec})))
	errs, _ := s.catalog.validated.get(key, func() (fieldErrors, error) {
		return s.RESTCreateUpdateStrategy.Validate(ctx, s.inflateTyped(obj)), nil
	})
	return errs[:len(errs):len(errs)]
}

func (s *slimCRD) ValidateUpdate(ctx context.Context, obj, old runtime.Object) fieldErrors {
	// A spec that the server holds has passed, and the metadata is checked for every kind.
	if reflect.DeepEqual(obj.(*apiextensions.CustomResourceDefinition).Spec, old.(*apiextensions.CustomResourceDefinition).Spec) {
		return nil
	}
	return s.RESTCreateUpdateStrategy.ValidateUpdate(ctx, s.inflateTyped(obj), s.inflateTyped(old))
}
