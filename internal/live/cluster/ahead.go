package cluster

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// ahead is what a reader for one check has been told to read while the apps are still being rendered.
type ahead struct {
	served atomic.Pointer[catalogue]
	// lists holds an earlyList by resource, and crds a function that returns the CRD, by name.
	lists, crds sync.Map
}

type earlyList struct {
	query  *query
	result func() result
}

// ForOneCheck returns a reader that asks only once what the cluster serves, and can read ahead.
func (r *Reader) ForOneCheck() live.Reader {
	brief := *r
	brief.ahead = &ahead{}
	return &brief
}

// ReadNamespacesAhead lists what Read will for apps with these destinations, whatever they render.
// Like ReadCRDAhead, it leaves its failures for Read to report.
func (r *Reader) ReadNamespacesAhead(ctx context.Context, namespaces []string) {
	c, err := r.discover(ctx)
	if err != nil || r.ahead == nil {
		return
	}
	p := newPlan(c)
	p.addSurroundings(namespaces)
	var group sync.WaitGroup
	for _, queries := range p.queries {
		list := earlyList{queries[0], sync.OnceValue(func() result { return r.run(ctx, queries[0]) })}
		if _, known := r.ahead.lists.LoadOrStore(list.query.res, list); !known {
			group.Go(func() { list.result() })
		}
	}
	group.Wait()
}

// ReadCRDAhead reads the definition of a kind, which is the slowest request of most checks.
func (r *Reader) ReadCRDAhead(ctx context.Context, kind object.GroupKind) {
	if c, err := r.discover(ctx); err == nil && r.ahead != nil && c.crdName(kind) != "" {
		_, _ = r.crd(ctx, c, c.crdName(kind))
	}
}

// crd returns nil for a definition that does not exist. A list of all can run to a hundred megabytes, so they are read by name.
func (r *Reader) crd(ctx context.Context, c *catalogue, name string) (object.Object, error) {
	read := sync.OnceValues(func() (object.Object, error) {
		res, err := c.find(crdKey(name).GroupKind(), "v1")
		if err != nil {
			return nil, err
		}
		return r.named(ctx, res, "", name)
	})
	if r.ahead != nil {
		first, _ := r.ahead.crds.LoadOrStore(name, read)
		read = first.(func() (object.Object, error))
	}
	return read()
}

// answer is run, but for the part that was read ahead.
func (r *Reader) answer(ctx context.Context, q *query) result {
	if r.ahead == nil {
		return r.run(ctx, q)
	}
	stored, known := r.ahead.lists.LoadAndDelete(q.res)
	early, _ := stored.(earlyList)
	switch {
	case !known:
		return r.run(ctx, q)
	case early.query.everywhere == q.everywhere && maps.Equal(early.query.namespaces, q.namespaces):
		return early.result()
	case early.query.everywhere || q.everywhere:
		return r.run(ctx, q)
	}
	rest := &query{res: q.res, namespaces: maps.Clone(q.namespaces)}
	maps.DeleteFunc(rest.namespaces, func(namespace string, _ bool) bool { return early.query.namespaces[namespace] })
	out, had := r.run(ctx, rest), early.result()
	byNamespace := map[string][]object.Object{}
	for _, o := range had.objects {
		byNamespace[o.Namespace()] = append(byNamespace[o.Namespace()], o)
	}
	for namespace := range q.namespaces {
		if early.query.namespaces[namespace] {
			out.add(q.res.kind, namespace, byNamespace[namespace], had.failed[namespace])
		}
	}
	return out
}
