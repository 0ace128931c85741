package diff

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/kubectl"
	"github.com/driftlens/driftlens/diff/internal/refusal"
	"github.com/driftlens/driftlens/internal/object"
)

// DryRun asks the server of UseDryRun about a sync that is predicted to pass, and returns what only that server knows
// against it: admission, quotas and its own version's rules. An error means that the server gave no verdict.
func (a *App) DryRun(target, live object.Object) ([]Refusal, error) {
	if a.dryRun == nil || target.Key().IsSecret() {
		return nil, nil
	}
	_, err := a.dryRun(target)
	refusals := serverRefusals(err, target)
	if len(refusals) == 0 {
		return nil, err
	}
	// A dry run is a plain server-side apply. That is stricter than a client-side one, keeps the fields that one of those
	// would remove, and writes what a sync leaves alone or makes anew.
	foreseen, strict := a.applyRefusals(target, live), a.app.SyncOption(target, serverSideApply)
	return slices.DeleteFunc(refusals, func(r Refusal) bool {
		return !strict && r.Reason != Invalid && r.Reason != Immutable ||
			slices.ContainsFunc(foreseen, func(other Refusal) bool { return other.Field.Overlaps(r.Field) })
	}), nil
}

// applyRefusals predicts what a plain server-side apply is refused for, as far as that can be told.
func (a *App) applyRefusals(target, live object.Object) []Refusal {
	defer func() { _ = recover() }() // The object is malformed, which its sync reports.
	live, err := a.schemas.inVersionOf(target, live)
	if err != nil {
		return nil
	}
	server, err := a.endpoint(target, live)
	if err != nil {
		return nil
	}
	return attempt(server, target, live, apiserver.Endpoint.Apply).Refusals
}

// dryRunApply answers for the server in the server-side mode.
func (a *App) dryRunApply(server apiserver.Endpoint, target, live object.Object) (object.Object, error) {
	if a.dryRun != nil && !target.Key().IsSecret() {
		result, err := a.dryRun(target)
		if refusals := serverRefusals(err, target); len(refusals) > 0 {
			return nil, refusedError(refusals)
		} else if err != nil {
			return nil, fmt.Errorf("%w: the dry run failed: %w", ErrNotChecked, err)
		}
		return result, nil
	}
	outcome := attempt(server, target, live, apiserver.Endpoint.Apply)
	if len(outcome.Refusals) > 0 {
		return nil, refusedError(outcome.Refusals)
	} else if outcome.Err != nil {
		return nil, outcome.Err
	}
	return withAdmission(outcome.Stored, target, live), nil
}

// withAdmission repeats in a predicted dry run what admission webhooks did at the last sync. A value that only
// Argo CD ever wrote, and that is not the one it applied, was changed on its way in.
func withAdmission(predicted, target, live object.Object) object.Object {
	applied := kubectl.LastApplied(live)
	if applied == nil {
		return predicted
	}
	for _, field := range ownedByArgoCDAlone(live) {
		field = refusal.Named(field, live)
		if sent, ok := applied.At(field).(string); ok && sent == target.At(field) && sent == predicted.At(field) && sent != live.At(field) {
			predicted = with(predicted, field, live.At(field))
		}
	}
	return predicted
}
