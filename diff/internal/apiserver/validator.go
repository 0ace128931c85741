package apiserver

import (
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/driftlens/driftlens/internal/object"
)

// screened lets a valid object pass without the server's validator, which sets itself up anew for every value.
// That still judges each value with more to it than a type, once, and words every error.
type screened struct {
	validation.SchemaValidator
	catalog *Catalog
	schema  object.Object
}

// scalarAt is a value under a schema.
type scalarAt struct {
	schema *byte
	value  any
}

func (s screened) Validate(value any, options ...validation.ValidationOption) *validate.Result {
	if s.catalog.valid(s.schema, value) {
		return &validate.Result{}
	}
	return s.SchemaValidator.Validate(value, options...)
}

func (s screened) ValidateUpdate(value, old any, options ...validation.ValidationOption) *validate.Result {
	if s.catalog.valid(s.schema, value) {
		return &validate.Result{}
	}
	return s.SchemaValidator.ValidateUpdate(value, old, options...)
}

// valid reports whether a value is sure to meet a schema.
func (c *Catalog) valid(schema object.Object, value any) bool {
	plain := onlyShape(schema)
	switch v := value.(type) {
	case map[string]any:
		if plain && schema["type"] == "object" {
			return c.validFields(schema, v)
		}
	case []any:
		if items := schema.Map("items"); plain && schema["type"] == "array" && items != nil {
			return !slices.ContainsFunc(v, func(item any) bool { return !c.valid(items, item) })
		}
	case string, bool, int64, float64:
		if _, isText := v.(string); isText && plain && schema["type"] == "string" {
			return true
		}
		ok, _ := c.scalars.get(scalarAt{address(schema), v}, func() (bool, error) { return c.accepts(schema, v), nil })
		return ok
	default:
		return false
	}
	return c.accepts(schema, value)
}

func (c *Catalog) validFields(schema object.Object, fields map[string]any) bool {
	for name, item := range fields {
		inner := schema.Map("properties", name)
		if inner == nil {
			inner = schema.Map("additionalProperties")
		}
		if inner == nil && schema["additionalProperties"] != nil || inner != nil && !c.valid(inner, item) {
			return false
		}
	}
	return !slices.ContainsFunc(schema.Strings("required"), func(name string) bool { return fields[name] == nil })
}

// onlyShape reports whether a schema asks for no more than a type and its parts.
func onlyShape(schema object.Object) bool {
	for key := range schema {
		switch key {
		case "type", "properties", "additionalProperties", "items", "required", "description", "default", "nullable", preserveExtension,
			"x-kubernetes-map-type", "x-kubernetes-list-type", "x-kubernetes-list-map-keys", "x-kubernetes-validations":
		default:
			return false
		}
	}
	return true
}

func (c *Catalog) accepts(schema object.Object, value any) bool {
	parsed, err := c.schema(schema)
	if err != nil {
		return false
	}
	validator, err := parsed.validator()
	return err == nil && validator.Validate(value).IsValid()
}
