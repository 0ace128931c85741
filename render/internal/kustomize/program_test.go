package kustomize

import (
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

type files = testenv.Files

const top = "app/kustomization.yaml"

const statefulSet = `apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 1
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: "example/db:1"}, {name: side, image: "host:5000/side:1"}]
  volumeClaimTemplates: [{metadata: {name: data}}]
`

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {a: b}\n"
}

func chartAt(dir string) files {
	return files{
		dir + "/Chart.yaml":          "apiVersion: v2\nname: echo\nversion: 1.0.0\n",
		dir + "/values.yaml":         "size: 1\nnested: {a: 1, b: 2}\nlist: [x]\n",
		dir + "/crds/a.yaml":         "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: as.example.com}\n",
		dir + "/templates/hook.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: '{{ .Release.Name }}', annotations: {helm.sh/hook: test}}\n",
		dir + "/templates/echo.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Release.Namespace }}
  annotations:
data:
  values: {{ toJson .Values | quote }}
  kube: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "x/v1" }}
  empty:
  word: on
  folded: >
    one
      two
    three
  literal: |2
      indented
    less
`,
	}
}

func join(all ...files) files {
	out := files{}
	for _, f := range all {
		maps.Copy(out, f)
	}
	return out
}

func decodeAll(t *testing.T, text []byte) []object.Object {
	t.Helper()
	var objects []object.Object
	for _, document := range object.Documents(text) {
		if o, err := document.Decode(); err != nil {
			t.Fatal(err)
		} else if o != nil {
			objects = append(objects, o)
		}
	}
	return objects
}

// helmProgram renders charts with the real helm. A chart that is not local is taken from the folder pulled.
func helmProgram(t *testing.T, repo, pulled string) func(Chart) ([]byte, error) {
	return func(c Chart) ([]byte, error) {
		dir := filepath.Join(repo, c.Dir)
		if c.Files == nil {
			dir = filepath.Join(pulled, c.Name)
		}
		defaults, _ := os.ReadFile(filepath.Join(dir, "values.yaml"))
		values, err := c.Values(defaults)
		if err != nil {
			return nil, err
		}
		args := []string{
			"template", c.ReleaseName, dir, "--namespace=" + c.Namespace, "--kube-version=" + c.KubeVersion, "--api-versions=" + strings.Join(c.APIVersions, ","),
			fmt.Sprint("--include-crds=", c.IncludeCRDs), fmt.Sprint("--no-hooks=", c.SkipHooks), fmt.Sprint("--skip-tests=", c.SkipTests),
		}
		for _, text := range values {
			folder := t.TempDir()
			testenv.Write(t, folder, files{"values.yaml": string(text)})
			args = append(args, "-f", folder+"/values.yaml")
		}
		return exec.Command(testenv.Program(t, "helm"), args...).Output()
	}
}

// comparison is a repository that both Build and the kustomize program are given.
type comparison struct {
	files   files
	links   map[string]string
	flags   string
	options app.Kustomize
	// edits are the arguments of the `kustomize edit` commands that Argo CD runs for the options.
	edits []string
	// moreFlags are those that Argo CD adds for the options.
	moreFlags string
	fails     bool
}

func (c comparison) run(t *testing.T, served string) {
	program, dir := testenv.Program(t, "kustomize"), t.TempDir()
	testenv.Write(t, dir, c.files)
	for name, target := range c.links {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Build(Input{
		Repo: os.DirFS(dir), Dir: "app", Options: c.options, BuildOptions: &c.flags, Helm: helmProgram(t, dir, served),
		Git: func(url, _ string) (fs.FS, error) { return os.DirFS(strings.TrimPrefix(url, "file://")), nil },
		URL: func(url string) ([]byte, error) { return os.ReadFile(filepath.Join(served, path.Base(url))) },
	})
	var out []byte
	var programErr error
	var stderr strings.Builder
	for _, args := range append(slices.Clone(c.edits), "build . "+c.flags+" "+c.moreFlags) {
		cmd := exec.Command(program, strings.Fields(args)...)
		cmd.Dir, cmd.Stderr = filepath.Join(dir, "app"), &stderr
		if out, programErr = cmd.Output(); programErr != nil {
			break
		}
	}
	if (err != nil) != c.fails || (programErr != nil) != c.fails {
		t.Fatalf("Build says %v; the program says %v: %s", err, programErr, &stderr)
	}
	want := decodeAll(t, out)
	if !c.fails && len(want) == 0 || len(got.Objects) != len(want) {
		t.Fatalf("got %d objects, want %d", len(got.Objects), len(want))
	}
	for i, o := range want {
		for _, change := range object.StrictChanges(o, got.Objects[i]) {
			t.Errorf("%s %s: got %#v, want %#v", o.Key(), change.Path, change.New, change.Old)
		}
	}
}

func compareAll(t *testing.T, served string, cases map[string]comparison) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.run(t, served) })
	}
}

func TestOverridesMatchTheProgram(t *testing.T) {
	with := func(kustomization string) files {
		return files{
			top: "resources: [db.yaml]\n" + kustomization, "app/db.yaml": statefulSet,
			"parts/a/kustomization.yaml": "kind: Component\nnamePrefix: a-\n", "parts/b/kustomization.yaml": "kind: Component\nnamePrefix: b-\n",
		}
	}
	images := with("images: [{name: example/db, newName: mirror/db, newTag: '2'}, {name: 'host:5000/side', tagSuffix: -x}]\n")
	image := func(overrides ...string) comparison {
		return comparison{files: images, options: app.Kustomize{Images: overrides}, edits: []string{"edit set image " + strings.Join(overrides, " ")}}
	}
	failing := func(c comparison) comparison { c.fails = true; return c }
	label := map[string]string{"team": `"a:b"`}
	compareAll(t, "", map[string]comparison{
		"names": {
			files: with("namePrefix: old-\nnamespace: old\n"), options: app.Kustomize{NamePrefix: "p-", NameSuffix: "-s", Namespace: "n"},
			edits: []string{"edit set nameprefix p-", "edit set namesuffix -- -s", "edit set namespace n"},
		},
		"tag":          image("example/db:3"),
		"kept parts":   image("example/db=*:3", "host:5000/side=other:*"),
		"digest":       image("example/db=new:4@sha256:abc", "host:5000/side@sha256:def"),
		"chained":      image("mirror/db:9"),
		"repeated":     image("example/db:3", "example/db=x"),
		"bare image":   failing(image("example/db")),
		"replicas":     {files: with("replicas: [{name: db, count: 2}]\n"), options: app.Kustomize{Replicas: []object.Object{{"name": "db", "count": "0"}}}, edits: []string{"edit set replicas db=0"}},
		"no workload":  {files: with(""), options: app.Kustomize{Replicas: []object.Object{{"name": "x", "count": 1}}}, edits: []string{"edit set replicas x=1"}, fails: true},
		"labels":       {files: with("labels: [{pairs: {team: old}}]\n"), options: app.Kustomize{CommonLabels: label}, edits: []string{`edit add label team:"a:b"`}},
		"label taken":  {files: with("commonLabels: {team: old}\n"), options: app.Kustomize{CommonLabels: label}, edits: []string{"edit add label team:a"}, fails: true},
		"no selectors": {files: with("labels: [{pairs: {team: old}}]\n"), options: app.Kustomize{CommonLabels: label, LabelWithoutSelector: true, ForceCommonLabels: true}, edits: []string{"edit add label --force --without-selector team:a:b"}},
		"templates": {
			files: with(""), options: app.Kustomize{CommonLabels: label, LabelWithoutSelector: true, LabelIncludeTemplates: true},
			edits: []string{"edit add label --without-selector --include-templates team:a:b"},
		},
		"templates alone":   {files: with(""), options: app.Kustomize{CommonLabels: label, LabelIncludeTemplates: true}, edits: []string{"edit add label --include-templates a:b"}, fails: true},
		"annotation taken":  {files: with("commonAnnotations: {team: old}\n"), options: app.Kustomize{CommonAnnotations: label}, edits: []string{"edit add annotation team:a"}, fails: true},
		"component glob":    {files: with("components: [../parts/b]\n"), options: app.Kustomize{Components: []string{"../parts/*"}}, edits: []string{"edit add component ../parts/*"}},
		"missing component": {files: with(""), options: app.Kustomize{Components: []string{"../parts/c"}}, edits: []string{"edit add component ../parts/c"}, fails: true},
	})
}

func TestLocalBuildsMatchTheProgram(t *testing.T) {
	outside := files{top: "resources: [../a.yaml]\n", "a.yaml": configMap("a")}
	const prefixer = "apiVersion: builtin\nkind: PrefixTransformer\nmetadata: {name: %s}\nprefix: %[1]s-\nfieldSpecs: [{path: metadata/name}]\n"
	compareAll(t, "", map[string]comparison{
		"old fields": {files: files{
			top: "bases: [../base]\npatchesStrategicMerge: [p.yaml, '{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {c: d}}']\n" +
				"patchesJson6902: [{target: {kind: StatefulSet, name: db}, path: p.json}]\n" +
				"secretGenerator: [{name: s, env: s.env, files: [k=s.env, kustomization.yaml]}]\nreplacements: [{path: r.yaml}]\n",
			"app/p.yaml": "apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {name: db}\nspec: {template: {spec: {containers: [{name: db, args: [x]}]}}}\n",
			"app/p.json": `[{"op": "replace", "path": "/spec/replicas", "value": 3}]`, "app/s.env": "A=b\n",
			"app/r.yaml":              "source: {kind: StatefulSet}\ntargets: [{select: {kind: ConfigMap}, fieldPaths: [data.a]}]\n",
			"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": statefulSet + "---\n" + configMap("a") + "x: &x {big: 9007199254740993, day: 2020-01-01}\nz: *x\n",
		}},
		"file outside":         {files: outside, fails: true},
		"file outside allowed": {files: outside, flags: "--load-restrictor LoadRestrictionsNone --enable-exec"},
		"link outside":         {files: files{top: "resources: [a.yaml]\n", "a.yaml": configMap("a")}, links: map[string]string{"app/a.yaml": "../a.yaml"}, fails: true},
		"linked base": {links: map[string]string{"app/base": "../lib/one"}, files: files{
			top: "resources: [base]\n", "lib/one/kustomization.yaml": "resources: [../two]\n", "lib/two/Kustomization": "resources: [a.yaml]\n", "lib/two/a.yaml": configMap("a"),
		}},
		"cycle":      {files: files{top: "resources: [../b]\n", "b/kustomization.yaml": "resources: [../app]\n"}, fails: true},
		"two files":  {files: files{top: "resources: []\n", "app/Kustomization": "resources: []\n"}, fails: true},
		"empty":      {files: files{top: "kind: Kustomization\n"}, fails: true},
		"no reorder": {files: files{top: "resources: [a.yaml]\n", "app/a.yaml": statefulSet + "---\n" + configMap("a")}, flags: "--reorder none"},
		"plugin":     {files: files{top: "generators: [g.yaml]\n", "app/g.yaml": "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: g}\n"}, fails: true},
		"builtin plugins": {files: files{
			top:          "resources: [a.yaml]\ntransformers:\n- one.yaml\n- ../more\n- |\n  " + strings.ReplaceAll(fmt.Sprintf(prefixer, "inline"), "\n", "\n  "),
			"app/a.yaml": configMap("a"), "app/one.yaml": fmt.Sprintf(prefixer, "one") + "---\n" + fmt.Sprintf(prefixer, "two"),
			"app/patched.yaml":        configMap("a") + "immutable: true\n",
			"more/kustomization.yaml": "resources: [p.yaml]\npatches: [{target: {name: p}, patch: '- {op: replace, path: /path, value: patched.yaml}'}]\n",
			"more/p.yaml":             "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p, annotations: {config.kubernetes.io/local-config: 'true'}}\npath: absent.yaml\n",
		}},
	})
}

func TestChartsMatchTheProgram(t *testing.T) {
	testenv.Program(t, "helm")
	chart := func(kustomization string) comparison {
		return comparison{flags: "--enable-helm", files: join(chartAt("app/charts/echo"), files{
			top: kustomization, "app/v.yaml": "size: 2\nnested: {a: 5}\n", "app/more.yaml": "size: 7\n",
		})}
	}
	entry := func(fields string) comparison { return chart("helmCharts: [{name: echo, " + fields + "}]\n") }
	const inline = "valuesInline: {size: 3, nested: {b: null, c: 1}, list: [z]}"
	versions, disabled := entry("releaseName: r"), entry("")
	versions.options = app.Kustomize{KubeVersion: "v1.30.4-vendor", APIVersions: []string{"x/v1"}}
	versions.moreFlags = "--helm-kube-version 1.30.4 --helm-api-versions x/v1"
	ownVersion := versions
	ownVersion.files = entry("kubeVersion: 1.29.0, apiVersions: [y/v1]").files
	disabled.flags, disabled.fails = "", true
	compareAll(t, "", map[string]comparison{
		"defaults":     entry(""),
		"flags":        entry("releaseName: r, namespace: ns, includeCRDs: true, skipTests: true"),
		"override":     entry("valuesFile: v.yaml, " + inline),
		"merge":        entry("valuesMerge: merge, " + inline),
		"replace":      entry("valuesMerge: replace, valuesFile: absent.yaml, additionalValuesFiles: [more.yaml], " + inline),
		"template":     entry(`nameTemplate: '{{ lower "A" }}', skipHooks: true`),
		"versions":     versions,
		"own version":  ownVersion,
		"disabled":     disabled,
		"transformed":  chart("namespace: ns\nnamePrefix: p-\nhelmCharts: [{name: echo}]\npatches: [{target: {kind: ConfigMap}, patch: '{kind: ConfigMap, metadata: {name: x}, data: {c: d}}'}]\n"),
		"old field":    chart("helmChartInflationGenerator: [{chartName: echo, releaseName: r, values: v.yaml, valuesLocal: {size: 4}}]\n"),
		"generator":    chart("namespace: ns\ngenerators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g}, name: echo, valuesFile: v.yaml}']\n"),
		"home outside": {flags: "--enable-helm", fails: true, files: join(chartAt("charts/echo"), files{top: "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: echo}]\n"})},
		"one base under two namespaces": {flags: "--enable-helm", files: join(chartAt("base/charts/echo"), files{
			top: "resources: [../a, ../b]\n", "base/kustomization.yaml": "helmCharts: [{name: echo, skipHooks: true}]\n",
			"a/kustomization.yaml": "namespace: a\nresources: [../base]\n", "b/kustomization.yaml": "namespace: b\nresources: [../base]\n",
		})},
	})
}

func TestRemoteEntriesMatchTheProgram(t *testing.T) {
	served := t.TempDir()
	testenv.Write(t, served, join(chartAt("echo"), files{"db.yaml": statefulSet, "latest": configMap("l"), "v.yaml": "size: 8\n", "a.env": "A=b\n", "p.yaml": "- {op: add, path: /x, value: 1}"}))
	server := httptest.NewServer(http.FileServer(http.Dir(served)))
	defer server.Close()
	testenv.Run(t, served, "", "helm", "package", "echo")
	testenv.Run(t, served, "", "helm", "repo", "index", ".")
	remote := testenv.NewRepo(t, files{
		"base/kustomization.yaml": "resources: [../inner]\nnamePrefix: r-\n", "inner/kustomization.yaml": "resources: [a.yaml]\n", "inner/a.yaml": configMap("a"),
		"part/kustomization.yaml": "kind: Component\nnameSuffix: -c\n", "greedy/kustomization.yaml": "resources: [../inner/a.yaml]\n",
	})
	at := func(kustomization, flags string, fails bool) comparison {
		text := strings.NewReplacer("URL", server.URL, "GIT", "file://"+remote.Dir).Replace(kustomization)
		return comparison{files: files{top: text}, flags: "--enable-helm " + flags, fails: fails}
	}
	compareAll(t, served, map[string]comparison{
		"git": at("resources: ['GIT//base?ref=main']\ncomponents: ['GIT//part']\n", "", false),
		"files": at("resources: ['URL/db.yaml', 'URL/latest']\npatches: [{target: {name: db}, path: 'URL/p.yaml'}]\n"+
			"configMapGenerator: [{name: g, files: ['URL/v.yaml', 'k=URL/p.yaml'], envs: ['URL/a.env']}]\n"+
			"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, target: {name: l}, Path: \"URL/p.yaml\"}']\n", "", false),
		"pulled":       at("helmCharts: [{name: echo, repo: 'URL', version: 1.0.0, valuesMerge: merge, valuesInline: {size: 3, x: 1}}]\n", "", false),
		"values":       at("helmCharts: [{name: echo, repo: 'URL', valuesFile: 'URL/v.yaml'}]\n", "", false),
		"not found":    at("resources: ['URL/absent.yaml']\n", "", true),
		"always bound": at("resources: ['GIT//greedy']\n", "--load-restrictor=LoadRestrictionsNone", true),
		"origins": at("buildMetadata: [originAnnotations, transformerAnnotations]\nresources: ['GIT//base?ref=main', 'URL/db.yaml']\n"+
			"helmCharts: [{name: echo, repo: 'URL'}]\n", "", false),
	})
}
