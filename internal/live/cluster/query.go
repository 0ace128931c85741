package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// manyNamespaces is where one list of the whole cluster becomes cheaper than one for each namespace.
const manyNamespaces = 8

// itemsPerRequest is about how many objects cost as much as one more request.
const itemsPerRequest = 4

// result is the answer to a query.
type result struct {
	objects []object.Object
	scopes  []live.Scope
	// failed holds errors by namespace, or under "" for the whole cluster.
	failed map[string]error
}

func (r *Reader) run(ctx context.Context, q *query) result {
	out := result{failed: map[string]error{}}
	if q.everywhere || len(q.namespaces) >= manyNamespaces {
		f := filter{keep: q.keep}
		if !q.everywhere {
			f.most = itemsPerRequest * len(q.namespaces)
		}
		objects, err := r.list(ctx, q.res, "", f)
		switch {
		case errors.Is(err, errTooMany):
		case err == nil && q.everywhere:
			out.add(q.res.kind, "", objects, nil)
			return out
		case err == nil || statusCode(err) != http.StatusForbidden && !q.everywhere:
			out.objects = objects
			for namespace := range q.namespaces {
				out.add(q.res.kind, namespace, nil, err)
			}
			return out
		case q.everywhere:
			out.add(q.res.kind, "", nil, err)
		}
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for namespace := range q.namespaces {
		wg.Go(func() {
			var objects []object.Object
			var err error
			if nameable(namespace) {
				objects, err = r.list(ctx, q.res, namespace, filter{})
			}
			mu.Lock()
			defer mu.Unlock()
			out.add(q.res.kind, namespace, objects, err)
		})
	}
	wg.Wait()
	return out
}

// keep returns what is needed of an item in a list of the whole cluster. Outside the apps' namespaces nothing is diffed.
func (q *query) keep(o object.Object) object.Object {
	switch {
	case len(q.namespaces) == 0 || q.namespaces[o.Namespace()]:
		return o
	case q.everywhere:
		return o.With(nil, "metadata", "managedFields")
	}
	return nil
}

func (res *result) add(kind object.GroupKind, namespace string, objects []object.Object, err error) {
	if err != nil {
		res.failed[namespace] = err
		return
	}
	res.objects, res.scopes = append(res.objects, objects...), append(res.scopes, live.Scope{Kind: kind, Namespace: namespace})
}

func (res *result) gaps(kind object.GroupKind) []live.Gap {
	var gaps []live.Gap
	for _, namespace := range slices.Sorted(maps.Keys(res.failed)) {
		gaps = append(gaps, live.Gap{Kind: kind, Namespace: namespace, Reason: reason(res.failed[namespace])})
	}
	return gaps
}
