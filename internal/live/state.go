package live

import (
	"maps"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// Contents is what a reader found. Order and repeats do not matter; of two objects with one key, the later counts.
type Contents struct {
	KubeVersion                string
	APIVersions                []string
	ArgoVersion, ArgoNamespace string
	NotRead                    []Gap

	Objects []object.Object
	// Scopes were read in full, and Keys one by one: what they name and Objects lacks does not exist.
	Scopes []Scope
	Keys   []object.Key
	// ClusterKinds are known to have no namespace.
	ClusterKinds []object.GroupKind
	// SecretsKnown says that Secret data is the real data.
	SecretsKnown bool
	// Want is what was asked for, where the reader read selectively.
	Want Want
	// Errors holds, by AppWant.Key, why an app's own objects could not be read.
	Errors map[object.Key]error
}

// State is read-only once built and safe for concurrent use.
// Every method works on a nil *State, which covers nothing.
type State struct {
	KubeVersion string
	// APIVersions holds both group/version and group/version/Kind; it is empty if unknown.
	APIVersions []string
	// ArgoVersion, such as "v3.4.7", and ArgoNamespace are empty if unknown.
	ArgoVersion, ArgoNamespace string
	// NotRead lists what was wanted and could not be read.
	NotRead []Gap

	sorted       []object.Object
	byKey        map[object.Key]object.Object
	byScope      map[Scope][]object.Object
	children     map[owner][]child
	scopes       map[Scope]bool
	keys         map[object.Key]bool
	clusterKinds map[object.GroupKind]bool
	secretsKnown bool
	want         Want
	errors       map[object.Key]error
}

// New indexes what a reader found. It keeps the objects, which must not be edited afterwards.
func New(c Contents) *State {
	s := &State{
		KubeVersion: c.KubeVersion, APIVersions: slices.Compact(slices.Sorted(slices.Values(c.APIVersions))),
		ArgoVersion: c.ArgoVersion, ArgoNamespace: c.ArgoNamespace,
		NotRead: slices.Compact(slices.SortedFunc(slices.Values(c.NotRead), Gap.compare)),
		byKey:   make(map[object.Key]object.Object, len(c.Objects)),
		byScope: map[Scope][]object.Object{}, children: map[owner][]child{},
		scopes: setOf(c.Scopes), keys: setOf(c.Keys), clusterKinds: setOf(c.ClusterKinds),
		secretsKnown: c.SecretsKnown, want: c.Want, errors: c.Errors,
	}
	for _, o := range c.Objects {
		s.byKey[o.Key()] = o
	}
	for _, key := range slices.SortedFunc(maps.Keys(s.byKey), object.Key.Compare) {
		s.index(key, s.byKey[key])
	}
	s.learnScopes()
	s.findArgo()
	return s
}

func (s *State) index(key object.Key, o object.Object) {
	s.sorted = append(s.sorted, o)
	everywhere, here := Scope{Kind: key.GroupKind()}, Scope{key.GroupKind(), key.Namespace}
	s.byScope[everywhere] = append(s.byScope[everywhere], o)
	if here != everywhere {
		s.byScope[here] = append(s.byScope[here], o)
	}
	for _, ref := range o.Maps("metadata", "ownerReferences") {
		parent := owner{ref.Kind(), ref.Str("name")}
		s.children[parent] = append(s.children[parent], child{key, ref.Str("uid")})
	}
}

// learnScopes takes a custom kind's scope from its CRD, or failing that from its objects.
func (s *State) learnScopes() {
	defined := map[object.GroupKind]bool{}
	for _, crd := range s.List(object.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}, "") {
		defined[crd.Defines()] = true
		if crd.Str("spec", "scope") == "Cluster" {
			s.clusterKinds[crd.Defines()] = true
		}
	}
	for scope, objects := range s.byScope {
		// Objects without a namespace sort first, so the last one speaks for all.
		if scope.Namespace == "" && !defined[scope.Kind] && !scope.Kind.BuiltIn() && objects[len(objects)-1].Namespace() == "" {
			s.clusterKinds[scope.Kind] = true
		}
	}
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Contents returns, sorted, what the state was built from.
func (s *State) Contents() Contents {
	if s == nil {
		return Contents{}
	}
	return Contents{
		KubeVersion: s.KubeVersion, APIVersions: slices.Clone(s.APIVersions),
		ArgoVersion: s.ArgoVersion, ArgoNamespace: s.ArgoNamespace, NotRead: slices.Clone(s.NotRead),
		Objects:      s.All(),
		Scopes:       slices.SortedFunc(maps.Keys(s.scopes), Scope.Compare),
		Keys:         slices.SortedFunc(maps.Keys(s.keys), object.Key.Compare),
		ClusterKinds: slices.SortedFunc(maps.Keys(s.clusterKinds), compareKinds),
		SecretsKnown: s.secretsKnown, Want: s.want, Errors: maps.Clone(s.errors),
	}
}

// normal drops the namespace that a render fills in for a kind that it does not know to be cluster-scoped.
func (s *State) normal(key object.Key) object.Key {
	if s.ClusterScoped(key.GroupKind()) {
		key.Namespace = ""
	}
	return key
}

// Get returns an object, or nil. A cluster-scoped object is found under any namespace.
func (s *State) Get(key object.Key) object.Object {
	if s == nil {
		return nil
	}
	if o, ok := s.byKey[key]; ok {
		return o
	}
	return s.byKey[s.normal(key)]
}

// List returns the objects of a kind, sorted. The namespace "" means all.
func (s *State) List(gk object.GroupKind, namespace string) []object.Object {
	if s == nil {
		return nil
	}
	if s.ClusterScoped(gk) {
		namespace = ""
	}
	return slices.Clone(s.byScope[Scope{gk, namespace}])
}

// All returns every object, sorted.
func (s *State) All() []object.Object {
	if s == nil {
		return nil
	}
	return slices.Clone(s.sorted)
}

// Covers reports whether the object is held, or its absence means that it does not exist.
// With no name it reports whether List is complete for that kind and namespace.
func (s *State) Covers(key object.Key) bool {
	switch {
	case s == nil:
		return false
	case s.Get(key) != nil || s.keys[key] || s.keys[s.normal(key)]:
		return true
	case key.IsSecret() && strings.HasPrefix(key.Name, "sh.helm.release.v1."):
		return false // Readers leave Helm's release records out.
	}
	return s.scopes[Scope{Kind: key.GroupKind()}] || s.scopes[Scope{key.GroupKind(), key.Namespace}]
}

// ClusterScoped reports whether the kind is known to have no namespace.
func (s *State) ClusterScoped(gk object.GroupKind) bool {
	return s != nil && s.clusterKinds[gk] || gk.ClusterScoped()
}

// SecretsKnown reports whether Secret data is real. From a snapshot or from Argo CD only its keys are.
func (s *State) SecretsKnown() bool { return s != nil && s.secretsKnown }

// Err returns why the app's own objects could not be read, or nil.
func (s *State) Err(app AppWant) error {
	if s == nil {
		return nil
	}
	return s.errors[app.Key()]
}
