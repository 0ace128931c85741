package check

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/worker"
)

// Limits on what Applications may generate.
const (
	maxDepth = 32
	maxApps  = 10000
	// maxRepeats is how many apps in one line of descent may have the same sources. A chart that prints new
	// names for itself can multiply them at each level, so it is stopped long before maxDepth.
	maxRepeats = 5
)

// node is an Application on one side of a change. Its survey and render are made once, when first needed.
type node struct {
	app.Application
	side *side
	// bootstrap is set for a folder that holds Applications and is no app itself.
	bootstrap  bool
	notChecked []string
	// parent is the app or folder whose render defines it, or nil.
	parent *node
	// definition returns what the function of that name does, and works it out once.
	definition func() string

	// child has the trace made where the render was.
	child worker.Affinity

	surveyOnce, renderOnce sync.Once
	survey                 atomic.Pointer[survey]
	result                 *rendered.Result
	err                    error
}

// side is the head or the base of a change.
type side struct {
	run     *run
	sources sources
	// eager is set where every app is rendered anyway, so that no survey is needed to skip some.
	eager bool
	// thorough is set where every app is wanted, so that any from elsewhere is worth a look.
	thorough bool

	mu    sync.Mutex
	known map[string]*node
	// paths holds what pathsTo has returned, by name.
	paths sync.Map
	// surveyAnswers and renderAnswers are for the index.
	surveyAnswers, renderAnswers answers
	surveyedAll                  sync.Once

	apps, boots     []*node
	broken, skipped []rendered.Broken
}

// definition is all of an Application but where it is written.
func definition(a app.Application) string {
	a.Origin = app.Origin{}
	return object.Text(a)
}

func (s *side) node(a app.Application) *node {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := object.Text(a)
	if s.known[id] == nil {
		s.known[id] = &node{Application: a, side: s, definition: sync.OnceValue(func() string { return definition(a) })}
	}
	return s.known[id]
}

func (n *node) request(ctx context.Context) rendered.Request {
	request := n.side.run.request(ctx, n.Application)
	request.Bootstrap, request.Blank = n.bootstrap, n.side.run.standIns.blankFor(n)
	return request
}

func (n *node) render(ctx context.Context) (*rendered.Result, error) {
	n.renderOnce.Do(func() {
		request := n.request(ctx)
		request.Inputs, request.Reads = n.side.run.detailed, n.indexable()
		if n.result, n.err = n.inspect(ctx, request); n.err != nil {
			n.result = nil
		} else {
			n.rememberOutline(ctx, n.result)
		}
	})
	return n.result, n.err
}

// mayEmit tells, without rendering, whether the app could define Applications. Whatever does has to name a
// repository in its files or inline values; one from elsewhere has to deploy to Argo CD's own namespace.
func (n *node) mayEmit(ctx context.Context) bool {
	if n.side.eager || n.bootstrap {
		return true
	}
	for _, source := range n.AllSources() {
		if strings.Contains(object.Text([]any{source.Helm, source.Kustomize, source.Directory, source.Restated().Helm}), "repoURL") {
			return true
		}
	}
	inputs := n.inputs(ctx)
	return inputs.namesApps || inputs.elsewhere && (n.side.thorough || n.Spec.Destination.Namespace == n.side.run.argoNamespace)
}

// children returns what the app's render defines; nothing where it does not render.
func (n *node) children(ctx context.Context) rendered.Found {
	if n.mayEmit(ctx) {
		if result, err := n.render(ctx); err == nil {
			return result.Children
		}
	}
	return rendered.Found{}
}

// find lists the side's Applications: those written in files, and those that they render, to any depth.
func (s *side) find(ctx context.Context, found rendered.Found) {
	s.broken, s.skipped = found.Broken, found.Skipped
	var roots []*node
	for _, a := range found.Apps {
		roots = append(roots, s.node(a))
	}
	reach := s.reach(ctx, roots)
	if s.boots = s.bootstraps(found.Bootstraps, reach); len(s.boots) > 0 {
		roots = append(roots, s.boots...)
		reach = s.reach(ctx, roots)
	}
	// A file that another app renders counts as that app renders it, with its patches and exclusions.
	consumers := map[string][]*node{}
	for _, root := range roots {
		for _, n := range reach[root] {
			if n.result != nil && len(n.result.Children.Apps)+len(n.result.Children.Skipped)+len(n.result.Children.Broken) > 0 {
				for _, file := range n.result.Manifests {
					consumers[file] = append(consumers[file], root)
				}
			}
		}
	}
	written := slices.Clone(roots)
	roots = slices.DeleteFunc(roots, func(root *node) bool {
		return slices.ContainsFunc(consumers[root.Origin.File], func(other *node) bool {
			return other != root && !slices.Contains(consumers[other.Origin.File], root)
		})
	})
	s.collect(ctx, roots)
	for _, n := range s.apps {
		if n.Origin.Line != 0 {
			continue
		}
		if i := slices.IndexFunc(written, func(w *node) bool { return w.Name == n.Name }); i >= 0 && len(consumers[written[i].Origin.File]) > 0 {
			n.Origin = written[i].Origin
		}
	}
}

// reach returns, for each root, itself and every app below it, rendering in parallel on the way.
func (s *side) reach(ctx context.Context, roots []*node) map[*node][]*node {
	below, above := map[*node][]*node{}, map[*node][]*node{}
	for wave, depth := roots, 0; len(wave) > 0 && depth <= maxDepth && len(below) <= maxApps; depth++ {
		if !s.eager {
			s.survey(ctx, slices.DeleteFunc(slices.Clone(wave), func(n *node) bool { return n.bootstrap }))
		}
		each(wave, func(n *node) { n.children(ctx) })
		var next []*node
		for _, n := range wave {
			below[n] = []*node{}
		}
		for _, n := range wave {
			line := append(slices.Clip(above[n]), n)
			for _, a := range n.children(ctx).Apps {
				child := s.node(a)
				below[n] = append(below[n], child)
				if _, seen := below[child]; !seen && !child.recurs(line) {
					below[child], above[child], next = nil, line, append(next, child)
				}
			}
		}
		wave = next
	}
	out := map[*node][]*node{}
	for _, root := range roots {
		seen := map[*node]bool{root: true}
		out[root] = []*node{root}
		for i := 0; i < len(out[root]); i++ {
			for _, child := range below[out[root][i]] {
				if !seen[child] {
					seen[child], out[root] = true, append(out[root], child)
				}
			}
		}
	}
	return out
}

// recurs reports whether too many of the apps above n are rendered from the same places as n.
func (n *node) recurs(above []*node) bool {
	repeats := 0
	for _, other := range above {
		if slices.EqualFunc(n.AllSources(), other.AllSources(), func(a, b app.Source) bool {
			return a.RepoURL == b.RepoURL && a.Path == b.Path && a.Chart == b.Chart
		}) {
			repeats++
		}
	}
	return repeats >= maxRepeats
}

// bootstraps returns the folders that define Applications and that no app renders: someone applies them by hand.
func (s *side) bootstraps(candidates []app.Source, reach map[*node][]*node) []*node {
	used := map[string]bool{}
	for _, nodes := range reach {
		for _, n := range nodes {
			for _, source := range n.AllSources() {
				source = source.Restated()
				used[path.Clean(source.Path)] = used[path.Clean(source.Path)] || source.Chart == "" && (source.Ref == "" || source.Path != "")
			}
			if n.result != nil {
				for _, file := range n.result.Manifests {
					used[path.Dir(file)] = used[path.Dir(file)] || strings.HasPrefix(strings.ToLower(path.Base(file)), "kustomization")
				}
				for _, o := range n.result.Objects {
					dir, _, _ := strings.Cut(o.Origin.File, "/templates/")
					used[dir] = true
				}
			}
		}
	}
	var out []*node
	for _, source := range candidates {
		if !used[source.Path] {
			used[source.Path] = true
			a := app.Application{Name: "bootstrap", Spec: app.Spec{Source: &source, Destination: app.Destination{Namespace: s.run.argoNamespace}}}
			n := s.node(a)
			n.bootstrap, out = true, append(out, n)
		}
	}
	return out
}

// collect walks down from the roots. An app that is defined again below itself is not followed.
func (s *side) collect(ctx context.Context, roots []*node) {
	seen := map[string]bool{}
	var visit func(n *node, above []*node)
	visit = func(n *node, above []*node) {
		if i := slices.IndexFunc(above, func(a *node) bool { return !a.bootstrap && a.Name == n.Name && a.Namespace == n.Namespace }); i >= 0 {
			if parent := above[len(above)-1]; i < len(above)-1 {
				parent.notChecked = append(parent.notChecked, "a cycle of Applications was not followed: "+chain(append(above[i:len(above):len(above)], n)))
			}
			return
		}
		if len(above) > maxDepth || len(s.apps) >= maxApps || n.recurs(above) {
			reason := fmt.Sprintf("its Applications go on defining others, past %d levels, %d levels from one source or %d apps; look for a cycle that makes new names", maxDepth, maxRepeats, maxApps)
			s.broken = append(s.broken, rendered.Broken{Name: above[0].Name, Origin: above[0].Origin, Reason: reason})
			return
		}
		if id := n.definition(); seen[id] {
			return
		} else if seen[id] = true; !n.bootstrap {
			s.apps = append(s.apps, n)
		}
		if len(above) > 0 {
			n.parent = above[len(above)-1]
		}
		found := n.children(ctx)
		if n.bootstrap && n.err != nil {
			s.skipped = append(s.skipped, rendered.Broken{Reason: fmt.Sprintf("%s defines Applications, but does not render by itself: %v", n.Spec.Source.Path, n.err)})
		}
		s.broken, s.skipped = append(s.broken, found.Broken...), append(s.skipped, found.Skipped...)
		for _, a := range found.Apps {
			visit(s.node(a), append(above[:len(above):len(above)], n))
		}
	}
	for _, root := range roots {
		if len(s.apps) >= maxApps {
			s.broken = append(s.broken, rendered.Broken{Name: root.Name, Origin: root.Origin, Reason: fmt.Sprintf("the repository has more than %d apps", maxApps)})
			break
		}
		visit(root, nil)
	}
	slices.SortStableFunc(s.apps, func(a, b *node) int { return strings.Compare(a.Name, b.Name) })
	s.broken, s.skipped = distinct(s.broken), distinct(s.skipped)
}

// twin returns this side's app of the same name, or its bootstrap folder of the same path, or nil.
func (s *side) twin(n *node) *node {
	for _, other := range slices.Concat(s.apps, s.boots) {
		if other.bootstrap == n.bootstrap && other.Name == n.Name && (!n.bootstrap || other.Spec.Source.Path == n.Spec.Source.Path) {
			return other
		}
	}
	return nil
}

// blameBootstraps makes an error of a folder of Applications that rendered on the base and no longer does.
// One that never did may only lack the values that someone passes by hand.
func (s *side) blameBootstraps(base *side) {
	for _, n := range s.boots {
		if old := base.twin(n); n.err != nil && old != nil && old.err == nil {
			s.broken = append(s.broken, rendered.Broken{Name: n.Spec.Source.Path, Reason: n.err.Error()})
		}
	}
}

func distinct(list []rendered.Broken) []rendered.Broken {
	slices.SortStableFunc(list, func(a, b rendered.Broken) int { return strings.Compare(a.Name+" "+a.Reason, b.Name+" "+b.Reason) })
	return slices.CompactFunc(list, func(a, b rendered.Broken) bool { return a.Name == b.Name && a.Reason == b.Reason })
}

func chain(nodes []*node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return strings.Join(names, " → ")
}
