// Package couchbase holds what is known of the Couchbase Autonomous Operator.
package couchbase

import (
	"fmt"
	"maps"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	group = "couchbase.com"
	kind  = "CouchbaseCluster"

	versions = "operators 2.3.0 to 2.9.0 do this, as read in their source; no release is known to differ"
)

// Rules returns the operator's rules.
func Rules() []rules.Rule {
	return []rules.Rule{staleOwner(), claimsRule(), stateSecret(), dataLoss(), generatedSecret()}
}

func source(file string) string {
	return "https://github.com/couchbase/couchbase-operator/blob/2.3.0/pkg/" + file
}

// cluster is a CouchbaseCluster of the app.
type cluster struct {
	*plan.Resource
	p *rules.Pass
	// spec is that after the sync.
	spec object.Object
}

// forEach makes a rule's Run of a function of one cluster.
func forEach(check func(cluster)) func(*rules.Pass) {
	return func(p *rules.Pass) {
		for _, r := range p.Of(group, kind) {
			check(cluster{r, p, operator.Stored(r).Map("spec")})
		}
	}
}

// asleep reports whether the operator leaves a cluster with this spec alone.
func asleep(spec object.Object) bool { return spec.Bool("hibernate") || spec.Bool("paused") }

func (c cluster) key(kind, name string) object.Key {
	return object.Key{Kind: kind, Namespace: c.Key.Namespace, Name: name}
}

// kubectl words a command for the cluster's namespace.
func (c cluster) kubectl(format string, args ...any) string {
	return "kubectl -n " + c.Key.Namespace + " " + fmt.Sprintf(format, args...)
}

// mountsOf returns the names of the volumes that each member of a server class has.
func mountsOf(class object.Object) []string {
	var out []string
	for _, name := range []string{"default", "data", "index", "logs"} {
		if class.Str("volumeMounts", name) != "" {
			out = append(out, name)
		}
	}
	for i := range class.List("volumeMounts", "analytics") {
		out = append(out, fmt.Sprintf("analytics-%02d", i))
	}
	return out
}

func mountPath(mount string) string {
	switch mount {
	case "default":
		return "/opt/couchbase/var/lib/couchbase"
	case "logs":
		return "/opt/couchbase/var/lib/couchbase/logs"
	}
	return "/mnt/" + mount
}

// classesWith returns the server classes that have a mount.
func (c cluster) classesWith(mount string) []object.Object {
	return slices.DeleteFunc(c.spec.Maps("servers"), func(class object.Object) bool { return !slices.Contains(mountsOf(class), mount) })
}

// size is how many members keep their data on claims.
func (c cluster) size() int {
	total := 0
	for _, class := range c.classesWith("default") {
		size, _ := class.Int("size")
		total += int(size)
	}
	return total
}

// pods returns the cluster's live pods by name, which is also the member's.
func (c cluster) pods() map[string]object.Object {
	out := map[string]object.Object{}
	for _, pod := range c.p.Live.List(object.GroupKind{Kind: "Pod"}, c.Key.Namespace) {
		if _, ok := c.memberNumber(pod.Name()); ok {
			out[pod.Name()] = pod
		}
	}
	return out
}

func (c cluster) hasRunningPod() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.pods())), func(pod object.Object) bool { return pod.Str("status", "phase") == "Running" })
}

// podsKnown reports whether pods is complete. A cluster that is absent or hibernates has none.
func (c cluster) podsKnown() bool {
	return c.p.Live.Covers(c.key("Pod", "")) || c.Old() == nil || c.Old().Bool("spec", "hibernate")
}

// reportOnWaking adds a finding about a fault that strikes when the operator next runs the cluster.
// It is at most a warning while the cluster sleeps.
func (c cluster) reportOnWaking(f rules.Finding) {
	f.Resource, f.Field = c.Key, object.Field("metadata", "name")
	for _, name := range []string{"paused", "hibernate"} {
		if c.spec.Bool(name) || c.Old().Bool("spec", name) || c.Base != nil && c.Base.Object.Bool("spec", name) {
			f.Field = object.Field("spec", name)
		}
	}
	f.Blame = []rules.Blame{c.p.Blame(c.Resource, f.Field)}
	// The base has the same claims; it is waking that makes them strike.
	f.ByChange = c.Base != nil && asleep(c.Base.Object.Map("spec")) && !asleep(c.spec)
	if asleep(c.spec) {
		f.Message = "once the cluster wakes, " + f.Message
		if f.Severity == report.Error {
			f.Severity = report.Warning
		}
	}
	f.Evidence = append(f.Evidence, versions)
	c.p.Report(f)
}
