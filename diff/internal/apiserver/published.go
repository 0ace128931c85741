package apiserver

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/util/proto"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/driftlens/driftlens/internal/object"
)

// published is one kind in OpenAPI v2, which is what Argo CD reads. Building it directly saves printing and
// parsing a document; as references cannot be made that way, they are written out in place.
type published struct{ root proto.Schema }

func (p published) LookupModel(string) proto.Schema { return p.root }
func (published) ListModels() []string              { return []string{"root"} }

func publish(m models) published { return published{m.publish(m.schemas[m.root], m.custom, nil)} }

// publish loses what a cluster loses when it publishes a CRD as v2: defaults, and the shape of nullable and
// free-form fields. within names the types that are being written out.
func (m models) publish(s *spec.Schema, custom bool, within []string) proto.Schema {
	if ref := s.Ref.String(); ref != "" {
		return m.resolve(s, strings.TrimPrefix(ref, refPrefix), within)
	}
	base := proto.BaseSchema{Extensions: s.Extensions}
	if _, ok := s.Extensions["x-kubernetes-unions"]; ok {
		base.Extensions = maps.Clone(s.Extensions)
		delete(base.Extensions, "x-kubernetes-unions")
	}
	if !custom {
		base.Default = s.Default
	}
	preserves, _ := s.Extensions.GetBool(preserveExtension)
	switch {
	case len(s.Type) != 1 || custom && s.Nullable:
		return &proto.Arbitrary{BaseSchema: base}
	case s.Type[0] == "array" && (preserves || s.Items == nil || s.Items.Schema == nil):
		return &proto.Arbitrary{BaseSchema: base}
	case s.Type[0] == "array":
		return &proto.Array{BaseSchema: base, SubType: m.publish(s.Items.Schema, custom, within)}
	case s.Type[0] != "object":
		return &proto.Primitive{BaseSchema: base, Type: s.Type[0], Format: s.Format}
	case len(s.Properties) > 0 && (!preserves || s.Extensions[gvkExtension] != nil || s.Extensions[inferredExtension] != nil):
		kind := &proto.Kind{BaseSchema: base, Fields: make(map[string]proto.Schema, len(s.Properties)), FieldOrder: object.SortedKeys(s.Properties)}
		for name, property := range s.Properties {
			kind.Fields[name] = m.publish(&property, custom, within)
		}
		return kind
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return &proto.Map{BaseSchema: base, SubType: m.publish(s.AdditionalProperties.Schema, custom, within)}
	}
	return &proto.Map{BaseSchema: base, SubType: &proto.Arbitrary{}}
}

func (m models) resolve(field *spec.Schema, name string, within []string) proto.Schema {
	switch {
	case name == resource.Quantity{}.OpenAPIModelName():
		return &proto.Primitive{Type: proto.String, Format: "int-or-string"}
	// Only a CRD's schema refers to itself, and it lies in a list that is replaced whole.
	case m.schemas[name] == nil || slices.Contains(within, name):
		return &proto.Arbitrary{}
	}
	target := *m.schemas[name]
	if v2, ok := target.Extensions[common.ExtensionV2Schema].(spec.Schema); ok {
		target = v2
	}
	if mapType, ok := field.Extensions["x-kubernetes-map-type"]; ok {
		target.Extensions = maps.Clone(target.Extensions)
		target.AddExtension("x-kubernetes-map-type", mapType)
	}
	target.Default = field.Default
	return m.publish(&target, false, append(within, name))
}
