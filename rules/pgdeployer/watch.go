package pgdeployer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

var deployments = object.GroupKind{Group: "apps", Kind: "Deployment"}

// watcher is an operator that runs in the cluster, or that a deployer will install.
type watcher struct {
	account      account
	listed       []string
	installation string
	// byLabel is set where it also watches the namespaces that are labelled for it.
	byLabel bool
	// tag is its image's, less the suffix. Only a live one has it, and only the others have a deployer.
	tag      string
	deployer *deployer
}

func liveOperators(p *rules.Pass) []watcher {
	var out []watcher
	for _, deployment := range p.Live.List(deployments, "") {
		pod := deployment.Map("spec", "template", "spec")
		for _, container := range pod.Maps("containers") {
			tag, stock := strings.CutSuffix(imageTag(container), "-"+operatorName)
			own := container.Str("name") == "operator" && deployment.Name() == operatorName && variable(container, "PGO_INSTALLATION_NAME") != ""
			if !own && (!stock || strings.HasPrefix(tag, "2.")) {
				continue
			}
			o := watcher{account: accountOf(deployment.Namespace(), pod), installation: variable(container, "PGO_INSTALLATION_NAME"),
				listed: splitNamespaces(cmp.Or(variable(container, "NAMESPACE"), deployment.Namespace()))}
			if stock {
				o.tag = tag
			}
			// The operator takes its mode from its rights.
			o.byLabel = !p.Live.Covers(object.Key{Group: rbacGroup, Kind: clusterRoleBinding}) || newAccess(p, o.account).allows(right{verb: "list", resource: "namespaces"})
			out = append(out, o)
		}
	}
	return out
}

// operators returns those that there are after a sync, and false where a deployer's settings are not known.
func operators(p *rules.Pass) ([]watcher, bool) {
	out := liveOperators(p)
	for _, d := range deployers(p) {
		s := d.settings
		if s == nil || !s.placed() || !s.known("pgo_installation_name") {
			return nil, false
		}
		if d.does(update) {
			out = slices.DeleteFunc(out, func(o watcher) bool { return o.deployer == nil && o.account.namespace == s.home() })
		}
		out = append(out, watcher{account: account{s.home(), operatorName}, listed: s.listed(), installation: s.get("pgo_installation_name"),
			byLabel: s.get("namespace_mode") != "disabled", deployer: d})
	}
	return out, true
}

func (o watcher) watches(p *rules.Pass, namespace string) bool {
	key := object.Key{Kind: "Namespace", Name: namespace}
	versions := []object.Object{p.Live.Get(key)}
	for _, placed := range p.World.Get(key) {
		if placed.Head != nil {
			versions = append(versions, placed.Head.Object)
		}
	}
	return slices.Contains(o.listed, namespace) || o.byLabel && slices.ContainsFunc(versions, func(n object.Object) bool {
		return n.Label("vendor") == "crunchydata" && n.Label("pgo-installation-name") == o.installation
	})
}

// clusters returns the app's databases that are for a 1.x operator.
func clusters(p *rules.Pass) []*plan.Resource {
	return slices.DeleteFunc(p.Of(apiGroup, "PerconaPGCluster"), func(r *plan.Resource) bool { return r.Now().Str("apiVersion") != apiGroup+"/v1" })
}

func unwatched() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/unwatched",
		Summary: "No 1.x operator watches the namespace of a PerconaPGCluster.",
		Doc: "The operator watches what the setting `namespace` lists, or else its own namespace; in the modes `dynamic` and `readonly` also the namespaces labelled " +
			"`vendor=crunchydata` and `pgo-installation-name=NAME`. Elsewhere a cluster gets no pods, event or status. The rule is silent where neither the " +
			"repository nor live state has any operator, and a warning where live state cannot rule out another one or the labels.",
		Remedy:  "List the namespace and run the deployer with `update`, or label it. The chart needs one release for each namespace, or the labels.",
		Effects: []report.Effect{report.OperatorFails},
		Run: func(p *rules.Pass) {
			for _, r := range clusters(p) {
				all, known := operators(p)
				if !known {
					p.Skip("whether an operator watches %s: a deployer's settings are not known", r.Key)
				} else if len(all) > 0 && !slices.ContainsFunc(all, func(o watcher) bool { return o.watches(p, r.Key.Namespace) }) {
					reportUnwatched(p, r, all)
				}
			}
		},
	}
}

func reportUnwatched(p *rules.Pass, r *plan.Resource, all []watcher) {
	namespace := r.Key.Namespace
	f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Resource: r.Key, Field: object.Field("metadata", "namespace"), Links: []string{source + "internal/ns/nslogic.go"},
		Message: fmt.Sprintf("no operator watches namespace %s, so %s gets no pods, no event and no status", namespace, r.Key),
		Advice:  []string{fmt.Sprintf("Add %s to the deployer's setting namespace, and run it with DEPLOY_ACTION=update; with the chart, install one more release in %[1]s.", namespace)}}
	byLabel := false
	for _, o := range all {
		text := fmt.Sprintf("the live operator in %s watches %s", o.account.namespace, rules.List(o.listed))
		if d := o.deployer; d != nil {
			text = fmt.Sprintf("the operator that app %s installs watches %s", d.release.Name, rules.List(o.listed))
			f.Blame = append(f.Blame, d.blame("namespace")...)
		}
		if o.byLabel && o.installation != "" && !byLabel {
			byLabel = true
			f.Advice = append(f.Advice, fmt.Sprintf("Or, in mode dynamic or readonly, label the namespace vendor=crunchydata and pgo-installation-name=%s.", o.installation))
		}
		f.Evidence = append(f.Evidence, text)
	}
	if !p.Live.Covers(object.Key{Group: deployments.Group, Kind: deployments.Kind}) {
		f.Severity, f.Evidence = report.Warning, append(f.Evidence, "the cluster's Deployments are not all known; this assumes that there is no other operator")
	}
	if byLabel && !p.Live.Covers(object.Key{Kind: "Namespace", Name: namespace}) {
		f.Severity, f.Evidence = report.Warning, append(f.Evidence, "the live Namespace is not known; this assumes that it is not labelled for the operator")
	}
	p.Report(f)
}

func operatorRights() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/operator-rights",
		Summary: "The live 1.x operator may not list PerconaPGClusters in a database's namespace.",
		Doc: "The roles that are bound to the operator's ServiceAccount do not cover `pg.percona.com`, typically because they date from 0.1.0, which used `crunchydata.com`. " +
			"It needs live Roles and RoleBindings, and is a warning where live state does not cover ClusterRoleBindings or a deployer in the repository runs `update`.",
		Remedy:  "Run the deployer with `update`, which replaces the Role and the template in `pgo-config` that the operator rebuilds it from.",
		Effects: []report.Effect{report.OperatorFails},
		Run: func(p *rules.Pass) {
			for _, r := range clusters(p) {
				var denied []*access
				accounts := runningAs(p, r.Key.Namespace)
				for _, who := range accounts {
					a := newAccess(p, who)
					if refusedList(a, r.Key.Namespace) != "" && len(a.opaque) == 0 && len(a.roles) > 0 {
						denied = append(denied, a)
					}
				}
				if len(denied) > 0 && len(denied) == len(accounts) {
					reportDenied(p, r, denied[0])
				}
			}
		},
	}
}

// runningAs returns the accounts of the live operators that watch a namespace. Where none is at hand, its binding tells.
func runningAs(p *rules.Pass, namespace string) (accounts []account) {
	running := liveOperators(p)
	for _, o := range running {
		if o.watches(p, namespace) {
			accounts = append(accounts, o.account)
		}
	}
	binding := p.Live.Get(object.Key{Group: rbacGroup, Kind: roleBinding, Namespace: namespace, Name: "pgo-target-role-binding"})
	for _, subject := range binding.Maps("subjects") {
		if len(running) == 0 && subject.Str("kind") == rbacv1.ServiceAccountKind && subject.Str("name") == operatorName {
			accounts = append(accounts, account{cmp.Or(subject.Str("namespace"), namespace), operatorName})
		}
	}
	return accounts
}

// refusedList returns the first of the operator's own resources that it may not list, or "".
func refusedList(a *access, namespace string) string {
	for _, resource := range []string{"perconapgclusters", "pgclusters"} {
		if !a.allows(right{verb: "list", group: apiGroup, resource: resource, namespace: namespace}) {
			return resource
		}
	}
	return ""
}

func reportDenied(p *rules.Pass, r *plan.Resource, a *access) {
	namespace := r.Key.Namespace
	f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Resource: r.Key, Field: object.Field("apiVersion"), Links: []string{thread},
		Message:  fmt.Sprintf("%s gets no pods: the operator logs 'cannot list resource %q in API group %q'", r.Key, refusedList(a, namespace), apiGroup),
		Evidence: []string{fmt.Sprintf("%s is bound to %s, which does not allow that", a.user.GetName(), rules.List(a.roles))},
		Advice:   []string{"Run the deployer with DEPLOY_ACTION=update. An edit of the Role may not last: the operator rebuilds it from ConfigMap pgo-config, which install keeps."}}
	if a.allows(right{verb: "list", group: oldGroup, resource: "pgclusters", namespace: namespace}) {
		f.Evidence = append(f.Evidence, "the rules cover "+oldGroup+", which only operator 0.1.0 used")
	}
	hedge(p, &f, namespace)
	if slices.ContainsFunc(deployers(p), func(d *deployer) bool { return d.does(update) }) {
		f.Severity, f.Evidence = report.Warning, append(f.Evidence, "a deployer in the repository has the action update, which mends this if it is yet to run")
	}
	p.Report(f)
}

func discardedValue() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/discarded-value",
		Summary: "The pg-operator chart discards a value.",
		Doc: "Charts up to 1.4.0 write the release's namespace over `namespace` and `pgo_operator_namespace`; a copy of their default, `pgo`, is not reported. " +
			"Charts 1.x drop `disableFSGroup`, and chart 0.2.0 writes it over `disable_fsgroup`.",
		Remedy:  "Install one release for each namespace, or label the namespaces. Use `disable_fsgroup` with charts 1.x.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			configMap := p.Get(d.configMap)
			if configMap == nil || configMap.Head == nil || configMap.Head.Origin.Role != rendered.Template {
				return
			}
			for _, given := range p.Head.Given {
				if given.Chart == "pg-operator" || strings.HasPrefix(configMap.Now().Label("helm.sh/chart"), given.Chart+"-") {
					d.checkGiven(p, given)
				}
			}
		}),
	}
}

func (d *deployer) checkGiven(p *rules.Pass, given rendered.Given) {
	key, s := given.At.Path.LastKey(), d.settings
	f := rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Causes: []rendered.Cause{given.At}}
	switch key {
	case "namespace", "pgo_operator_namespace":
		if given.Value == "pgo" || given.Value == s.raw(key) || s.raw(key) != d.key.Namespace {
			return
		}
		f.Message = fmt.Sprintf("%s has no effect: the chart writes the release's namespace, %s, in place of %s", given.At.Path, d.key.Namespace, d.show(p, key, given.Value))
		f.Advice = []string{"Install one release in each namespace that has databases.",
			"Or set namespace_mode to dynamic, and label those namespaces vendor=crunchydata and pgo-installation-name=" + s.get("pgo_installation_name") + "."}
	case "disableFSGroup":
		if !isTrue(given.Value) || s.on("disable_fsgroup") {
			return
		}
		f.Message, f.Advice = fmt.Sprintf("%s has no effect: the chart leaves it out of the settings", given.At.Path), []string{"Write disable_fsgroup in its place."}
		f.Fixes = func([]rendered.Cause) []rules.Fix {
			return []rules.Fix{{Summary: "Write disable_fsgroup in place of " + key, Edits: []rendered.Edit{{Op: rendered.Move, At: given.At, To: given.At.Path.Parent().Child("disable_fsgroup")}}}}
		}
	case "disable_fsgroup":
		if isTrue(given.Value) == s.on(key) {
			return
		}
		f.Message, f.Advice = fmt.Sprintf("%s has no effect: this chart writes disableFSGroup over it", given.At.Path), []string{"Write disableFSGroup in its place."}
	default:
		return
	}
	d.report(p, f, key)
}
