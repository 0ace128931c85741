// Package psmdb holds what is known of the Percona Operator for MongoDB.
package psmdb

import (
	"cmp"
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	group = "psmdb.percona.com"
	kind  = "PerconaServerMongoDB"
)

// Rules returns the operator's rules.
func Rules() []rules.Rule {
	return []rules.Rule{
		unwatched(), unsupportedVersion(), refusedSetting(), replicaSets(), noEffect(),
		issuerPanic(), issuerLoop(), issuerStall(), issuerTakenOver(), tlsSecrets(),
		autoUpgrade(), storage(), writeBack(), dataLoss(), restarts(),
	}
}

// source links to a file of the operator at a release.
func source(version, file string) string {
	return "https://github.com/percona/percona-server-mongodb-operator/blob/v" + version + "/pkg/" + file
}

const controller = "controller/perconaservermongodb/"

var specField = object.Field("spec")

// database is a PerconaServerMongoDB with the operator that runs it.
type database struct {
	*plan.Resource
	p *rules.Pass
	// stored is the resource after the sync, and spec its spec.
	stored, spec object.Object
	operator     operator.Deployment
	// version is the operator's, or crVersion where its image does not tell; either may be nil.
	version, crVersion *semver.Version
}

func newDatabase(p *rules.Pass, r *plan.Resource) database {
	db := database{Resource: r, p: p, stored: operator.Stored(r), operator: operator.Watching(p, operatorName, r.Key.Namespace)}
	db.spec = db.stored.Map("spec")
	written := operator.ParseVersion(db.spec.Str("crVersion"))
	// The operator gives a resource without crVersion its own.
	db.version, db.crVersion = cmp.Or(db.operator.Version, written), cmp.Or(written, db.operator.Version)
	return db
}

// forEach makes a rule's Run of a function of one database.
func forEach(check func(database)) func(*rules.Pass) {
	return func(p *rules.Pass) {
		for _, r := range p.Of(group, kind) {
			db := newDatabase(p, r)
			if db.version == nil {
				p.Skip("%s: neither an operator's image nor crVersion gives the version, so the rules that depend on it did not run", r.Key)
			}
			check(db)
		}
	}
}

// report adds a finding about the resource that holds whichever operator runs it.
func (db database) report(f rules.Finding) {
	if f.Resource.Kind == "" {
		f.Resource = db.Key
	}
	db.p.Report(f)
}

// reportForVersion adds a finding that depends on the operator's version, and says where that is from.
// One that rests on crVersion is at most a warning.
func (db database) reportForVersion(f rules.Finding) {
	from := db.operator.From
	if db.operator.Version == nil {
		from = "crVersion, as no operator image with a version was found"
		if f.Severity == report.Error {
			f.Severity = report.Warning
		}
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("the operator is %s, by %s", db.version, from))
	db.report(f)
}

func (db database) sharded() bool { return db.spec.Bool("sharding", "enabled") }

// The roles of a database's StatefulSets.
const (
	mongod    = "mongod"
	arbiter   = "arbiter"
	nonvoting = "nonvoting"
	hidden    = "hidden"
	mongos    = "mongos"
)

// member is a part of a database that has a StatefulSet of its own.
type member struct {
	name, role string
	// spec is its own settings, at path; set is those of its replica set, at setPath.
	spec, set     object.Object
	path, setPath object.Path
}

func (m member) size() int64 {
	size, _ := m.spec.Int("size")
	return size
}

// members lists the StatefulSets that the operator makes for a resource.
func members(resource object.Object) []member {
	var out []member
	add := func(setName string, set object.Object, path object.Path) {
		name := resource.Name() + "-" + setName
		out = append(out, member{name, mongod, set, set, path, path})
		for _, extra := range [][2]string{{arbiter, "-arbiter"}, {nonvoting, "-nv"}, {hidden, "-hidden"}} {
			if role := extra[0]; set.Bool(role, "enabled") {
				out = append(out, member{name + extra[1], role, set.Map(role), set, path.Child(role), path})
			}
		}
	}
	for i, set := range resource.Maps("spec", "replsets") {
		path := specField.Child("replsets").Index(i)
		if name := set.Str("name"); name != "" {
			path = specField.Child("replsets").Named(i, name)
		}
		add(set.Str("name"), set, path)
	}
	if sharding := resource.Map("spec", "sharding"); sharding.Bool("enabled") {
		if set := sharding.Map("configsvrReplSet"); set != nil {
			add("cfg", set, specField.Child("sharding", "configsvrReplSet"))
		}
		if routers, path := sharding.Map(mongos), specField.Child("sharding", mongos); routers != nil {
			out = append(out, member{resource.Name() + "-mongos", mongos, routers, routers, path, path})
		}
	}
	return out
}

func (db database) liveSet(m member) object.Object {
	return db.p.Live.Get(object.Key{Group: "apps", Kind: "StatefulSet", Namespace: db.Key.Namespace, Name: m.name})
}
