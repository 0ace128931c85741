package pgdeployer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

var accountField = object.Field("spec", "template", "spec", "serviceAccountName")

// resolve looks the deployer's rights up in every namespace that it writes to.
func (d *deployer) resolve(a *access) *access {
	a.in(d.key.Namespace)
	if d.settings != nil && d.settings.placed() {
		for _, namespace := range append(d.settings.listed(), d.settings.home()) {
			a.in(namespace)
		}
	}
	return a
}

// isUnbound reports whether the deployer has only the rights that every account has, and those do not do.
func (d *deployer) isUnbound(p *rules.Pass) bool {
	own := newAccess(p, d.account)
	own.user = &user.DefaultInfo{Name: d.account.String(), Groups: []string{serviceaccount.MakeNamespaceGroupName(d.account.namespace)}}
	return len(d.resolve(own).roles) == 0 && !newAccess(p, d.account).allows(right{"create", "apps", "deployments", d.key.Namespace, ""})
}

func unbound() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/unbound",
		Summary: "No binding names the deployer's ServiceAccount in the namespace where it lands.",
		Doc: "Upstream's `deploy/operator.yaml` gives the ServiceAccount and the Job no namespace, but writes `pgo` in the binding's subject. Anywhere else every object " +
			"applies and the Job runs with no rights. So it does with the chart's `rbac.create: false` and no binding of your own. It is an error where live state covers " +
			"ClusterRoleBindings, and else a warning; offline, an app that brings no RBAC at all gets only info.",
		Remedy:  "Make the destination, the subject, `namespace` and `pgo_operator_namespace` agree.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(p *rules.Pass, d *deployer) {
			if !d.isUnbound(p) {
				return
			}
			f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Resource: d.key, Field: accountField, Links: []string{thread},
				Message:  fmt.Sprintf("%s runs with no rights, so it stops with a refusal such as 'cannot create resource \"namespaces\"' and installs no operator", d.key),
				Evidence: []string{fmt.Sprintf("it runs as %s, which no binding names", d.account)},
				Advice:   []string{"Bind the deployer's ClusterRole to that ServiceAccount."}}
			hedge(p, &f, "")
			if !d.blameSubject(p, &f) && !slices.ContainsFunc(p.Resources, func(r *plan.Resource) bool { return r.Key.Group == rbacGroup }) {
				d.blameSwitch(p, &f)
				if p.Live == nil {
					f.Severity = report.Info
				}
			}
			p.Report(f)
		}),
	}
}

// blameSwitch names the chart's rbac.create, if the user wrote it: no rendered field leads to a value that takes the binding out.
func (d *deployer) blameSwitch(p *rules.Pass, f *rules.Finding) {
	for _, path := range p.Head.Values {
		if path.LastKey() == "create" && path.Parent().LastKey() == "rbac" {
			f.Blame = append(f.Blame, rules.Blame{Key: d.key, Field: path, Ask: rendered.WhereWritten})
		}
	}
}

// blameSubject moves the finding to a subject that names the ServiceAccount in another namespace, if there is one.
func (d *deployer) blameSubject(p *rules.Pass, f *rules.Finding) bool {
	for _, r := range slices.Concat(p.Of(rbacGroup, clusterRoleBinding), p.Of(rbacGroup, roleBinding)) {
		for i, subject := range r.Now().Maps("subjects") {
			if subject.Str("kind") != rbacv1.ServiceAccountKind || subject.Str("name") != d.account.name {
				continue
			}
			named := cmp.Or(subject.Str("namespace"), r.Key.Namespace)
			f.Resource, f.Field = r.Key, object.Field("subjects").Index(i).Child("namespace")
			f.Evidence = slices.Insert(f.Evidence, 1, fmt.Sprintf("%s names it in namespace %s, but the Job lands in %s", r.Key, p.Show(r.Key, f.Field, named), d.key.Namespace))
			f.Advice = []string{"Make the Application's destination, the subject's namespace and the settings namespace and pgo_operator_namespace agree."}
			// Where the settings name yet another namespace, the destination is more likely the mistake.
			if d.settings != nil && d.settings.home() == d.key.Namespace {
				f.Fixes = func(causes []rendered.Cause) []rules.Fix {
					if len(causes) != 1 {
						return nil
					}
					return []rules.Fix{{Summary: "Name the ServiceAccount in " + d.key.Namespace, Edits: []rendered.Edit{{Op: rendered.Set, At: causes[0], Value: d.key.Namespace}}}}
				}
			}
			return true
		}
	}
	return false
}

func missingRights() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/missing-rights",
		Summary: "The deployer's role lacks a right that the playbook needs.",
		Doc: "Each request of the playbook, for its action and `namespace_mode`, is put to Kubernetes' own RBAC code. The deployer makes roles with rights that it does not hold, " +
			"so it needs `escalate` and `bind`, unless it holds them all. It is a warning where only a later run would fail, or where live state does not cover bindings. " +
			"A role whose rules are not known is listed as not checked.",
		Remedy:  "Use the ClusterRole of the release's `deploy/operator.yaml`, and not the operator's own.",
		Effects: []report.Effect{report.OperatorFails},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			if d.isUnbound(p) || !d.settings.placed() {
				return
			}
			a := d.resolve(newAccess(p, d.account))
			missing := slices.DeleteFunc(d.needs(), func(n need) bool { return a.allows(n.right) })
			escalations := d.escalations(a)
			if len(a.opaque) > 0 && len(missing)+len(escalations) > 0 {
				p.Skip("the rights of %s: the rules of %s are not known", d.key, rules.List(a.opaque))
				return
			}
			if len(missing) > 0 {
				d.reportRights(p, a, missing, "")
			}
			if len(escalations) > 0 {
				d.reportRights(p, a, escalations, "attempting to grant RBAC permissions not currently held")
			}
		}),
	}
}

// need is a right that the playbook uses. Without one that is not fatal, the first run still gets through.
type need struct {
	right
	fatal bool
}

func (d *deployer) reportRights(p *rules.Pass, a *access, missing []need, logged string) {
	f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Resource: d.key, Field: accountField, Tag: logged,
		Links: []string{thread, playbooks + "pgo-operator/tasks/main.yml"}, Advice: []string{"Give it the rules of pgo-deployer-cr in the release's deploy/operator.yaml."},
		Evidence: []string{fmt.Sprintf("%s, bound to %s, may not %s", d.account, rules.List(a.roles), describe(missing))}}
	i, outcome := slices.IndexFunc(missing, func(n need) bool { return n.fatal }), "%s stops with '%s', and installs no operator"
	if i < 0 {
		i, f.Severity, outcome = 0, report.Warning, "%s is refused with '%s', so it is likely to fail, at the latest on its second run"
	}
	f.Message = fmt.Sprintf(outcome, d.key, cmp.Or(logged, fmt.Sprintf("cannot %s resource %q", missing[i].verb, missing[i].resource)))
	for _, role := range a.roles {
		if blame, found := blameIn(p, role, object.Field("rules")); found {
			if f.Blame = append(f.Blame, blame); len(f.Blame) == 1 {
				f.Resource, f.Field = role, blame.Field
			}
		}
	}
	hedge(p, &f, missing[i].namespace)
	p.Report(f)
}

// describe words rights as "get, create secrets; patch namespaces".
func describe(needs []need) string {
	var resources []string
	verbs := map[string][]string{}
	for _, n := range needs {
		if verbs[n.resource] == nil {
			resources = append(resources, n.resource)
		}
		if !slices.Contains(verbs[n.resource], n.verb) {
			verbs[n.resource] = append(verbs[n.resource], n.verb)
		}
	}
	for i, resource := range resources {
		resources[i] = strings.Join(verbs[resource], ", ") + " " + resource
	}
	return strings.Join(resources, "; ")
}

// prepared returns the namespaces that the playbook itself makes, labels and gives roles. In dynamic mode the operator does that.
func (s *settings) prepared() []string {
	if s.get("namespace_mode") == "dynamic" && s.on("reconcile_rbac") {
		return nil
	}
	return s.listed()
}

// needs lists the playbook's requests in their order.
func (d *deployer) needs() []need {
	var out []need
	// The playbook takes a refused get for "not found" and ignores a refused delete, so those are not fatal at first.
	add := func(group, resource, namespace, name, fatal, others string) {
		for i, verb := range strings.Fields(fatal + " " + others) {
			out = append(out, need{right{verb, group, resource, namespace, name}, i < len(strings.Fields(fatal))})
		}
	}
	s, home, replace := d.settings, d.settings.home(), ""
	if d.does(update) {
		replace = " delete"
		add("", "namespaces", "", "", "list", "")
	}
	for _, namespace := range s.prepared() {
		if s.on("reconcile_rbac") {
			add("", "namespaces", "", "", "create", "")
		}
		add("", "namespaces", namespace, namespace, "get patch", "")
		add(rbacGroup, "roles", namespace, "", "create", "")
		add(rbacGroup, "roles", namespace, "pgo-target-role", "", "delete")
		add(rbacGroup, "rolebindings", namespace, "", "create", "")
		add(rbacGroup, "rolebindings", namespace, "pgo-target-role-binding", "", "delete")
	}
	if d.does(install) {
		add("apiextensions.k8s.io", "customresourcedefinitions", "", "", "create", "")
	}
	add("apiextensions.k8s.io", "customresourcedefinitions", "", "perconapgclusters."+d.group(), "", "get")
	if !d.before("1.2.0") {
		add("apiextensions.k8s.io", "customresourcedefinitions", "", "perconapgclusters."+d.group(), "", "patch")
	}
	add("", "secrets", home, "", "create", "get"+replace)
	if s.on("create_rbac") {
		add("", "serviceaccounts", home, "", "create", "get"+replace)
		if s.get("namespace_mode") != "disabled" {
			add(rbacGroup, "clusterroles", "", "", "create", "get"+replace)
			add(rbacGroup, "clusterrolebindings", "", "", "create", "get"+replace)
		}
		add(rbacGroup, "roles", home, "", "create", "get"+replace)
		add(rbacGroup, "rolebindings", home, "", "create", "get"+replace)
	}
	add("", "configmaps", home, "", "create", "get"+replace)
	if !d.before("1.0.0") {
		add("", "configmaps", home, "pgo-config", "get patch", "")
	}
	add("", "services", home, "", "create", "get"+replace)
	add("apps", "deployments", home, "", "create get", "list watch"+replace)
	return out
}

// group returns the API group of the operator's resources.
func (j job) group() string {
	if j.before("0.2.0") {
		return oldGroup
	}
	return apiGroup
}

func grant(group, resources, verbs string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: strings.Fields(resources), Verbs: strings.Fields(verbs)}
}

// targetRules returns what the playbook grants the operator in a watched namespace.
func (d *deployer) targetRules() []rbacv1.PolicyRule {
	const all = "get list watch create patch update delete deletecollection"
	out := []rbacv1.PolicyRule{
		grant("", "configmaps endpoints pods pods/exec secrets services persistentvolumeclaims", all), grant("", "pods/log", "get list watch"),
		grant("apps", "deployments replicasets", all), grant("batch", "jobs", all),
		grant(d.group(), "perconapgclusters pgclusters pgpolicies pgreplicas pgtasks", all),
	}
	if !d.before("1.2.0") {
		out = append(out, grant(apiGroup, "perconapgclusters/status", all), grant("cert-manager.io", "issuers certificates", all), grant("certmanager.k8s.io", "issuers certificates", all))
	}
	return out
}

// escalations returns the escalate and bind rights that the deployer lacks for roles with more than it holds.
func (d *deployer) escalations(a *access) (missing []need) {
	check := func(resource, namespace, name string, granted ...rbacv1.PolicyRule) {
		if held, _ := validation.Covers(a.in(namespace), granted); held {
			return
		}
		// A request to create has no name yet, so only bind can be limited to one role.
		for _, r := range []right{{"escalate", rbacGroup, resource, namespace, ""}, {"bind", rbacGroup, resource, namespace, name}} {
			if !a.allows(r) {
				missing = append(missing, need{r, true})
			}
		}
	}
	s := d.settings
	for _, namespace := range s.prepared() {
		check("roles", namespace, "pgo-target-role", d.targetRules()...)
	}
	if !s.on("create_rbac") {
		return missing
	}
	granted := []rbacv1.PolicyRule{grant("", "namespaces", "get list watch")}
	if s.get("namespace_mode") == "dynamic" {
		if granted = append(granted, grant("", "namespaces", "create update delete")); s.on("reconcile_rbac") {
			granted = append(granted, d.targetRules()...)
		}
	}
	if s.get("namespace_mode") != "disabled" {
		check("clusterroles", "", "pgo-cluster-role", granted...)
	}
	check("roles", s.home(), "pgo-role", grant("", "serviceaccounts", "get"), grant("", "configmaps secrets", "get list create update delete"))
	return missing
}
