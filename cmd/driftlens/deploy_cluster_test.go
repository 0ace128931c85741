package main

import (
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
)

const ownClusterSetUp = `
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: tools, labels: {pod-security.kubernetes.io/enforce: restricted}}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: web}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: mongodb}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd}, data: {application.resourceTrackingMethod: annotation}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: servicemonitors.monitoring.coreos.com}
    spec:
      group: monitoring.coreos.com
      names: {kind: ServiceMonitor, plural: servicemonitors}
      scope: Namespaced
      versions: &versions
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: clusterissuers.cert-manager.io}
    spec: {group: cert-manager.io, names: {kind: ClusterIssuer, plural: clusterissuers}, scope: Cluster, versions: *versions}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: applications.argoproj.io}
    spec:
      group: argoproj.io
      names: {kind: Application, plural: applications}
      scope: Namespaced
      versions:
        - {name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

// installedChart is a cluster with the service's chart in the namespace "tools".
type installedChart struct {
	*testenv.Cluster
	// account is a kubeconfig with the token of the chart's ServiceAccount.
	account string
}

func (c installedChart) helm(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	return testenv.Run(t, "", stdin, "helm", append(args, "--kubeconfig", c.Kubeconfig, "-n", "tools")...)
}

func (c installedChart) upgrade(t *testing.T, values string) string {
	t.Helper()
	return c.helm(t, values, "upgrade", "--install", "--reset-values", "driftlens", projectPath(t, "deploy/chart"), "-f", "-")
}

// tryKubectl is for commands that may fail.
func tryKubectl(t *testing.T, kubeconfig, stdin string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "kubectl", append([]string{"--kubeconfig", kubeconfig, "--cache-dir", t.TempDir()}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// awaitCRDs asks again, since kubectl wait can fail at once on a CRD that has no conditions yet.
func (c installedChart) awaitCRDs(t *testing.T) {
	t.Helper()
	var out string
	if !testenv.Eventually(func() bool {
		var err error
		out, err = tryKubectl(t, c.Kubeconfig, "", "wait", "--for=condition=Established", "crd", "--all")
		return err == nil
	}) {
		t.Fatal(out)
	}
}

// awaitRight waits for the API server's authorizer, which learns of new roles a moment late.
func (c installedChart) awaitRight(t *testing.T, want bool, resource, namespace string) {
	t.Helper()
	if !testenv.Eventually(func() bool {
		_, err := tryKubectl(t, c.account, "", "auth", "can-i", "list", resource, "-n", namespace)
		return (err == nil) == want
	}) {
		t.Fatalf("the account may list %s in %s: %t, want %t", resource, namespace, !want, want)
	}
}

func TestOwnChartInACluster(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "helm")
	c := installedChart{Cluster: testenv.StartCluster(t)}
	c.Kubectl(t, ownClusterSetUp, "apply", "-f", "-")
	c.awaitCRDs(t)
	wantText(t, c.upgrade(t, ""), "port-forward service/driftlens", "every check will be refused")
	c.account = c.AccountKubeconfig(t, "tools", "driftlens")
	c.awaitRight(t, true, "deployments", "web")
	repo := c.syncApps(t)

	t.Run("sqlite", func(t *testing.T) { c.wantPodAdmitted(t); c.wantReadOnly(t); c.wantServiceChecks(t, repo) })
	t.Run("rights", func(t *testing.T) { c.wantAdminsFindings(t, repo) })
	t.Run("no rights", func(t *testing.T) { wantClusterError(t, c.Kubeconfig, "guest", "cannot read the cluster", "forbidden") })
	t.Run("postgresql", func(t *testing.T) {
		wantText(t, c.upgrade(t, ownPostgresValues), "https://driftlens.example.com/webhooks/gitea")
		c.awaitRight(t, true, "secrets", "default")
		c.wantPodAdmitted(t)
		c.wantReadOnly(t)
		c.wantServiceStartsOnPostgres(t)
	})

	// A forge's projects are allowed, and its name defaults to its kind.
	notes := c.upgrade(t, "config: {forges: [{kind: github}]}")
	if wantText(t, notes, "/webhooks/github\n"); strings.Contains(notes, "will be refused") {
		t.Errorf("the notes overlook the forge:\n%s", notes)
	}
	c.helm(t, "", "uninstall", "driftlens")
	if left := c.Kubectl(t, "", "get", "pvc", "driftlens", "-n", "tools", "-o", "jsonpath={.metadata.deletionTimestamp}"); left != "" {
		t.Error("the uninstall deletes the volume")
	}
}

// wantPodAdmitted creates the pod as the ReplicaSet would: Pod Security is enforced on pods, not on Deployments.
func (c installedChart) wantPodAdmitted(t *testing.T) {
	t.Helper()
	deployment, err := object.FromJSON([]byte(c.Kubectl(t, "", "get", "deployment", "driftlens", "-n", "tools", "-o", "json")))
	if err != nil {
		t.Fatal(err)
	}
	pod := deployment.Map("spec", "template").With("v1", "apiVersion").With("Pod", "kind").With("driftlens", "metadata", "name")
	create := []string{"create", "--dry-run=server", "-n", "tools", "-f", "-"}
	c.Kubectl(t, object.YAML(pod), create...)
	out, _ := tryKubectl(t, c.Kubeconfig, object.YAML(pod.With(false, "spec", "securityContext", "runAsNonRoot")), create...)
	wantText(t, out, `violates PodSecurity "restricted`)
}

func (c installedChart) wantReadOnly(t *testing.T) {
	t.Helper()
	for _, namespace := range []string{"tools", "default"} {
		review := `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectRulesReview", "spec": {"namespace": "` + namespace + `"}}`
		out, err := tryKubectl(t, c.account, review, "create", "--raw", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", "-f", "-")
		answer, _ := object.FromJSON([]byte(out))
		rules := answer.Maps("status", "resourceRules")
		if err != nil || len(rules) == 0 || answer.Bool("status", "incomplete") {
			t.Fatalf("no whole list of rights: %v\n%s", err, out)
		}
		for _, rule := range rules {
			// Every user may ask who it is and what it may do.
			everyones := strings.HasPrefix(rule.Strings("resources")[0], "selfsubject")
			if !everyones && !slices.Equal(rule.Strings("verbs"), []string{"list"}) {
				t.Errorf("in %s the account may do more than list: %v", namespace, rule)
			}
		}
	}
	out, _ := tryKubectl(t, c.account, "", "create", "configmap", "new", "-n", "tools")
	wantText(t, out, `"system:serviceaccount:tools:driftlens" cannot create`)
	out, _ = tryKubectl(t, c.account, "", "get", "secrets", "-n", "tools")
	wantText(t, out, `"system:serviceaccount:tools:driftlens" cannot list`)
}

// syncApps applies the demo's database and operator and a web app with a Secret, and then scales the web app by hand.
func (c installedChart) syncApps(t *testing.T) *testenv.Repo {
	t.Helper()
	repo := testenv.NewRepo(t, mergeFiles(webApp("web", soundValues), testenv.Files{
		"charts/web/templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata: {password: Zmlyc3Qtc2VjcmV0}\n",
	}))
	if err := os.CopyFS(repo.Dir, os.DirFS(projectPath(t, "examples/demo"))); err != nil {
		t.Fatal(err)
	}
	repo.Commit(nil)
	c.Kubectl(t, "", "apply", "-f", repo.Dir+"/apps")
	for _, app := range []string{"psmdb-operator", "psmdb-db", "web"} {
		c.Kubectl(t, driftlens(t, repo.Dir, "render", "--app", app).wantExit(0).stdout,
			"apply", "--server-side", "--field-manager=argocd-controller", "--validate=false", "-f", "-")
		c.awaitCRDs(t)
	}
	// A Secret's data is compared only where the app owns it.
	c.Kubectl(t, "", "annotate", "secret", "web", "-n", "web", "--field-manager=argocd-controller", "argocd.argoproj.io/tracking-id=web:/Secret:web/web")
	c.Kubectl(t, "", "scale", "deployment", "web", "-n", "web", "--replicas=5")
	return repo
}

func checkLiveAs(t *testing.T, repo *testenv.Repo, kubeconfig string) []report.App {
	t.Helper()
	return driftlens(t, repo.Dir, "check", "--live", "cluster", "--kubeconfig", kubeconfig, "--fail-on", "never", "-o", "json").wantExit(0).report().Apps
}

func hasDrift(apps []report.App, kind string) bool {
	return slices.ContainsFunc(apps, func(app report.App) bool {
		return slices.ContainsFunc(app.Findings, func(f report.Finding) bool {
			return f.Effect == report.LiveDrift && f.Resource != nil && f.Resource.Kind == kind
		})
	})
}

func (c installedChart) wantAdminsFindings(t *testing.T, repo *testenv.Repo) {
	t.Helper()
	admins, got := checkLiveAs(t, repo, c.Kubeconfig), checkLiveAs(t, repo, c.account)
	if len(got) != 3 || !hasDrift(got, "Deployment") {
		t.Fatalf("want three apps and the scaled Deployment in:\n%s", object.YAML(got))
	}
	for i, app := range got {
		if !reflect.DeepEqual(app.Findings, admins[i].Findings) {
			t.Errorf("%s: the account finds\n%s\nand the administrator\n%s", app.Name, object.YAML(app.Findings), object.YAML(admins[i].Findings))
		}
		for _, gap := range app.NotChecked {
			if !slices.Contains(admins[i].NotChecked, gap) && !strings.Contains(gap, "Secret") {
				t.Errorf("%s: the account misses more than Secrets: %s", app.Name, gap)
			}
		}
	}
	wantText(t, strings.Join(got[2].NotChecked, "\n"), "Secret", "forbidden")

	c.Kubectl(t, "", "patch", "secret", "web", "-n", "web", "-p", `{"stringData": {"password": "second-secret"}}`)
	if admins = checkLiveAs(t, repo, c.Kubeconfig); !hasDrift(admins, "Secret") {
		t.Fatalf("want the changed Secret in:\n%s", object.YAML(admins))
	}
	for _, optIn := range []struct {
		values     string
		everywhere bool
	}{{"rbac: {readSecretsIn: [mongodb, web]}", false}, {"rbac: {readSecrets: true}", true}} {
		c.upgrade(t, optIn.values)
		c.awaitRight(t, optIn.everywhere, "secrets", "argocd")
		c.awaitRight(t, true, "secrets", "mongodb")
		c.awaitRight(t, true, "secrets", "web")
		if got := checkLiveAs(t, repo, c.account); !reflect.DeepEqual(got, admins) {
			t.Errorf("with %s the account gets\n%s\nand the administrator\n%s", optIn.values, object.YAML(got), object.YAML(admins))
		}
	}
}
