package check

import (
	"context"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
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
	for _, name := range object.SortedKeys(old) {
		for _, n := range old[name] {
			if !r.lostSight(n) {
				subjects = append(subjects, &subject{base: n})
			}
		}
	}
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
	each(subjects, func(s *subject) { s.changed = r.base != nil && r.touched(ctx, s) })
	wait := startLoneBase(ctx, subjects)
	each(subjects, func(s *subject) {
		n := s.node()
		if s.checked = (r.base == nil || s.changed || r.standIns.checked(n)) && r.wanted(n.Name, n.Namespace); s.checked || s.changed {
			r.load(ctx, s)
		}
	})
	wait()
	needed, groups, secrets := map[string]bool{}, map[[2]string]bool{}, map[[2]string]bool{}
	unloaded := 0
	for _, s := range subjects {
		if s.release == nil {
			unloaded++
		} else {
			cluster := s.node().Spec.Destination.Cluster()
			needed[cluster] = needed[cluster] || needsOthers(s.release)
			for _, group := range servedGroups(s) {
				needed[cluster], groups[[2]string{cluster, group}] = true, true
			}
			for _, namespace := range changedSecrets(s) {
				secrets[[2]string{cluster, namespace}] = true
			}
		}
	}
	each(subjects, func(s *subject) {
		n := s.node()
		cluster := n.Spec.Destination.Cluster()
		besideSecret := secrets[[2]string{cluster, n.Spec.Destination.Namespace}]
		if !needed[cluster] && !besideSecret || s.release != nil || s.err != nil {
			return
		}
		// Outlines may cost the checked apps a second pass, which only many spared renders make up for.
		if 2*unloaded < len(subjects) || !r.outline(ctx, s) {
			r.load(ctx, s)
		}
		affected := func() bool {
			return s.release != nil && r.wanted(n.Name, n.Namespace) && slices.ContainsFunc(s.release.Head.Objects, func(o rendered.Object) bool {
				return groups[[2]string{cluster, o.Key.Group}] || (besideSecret || groups[[2]string{cluster, anyGroup}]) && !o.Key.GroupKind().BuiltIn()
			})
		}
		if s.isOutline() && affected() {
			r.fillIn(ctx, s)
		}
		s.checked = affected()
	})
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

// needsOthers reports whether an app's verdict depends on other apps: on their CRDs and operators, or on their
// rendering an object that this one gains or loses.
func needsOthers(release *plan.Release) bool {
	keys := func(result *rendered.Result) (out []object.Key) {
		for _, o := range result.Objects {
			out = append(out, o.Key)
		}
		return out
	}
	head := keys(release.Head)
	return release.Base == nil || !slices.Equal(head, keys(release.Base)) || slices.ContainsFunc(head, func(key object.Key) bool {
		return !key.GroupKind().BuiltIn() && key.Group != "argoproj.io"
	})
}

// changedSecrets returns the namespaces in which the change edits a Secret. An operator may restart a database there for it.
func changedSecrets(s *subject) []string {
	if !s.changed || s.release.Base == nil {
		return nil
	}
	var namespaces []string
	for _, o := range s.release.Head.Objects {
		if o.Key.IsSecret() && slices.ContainsFunc(s.release.Base.Objects, func(old rendered.Object) bool {
			return old.Key == o.Key && !object.Equal([]any{old.Object["data"], old.Object["stringData"]}, []any{o.Object["data"], o.Object["stringData"]})
		}) {
			namespaces = append(namespaces, o.Key.Namespace)
		}
	}
	return namespaces
}

// servedGroups returns the API groups whose CRDs a changed app changes, or whose operator it changes.
// An operator is an app that runs pods and either ships a group's CRDs or may write to its resources.
func servedGroups(s *subject) []string {
	if !s.changed || s.release.Base == nil {
		return nil
	}
	versions := map[object.Key][]object.Object{}
	for _, o := range slices.Concat(s.release.Head.Objects, s.release.Base.Objects) {
		versions[o.Key] = append(versions[o.Key], o.Object)
	}
	var changedCRDs, served []string
	operatorChanged, namedOperator := false, false
	for key, both := range versions {
		changed := len(both) == 1 || !object.Equal(both[0], both[1])
		_, isHook := diff.Hook(both[0])
		switch {
		case key.IsCRD():
			if served = append(served, both[0].Defines().Group); changed {
				changedCRDs = append(changedCRDs, both[0].Defines().Group)
			}
		case key.Group == "rbac.authorization.k8s.io":
			for _, o := range both {
				for _, rule := range o.Maps("rules") {
					if slices.ContainsFunc(rule.Strings("verbs"), func(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }) {
						served = append(served, rule.Strings("apiGroups")...)
					}
				}
			}
			operatorChanged = operatorChanged || changed
		case key.GroupKind().Rolls() || key.Kind == "Job" || key.Kind == "ConfigMap" || isHook:
			operatorChanged = operatorChanged || changed
			namedOperator = namedOperator || changed && slices.ContainsFunc(both[0].Maps("spec", "template", "spec", "containers"),
				func(container object.Object) bool { return strings.Contains(container.Str("image"), "operator") })
		}
	}
	served = slices.DeleteFunc(served, func(group string) bool {
		return (object.GroupKind{Group: group}).BuiltIn() || strings.Contains(group, anyGroup)
	})
	if namedOperator && len(served) == 0 {
		served = []string{anyGroup}
	}
	if operatorChanged {
		return append(changedCRDs, served...)
	}
	return changedCRDs
}

// anyGroup stands for the groups of an operator whose CRDs and rights are kept in another app.
const anyGroup = "*"
