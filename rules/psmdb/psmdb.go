// Package psmdb holds what is known of the Percona Operator for MongoDB.
package psmdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const (
	group        = "psmdb.percona.com"
	kind         = "PerconaServerMongoDB"
	operatorName = "percona-server-mongodb-operator"
)

// Rules returns the operator's rules.
func Rules() []rules.Rule {
	return []rules.Rule{issuerPanic(), issuerLoop()}
}

// database is a PerconaServerMongoDB with the operator that runs it.
type database struct {
	*plan.Resource
	spec object.Object
	// version is the operator's; from says where it was read, and assumed is set where that was only crVersion.
	version *semver.Version
	from    string
	assumed bool
}

// forEach makes a rule's Run of a function of one database.
func forEach(check func(*rules.Pass, database)) func(*rules.Pass) {
	return func(p *rules.Pass) {
		for _, r := range p.Of(group, kind) {
			db := database{Resource: r, spec: r.Now().Map("spec")}
			if db.findOperator(p); db.version == nil {
				p.Skip("%s: neither the operator's image nor crVersion gives the operator's version", r.Key)
				continue
			}
			check(p, db)
		}
	}
}

// findOperator takes the version from the image in Git, then from the live one, and else from crVersion.
func (db *database) findOperator(p *rules.Pass) {
	for _, placed := range p.World.Kind("apps", "Deployment") {
		if placed.Head != nil && db.runBy(placed.Head.Object) {
			db.from = fmt.Sprintf("the image of %s in app %s", placed.Key, placed.Release.Name)
			return
		}
	}
	for _, deployment := range p.Live.List(object.GroupKind{Group: "apps", Kind: "Deployment"}, "") {
		if db.runBy(deployment) {
			db.from = fmt.Sprintf("the image of the live %s", deployment.Key())
			return
		}
	}
	db.version, _ = semver.NewVersion(db.spec.Str("crVersion"))
	db.from, db.assumed = "crVersion, as the operator's image was not found", true
}

// runBy takes the version from a Deployment that is the operator and watches the database's namespace.
func (db *database) runBy(deployment object.Object) bool {
	for _, container := range deployment.Maps("spec", "template", "spec", "containers") {
		image, _, _ := strings.Cut(container.Str("image"), "@")
		name, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
		watched := deployment.Namespace()
		for _, variable := range container.Maps("env") {
			if variable.Str("name") == "WATCH_NAMESPACE" && variable.Get("valueFrom") == nil {
				watched = cmp.Or(variable.Str("value"), db.Key.Namespace)
			}
		}
		release, _, _ := strings.Cut(tag, "-")
		version, err := semver.NewVersion(release)
		if name == operatorName && err == nil && slices.Contains(strings.Split(strings.ReplaceAll(watched, " ", ""), ","), db.Key.Namespace) {
			db.version = version
			return true
		}
	}
	return false
}

func within(version *semver.Version, constraint string) bool {
	c, err := semver.NewConstraint(constraint)
	return err == nil && version != nil && c.Check(version)
}

// report adds which operator the finding is about. One that rests on an assumed version is a warning.
func (db database) report(p *rules.Pass, f rules.Finding) {
	f.Resource = db.Key
	f.Evidence = append(f.Evidence, fmt.Sprintf("the operator is %s, by %s", db.version, db.from))
	if db.assumed && f.Severity == report.Error {
		f.Severity = report.Warning
	}
	p.Report(f)
}
