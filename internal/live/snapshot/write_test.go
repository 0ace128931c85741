package snapshot

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

const workloads = `apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Secret
  metadata:
    name: users
    namespace: shop
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: '{"kind":"Secret","apiVersion":"v1","stringData":{"pin":"p1n"}}'
      other.io/applied: '{"stringData":{"pin":"p1n"}}'
  data: {pin: cDFu, root: WnE4eEwybVY5d1I0, user: ZGF0YWJhc2VBZG1pbg==}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: db
    namespace: shop
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"kind":"StatefulSet","spec":{"replicas":3,"template":{"spec":{"containers":[{"name":"db","env":[{"name":"DB_PASSWORD","value":"abc"},{"name":"DSN","value":"n3w"}]}]}}}}
    managedFields:
    - fieldsV1: {'f:spec': {'v:"from-the-render"': {}, 'f:replicas': {}}}
  spec:
    encryptionKey: users
    template:
      spec:
        containers:
        - name: db
          image: postgres:16
          args: [--user=databaseAdmin, -pZq8xL2mV9wR4, --licence=from-the-render]
          env: [{name: DB_PASSWORD, value: abc}, {name: DSN, value: n3w}]
- apiVersion: apps/v1
  kind: ControllerRevision
  metadata: {name: db-1, namespace: shop, ownerReferences: [{kind: StatefulSet, name: db}]}
  data: {spec: {template: {spec: {containers: [{name: db, env: [{name: DSN, value: o1d}, {name: DB_PASSWORD, value: xyz}]}]}}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: shop, ownerReferences: [{kind: StatefulSet, name: db}]}
  spec: {containers: [{name: db, env: [{name: DB_PASSWORD, value: abc}, {name: DSN, value: n3w}]}]}
`

func write(t *testing.T, s *live.State, secrets Secrets) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, s, secrets); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestWriteHoldsNoSecret(t *testing.T) {
	set := object.Key{Group: "apps", Kind: "StatefulSet", Namespace: "shop", Name: "db"}
	env := func(name string, prefix ...string) object.Path {
		return object.Field(prefix...).Child("spec", "containers").Named(0, "db").Child("env").Named(1, name).Child("value")
	}
	secrets := Secrets{Fields: map[object.Key][]object.Path{set: {env("DSN", "spec", "template")}}, Literals: []string{"from-the-render"}}
	original := parse(t, workloads)
	text := write(t, original, secrets)
	for _, value := range []string{"p1n", "cDFu", "Zq8xL2mV9wR4", "WnE4eEwybVY5d1I0", "abc", "xyz", "n3w", "o1d", "from-the-render"} {
		if strings.Contains(text, value) {
			t.Errorf("the snapshot holds %q", value)
		}
	}
	for _, value := range []string{"pin:", "encryptionKey: users", "postgres:16", "--user=databaseAdmin", `"replicas":3`, "f:replicas"} {
		if !strings.Contains(text, value) {
			t.Errorf("the snapshot lost %q", value)
		}
	}
	if write(t, original, secrets) != text || !object.Equal(original.Get(set), parse(t, workloads).Get(set)) {
		t.Error("writing is not repeatable, or edits the state")
	}
	s := parse(t, text)
	revision := s.Get(object.Key{Group: "apps", Kind: "ControllerRevision", Namespace: "shop", Name: "db-1"})
	applied, _ := object.FromJSON([]byte(s.Get(set).Annotation(object.LastApplied)))
	for _, name := range []string{"DSN", "DB_PASSWORD"} {
		now, before := s.Get(set).At(env(name, "spec", "template")), revision.At(env(name, "data", "spec", "template"))
		if !live.IsMasked(now) || !live.IsMasked(before) || now == before ||
			now != s.Get(pod("db-0")).At(env(name)) || now != applied.At(env(name, "spec", "template")) {
			t.Errorf("%s: placeholders do not follow equality: %v, %v", name, now, before)
		}
	}
}

func TestPlaceholdersDoNotDependOnTheSecret(t *testing.T) {
	if write(t, parse(t, workloads), Secrets{}) != write(t, parse(t, strings.ReplaceAll(workloads, "xyz", "aaa")), Secrets{}) {
		t.Error("the snapshot tells one secret from another")
	}
}

func TestMatcher(t *testing.T) {
	m := newMatcher([]string{"s3cr&t \"pw\"", "k9x2", "orders", "true"}, []string{"orders-db"})
	cases := map[string]bool{
		"x=s3cr&t \"pw\";": true, `{"a":"s3cr&t \"pw\""}`: true, "u:s3cr%26t+%22pw%22": true, "pin=k9x2": true, "azl4Mg==": true,
		"ak9x2b": false, "orders": false, "true": false,
	}
	for _, prefix := range []string{"", "a", "ab"} {
		cases[base64.StdEncoding.EncodeToString([]byte(prefix+"s3cr&t \"pw\"!"))] = true
	}
	for text, want := range cases {
		if m.matches(text) != want {
			t.Errorf("matches(%q) = %v", text, !want)
		}
	}
}

func TestWriteKeepsOnlyWhatTheAppsUse(t *testing.T) {
	c := parse(t, listYAML(
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: mine, namespace: shop}, data: {a: kept}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: shop}, data: {a: private}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {dex.config: private, application.resourceTrackingMethod: label}}`,
		`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: argocd}, status: {history: [{source: {helm: {values: private}}}]}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: private, namespace: other}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: pgo, namespace: ops}, spec: {template: {spec: {serviceAccountName: pgo}}}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: pgo}, roleRef: {kind: ClusterRole, name: pgo}, subjects: [{kind: ServiceAccount, name: pgo, namespace: ops}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: pgo}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: private}}`,
	)).Contents()
	deployment := func(namespace, name string) object.Key {
		return object.Key{Group: "apps", Kind: "Deployment", Namespace: namespace, Name: name}
	}
	role := func(name string) object.Key { return object.Key{Group: rbac, Kind: "ClusterRole", Name: name} }
	mine := object.Key{Kind: "ConfigMap", Namespace: "shop", Name: "mine"}
	c.Scopes = append(c.Scopes, live.Scope{Kind: deployment("", "").GroupKind()})
	c.KubeVersion, c.NotRead = "v1.34.3", []live.Gap{{Kind: object.GroupKind{Group: "x.io", Kind: "A"}, Namespace: "shop", Reason: "forbidden"}}
	c.Want.Apps = []live.AppWant{{Name: "shop", Destination: "shop", Objects: []live.Ref{{Key: mine}, {Key: role("new")}}}}

	text := write(t, live.New(c), Secrets{})
	s := parse(t, text)
	if strings.Contains(text, "private") {
		t.Errorf("the snapshot holds what no check reads:\n%s", text)
	}
	if s.Get(mine).Str("data", "a") != "kept" || s.Get(deployment("ops", "pgo")) == nil || s.Get(role("pgo")) == nil ||
		s.ArgoConfig().Str("data", "application.resourceTrackingMethod") != "label" {
		t.Errorf("the snapshot lacks what a check reads:\n%s", text)
	}
	if !s.Covers(deployment("shop", "new")) || !s.Covers(role("new")) || s.Covers(deployment("other", "private")) || s.Covers(role("private")) {
		t.Errorf("the snapshot does not cover exactly what it kept:\n%s", text)
	}
	if s.KubeVersion != "v1.34.3" || len(s.NotRead) != 1 || s.NotRead[0] != c.NotRead[0] {
		t.Errorf("the header came back as %q, %v", s.KubeVersion, s.NotRead)
	}
}

func TestEveryCutOfOurOwnSnapshotIsRefused(t *testing.T) {
	text := strings.TrimSpace(write(t, parse(t, workloads), Secrets{}))
	for end := range len(text) {
		if _, err := Parse("live.yaml", []byte(text[:end])); err == nil {
			t.Fatalf("accepted the first %d of %d bytes", end, len(text))
		}
	}
}

func FuzzStringsSurvive(f *testing.F) {
	for _, text := range []string{"\x7f\u0085\x1b", " a\n\tb\n\n", "yes", "0o7", "1_000", "1e3", "2026-01-02", "~", "12:30", "=", "\r\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		o := object.Object{"apiVersion": "v1", "kind": "Pod", "metadata": map[string]any{"name": "a", "namespace": "shop"}, "spec": map[string]any{"a": text}}
		got := parse(t, write(t, live.New(live.Contents{Objects: []object.Object{o}}), Secrets{})).Get(pod("a")).Get("spec", "a")
		if utf8.ValidString(text) && got != text && !live.IsMasked(got) {
			t.Errorf("%q came back as %#v", text, got)
		}
	})
}
