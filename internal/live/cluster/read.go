package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// Info reads the cluster's version and APIs, and Argo CD's settings if they may be read.
func (r *Reader) Info(ctx context.Context) (*live.State, error) {
	c, err := r.discover(ctx)
	if err != nil {
		return nil, err
	}
	contents := c.contents()
	if err := r.readArgo(ctx, c, nil, &contents); err != nil || ctx.Err() != nil {
		return nil, r.unreadable(ctx, err)
	}
	return live.New(contents), nil
}

// Read lists the apps' kinds and what surrounds them. It fails only where nothing at all can be read.
func (r *Reader) Read(ctx context.Context, want live.Want) (*live.State, error) {
	c, err := r.discover(ctx)
	if err != nil {
		return nil, err
	}
	contents := c.contents()
	contents.Want = want
	var hints []string
	for _, app := range want.Apps {
		hints = append(hints, app.Namespace)
	}
	var argo live.Contents
	readArgo := sync.OnceValue(func() error { return r.readArgo(ctx, c, hints, &argo) })
	go func() { _ = readArgo() }()
	// Only an Application with no namespace of its own has to wait for Argo CD's.
	if slices.Contains(hints, "") && readArgo() == nil {
		contents.ArgoNamespace = argo.ArgoNamespace
	}
	p := newPlan(c)
	p.addApps(want.Apps, r.readApplications(ctx, c, want.Apps, &contents))
	got := r.execute(ctx, p)
	if err := readArgo(); err != nil || ctx.Err() != nil {
		return nil, r.unreadable(ctx, err)
	}
	contents.ArgoNamespace, contents.ArgoVersion = argo.ArgoNamespace, argo.ArgoVersion
	contents.Objects, contents.NotRead = append(contents.Objects, argo.Objects...), append(contents.NotRead, argo.NotRead...)
	if err := got.nothingRead(); statusCode(err) == http.StatusForbidden {
		return nil, fmt.Errorf("cannot read the cluster at %s: forbidden to list any of the kinds that the check needs", r.Server())
	} else if err != nil {
		return nil, r.unreadable(ctx, err)
	}
	got.addTo(&contents)
	contents.Errors = map[object.Key]error{}
	for _, app := range want.Apps {
		if err := got.appError(app); err != nil {
			contents.Errors[app.Key()] = err
		}
	}
	return live.New(contents), nil
}

// outcome is what became of a plan.
type outcome struct {
	plan    *plan
	results map[*query]result
	// crds holds nil for a definition that does not exist.
	crds       map[string]object.Object
	failedCRDs map[string]error
}

func (r *Reader) execute(ctx context.Context, p *plan) outcome {
	out := outcome{p, map[*query]result{}, map[string]object.Object{}, map[string]error{}}
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, queries := range p.queries {
		for _, q := range queries {
			wg.Go(func() {
				res := r.answer(ctx, q)
				mu.Lock()
				defer mu.Unlock()
				out.results[q] = res
			})
		}
	}
	for name := range p.crds {
		wg.Go(func() {
			crd, err := r.crd(ctx, p.catalogue, name)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				out.failedCRDs[name] = err
			} else {
				out.crds[name] = crd
			}
		})
	}
	wg.Wait()
	return out
}

// nothingRead returns one of the errors if every list failed.
func (o outcome) nothingRead() error {
	var first error
	for _, res := range o.results {
		if len(res.scopes) > 0 {
			return nil
		}
		for _, err := range res.failed {
			if first == nil || reason(err) < reason(first) {
				first = err
			}
		}
	}
	return first
}

func (o outcome) addTo(contents *live.Contents) {
	for kind, queries := range o.plan.queries {
		// Of two objects with one key the later counts, so those at their rendered version go last.
		var rendered []object.Object
		for _, q := range queries {
			res := o.results[q]
			contents.Objects = append(contents.Objects, res.objects...)
			contents.Scopes = append(contents.Scopes, res.scopes...)
			contents.NotRead = append(contents.NotRead, res.gaps(kind)...)
			for _, item := range res.objects {
				if o.plan.versions[item.Key()] == q.res.version {
					rendered = append(rendered, item)
				}
			}
		}
		contents.Objects = append(contents.Objects, rendered...)
	}
	for kind := range o.plan.unserved {
		contents.Scopes = append(contents.Scopes, live.Scope{Kind: kind})
	}
	for kind, err := range o.plan.undiscovered {
		contents.NotRead = append(contents.NotRead, live.Gap{Kind: kind, Reason: reason(err)})
	}
	for name, crd := range o.crds {
		if crd == nil {
			contents.Keys = append(contents.Keys, crdKey(name))
		} else {
			contents.Objects = append(contents.Objects, crd)
		}
	}
	for name, err := range o.failedCRDs {
		contents.NotRead = append(contents.NotRead, live.Gap{Kind: crdKey(name).GroupKind(), Reason: reason(err)})
	}
}

// appError names the first of an app's own kinds that could not be read.
// Many clusters keep Secrets from every reader, so that alone stops no check.
func (o outcome) appError(app live.AppWant) error {
	for _, ref := range app.Objects {
		key := o.plan.locate(ref.Key, app.Destination)
		err := o.objectError(key)
		if err != nil && (!key.IsSecret() || statusCode(err) != http.StatusForbidden) {
			return fmt.Errorf("cannot list %s", live.Gap{Kind: key.GroupKind(), Namespace: key.Namespace, Reason: failure(err).Error()})
		}
	}
	return nil
}

func (o outcome) objectError(key object.Key) error {
	if key.IsCRD() {
		return o.failedCRDs[key.Name]
	}
	for _, q := range o.plan.queries[key.GroupKind()] {
		if q.res.version == o.plan.versions[key] {
			return o.results[q].failed[key.Namespace]
		}
	}
	return o.plan.undiscovered[key.GroupKind()]
}
