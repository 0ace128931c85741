package check

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

// An app that is not checked may stand in the world as an outline from the index, without a render. Whatever asks
// for one of its objects or secrets gets none, and marks it. The marked apps are then rendered and the check is made
// again, until nothing is marked: that last check has seen all that it would with every app rendered.

// maxPasses is how often the marked apps are rendered before all the others are.
const maxPasses = 4

// outlines is a run's state of that.
type outlines struct {
	// marked is set once any outline is.
	marked atomic.Bool
	// secrets holds each result's own, as gather adds those of other apps.
	secrets map[*rendered.Result][]string
}

// outline stands in for a render of an app that the change leaves alone, and reports whether the index had one.
func (r *run) outline(ctx context.Context, s *subject) bool {
	if s.head == nil || s.head.result != nil || s.head.err != nil {
		return false
	}
	result := s.head.recallOutline(ctx)
	// CRDs say how all other objects are read.
	if result == nil || slices.ContainsFunc(result.Objects, func(o rendered.Object) bool { return o.Key.IsCRD() }) {
		return false
	}
	s.release = &plan.Release{Application: &s.head.Application, Instance: r.instance(s.head.Application), Head: result, Outline: true}
	if r.base != nil {
		s.release.Base, s.release.Was = result, s.release.Application
	}
	return true
}

func (s *subject) isOutline() bool { return s.release != nil && s.release.Outline }

// fillIn renders an outlined app.
func (r *run) fillIn(ctx context.Context, s *subject) {
	id := s.release.ID
	s.release = nil
	if r.load(ctx, s); s.release != nil {
		s.release.ID = id
	}
}

// watch has each release mark the outlines that it needs when it is used: itself, or those whose secrets it may quote.
func (r *run) watch(subjects []*subject) {
	r.outlines.marked.Store(false)
	quoted, sharers := map[*node][]*subject{}, map[string][]*subject{}
	outlined := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !s.isOutline() })
	for _, s := range outlined {
		for n := s.node().parent; n != nil; n = n.parent {
			quoted[n] = append(quoted[n], s)
		}
		for _, file := range s.release.Head.ValuesFiles {
			sharers[file] = append(sharers[file], s)
		}
	}
	for _, s := range subjects {
		switch {
		case s.release == nil:
		case len(outlined) == 0:
			s.release.Used = nil
		case s.isOutline():
			s.release.Used = func() { r.mark(s) }
		default:
			s.release.Used = sync.OnceFunc(func() {
				r.mark(slices.Concat(quoted[s.head], quoted[s.base])...)
				for _, file := range s.release.Head.ValuesFiles {
					r.mark(sharers[file]...)
				}
			})
		}
	}
}

func (r *run) mark(subjects ...*subject) {
	for _, s := range subjects {
		s.marked.Store(true)
		r.outlines.marked.Store(true)
	}
}

// checkAll gathers and checks, as often as it takes to have rendered every app that matters.
func (r *run) checkAll(ctx context.Context, checked, subjects []*subject) {
	r.outlines.secrets = map[*rendered.Result][]string{}
	for pass := 1; ; pass++ {
		r.watch(subjects)
		for _, s := range checked {
			s.release.Use()
		}
		if !r.outlines.marked.Load() {
			r.outlines.resetSecrets(subjects)
			r.gather(ctx, subjects)
			r.meter.begin(Checking, len(checked))
			each(checked, func(s *subject) {
				s.report = r.check(ctx, s, subjects)
				r.meter.step()
			})
		}
		if !r.outlines.marked.Load() || ctx.Err() != nil {
			return
		}
		each(subjects, func(s *subject) {
			if s.isOutline() && (s.marked.Load() || pass >= maxPasses) {
				r.fillIn(ctx, s)
			}
		})
	}
}

func (o *outlines) resetSecrets(subjects []*subject) {
	for _, s := range subjects {
		if s.release == nil {
			continue
		}
		if own, seen := o.secrets[s.release.Head]; seen {
			s.release.Head.Secrets = own
		} else {
			o.secrets[s.release.Head] = s.release.Head.Secrets
		}
	}
}
