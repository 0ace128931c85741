package kubectl

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// ApplyServerSide is a forced server-side apply. As kubectl does, it then takes over the fields of whoever
// applied client-side before, and applies again so that those which left the render are removed.
func ApplyServerSide(server apiserver.Endpoint, target, live object.Object) (object.Object, error) {
	stored, err := server.Apply(target, live)
	if err != nil || stored.Annotation(object.LastApplied) == "" {
		return stored, err
	}
	annotation := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations", object.LastApplied))
	var managers []string
	for _, entry := range csaupgrade.FindFieldsOwners(owners(stored).GetManagedFields(), metav1.ManagedFieldsOperationUpdate, annotation) {
		managers = append(managers, entry.Manager)
	}
	if len(managers) == 0 {
		return stored, nil
	}
	migrated, err := Migrate(stored, managers...)
	if err != nil {
		return nil, err
	}
	again, err := server.Apply(target, migrated)
	if _, refused := errors.AsType[*apiserver.Refused](err); refused {
		// kubectl only warns when the second apply fails.
		return migrated, nil
	}
	return again, err
}

// Migrate hands the fields that the managers wrote client-side to Argo CD's server-side manager.
func Migrate(live object.Object, managers ...string) (object.Object, error) {
	if !slices.ContainsFunc(live.Maps("metadata", "managedFields"), func(entry object.Object) bool {
		return slices.Contains(managers, entry.Str("manager")) && entry.Str("operation") == string(metav1.ManagedFieldsOperationUpdate)
	}) {
		return live, nil
	}
	u := owners(live)
	for _, manager := range managers {
		if err := csaupgrade.UpgradeManagedFields(u, sets.New(manager), apiserver.Manager); err != nil {
			return nil, errors.New("the live object's managedFields cannot be read")
		}
	}
	return live.With(object.Object(u.Object).Get("metadata", "managedFields"), "metadata", "managedFields"), nil
}

// owners returns an object that holds nothing but a copy of o's managedFields.
func owners(o object.Object) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: object.Object{}.With(object.CopyValue(o.Get("metadata", "managedFields")), "metadata", "managedFields")}
}

// WithOwners gives a live object that lacks managedFields those that creating it from its last-applied would have left.
func WithOwners(server apiserver.Endpoint, live object.Object) object.Object {
	text := live.Annotation(object.LastApplied)
	if text == "" {
		return live
	}
	applied := LastApplied(live)
	if applied.Str("apiVersion") != live.Str("apiVersion") {
		applied = object.Object{"apiVersion": live["apiVersion"], "kind": live["kind"]}
	}
	return live.With(server.Owners(applied.With(text, "metadata", "annotations", object.LastApplied)), "metadata", "managedFields")
}
