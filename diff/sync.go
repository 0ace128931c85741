package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/kubectl"
	"github.com/driftlens/driftlens/diff/internal/refusal"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// Outcome is the predicted result of syncing one object.
type Outcome struct {
	// Stored is what the server then holds. It is nil if the sync is refused or could not be predicted.
	Stored   object.Object
	Refusals []Refusal
	// Dropped lists the fields of the target that its Go type or CRD schema lacks, and that are lost in silence.
	Dropped []object.Path
	// Recreated is set where Force=true deletes the live object and makes a new one.
	Recreated bool
	// Err means that no prediction could be made. It is always an ErrNotChecked.
	Err error

	// invalid is set where the object got as far as validation, and failed it.
	invalid bool
}

// Sync predicts what the API server stores when Argo CD syncs a tracked target over live, which is nil for a creation.
func (a *App) Sync(target, live object.Object) Outcome {
	out := a.memos.outcomes.get(target, live, a.schemas.crd(target), func() Outcome { return a.sync(target, live) })
	out.Refusals, out.Dropped = slices.Clone(out.Refusals), slices.Clone(out.Dropped)
	return out
}

func (a *App) sync(target, live object.Object) (out Outcome) {
	defer func() {
		if value := recover(); value != nil {
			out = Outcome{Err: recovered(value)}
		}
	}()
	if refusals := a.unserved(target); refusals != nil {
		return Outcome{Refusals: refusals}
	}
	live, err := a.schemas.inVersionOf(target, live)
	if err != nil {
		return Outcome{Err: err}
	}
	server, err := a.endpoint(target, live)
	if err != nil {
		return Outcome{Err: err}
	}
	sent := target
	if live != nil && a.app.SyncOption(nil, "RespectIgnoreDifferences=true") {
		if sent, err = a.normalizer(target.Key()).respect(server.Kind, target, live); err != nil {
			return Outcome{Err: fmt.Errorf("%w: the ignored fields cannot be copied from the live object", ErrNotChecked)}
		}
	}
	if out = a.send(server, sent, live); out.Stored != nil {
		for _, path := range server.Unknown(target) {
			out.Dropped = append(out.Dropped, refusal.Named(path, target))
		}
	}
	return out
}

func (a *App) unserved(target object.Object) []Refusal {
	gvk, by := apiserver.GVK(target), fmt.Sprintf("Kubernetes 1.%d", a.minor)
	if crd := a.schemas.crd(target); crd != nil {
		if by = "its CRD"; apiserver.Version(crd, gvk.Version).Bool("served") {
			return nil
		}
	} else if !a.schemas.catalog.Unserved(gvk, a.minor) {
		return nil
	}
	return []Refusal{{refusal.NotServed, object.Field("apiVersion"), fmt.Sprintf("%s is not served as %s by %s", gvk.Kind, target.Str("apiVersion"), by)}}
}

// send picks the request that Argo CD makes.
func (a *App) send(server apiserver.Endpoint, target, live object.Object) Outcome {
	annotated := func(option string) bool {
		return target.Option(app.SyncOptions, option) || live.Option(app.SyncOptions, option)
	}
	// Argo CD reads Force=true from the object alone, and not from the Application's sync options.
	force := live != nil && annotated("Force=true")
	key := target.Key()
	switch {
	case a.app.SyncOption(nil, "Replace=true") || annotated("Replace=true"):
		// Argo CD spares these two, as everything in them would go too.
		if force && !key.IsCRD() && !key.Is("", "Namespace") {
			return recreate(server, target, apiserver.Endpoint.Put)
		}
		return request(server, target, live, apiserver.Endpoint.Put)
	case a.app.SyncOption(target, serverSideApply):
		return attempt(server, target, live, a.applyServerSide)
	case key.Group == "rbac.authorization.k8s.io" && live["roleRef"] != nil && rebinds(target, live):
		// Argo CD first runs kubectl auth reconcile, which makes a binding anew when its role changes.
		live = nil
	}
	out := attempt(server, target, live, kubectl.Apply)
	if force && out.invalid {
		return recreate(server, target, kubectl.Apply)
	}
	return out
}

func rebinds(target, live object.Object) bool {
	return target.Str("roleRef", "name") != live.Str("roleRef", "name") || target.Str("roleRef", "kind") != live.Str("roleRef", "kind")
}

func (a *App) applyServerSide(server apiserver.Endpoint, target, live object.Object) (object.Object, error) {
	if live != nil && !slices.Contains(a.app.Spec.SyncPolicy.SyncOptions, "ClientSideApplyMigration=false") {
		manager := cmp.Or(a.app.Annotations["argocd.argoproj.io/client-side-apply-migration-manager"], "kubectl-client-side-apply")
		var err error
		if live, err = kubectl.Migrate(live, manager); err != nil {
			return nil, err
		}
	}
	return kubectl.ApplyServerSide(server, target, live)
}

// verb is one way of writing target over live.
type verb func(server apiserver.Endpoint, target, live object.Object) (object.Object, error)

func recreate(server apiserver.Endpoint, target object.Object, create verb) Outcome {
	out := request(server, target, nil, create)
	out.Recreated = out.Stored != nil
	return out
}

// attempt is request for the verbs that merge, which depend on a record of what was applied before.
func attempt(server apiserver.Endpoint, target, live object.Object, merge verb) Outcome {
	if live == nil || len(live.List("metadata", "managedFields")) > 0 {
		return request(server, target, live, merge)
	}
	// The server keeps managedFields on every object, so these were left out of the snapshot.
	out := request(server, target, kubectl.WithOwners(server, live), merge)
	if !out.invalid || live.Annotation(object.LastApplied) != "" {
		return out
	}
	// Nothing says which live fields the sync would remove, and leftovers can clash with the target: two
	// handlers in one probe, say. Only what a replacement runs into as well is sure to be refused.
	replaced := request(server, target, live, apiserver.Endpoint.Put)
	sure := slices.DeleteFunc(out.Refusals, func(r Refusal) bool {
		return r.Reason != TooLarge && r.Reason != WrongType && !slices.ContainsFunc(replaced.Refusals, func(other Refusal) bool { return other.Field.Equal(r.Field) })
	})
	switch {
	case len(sure) > 0:
		return Outcome{Refusals: sure, invalid: true}
	case replaced.Stored != nil:
		return request(server, target, replaced.Stored, merge)
	}
	return Outcome{Err: fmt.Errorf("%w: the live object has neither managedFields nor a last-applied annotation", ErrNotChecked)}
}

func request(server apiserver.Endpoint, target, live object.Object, write verb) Outcome {
	stored, err := write(server, target, live)
	refused, ok := errors.AsType[*apiserver.Refused](err)
	switch {
	case ok:
		details := refusal.Request{Target: target, GoType: server.GoType(), Old: refused.Old, New: refused.New, Unknown: server.Unknown(target)}
		return Outcome{Refusals: explain(refused.Cause, details), invalid: apierrors.IsInvalid(refused.Cause)}
	case err != nil:
		return Outcome{Err: fmt.Errorf("%w: %w", ErrNotChecked, err)}
	}
	return Outcome{Stored: stored}
}
