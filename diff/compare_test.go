package diff_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
)

// writtenBy returns live after another manager has changed it. fields is what that manager takes over, as FieldsV1.
func writtenBy(live object.Object, manager, fields string, edits ...string) object.Object {
	taken := parse(fields)
	var entries []any
	for _, entry := range live.Maps("metadata", "managedFields") {
		object.Leaves(taken, func(path object.Path, _ any) {
			entry = object.Without(map[string]any(entry), object.Field("fieldsV1").Join(path)).(map[string]any)
		})
		entries = append(entries, map[string]any(entry))
	}
	entries = append(entries, map[string]any{
		"manager": manager, "operation": "Update", "apiVersion": live["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": map[string]any(taken),
	})
	return edit(live, edits...).With(entries, "metadata", "managedFields")
}

func scaled(live object.Object) object.Object {
	return writtenBy(live, "autoscaler", `{"f:spec": {"f:replicas": {}}}`, "spec/replicas = 7")
}

func TestOtherWriters(t *testing.T) {
	const container = `{"f:spec": {"f:template": {"f:spec": {"f:containers": {"k:{\"name\":\"app\"}": `
	for _, test := range []struct {
		name   string
		target object.Object
		write  func(object.Object) object.Object
		want   [3]string
	}{
		{"autoscaler", sample("Deployment"), scaled, all("spec.replicas")},
		{"autoscaler, replicas left out", sample("Deployment", "spec/replicas"), scaled, all("")},
		{"additions", sample("Deployment"), func(o object.Object) object.Object {
			return writtenBy(o, "kubectl-edit", container+`{"f:env": {"k:{\"name\":\"C\"}": {".": {}, "f:name": {}}}}}}}}}`,
				"~/env/2 = {name: C}", "metadata/labels/team = a", "status = {replicas: 9}")
		}, all("")},
		{"quantity in a custom resource", sample("Store"), func(o object.Object) object.Object {
			return writtenBy(o, "operator", `{"f:spec": {"f:cpu": {}}}`, `spec/cpu = "2"`)
		}, all("spec.cpu")},
		{"aggregation", sample("ClusterRole", "rules = []", "aggregationRule = {clusterRoleSelectors: [{matchLabels: {a: b}}]}"), func(o object.Object) object.Object {
			return writtenBy(o, "aggregator", `{"f:rules": {}}`, "rules = [{verbs: [get], nonResourceURLs: [/x]}]")
		}, all("rules")},
		{"webhook rewrites the image", sample("Deployment"), func(o object.Object) object.Object { return edit(o, "~/image = mirror/web:1") },
			[3]string{"spec.template.spec.containers[name=app].image", "spec.template.spec.containers[name=app].image", ""}},
		{"shared with another app", sample("ConfigMap"), func(o object.Object) object.Object {
			id := "other:/ConfigMap:default/x"
			applied := strings.Replace(o.Annotation(object.LastApplied), o.Annotation(object.TrackingID), id, 1)
			if applied != "" {
				o = o.With(applied, "metadata", "annotations", object.LastApplied)
			}
			return o.With(id, "metadata", "annotations", object.TrackingID)
		}, all(`metadata.annotations["argocd.argoproj.io/tracking-id"]`)},
	} {
		for m, mode := range modes {
			a := newApp(t, mode.application)
			target := a.Track(test.target)
			c := a.Compare(target, test.write(mustSync(t, a, target, nil)))
			equal(t, test.name+", "+mode.name, paths(c.Changes), test.want[m])
			equal(t, "verdict", c.OutOfSync, test.want[m] != "")
			equal(t, "error", c.Err, nil)
		}
	}
}

func TestIgnoreDifferences(t *testing.T) {
	for _, test := range []struct {
		rule   string
		hidden bool
	}{
		{`{group: apps, kind: Deployment, jsonPointers: [/spec/missing, /spec/replicas]}`, true},
		{`{group: "*", kind: "Dep*", name: x, namespace: default, jqPathExpressions: ['.spec | select(.replicas > 1) | .replicas']}`, true},
		{`{group: apps, kind: Deployment, managedFieldsManagers: [autoscaler]}`, true},
		{`{group: apps, kind: Deployment, managedFieldsManagers: [someone]}`, false},
		{`{kind: Deployment, jsonPointers: [/spec/replicas]}`, false},
		{`{group: apps, kind: Deployment, name: "x*", jsonPointers: [/spec/replicas]}`, false},
		{`{group: apps, kind: Deployment, jsonPointers: ["/spec/*"], jqPathExpressions: [".spec.replicas[]"]}`, false},
	} {
		for _, mode := range modes {
			t.Run(test.rule+mode.name, func(t *testing.T) {
				a := newApp(t, mode.application, "spec/ignoreDifferences = ["+test.rule+"]")
				target := a.Track(sample("Deployment"))
				live := scaled(mustSync(t, a, target, nil))
				c := a.Compare(target, live)
				want := map[bool]string{true: "Synced |spec.replicas", false: "Out spec.replicas|"}[test.hidden]
				equal(t, "comparison", status(c)+" "+paths(c.Changes)+"|"+paths(c.Hidden), want)
				equal(t, "replicas after a sync", mustSync(t, a, target, live).Get("spec", "replicas"), any(int64(2)))

				a = newApp(t, mode.application, "spec/ignoreDifferences = ["+test.rule+"]", "spec/syncPolicy/syncOptions/1 = RespectIgnoreDifferences=true")
				stored := mustSync(t, a, edit(target, "~/image = web:2"), live)
				equal(t, "replicas kept", stored.Get("spec", "replicas") == int64(7), test.hidden)
				equal(t, "image", stored.Maps("spec", "template", "spec", "containers")[0].Str("image"), "web:2")
			})
		}
	}
}

func TestRespectHoldsBackACustomList(t *testing.T) {
	a := newApp(t, `spec: {syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}}`,
		`spec/ignoreDifferences = [{group: example.com, kind: Store, jqPathExpressions: [".spec.shards[].zone"]}]`)
	live := mustSync(t, a, sample("Store"), nil)
	stored := mustSync(t, a, sample("Store", "spec/shards/0/zone = b", "spec/shards/0/weight = 9", "spec/tier = large"), live)
	equal(t, "changes", paths(object.Changes(live["spec"], stored["spec"])), "tier")
}

func TestIgnoreRules(t *testing.T) {
	a := newApp(t, `spec: {ignoreDifferences: [
  {group: core, kind: Secret, jsonPointers: [/data/password]},
  {kind: Secret, jsonPointers: [/stringData/password], jqPathExpressions: ['.data.user, .data.none'], managedFieldsManagers: [m]}]}`)
	equal(t, "matches", object.Text(a.IgnoreRules(sample("Secret"))), object.Text([]diff.IgnoreMatch{
		{Index: 0, Fields: []object.Path{object.Field("data", "password")}},
		{Index: 1, Matches: true, Fields: []object.Path{object.Field("data", "user")}, Managers: []string{"m"}},
	}))
}

func TestBetween(t *testing.T) {
	a := newApp(t, `spec: {ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]}`)
	for _, test := range []struct {
		base, head object.Object
		want       string
	}{
		{sample("Deployment"), sample("Deployment", `~/resources/limits = {cpu: 2, memory: 1Gi}`), "|"},
		{sample("Deployment"), sample("Deployment", "spec/replicas = 3", "spec/paused = true"), "spec.paused|spec.replicas"},
		{sample("Deployment"), sample("Deployment", "spec/surplus = 1"), "spec.surplus|"},
		{sample("Secret"), sample("Secret", "stringData", "data/password = Zmlyc3Q="), "|"},
		{sample("Secret"), sample("Secret", "stringData/user = root"), "data.user|"},
		{sample("Store"), sample("Store", `spec/cpu = "2"`), "spec.cpu|"},
	} {
		changes, hidden := a.Between(test.base, test.head)
		equal(t, "changes", paths(changes)+"|"+paths(hidden), test.want)
	}
}

func TestModes(t *testing.T) {
	own := func(option string) object.Object {
		return sample("ConfigMap", "metadata/annotations/argocd.argoproj.io~1sync-options = "+option)
	}
	equal(t, "by annotation", newApp(t, `{}`).Mode(own("ServerSideApply=true")), diff.StructuredMerge)
	equal(t, "opted out of the apply only", newApp(t, modes[1].application).Mode(own("ServerSideApply=false")), diff.StructuredMerge)
	everywhere := diff.Settings{ServerSideDiff: true}
	equal(t, "by default", newAppWith(t, everywhere, cache.Schemas(nil), `{}`).Mode(nil), diff.ServerSide)
	equal(t, "opted out", newAppWith(t, everywhere, cache.Schemas(nil), strings.Replace(modes[2].application, "true", "false", 1)).Mode(nil), diff.ThreeWay)
}

func TestFailedDryRunIsNotAVerdict(t *testing.T) {
	a, forbidden := newApp(t, modes[2].application), errors.New("forbidden")
	a.UseDryRun(func(object.Object) (object.Object, error) { return nil, forbidden })
	c := a.Compare(sample("ConfigMap"), mustSync(t, a, sample("ConfigMap"), nil))
	equal(t, "cause", errors.Is(c.Err, forbidden) && errors.Is(c.Err, diff.ErrNotChecked), true)
}

func TestSummariseCRD(t *testing.T) {
	const spec = "spec/versions/0/schema/openAPIV3Schema/properties/spec/"
	after := sample("CRD", spec+"properties/backup = {type: object, properties: {a: {type: string}}}", spec+"properties/users",
		spec+"properties/shards/items/properties/zone/type = integer", spec+"required = [engine, tier, size]",
		spec+"properties/note/description = new", spec+"properties/size/minimum = 2",
		"spec/versions/0/served = false", "spec/versions/0/storage = false", "spec/versions/1 = {name: v2, served: true, storage: true}")
	field := func(path object.Path) []diff.CRDField { return []diff.CRDField{{Version: "v1", Path: path}} }
	equal(t, "summary", object.Text(diff.SummariseCRD(storeCRD, after)), object.Text(diff.CRDChange{
		VersionsAdded: []string{"v2"}, NoLongerServed: []string{"v1"}, OldStorage: "v1", NewStorage: "v2",
		Added: field(object.Field("spec", "backup")), Removed: field(object.Field("spec", "users")), Required: field(object.Field("spec", "tier")),
		Retyped: field(object.Field("spec", "shards").Index(0).Child("zone")), Descriptions: 1, Other: 1,
	}))
	equal(t, "removed", strings.Join(diff.SummariseCRD(after, storeCRD).VersionsRemoved, " "), "v2")
}
