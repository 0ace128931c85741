package pgdeployer

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/kubernetes/pkg/registry/rbac/validation"
	"k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const (
	rbacGroup          = rbacv1.GroupName
	clusterRoleBinding = "ClusterRoleBinding"
	roleBinding        = "RoleBinding"
)

// account is a ServiceAccount.
type account struct{ namespace, name string }

func accountOf(namespace string, pod object.Object) account {
	return account{namespace, cmp.Or(pod.Str("serviceAccountName"), pod.Str("serviceAccount"), "default")}
}

func (a account) String() string { return serviceaccount.MakeUsername(a.namespace, a.name) }

// access is what an account may do once the repository is synced. It feeds Kubernetes' own rule resolver.
type access struct {
	p    *rules.Pass
	user user.Info
	held map[string][]rbacv1.PolicyRule
	// roles are those that are bound to the account, less Kubernetes' own. Of opaque ones the rules are not known.
	roles, opaque []object.Key
}

func newAccess(p *rules.Pass, a account) *access {
	groups := append(serviceaccount.MakeGroupNames(a.namespace), user.AllAuthenticated)
	return &access{p: p, user: &user.DefaultInfo{Name: a.String(), Groups: groups}, held: map[string][]rbacv1.PolicyRule{}}
}

// in returns the account's rules in a namespace, or for "" in the whole cluster.
func (a *access) in(namespace string) []rbacv1.PolicyRule {
	if _, known := a.held[namespace]; !known {
		// The errors are the roles that were not found, which role has noted.
		a.held[namespace], _ = validation.NewDefaultRuleResolver(a, a, a, a).RulesFor(context.Background(), a.user, namespace)
	}
	return a.held[namespace]
}

// right is one request to the API server.
type right struct{ verb, group, resource, namespace, name string }

func (a *access) allows(r right) bool {
	return rbac.RulesAllow(authorizer.AttributesRecord{User: a.user, ResourceRequest: true,
		Verb: r.verb, APIGroup: r.group, Resource: r.resource, Namespace: r.namespace, Name: r.name}, a.in(r.namespace)...)
}

// hedge makes a warning of a missing right that a binding outside the repository and live state could grant.
func hedge(p *rules.Pass, f *rules.Finding, namespace string) {
	for _, key := range []object.Key{{Group: rbacGroup, Kind: clusterRoleBinding}, {Group: rbacGroup, Kind: roleBinding, Namespace: namespace}} {
		if !p.Live.Covers(key) && (key.Kind == clusterRoleBinding || namespace != "") {
			f.Severity = report.Warning
			f.Evidence = append(f.Evidence, "the cluster's "+key.Kind+"s are not known; this assumes that none outside the repository grants more")
			return
		}
	}
}

func typed[T any](o object.Object) *T {
	out := new(T)
	// The API server refuses an object that does not convert, so it grants nothing.
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o, out) != nil {
		return new(T)
	}
	return out
}

func listOf[T any](objects []object.Object) (out []*T) {
	for _, o := range objects {
		out = append(out, typed[T](o))
	}
	return out
}

func (a *access) ListClusterRoleBindings(context.Context) ([]*rbacv1.ClusterRoleBinding, error) {
	return listOf[rbacv1.ClusterRoleBinding](a.p.Objects(rbacGroup, clusterRoleBinding, "")), nil
}

func (a *access) ListRoleBindings(_ context.Context, namespace string) ([]*rbacv1.RoleBinding, error) {
	return listOf[rbacv1.RoleBinding](a.p.Objects(rbacGroup, roleBinding, namespace)), nil
}

func (a *access) GetClusterRole(_ context.Context, name string) (*rbacv1.ClusterRole, error) {
	o, err := a.role(object.Key{Group: rbacGroup, Kind: "ClusterRole", Name: name})
	return typed[rbacv1.ClusterRole](o), err
}

func (a *access) GetRole(_ context.Context, namespace, name string) (*rbacv1.Role, error) {
	o, err := a.role(object.Key{Group: rbacGroup, Kind: "Role", Namespace: namespace, Name: name})
	return typed[rbacv1.Role](o), err
}

// role is asked only for the roles of bindings that apply to the account.
func (a *access) role(key object.Key) (object.Object, error) {
	note := func(list *[]object.Key) {
		if !slices.Contains(*list, key) && !strings.HasPrefix(key.Name, "system:") {
			*list = append(*list, key)
		}
	}
	note(&a.roles)
	all := a.p.Objects(key.Group, key.Kind, key.Namespace)
	i := slices.IndexFunc(all, func(o object.Object) bool { return o.Name() == key.Name })
	switch {
	case key.Namespace == "" && key.Name == "cluster-admin":
		every := []any{rbacv1.ResourceAll}
		return object.Object{"rules": []any{map[string]any{"apiGroups": every, "resources": every, "verbs": every}}}, nil
	case i >= 0 && all[i]["aggregationRule"] == nil:
		return all[i], nil
	case i >= 0 && a.p.Live.Get(key) != nil:
		return a.p.Live.Get(key), nil
	case i >= 0 || !a.p.Live.Covers(key) && len(a.p.World.Get(key)) == 0:
		note(&a.opaque)
	}
	return nil, errors.New("no such role")
}

// blameIn returns a Blame for a field of an object that some app renders, and false where none does.
func blameIn(p *rules.Pass, key object.Key, field object.Path) (rules.Blame, bool) {
	for _, placed := range p.World.Get(key) {
		if placed.Head != nil {
			return rules.Blame{In: placed.Release, Key: key, Field: field}, true
		}
	}
	return rules.Blame{}, false
}
