package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

const (
	pluginFolder = "../../deploy/argocd"
	pluginAPIs   = "apps/v1,apps/v1/Deployment,monitoring.coreos.com/v1"
	pluginSecret = "Zq7-hunter2"
)

// pluginParams holds a string, a []string or a map[string]string for each parameter.
type pluginParams map[string]any

func (p pluginParams) variable() string {
	var list []any
	for _, name := range object.SortedKeys(p) {
		kind := map[string]string{"string": "string", "[]string": "array", "map[string]string": "map"}[fmt.Sprintf("%T", p[name])]
		list = append(list, map[string]any{"name": name, kind: p[name]})
	}
	text, _ := json.Marshal(list)
	return "ARGOCD_APP_PARAMETERS=" + string(text)
}

// pluginCommand returns the arguments of one of plugin.yaml's commands.
func pluginCommand(t *testing.T, keys ...string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(pluginFolder, "plugin.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	command := streamObjects(t, string(data))[0].Map("spec").Map(keys...)
	line := slices.Concat(command.Strings("command"), command.Strings("args"))
	if len(line) < 2 || line[0] != "driftlens" {
		t.Fatalf("plugin.yaml runs %q", line)
	}
	return line[1:]
}

// asSidecar prepares the program as argocd-cmp-server starts it, with a home that cannot be written.
func asSidecar(t *testing.T, root, dir string, params pluginParams) *program {
	t.Helper()
	return newProgram(t, filepath.Join(root, dir), "HOME="+os.DevNull, "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "KUBECONFIG="+filepath.Join(root, "absent"),
		"ARGOCD_APP_NAME=team_orders", "ARGOCD_APP_NAMESPACE=shop", "ARGOCD_APP_SOURCE_PATH="+dir, "ARGOCD_APP_SOURCE_REPO_URL="+testenv.Origin,
		"ARGOCD_APP_REVISION="+filepath.Base(root), "KUBE_VERSION=1.31.3", "KUBE_API_VERSIONS="+pluginAPIs, params.variable())
}

func runPlugin(t *testing.T, root, dir string, params pluginParams) outcome {
	t.Helper()
	return asSidecar(t, root, dir, params).run(pluginCommand(t, "generate")...)
}

// pluginCopy is a repository without .git, with a file beside it that no app may read.
func pluginCopy(t *testing.T, files ...testenv.Files) string {
	t.Helper()
	parent := t.TempDir()
	testenv.Write(t, parent, testenv.Files{"outside.yaml": "image: " + pluginSecret + "\n"})
	testenv.Write(t, filepath.Join(parent, "copy"), mergeFiles(files...))
	return filepath.Join(parent, "copy")
}

func streamObjects(t *testing.T, stream string) (objects []object.Object) {
	t.Helper()
	for _, doc := range object.Documents([]byte(stream)) {
		if o, err := doc.Decode(); err != nil {
			t.Fatalf("%v in\n%s", err, stream)
		} else if o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func wantSameObjects(t *testing.T, got outcome, want string) {
	t.Helper()
	texts := func(stream string) (out []string) {
		for _, o := range streamObjects(t, stream) {
			out = append(out, object.Text(o))
		}
		slices.Sort(out)
		return out
	}
	if want == "" || !slices.Equal(texts(got.wantExit(0).stdout), texts(want)) {
		t.Errorf("want\n%s\nfrom %s", want, got)
	}
}

func helmTemplate(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	return testenv.Run(t, dir, stdin, "helm", append([]string{"template", "--namespace", "shop", "--include-crds", "--kube-version", "1.31.3", "--api-versions", pluginAPIs}, args...)...)
}

func wantRefusal(t *testing.T, out outcome, parts ...string) {
	t.Helper()
	if out.code == 0 || out.stdout != "" || len(out.stderr) > 1200 || strings.Contains(out.stderr, pluginSecret) {
		t.Errorf("want only a short message without the secret from %s", out)
	}
	wantText(t, out.stderr, parts...)
}

func TestPluginPrintsWhatHelmDoes(t *testing.T) {
	t.Parallel()
	root := pluginCopy(t, webChart("charts/web"), testenv.Files{
		"charts/web/.argocd-source.yaml": "plugin: {name: driftlens}\n",
		"charts/web/crds/crd.yaml":       "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n",
		"charts/web/templates/more.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: facts, annotations: {}}
data:
  facts: {{ list .Release.Namespace .Capabilities.KubeVersion.Version (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") .Values | toJson | quote }}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r, namespace: stray}}
---
{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}
`,
		"charts/web/near.yaml": "a: near\nb: near\n", "values/up.yaml": "b: up\nc: up\n", "values/top.yaml": "c: top\nd: top\n", "apps/web/own.yaml": soundValues,
	})
	chart := filepath.Join(root, "charts/web")
	wantSameObjects(t, runPlugin(t, root, "charts/web", nil), helmTemplate(t, chart, "", "orders", "."))
	wantSameObjects(t, runPlugin(t, root, "charts/web", pluginParams{
		"valueFiles": []string{"near.yaml", "../../values/up.yaml", "/values/top.yaml"}, "values": "d: inline\ne: inline\n",
		"set": map[string]string{"e": "$2a$10,x", "replicas": "3"}, "releaseName": "other", "failOn": "", "report": "false",
	}), helmTemplate(t, chart, "d: inline\ne: inline\n", "other", ".", "-f", "near.yaml,../../values/up.yaml,../../values/top.yaml,-", "--set", `e=$2a$10\,x,replicas=3`))
	wantSameObjects(t, runPlugin(t, root, "apps/web", pluginParams{"chart": "/charts/web", "valueFiles": []string{"own.yaml"}}), helmTemplate(t, chart, soundValues, "orders", ".", "-f", "-"))
	wantSameObjects(t, runPlugin(t, chart, ".", nil), helmTemplate(t, chart, "", "orders", "."))

	server := serveWebChart(t)
	wantSameObjects(t, runPlugin(t, root, "apps/web", pluginParams{"repo": server.URL, "chart": "web", "version": "1.0.0", "valueFiles": []string{"own.yaml"}, "failOn": "warning"}),
		helmTemplate(t, root, soundValues, "orders", server.URL+"/web-1.0.0.tgz", "-f", "-"))
	wantRefusal(t, runPlugin(t, root, "apps/web", pluginParams{"repo": server.URL, "chart": "web", "version": "2.0.0"}), "2.0.0")
}

func TestPluginRendersPercona(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for _, chart := range []string{"psmdb-db", "psmdb-operator"} {
		testenv.Run(t, root, "", "tar", "xzf", packPercona(t, testenv.PerconaCharts(t), chart+"-1.16.1", t.TempDir()))
		wantSameObjects(t, runPlugin(t, root, chart, pluginParams{"failOn": "error"}), helmTemplate(t, root, "", "orders", chart))
	}
}

func TestPluginRendersOtherFolders(t *testing.T) {
	t.Parallel()
	const manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {mode: \"0755\", flag: \"on\"}\n"
	root := pluginCopy(t, testenv.Files{
		"base/a.yaml": manifest, "base/kustomization.yaml": "resources: [a.yaml]\n", "plain/a.yaml": manifest,
		"envs/prod/kustomization.yaml": "resources: [../../base]\nnamePrefix: prod-\n",
	})
	wantSameObjects(t, runPlugin(t, root, "plain", pluginParams{"failOn": "warning"}), manifest)
	wantSameObjects(t, runPlugin(t, root, "envs/prod", pluginParams{"failOn": "warning"}), testenv.Run(t, root, "", "kustomize", "build", "envs/prod"))
}

func TestPluginFailsWithNoOutput(t *testing.T) {
	t.Parallel()
	other := testenv.NewRepo(t, testenv.Files{"kustomization.yaml": "configMapGenerator: [{name: a}]\n"})
	root := pluginCopy(t, webChart("web"), webChart("failing"), testenv.Files{
		"empty/README.md": "", "off/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "failing/templates/a.yaml": "{{ fail .Values.password }}",
		"web/sops.yaml": "image: ENC[x]\nsops:\n  mac: x\n", "local/kustomization.yaml": "resources: ['file://" + other.Dir + "']\n",
	})
	if err := os.Symlink("../outside.yaml", filepath.Join(root, "link.yaml")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		dir    string
		params pluginParams
		want   string
	}{
		{"empty", nil, "no object"},
		{"off", pluginParams{"report": "true"}, "no object"},
		{"empty", pluginParams{"values": "a: 1"}, "no Chart.yaml"},
		{"local", nil, "file:"},
		{"failing", pluginParams{"set": map[string]string{"password": pluginSecret}}, "templates/a.yaml"},
		{"web", pluginParams{"values": "password: *" + pluginSecret}, "anchor"},
		{"web", pluginParams{"valueFiles": []string{"absent.yaml"}}, "does not exist"},
		{"web", pluginParams{"valueFiles": []string{"../../outside.yaml"}}, "outside the repository"},
		{"web", pluginParams{"valueFiles": []string{"/link.yaml"}}, "link.yaml"},
		{"web", pluginParams{"valueFiles": []string{"sops.yaml"}}, "SOPS"},
		{"web", pluginParams{"valueFiles": []string{"$values/a.yaml"}}, "no URL or $values"},
		{"web", pluginParams{"chart": "../.."}, "outside the repository"},
		{"web", pluginParams{"repo": "file://" + other.Dir, "chart": "web", "version": "1.0.0"}, "outside the repository"},
		{"web", pluginParams{"repo": "file://" + other.Dir, "chart": "web", "version": "1.x"}, "exact version"},
		{"web", pluginParams{"failon": "error"}, `no parameter "failon"`},
		{"web", pluginParams{"failOn": "errors"}, "error, warning or never"},
		{"web", pluginParams{"set": "password=" + pluginSecret}, "`map:`"},
	} {
		wantRefusal(t, runPlugin(t, root, c.dir, c.params), c.want)
	}
	wantRefusal(t, driftlens(t, root, "cmp", "generate"), "ARGOCD_APP_NAME")
	wantRefusal(t, driftlens(t, root, "cmp"), "generate")
}

func TestPluginGate(t *testing.T) {
	t.Parallel()
	root := pluginCopy(t, webChart("web"), testenv.Files{
		"web/bad.yaml": errorValues, "web/typo.yaml": warningValues, "web/known.yaml": "imgae: web:2 # driftlens:ignore values/unread a script reads it\n",
		"big/a.yaml":  "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: " + strings.Repeat("x", 300<<10) + "}\n",
		"role/a.yaml": "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: a}\naggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}\nrules: []\n",
	})
	gate := func(file, failOn string) outcome {
		return runPlugin(t, root, "web", pluginParams{"valueFiles": []string{file}, "failOn": failOn})
	}
	gate("bad.yaml", "never").wantExit(0)
	wantRefusal(t, gate("bad.yaml", "error"), "sync/refused", "web/bad.yaml:2")
	gate("typo.yaml", "error").wantExit(0)
	wantRefusal(t, gate("typo.yaml", "warning"), "values/unread")
	gate("known.yaml", "warning").wantExit(0)

	// The Application's own settings may cure these two.
	runPlugin(t, root, "big", pluginParams{"failOn": "warning"}).wantExit(0)
	wantText(t, runPlugin(t, root, "role", pluginParams{"failOn": "error", "report": "true"}).wantExit(0).stdout, "warning sync/aggregated-role", "ignoreDifferences")

	testenv.Write(t, root, testenv.Files{".driftlens.yaml": "rules: {values/unread: error, sync/aggregated-role: error}\n"})
	wantRefusal(t, gate("typo.yaml", "error"), "values/unread")
	wantRefusal(t, runPlugin(t, root, "role", pluginParams{"failOn": "error"}), "sync/aggregated-role")
	testenv.Write(t, root, testenv.Files{"web/.driftlens.yaml": "overrides: [{apps: [team/orders], rules: {values/unread: info}}]\n"})
	gate("typo.yaml", "warning").wantExit(0)
}

func TestPluginReport(t *testing.T) {
	t.Parallel()
	files := mergeFiles(webChart("web"), testenv.Files{
		"web/templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: {{ randAlpha 9 | quote }}, b: {{ .Values.licence }}}\n",
		"web/own.yaml":              "licence: " + pluginSecret + "\nimgae: " + pluginSecret + "\n",
	})
	for i := range 400 {
		files[fmt.Sprintf("many/%d.yaml", i)] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a%d}\nunknown: 1\n", i)
	}
	configMap := func(dir string, params pluginParams) object.Object {
		objects := streamObjects(t, runPlugin(t, pluginCopy(t, files), dir, params).wantExit(0).stdout)
		return objects[len(objects)-1]
	}
	params := pluginParams{"valueFiles": []string{"own.yaml"}, "report": "true"}
	first, second := configMap("web", params), configMap("web", params)
	if !object.Equal(first, second) || strings.Contains(object.Text(first), pluginSecret) || first.Namespace() != "shop" || first.Str("data", "verdict") != "fail" {
		t.Errorf("want one failing report without the secret, got\n%s\n%s", object.YAML(first), object.YAML(second))
	}
	wantText(t, first.Str("data", "findings"), "render/unstable", "imgae in web/own.yaml:2")

	long := configMap("many", pluginParams{"report": "true"})
	wantText(t, long.Str("data", "findings"), "more do not fit")
	// The report itself has to apply and settle.
	root := pluginCopy(t, testenv.Files{"a/short.yaml": object.YAML(first), "b/long.yaml": object.YAML(long)})
	for _, dir := range []string{"a", "b"} {
		wantText(t, runPlugin(t, root, dir, pluginParams{"report": "true"}).stderr, "which the report would replace")
		p := asSidecar(t, root, dir, pluginParams{"report": "true"})
		p.env = append(p.env, "ARGOCD_APP_NAME=another")
		if objects := streamObjects(t, p.run("cmp", "generate").wantExit(0).stdout); objects[1].Str("data", "findings") != "No findings.\n" {
			t.Errorf("the report has findings of its own: %s", object.YAML(objects[1]))
		}
	}
}

func TestPluginAnnouncesItsParameters(t *testing.T) {
	t.Parallel()
	var announced []struct{ Name, CollectionType string }
	out := driftlens(t, t.TempDir(), pluginCommand(t, "parameters", "dynamic")...).wantExit(0)
	const want = "[{repo string} {chart string} {version string} {valueFiles array} {values string} {set map} {releaseName string} {failOn string} {report string}]"
	if err := json.Unmarshal([]byte(out.stdout), &announced); err != nil || fmt.Sprint(announced) != want {
		t.Errorf("%v in %s", err, out)
	}
}

func TestPluginFindsTheRootOfASubtree(t *testing.T) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(pluginCopy(t, testenv.Files{"prod/db/a": ""}))
	if err != nil {
		t.Fatal(err)
	}
	here := filepath.Join(root, "prod", "db")
	for path, want := range map[string][2]string{"./prod/db/": {root, "prod/db"}, "clusters/prod/db": {root, "prod/db"}, "other": {here, "."}, "": {here, "."}} {
		if root, dir := repositoryRoot(here, path); [2]string{root, dir} != want {
			t.Errorf("path %q gives %s and %s", path, root, dir)
		}
	}
}

func TestSidecarPatchApplies(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "driftlens"), os.DirFS(pluginFolder)); err != nil {
		t.Fatal(err)
	}
	testenv.Write(t, dir, testenv.Files{
		"kustomization.yaml": "resources: [server.yaml]\ncomponents: [driftlens]\nimages: [{name: driftlens, newName: team/driftlens, newTag: v1}]\n",
		"server.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  template:
    spec:
      containers: [{name: argocd-repo-server, image: server}]
      volumes: [{name: tmp, emptyDir: {}}, {name: var-files, emptyDir: {}}, {name: plugins, emptyDir: {}}]
`,
	})
	pod := streamObjects(t, testenv.Run(t, dir, "", "kustomize", "build"))[0].Map("spec", "template", "spec")
	containers := pod.Maps("containers")
	if len(containers) != 2 || containers[1].Str("image") != "team/driftlens:v1" {
		t.Fatalf("want the server and then the sidecar in\n%s", object.YAML(pod))
	}
	if user, _ := containers[1].Int("securityContext", "runAsUser"); user != 999 {
		t.Errorf("the sidecar runs as %d", user)
	}
	for _, mount := range containers[1].Maps("volumeMounts") {
		if name := mount.Str("name"); name == "tmp" || !slices.ContainsFunc(pod.Maps("volumes"), func(v object.Object) bool { return v.Str("name") == name }) {
			t.Errorf("volume %s is missing, or is the server's own", name)
		}
	}
}
