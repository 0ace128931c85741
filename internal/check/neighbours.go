package check

import (
	"context"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
)

// neighbourhood is how the changed apps bear on the others of their clusters.
type neighbourhood struct {
	// needed holds the clusters in which a verdict depends on other apps.
	needed map[string]bool
	// groups holds the API groups whose CRDs or operator change, and secrets the namespaces in which a Secret does.
	groups, secrets map[inCluster]bool
}

type inCluster struct{ cluster, name string }

func newNeighbourhood(subjects []*subject) neighbourhood {
	h := neighbourhood{map[string]bool{}, map[inCluster]bool{}, map[inCluster]bool{}}
	for _, s := range subjects {
		if s.release == nil {
			continue
		}
		cluster := s.node().Spec.Destination.Cluster()
		h.needed[cluster] = h.needed[cluster] || needsOthers(s.release)
		for _, group := range servedGroups(s) {
			h.needed[cluster], h.groups[inCluster{cluster, group}] = true, true
		}
		for _, namespace := range changedSecrets(s) {
			h.secrets[inCluster{cluster, namespace}] = true
		}
	}
	return h
}

func (h neighbourhood) besideSecret(n *node) bool {
	return h.secrets[inCluster{n.Spec.Destination.Cluster(), n.Spec.Destination.Namespace}]
}

// needs reports whether the check has to know an untouched app's objects.
func (h neighbourhood) needs(n *node) bool {
	return h.needed[n.Spec.Destination.Cluster()] || h.besideSecret(n)
}

// affects reports whether the change may do something to an untouched app, by way of a CRD, an operator or a Secret.
func (h neighbourhood) affects(s *subject) bool {
	cluster := s.node().Spec.Destination.Cluster()
	anyCustom := h.besideSecret(s.node()) || h.groups[inCluster{cluster, anyGroup}]
	return s.release != nil && slices.ContainsFunc(s.release.Head.Objects, func(o rendered.Object) bool {
		return h.groups[inCluster{cluster, o.Key.Group}] || anyCustom && !o.Key.GroupKind().BuiltIn()
	})
}

// loadNeighbours renders or outlines the untouched apps that the others need, and has the affected ones checked too.
func (r *run) loadNeighbours(ctx context.Context, subjects []*subject) {
	h := newNeighbourhood(subjects)
	unloaded := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return s.release != nil })
	each(unloaded, func(s *subject) {
		if s.err != nil || !h.needs(s.node()) {
			return
		}
		// Outlines may cost the checked apps a second pass, which only many spared renders make up for.
		if 2*len(unloaded) < len(subjects) || !r.outline(ctx, s) {
			r.load(ctx, s)
		}
		if !r.wanted(s.node()) {
			return
		}
		if s.isOutline() && h.affects(s) {
			r.fillIn(ctx, s)
		}
		s.checked = h.affects(s)
	})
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
