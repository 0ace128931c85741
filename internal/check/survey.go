package check

import (
	"context"
	"errors"
	"path"
	"runtime"
	"slices"

	"github.com/driftlens/driftlens/internal/rendered"
)

// maxBatch is how many apps one call surveys.
const maxBatch = 64

// survey is what an app reads, as far as that can be told without a render.
type survey struct {
	// read holds its files of this repository, and the folders above them.
	read map[string]bool
	// namesApps is set where a file looks as if it could define an Application, and elsewhere where the app
	// also reads from outside this repository.
	namesApps, elsewhere bool
	// failed is set where the survey was cut short, so that the app may read anything.
	failed bool
}

// inputs lists the files of this repository that the app reads.
func (n *node) inputs(ctx context.Context) *survey {
	n.surveyOnce.Do(func() { n.side.survey(ctx, []*node{n}) })
	return n.survey.Load()
}

// survey makes the surveys that the nodes lack, in batches.
func (s *side) survey(ctx context.Context, nodes []*node) {
	surveyed := func(n *node) bool { return n.survey.Load() != nil }
	nodes = slices.DeleteFunc(slices.Clone(nodes), surveyed)
	each(batches(nodes), func(batch []*node) {
		for _, n := range batch {
			n.recallSurvey(ctx)
		}
	})
	each(batches(slices.DeleteFunc(nodes, surveyed)), func(batch []*node) { s.surveyBatch(ctx, batch) })
}

func batches(nodes []*node) [][]*node {
	return slices.Collect(slices.Chunk(nodes, min(len(nodes)/runtime.GOMAXPROCS(0)+1, maxBatch)))
}

func (s *side) surveyBatch(ctx context.Context, nodes []*node) {
	requests := make([]rendered.Request, len(nodes))
	for i, n := range nodes {
		requests[i] = rendered.Request{App: n.Application, Instance: s.run.instance(n.Application)}
	}
	all, err := s.run.engine.Surveys(ctx, ownOnly{s.sources}, requests)
	for i, n := range nodes {
		switch {
		case err == nil:
			n.survey.CompareAndSwap(nil, s.newSurvey(ctx, all[i]))
			n.rememberSurvey(ctx, all[i])
		case len(nodes) > 1:
			// An app that kills its child must not cost the others their surveys.
			s.surveyBatch(ctx, nodes[i:i+1])
		default:
			n.survey.CompareAndSwap(nil, &survey{failed: true})
		}
	}
}

func (s *side) newSurvey(ctx context.Context, reads []rendered.Surveyed) *survey {
	out := &survey{read: make(map[string]bool, len(reads))}
	for _, read := range reads {
		switch {
		case read.Op == rendered.ReadChart, read.Op == rendered.ReadURL:
			out.elsewhere = true
		case read.URL == "":
			// The Application's own file is read only for line numbers.
		case read.Op == rendered.ReadTree:
			out.elsewhere = out.elsewhere || !s.sources.checkout.Follows(ctx, read.URL, read.Version)
		case read.Present:
			out.namesApps = out.namesApps || read.NamesApps
			for _, file := range s.pathsTo(read.Name) {
				out.read[file] = true
			}
		}
	}
	return out
}

// pathsTo returns a file's name, where that leads, and the folders on either way: one may be a symlink or a
// submodule that the change moves.
func (s *side) pathsTo(name string) []string {
	if known, ok := s.paths.Load(name); ok {
		return known.([]string)
	}
	var paths []string
	resolved, _ := s.sources.own().Resolve(name)
	for _, file := range []string{name, resolved} {
		for ; file != "." && file != "" && !slices.Contains(paths, file); file = path.Dir(file) {
			paths = append(paths, file)
		}
	}
	s.paths.Store(name, paths)
	return paths
}

// ownOnly stands in for sources during a survey. It gives only this repository's files.
type ownOnly struct{ all sources }

var errElsewhere = errors.New("not in this repository")

func (s ownOnly) Tree(ctx context.Context, repoURL, revision string) (rendered.Tree, error) {
	if repoURL == "" {
		return s.all.Tree(ctx, "", "")
	}
	if !s.all.checkout.Follows(ctx, repoURL, revision) {
		return rendered.Tree{}, errElsewhere
	}
	return rendered.Tree{Files: s.all.own(), Token: s.all.own().Token()}, nil
}

func (ownOnly) Chart(context.Context, string, string, string) ([]byte, error) {
	return nil, errElsewhere
}

func (ownOnly) URL(context.Context, string) ([]byte, error) { return nil, errElsewhere }
