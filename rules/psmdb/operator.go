package psmdb

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const operatorName = "percona-server-mongodb-operator"

var deployments = object.GroupKind{Group: "apps", Kind: "Deployment"}

// operator is a Deployment of the operator. The zero value stands for one that was not found.
type operator struct {
	key object.Key
	// release renders it, and is nil where it is only live.
	release *plan.Release
	from    string
	// image is that of the container at container. version is nil where its tag is none.
	image     string
	container object.Path
	version   *semver.Version
	// watches lists its namespaces; nil means all.
	watches []string
	// oldImage is the image before the sync, or "" for a new operator.
	oldImage string
}

// readOperator recognises the operator by its image's name, or, for a renamed image, by its command or OPERATOR_NAME.
func readOperator(deployment object.Object) (operator, bool) {
	for i, container := range deployment.Maps("spec", "template", "spec", "containers") {
		o := operator{key: deployment.Key(), image: container.Str("image"),
			container: object.Field("spec", "template", "spec", "containers").Named(i, container.Str("name"))}
		name, tag := splitImage(o.image)
		is := name == operatorName || slices.Contains(container.Strings("command"), operatorName)
		for _, variable := range container.Maps("env") {
			switch value := variable.Str("value"); {
			case variable.Str("name") == "OPERATOR_NAME":
				is = is || value == operatorName
			case variable.Str("name") != "WATCH_NAMESPACE":
			case variable.Str("valueFrom", "fieldRef", "fieldPath") == "metadata.namespace":
				o.watches = []string{deployment.Namespace()}
			case value != "":
				o.watches = strings.Split(strings.ReplaceAll(value, " ", ""), ",")
			}
		}
		if o.version = imageVersion(tag); is {
			return o, true
		}
	}
	return operator{}, false
}

func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	name, tag, _ = strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name, tag
}

func imageVersion(tag string) *semver.Version {
	release, _, _ := strings.Cut(tag, "-")
	if !strings.Contains(release, ".") {
		return nil
	}
	return parseVersion(release)
}

// operators lists the operators once the repository is synced: those in Git first, and then the live ones.
func operators(p *rules.Pass) []operator {
	var out []operator
	for _, placed := range p.World.Kind(deployments.Group, deployments.Kind) {
		if placed.Head == nil {
			continue
		}
		if o, ok := readOperator(placed.Head.Object); ok {
			o.release, o.from = placed.Release, fmt.Sprintf("the image of %s in app %s", placed.Key, placed.Release.Name)
			before := p.Live.Get(placed.Key)
			if !p.Live.Covers(placed.Key) && placed.Base != nil {
				before = placed.Base.Object
			}
			old, _ := readOperator(before)
			o.oldImage = old.image
			out = append(out, o)
		}
	}
	for _, deployment := range p.Live.List(deployments, "") {
		if o, ok := readOperator(deployment); ok && len(p.World.Get(o.key)) == 0 {
			o.from, o.oldImage = "the image of the live "+o.key.String(), o.image
			out = append(out, o)
		}
	}
	return out
}

func (o operator) sees(namespace string) bool {
	return o.watches == nil || slices.Contains(o.watches, namespace)
}

func operatorOf(p *rules.Pass, namespace string) operator {
	for _, o := range operators(p) {
		if o.sees(namespace) {
			return o
		}
	}
	return operator{}
}

func unwatched() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/unwatched",
		Summary: "No operator watches the database's namespace.",
		Doc: "The operator watches its own namespace unless `watchNamespace` or `watchAllNamespaces` says otherwise. The resource then syncs, and nothing happens: " +
			"no pods, no status and no event. It is an error where live state shows every Deployment of the cluster, and else a warning, as another operator may exist.",
		Remedy:  "Add the namespace to the operator's `watchNamespace`, or install an operator beside the database.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(db database) {
			all, complete := operators(db.p), db.p.Live.Covers(object.Key{Group: deployments.Group, Kind: deployments.Kind})
			if db.operator.from != "" || len(all) == 0 && !complete || !complete && db.Live.Str("status", "state") != "" {
				return
			}
			f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Field: object.Field("metadata", "namespace"),
				Message: fmt.Sprintf("no operator watches namespace %s, so %s syncs and then nothing happens: no pods, status or event", db.Key.Namespace, db.Key.Name),
				Blame:   []rules.Blame{{Field: object.Field("spec", "destination", "namespace"), Ask: rendered.WhereInApplication}},
				Advice:  []string{"Add the namespace to the operator's watchNamespace, or set watchAllNamespaces.", "Or install an operator in that namespace."},
				Links:   []string{"https://docs.percona.com/percona-operator-for-mongodb/cluster-wide.html"}}
			for _, o := range all {
				f.Evidence = append(f.Evidence, fmt.Sprintf("%s watches only %s", o.key, rules.List(o.watches)))
				if o.release != nil {
					f.Blame = append(f.Blame, rules.Blame{In: o.release, Key: o.key, Field: o.container.Child("env").Named(0, "WATCH_NAMESPACE")})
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
			if db.operator.version == nil || db.crVersion == nil {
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
			case prefixed && within(db.version, "<1.17.0"):
				f.Field, f.Message = object.Field("metadata", "finalizers"), "this operator does not know the percona.com/ finalizers, so deleting the resource hangs"
				f.Advice, f.Links = []string{"Write the finalizers without percona.com/ until the operator is 1.17.0 or later."}, []string{source("1.16.0", controller+"finalizers.go")}
			default:
				return
			}
			db.reportForVersion(f)
		}),
	}
}
