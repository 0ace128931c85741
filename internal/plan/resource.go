package plan

import (
	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// Resource is one object through a sync. Objects that do not apply are nil.
type Resource struct {
	Key object.Key
	// Head and Base are its renders, and Target is Head with Argo CD's tracking.
	Head, Base *rendered.Object
	Target     object.Object
	// IsHook is set for a hook, which has no sync status. Phase is empty for one that Argo CD never runs.
	IsHook bool
	Phase  string
	// Covered is set where live state tells whether the object exists. Unknown secrets in Live are filled in from the render.
	Covered bool
	Live    object.Object
	// Foreign is set where Live is not this app's, so that its content may not be shown.
	Foreign bool
	// Before is what a sync starts from: Live where that is covered, and else base as the server would hold it.
	Before object.Object
	// Changes and Hidden lead from base to head.
	Changes, Hidden []object.Change
	// Pending compares Target with Before.
	Pending diff.Comparison
	// Outcome is the predicted sync, and Settled compares Target with what it stores.
	Outcome diff.Outcome
	Settled diff.Comparison
}

// Now returns the object as head renders it, or nil.
func (r *Resource) Now() object.Object {
	if r.Head == nil {
		return nil
	}
	return r.Head.Object
}

// Old returns what a sync replaces: Before, or base as it is rendered where the server would not have taken that.
func (r *Resource) Old() object.Object {
	if r.Before == nil && !r.Covered && r.Base != nil {
		return r.Base.Object
	}
	return r.Before
}

// Applied reports whether head has the object and Argo CD compares it.
func (r *Resource) Applied() bool { return r.Head != nil && !r.IsHook }

// Leaves reports whether the object exists before the sync and head no longer has it.
func (r *Resource) Leaves() bool { return r.Head == nil && !r.IsHook && r.Old() != nil }

// UnstableFields returns the fields that differ between renders of head.
func (r *Resource) UnstableFields() []object.Path { return unstableFields(r.Head) }

func unstableFields(o *rendered.Object) []object.Path {
	if o == nil {
		return nil
	}
	fields := make([]object.Path, len(o.Unstable))
	for i, u := range o.Unstable {
		fields[i] = u.Field
	}
	return fields
}
