package apiserver

import (
	"maps"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

const (
	gvkExtension      = "x-kubernetes-group-version-kind"
	preserveExtension = "x-kubernetes-preserve-unknown-fields"
	refPrefix         = "#/definitions/"
	// Untyped prefixes a second name of each kind, which a Parser knows and no Go scheme does.
	Untyped = "Untyped"
)

// models holds the OpenAPI schemas of one kind and of the types that it refers to.
type models struct {
	schemas map[string]*spec.Schema
	root    string
	gvk     schema.GroupVersionKind
	custom  bool
}

func reference(name string) spec.Ref { return spec.MustCreateRef(refPrefix + name) }

func lazyDefinitions(all common.GetOpenAPIDefinitions) func() map[string]common.OpenAPIDefinition {
	return sync.OnceValue(func() map[string]common.OpenAPIDefinition {
		// Parsing a reference is most of the cost, and the same few come up again and again.
		refs := map[string]spec.Ref{}
		return all(func(name string) spec.Ref {
			if _, ok := refs[name]; !ok {
				refs[name] = reference(name)
			}
			return refs[name]
		})
	})
}

func addClosure(into map[string]*spec.Schema, from map[string]common.OpenAPIDefinition, name string) {
	definition, ok := from[name]
	if !ok || into[name] != nil {
		return
	}
	into[name] = &definition.Schema
	for _, dependency := range definition.Dependencies {
		addClosure(into, from, dependency)
	}
}

func (c *Catalog) builtInModels(gvk schema.GroupVersionKind, goType reflect.Type) models {
	m := models{schemas: map[string]*spec.Schema{}, gvk: gvk}
	if named, ok := reflect.New(goType).Interface().(interface{ OpenAPIModelName() string }); ok {
		m.root = named.OpenAPIModelName()
	}
	if addClosure(m.schemas, c.definitions(), m.root); m.schemas[m.root] == nil {
		return c.customModels(gvk, freeForm())
	}
	m.setRoot(*m.schemas[m.root])
	return m
}

func (c *Catalog) customModels(gvk schema.GroupVersionKind, root *spec.Schema) models {
	m := models{schemas: map[string]*spec.Schema{}, root: "custom", gvk: gvk, custom: true}
	addClosure(m.schemas, c.metadata(), metav1.ObjectMeta{}.OpenAPIModelName())
	resource, _ := withResourceFields(*root, true)
	m.setRoot(resource)
	return m
}

func (m models) setRoot(root spec.Schema) {
	root.Extensions = maps.Clone(root.Extensions)
	root.AddExtension(gvkExtension, []any{
		map[any]any{"group": m.gvk.Group, "version": m.gvk.Version, "kind": m.gvk.Kind},
		map[any]any{"group": m.gvk.Group, "version": m.gvk.Version, "kind": Untyped + m.gvk.Kind},
	})
	m.schemas[m.root] = &root
}

func freeForm() *spec.Schema {
	s := new(spec.Schema).Typed("object", "")
	s.AddExtension(preserveExtension, true)
	return s
}

// withResourceFields adds apiVersion, kind and metadata to the root and to embedded resources. It copies what it changes.
func withResourceFields(s spec.Schema, root bool) (out spec.Schema, changed bool) {
	set := func(name string, property spec.Schema) {
		if !changed {
			s.Properties, changed = maps.Clone(s.Properties), true
		}
		s.SetProperty(name, property)
	}
	for name, property := range s.Properties {
		if property, ok := withResourceFields(property, false); ok {
			set(name, property)
		}
	}
	if embedded, _ := s.Extensions.GetBool("x-kubernetes-embedded-resource"); embedded || root {
		set("apiVersion", *spec.StringProperty())
		set("kind", *spec.StringProperty())
		set("metadata", *spec.RefSchema(refPrefix + metav1.ObjectMeta{}.OpenAPIModelName()))
	}
	if s.Items != nil && s.Items.Schema != nil {
		if item, ok := withResourceFields(*s.Items.Schema, false); ok {
			s.Items, changed = &spec.SchemaOrArray{Schema: &item}, true
		}
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		if item, ok := withResourceFields(*s.AdditionalProperties.Schema, false); ok {
			s.AdditionalProperties, changed = &spec.SchemaOrBool{Allows: true, Schema: &item}, true
		}
	}
	return s, changed
}

func (k *Kind) describe(get func() models) {
	k.types = sync.OnceValues(func() (managedfields.TypeConverter, error) {
		return managedfields.NewTypeConverter(get().schemas, false)
	})
	k.parser = sync.OnceValues(func() (*managedfields.GvkParser, error) {
		return managedfields.NewGVKParser(publish(get()), false)
	})
}
