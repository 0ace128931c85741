package diff_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the random edits")
	series  = flag.Int("series", 6, "series of random edits for each kind")
	openAPI = flag.Bool("openapi", false, "let kubectl patch the random edits by the server's OpenAPI")
)

// server is a real API server, written to by the real kubectl.
type server struct {
	*testenv.Cluster
	client   dynamic.Interface
	cacheDir string
}

func startServer(t *testing.T) server {
	s := server{Cluster: testenv.StartCluster(t), cacheDir: t.TempDir()}
	config, err := clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	s.client = dynamic.NewForConfigOrDie(config)
	s.Kubectl(t, crdYAML, "apply", "-f", "-")
	s.Kubectl(t, "", "wait", "--for=condition=Established", "crd", storeCRD.Name())
	return s
}

func (s server) resource(o object.Object) dynamic.ResourceInterface {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(o.Str("apiVersion"), o.Kind()))
	return s.client.Resource(plural).Namespace(o.Namespace())
}

func (s server) get(t *testing.T, o object.Object) object.Object {
	u, err := s.resource(o).Get(t.Context(), o.Name(), metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return u.Object
}

// write sends the objects with one kubectl, and returns the names of those accepted and its complaints.
func (s server) write(t *testing.T, targets []object.Object, args ...string) (accepted map[string]bool, complaints string) {
	var in, out, stderr strings.Builder
	for _, target := range targets {
		in.WriteString(object.Text(target) + "\n")
	}
	cmd := exec.CommandContext(t.Context(), "kubectl", append(args, "--kubeconfig", s.Kubeconfig, "--cache-dir", s.cacheDir,
		"--field-manager=argocd-controller", "--validate=warn", "-o", "name", "-f", "-")...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(in.String()), &out, &stderr
	_ = cmd.Run() // It fails whenever one object is refused.
	accepted = map[string]bool{}
	for _, line := range strings.Fields(out.String()) {
		_, name, _ := strings.Cut(line, "/")
		accepted[name] = true
	}
	return accepted, stderr.String()
}

type way struct {
	application string
	args        []string
}

var (
	clientSide = way{modes[0].application, []string{"apply"}}
	serverSide = way{modes[1].application, []string{"apply", "--server-side", "--force-conflicts"}}
	replacing  = way{`spec: {syncPolicy: {syncOptions: [Replace=true]}}`, []string{"replace"}}
)

// agree syncs the renders for real, and holds the predictions against the result.
func (s server) agree(t *testing.T, w way, renders []object.Object) (stored, refused int) {
	a := newApp(t, w.application)
	var targets, lives []object.Object
	for _, render := range renders {
		if live := s.get(t, render); live != nil || w.args[0] != "replace" {
			targets, lives = append(targets, a.Track(render)), append(lives, live)
		}
	}
	accepted, complaints := s.write(t, targets, w.args...)
	for i, target := range targets {
		out := a.Sync(target, lives[i])
		about := fmt.Sprintf("%v %s\n  target: %.1500s\n  live: %.1500s", w.args, target.Key(), object.Text(target), object.Text(predictable(lives[i], nil).With(nil, "metadata")))
		switch {
		case accepted[target.Name()] != (out.Stored != nil) || out.Err != nil:
			complaint := regexp.MustCompile(`.*\b`+target.Name()+`\b.*`).FindAllString(complaints, -1)
			t.Errorf("%s\n  accepted: %v %.700s\n  predicted: %v, %v", about, accepted[target.Name()], strings.Join(complaint, " "), out.Refusals, out.Err)
		case out.Stored != nil:
			stored++
			for _, change := range object.Changes(predictable(s.get(t, target), lives[i]), predictable(out.Stored, lives[i])) {
				t.Errorf("%s\n  %s: stored %.400s, predicted %.400s", about, change.Path, object.Text(change.Old), object.Text(change.New))
			}
		default:
			refused++
		}
	}
	return stored, refused
}

var assigned = regexp.MustCompile(`"(?:\d+\.\d+\.\d+\.\d+|[0-9a-f]{8}-[0-9a-f-]{27})"|\b3[0-2]\d\d\d\b`)

// predictable takes out of a stored object what no prediction can know. Assigned values that live had must stay.
func predictable(o, live object.Object) object.Object {
	if o == nil {
		return nil
	}
	owners := map[string]any{}
	for _, entry := range o.Maps("metadata", "managedFields") {
		if entry["subresource"] == nil {
			owners[entry.Str("manager")+" "+entry.Str("operation")] = entry["fieldsV1"]
		}
	}
	o = edit(o, "status", "metadata/resourceVersion", "metadata/creationTimestamp").With(owners, "metadata", "managedFields")
	if slices.Contains([]string{"HorizontalPodAutoscaler", "PriorityClass"}, o.Kind()) {
		// Whether these count generations depends on the server's release.
		o = edit(o, "metadata/generation")
	}
	if o.Kind() == "StatefulSet" {
		// So does this default.
		o = edit(o, "spec/updateStrategy/rollingUpdate/maxUnavailable",
			"metadata/managedFields/argocd-controller Update/f:spec/f:updateStrategy/f:rollingUpdate/f:maxUnavailable",
			"metadata/managedFields/argocd-controller Apply/f:spec/f:updateStrategy/f:rollingUpdate/f:maxUnavailable")
	}
	had := object.Text(live)
	return parse(assigned.ReplaceAllStringFunc(object.Text(o), func(value string) string {
		if strings.Contains(had, value) {
			return value
		}
		return `"assigned"`
	}))
}

func TestAgainstRealServer(t *testing.T) {
	s := startServer(t)
	t.Run("faults", func(t *testing.T) {
		for w, way := range []way{clientSide, serverSide} {
			// The last round syncs each final render a second time.
			for round := range 3 {
				var renders []object.Object
				for i, f := range faults() {
					renders = append(renders, isolated(f.renders[min(round, len(f.renders)-1)], fmt.Sprintf("fault-%d-%d", w, i)))
				}
				s.agree(t, way, renders)
			}
		}
	})
	t.Run("random edits", s.randomEdits)
	t.Run("dry run", s.dryRuns)
	t.Run("dry run of a sync", s.dryRunsOfSyncs)
}

func (s server) randomEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(*seed, 0))
	var stored, refused int
	// kubectl parses the server's OpenAPI anew for each patch, which is nine tenths of its time. The faults take that way.
	quick := way{clientSide.application, []string{"apply", "--openapi-patch=" + strconv.FormatBool(*openAPI)}}
	for p, plan := range [][]way{{quick, quick, quick, serverSide}, {serverSide, serverSide, quick, replacing}} {
		for round, way := range plan {
			var renders []object.Object
			for k, o := range append([]object.Object{storeCRD}, samples()...) {
				for n := range *series {
					render := isolated(o, fmt.Sprintf("edit-%d-%d-%d", p, k, n))
					for range random.IntN(2) + min(round, 1) {
						render = mutate(random, render)
					}
					renders = append(renders, render)
				}
			}
			ok, not := s.agree(t, way, renders)
			stored, refused = stored+ok, refused+not
		}
	}
	t.Logf("%d stored and %d refused as predicted", stored, refused)
	if stored < refused/4 || refused < stored/10 {
		t.Errorf("the edits are too one-sided to tell much: %d stored, %d refused", stored, refused)
	}
}

// mutate makes one edit of the sort that a slip in a values file makes.
func mutate(random *rand.Rand, o object.Object) object.Object {
	var fields []object.Path
	// A CRD keeps its names, which are how the test finds it.
	editable := edit(o, "apiVersion", "kind", "metadata")
	if o.Key().IsCRD() {
		editable = edit(editable, "spec/group", "spec/names", "spec/versions/0/name")
	}
	object.Leaves(editable, func(path object.Path, _ any) { fields = append(fields, slices.Clone(path)) })
	if len(fields) == 0 {
		return o
	}
	path := fields[random.IntN(len(fields))]
	if random.IntN(3) == 0 {
		path = path[:1+random.IntN(len(path))]
	}
	pick := func(values ...any) any { return values[random.IntN(len(values))] }
	var value any
	switch old := o.At(path).(type) {
	case string:
		value = pick(old+"2", old+"2", "other", "", "Not Valid", int64(1), "NodePort")
	case int64:
		value = pick(old+1, old+1, int64(0), int64(-1), "1")
	case bool:
		value = pick(!old, !old, "true")
	case []any:
		value = pick([]any{}, append(slices.Clone(old), old...), append(slices.Clone(old[min(1, len(old)):]), old[:min(1, len(old))]...))
	case map[string]any:
		value = pick(map[string]any{}, object.With(old, object.Field("surplus"), "x"))
	}
	switch random.IntN(6) {
	case 0:
		return object.Without(map[string]any(o), path).(map[string]any)
	case 1:
		if !path[len(path)-1].Item {
			value = nil
		}
	}
	return object.With(map[string]any(o), path, value).(map[string]any)
}

func (s server) dryRun(t *testing.T) func(object.Object) (object.Object, error) {
	return func(target object.Object) (object.Object, error) {
		equal(t, "a Secret is sent", target.Key().IsSecret(), false)
		result, err := s.resource(target).Apply(t.Context(), target.Name(), &unstructured.Unstructured{Object: target},
			metav1.ApplyOptions{FieldManager: "argocd-controller", Force: true, DryRun: []string{metav1.DryRunAll}})
		if err != nil {
			return nil, err
		}
		return result.Object, nil
	}
}

// dryRunsOfSyncs has syncs that pass although their dry runs do not, and one that only the server knows to fail.
func (s server) dryRunsOfSyncs(t *testing.T) {
	const respecting = `spec: {syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]},
  ignoreDifferences: [{group: apps, kind: StatefulSet, jsonPointers: [/spec/volumeClaimTemplates]}]}`
	binding := parse(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: default}, roleRef: {kind: Role, name: a}}`)
	for i, test := range []struct {
		application  string
		first        object.Object
		change, want string
	}{
		{respecting, sample("StatefulSet"), "spec/volumeClaimTemplates/0/spec/resources/requests/storage = 2Gi", ""},
		{`{}`, sample("Deployment", "~/livenessProbe = {tcpSocket: {port: 1}}"), "~/livenessProbe = {exec: {command: [a]}}", ""},
		{`{}`, binding, "roleRef/name = b", ""},
		{`{}`, sample("Deployment"), "~/fsGroup = 1", ""},
		{`{}`, sample("Store"), "spec/size = 0", "invalid:spec.size"},
	} {
		a, first := newAppWith(t, diff.Settings{}, cache.Schemas(nil), test.application), isolated(test.first, fmt.Sprintf("sync-%d", i))
		a.UseDryRun(s.dryRun(t))
		s.write(t, []object.Object{first}, clientSide.args...)
		target, live := edit(first, test.change), s.get(t, first)
		mustSync(t, a, target, live)
		if _, err := s.dryRun(t)(target); err == nil {
			t.Errorf("%s: the dry run passes", test.change)
		}
		got, err := a.DryRun(target, live)
		equal(t, test.change, fmt.Sprint(refusals(got), err), test.want+"<nil>")
	}
}

// dryRuns holds the offline server-side diff, and the reading of refusals, against real dry runs.
func (s server) dryRuns(t *testing.T) {
	offline, online := newApp(t, modes[2].application), newApp(t, modes[2].application)
	online.UseDryRun(s.dryRun(t))
	var targets, firsts []object.Object
	for i, f := range faults() {
		id := fmt.Sprintf("dry-%d", i)
		last := f.renders[len(f.renders)-1]
		targets = append(targets, online.Track(isolated(last, id)))
		firsts = append(firsts, online.Track(isolated(sample(strings.Replace(last.Kind(), "CustomResourceDefinition", "CRD", 1)), id)))
	}
	s.write(t, firsts, serverSide.args...)
	for i, target := range targets {
		live, name := s.get(t, target), faults()[i].name
		want, got := online.Compare(target, live), offline.Compare(target, live)
		equal(t, name, status(got)+" "+paths(got.Changes), status(want)+" "+paths(want.Changes))
		for _, r := range got.Refusals {
			if !slices.ContainsFunc(want.Refusals, func(actual diff.Refusal) bool { return actual.Reason == r.Reason && r.Field.Under(actual.Field) }) {
				t.Errorf("%s: predicted %v, but the server says %v", name, r, want.Refusals)
			}
		}
	}
}
