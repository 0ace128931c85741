// Package diff compares objects as Argo CD does, and predicts what a sync leaves in the cluster. It does no I/O.
//
// No function edits its arguments, and results may share maps with them: copy before editing.
package diff

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/ignore"
	"github.com/driftlens/driftlens/diff/internal/kubectl"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// The ways in which Argo CD compares.
const (
	threeWay        = "three-way"
	structuredMerge = "structured-merge"
	serverSide      = "server-side"
)

const serverSideApply = "ServerSideApply=true"

// App compares and syncs the objects of one Application. Once set up, it is safe for concurrent use.
type App struct {
	app      *app.Application
	instance string
	settings Settings
	schemas  *Schemas
	rules    []ignore.Rule
	minor    int
	dryRun   func(target object.Object) (object.Object, error)
	memos    *memos
}

// NewApp prepares an Application that Argo CD tracks under the given instance name.
func NewApp(a *app.Application, instance string, s Settings, schemas *Schemas) (*App, error) {
	out := &App{app: a, instance: instance, settings: s, schemas: schemas, memos: &memos{}}
	for i, entry := range a.Spec.IgnoreDifferences {
		rule, err := ignore.Compile(entry)
		if err != nil {
			return nil, fmt.Errorf("ignoreDifferences[%d]: %w", i, err)
		}
		out.rules = append(out.rules, rule)
	}
	return out, nil
}

// UseDryRun gives a way to ask a real server for a forced server-side apply. DryRun uses it, and so does the
// server-side comparison in place of the prediction. Secrets are never passed to it.
func (a *App) UseDryRun(run func(target object.Object) (object.Object, error)) { a.dryRun = run }

// SetKubeVersion gives the cluster's version, such as "v1.34.3", where it is known and not merely assumed.
// Without it, no built-in API version counts as not served.
func (a *App) SetKubeVersion(text string) {
	a.minor = 0
	if parsed, err := version.ParseGeneric(text); err == nil && parsed.Major() == 1 {
		a.minor = int(parsed.Minor())
	}
}

// ComparesServerSide reports whether Argo CD uses its server-side diff for the app.
func (a *App) ComparesServerSide() bool {
	return (a.settings.ServerSideDiff || a.app.CompareOption("ServerSideDiff=true")) && !a.app.CompareOption("ServerSideDiff=false")
}

// mode returns how Argo CD compares an object.
func (a *App) mode(target object.Object) string {
	switch {
	case a.ComparesServerSide():
		return serverSide
	// An object's ServerSideApply=false changes how it is synced, but not how it is compared.
	case slices.Contains(a.app.Spec.SyncPolicy.SyncOptions, serverSideApply) || target.Option(app.SyncOptions, serverSideApply):
		return structuredMerge
	}
	return threeWay
}

// endpoint returns the API that serves target. live, which may be nil, helps where the kind's CRD is missing.
func (a *App) endpoint(target, live object.Object) (apiserver.Endpoint, error) {
	catalog := a.schemas.catalog
	var kind *apiserver.Kind
	var err error
	switch gvk, crd := apiserver.GVK(target), a.schemas.crd(target); {
	case live != nil && !a.schemas.Knows(target):
		kind, err = catalog.Inferred(live)
	case crd == nil || a.dryRun != nil: // A real server may answer with any field.
		kind, err = catalog.Kind(gvk, crd)
	case len(live.List("metadata", "managedFields")) == 0: // The owners are then worked out from what was last applied.
		kind, err = catalog.KindFor(gvk, crd, target, live, kubectl.LastApplied(live))
	default:
		kind, err = catalog.KindFor(gvk, crd, target, live)
	}
	if err != nil {
		err = fmt.Errorf("%w: %w", ErrNotChecked, err)
	}
	return apiserver.Endpoint{Kind: kind, Minor: a.minor}, err
}

// ErrNotChecked marks an error that is a limit of this package, and not something that Argo CD would run into.
var ErrNotChecked = errors.New("not checked")

// recovered words a panic in a library. Only the runtime's own messages are sure to hold no field values.
func recovered(value any) error {
	if err, ok := value.(runtime.Error); ok {
		return fmt.Errorf("%w: the object is malformed: %w", ErrNotChecked, err)
	}
	return fmt.Errorf("%w: the object is malformed", ErrNotChecked)
}
