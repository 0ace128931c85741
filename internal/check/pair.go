package check

import (
	"io/fs"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// pair matches the apps of head and base by name, and by file or destination where a name is used twice.
func (r *run) pair() []*subject {
	old := map[string][]*node{}
	if r.base != nil {
		for _, n := range r.base.apps {
			old[n.Name] = append(old[n.Name], n)
		}
	}
	subjects := make([]*subject, len(r.head.apps))
	for i, n := range r.head.apps {
		subjects[i] = &subject{head: n}
	}
	for _, same := range []func(a, b *node) bool{
		func(a, b *node) bool { return a.Namespace == b.Namespace && a.Origin.File == b.Origin.File },
		func(a, b *node) bool { return a.Spec.Destination == b.Spec.Destination },
		func(_, _ *node) bool { return true },
	} {
		for _, s := range subjects {
			if i := slices.IndexFunc(old[s.head.Name], func(n *node) bool { return same(s.head, n) }); i >= 0 && s.base == nil {
				s.base = old[s.head.Name][i]
				old[s.head.Name] = slices.Delete(old[s.head.Name], i, i+1)
			}
		}
	}
	var lost []*node
	for _, name := range object.SortedKeys(old) {
		for _, n := range old[name] {
			if r.lostSight(n) {
				lost = append(lost, n)
			} else {
				subjects = append(subjects, &subject{base: n})
			}
		}
	}
	r.blameLost(lost)
	return subjects
}

// lostSight reports whether an app of the base is missing on head only because its definition, or that of an
// app above it, cannot be read, expanded or rendered there. Such an app has not been deleted.
func (r *run) lostSight(n *node) bool {
	unread := slices.Concat(r.newlyBroken(), slices.DeleteFunc(slices.Clone(r.head.skipped), func(b rendered.Broken) bool {
		return slices.ContainsFunc(r.base.skipped, func(old rendered.Broken) bool { return old.Name == b.Name && old.Reason == b.Reason })
	}))
	for ; n != nil; n = n.parent {
		if slices.ContainsFunc(unread, func(b rendered.Broken) bool {
			// A broken file that is new may be where the definition has moved to.
			return b.Name == n.Name || b.Origin.File == n.Origin.File || b.Origin.File != "" && !r.baseHas(b.Origin.File)
		}) {
			return true
		}
		if n.parent == nil {
			break
		}
		if now := r.head.twin(n.parent); now != nil && (now.err != nil || now.result != nil && now.result.Partial && !n.parent.result.Partial) {
			return true
		}
	}
	return false
}

func (r *run) baseHas(file string) bool {
	_, err := fs.Stat(r.checkout.Base, file)
	return err == nil
}

// newlyBroken returns the definitions that cannot be read, less those that the change leaves as they were.
func (r *run) newlyBroken() []rendered.Broken {
	return slices.DeleteFunc(slices.Clone(r.head.broken), func(b rendered.Broken) bool {
		return r.base != nil && !slices.Contains(r.checkout.Changed, b.Origin.File) &&
			slices.ContainsFunc(r.base.broken, func(old rendered.Broken) bool { return old.Reason == b.Reason })
	})
}
