package diff

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/object"
)

// memos holds an app's latest answers. A check asks the same again for the base and for each fix that it tries,
// as most objects are the same in all of those.
type memos struct {
	comparisons memo[Comparison]
	outcomes    memo[Outcome]
}

// answersKept is how many answers a memo holds for one object.
const answersKept = 6

type memo[V any] struct {
	mu      sync.Mutex
	answers map[object.Key][]answer[V]
}

type answer[V any] struct {
	target, live, crd object.Object
	value             V
}

func (m *memo[V]) get(target, live, crd object.Object, compute func() V) V {
	key := target.Key()
	m.mu.Lock()
	known := m.answers[key]
	m.mu.Unlock()
	for _, a := range known {
		if object.Equal(a.target, target) && object.Equal(a.live, live) && object.Equal(a.crd, crd) {
			return a.value
		}
	}
	value := compute()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[object.Key][]answer[V]{}
	}
	// The first answers are those for the change itself, which are asked for most.
	m.answers[key] = append(slices.Clone(known[:min(len(known), answersKept-1)]), answer[V]{target, live, crd, value})
	return value
}

// withoutTimes leaves out when each manager wrote. No comparison reads that, and it is all that tells the
// prediction of an idle sync from the live object.
func withoutTimes(live object.Object) object.Object {
	var entries []any
	for _, entry := range live.Maps("metadata", "managedFields") {
		entries = append(entries, map[string]any(entry.With(nil, "time")))
	}
	if entries == nil {
		return live
	}
	return live.With(entries, "metadata", "managedFields")
}

// Reuse makes the app share its answers with another, if both compare and sync alike. It is the last step of setting up.
func (a *App) Reuse(other *App) {
	x, y := a.app, other.app
	if a.instance == other.instance && a.minor == other.minor && (a.dryRun == nil) == (other.dryRun == nil) &&
		maps.Equal(x.Annotations, y.Annotations) && reflect.DeepEqual(x.Spec.Destination, y.Spec.Destination) &&
		reflect.DeepEqual(x.Spec.SyncPolicy, y.Spec.SyncPolicy) && reflect.DeepEqual(x.Spec.IgnoreDifferences, y.Spec.IgnoreDifferences) &&
		reflect.DeepEqual(a.settings, other.settings) {
		a.memos = other.memos
	}
}
