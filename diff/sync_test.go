package diff_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
)

const (
	options     = "metadata/annotations/argocd.argoproj.io~1sync-options = "
	lastApplied = "metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration"
)

var (
	claim = parse(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, namespace: default},
  spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 2Gi}}}}`)
	binding = parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: x, namespace: default},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: s}]}`)
)

func TestUpdates(t *testing.T) {
	for _, test := range []struct {
		name  string
		mode  int
		base  object.Object
		edits []string
		want  string
	}{
		{"force", 0, sample("Job"), []string{"~/image = b", options + "Force=true"}, "recreated"},
		{"force with nothing refused", 0, sample("Job"), []string{options + "Force=true"}, ""},
		{"force cannot cure", 0, sample("Job"), []string{"~/image", options + "Force=true"}, "invalid:~.image"},
		{"force is idle server-side", 1, sample("Job"), []string{"~/image = b", options + "Force=true"}, "immutable:~.image"},
		{"replace", 0, sample("StatefulSet"), []string{"spec/serviceName = b", options + "Replace=true"}, "immutable:spec.serviceName"},
		{"replace and force", 1, sample("Job"), []string{options + "Replace=true,Force=true"}, "recreated"},
		{"replace and force spare a CRD", 0, storeCRD, []string{options + "Replace=true,Force=true"}, ""},
		{"replace needs no annotation", 0, sample("ConfigMap"), []string{"data/b = " + strings.Repeat("x", 300_000), options + "Replace=true"}, ""},
		{"over a megabyte", 1, sample("ConfigMap"), []string{"data/b = " + strings.Repeat("x", 1<<20)}, "too-large:"},
		{"claim grows", 0, claim, []string{"spec/resources/requests/storage = 3Gi"}, ""},
		{"claim shrinks", 0, claim, []string{"spec/resources/requests/storage = 1Gi"}, "invalid:spec.resources.requests.storage"},
		{"claim class", 0, claim, []string{"spec/storageClassName = slow", "spec/resources/requests/storage = 3Gi"}, "immutable:spec.storageClassName"},
		{"binding is reconciled", 0, binding, []string{"roleRef/name = b"}, ""},
		{"binding server-side", 1, binding, []string{"roleRef/name = b"}, "immutable:roleRef.name"},
		{"stored version removed", 0, storeCRD, []string{"spec/versions/0/name = v2"}, "invalid:status.storedVersions[0]"},
		{"schema without a type", 1, storeCRD, []string{"spec/versions/0/schema/openAPIV3Schema/properties/status = {}"},
			"invalid:spec.validation.openAPIV3Schema.properties.status.type"},
		{"dotted key", 0, sample("ConfigMap"), []string{"data/a.conf = 1"}, `wrong-type:data["a.conf"]`},
		{"dotted key of a custom resource", 0, sample("Store"), []string{"spec/options/x.y = 1"}, `wrong-type:spec.options["x.y"]`},
		{"no merge key", 0, sample("Deployment"), []string{"~/env/1/name"}, "invalid:~.env[1]"},
		{"version that the CRD lacks", 0, sample("Store"), []string{"apiVersion = example.com/v2"}, "not-served:apiVersion"},
	} {
		a := newApp(t, modes[test.mode].application)
		out := a.Sync(edit(test.base, test.edits...), mustSync(t, a, test.base, nil))
		got := refusals(out.Refusals)
		if out.Recreated {
			got += "recreated"
		}
		equal(t, test.name, got, test.want)
		equal(t, test.name+": error", out.Err, nil)
	}
}

func TestDropped(t *testing.T) {
	a := newApp(t, `{}`)
	for want, target := range map[string]object.Object{
		"[spec.template.spec.containers[name=app].fsGroup]": sample("Deployment", "~/fsGroup = 1"),
		"[metadata.label spec.shards[name=s0].rack]":        sample("Store", "spec/shards/0/rack = a", "spec/extra/free = a", "metadata/label = a"),
		"[]": sample("Store", "apiVersion = other.example.com/v1", "spec/anything = 1"),
	} {
		equal(t, "dropped", fmt.Sprint(a.Sync(target, nil).Dropped), want)
	}
}

func TestRatcheting(t *testing.T) {
	live := mustSync(t, newApp(t, `{}`), sample("Store"), nil)
	stricter := sample("CRD", "spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tier/enum = [large]")
	a := newAppWith(t, diff.Settings{}, cache.Schemas([]object.Object{stricter}), `{}`)
	equal(t, "unchanged value", refusals(a.Sync(sample("Store", "spec/size = 4"), live).Refusals), "")
	equal(t, "new object", refusals(a.Sync(sample("Store"), nil).Refusals), "invalid:spec.tier")
}

func TestKubeVersion(t *testing.T) {
	for _, test := range []struct {
		version string
		target  object.Object
		want    string
	}{
		{"", sample("PodDisruptionBudget", "apiVersion = policy/v1beta1"), ""},
		{"v1.24.3", sample("PodDisruptionBudget", "apiVersion = policy/v1beta1"), ""},
		{"v1.25.0-gke.1", sample("PodDisruptionBudget", "apiVersion = policy/v1beta1"), "not-served:apiVersion"},
		{"1.30", sample("HorizontalPodAutoscaler", "apiVersion = autoscaling/v2beta2"), "not-served:apiVersion"},
		{"1.30", sample("Deployment", "apiVersion = v1"), "not-served:apiVersion"},
		{"1.30", sample("Store", "apiVersion = other.example.com/v1"), ""},
		{"1.34", sample("NetworkPolicy"), ""},
		{"1.37", sample("NetworkPolicy"), "invalid:spec.ingress[0].from[0].ipBlock.cidr"},
	} {
		a := newApp(t, `{}`)
		a.SetKubeVersion(test.version)
		out := a.Sync(test.target, nil)
		equal(t, test.version+" "+test.target.Kind(), refusals(out.Refusals), test.want)
		equal(t, "error", out.Err, nil)
	}
}

func TestTidiedLiveObjects(t *testing.T) {
	for _, mode := range modes {
		a := newApp(t, mode.application)
		for _, strip := range [][]string{{"metadata/managedFields"}, {"metadata/managedFields", lastApplied, "metadata/uid", "metadata/resourceVersion", "status"}} {
			for _, o := range append([]object.Object{claim, binding, storeCRD}, samples()...) {
				target := a.Track(o)
				whole := mustSync(t, a, target, nil)
				live, want := edit(whole, strip...), status(a.Compare(target, whole))
				about := fmt.Sprint(mode.name, " ", o.Kind(), " ", len(strip))
				equal(t, about, status(a.Compare(target, live)), want)
				equal(t, about+": spec", paths(object.Changes(live["spec"], mustSync(t, a, target, live)["spec"])), "")
			}
			live := edit(mustSync(t, a, sample("Deployment"), nil), strip...)
			stored := mustSync(t, a, sample("Deployment", "~/readinessProbe = {tcpSocket: {port: 81}}", "~/ports/0/containerPort = 81"), live)
			equal(t, "old handler is gone", strings.Contains(object.Text(stored["spec"]), "httpGet"), false)
		}
	}
}

func TestLiveFromAnotherServerVersion(t *testing.T) {
	a := newApp(t, `{}`)
	live := edit(mustSync(t, a, sample("StatefulSet"), nil), "spec/updateStrategy/rollingUpdate/maxUnavailable", "spec/persistentVolumeClaimRetentionPolicy")
	equal(t, "changes", paths(object.Changes(live["spec"], mustSync(t, a, sample("StatefulSet", "spec/replicas = 4"), live)["spec"])), "replicas")
	for _, mode := range modes {
		a := newApp(t, mode.application)
		newer := edit(mustSync(t, a, sample("Deployment"), nil), "spec/fieldOfTheFuture = on")
		equal(t, mode.name, status(a.Compare(sample("Deployment", "~/resources"), edit(newer, "~/resources"))), "Synced")
		mustSync(t, a, sample("Deployment"), newer)
	}
}

func TestLiveInAnotherAPIVersion(t *testing.T) {
	v1 := sample("HorizontalPodAutoscaler", "apiVersion = autoscaling/v1", "spec/metrics", "spec/targetCPUUtilizationPercentage = 70")
	for _, mode := range modes {
		a := newApp(t, mode.application)
		live := mustSync(t, a, a.Track(sample("HorizontalPodAutoscaler")), nil)
		equal(t, mode.name, status(a.Compare(a.Track(v1), live)), "Synced")
		equal(t, mode.name, paths(a.Compare(a.Track(edit(v1, "spec/maxReplicas = 6")), live).Changes), "spec.maxReplicas")
		mustSync(t, a, v1, live)
	}
	a := newApp(t, modes[1].application)
	live := edit(mustSync(t, a, sample("Store"), nil), "apiVersion = example.com/v2")
	equal(t, "no conversion", status(a.Compare(sample("Store"), live)), "Synced")
	a = newAppWith(t, diff.Settings{}, cache.Schemas([]object.Object{sample("CRD", "spec/conversion/strategy = Webhook")}), modes[1].application)
	equal(t, "conversion by webhook", errors.Is(a.Compare(sample("Store"), live).Err, diff.ErrNotChecked), true)
}

func TestMissingCRD(t *testing.T) {
	for _, mode := range modes {
		known, schemas := newApp(t, mode.application), cache.Schemas(nil)
		a, target := newAppWith(t, diff.Settings{}, schemas, mode.application), known.Track(sample("Store"))
		equal(t, "known", schemas.Knows(target), false)
		live := mustSync(t, known, target, nil)
		equal(t, mode.name+": defaults in a merged list", status(a.Compare(target, live)), "Synced")
		equal(t, mode.name, paths(a.Compare(edit(target, "spec/tier = odd"), live).Changes), "spec.tier")
		equal(t, mode.name+": created", status(a.Compare(target, mustSync(t, a, target, nil))), "Synced")
	}
}

func TestRefusalsHoldNoValues(t *testing.T) {
	const secret = "Hunter2: s3cr3t"
	value := ` = "` + secret + `"`
	for _, mode := range modes {
		a := newApp(t, mode.application)
		for kind, edits := range map[string][]string{
			"Store":      {"spec/password" + value, "spec/tier" + value, "spec/size" + value, "spec/engine" + value, `spec/tags = ["` + secret + `", "` + secret + `"]`},
			"Secret":     {"data/user" + value, "data" + value, "type" + value, "stringData/password/deep" + value},
			"Job":        {`~/env = [{name: A, value: "` + secret + `"}]`, `~/env = [{value: "` + secret + `"}]`, "~/name" + value, "metadata/labels/a" + value},
			"Deployment": {"~/env/0" + value, "spec/replicas" + value, "spec/selector/matchLabels/a" + value},
		} {
			live := mustSync(t, a, sample(kind), nil)
			for _, change := range edits {
				out, text := a.Sync(sample(kind, change), live), ""
				for _, r := range append(out.Refusals, a.Compare(sample(kind, change), live).Refusals...) {
					text += "; " + r.Message
				}
				if len(out.Refusals) == 0 || strings.Contains(text, "s3cr3t") || strings.Contains(text, "Hunter") {
					t.Errorf("%s, %s %s: %s, %v", mode.name, kind, change, text, out.Err)
				}
			}
		}
	}
}

func TestResultsAreRepeatableAndInputsUntouched(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 1))
	for _, mode := range modes {
		a := newAppWith(t, diff.Settings{}, diff.NewCache().Schemas([]object.Object{storeCRD}), mode.application,
			`spec/ignoreDifferences = [{group: "*", kind: "*", jqPathExpressions: [.spec.replicas], managedFieldsManagers: [argocd-controller]}]`)
		for _, o := range append([]object.Object{storeCRD}, samples()...) {
			live := mustSync(t, newApp(t, mode.application), o, nil)
			for range *series / 2 {
				target := mutate(random, mutate(random, o))
				inputs := object.Text([]any{target, live})
				var results [2]string
				var group sync.WaitGroup
				for i := range results {
					group.Go(func() {
						changes, _ := a.Between(o, target)
						results[i] = object.Text([]any{a.Sync(target, nil), a.Sync(target, live), a.Compare(target, live), changes})
					})
				}
				group.Wait()
				equal(t, "second result", results[1], results[0])
				equal(t, "inputs", object.Text([]any{target, live}), inputs)
			}
		}
	}
}

func TestMalformedObjects(t *testing.T) {
	for _, mode := range modes {
		a := newApp(t, mode.application)
		for _, kind := range []string{"ConfigMap", "Store", "CRD"} {
			live := mustSync(t, a, sample(kind), nil)
			for _, change := range []string{"metadata/labels = text", "metadata/annotations = [a]", "metadata/annotations/a = 1", "metadata/name = 1"} {
				target := a.Track(sample(kind, change))
				if out := a.Sync(target, live); len(out.Refusals) == 0 || out.Refusals[0].Reason != diff.WrongType {
					t.Errorf("%s, %s %s: %v, %v", mode.name, kind, change, out.Refusals, out.Err)
				}
				equal(t, kind+" "+change+" passes as synced", status(a.Compare(target, live)) == "Synced", false)
			}
		}
	}
}

func TestMigrationToServerSideApply(t *testing.T) {
	applied := mustSync(t, newApp(t, `{}`), sample("ConfigMap"), nil)
	// Without last-applied, kubectl migrates nothing by itself.
	live := edit(applied, "metadata/managedFields/0/manager = kubectl-client-side-apply", lastApplied)
	for option, kept := range map[string]bool{"ClientSideApplyMigration=true": false, "ClientSideApplyMigration=false": true} {
		a := newApp(t, modes[1].application, "spec/syncPolicy/syncOptions/1 = "+option)
		equal(t, option, mustSync(t, a, sample("ConfigMap", "data/b"), live).Get("data", "b") != nil, kept)
	}
}

func TestLessCommonKindsSettle(t *testing.T) {
	const admission = "apiVersion: admissionregistration.k8s.io/v1, metadata: {name: x}, kind: ValidatingAdmissionPolicy"
	for _, text := range []string{
		`apiVersion: v1, kind: Namespace, metadata: {name: x}`,
		`apiVersion: v1, kind: Endpoints, metadata: {name: x, namespace: default}`,
		`apiVersion: v1, kind: Pod, metadata: {name: x, namespace: default}, spec: {containers: [{name: a, image: b}]}`,
		`apiVersion: v1, kind: PersistentVolume, metadata: {name: x}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /x}}`,
		`apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com},
  spec: {group: example.com, version: v1, versionPriority: 1, groupPriorityMinimum: 1}`,
		admission + `Binding, spec: {policyName: x, validationActions: [Deny], paramRef: {name: x, parameterNotFoundAction: Deny}}`,
		admission + `, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "true"}],
  matchConstraints: {matchPolicy: Exact, namespaceSelector: {}, objectSelector: {},
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments], scope: "*"}]}}`,
	} {
		for _, mode := range modes {
			settle(t, newApp(t, mode.application), parseAll("{"+text+"}"), nil)
		}
	}
}
