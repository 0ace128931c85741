package check

import (
	"context"
	"fmt"
	"sync"

	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
)

const (
	// heldRenders is how many times a render's memory the objects of one check may take.
	heldRenders = 2
	// smallApp is the weight of an app that is taken until twice that is held, so that large apps do not crowd it out.
	smallApp = 1 << 20
)

// spending keeps the apps of one run from adding up to what no single one may cost.
type spending struct {
	// renderMemory is the limit of one render.
	renderMemory int64

	mu   sync.Mutex
	held int64
	// stalled holds the error of each app that has run out of time on head.
	stalled map[[3]string]error
}

// hold counts a result that the run keeps.
func (s *spending) hold(result *rendered.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	limit := heldRenders * s.renderMemory
	if total := s.held + result.Weight; total > 2*limit || total > limit && result.Weight > smallApp {
		return fmt.Errorf("the apps of this check together render more than the limit of %d MiB; check fewer at once, or raise --render-memory", limit>>20)
	}
	s.held += result.Weight
	return nil
}

// unlessStalled runs work for an app, unless that app has run out of time on head: a loop then costs the limit once,
// and not again for the base, each trace and each fix. A loop on the base does not count, as the change may mend it.
func unlessStalled[T any](n *node, work func() (T, error)) (out T, err error) {
	s, id := &n.side.run.spending, [3]string{n.Namespace, n.Name, n.Spec.Destination.Cluster()}
	s.mu.Lock()
	err = s.stalled[id]
	s.mu.Unlock()
	if err != nil {
		return out, err
	}
	// Only a bootstrap folder's base can tell whether the change broke it.
	if out, err = work(); worker.IsOutOfTime(err) && !n.side.sources.onBase && !n.bootstrap {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.stalled == nil {
			s.stalled = map[[3]string]error{}
		}
		s.stalled[id] = err
	}
	return out, err
}

// inspect renders the app within the run's limits.
func (n *node) inspect(ctx context.Context, request rendered.Request) (*rendered.Result, error) {
	r := n.side.run
	result, err := unlessStalled(n, func() (*rendered.Result, error) { return r.engine.Inspect(n.child.In(ctx), n.side.sources, request) })
	if err != nil {
		return nil, err
	}
	return result, r.spending.hold(result)
}
