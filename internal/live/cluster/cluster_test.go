package cluster

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/live/snapshot"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

func key(group, kind, name string) object.Key {
	return object.Key{Group: group, Kind: kind, Namespace: "shop", Name: name}
}

func shop() live.AppWant {
	return live.AppWant{Name: "shop", Namespace: "argocd", Destination: "shop", Objects: []live.Ref{
		{Key: key("apps", "StatefulSet", "db"), Version: "v1"},
		{Key: key("", "Secret", "users"), Version: "v1"},
	}}
}

func open(t *testing.T, c *testenv.Cluster, context string) *Reader {
	t.Helper()
	r, err := Open(c.Kubeconfig, context)
	if err != nil {
		t.Fatal(err)
	}
	r.pause = 0
	return r
}

func read(t *testing.T, r *Reader, apps ...live.AppWant) *live.State {
	t.Helper()
	s, err := r.Read(t.Context(), live.Want{Apps: apps})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// record notes each request that the reader makes from now on.
func record(r *Reader) func() []string {
	var mu sync.Mutex
	var requests []string
	intercept(r, func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		mu.Lock()
		requests = append(requests, req.Method+" "+req.URL.RequestURI())
		mu.Unlock()
		return next.RoundTrip(req)
	})
	return func() []string { return requests }
}

func count(requests []string, part string) int {
	return len(slices.DeleteFunc(slices.Clone(requests), func(r string) bool { return !strings.Contains(r, part) }))
}

func TestAgainstARealCluster(t *testing.T) {
	c := testenv.StartCluster(t)
	c.StartControllers(t)
	c.Kubectl(t, "", "apply", "-f", "testdata/definitions.yaml")
	c.Kubectl(t, "", "wait", "--for=condition=Established", "--timeout=3m", "crd", "--all")
	c.Kubectl(t, "", "apply", "-f", "testdata/objects.yaml")
	if !testenv.Eventually(func() bool { return strings.Contains(c.Kubectl(t, "", "get", "pods", "-n", "shop"), "db-0") }) {
		t.Fatal("the StatefulSet got no pod")
	}
	// The later ones change the cluster.
	t.Run("read", func(t *testing.T) { testRead(t, c) })
	t.Run("reading ahead", func(t *testing.T) { testReadingAhead(t, c) })
	t.Run("paging", func(t *testing.T) { testPaging(t, c) })
	t.Run("a crowded cluster", func(t *testing.T) { testCrowded(t, c) })
	t.Run("faults", func(t *testing.T) { testFaults(t, c) })
	t.Run("faults on the wire", func(t *testing.T) { testFaultsOnTheWire(t, c) })
	t.Run("dry run", func(t *testing.T) { testDryRun(t, c) })
	t.Run("snapshot", func(t *testing.T) { testSnapshot(t, c) })
	t.Run("limited rights", func(t *testing.T) { testLimitedRights(t, c) })
	t.Run("broken API group", func(t *testing.T) { testBrokenGroup(t, c) })
}

func testRead(t *testing.T, c *testenv.Cluster) {
	app := shop()
	old, current := key("autoscaling", "HorizontalPodAutoscaler", "old"), key("autoscaling", "HorizontalPodAutoscaler", "current")
	region, unserved := key("example.com", "Region", "eu"), key("absent.example.com", "Thing", "x")
	app.Objects = append(app.Objects, live.Ref{Key: old, Version: "v1"}, live.Ref{Key: current, Version: "v2"},
		live.Ref{Key: region, Version: "v0"}, live.Ref{Key: unserved, Version: "v1"}, live.Ref{Key: crdKey("things.absent.example.com"), Version: "v1"})
	r := open(t, c, "")
	requests := record(r)
	s := read(t, r, app)

	var children []string
	for _, o := range s.Descendants(key("apps", "StatefulSet", "db")) {
		children = append(children, o.Kind())
	}
	for what, ok := range map[string]bool{
		"no gaps":              s.Err(app) == nil && len(s.NotRead) == 0,
		"only reads":           count(requests(), "GET ") == len(requests()),
		"versions":             strings.HasPrefix(s.KubeVersion, "v1.") && slices.Contains(s.APIVersions, "apps/v1") && slices.Contains(s.APIVersions, "v1/Pod"),
		"Argo CD":              s.ArgoNamespace == "argocd" && s.ArgoVersion == "v3.4.7" && s.ArgoConfig() != nil,
		"children":             slices.Equal(children, []string{"PersistentVolumeClaim", "Pod", "ControllerRevision"}),
		"rendered versions":    s.Get(old).Str("apiVersion") == "autoscaling/v1" && s.Get(current).Str("apiVersion") == "autoscaling/v2",
		"cluster-scoped kind":  s.Get(region) != nil && s.ClusterScoped(region.GroupKind()),
		"unserved kind":        s.Covers(unserved) && s.Covers(crdKey("things.absent.example.com")),
		"only the needed CRDs": len(s.List(crdKey("").GroupKind(), "")) == 1 && !s.Covers(crdKey("applications.argoproj.io")),
		"leftover to prune":    s.Get(key("policy", "PodDisruptionBudget", "leftover")) != nil,
		"real Secrets":         s.SecretsKnown() && s.Get(key("", "Secret", "users")).Str("data", "root") != "",
		"no Helm release":      len(s.List(object.GroupKind{Kind: "Secret"}, "")) == 1,
		"no other namespace":   !s.Covers(object.Key{Kind: "Secret", Namespace: "argocd", Name: "x"}),
	} {
		if !ok {
			t.Errorf("%s: does not hold (gaps %v)", what, s.NotRead)
		}
	}
}

func testReadingAhead(t *testing.T, c *testenv.Cluster) {
	app, region := shop(), key("example.com", "Region", "eu")
	app.Objects = append(app.Objects, live.Ref{Key: region, Version: "v1"})
	known := func(s *live.State) (out []string) {
		for _, o := range s.Contents().Objects {
			out = append(out, fmt.Sprint(o.Key(), o.Get("metadata", "managedFields") != nil))
		}
		for _, scope := range s.Contents().Scopes {
			out = append(out, fmt.Sprint(scope))
		}
		return slices.Sorted(slices.Values(out))
	}
	want := known(read(t, open(t, c, ""), app))
	for _, namespaces := range [][]string{{"shop"}, {"shop", "argocd"}, {"argocd"}, nil} {
		r := open(t, c, "").ForOneCheck().(*Reader)
		requests := record(r)
		r.ReadNamespacesAhead(t.Context(), namespaces)
		r.ReadCRDAhead(t.Context(), region.GroupKind())
		if got := known(read(t, r, app)); !slices.Equal(got, want) {
			t.Errorf("after %v, got\n%v, want\n%v", namespaces, got, want)
		}
		if count(requests(), "/shop/pods") != 1 || count(requests(), "regions.example.com") != 1 {
			t.Errorf("after %v, something was read twice: %q", namespaces, requests())
		}
	}
}

func manyApps() []live.AppWant {
	apps := []live.AppWant{shop()}
	for i := range manyNamespaces {
		apps = append(apps, live.AppWant{Name: fmt.Sprint("app", i), Namespace: "argocd", Destination: fmt.Sprint("team", i)})
	}
	return apps
}

// testCrowded has most objects of a kind outside the apps' namespaces.
func testCrowded(t *testing.T, c *testenv.Cluster) {
	var accounts strings.Builder
	accounts.WriteString("{apiVersion: v1, kind: Namespace, metadata: {name: team7}}\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: ours, namespace: team7}}\n")
	for i := range 2 * itemsPerRequest * len(manyApps()) {
		fmt.Fprintf(&accounts, "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: other%d, namespace: default}}\n", i)
	}
	c.Kubectl(t, "# Accounts.\n"+accounts.String(), "create", "--validate=false", "-f", "-")
	r := open(t, c, "")
	requests := record(r)
	s := read(t, r, manyApps()...)
	ours := object.Key{Kind: "ServiceAccount", Namespace: "team7", Name: "ours"}
	if s.Get(ours) == nil || !s.Covers(ours) || count(requests(), "/team7/serviceaccounts") != 1 || count(requests(), "serviceaccounts?continue=") > 0 {
		t.Errorf("read %v with %q", s.Get(ours), requests())
	}
}

func testPaging(t *testing.T, c *testenv.Cluster) {
	roles := object.GroupKind{Group: rbac, Kind: "ClusterRole"}
	r := open(t, c, "")
	r.pageSize = 20
	requests := record(r)
	s := read(t, r, manyApps()...)
	want := len(strings.Fields(c.Kubectl(t, "", "get", "clusterroles", "-o", "name")))
	if got := len(s.List(roles, "")); got != want || count(requests(), "clusterroles?continue=") == 0 {
		t.Errorf("read %d of %d ClusterRoles", got, want)
	}
	if count(requests(), "/pods") != 1 || s.Get(key("", "Pod", "db-0")) == nil {
		t.Errorf("the pods of many namespaces took %d lists", count(requests(), "/pods"))
	}
	if len(s.List(object.GroupKind{Kind: "ServiceAccount"}, "kube-system")) > 0 {
		t.Error("objects of other namespaces were kept")
	}
}

func testDryRun(t *testing.T, c *testenv.Cluster) {
	r := open(t, c, "")
	db := read(t, r, shop()).Get(key("apps", "StatefulSet", "db"))
	target, _ := object.FromJSON([]byte(db.Annotation(object.LastApplied)))
	got, err := r.DryRun(t.Context(), target.With(int64(5), "spec", "replicas"))
	if replicas, _ := got.Int("spec", "replicas"); err != nil || replicas != 5 || !strings.Contains(object.Text(got), "argocd-controller") {
		t.Errorf("got %d replicas, %v", replicas, err)
	}
	if stored := c.Kubectl(t, "", "get", "sts/db", "-n", "shop", "-o", "jsonpath={.spec.replicas}"); stored != "1" {
		t.Errorf("the cluster now has %s replicas", stored)
	}
	if _, err := r.DryRun(t.Context(), target.With("other", "spec", "serviceName")); !apierrors.IsInvalid(err) {
		t.Errorf("an immutable field gives %v", err)
	}
	if _, err := r.DryRun(t.Context(), target.With("apps/v9", "apiVersion")); !apierrors.IsNotFound(err) {
		t.Errorf("an unserved version gives %v", err)
	}
	if _, err := open(t, c, "guest").DryRun(t.Context(), target); !apierrors.IsForbidden(err) {
		t.Errorf("the guest gets %v", err)
	}
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		if _, err := r.request(t.Context(), method, "/api/v1/namespaces/shop/secrets/users", nil, nil); reason(err) != errWrite.Error() {
			t.Errorf("%s gives %v", method, err)
		}
	}
	requests := record(r)
	for _, refused := range []object.Object{target.With("v1", "apiVersion").With("Secret", "kind"), target.With("db/scale", "metadata", "name")} {
		if _, err := r.DryRun(t.Context(), refused); err == nil || len(requests()) > 0 {
			t.Errorf("%s was sent", refused.Key())
		}
	}
}

func testSnapshot(t *testing.T, c *testenv.Cluster) {
	var out strings.Builder
	original := read(t, open(t, c, ""), shop())
	if err := snapshot.Write(&out, original, snapshot.Secrets{}); err != nil {
		t.Fatal(err)
	}
	for _, value := range []string{"Zq8xL2mV9wR4", "hunter2", "dex-client-secret"} {
		if strings.Contains(out.String(), value) || strings.Contains(out.String(), base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("the snapshot holds %q", value)
		}
	}
	printed := c.Kubectl(t, "", "get", "pdb", "-A", "-o", "yaml", "--show-managed-fields")
	for _, text := range []string{out.String(), printed} {
		r, err := snapshot.Parse("live.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		s, _ := r.Read(t.Context(), live.Want{})
		leftover := key("policy", "PodDisruptionBudget", "leftover")
		if !object.Equal(s.Get(leftover).Map("spec"), original.Get(leftover).Map("spec")) || s.Get(leftover).List("metadata", "managedFields") == nil {
			t.Errorf("%s came back as %v", leftover, s.Get(leftover))
		}
		db := key("apps", "StatefulSet", "db")
		if text != printed && (s.KubeVersion != original.KubeVersion || s.ArgoVersion != "v3.4.7" || s.SecretsKnown() ||
			!s.Covers(key("batch", "Job", "none")) || len(s.Descendants(db)) != len(original.Descendants(db))) {
			t.Error("the snapshot does not stand in for the cluster")
		}
	}
}

func testLimitedRights(t *testing.T, c *testenv.Cluster) {
	r := open(t, c, "guest")
	if s, err := r.Info(t.Context()); err != nil || s.KubeVersion == "" || len(s.NotRead) != 1 {
		t.Fatalf("Info needs no rights, and gives %v", err)
	}
	if _, err := r.Read(t.Context(), live.Want{Apps: manyApps()}); err == nil || !strings.Contains(err.Error(), "forbidden to list any") {
		t.Errorf("a user with no rights gets %v", err)
	}
	c.Kubectl(t, "", "create", "role", "reader", "-n", "shop", "--verb=list", "--resource=statefulsets,deployments,pods")
	c.Kubectl(t, "", "create", "rolebinding", "reader", "-n", "shop", "--role=reader", "--user=guest")
	c.Kubectl(t, "", "create", "role", "reader", "-n", "argocd", "--verb=get", "--resource=configmaps", "--resource-name=argocd-cm")
	c.Kubectl(t, "", "create", "rolebinding", "reader", "-n", "argocd", "--role=reader", "--user=guest")
	apps := manyApps()
	apps[1].Objects = []live.Ref{{Key: key("", "Service", "web"), Version: "v1"}}
	var s *live.State
	if !testenv.Eventually(func() bool { s, _ = r.Read(t.Context(), live.Want{Apps: apps}); return s.ArgoConfig() != nil }) {
		t.Fatal("argocd-cm was not found by its name")
	}
	if s.Err(apps[0]) != nil || s.Get(key("apps", "StatefulSet", "db")) == nil || !s.Covers(key("apps", "Deployment", "none")) {
		t.Errorf("the readable app gives %v", s.Err(apps[0]))
	}
	if s.Covers(key("", "Secret", "users")) || !slices.Contains(s.NotRead, live.Gap{Kind: object.GroupKind{Kind: "Secret"}, Namespace: "shop", Reason: "forbidden"}) {
		t.Errorf("forbidden Secrets are no gap: %v", s.NotRead)
	}
	if got := fmt.Sprint(s.Err(apps[1])); got != "cannot list Service in shop: forbidden" {
		t.Errorf("the unreadable app gives %s", got)
	}
}

func testBrokenGroup(t *testing.T, c *testenv.Cluster) {
	c.Kubectl(t, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.down.example.com"},
		"spec": {"group": "down.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
		"service": {"name": "absent", "namespace": "shop"}}}`, "create", "-f", "-")
	down := live.AppWant{Name: "down", Objects: []live.Ref{{Key: key("down.example.com", "Thing", "x"), Version: "v1"}}}
	r := open(t, c, "")
	var s *live.State
	if !testenv.Eventually(func() bool {
		s = read(t, r, shop(), down)
		return slices.Contains(s.APIVersions, "down.example.com/v1")
	}) {
		t.Fatal("the group never showed up")
	}
	if s.Err(down) == nil || s.Covers(down.Objects[0].Key) || s.Err(shop()) != nil {
		t.Errorf("a group that does not answer gives %v, and its neighbour %v", s.Err(down), s.Err(shop()))
	}
}
