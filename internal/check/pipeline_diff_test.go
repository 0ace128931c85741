package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/live/argocd"
	"github.com/driftlens/driftlens/internal/live/cluster"
	"github.com/driftlens/driftlens/internal/testenv"
)

func TestCausesOutsideHelm(t *testing.T) {
	const patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  replicas: "
	const overlay = "resources: [../base]\npatches:\n- path: patch.yaml\n"
	const jsonnet = "local mode = '%s';\n{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'j'}, data: {mode: mode}}\n"
	repo := files{"app.yaml": argoApp("web", here+"path: k"), "k/kustomization.yaml": overlay, "k/patch.yaml": patch + "2\n",
		"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": deployment("web", "web:1")}
	changing := func(change files, want ...string) scene { return scene{files: repo, change: change, want: want} }
	inflated := func(value string) files {
		return files{"k/kustomization.yaml": "helmCharts:\n- {name: db, repo: '" + chartsURL + "', version: 1.0.0, valuesFile: v.yaml}\n", "k/v.yaml": "other: 1\nmode: " + value + "\n"}
	}
	lines := func(middle string) files {
		return files{"k/a.yaml": settings("a", "|\n    one\n    "+middle+"\n    three")}
	}
	plain := files{"app.yaml": repo["app.yaml"]}
	checkScenes(t, map[string]scene{
		"a patch":           changing(files{"k/patch.yaml": patch + "3\n"}, "spec.replicas 2 → 3 @k/patch.yaml:5$"),
		"a new patch":       changing(files{"k/kustomization.yaml": overlay + "- path: new.yaml\n", "k/new.yaml": patch + "4\n"}, "spec.replicas 2 → 4 @k/new.yaml:5 @k/kustomization.yaml:4"),
		"an inline patch":   changing(files{"k/kustomization.yaml": overlay + "- target: {kind: Deployment}\n  patch: |\n    - op: replace\n      path: /spec/replicas\n      value: 7\n"}, "2 → 7 @k/kustomization.yaml:8$"),
		"the kustomization": changing(files{"k/kustomization.yaml": overlay + "images:\n- name: web\n  newTag: '2'\n"}, "web:1 → web:2 @k/kustomization.yaml:6$", "web restarts web"),
		"the base":          changing(files{"base/web.yaml": deployment("web", "web:2")}, "web:1 → web:2 @base/web.yaml:12$"),
		"the Application":   changing(files{"app.yaml": argoApp("web", here+"path: k, kustomize: {images: ['web:3']}")}, "web:1 → web:3 @app.yaml:7$"),
		"a finding":         {files: merged(repo, files{"k/patch.yaml": patch + "-1\n"}), want: []string{"apply-fails … spec.replicas @k/patch.yaml:5 "}},
		"an inflated chart": {files: merged(plain, inflated("a")), change: inflated("b"), charts: files{"db-1.0.0": settings("c", "{{ .Values.mode }}")}, want: []string{"a → b @k/v.yaml:2$"}},
		"Jsonnet": {files: merged(plain, files{"k/a.jsonnet": fmt.Sprintf(jsonnet, "a")}), change: files{"k/a.jsonnet": fmt.Sprintf(jsonnet, "b")},
			want: []string{"data.mode a → b @k/a.jsonnet:1$"}},
		"a line diff": {files: merged(plain, lines("two")), change: lines("2"), want: []string{"data.mode → @@ … one -two +2 three @k/a.yaml:5"}},
	})
}

// liveSettings writes a ConfigMap as Argo CD applied it for an app, with data as it is now.
func liveSettings(owner, name, applied, data string) string {
	tracking := fmt.Sprintf(`"argocd.argoproj.io/tracking-id":"%s:/ConfigMap:shop/%s"`, owner, name)
	head := `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"` + name + `","namespace":"shop","annotations":{` + tracking
	return fmt.Sprintf("%s,\"kubectl.kubernetes.io/last-applied-configuration\":%q}},\"data\":%s}\n", head, head+`}},"data":`+applied+"}", data)
}

func TestBaseHeadAndLive(t *testing.T) {
	app := argoApp("web", here+"path: m")
	repo := files{"app.yaml": app, "m/a.yaml": settings("a", "one") + "  size: small\n"}
	change := files{"m/a.yaml": settings("a", "two") + "  size: small\n"}
	drifted := liveSettings("web", "a", `{"mode":"one","size":"small"}`, `{"mode":"one","size":"big"}`)
	checkScenes(t, map[string]scene{
		"drift is apart from the change": {files: repo, change: change, live: drifted,
			want: []string{"live a data.mode one → two @m/a.yaml:5", "live a data.size big → small drift", "web old warning live-drift", "verdict pass"}, not: []string{"change a data.size"}},
		"an ignore rule hides": {files: merged(repo, files{"app.yaml": app + "  ignoreDifferences: [{kind: ConfigMap, jsonPointers: [/data/size]}]\n"}), live: drifted,
			want: []string{"has ConfigMap a synced", "data.size big → small hidden"}},
		"and so does argocd-cm": {files: repo, live: drifted, prepare: argoCM("resource.customizations.ignoreDifferences.ConfigMap: 'jqPathExpressions: [.data.size]'"),
			want: []string{"has ConfigMap a synced", "data.size big → small hidden"}},
		"argocd-cm's tracking": {files: repo, live: drifted, prepare: argoCM("application.resourceTrackingMethod: label"), want: []string{"live a metadata.labels"}},
		"an unknown cluster": {files: merged(repo, files{"app.yaml": strings.Replace(app, "kubernetes.default.svc", "prod.example.com", 1)}), live: drifted,
			want: []string{"cluster https://prod.example.com is not known", "has ConfigMap a$"}},
	})
}

func TestLiveThroughArgoCD(t *testing.T) {
	replies := map[string]string{"orders": "get-application", "orders/managed-resources": "managed-resources-drifted",
		"orders/resource-tree": "resource-tree", "orders/resource": "resource-controllerrevision"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, err := os.ReadFile(filepath.Join("../live/argocd/testdata", replies[strings.TrimPrefix(r.URL.Path, "/api/v1/applications/")]+".json"))
		if err != nil || r.Method != http.MethodGet {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(data)
	}))
	defer server.Close()
	reader, err := argocd.Open(server.URL, "token", argocd.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := scene{files: files{"app.yaml": argoApp("orders", here+"path: m"), "m/all.yaml": `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders, labels: {app.kubernetes.io/instance: orders, app.kubernetes.io/managed-by: Helm}}
spec:
  replicas: 1
  serviceName: orders
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}, annotations: {checksum/config: e3b0c44298fc1c14}}
    spec: {containers: [{name: db, image: 'example/db:1.1'}]}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
{apiVersion: v1, kind: Secret, metadata: {name: orders-users}, stringData: {password: placeholder}}
`}, want: []string{"live orders spec.replicas 2 → 1 … @m/all.yaml:5", "live orders-users added", "live-drift"}, not: []string{"restarts", "spec.template", "volumeClaimTemplates", " error "}}
	st := s.stage(t)
	st.Live = inCluster("argocd", reader)
	s.expect(t, outline(st.run(t)))
}

func TestDryRunAsksARealServer(t *testing.T) {
	server := testenv.StartCluster(t)
	server.Kubectl(t, "", "create", "namespace", "shop")
	// Only the server knows that this address lies outside its range.
	s := scene{files: files{"app.yaml": argoApp("web", here+"path: m"), "m/a.yaml": settings("a", "one"),
		"m/s.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  clusterIP: 10.200.0.5\n  ports: [{port: 80}]\n"}}
	reader, err := cluster.Open(server.Kubeconfig, "")
	if err != nil {
		t.Fatal(err)
	}
	st := s.stage(t)
	st.Live = inCluster("cluster", reader)
	scene{not: []string{"apply-fails"}, want: []string{"live a added"}}.expect(t, outline(st.run(t)))
	st.DryRun = true
	scene{want: []string{"web error apply-fails … clusterIP … @m/s.yaml:5"}}.expect(t, outline(st.run(t)))
	if made := server.Kubectl(t, "", "get", "configmaps,services", "-n", "shop", "-o", "name"); made != "" {
		t.Errorf("the dry run made %s", made)
	}
}
