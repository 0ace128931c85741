package pg

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// maxReplicas bounds the list for a size that is out of all reason.
const maxReplicas = 100

// workload is one that the operator has made before the sync, and keeps after it.
type workload struct {
	report.Workload
	part parts
	// set is a 2.x instance's set, and doubtful marks a workload that may not exist.
	set      string
	doubtful bool
}

func (c cluster) workload(kind, suffix string, part parts, pods int) workload {
	return workload{Workload: report.Workload{Kind: kind, Name: c.Key.Name + suffix, Namespace: c.Key.Namespace, Pods: pods}, part: part}
}

// staying returns how many pods are there both before and after.
func staying(old, now object.Object, key string, fallback int64) int {
	count := int64(maxReplicas)
	for _, o := range []object.Object{old, now} {
		n, set := o.Int(key)
		if !set && o != nil {
			n = fallback
		}
		count = min(count, n)
	}
	return int(max(count, 0))
}

func (c cluster) workloads(p *rules.Pass) []workload {
	old, now := c.Old().Map("spec"), c.Outcome.Stored.Map("spec")
	var out []workload
	if c.generation == v1 {
		out = []workload{c.workload("Deployment", "", primary, 1), c.workload("Deployment", "-backrest-shared-repo", repository, 1),
			c.workload("Deployment", "-pgbouncer", pgBouncer, staying(old.Map("pgBouncer"), now.Map("pgBouncer"), "size", 0))}
		for i := range staying(old.Map("pgReplicas", "hotStandby"), now.Map("pgReplicas", "hotStandby"), "size", 0) {
			out = append(out, c.workload("Deployment", fmt.Sprintf("-repl%d", i+1), replicas, 1))
		}
	} else {
		out = append(c.instances(p), c.repoHost(p, old, now),
			c.workload("Deployment", "-pgbouncer", pgBouncer, staying(old.Map("proxy", "pgBouncer"), now.Map("proxy", "pgBouncer"), "replicas", 1)))
	}
	return slices.DeleteFunc(out, func(w workload) bool { return w.Pods == 0 })
}

// repoHost exists for a repository on a volume. For one in the cloud that depends on the operator's version.
func (c cluster) repoHost(p *rules.Pass, old, now object.Object) workload {
	w := c.workload("StatefulSet", "-repo-host", repository, 1)
	for _, side := range []object.Object{old, now} {
		repos := side.Maps("backups", "pgbackrest", "repos")
		if side.Get("backups", "enabled") == false || len(repos) == 0 {
			w.Pods = 0
		}
		w.doubtful = w.doubtful || !slices.ContainsFunc(repos, func(repo object.Object) bool { return repo["volume"] != nil })
	}
	if p.Live.Get(object.Key{Group: "apps", Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}) != nil {
		w.doubtful = false
	}
	return w
}

// instances returns each instance's StatefulSet where live state has them. Their names are random, so otherwise one entry stands for a set.
func (c cluster) instances(p *rules.Pass) []workload {
	const label = "postgres-operator.crunchydata.com/"
	var out []workload
	for i, name := range setNames(c.Outcome.Stored) {
		before := slices.Index(setNames(c.Old()), name)
		if before < 0 {
			continue
		}
		whole := c.workload("StatefulSet", "-"+name, replicas, staying(c.Old().Maps("spec", "instances")[before], c.Outcome.Stored.Maps("spec", "instances")[i], "replicas", 1))
		whole.set, whole.Note = name, "each instance is a StatefulSet with this name and a random suffix"
		known := len(out)
		for _, o := range p.Live.List(object.GroupKind{Group: "apps", Kind: "StatefulSet"}, c.Key.Namespace) {
			if o.Label(label+"cluster") == c.Key.Name && o.Label(label+"instance-set") == name {
				one := whole
				one.Name, one.Pods, one.Note = o.Name(), 1, ""
				out = append(out, one)
			}
		}
		if len(out) == known {
			out = append(out, whole)
		}
	}
	return out
}
