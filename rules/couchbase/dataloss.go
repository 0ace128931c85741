package couchbase

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const ownsClaims = "the operator makes the cluster the owner of its claims, so Kubernetes deletes them with it"

func staleOwner() rules.Rule {
	return rules.Rule{
		ID:      "couchbase/stale-owner",
		Summary: "A restored claim or state Secret still names its old owner.",
		Doc: "An owner reference holds a uid, and a cluster that is made anew has another. Kubernetes deletes an object whose owners are gone within seconds, " +
			"hibernated or not, so a check of live state is seldom in time; one of claims in Git is.",
		Remedy:  "Strip owner references before restoring.",
		Effects: []report.Effect{report.DataLoss},
		Run:     forEach(cluster.checkOwners),
	}
}

func (c cluster) checkOwners() {
	state, _ := c.state()
	objects := []object.Object{state}
	for _, cl := range c.claims() {
		objects = append(objects, cl.Object)
	}
	var doomed, commands []string
	for _, o := range objects {
		owners := o.Maps("metadata", "ownerReferences")
		if len(owners) > 0 && !slices.ContainsFunc(owners, c.mayExist) {
			resource := map[string]string{claimKind: "pvc", "Secret": "secret", "ConfigMap": "configmap"}[o.Kind()]
			doomed = append(doomed, o.Name())
			commands = append(commands, c.kubectl(`patch %s %s --type=merge -p '{"metadata":{"ownerReferences":null}}'`, resource, o.Name()))
		}
	}
	if len(doomed) > 0 {
		c.p.Report(rules.Finding{Severity: report.Error, Effect: report.DataLoss, Resource: c.Key, Field: object.Field("metadata", "name"),
			Message:  fmt.Sprintf("Kubernetes deletes %s, whose owner reference has the uid of a %s that is not in this cluster", rules.List(doomed), kind),
			Evidence: []string{"the garbage collector does this within seconds, with any version of the operator"},
			Advice:   append([]string{"Strip ownerReferences from what you restore. For what is still there:"}, commands...),
			Links:    []string{"https://kubernetes.io/docs/concepts/architecture/garbage-collection/"}})
	}
}

// mayExist is false only for a CouchbaseCluster that live state shows to be gone.
func (c cluster) mayExist(owner object.Object) bool {
	key := object.Key{Group: group, Kind: kind, Namespace: c.Key.Namespace, Name: owner.Str("name")}
	if owner.Kind() != kind {
		return true
	}
	if !c.p.Live.Covers(key) {
		c.p.Skip("whether the owner of the claims of %s exists: live state does not cover %s", c.Key, kind)
		return true
	}
	found := c.p.Live.Get(key)
	uid := found.Str("metadata", "uid")
	return found != nil && (uid == "" || uid == owner.Str("uid"))
}

func dataLoss() rules.Rule {
	return rules.Rule{
		ID:      "couchbase/data-loss",
		Summary: "A cluster is pruned, renamed, or hibernated without volumes.",
		Doc: "The cluster owns its claims, so deleting it deletes them, and a renamed one starts empty. The chart keeps the name `RELEASE-couchbase-cluster` of an old " +
			"Helm release only through `lookup`, so Argo CD renders another. Hibernation deletes the pods, and with them the data of a cluster that has no volumes.",
		Remedy:  "Keep the name, in the chart with `cluster.name`, and protect the cluster with `Prune=false,Delete=false`.",
		Effects: []report.Effect{report.DataLoss},
		Run: func(p *rules.Pass) {
			for _, r := range p.Resources {
				if r.Key.Is(group, kind) && p.Removes(r) {
					checkRemoval(p, r)
				}
			}
			forEach(cluster.checkOldName)(p)
			forEach(cluster.checkHibernation)(p)
		},
	}
}

func checkRemoval(p *rules.Pass, r *plan.Resource) {
	f, next := p.Removal(r), p.Successor(r)
	f.Evidence, f.Links = []string{ownsClaims, versions}, []string{source("util/k8sutil/pod_util.go")}
	switch kept := p.Kept(r); {
	case next != nil && kept:
		f.Severity, f.Message = report.Warning, fmt.Sprintf("%s starts as a new, empty cluster, and the data stays in %s", next.Key, r.Key.Name)
	case next != nil:
		f.Severity, f.Message = report.Error, fmt.Sprintf("%s starts as a new, empty cluster, and pruning %s deletes its claims and their data", next.Key, r.Key.Name)
	case kept:
		return
	default:
		f.Message = fmt.Sprintf("deleting %s deletes its claims and their data", r.Key)
	}
	p.Report(f)
}

// checkOldName finds the cluster of a Helm release that Argo CD takes over under another name.
func (c cluster) checkOldName() {
	key := c.Key
	key.Name += "-couchbase-cluster"
	if c.Live != nil || c.p.Live.Get(key) == nil || len(c.p.World.Get(key)) > 0 {
		return
	}
	f := rules.Finding{Severity: report.Warning, Effect: report.DataLoss, Resource: c.Key, Field: object.Field("metadata", "name"),
		Message:  fmt.Sprintf("%s starts as a new, empty cluster beside %s, whose claims go if it is pruned", c.Key.Name, key.Name),
		Evidence: []string{"charts from 2.2.005 keep the old name only through lookup, which finds nothing under Argo CD", ownsClaims},
		Advice:   []string{"In the chart, set cluster.name to " + key.Name + "."},
		Links:    []string{"https://github.com/couchbase-partners/helm-charts/blob/couchbase-operator-2.81.1/charts/couchbase-operator/templates/_helpers.tpl"}}
	c.p.Report(f)
}

func (c cluster) checkHibernation() {
	f := rules.Finding{Severity: report.Warning, Effect: report.DataLoss, Resource: c.Key, Field: object.Field("spec", "hibernate"), Links: []string{source("cluster/reconcile.go")}}
	if c.Old() == nil || c.Old().Bool("spec", "hibernate") || !c.spec.Bool("hibernate") || c.size() > 0 {
		return
	}
	f.Blame, f.Evidence = []rules.Blame{c.p.Blame(c.Resource, f.Field)}, []string{"no server class has a default volume mount", versions}
	f.Message = fmt.Sprintf("hibernation deletes the pods of %s, which hold its only data; it wakes as a new, empty cluster", c.Key.Name)
	f.Advice = []string{"Give the server classes volumeMounts.default first, or take a backup."}
	c.p.Report(f)
}
