// Package pg holds what is known of the clusters of Percona's PostgreSQL operator, 1.x and 2.x to 3.0.
package pg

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
	"github.com/driftlens/driftlens/rules/internal/openshift"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	groupV1, groupV2 = "pg.percona.com", "pgv2.percona.com"
	kind             = "PerconaPGCluster"

	sourceV1 = "https://github.com/percona/percona-postgresql-operator/blob/v1.4.0/"
	sourceV2 = "https://github.com/percona/percona-postgresql-operator/blob/v2.6.0/"
)

// Rules returns the clusters' rules. Restarts come last, as they leave out what the operator itself wrote.
func Rules() []rules.Rule {
	return []rules.Rule{
		unwatched(), fsGroup(), versionService(), typedSave(), hookSecret(), manualBackup(), majorUpgrade(), restoreBlock(),
		removedCluster(), removedMembers(), restarts(),
	}
}

// generation is a family of operators with one API.
type generation int

const (
	v1 generation = iota + 1
	v2
)

func generationOf(o object.Object) generation {
	switch group, version := o.GroupVersion(); {
	case o.Kind() != kind:
	case group == groupV1 && version == "v1":
		return v1
	case group == groupV2:
		return v2
	}
	return 0
}

// cluster is a PerconaPGCluster that head renders.
type cluster struct {
	*plan.Resource
	generation generation
	spec       object.Object
}

// forEach makes a rule's Run of a function of one cluster of the given generations.
func forEach(check func(*rules.Pass, cluster), generations ...generation) func(*rules.Pass) {
	return func(p *rules.Pass) {
		for _, r := range p.Resources {
			if g := generationOf(r.Now()); r.Applied() && slices.Contains(generations, g) {
				check(p, cluster{r, g, r.Now().Map("spec")})
			}
		}
	}
}

func spec(keys ...string) object.Path { return object.Field("spec").Child(keys...) }

// readOperator recognises a Deployment of operator 2.x or later.
func readOperator(deployment object.Object) (operator.Deployment, bool) {
	for i, container := range deployment.Maps("spec", "template", "spec", "containers") {
		variables := container.Maps("env")
		index := func(name string) int {
			return slices.IndexFunc(variables, func(v object.Object) bool { return v.Str("name") == name })
		}
		// pgBouncer's and PostgreSQL's images share the operator's repository, and Crunchy's operator shares its variables.
		image, at := container.Str("image"), index("PGO_TARGET_NAMESPACE")
		if at < 0 {
			at = index("WATCH_NAMESPACE")
		}
		named := strings.Contains(image, "percona-postgresql-operator") || deployment.Label("app.kubernetes.io/name") == "pg-operator"
		if !named && (index("PGO_NAMESPACE") < 0 || index("WATCH_NAMESPACE") < 0) || at < 0 && index("PGO_NAMESPACE") < 0 {
			continue
		}
		o := operator.Deployment{Key: deployment.Key(), Image: image, Container: spec("template", "spec", "containers").Named(i, container.Str("name"))}
		if at >= 0 {
			o.WatchField = o.Container.Child("env").Named(at, variables[at].Str("name"))
			o.Watches = strings.FieldsFunc(variables[at].Str("value"), func(r rune) bool { return r == ',' || r == ' ' })
			if variables[at].Str("valueFrom", "fieldRef", "fieldPath") == "metadata.namespace" {
				o.Watches = []string{deployment.Namespace()}
			}
		}
		return o, true
	}
	return operator.Deployment{}, false
}

// operators returns those that there are once the repository is synced, without any that this app leaves behind.
func operators(p *rules.Pass) []operator.Deployment {
	return slices.DeleteFunc(operator.Find(p, "pg-operator", readOperator), func(o operator.Deployment) bool { return o.Release == nil && p.Get(o.Key) != nil })
}

// operator returns the one that runs a 2.x cluster; it is zero where none is known.
func (c cluster) operator(p *rules.Pass) operator.Deployment {
	if c.generation != v2 {
		return operator.Deployment{}
	}
	return operator.FirstWatching(operators(p), c.Key.Namespace)
}

// version returns the operator's by its image, or else the one that the resource names, or nil.
func (c cluster) version(p *rules.Pass) *semver.Version {
	_, tag := operator.SplitImage(c.operator(p).Image)
	tag, _, _ = strings.Cut(tag, "-")
	for _, text := range []string{tag, c.spec.Str("crVersion"), cmp.Or(c.Now().Label("pgo-version"), c.spec.Str("userLabels", "pgo-version"))} {
		if version, err := semver.StrictNewVersion(text); err == nil {
			return version
		}
	}
	return nil
}

func unwatched() rules.Rule {
	return rules.Rule{
		ID:      "pg/unwatched",
		Summary: "No 2.x operator watches the namespace of a PerconaPGCluster.",
		Doc: "pg-operator watches its own namespace; `watchNamespace` replaces that and does not add to it. Elsewhere a cluster gets no pods, event or status. The rule is " +
			"silent where neither the repository nor live state has any operator, and a warning where live state cannot rule out another one.",
		Remedy:  "List the namespace in `watchNamespace`, or set `watchAllNamespaces`.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(p *rules.Pass, c cluster) {
			all := operators(p)
			if len(all) == 0 || c.operator(p).Image != "" {
				return
			}
			f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Resource: c.Key, Field: object.Field("metadata", "namespace"), Links: []string{sourceV2 + "percona/k8s/util.go"},
				Message: fmt.Sprintf("no operator watches namespace %s, so %s is not run, and gets no event or status", c.Key.Namespace, c.Key),
				Advice:  []string{fmt.Sprintf("Add %s to the operator's watchNamespace, which replaces the operator's own namespace.", c.Key.Namespace), "Or set watchAllNamespaces, and leave watchNamespace empty."}}
			for _, o := range all {
				f.Evidence = append(f.Evidence, fmt.Sprintf("the operator in %s watches %s", o.Key.Namespace, rules.List(o.Watches)))
				if o.Release != nil {
					f.Blame = append(f.Blame, rules.Blame{In: o.Release, Key: o.Key, Field: o.WatchField})
				}
			}
			if !p.Live.Covers(object.Key{Group: "apps", Kind: "Deployment"}) {
				f.Severity, f.Evidence = report.Warning, append(f.Evidence, "the cluster's Deployments are not all known; this assumes that there is no other operator")
			}
			p.Report(f)
		}, v2),
	}
}

func fsGroup() rules.Rule {
	const group = 26
	return rules.Rule{
		ID:      "pg/openshift-fsgroup",
		Summary: "`openshift: false` on OpenShift.",
		Doc: "pg-db 2.2.3 to 2.5.4 render `openshift: false` by default, which turns the operator's detection off. Pods then ask for fsGroup 26, which the restricted SCC refuses. " +
			"OpenShift is known by a live Namespace's range of groups. It is a warning, as the pods may have another SCC; a cluster that is ready, or whose sets all have a securityContext, is not reported.",
		Remedy:  "Set `openshift: true`.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(p *rules.Pass, c cluster) {
			evidence := openshift.RefusesGroup(p.Live, c.Key.Namespace, group)
			works := c.Live.Str("status", "state") == "ready" && c.Live.Get("spec", "openshift") == false
			if c.spec["openshift"] != false || evidence == "" || works ||
				!slices.ContainsFunc(c.spec.Maps("instances"), func(set object.Object) bool { return set["securityContext"] == nil }) {
				return
			}
			p.Report(rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Resource: c.Key, Field: spec("openshift"), Links: []string{sourceV2 + "internal/postgres/reconcile.go"},
				Message:  fmt.Sprintf("the pods of %s ask for fsGroup %d, which OpenShift's restricted SCC refuses", c.Key, group),
				Evidence: []string{evidence, "openshift: false turns the operator's detection off"}, Advice: []string{"Set openshift to true."},
				Fixes: setTo("openshift", true)})
		}, v2),
	}
}
