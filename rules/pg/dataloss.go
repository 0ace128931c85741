package pg

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

func removedCluster() rules.Rule {
	return rules.Rule{
		ID:      "pg/removed-cluster",
		Summary: "A PerconaPGCluster is pruned or renamed, and its data goes with it.",
		Doc: "Operator 1.x deletes the claims unless `keepData` and `keepBackups` are true (they are false by default up to chart 1.0.0), and 2.x where the resource has the finalizer " +
			"`percona.com/delete-pvc` or `percona.com/delete-backups`. That is an error where Argo CD prunes by itself, and else a warning. Where the claims survive, " +
			"only a rename is reported, as the new cluster starts empty.",
		Remedy:  "Keep the old name. To remove a cluster and keep its data, first sync it with `keepData` and `keepBackups`, or without those finalizers.",
		Effects: []report.Effect{report.DataLoss},
		Run: func(p *rules.Pass) {
			for _, r := range p.Resources {
				if generationOf(r.Old()) != 0 && p.Removes(r) {
					reportRemoval(p, r)
				}
			}
		},
	}
}

// deletedWith returns what the operator deletes with a cluster, and the settings that make it do so.
func deletedWith(o object.Object) (lost, why []string) {
	for _, part := range []struct{ what, keep, finalizer string }{
		{"its data", "keepData", "percona.com/delete-pvc"}, {"its backups", "keepBackups", "percona.com/delete-backups"},
	} {
		if generationOf(o) == v1 && !o.Bool("spec", part.keep) {
			lost, why = append(lost, part.what), append(why, part.keep+" is not true")
		} else if generationOf(o) == v2 && slices.Contains(o.Strings("metadata", "finalizers"), part.finalizer) {
			lost, why = append(lost, part.what), append(why, "it has the finalizer "+part.finalizer)
		}
	}
	return lost, why
}

func reportRemoval(p *rules.Pass, r *plan.Resource) {
	f, next := p.Removal(r), p.Successor(r)
	lost, why := deletedWith(r.Old())
	deletes := "a sync with pruning deletes"
	switch {
	case p.Kept(r):
		lost = nil
	case p.Deleted:
		deletes = "deleting the Application deletes"
	case p.Prunes(r):
		deletes = "automated pruning deletes"
	}
	switch {
	case len(lost) > 0:
		f.Message, f.Evidence = fmt.Sprintf("%s %s, and the operator then deletes %s", deletes, r.Key, rules.List(lost)), why
		if next != nil {
			f.Message += fmt.Sprintf("; %s starts empty", next.Key.Name)
		}
		if f.Links = []string{sourceV2 + "percona/controller/pgcluster/finalizer.go"}; generationOf(r.Old()) == v1 {
			f.Links = []string{sourceV1 + "internal/controller/pgcluster/pgclustercontroller.go"}
		}
	case next != nil && next.Now().Get("spec", "dataSource") == nil && next.Now().Get("spec", "pgDataSource") == nil:
		f.Severity, f.Message = report.Warning, fmt.Sprintf("%s replaces %s and starts empty; the data stays behind in the old claims", next.Key, r.Key.Name)
	default:
		return
	}
	p.Report(f)
}

func removedMembers() rules.Rule {
	return rules.Rule{
		ID:      "pg/removed-members",
		Summary: "An instance set is removed or renamed, or replicas go with their claims.",
		Doc: "Operator 2.x deletes the StatefulSets of a set that leaves `instances`, the primary's too, and leaves their claims unused. That is an error where no old set stays, " +
			"and else a warning. Operator 1.x deletes the claim of each replica that goes, unless `keepData` is true.",
		Remedy:  "Add the new set, let it catch up and take over, then remove the old one. For 1.x, set `keepData: true`.",
		Effects: []report.Effect{report.DataLoss},
		Run: forEach(func(p *rules.Pass, c cluster) {
			switch {
			case c.Old() == nil || c.Outcome.Stored == nil:
			case c.generation == v1:
				c.checkReplicas(p)
			default:
				c.checkSets(p)
			}
		}, v1, v2),
	}
}

func (c cluster) checkReplicas(p *rules.Pass) {
	old, _ := c.Old().Int("spec", "pgReplicas", "hotStandby", "size")
	now, _ := c.Outcome.Stored.Int("spec", "pgReplicas", "hotStandby", "size")
	if size := spec("pgReplicas", "hotStandby", "size"); now < old && !c.Outcome.Stored.Bool("spec", "keepData") {
		p.Report(rules.Finding{Severity: report.Warning, Effect: report.DataLoss, Resource: c.Key, Field: size, Blame: []rules.Blame{p.Blame(c.Resource, size)},
			Message:  fmt.Sprintf("the operator deletes the claims of the replicas of %s that go, from %d to %d", c.Key, old, now),
			Evidence: []string{"keepData is not true; after a failover, one of them may be the primary"},
			Advice:   []string{"Set keepData to true, or check first that none of them is the primary."}, Links: []string{sourceV1 + "percona/controllers/pgreplica/pgreplica.go"}})
	}
}

// setNames returns the names of a 2.x cluster's instance sets. The operator numbers those that have none.
func setNames(o object.Object) []string {
	var names []string
	for i, set := range o.Maps("spec", "instances") {
		if names = append(names, set.Str("name")); names[i] == "" {
			names[i] = fmt.Sprintf("%02d", i)
		}
	}
	return names
}

func (c cluster) checkSets(p *rules.Pass) {
	old, now := setNames(c.Old()), setNames(c.Outcome.Stored)
	gone := slices.DeleteFunc(slices.Clone(old), func(name string) bool { return slices.Contains(now, name) })
	if len(gone) == 0 {
		return
	}
	f := rules.Finding{Severity: report.Warning, Effect: report.DataLoss, Resource: c.Key, Field: spec("instances"), Links: []string{sourceV2 + "internal/controller/postgrescluster/instance.go"},
		Message: fmt.Sprintf("the operator deletes the StatefulSets of instance set %s of %s, even if one is the primary, and leaves their claims unused", rules.List(gone), c.Key),
		Advice:  []string{"Check first that the primary is in a set that stays, and that it has caught up."}}
	if len(gone) == len(old) {
		f.Severity, f.Advice = report.Error, []string{"Keep the old name.", "Or add the new set, let it catch up, and remove the old one in a later change."}
		f.Message = fmt.Sprintf("the operator deletes every instance of %s, the primary too; set %s starts on empty volumes, and the data stays behind in the claims of %s", c.Key, rules.List(now), rules.List(gone))
	}
	for i, name := range now {
		if !slices.Contains(old, name) {
			f.Blame = append(f.Blame, p.Blame(c.Resource, f.Field.Named(i, name).Child("name")))
		}
	}
	if f.Blame == nil {
		f.Blame = []rules.Blame{p.Blame(c.Resource, f.Field)}
	}
	p.Report(f)
}
