package check

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

// subject is an app across a change. head is nil for a deleted one, and base for a new one or where there is no base.
type subject struct {
	head, base *node
	// changed is set where the change touches the app's own definition or files, and checked where it is reported on.
	changed, checked bool

	// release and err are set once it is rendered.
	release    *plan.Release
	err        error
	report     report.App
	notChecked []string
	// writer is what wrote the report, which a detailed run keeps.
	writer *writer
	// marked is set once its outline has not been enough.
	marked atomic.Bool
}

func (s *subject) node() *node {
	if s.head == nil {
		return s.base
	}
	return s.head
}

// touched reports whether the change edits the app's definition or a file that it reads on either side.
func (r *run) touched(ctx context.Context, s *subject) bool {
	if s.head == nil || s.base == nil || s.head.definition() != s.base.definition() {
		return true
	}
	return slices.ContainsFunc([]*node{s.head, s.base}, func(n *node) bool {
		inputs := n.inputs(ctx)
		// Any commit changes the revision, and a symlink that leaves the repository fails every render from it.
		if len(inputs.read) > 0 && len(r.checkout.Changed) > 0 && (strings.Contains(n.definition(), "ARGOCD_APP_REVISION") ||
			r.checkout.Head.EscapingLink() != "" && r.checkout.Base.EscapingLink() == "") {
			return true
		}
		for file := range inputs.read {
			if _, changed := slices.BinarySearch(r.checkout.Changed, file); changed {
				return true
			}
		}
		return inputs.failed
	})
}

// selectApps renders the apps to check, and the others only where those need facts from them.
func (r *run) selectApps(ctx context.Context) []*subject {
	subjects := r.pair()
	each(subjects, func(s *subject) {
		s.changed = r.base != nil && r.touched(ctx, s)
		s.checked = (r.base == nil || s.changed || r.standIns.checked(s.node())) && r.wanted(s.node())
	})
	r.namespacesAhead(subjects)
	wait := startLoneBase(ctx, subjects)
	each(subjects, func(s *subject) {
		if s.checked || s.changed {
			r.load(ctx, s)
		}
		if s.checked && s.release != nil {
			r.crdsAhead(s.release)
		}
	})
	wait()
	r.loadNeighbours(ctx, subjects)
	r.loadQuoted(ctx, subjects)
	for i, s := range subjects {
		if s.release != nil {
			s.release.ID = i
		}
	}
	return subjects
}

// startLoneBase renders the base beside the head where one app has changed, which would leave a core idle.
func startLoneBase(ctx context.Context, subjects []*subject) (wait func()) {
	var group sync.WaitGroup
	changed := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return !s.changed })
	if len(changed) == 1 && changed[0].base != nil && runtime.GOMAXPROCS(0) > 1 {
		group.Go(func() { _, _ = changed[0].base.render(ctx) })
	}
	return group.Wait
}

func (r *run) load(ctx context.Context, s *subject) {
	n := s.node()
	release := &plan.Release{Application: &n.Application, Instance: r.instance(n.Application), Head: &rendered.Result{}, Deleted: s.head == nil}
	if s.head != nil {
		if release.Head, s.err = s.head.render(ctx); s.err != nil {
			return
		}
	}
	switch {
	case r.base == nil:
	case s.base == nil:
		release.Base = &rendered.Result{}
	case !s.changed:
		release.Base, release.Was = release.Head, release.Application
	default:
		var err error
		if release.Base, err = s.base.render(ctx); err != nil {
			s.notChecked = append(s.notChecked, "what the change does to it: the base does not render: "+err.Error())
		}
		release.Was = &s.base.Application
	}
	s.release = release
}
