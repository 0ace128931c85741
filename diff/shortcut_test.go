package diff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
)

var storeEdits = []string{
	"spec/engine = rocks", "spec/engine", "spec/size = 5", "spec/size = 0", "spec/size = text", "spec/size = 2.5", "spec/tier = large", "spec/tier = huge", "spec/tier",
	"spec/password = abc", "spec/password = A1", "spec/cpu = 2", "spec/cpu = true", "spec/cpu = {a: 1}", "spec/note = null", "spec/note = other", "spec/note",
	"spec/tags = [b, a]", "spec/tags = [a]", "spec/tags = [c, a, d, b]", "spec/tags = []", "spec/tags = [a, a]", "spec/tags", "spec/options = {}", "spec/options/k = v",
	"spec/options/x.y = w", "spec/options/k = 1", "spec/options = null", "spec/extra = {}", "spec/extra/any = flat", "spec/extra/any = {thing: {deep: 1}}",
	"spec/extra/any = {thing: [3]}", "spec/extra/any = {}", "spec/extra", "spec/shards = []", "spec/shards = [{name: s0}]", "spec/shards = [{name: s1, zone: b, weight: 2}]",
	"spec/shards = [{name: s0, odd: 1}]", "spec/shards = [{name: s0, zone: null}]", "spec/shards", "spec/users = [{name: bob, role: writer}, {name: ann}]",
	"spec/users = [{name: ann}, {name: bob, role: admin}]", "spec/users = [{name: ann}, {name: cy}, {name: bob, role: writer}]", "spec/users = [{name: ann}]", "spec/users = [{role: x}]",
	"spec/users = []", "spec/users", "spec/unknown = 1", "status = {ready: true}", "metadata/labels = {a: b}", "metadata/labels = {a: c}", "metadata/labels = {a: 'no good'}",
	"metadata/labels = {}", "metadata/finalizers = [a.b/c]", "metadata/creationTimestamp = null",
}

// ownedByAnother adds a manager that has some of the fields too.
func ownedByAnother(live object.Object) object.Object {
	entry := parse(`{manager: operator, operation: Update, apiVersion: example.com/v1, fieldsType: FieldsV1, time: "2001-01-01T00:00:00Z",
  fieldsV1: {"f:spec": {"f:tier": {}, "f:shards": {}, "f:options": {".": {}, "f:k": {}}, "f:users": {'k:{"name":"bob"}': {"f:role": {}}}}}}`)
	return live.With(append(slices.Clone(live.List("metadata", "managedFields")), map[string]any(entry)), "metadata", "managedFields")
}

func TestShortcutsAgreeWithTheLongWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(most int) (edits []string) {
		for range random.IntN(most + 1) {
			edits = append(edits, storeEdits[random.IntN(len(storeEdits))])
		}
		return edits
	}
	ignoring := func(pointer string) []string {
		return []string{"spec/ignoreDifferences = [{group: example.com, kind: Store, jsonPointers: [" + pointer + "]}]"}
	}
	rules := [][]string{nil, nil, ignoring("/spec/tier"), ignoring("/spec/password")}
	crds := []object.Object{storeCRD}
	long, short := diff.NewLongWayCache().Schemas(crds), cache.Schemas(crds)
	for round := range 600 {
		if round%50 == 0 {
			short = cache.Schemas([]object.Object{storeCRD.Copy()}) // No part of this one is in use yet.
		}
		mode, rule := modes[random.IntN(len(modes))], rules[random.IntN(len(rules))]
		want, got := newAppWith(t, diff.Settings{}, long, mode.application, rule...), newAppWith(t, diff.Settings{}, short, mode.application, rule...)
		first, drift, change := some(2), some(1), some(1)
		target := want.Track(sample("Store", first...))
		live := want.Sync(target, nil).Stored
		if live != nil {
			switch live = edit(live, drift...); random.IntN(5) {
			case 0:
				live = ownedByAnother(live)
			case 1:
				live = live.With(nil, "metadata", "managedFields")
			}
		}
		target = edit(target, change...)
		if got, want := verdicts(got, target, live), verdicts(want, target, live); got != want {
			t.Fatalf("%s %q: applied with %q, edited with %q and changed by %q:\n got %s\nwant %s", mode.name, rule, first, drift, change, got, want)
		}
	}
}

// verdicts prints all that a check asks about an object.
func verdicts(a *diff.App, target, live object.Object) string {
	out := a.Sync(target, live)
	lines := []string{fmt.Sprint(object.Text(out.Stored), out.Refusals, out.Dropped, out.Err)}
	for _, o := range []object.Object{live, out.Stored} {
		if o != nil {
			c := a.Compare(target, o)
			lines = append(lines, fmt.Sprint(c.OutOfSync, c.Changes, c.Hidden, c.Refusals, c.Err))
		}
	}
	return strings.Join(lines, "\n")
}

func TestShortcutsAgreeOnARealChart(t *testing.T) {
	operator := percona(t, "psmdb-operator", "1.16.1")
	long, short := diff.NewLongWayCache().Schemas(operator), cache.Schemas(operator)
	database := percona(t, "psmdb-db", "1.16.1")
	rendered := database[slices.IndexFunc(database, func(o object.Object) bool { return o.Kind() == "PerconaServerMongoDB" })]
	for _, mode := range modes {
		want, got := newAppWith(t, diff.Settings{}, long, mode.application), newAppWith(t, diff.Settings{}, short, mode.application)
		live := mustSync(t, want, want.Track(rendered), nil)
		for _, change := range []string{"spec/pause = false", "spec/replsets/0/resources/limits/cpu = 2", "spec/replsets/0/resources/limits/cpu = much", "spec/pmm",
			"spec/replsets/0/sidecars = [{name: a, ports: [{containerPort: 1}], odd: 1}]", "spec/replsets/0/size = 99999999999", "spec/sharding/mongos/tolerations = 1"} {
			target := want.Track(edit(rendered, change))
			equal(t, mode.name+": "+change, verdicts(got, target, live), verdicts(want, target, live))
		}
	}
}

func TestReuseNeedsTheSameSettings(t *testing.T) {
	plain := newApp(t, `{}`)
	live := mustSync(t, plain, sample("Store"), nil)
	target := sample("Store", "spec/tier = large")
	equal(t, "without a rule", status(plain.Compare(target, live)), "Out")
	ignoring := newApp(t, `spec: {ignoreDifferences: [{group: example.com, kind: Store, jsonPointers: [/spec/tier]}]}`)
	ignoring.Reuse(plain)
	equal(t, "with one", status(ignoring.Compare(target, live)), "Synced")

	mustSync(t, plain, target, live)
	stricter := edit(storeCRD, "spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tier/enum = [small]")
	later := newAppWith(t, diff.Settings{}, cache.Schemas([]object.Object{stricter}), `{}`)
	later.Reuse(plain)
	equal(t, "refusals under another CRD", len(later.Sync(target, live).Refusals), 1)
}
