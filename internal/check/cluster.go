package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

// cluster is a destination, with what is known of it.
type cluster struct {
	once sync.Once
	// reader is nil where the cluster's apps are checked offline.
	reader   live.Reader
	info     *live.State
	settings diff.Settings
	err      error

	// The rest is set once the apps are rendered.
	subjects []*subject
	state    *live.State
	// assumed holds the CRDs from matching operator charts.
	assumed     []object.Object
	assumedFrom map[object.GroupKind]string
	head        plan.Cluster
	base        func() plan.Cluster
}

func (r *run) cluster(ctx context.Context, destination app.Destination) *cluster {
	r.mu.Lock()
	name := destination.Cluster()
	if r.clusters[name] == nil {
		r.clusters[name] = &cluster{}
	}
	c := r.clusters[name]
	r.mu.Unlock()
	c.once.Do(func() {
		if r.Live != nil {
			if c.reader, c.err = r.Live.For(destination); c.reader != nil && c.err == nil {
				if lasting, ok := c.reader.(interface{ ForOneCheck() live.Reader }); ok {
					c.reader = lasting.ForOneCheck()
				}
				c.info, c.err = c.reader.Info(ctx)
			}
		}
		home := c.info
		if home.ArgoConfig() == nil && name != app.InCluster {
			home = r.cluster(ctx, app.Destination{}).info
		}
		c.readSettings(r.argoCM, home)
	})
	return c
}

func (c *cluster) readSettings(given object.Object, home *live.State) {
	if given == nil {
		given = home.ArgoConfig()
	}
	var err error
	if c.settings, err = diff.ParseSettings(given); err != nil && c.err == nil {
		c.err = fmt.Errorf("argocd-cm: %w", err)
	}
	if home != nil {
		params := home.Get(object.Key{Kind: "ConfigMap", Namespace: home.ArgoNamespace, Name: "argocd-cmd-params-cm"})
		c.settings.ServerSideDiff = c.settings.ServerSideDiff || params.Str("data", "controller.diff.server.side") == "true"
	}
}

func want(release *plan.Release) live.AppWant {
	w := live.AppWant{Name: release.Name, Namespace: release.Namespace, Project: release.Spec.Project, Destination: release.Spec.Destination.Namespace}
	for _, result := range []*rendered.Result{release.Head, release.Base} {
		if result != nil {
			for _, o := range result.Objects {
				_, version := o.Object.GroupVersion()
				w.Objects = append(w.Objects, live.Ref{Key: o.Key, Version: version})
			}
		}
	}
	return w
}

// gather groups the rendered apps by cluster, and reads each cluster's live state and CRDs, which a later call keeps.
func (r *run) gather(ctx context.Context, subjects []*subject) {
	var clusters []*cluster
	r.sharers = map[string][]*plan.Release{}
	r.mu.Lock()
	for _, c := range r.clusters {
		c.subjects = nil
	}
	r.mu.Unlock()
	for _, s := range subjects {
		if s.release == nil {
			continue
		}
		for _, file := range s.release.Head.ValuesFiles {
			r.sharers[file] = append(r.sharers[file], s.release)
		}
		c := r.cluster(ctx, s.node().Spec.Destination)
		if c.subjects = append(c.subjects, s); s.checked && !slices.Contains(clusters, c) {
			clusters = append(clusters, c)
		}
	}
	r.shareSecrets(subjects)
	each(clusters, func(c *cluster) {
		var wanted live.Want
		var heads []*plan.Release
		for _, s := range c.subjects {
			if heads = append(heads, s.release); s.checked {
				wanted.Apps = append(wanted.Apps, want(s.release))
			}
		}
		if c.reader != nil && c.err == nil && c.state == nil {
			if c.state, c.err = c.reader.Read(ctx, wanted); c.err != nil {
				return
			}
		}
		if c.assumedFrom == nil {
			r.assumeCRDs(ctx, c)
		}
		c.head = r.view(ctx, c, plan.NewWorld(heads, c.state))
		c.base = sync.OnceValue(func() plan.Cluster {
			var bases []*plan.Release
			for _, release := range heads {
				if release.Base != nil && release.Was != nil {
					bases = append(bases, asItWas(release))
				}
			}
			return r.view(ctx, c, plan.NewWorld(bases, c.state))
		})
	})
}

// sharersOf returns the rendered apps that read a values file.
func (r *run) sharersOf(file string) []*plan.Release {
	for _, release := range r.sharers[file] {
		release.Use()
	}
	return r.sharers[file]
}

// asItWas returns the release as if the change changed nothing.
func asItWas(release *plan.Release) *plan.Release {
	return &plan.Release{ID: release.ID, Application: release.Was, Was: release.Was, Instance: release.Instance, Head: release.Base, Base: release.Base,
		Outline: release.Outline, Used: release.Used}
}

var crdKind = object.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// view returns the cluster as the releases of a world leave it.
func (r *run) view(ctx context.Context, c *cluster, world *plan.World) plan.Cluster {
	v := plan.Cluster{Live: c.state, World: world, Settings: c.settings, AssumedCRDs: c.assumedFrom, ArgoVersion: r.ArgoVersion}
	v.Sharers = r.sharersOf
	crds := slices.Concat(c.assumed, c.state.List(crdKind, ""))
	for _, placed := range v.World.Kind(crdKind.Group, crdKind.Kind) {
		if placed.Head != nil {
			crds = append(crds, placed.Head.Object)
		}
	}
	v.Schemas = r.cache.Schemas(crds)
	for _, state := range []*live.State{c.state, r.cluster(ctx, app.Destination{}).info} {
		if state != nil {
			v.ArgoVersion = cmp.Or(v.ArgoVersion, state.ArgoVersion)
		}
	}
	for _, release := range world.Releases {
		if v.Settings.Tracking == "" && c.state != nil {
			var found []object.Object
			for _, ref := range want(release).Objects {
				if o := c.state.Get(ref.Key); o != nil {
					found = append(found, o)
				}
			}
			v.Settings.Tracking = diff.InferTracking(v.Settings, release.Instance, found)
		}
	}
	if v.Settings.Tracking == "" {
		// Argo CD's default changed with version 3.
		v.Settings.Tracking, v.Untracked = "annotation", r.flags != nil
		v.TrackingAssumed = v.ArgoVersion == ""
		if strings.HasPrefix(strings.TrimPrefix(v.ArgoVersion, "v"), "2.") {
			v.Settings.Tracking = "label"
		}
	}
	if runner, ok := c.reader.(dryRunner); ok && r.DryRun {
		v.DryRun = func(target object.Object) (object.Object, error) { return runner.DryRun(ctx, target) }
	}
	return v
}
