package diff

import (
	"slices"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// CRDChange sums up what a change to a CRD means for its custom resources.
type CRDChange struct {
	VersionsAdded, VersionsRemoved, NoLongerServed []string
	// OldStorage and NewStorage are set only where the storage version changes.
	OldStorage, NewStorage string
	// The fields are those of the versions that both CRDs have. Of a subtree, only the top is listed.
	Added, Removed, Retyped, Required []CRDField
	// Descriptions counts the fields of which only the description changes.
	Descriptions int
	// Other counts the fields that change in some other way, such as a default or a pattern.
	Other int
}

// CRDField is a field of one version. An Item step stands for every item of a list, and the key "*" for every key of a map.
type CRDField struct {
	Version string
	Path    object.Path
}

// SummariseCRD compares two CRDs, either of which may be nil.
func SummariseCRD(before, after object.Object) CRDChange {
	var c CRDChange
	for _, version := range after.Maps("spec", "versions") {
		name := version.Str("name")
		old := apiserver.Version(before, name)
		if old == nil {
			c.VersionsAdded = append(c.VersionsAdded, name)
			continue
		}
		if old.Bool("served") && !version.Bool("served") {
			c.NoLongerServed = append(c.NoLongerServed, name)
		}
		c.compare(CRDField{Version: name}, old.Map("schema", "openAPIV3Schema"), version.Map("schema", "openAPIV3Schema"))
	}
	for _, version := range before.Maps("spec", "versions") {
		if apiserver.Version(after, version.Str("name")) == nil {
			c.VersionsRemoved = append(c.VersionsRemoved, version.Str("name"))
		}
	}
	if before == nil || after == nil {
		return c
	}
	if from, to := storageVersion(before), storageVersion(after); from != to {
		c.OldStorage, c.NewStorage = from, to
	}
	return c
}

func storageVersion(crd object.Object) string {
	for _, version := range crd.Maps("spec", "versions") {
		if version.Bool("storage") {
			return version.Str("name")
		}
	}
	return ""
}

func (f CRDField) child(key string) CRDField { return CRDField{f.Version, f.Path.Child(key)} }

func (c *CRDChange) compare(field CRDField, before, after object.Object) {
	const preserves = "x-kubernetes-preserve-unknown-fields"
	if object.Equal(before, after) {
		return
	}
	if before.Str("type") != after.Str("type") || before.Bool("x-kubernetes-int-or-string") != after.Bool("x-kubernetes-int-or-string") {
		c.Retyped = append(c.Retyped, field)
		return
	}
	for _, name := range after.Strings("required") {
		// A default fills the field in before it is missed.
		if !slices.Contains(before.Strings("required"), name) && after.Get("properties", name, "default") == nil {
			c.Required = append(c.Required, field.child(name))
		}
	}
	for _, name := range object.SortedKeys(after.Map("properties")) {
		if old := before.Map("properties", name); old == nil {
			c.Added = append(c.Added, field.child(name))
		} else {
			c.compare(field.child(name), old, after.Map("properties", name))
		}
	}
	for _, name := range object.SortedKeys(before.Map("properties")) {
		if after.Map("properties", name) == nil && !after.Bool(preserves) && after["additionalProperties"] == nil {
			c.Removed = append(c.Removed, field.child(name))
		}
	}
	c.compare(CRDField{field.Version, field.Path.Index(0)}, before.Map("items"), after.Map("items"))
	c.compare(field.child("*"), before.Map("additionalProperties"), after.Map("additionalProperties"))
	if !object.Equal(constraints(before), constraints(after)) {
		c.Other++
	} else if before.Str("description") != after.Str("description") {
		c.Descriptions++
	}
}

func constraints(schema object.Object) object.Object {
	for _, key := range []string{"description", "properties", "items", "additionalProperties", "required"} {
		schema = schema.With(nil, key)
	}
	return schema
}
