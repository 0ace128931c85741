package check

import (
	"context"
	"sync"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
)

// aheadReader is a live.Reader that can begin to read while the apps are being rendered.
type aheadReader interface {
	ReadNamespacesAhead(ctx context.Context, namespaces []string)
	ReadCRDAhead(ctx context.Context, kind object.GroupKind)
}

// ahead asks live state early for what a check will need. It does nothing until it is begun.
type ahead struct {
	// start runs work beside the check.
	start func(work func(context.Context))
	// kinds holds the aheadKinds that have been asked about.
	kinds sync.Map
}

type aheadKind struct {
	cluster string
	kind    object.GroupKind
}

// beginAhead asks about Argo CD while the repository is being read. The caller must call stop in the end.
func (r *run) beginAhead(ctx context.Context) (stop func()) {
	if r.Live == nil || r.Chart != nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var asking sync.WaitGroup
	r.ahead.start = func(work func(context.Context)) { asking.Go(func() { work(ctx) }) }
	// A cluster's settings must wait for an argocd-cm that the user gives.
	if r.ArgoCM == nil {
		r.ahead.start(func(ctx context.Context) { r.cluster(ctx, app.Destination{}) })
	}
	return func() {
		cancel()
		asking.Wait()
	}
}

func (r *run) readAhead(destination app.Destination, read func(context.Context, aheadReader)) {
	if r.ahead.start == nil {
		return
	}
	r.ahead.start(func(ctx context.Context) {
		c := r.cluster(ctx, destination)
		if reader, ok := c.reader.(aheadReader); ok && c.info != nil {
			read(ctx, reader)
		}
	})
}

// namespacesAhead is called once it is known which apps are checked.
func (r *run) namespacesAhead(subjects []*subject) {
	destinations, namespaces := map[string]app.Destination{}, map[string][]string{}
	for _, s := range subjects {
		if to := s.node().Spec.Destination; s.checked {
			destinations[to.Cluster()], namespaces[to.Cluster()] = to, append(namespaces[to.Cluster()], to.Namespace)
		}
	}
	for name, to := range destinations {
		r.readAhead(to, func(ctx context.Context, reader aheadReader) { reader.ReadNamespacesAhead(ctx, namespaces[name]) })
	}
}

// crdsAhead is called for each checked app that has been rendered.
func (r *run) crdsAhead(release *plan.Release) {
	for _, o := range release.Head.Objects {
		kind, to := o.Key.GroupKind(), release.Spec.Destination
		if _, asked := r.ahead.kinds.LoadOrStore(aheadKind{to.Cluster(), kind}, true); !asked && !kind.BuiltIn() {
			r.readAhead(to, func(ctx context.Context, reader aheadReader) { reader.ReadCRDAhead(ctx, kind) })
		}
	}
}
