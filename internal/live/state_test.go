package live

import (
	"errors"
	"slices"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func objects(t *testing.T, documents ...string) []object.Object {
	t.Helper()
	var out []object.Object
	for _, text := range documents {
		o, err := object.Document{Text: []byte(text)}.Decode()
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, o)
	}
	return out
}

func names(objects []object.Object) []string {
	var out []string
	for _, o := range objects {
		out = append(out, o.Name())
	}
	return out
}

func TestNilStateCoversNothing(t *testing.T) {
	var s *State
	key := object.Key{Kind: "Pod", Namespace: "a", Name: "b"}
	if s.Get(key) != nil || s.Covers(key) || s.List(key.GroupKind(), "") != nil || s.All() != nil || s.Descendants(key) != nil ||
		s.ClusterScoped(key.GroupKind()) || s.SecretsKnown() || s.Err(AppWant{}) != nil || s.ArgoConfig() != nil || s.Contents().Objects != nil {
		t.Error("a nil state claims to know something")
	}
}

func TestCovers(t *testing.T) {
	s := New(Contents{
		Objects: objects(t, `{apiVersion: x.io/v1, kind: Global, metadata: {name: g}}`, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: a}}`),
		Scopes:  []Scope{{object.GroupKind{Kind: "Secret"}, "a"}, {Kind: object.GroupKind{Kind: "Service"}}},
		Keys:    []object.Key{{Kind: "Pod", Namespace: "a", Name: "gone"}},
	})
	for key, want := range map[object.Key]bool{
		{Kind: "Pod", Namespace: "a", Name: "p"}:      true,
		{Kind: "Pod", Namespace: "a", Name: "gone"}:   true,
		{Kind: "Pod", Namespace: "a", Name: "other"}:  false,
		{Kind: "Secret", Namespace: "a", Name: "any"}: true,
		{Kind: "Secret", Namespace: "b", Name: "any"}: false,
		{Kind: "Secret"}: false,
		{Kind: "Secret", Namespace: "a", Name: "sh.helm.release.v1.x.v1"}: false,
		{Kind: "Service", Namespace: "b", Name: "any"}:                    true,
		{Group: "x.io", Kind: "Global", Namespace: "filled", Name: "g"}:   true,
	} {
		if got := s.Covers(key); got != want {
			t.Errorf("Covers(%s) = %v", key, got)
		}
	}
}

func TestDescendants(t *testing.T) {
	s := New(Contents{Objects: objects(t,
		`{apiVersion: x.io/v1, kind: DB, metadata: {name: db, namespace: a, uid: "1", ownerReferences: [{kind: Pod, name: db-rs-0}]}}`,
		`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db-rs, namespace: a, ownerReferences: [{kind: DB, name: db, uid: "1"}]},
		  spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: db-rs-0, namespace: a, ownerReferences: [{kind: StatefulSet, name: db-rs, uid: "2"}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: earlier-owner, namespace: a, ownerReferences: [{kind: DB, name: db, uid: "0"}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: elsewhere, namespace: b, ownerReferences: [{kind: DB, name: db}]}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-rs-10, namespace: a}}`,
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data-db-rs-arbiter-0, namespace: a}}`,
	)})
	got := names(s.Descendants(object.Key{Group: "x.io", Kind: "DB", Namespace: "a", Name: "db"}))
	if want := []string{"data-db-rs-10", "db-rs-0", "db-rs"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := names(s.Descendants(object.Key{Group: "x.io", Kind: "DB", Namespace: "b", Name: "db"})); !slices.Equal(got, []string{"elsewhere"}) {
		t.Errorf("an owner that is not held has %v", got)
	}
}

func TestScopeComesFromTheDefinitionFirst(t *testing.T) {
	s := New(Contents{Objects: objects(t,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.x.io}, spec: {group: x.io, scope: Cluster, names: {kind: A}}}`,
		`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: bs.x.io}, spec: {group: x.io, scope: Namespaced, names: {kind: B}}}`,
		`{apiVersion: x.io/v1, kind: B, metadata: {name: b}}`, `{apiVersion: x.io/v1, kind: C, metadata: {name: c}}`,
	)})
	for kind, want := range map[string]bool{"A": true, "B": false, "C": true, "D": false} {
		if got := s.ClusterScoped(object.GroupKind{Group: "x.io", Kind: kind}); got != want {
			t.Errorf("ClusterScoped(%s) = %v", kind, got)
		}
	}
}

func TestFindsArgoCD(t *testing.T) {
	s := New(Contents{Objects: objects(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: cd-cm, namespace: ops, labels: {app.kubernetes.io/name: argocd-cm}}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: argocd-image-updater, namespace: ops}, spec: {template: {spec: {containers: [{image: "x/argocd-image-updater:v0.1.0"}]}}}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: cd-argocd-repo-server, namespace: ops}, spec: {template: {spec: {containers: [{image: "mirror:5000/argoproj/argocd:v3.4.7@sha256:00"}]}}}}`,
	)})
	if s.ArgoNamespace != "ops" || s.ArgoVersion != "v3.4.7" || s.ArgoConfig().Name() != "cd-cm" {
		t.Errorf("found %q in %q", s.ArgoVersion, s.ArgoNamespace)
	}
}

func TestErrBelongsToOneApp(t *testing.T) {
	app, failure := AppWant{Name: "a", Namespace: "argocd"}, errors.New("forbidden")
	s := New(Contents{Errors: map[object.Key]error{app.Key(): failure}})
	if !errors.Is(s.Err(app), failure) || s.Err(AppWant{Name: "a", Namespace: "team"}) != nil {
		t.Error("the error is not the app's alone")
	}
}
