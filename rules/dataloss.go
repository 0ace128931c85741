package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

const (
	claimKind = "PersistentVolumeClaim"
	keepIt    = "To keep it, first sync it with the annotation argocd.argoproj.io/sync-options: Prune=false,Delete=false."
)

func dataLoss() Rule {
	return Rule{
		ID:      "sync/data-loss",
		Summary: "The sync deletes or abandons stored data.",
		Doc: "A claim, or a Namespace with claims, leaves the render and is pruned; `helm.sh/resource-policy: keep` does not stop a prune. A renamed StatefulSet " +
			"starts on new, empty claims. `Force=true` deletes a claim that cannot be updated, and a retention policy of Delete removes the claims of pods that go. " +
			"It is a warning where the data stays until someone prunes by hand. An object that moves to another app, and a workload without claims, do not count.",
		Remedy:  "Keep the old name, or protect the object with `Prune=false` first.",
		Effects: []report.Effect{report.DataLoss},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				switch {
				case p.knownLost(r.Key):
				case p.Removes(r):
					p.leaving(r)
				case r.Applied() && r.Before != nil && r.Outcome.Stored != nil:
					p.staying(r)
				}
			}
		},
	}
}

// knownLost reports whether an earlier rule has found that the object's data goes.
func (p *Pass) knownLost(key object.Key) bool {
	return slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Resource == key && f.Effect == report.DataLoss })
}

// Removes reports whether an object that Argo CD applied leaves the repository's renders altogether.
func (p *Pass) Removes(r *plan.Resource) bool {
	return r.Leaves() && (r.Base != nil || p.everApplied(r)) && !slices.ContainsFunc(p.World.Get(r.Key), func(o *plan.Placed) bool { return o.Head != nil })
}

// Kept reports whether an object that leaves the render is sure to stay in the cluster.
func (p *Pass) Kept(r *plan.Resource) bool {
	if p.Deleted {
		return !p.Prunes(r)
	}
	return p.Protected(r)
}

// Successor returns the new object of the same kind that seems to take a leaving one's place, or nil.
func (p *Pass) Successor(r *plan.Resource) *plan.Resource {
	fresh := keep(p.Of(r.Key.Group, r.Key.Kind), func(n *plan.Resource) bool { return n.Old() == nil && n.Base == nil && !n.IsHook })
	if i := slices.IndexFunc(fresh, func(n *plan.Resource) bool { return r.Base != nil && n.Head.Origin.File == r.Base.Origin.File }); i >= 0 {
		return fresh[i]
	} else if len(fresh) > 0 {
		return fresh[0]
	}
	return nil
}

// Removal starts a data-loss finding for a leaving object, with the values that take it out or rename it.
func (p *Pass) Removal(r *plan.Resource) Finding {
	f := Finding{Severity: report.Warning, Effect: report.DataLoss, Resource: r.Key, Blame: []Blame{}, Advice: []string{keepIt}}
	if r.Base != nil {
		f.Blame = append(f.Blame, Blame{Key: r.Key, Ask: rendered.WhatChanged})
	}
	if next := p.Successor(r); next != nil {
		f.Advice = []string{"Keep the old name.", "Or move the data over before the sync. " + keepIt}
		if r.Base == nil {
			f.Blame = append(f.Blame, Blame{Key: next.Key})
		}
	}
	if p.Prunes(r) {
		f.Severity = report.Error
	}
	return f
}

func (p *Pass) leaving(r *plan.Resource) {
	f, next, old, kept := p.Removal(r), p.Successor(r), r.Old(), p.Kept(r)
	if kept && next == nil {
		return
	}
	deletes := "a sync with pruning deletes"
	if p.Deleted {
		deletes = "deleting the Application deletes"
	} else if p.Prunes(r) {
		deletes = "automated pruning deletes"
	}
	switch {
	case r.Key.Is("", claimKind):
		f.Message = fmt.Sprintf("%s %s and the data on it", deletes, r.Key)
		if kept {
			f.Message = fmt.Sprintf("%s is left behind with its data", r.Key)
		}
		if next != nil {
			f.Message += fmt.Sprintf(", and %s starts empty", next.Key.Name)
		}
		if old.Annotation("helm.sh/resource-policy") == "keep" {
			f.Evidence = []string{"helm.sh/resource-policy: keep holds only when the Application is deleted, and not against pruning"}
		}
	case r.Key.Is("", "PersistentVolume") && !kept && old.Str("spec", "persistentVolumeReclaimPolicy") == "Delete":
		f.Message = fmt.Sprintf("%s %s, whose reclaim policy is Delete", deletes, r.Key)
	case r.Key.Is("", "Namespace") && !kept && p.holdsData(r.Key.Name):
		f.Message = fmt.Sprintf("%s %s, and with it every claim in it", deletes, r.Key)
	case r.Key.Is("apps", "StatefulSet") && len(claimsOf(old)) > 0:
		if !p.statefulSetLeaves(r, next, deletes, &f) {
			return
		}
	default:
		return
	}
	p.Report(f)
}

func (p *Pass) statefulSetLeaves(r, next *plan.Resource, deletes string, f *Finding) bool {
	claims := claimsOf(r.Old())
	f.Evidence = []string{"its claims are " + List(claims)}
	switch {
	case !p.Kept(r) && r.Old().Str("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete":
		f.Message = fmt.Sprintf("%s %s, and its retention policy deletes its claims", deletes, r.Key)
	case next != nil && len(claimsOf(next.Now())) > 0:
		fresh := claimsOf(next.Now())
		if next.Key.Namespace == r.Key.Namespace && slices.Contains(claims, fresh[0]) || p.Live.Get(object.Key{Kind: claimKind, Namespace: next.Key.Namespace, Name: fresh[0]}) != nil {
			return false
		}
		f.Severity, f.Message = report.Error, fmt.Sprintf("%s replaces %s and starts on empty volumes; the data stays behind in the old claims", next.Key, r.Key)
		f.Evidence = append(f.Evidence, fmt.Sprintf("the new ones are %s, in namespace %s", List(fresh), next.Key.Namespace))
		f.Advice = []string{"Keep the old name and namespace.", "Or make the new claims, with the data, before the sync."}
	case p.Kept(r):
		return false
	default:
		f.Severity, f.Message = report.Warning, fmt.Sprintf("%s %s, and leaves its claims behind unused", deletes, r.Key)
		f.Advice = []string{"If that is meant, delete the claims by hand once their data is no longer needed."}
	}
	return true
}

// claimsOf returns the names of the claims that a StatefulSet makes.
func claimsOf(set object.Object) []string {
	var names []string
	for _, template := range set.Maps("spec", "volumeClaimTemplates") {
		for i := range min(max(number(set.Map("spec"), "replicas", 1), 1), 100) {
			names = append(names, fmt.Sprintf("%s-%s-%d", template.Name(), set.Name(), i))
		}
	}
	return names
}

func (p *Pass) holdsData(namespace string) bool {
	return len(p.Live.List(object.GroupKind{Kind: claimKind}, namespace)) > 0 ||
		slices.ContainsFunc(slices.Concat(p.World.KindIn("", claimKind, namespace), p.World.KindIn("apps", "StatefulSet", namespace)), func(o *plan.Placed) bool {
			return o.Key.Namespace == namespace && o.Base != nil && (o.Key.Kind == claimKind || len(claimsOf(o.Base.Object)) > 0)
		})
}

func (p *Pass) staying(r *plan.Resource) {
	f := Finding{Severity: report.Error, Effect: report.DataLoss, Resource: r.Key, Advice: []string{"Revert the value.", "Or back the data up first."}}
	policy := r.Before.Map("spec", "persistentVolumeClaimRetentionPolicy")
	before := number(r.Before.Map("spec"), "replicas", 1)
	fewer := number(r.Outcome.Stored.Map("spec"), "replicas", 1) < before
	// At the old size, a claim is missing only if its template is.
	kept := claimsOf(r.Outcome.Stored.With(before, "spec", "replicas"))
	lost := keep(claimsOf(r.Before), func(name string) bool { return !slices.Contains(kept, name) })
	fields := object.PathsOf(r.Pending.Changes)
	switch {
	case r.Outcome.Recreated && (r.Key.Is("", claimKind) || policy.Str("whenDeleted") == "Delete" && len(claimsOf(r.Before)) > 0):
		f.Message = fmt.Sprintf("Force=true deletes %s and makes it anew, which loses its data", r.Key)
	case r.Outcome.Recreated && len(lost) > 0:
		f.Message = fmt.Sprintf("Force=true makes %s anew with other claims, and leaves its data behind in %s", r.Key, List(lost))
	case fewer && r.Outcome.Stored.Str("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete" && len(claimsOf(r.Before)) > 0:
		f.Severity, fields = report.Warning, []object.Path{replicas}
		f.Message = fmt.Sprintf("scaling %s down deletes the claims of the pods that go, as its retention policy says", r.Key)
	default:
		var claims []string
		if fields, claims = p.unmounted(r); len(claims) == 0 {
			return
		}
		f.Severity, f.Message = report.Warning, fmt.Sprintf("%s no longer mounts claim %s, so its pods start without that data", r.Key, List(claims))
		// Whoever protects a claim and then takes it out of the render has thought of its data.
		if !slices.ContainsFunc(claims, func(name string) bool { return !p.claim(r, name).Leaves() }) {
			f.Severity = report.Info
		}
	}
	for _, field := range fields {
		f.Field, f.Blame = fields[0], append(f.Blame, p.Blame(r, field))
	}
	p.Report(f)
}

// claim returns a claim in the workload's namespace; one that is not the app's has no objects.
func (p *Pass) claim(workload *plan.Resource, name string) *plan.Resource {
	return cmp.Or(p.Get(object.Key{Kind: claimKind, Namespace: workload.Key.Namespace, Name: name}), &plan.Resource{})
}

// unmounted returns the volumes that were claims and become empty folders. A claim that leaves the render too is reported by itself.
func (p *Pass) unmounted(r *plan.Resource) (fields []object.Path, claims []string) {
	for i, volume := range r.Before.Maps("spec", "template", "spec", "volumes") {
		field := podTemplate.Child("spec", "volumes").Named(i, volume.Str("name"))
		name := volume.Str("persistentVolumeClaim", "claimName")
		claim := p.claim(r, name)
		if name != "" && r.Outcome.Stored.At(field.Child("emptyDir")) != nil && (!claim.Leaves() || p.Protected(claim)) {
			fields, claims = append(fields, field), append(claims, name)
		}
	}
	return fields, claims
}
