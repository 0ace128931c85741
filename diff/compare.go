package diff

import (
	"errors"
	"slices"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/refusal"
	"github.com/driftlens/driftlens/internal/object"
)

// Comparison is Argo CD's view of one object.
type Comparison struct {
	OutOfSync bool
	// Changes lead from live to what Argo CD expects a sync to leave. There is at least one when OutOfSync is set.
	Changes []object.Change
	// Hidden are the differences that an ignore rule of the Application or of argocd-cm hides.
	Hidden []object.Change
	// Err means that the diff itself fails, which Argo CD shows as Unknown, unless it is an ErrNotChecked.
	Err error
	// Refusals holds the fields behind Err, where it has any.
	Refusals []Refusal
}

// Compare diffs a tracked target against its live object.
func (a *App) Compare(target, live object.Object) Comparison {
	c := a.memos.comparisons.get(target, withoutTimes(live), a.schemas.crd(target), func() Comparison { return a.compare(target, live) })
	c.Changes, c.Hidden, c.Refusals = slices.Clone(c.Changes), slices.Clone(c.Hidden), slices.Clone(c.Refusals)
	return c
}

func (a *App) compare(target, live object.Object) (c Comparison) {
	defer func() {
		if value := recover(); value != nil {
			c = Comparison{Err: recovered(value)}
		}
	}()
	live, err := a.schemas.inVersionOf(target, live)
	if err != nil {
		return Comparison{Err: err}
	}
	live = a.migrateTracking(target, live)
	n := a.normalizer(target.Key())
	changes, err := a.changes(target, live, n)
	if failure, ok := errors.AsType[refusedError](err); ok {
		return Comparison{Err: err, Refusals: failure}
	}
	c = Comparison{OutOfSync: len(changes) > 0, Changes: changes, Err: err}
	if err == nil && a.mayHide(n, target, live) {
		// Without its rules the diff may well fail; then nothing is known to be hidden.
		all, _ := a.changes(target, live, n.withoutRules())
		c.Hidden = missingFrom(changes, all)
	}
	return c
}

func (a *App) changes(target, live object.Object, n normalizer) ([]object.Change, error) {
	server, err := a.endpoint(target, live)
	if err != nil {
		return nil, err
	}
	run := engineRun{mode: a.mode(target), kind: server.Kind, normalizer: n, aggregated: a.settings.compare.IgnoreAggregatedRoles,
		longWay: a.schemas.catalog.LongWay()}
	whole := live
	if target, live, err = n.withoutManaged(server.Kind, target, live); err != nil {
		return nil, err
	}
	sides := []*object.Object{&target, &live}
	switch run.mode {
	case threeWay:
		// They pass through this mode untouched, at a cost.
		live = live.With(nil, "metadata", "managedFields")
	case serverSide:
		if run.dryRun, err = a.dryRunApply(server, canonical(target), whole); err != nil {
			return nil, err
		}
		sides = append(sides, &run.dryRun)
	}
	if target.Key().IsCRD() && (run.mode != threeWay || live.Annotation(object.LastApplied) == "") && !n.readsValues() {
		withoutCommonSchema(sides...)
	}
	before, after, err := run.diff(target, live)
	if err != nil {
		// A cluster returns no field that its schema lacks, so live comes from one with another schema than ours.
		for _, side := range sides[1:] {
			*side = withoutFields(*side, server.Unknown(*side))
		}
		before, after, err = run.diff(target, live)
	}
	if err != nil {
		return nil, diffFailure(err, server, target)
	}
	return visibleChanges(before, after), nil
}

func withoutFields(o object.Object, fields []object.Path) object.Object {
	for _, field := range fields {
		o = object.Without(map[string]any(o), field).(map[string]any)
	}
	return o
}

// readsValues reports whether a rule may depend on any part of the object.
func (n normalizer) readsValues() bool {
	for _, rule := range n.rules {
		if len(rule.JQPathExpressions) > 0 {
			return true
		}
	}
	return false
}

// diffFailure words an error of the engine, whose own text quotes field values.
func diffFailure(err error, server apiserver.Endpoint, target object.Object) error {
	request := refusal.Request{Target: target, GoType: server.GoType(), Unknown: server.Unknown(target)}
	if refusals := exported(request.Explain(err)); len(refusals) > 0 {
		return refusedError(refusals)
	}
	return errors.New("the rendered object cannot be merged into the live one")
}

// visibleChanges lists the differences that are not the server's or kubectl's own bookkeeping.
func visibleChanges(before, after object.Object) []object.Change {
	tidy := func(o object.Object) object.Object {
		o = o.With(nil, "metadata", "managedFields").With(nil, "metadata", "resourceVersion")
		o = o.With(nil, "metadata", "annotations", object.LastApplied)
		if rest := o.Map("metadata", "annotations"); rest != nil && len(rest) == 0 {
			return o.With(nil, "metadata", "annotations")
		}
		return o
	}
	if before == nil {
		return nil
	}
	before, after = tidy(before), tidy(after)
	if changes := object.Changes(before, after); len(changes) > 0 {
		return changes
	}
	return object.StrictChanges(before, after)
}

// missingFrom returns the changes of all that do not show in visible.
func missingFrom(visible, all []object.Change) []object.Change {
	return slices.DeleteFunc(all, func(change object.Change) bool {
		return slices.ContainsFunc(visible, func(other object.Change) bool {
			return other.Path.Equal(change.Path) || other.Path.Under(change.Path) && !change.Reordered
		})
	})
}

// Between compares two renders of one object. hidden holds the differences that ignore rules cover.
func (a *App) Between(base, head object.Object) (changes, hidden []object.Change) {
	if object.Equal(base, head) {
		return nil, nil
	}
	if base == nil || head == nil {
		return object.Changes(base, head), nil
	}
	n := a.normalizer(head.Key())
	before, after := canonical(base), canonical(head)
	between := func(n normalizer) []object.Change {
		changes := object.Changes(n.apply(before), n.apply(after))
		if head.Key().IsSecret() {
			return changes
		}
		// A side with an unknown field is not normalised, which would make a quantity differ from itself.
		return slices.DeleteFunc(changes, func(change object.Change) bool {
			raw := head.At(change.Path)
			return raw != nil && object.Equal(base.At(change.Path), raw)
		})
	}
	changes = between(n)
	if len(n.rules) > 0 {
		hidden = missingFrom(changes, between(n.withoutRules()))
	}
	return changes, hidden
}
