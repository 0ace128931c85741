// Package pxc holds what is known of the Percona Operator for MySQL based on Percona XtraDB Cluster.
package pxc

import (
	"cmp"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	group        = "pxc.percona.com"
	kind         = "PerconaXtraDBCluster"
	operatorName = "percona-xtradb-cluster-operator"
)

// Each component has a section of the spec and a StatefulSet, both of its name.
const (
	pxc      = "pxc"
	haproxy  = "haproxy"
	proxysql = "proxysql"
)

// Rules returns the operator's rules.
func Rules() []rules.Rule {
	return []rules.Rule{generatedSecret(), autoUpgrade(), dataLoss(), restarts()}
}

func source(file string) string {
	return "https://github.com/percona/percona-xtradb-cluster-operator/blob/v1.19.0/pkg/controller/pxc/" + file
}

// database is a PerconaXtraDBCluster, which may be another app's.
type database struct {
	p   *rules.Pass
	key object.Key
	// old and spec are its spec before and after the sync; old is nil for a new database.
	old, spec object.Object
}

// databases lists those of this app, and those elsewhere whose Secrets or ConfigMaps this app holds.
func databases(p *rules.Pass) []database {
	var out []database
	for _, r := range p.Resources {
		if r.Head != nil && r.Key.Is(group, kind) {
			out = append(out, database{p, r.Key, r.Old().Map("spec"), operator.Stored(r).Map("spec")})
		}
		if !r.Key.IsSecret() && !r.Key.Is("", "ConfigMap") {
			continue
		}
		for _, db := range readers(p, r.Key.Namespace)[r.Key] {
			if p.Get(db.key) == nil && !slices.ContainsFunc(out, func(listed database) bool { return listed.key == db.key }) {
				out = append(out, database{p, db.key, db.old, db.spec})
			}
		}
	}
	return out
}

// readers holds a namespace's databases by the objects that they read. Having no Pass, they serve every app.
func readers(p *rules.Pass, namespace string) map[object.Key][]database {
	return plan.Shared(p.World, kind+" readers in "+namespace, func() map[object.Key][]database {
		out := map[object.Key][]database{}
		for _, o := range operator.Objects(p, group, kind, namespace) {
			db := database{key: o.Key(), spec: o.Map("spec")}
			exists := p.Live.Get(db.key) != nil
			if placed := p.World.Get(db.key); len(placed) > 0 && !p.Live.Covers(db.key) {
				exists = placed[0].Base != nil
			}
			if exists {
				db.old = db.spec
			}
			out[db.users()] = append(out[db.users()], db)
			for _, in := range db.inputs() {
				out[in.key] = append(out[in.key], db)
			}
		}
		return out
	})
}

func (db database) crVersion() *semver.Version {
	return operator.ParseVersion(db.spec.Str("crVersion"))
}

// components returns those of the wanted ones that a spec runs.
func components(spec object.Object, wanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return name != pxc && !spec.Bool(name, "enabled") })
}

// rolls reports whether a new pod template replaces any pod.
func (db database) rolls() bool {
	return !db.spec.Bool("pause") && db.spec.Str("updateStrategy") != "OnDelete"
}

func (db database) setName(component string) string { return db.key.Name + "-" + component }

func autoUpgrade() rules.Rule {
	return rules.Rule{
		ID:      "pxc/auto-upgrade",
		Summary: "The operator writes its own image tags into the resource.",
		Doc: "Unless `upgradeOptions.apply` is `disabled` or `never`, the operator asks Percona's version service and saves up to six images in the resource. Each sync puts " +
			"the old tags back and restarts the database. It was the chart's default from 0.1.10 to 1.11. Operators before 1.12.0 do it only with `SmartUpdate` and a " +
			"schedule. It is an error where live state shows other images.",
		Remedy:  "Set `upgradeOptions.apply: disabled`, or ignore the image fields with `RespectIgnoreDifferences=true`.",
		Effects: []report.Effect{report.NeverSyncs, report.RestartLoop},
		Run: func(p *rules.Pass) {
			for _, r := range p.Of(group, kind) {
				spec := operator.Stored(r).Map("spec")
				version := cmp.Or(operator.Watching(p, operatorName, r.Key.Namespace).Version, operator.ParseVersion(spec.Str("crVersion")))
				scheduled := spec.Str("updateStrategy") == "SmartUpdate" && spec.Str("upgradeOptions", "schedule") != ""
				if operator.Within(version, "<1.5.0") || operator.Within(version, "<1.12.0") && !scheduled {
					continue
				}
				upgrade := operator.AutoUpgrade{Manager: operatorName, Link: source("version.go"),
					Evidence: `operators from 1.5.0 do this by design, once the version service names other images than Git's, and log "update PXC version"`}
				for _, part := range append(components(spec, pxc, haproxy, proxysql, "pmm", "logcollector"), "backup") {
					upgrade.Images = append(upgrade.Images, object.Field("spec", part, "image"))
				}
				upgrade.Check(p, r)
			}
		},
	}
}

func dataLoss() rules.Rule {
	return rules.Rule{
		ID:      "pxc/data-loss",
		Summary: "A database is pruned or renamed.",
		Doc:     "A resource that is pruned takes its claims with it under the finalizer `delete-pxc-pvc`, and else leaves them behind. A renamed one starts on empty volumes.",
		Remedy:  "Keep the name, or protect the resource with `Prune=false`.",
		Effects: []report.Effect{report.DataLoss},
		Run: func(p *rules.Pass) {
			for _, f := range operator.Removals(p, group, kind, "delete-pxc-pvc") {
				f.Evidence, f.Links = []string{"every operator version does this, by design"}, []string{source("controller.go")}
				p.Report(f)
			}
		},
	}
}
