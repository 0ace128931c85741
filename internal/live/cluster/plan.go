package cluster

import (
	"errors"
	"slices"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

const rbac = "rbac.authorization.k8s.io"

// namespaceKinds are what operators make and rules look at in the apps' namespaces, whether rendered or not.
func namespaceKinds() map[string][]string {
	return map[string][]string{
		"":                {"ConfigMap", "PersistentVolumeClaim", "Pod", "ResourceQuota", "Secret", "Service", "ServiceAccount"},
		"apps":            {"ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"},
		"autoscaling":     {"HorizontalPodAutoscaler"},
		"batch":           {"Job"},
		"cert-manager.io": {"Certificate", "Issuer"},
		"keda.sh":         {"ScaledObject"},
		rbac:              {"Role", "RoleBinding"},
	}
}

// clusterKinds are read in the whole cluster. Deployments are, as an operator often runs in a namespace of its own.
func clusterKinds() map[string][]string {
	return map[string][]string{
		"":                {"Namespace"},
		"apps":            {"Deployment"},
		"cert-manager.io": {"ClusterIssuer"},
		"storage.k8s.io":  {"StorageClass"},
		rbac:              {"ClusterRole", "ClusterRoleBinding"},
	}
}

func crdKey(name string) object.Key {
	return object.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: name}
}

// query is what to read of one kind at one version.
type query struct {
	res        resource
	namespaces map[string]bool
	// everywhere asks for the objects of other namespaces too.
	everywhere bool
}

// plan is the set of requests that answers a Want.
type plan struct {
	catalogue *catalogue
	// queries holds one query for each version of a kind, in the order in which they were first asked for.
	queries map[object.GroupKind][]*query
	// versions is the version at which each rendered object is wanted.
	versions map[object.Key]string
	crds     map[string]bool
	// unserved kinds have no objects; of undiscovered ones nothing is known.
	unserved     map[object.GroupKind]bool
	undiscovered map[object.GroupKind]error
}

func newPlan(c *catalogue) *plan {
	return &plan{
		catalogue: c, queries: map[object.GroupKind][]*query{}, versions: map[object.Key]string{}, crds: map[string]bool{},
		unserved: map[object.GroupKind]bool{}, undiscovered: map[object.GroupKind]error{},
	}
}

// addApps plans what the apps render, what Argo CD says that each manages, and what surrounds both.
func (p *plan) addApps(apps []live.AppWant, managed [][]live.Ref) {
	var namespaces []string
	for _, app := range apps {
		namespaces = append(namespaces, app.Destination)
		for _, ref := range app.Objects {
			namespaces = append(namespaces, p.addObject(ref, app.Destination))
			if name := p.catalogue.crdName(ref.Key.GroupKind()); name != "" {
				p.crds[name] = true
			}
		}
	}
	for i, app := range apps {
		for _, ref := range managed[i] {
			namespaces = append(namespaces, p.addObject(ref, app.Destination))
		}
	}
	p.addSurroundings(namespaces)
}

func (p *plan) addSurroundings(namespaces []string) {
	for group, kinds := range namespaceKinds() {
		for _, kind := range kinds {
			q := p.query(object.GroupKind{Group: group, Kind: kind}, "")
			for _, namespace := range namespaces {
				if q != nil && namespace != "" {
					q.namespaces[namespace] = true
				}
			}
		}
	}
	for group, kinds := range clusterKinds() {
		for _, kind := range kinds {
			if q := p.query(object.GroupKind{Group: group, Kind: kind}, ""); q != nil {
				q.everywhere = true
			}
		}
	}
}

// locate returns the key that a rendered object has in the cluster.
func (p *plan) locate(key object.Key, destination string) object.Key {
	switch served := p.catalogue.resources[key.GroupKind()]; {
	case len(served) > 0 && !served[0].namespaced:
		key.Namespace = ""
	case key.Namespace == "":
		key.Namespace = destination
	}
	return key
}

// addObject plans to read an object's kind in its namespace, which it returns.
func (p *plan) addObject(ref live.Ref, destination string) string {
	key := p.locate(ref.Key, destination)
	if key.IsCRD() {
		p.crds[key.Name] = true
		return ""
	}
	if _, planned := p.versions[key]; planned {
		return key.Namespace
	}
	if q := p.query(key.GroupKind(), ref.Version); q != nil {
		p.versions[key] = q.res.version
		if key.Namespace == "" {
			q.everywhere = true
		} else {
			q.namespaces[key.Namespace] = true
		}
	}
	return key.Namespace
}

// query returns the query for a kind, or nil if it cannot be read. With no version, any that is already planned will do.
func (p *plan) query(kind object.GroupKind, version string) *query {
	planned := p.queries[kind]
	if version == "" && len(planned) > 0 {
		return planned[0]
	}
	res, err := p.catalogue.find(kind, version)
	if errors.Is(err, errNotServed) {
		p.unserved[kind] = true
		return nil
	} else if err != nil {
		p.undiscovered[kind] = err
		return nil
	}
	if i := slices.IndexFunc(planned, func(q *query) bool { return q.res == res }); i >= 0 {
		return planned[i]
	}
	q := &query{res: res, namespaces: map[string]bool{}}
	p.queries[kind] = append(planned, q)
	return q
}
