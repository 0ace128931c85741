package apiserver

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type fieldErrors = field.ErrorList

// metadataOnly is the strategy of a kind whose own rules are not known. The checks that all kinds share still run.
type metadataOnly struct{ namespaced bool }

func (s metadataOnly) NamespaceScoped() bool                 { return s.namespaced }
func (metadataOnly) Recognizes(schema.GroupVersionKind) bool { return true }
func (metadataOnly) GenerateName(base string) string         { return base }

func (metadataOnly) ObjectKinds(o runtime.Object) ([]schema.GroupVersionKind, bool, error) {
	return []schema.GroupVersionKind{o.GetObjectKind().GroupVersionKind()}, false, nil
}

func (metadataOnly) AllowCreateOnUpdate(context.Context) bool                          { return false }
func (metadataOnly) AllowUnconditionalUpdate(context.Context) bool                     { return true }
func (metadataOnly) Canonicalize(runtime.Object)                                       {}
func (metadataOnly) PrepareForCreate(context.Context, runtime.Object)                  {}
func (metadataOnly) PrepareForUpdate(_ context.Context, _, _ runtime.Object)           {}
func (metadataOnly) Validate(context.Context, runtime.Object) fieldErrors              { return nil }
func (metadataOnly) WarningsOnCreate(context.Context, runtime.Object) []string         { return nil }
func (metadataOnly) ValidateUpdate(_ context.Context, _, _ runtime.Object) fieldErrors { return nil }
func (metadataOnly) WarningsOnUpdate(_ context.Context, _, _ runtime.Object) []string  { return nil }
