package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

// fault is a series of renders of one object, each synced in turn.
type fault struct {
	name    string
	renders []object.Object
	// want holds, for each mode, the status of the last render before its sync and after it. "-" is an object
	// that is not there; a refused sync gives its refusals in place of the second status.
	want [3]string
}

func all(want string) [3]string { return [3]string{want, want, want} }

func created(kind string, edits ...string) []object.Object {
	return []object.Object{sample(kind, edits...)}
}

func changed(kind string, edits ...string) []object.Object {
	return []object.Object{sample(kind), sample(kind, edits...)}
}

func immutable(fields string) [3]string {
	return [3]string{"Out immutable:" + fields, "Out immutable:" + fields, "Unknown immutable:" + fields}
}

func faults() []fault {
	const twice, edited = "~/env/2 = {name: A, value: again}", "~/env/2 = {name: A, value: edited}"
	const duplicate = "duplicate-key:~.env[2]"
	large := "data/big = " + strings.Repeat("<", 50_000)
	return []fault{
		{"quantity", created("Deployment"), all("- Synced")},
		{"string data", changed("Secret", "stringData/password = second"), all("Out Synced")},
		{"rollout", changed("Deployment", "spec/template/metadata/annotations/checksum = abc"), all("Out Synced")},
		{"removed key", changed("ConfigMap", "data/b"), [3]string{"Out Synced", "Out Synced", "Synced Synced"}},
		{"unknown field", created("Deployment", "~/fsGroup = 1"), [3]string{"- Out", "- unknown-field:~.fsGroup", "- Unknown"}},
		{"pruned field", created("Store", "spec/shards/0/rack = r1"), [3]string{"- Out", "- unknown-field:spec.shards[name=s0].rack", "- Unknown"}},
		{"empty cluster IP", created("Service", `spec/clusterIP = ""`), [3]string{"- Out", "- Out", "- Synced"}},
		{"null node port", created("Service", "spec/type = NodePort", "spec/ports/0/nodePort = null"), [3]string{"- Out", "- Out", "- Synced"}},
		{"unused null node port", created("Service", "spec/ports/0/nodePort = null"), all("- Synced")},
		{"empty in a CRD", created("CRD", "spec/names/shortNames = []", "spec/preserveUnknownFields = false"), [3]string{"- Out", "- Out", "- Synced"}},
		{"plain CRD", changed("CRD", "spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/more = {type: string}"), all("Out Synced")},
		{"empty elsewhere", created("Deployment", "spec/template/spec/tolerations = []", "spec/template/spec/nodeSelector = {}",
			"spec/template/spec/affinity = null", "spec/paused = false", "spec/minReadySeconds = 0"), all("- Synced")},
		{"null in a list item", created("Store", "spec/shards/0/zone = null"), [3]string{"- Synced", "- wrong-type:spec.shards[name=s0].zone", "- Unknown"}},
		{"claim template defaults", created("StatefulSet"), [3]string{"- Synced", "- Out", "- Synced"}},
		{"defaults in a list item", created("Store", "spec/shards/0/weight"), [3]string{"- Synced", "- Out", "- Synced"}},
		{"claim template size", changed("StatefulSet", "spec/replicas = 5", "spec/volumeClaimTemplates/0/spec/resources/requests/storage = 2Gi"),
			immutable("spec.volumeClaimTemplates[0].spec.resources.requests.storage")},
		{"claim template respelt", changed("StatefulSet", "spec/volumeClaimTemplates/0/spec/resources/requests/storage = 1024Mi"),
			[3]string{"Synced Synced", "Out Out", "Synced Synced"}},
		{"service name", changed("StatefulSet", "spec/serviceName = other"), immutable("spec.serviceName")},
		{"selector", changed("Deployment", "spec/selector/matchLabels/env = prod", "spec/template/metadata/labels/env = prod"), immutable("spec.selector.matchLabels.env")},
		{"made headless", changed("Service", "spec/clusterIP = None"), immutable("spec.clusterIP")},
		{"made external", changed("Service", "spec/type = ExternalName", "spec/externalName = example.com"), all("Out Synced")},
		{"made a load balancer", changed("Service", "spec/type = LoadBalancer", "spec/externalTrafficPolicy = Local"), all("Out Synced")},
		{"headless without selector", created("Service", "spec/clusterIP = None", "spec/selector"), all("- Synced")},
		{"job template", changed("Job", "~/image = migrate:2"), immutable("~.image")},
		{"transition rule", changed("Store", "spec/engine = rocks"), immutable("spec.engine")},
		{"env repeated from the start", created("Deployment", twice), [3]string{"- Synced", "- " + duplicate, "- Unknown"}},
		{"env repeated later", changed("Deployment", twice), [3]string{"Synced Synced", "Unknown " + duplicate, "Unknown Unknown"}},
		{"repeated env edited", []object.Object{sample("Deployment", twice), sample("Deployment", edited)}, [3]string{"Out Out", "- " + duplicate, "Unknown Unknown"}},
		{"second protocol", changed("Service", "spec/ports/2 = {name: udp, port: 53, protocol: UDP}"), [3]string{"Synced Synced", "Out Synced", "Out Out"}},
		{"too large", created("ConfigMap", large), [3]string{"- too-large:metadata.annotations", "- Synced", "- too-large:metadata.annotations"}},
		{"boolean for a string", created("Deployment", "~/env/1/value = no"), all("- wrong-type:~.env[name=B].value")},
		{"bad quantity", created("Deployment", "~/resources/limits/memory = 1GB"), all("- wrong-type:~.resources.limits.memory")},
		{"invalid value", created("Store", "spec/size = 0"), all("- invalid:spec.size")},
	}
}

// isolated gives an object a name of its own, so that many can share a cluster.
func isolated(o object.Object, id string) object.Object {
	if o.Key().IsCRD() {
		return edit(o, "metadata/name = stores."+id+".example.com", "spec/group = "+id+".example.com")
	}
	return o.With(id, "metadata", "name")
}

func TestFaults(t *testing.T) {
	for _, f := range faults() {
		for m, mode := range modes {
			t.Run(f.name+"/"+mode.name, func(t *testing.T) {
				a := newApp(t, mode.application)
				var live object.Object
				var got string
				for _, render := range f.renders {
					target, before := a.Track(render), "-"
					equal(t, "mode", a.Mode(target), mode.name)
					untouched := object.Text([]any{target, live})
					if live != nil {
						before = status(a.Compare(target, live))
					}
					out := a.Sync(target, live)
					equal(t, "inputs unchanged", object.Text([]any{target, live}) == untouched, true)
					equal(t, "error", out.Err, nil)
					if got = before + " " + refusals(out.Refusals); out.Stored != nil {
						live = out.Stored
						got = fmt.Sprint(before, " ", status(a.Compare(target, live)))
					}
				}
				equal(t, "outcome", got, f.want[m])
			})
		}
	}
}
