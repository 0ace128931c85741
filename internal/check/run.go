package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/policy"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/source"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render"
)

// run is one check.
type run struct {
	Options
	engine   *render.Engine
	session  *source.Session
	checkout *source.Checkout
	cache    *diff.Cache
	meter    *meter
	spending spending
	ahead    ahead
	// flags is set where one chart is checked and no repository.
	flags *rendered.HelmFlags
	// plugin is set where one source is rendered for Argo CD.
	plugin *Plugin
	// detailed is set, before anything is rendered, where files are to be shown.
	detailed bool
	// subjects holds every app, once the check is through.
	subjects []*subject

	argoCM        object.Object
	argoNamespace string
	head, base    *side
	// sides also has those that were opened to find the apps outside the folder that is checked.
	sides []*side
	// sharers holds the rendered apps by the values files that they read.
	sharers map[string][]*plan.Release

	// indexed is set where the run may use the index, and memory where it does.
	indexed  bool
	memory   *memory
	outlines outlines

	tip    baseTip
	policy policy.Policy
	// comments holds the *policy.Comments of head's files, by name.
	comments sync.Map

	mu       sync.Mutex
	clusters map[string]*cluster
}

// each runs work on all items, a few at a time.
func each[T any](items []T, work func(T)) {
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, item := range items {
		group.Go(func() error {
			work(item)
			return nil
		})
	}
	_ = group.Wait()
}

// newRun returns a run whose session the caller closes.
func (c *Checker) newRun(options Options) *run {
	options.Sources.URLTime = c.renderTime
	return &run{Options: options, spending: spending{renderMemory: c.renderMemory}, engine: c.engine, session: source.NewSession(options.Sources), cache: diff.NewCache(),
		meter: &meter{tell: options.Progress}, clusters: map[string]*cluster{}}
}

// open reads the repository and finds its apps. With lazy set, only what may define Applications is rendered.
func (r *run) open(ctx context.Context, lazy bool) error {
	if err := r.readArgoCM(); err != nil {
		return err
	}
	if r.Chart != nil {
		return r.openChart()
	}
	var err error
	if r.checkout, err = r.session.Open(ctx, r.Location, r.Ref, r.Base); err != nil {
		return err
	}
	if err := r.readBaseTip(ctx); err != nil {
		return err
	}
	dir := path.Join(r.checkout.Subdir, strings.TrimPrefix(r.Path, "/"))
	if !fs.ValidPath(dir) {
		return fmt.Errorf("path %s leaves the repository", r.Path)
	}
	r.openIndex(dir)
	r.head = r.newSide(false)
	if err := r.round.enter(r); err != nil {
		return err
	}
	r.head.thorough = r.checkout.Base == nil && len(r.Apps) == 0
	r.head.eager = r.head.thorough && !lazy
	discoverer := r.engine.NewDiscoverer(r.Clusters)
	found, err := discoverer.Discover(ctx, r.head.sources, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the repository has no folder %s", dir)
	} else if err != nil {
		return err
	}
	r.argoNamespace = r.findArgoNamespace(ctx, found.Apps)
	r.head.find(ctx, found)
	if r.checkout.Base == nil && !r.head.thorough && r.checkFound(dir) != nil {
		// The app that was asked for may be defined in another repository or a published chart.
		r.head.thorough, r.head.apps = true, nil
		r.head.find(ctx, found)
	}
	if r.checkout.Base != nil {
		r.base = r.newSide(true)
		if found, err = discoverer.Discover(ctx, r.base.sources, dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("on the base: %w", err)
		}
		r.base.find(ctx, found)
		r.head.blameBootstraps(r.base)
	}
	return cmp.Or(ctx.Err(), r.standIns.sameApps(r), r.checkFound(dir))
}

func (r *run) newSide(onBase bool) *side {
	s := &side{run: r, sources: r.standIns.enter(r, sources{session: r.session, checkout: r.checkout, onBase: onBase}), known: map[string]*node{}}
	r.sides = append(r.sides, s)
	return s
}

func (r *run) readArgoCM() error {
	if r.ArgoCM == nil {
		return nil
	}
	for _, doc := range object.Documents(yamlpos.Text(r.ArgoCM)) {
		o, err := doc.Decode()
		if err != nil {
			return object.InFile(r.ArgoCMName, err)
		}
		for _, item := range o.Flatten() {
			if item.Kind() == "ConfigMap" && (r.argoCM == nil || item.Name() == "argocd-cm") {
				r.argoCM = item
			}
		}
	}
	if r.argoCM == nil {
		return fmt.Errorf("%s holds no ConfigMap", r.ArgoCMName)
	}
	if _, err := diff.ParseSettings(r.argoCM); err != nil {
		return fmt.Errorf("%s: %w", r.ArgoCMName, err)
	}
	return nil
}

// findArgoNamespace asks argocd-cm and live state, and else takes the usual name or the one that most apps have.
func (r *run) findArgoNamespace(ctx context.Context, apps []app.Application) string {
	if known := r.argoCM.Namespace(); known != "" {
		return known
	}
	if info := r.cluster(ctx, app.Destination{}).info; info != nil && info.ArgoNamespace != "" {
		return info.ArgoNamespace
	}
	counts, best := map[string]int{}, "argocd"
	for _, a := range apps {
		counts[a.Namespace]++
	}
	for _, namespace := range object.SortedKeys(counts) {
		if counts["argocd"] == 0 && namespace != "" && counts[namespace] > counts[best] {
			best = namespace
		}
	}
	return best
}

func (r *run) instance(a app.Application) string {
	if r.plugin != nil {
		return r.plugin.Instance
	}
	return a.InstanceName(r.argoNamespace)
}

func (r *run) request(ctx context.Context, a app.Application) rendered.Request {
	c := r.cluster(ctx, a.Spec.Destination)
	request := rendered.Request{
		App: a, Instance: r.instance(a), KubeVersion: r.KubeVersion, APIVersions: r.APIVersions, SkipSchemas: r.SkipSchemas,
		KustomizeBuildOptions: c.settings.KustomizeBuildOptions, Clusters: r.Clusters, Flags: r.flags, AsPlugin: r.plugin != nil,
	}
	if c.info != nil {
		request.KubeVersion = cmp.Or(r.KubeVersion, c.info.KubeVersion)
		request.APIVersions = slices.Concat(c.info.APIVersions, r.APIVersions)
	}
	return request
}
