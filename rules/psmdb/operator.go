package psmdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const operatorName = "percona-server-mongodb-operator"

func unwatched() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/unwatched",
		Summary: "No operator watches the database's namespace.",
		Doc: "The operator watches its own namespace unless `watchNamespace` or `watchAllNamespaces` says otherwise. The resource then syncs, and nothing happens: " +
			"no pods, no status and no event. It is an error where live state shows every Deployment of the cluster, and else a warning, as another operator may exist.",
		Remedy:  "Add the namespace to the operator's `watchNamespace`, or install an operator beside the database.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(db database) {
			all, complete := operator.Deployments(db.p, operatorName), db.p.Live.Covers(object.Key{Group: "apps", Kind: "Deployment"})
			if db.operator.From != "" || len(all) == 0 && !complete || !complete && db.Live.Str("status", "state") != "" {
				return
			}
			f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Field: object.Field("metadata", "namespace"),
				Message: fmt.Sprintf("no operator watches namespace %s, so %s syncs and then nothing happens: no pods, status or event", db.Key.Namespace, db.Key.Name),
				Blame:   []rules.Blame{{Field: object.Field("spec", "destination", "namespace"), Ask: rendered.WhereInApplication}},
				Advice:  []string{"Add the namespace to the operator's watchNamespace, or set watchAllNamespaces.", "Or install an operator in that namespace."},
				Links:   []string{"https://docs.percona.com/percona-operator-for-mongodb/cluster-wide.html"}}
			for _, o := range all {
				f.Evidence = append(f.Evidence, fmt.Sprintf("%s watches only %s", o.Key, rules.List(o.Watches)))
				if o.Release != nil {
					f.Blame = append(f.Blame, rules.Blame{In: o.Release, Key: o.Key, Field: o.Container.Child("env").Named(0, "WATCH_NAMESPACE")})
				}
			}
			if complete && len(all) > 0 {
				f.Severity = report.Error
			} else if !complete {
				f.Evidence = append(f.Evidence, "this assumes that the cluster has no operator that this repository lacks")
			}
			db.report(f)
		}),
	}
}

// supportedMinors is how many minor versions of crVersion an operator supports: its own and the two before.
const supportedMinors = 3

func unsupportedVersion() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/cr-version",
		Summary: "crVersion is outside what the operator supports.",
		Doc: "An operator supports its own minor version and the two before it. With a newer crVersion it runs that version's init image, and knows none of its fields. " +
			"An operator from 1.16 also never removes the `percona.com/` finalizers that came with 1.17, so deleting such a resource hangs.",
		Remedy:  "Upgrade the operator first, and then crVersion, one minor version at a time.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(db database) {
			if db.operator.Version == nil || db.crVersion == nil {
				return
			}
			f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Field: specField.Child("crVersion"),
				Advice: []string{"Upgrade the operator first and then crVersion, one minor version at a time."},
				Links:  []string{"https://docs.percona.com/percona-operator-for-mongodb/update.html"}}
			prefixed := slices.ContainsFunc(db.stored.Strings("metadata", "finalizers"), func(name string) bool { return strings.HasPrefix(name, "percona.com/") })
			switch behind := int(db.version.Minor()) - int(db.crVersion.Minor()); {
			case behind < 0:
				f.Message = fmt.Sprintf("crVersion %s is newer than the operator, which does not know that version's fields and runs its init image", db.crVersion)
			case behind >= supportedMinors:
				f.Message = fmt.Sprintf("crVersion %s is older than the operator supports, which is its own minor version and the two before", db.crVersion)
			case prefixed && operator.Within(db.version, "<1.17.0"):
				f.Field, f.Message = object.Field("metadata", "finalizers"), "this operator does not know the percona.com/ finalizers, so deleting the resource hangs"
				f.Advice, f.Links = []string{"Write the finalizers without percona.com/ until the operator is 1.17.0 or later."}, []string{source("1.16.0", controller+"finalizers.go")}
			default:
				return
			}
			db.reportForVersion(f)
		}),
	}
}
