package snapshot

import (
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

const rbac = "rbac.authorization.k8s.io"

// trim cuts a state down to what a check of its apps uses, and narrows what it covers to match.
// It also returns the fields that are kept for their keys alone.
func trim(s *live.State) (live.Contents, map[object.Key][]object.Path) {
	c := s.Contents()
	if len(c.Want.Apps) == 0 {
		return c, nil
	}
	u := usage{state: s, own: map[object.Key]bool{}, related: map[object.Key]bool{}, namespaces: map[string]bool{}}
	for _, app := range c.Want.Apps {
		u.addApp(app)
	}
	u.addTracked(c.Want.Apps)
	u.addOperators()

	unused := map[object.Key][]object.Path{}
	c.Objects = slices.DeleteFunc(c.Objects, func(o object.Object) bool { return !u.keeps(o.Key()) })
	for i, o := range c.Objects {
		if key := o.Key(); !u.own[key] {
			c.Objects[i], unused[key] = bystander(o), unusedData(s, o)
		}
	}
	u.narrow(&c)
	return c, unused
}

// usage sorts objects into the apps' own, those that bear on them, and the rest of the cluster.
type usage struct {
	state        *live.State
	own, related map[object.Key]bool
	namespaces   map[string]bool
}

// readClusterWide reports whether a reader takes all objects of a kind, whichever apps are checked.
func readClusterWide(gk object.GroupKind) bool {
	return gk.ClusterScoped() && gk.Kind != "StorageClass" && gk.Kind != "CustomResourceDefinition" ||
		gk == object.GroupKind{Group: "apps", Kind: "Deployment"}
}

func (u usage) keeps(key object.Key) bool {
	return !readClusterWide(key.GroupKind()) || u.own[key] || u.related[key] || u.namespaces[key.Namespace]
}

func (u usage) addApp(app live.AppWant) {
	u.addNamespace(app.Destination)
	for _, ref := range app.Objects {
		u.addOwn(ref.Key)
	}
	if app.Namespace == "" {
		app.Namespace = u.state.ArgoNamespace
	}
	for _, ref := range live.Resources(u.state.Get(app.Key())) {
		u.addOwn(ref.Key)
	}
}

func (u usage) addNamespace(name string) {
	if name != "" {
		u.namespaces[name], u.related[object.Key{Kind: "Namespace", Name: name}] = true, true
	}
}

func (u usage) addOwn(key object.Key) {
	if u.state.ClusterScoped(key.GroupKind()) {
		key.Namespace = ""
	}
	u.own[key] = true
	u.addNamespace(key.Namespace)
	for _, o := range u.state.Descendants(key) {
		u.own[o.Key()] = true
	}
}

// addTracked adds what carries an app's mark, since a sync may prune it.
func (u usage) addTracked(apps []live.AppWant) {
	marks := map[string]bool{}
	for _, app := range apps {
		marks[app.Name], marks[app.Namespace+"_"+app.Name] = true, true
	}
	for _, o := range u.state.All() {
		name, _, _ := strings.Cut(o.Annotation(object.TrackingID), ":")
		if key := o.Key(); !u.own[key] && (marks[name] || marks[o.Label(object.InstanceLabel)]) {
			u.own[key] = true
			for _, child := range u.state.Descendants(key) {
				u.own[child.Key()] = true
			}
		}
	}
}

// addOperators adds the Deployments elsewhere that may act on the apps, and the rights that they and the apps have.
func (u usage) addOperators() {
	bindings := slices.Concat(u.state.List(object.GroupKind{Group: rbac, Kind: "ClusterRoleBinding"}, ""),
		u.state.List(object.GroupKind{Group: rbac, Kind: "RoleBinding"}, ""))
	bound, operators := map[object.Key]bool{}, map[object.Key]bool{}
	for _, binding := range bindings {
		for _, subject := range binding.Maps("subjects") {
			bound[subjectKey(subject)] = true
		}
	}
	for _, d := range u.state.List(object.GroupKind{Group: "apps", Kind: "Deployment"}, "") {
		account := object.Key{Kind: "ServiceAccount", Namespace: d.Namespace(), Name: d.Str("spec", "template", "spec", "serviceAccountName")}
		if bound[account] || namedLikeOperator(d) {
			u.related[d.Key()], operators[account] = true, true
		}
	}
	for _, binding := range bindings {
		applies := slices.ContainsFunc(binding.Maps("subjects"), func(subject object.Object) bool {
			key := subjectKey(subject)
			return operators[key] || u.namespaces[key.Namespace] ||
				key.Kind == "Group" && (key.Name == "system:authenticated" || strings.HasPrefix(key.Name, "system:serviceaccounts"))
		})
		if applies || u.keeps(binding.Key()) {
			u.related[binding.Key()] = true
			if role := binding.Map("roleRef"); role.Kind() == "ClusterRole" {
				u.related[object.Key{Group: rbac, Kind: role.Kind(), Name: role.Str("name")}] = true
			}
		}
	}
}

func subjectKey(subject object.Object) object.Key {
	return object.Key{Kind: subject.Kind(), Namespace: subject.Str("namespace"), Name: subject.Str("name")}
}

func namedLikeOperator(deployment object.Object) bool {
	names := deployment.Name()
	for _, container := range deployment.Maps("spec", "template", "spec", "containers") {
		names += " " + container.Str("image")
	}
	return slices.ContainsFunc([]string{"operator", "controller", "cert-manager", "reloader"},
		func(word string) bool { return strings.Contains(names, word) })
}

// narrow withdraws the claim to hold every object of the kinds that were thinned out.
func (u usage) narrow(c *live.Contents) {
	var scopes []live.Scope
	for _, scope := range c.Scopes {
		switch {
		case !readClusterWide(scope.Kind) || u.namespaces[scope.Namespace]:
			scopes = append(scopes, scope)
		case scope.Namespace == "" && !scope.Kind.ClusterScoped():
			for namespace := range u.namespaces {
				scopes = append(scopes, live.Scope{Kind: scope.Kind, Namespace: namespace})
			}
		}
	}
	for _, keys := range []map[object.Key]bool{u.own, u.related} {
		for key := range keys {
			if key.GroupKind().ClusterScoped() && readClusterWide(key.GroupKind()) && u.state.Covers(key) && u.state.Get(key) == nil {
				c.Keys = append(c.Keys, key)
			}
		}
	}
	slices.SortFunc(scopes, live.Scope.Compare)
	slices.SortFunc(c.Keys, object.Key.Compare)
	c.Scopes, c.Keys = slices.Compact(scopes), slices.Compact(c.Keys)
}

// bystander drops what only a diff reads from an object that none of the apps applies.
func bystander(o object.Object) object.Object {
	o = o.With(nil, "metadata", "managedFields").With(nil, "metadata", "annotations", object.LastApplied)
	if o.Key().Is("argoproj.io", "Application") {
		o = o.Copy()
		dropParameters(map[string]any(o))
	}
	return o
}

// dropParameters removes the values of an Application's sources, which its history repeats for older syncs.
func dropParameters(value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, tool := range []string{"helm", "kustomize", "plugin", "directory", "manifests"} {
			delete(v, tool)
		}
		for _, item := range v {
			dropParameters(item)
		}
	case []any:
		for _, item := range v {
			dropParameters(item)
		}
	}
}

// unusedData lists the content of someone else's ConfigMap, apart from the settings of Argo CD that bear on a check.
func unusedData(s *live.State, o object.Object) []object.Path {
	if !o.Key().Is("", "ConfigMap") || o.Name() == "argocd-cmd-params-cm" {
		return nil
	}
	isArgo := o.Key() == s.ArgoConfig().Key()
	paths := []object.Path{object.Field("binaryData")}
	for key := range o.Map("data") {
		section, _, _ := strings.Cut(key, ".")
		if !isArgo || !slices.Contains([]string{"application", "resource", "kustomize", "helm", "jsonnet", "installationID"}, section) {
			paths = append(paths, object.Field("data", key))
		}
	}
	return paths
}
