package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

func settings(t *testing.T, data string) diff.Settings {
	t.Helper()
	s, err := diff.ParseSettings(parse("data: {" + data + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestParseSettings(t *testing.T) {
	s := settings(t, `application.resourceTrackingMethod: label, application.instanceLabelKey: k,
  kustomize.buildOptions: "", resource.sensitive.mask.annotations: "a, b", resource.customizations.health.a_B: "lua: ["`)
	equal(t, "settings", fmt.Sprint(s.Tracking, s.LabelKey, s.MaskAnnotations), "labelk[a b]")
	equal(t, "empty build options", s.KustomizeBuildOptions != nil, true)
	equal(t, "absent build options", settings(t, "").KustomizeBuildOptions, nil)
	for data, want := range map[string]string{
		`resource.exclusions: "kinds: x"`:                                             "resource.exclusions does not have the shape",
		`resource.compareoptions: "a: ["`:                                             "resource.compareoptions: line 1",
		`resource.customizations.ignoreDifferences.all: "jqPathExpressions: ['.a[']"`: `the jq expression ".a[" is invalid`,
	} {
		if _, err := diff.ParseSettings(parse("data: {" + data + "}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", data, err, want)
		}
	}
	broken := app.Application{Spec: app.Spec{IgnoreDifferences: []app.IgnoreRule{{JQPathExpressions: []string{"nosuch(1)"}}}}}
	if _, err := diff.NewApp(&broken, "shop", s, cache.Schemas(nil)); err == nil {
		t.Error("an unknown jq function is accepted")
	}
}

func TestCustomizations(t *testing.T) {
	const cpu, old = `"jsonPointers: [/spec/cpu]"`, `resource.customizations: "example.com/Store: {ignoreDifferences: 'jsonPointers: [/spec/cpu]'}"`
	for data, want := range map[string]string{
		``: "spec.cpu|",
		`resource.customizations.ignoreDifferences.all: ` + cpu:               "|spec.cpu",
		`resource.customizations.ignoreDifferences.example.com_Store: ` + cpu: "|spec.cpu",
		`resource.customizations.ignoreDifferences.Store: ` + cpu:             "spec.cpu|",
		`resource.customizations.ignoreResourceUpdates.all: ` + cpu:           "spec.cpu|",
		old: "|spec.cpu",
		old + `, resource.customizations.ignoreDifferences.example.com_Store: "jsonPointers: [/x]"`:                  "spec.cpu|",
		`resource.customizations.knownTypeFields.example.com_Store: "[{field: spec.cpu, type: core/Quantity}]"`:      "|",
		`resource.customizations.knownTypeFields.example.com_Store: "[{field: spec.cpu, type: core/v1/NoSuchType}]"`: "spec.cpu|",
		`resource.compareoptions: "ignoreResourceStatusField: off"`:                                                  "spec.cpu status.phase|",
		`resource.compareoptions: "ignoreResourceStatusField: crd"`:                                                  "spec.cpu status.phase|",
	} {
		a := newAppWith(t, settings(t, data), cache.Schemas(nil), `{}`)
		target := sample("Store", "status/phase = new")
		c := a.Compare(target, edit(mustSync(t, a, target, nil), `spec/cpu = "2"`, "status/phase = ready"))
		equal(t, data, paths(c.Changes)+"|"+paths(c.Hidden), want)
	}
}

func TestKnownTypeInAList(t *testing.T) {
	s := settings(t, `resource.customizations.knownTypeFields.example.com_Store: "[{field: spec.shards.limits, type: core/v1/ResourceList}]"`)
	changes, _ := newAppWith(t, s, cache.Schemas(nil), `{}`).Between(
		sample("Store", "spec/shards/0/limits = {cpu: 1000m, memory: 1Gi}"), sample("Store", "spec/shards/0/limits = {cpu: 1, memory: 2Gi}"))
	equal(t, "changes", paths(changes), "spec.shards[name=s0].limits.memory")
}

func TestIgnoreAggregatedRoles(t *testing.T) {
	a := newAppWith(t, settings(t, `resource.compareoptions: "ignoreAggregatedRoles: true"`), cache.Schemas(nil), `{}`)
	target := sample("ClusterRole", "rules = []", "aggregationRule = {clusterRoleSelectors: [{matchLabels: {a: b}}]}")
	equal(t, "status", status(a.Compare(target, edit(mustSync(t, a, target, nil), "rules = [{verbs: [get]}]"))), "Synced")
}

func TestExcluded(t *testing.T) {
	s := settings(t, `resource.exclusions: "[{apiGroups: ['*.cilium.io'], kinds: ['*']}, {kinds: [Job], clusters: ['https://*.default.svc']}]",
  resource.inclusions: "[{apiGroups: [apps], clusters: ['https://edge']}]"`)
	for _, test := range []struct {
		group, kind, cluster string
		want                 bool
	}{
		{"coordination.k8s.io", "Lease", app.InCluster, true},
		{"a.b.cilium.io", "Any", app.InCluster, true},
		{"batch", "Job", app.InCluster, true},
		{"batch", "Job", "https://other", false},
		{"apps", "Deployment", "https://edge", false},
		{"", "Service", "https://edge", true},
		{"", "Service", app.InCluster, false},
	} {
		equal(t, fmt.Sprint(test), s.Excluded(object.GroupKind{Group: test.group, Kind: test.kind}, test.cluster), test.want)
	}
}

func TestTracking(t *testing.T) {
	for _, method := range []string{"label", "annotation", "annotation+label"} {
		s := diff.Settings{Tracking: method}
		a := newAppWith(t, s, cache.Schemas(nil), `{}`)
		live := mustSync(t, a, a.Track(sample("ConfigMap")), nil)
		equal(t, method+": label", live.Label(object.InstanceLabel) == "shop", strings.Contains(method, "label"))
		equal(t, method+": id", live.Annotation(object.TrackingID) == "shop:/ConfigMap:default/x", strings.Contains(method, "annotation"))
		equal(t, method+": owner", a.Owner(live), "shop")
		equal(t, method+": owner of a copy", a.Owner(edit(live, "metadata/name = copy")) == "", method != "label")
		equal(t, method+": CRD", object.Equal(a.Track(storeCRD), storeCRD), true)
		equal(t, "inferred", diff.InferTracking(diff.Settings{}, "shop", []object.Object{live, storeCRD, nil}), method)
		equal(t, "inferred for another app", diff.InferTracking(diff.Settings{}, "other", []object.Object{live}), "")
	}
	a := newAppWith(t, settings(t, "installationID: blue"), cache.Schemas(nil), `{}`)
	role := a.Track(sample("ClusterRole"))
	equal(t, "cluster-scoped", role.Annotation(object.TrackingID), "shop:rbac.authorization.k8s.io/ClusterRole:default/x")
	equal(t, "own installation", a.Owner(role), "shop")
	equal(t, "other installation", newApp(t, `{}`).Owner(role), "")

	byHelm := sample("ConfigMap", "metadata/labels/app.kubernetes.io~1instance = shop")
	equal(t, "never applied", diff.InferTracking(diff.Settings{}, "shop", []object.Object{byHelm, edit(byHelm, "metadata/managedFields = [{manager: helm}]")}), "")
}

func TestMoveFromLabelToAnnotationTracking(t *testing.T) {
	before, after := newAppWith(t, diff.Settings{Tracking: "label"}, cache.Schemas(nil), `{}`), newApp(t, `{}`)
	live := mustSync(t, before, before.Track(sample("Deployment")), nil)
	equal(t, "status", status(after.Compare(after.Track(sample("Deployment")), live)), "Synced")
}

func TestHook(t *testing.T) {
	for annotations, want := range map[string]string{
		``:                          " false",
		`helm.sh/hook: crd-install`: " false",
		`helm.sh/hook: test`:        " true",
		`helm.sh/hook: "post-upgrade, pre-install,pre-upgrade,pre-rollback"`: "PreSync,PostSync true",
		`helm.sh/hook: "pre-delete,post-delete"`:                             "PreDelete,PostDelete true",
		`helm.sh/hook: pre-install, argocd.argoproj.io/hook: Sync`:           "Sync true",
		`helm.sh/hook: pre-install, argocd.argoproj.io/hook: Skip`:           "Skip true",
		`argocd.argoproj.io/hook: "SyncFail,PostDelete"`:                     "SyncFail,PostDelete true",
	} {
		phase, is := diff.Hook(parse("metadata: {annotations: {" + annotations + "}}"))
		equal(t, annotations, fmt.Sprint(phase, " ", is), want)
	}
}
