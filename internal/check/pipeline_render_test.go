package check_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
)

// helmScene is the chart c, which prints its values, with the given Helm options.
func helmScene(helm string, more files, want ...string) scene {
	return scene{files: merged(files{"app.yaml": argoApp("db", here+"path: c, helm: {"+helm+"}"), "c/templates/all.yaml": dump}, more), want: want}
}

func TestHelmValues(t *testing.T) {
	renderScenes(t, map[string]scene{
		"precedence": helmScene(`valueFiles: [one.yaml, /two.yaml], values: 'z: lost', valuesObject: {d: object, e: object},
      fileParameters: [{name: g, path: g.txt}], parameters: [{name: f, value: '1', forceString: true}, {name: f, value: '2'}, {name: e, value: '3'}, {name: g, value: '4'}]`,
			files{"c/values.yaml": "{a: chart, b: chart}", "c/one.yaml": "{b: one, c: one}", "two.yaml": "{c: two, d: two}", "c/g.txt": "x,y"},
			`{"a":"chart","b":"one","c":"two","d":"object","e":3,"f":"1","g":"x,y"}`),
		"a repeated file keeps its first place": helmScene("valueFiles: [a.yaml, b.yaml, ./a.yaml]", files{"c/a.yaml": "k: a", "c/b.yaml": "k: b"}, `{"k":"b"}`),
		"a named file leaves the glob":          helmScene("valueFiles: ['v/*.yaml', v/a.yaml]", files{"c/v/a.yaml": "k: a", "c/v/b.yaml": "k: b"}, `{"k":"a"}`),
		"files come before folders":             helmScene("valueFiles: ['v/**/*.yaml']", files{"c/v/z.yaml": "k: z", "c/v/a/a.yaml": "k: a"}, `{"k":"a"}`),
		"an empty glob":                         helmScene("valueFiles: ['v/*.yaml']", nil, "app.yaml:7: … matches no file"),
		"missing files are ignored":             helmScene("ignoreMissingValueFiles: true, valueFiles: [no.yaml, 'v/*']", nil, "values: '{}'"),
		"a missing file parameter is not":       helmScene("ignoreMissingValueFiles: true, fileParameters: [{name: a, path: no.txt}]", nil, "c/no.txt does not exist"),
		"nor is a missing URL":                  helmScene("ignoreMissingValueFiles: true, valueFiles: ['"+chartsURL+"/no.yaml']", nil, "error: db: app.yaml:7"),
		"a URL":                                 helmScene("valueFiles: ['"+chartsURL+"/remote.yaml']", nil, `{"from":"web"}`),
		"a file outside the repository":         helmScene("valueFiles: [../../v.yaml]", nil, "outside the repository"),
		"variables": helmScene(`valueFiles: [$ARGOCD_APP_NAME.yaml], parameters: [{name: a, value: $ARGOCD_APP_NAMESPACE}, {name: b, value: $2a$10$abc}, {name: c, value: $$x}]`,
			files{"c/db.yaml": "d: 1"}, `{"a":"shop","b":"a0","c":"$x","d":1}`),
		"commas and lists": helmScene(`parameters: [{name: a, value: 'x,y'}, {name: b, value: '{x,y}'}, {name: 'l[1]', value: '9'}]`,
			files{"c/values.yaml": "l: [1, 2]"}, `{"a":"x,y","b":["x","y"],"l":[null,9]}`),
		"override files replace lists": helmScene("parameters: [{name: a, value: app}]", files{
			"c/.argocd-source.yaml":    "{path: gone, helm: {releaseName: all, parameters: [{name: b, value: all}]}}",
			"c/.argocd-source-db.yaml": "helm: {releaseName: own}"}, `{"b":"all"}`, "name: own"),
		"capabilities": helmScene("kubeVersion: v1.30.4-vendor.7+build, apiVersions: [example.com/v1], namespace: other", files{
			"c/templates/all.yaml": settings("c", `{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "example.com/v1" }} {{ .Release.Namespace }}`)},
			"mode: v1.30.4 true other", "namespace: shop"),
	})
}

func TestSourcesAndDependencies(t *testing.T) {
	versioned := settings("sub-{{ .Chart.Name }}", "v{{ .Chart.Version }}")
	charts := files{"db-1.0.0": versioned, "db-1.2.0": versioned, "db-1.3.0-rc.1": versioned, "db-2.0.0": versioned, "dump-1.0.0": dump}
	sources := func(want string, sources ...string) scene {
		return scene{files: files{"app.yaml": argoApp("db", sources...), "c/templates/all.yaml": dump, "v.yaml": "from: here"},
			charts: charts, other: files{"v.yaml": "from: other", "m/m.yaml": settings("m", "other")}, want: []string{want},
			prepare: func(_ *testing.T, repo *testenv.Repo, _ *check.Options) {
				repo.Git("tag", "v1")
				repo.Commit(files{"v.yaml": "from: later"})
			}}
	}
	depends := func(dependency string, more files, want string) scene {
		s := helmScene("", merged(more, files{"c/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\ndependencies: [" + dependency + "]\n"}), want)
		s.charts = charts
		return s
	}
	const withValues = published + "chart: dump, targetRevision: 1.0.0, helm: {valueFiles: [$v/v.yaml]}"
	const ranged = "{name: db, version: ^1.0.0, repository: '" + chartsURL + "'}"
	renderScenes(t, map[string]scene{
		"a range":                      sources("mode: v1.2.0", published+"chart: db, targetRevision: '1.*'"),
		"a missing version":            sources("app.yaml:7: … 3.0.0", published+"chart: db, targetRevision: 3.0.0"),
		"no version":                   sources("app.yaml:7: a chart needs a targetRevision", published+"chart: db"),
		"no path":                      sources("neither a path nor a chart", here+"targetRevision: main"),
		"values in another repository": sources(`{"from":"other"}`, withValues, "repoURL: "+otherURL+", ref: v"),
		"a ref that also renders":      sources("mode: other", withValues, "repoURL: "+otherURL+", ref: v, path: m"),
		"values at a tag":              sources(`{"from":"here"}`, withValues, here+"ref: v, targetRevision: v1"),
		"an unknown ref":               sources("no source of the Application has ref: v", withValues, here+"ref: w"),
		"a repeated ref":               sources("app.yaml:9: two sources have ref: v", withValues, here+"ref: v", here+"ref: v"),
		"a ref with a dot":             sources("a ref may hold only", withValues, here+"ref: v.1"),
		"two revisions":                sources("a second revision", here+"path: c, helm: {valueFiles: [$v/v.yaml]}", here+"ref: v, targetRevision: v1"),
		"two names of one revision":    sources(`{"from":"later"}`, here+"path: c, helm: {valueFiles: [$v/v.yaml]}", here+"ref: v, targetRevision: main"),

		"a published dependency": depends(ranged, nil, "mode: v1.2.0"),
		"a vendored dependency":  depends(ranged, files{"c/charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.1}", "c/charts/db/templates/a.yaml": versioned}, "mode: v1.0.1"),
		"a file dependency":      depends("{name: lib, version: 1.0.0, alias: two, repository: 'file://../lib'}", files{"lib/templates/a.yaml": versioned}, "name: sub-two"),
		"a stale lock":           depends(ranged, files{"c/Chart.lock": "{digest: 'sha256:0', dependencies: [" + ranged + "]}"}, "Chart.lock is out of sync"),
	})
}

func TestChartLockThatHelmWrote(t *testing.T) {
	versioned := settings("db", "v{{ .Chart.Version }}")
	st := &stage{}
	old := st.serve(t, files{"db-1.0.0": versioned})
	repo := testenv.NewRepo(t, files{"app.yaml": argoApp("db", here+"path: c"), ".gitignore": "charts/",
		"c/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\ndependencies: [{name: db, version: ^1.0.0, repository: '" + old + "'}]\n"})
	home := t.TempDir()
	testenv.Run(t, repo.Dir, "", "helm", "dependency", "update", "c", "--repository-cache", home, "--repository-config", filepath.Join(home, "none.yaml"))
	st.mirror(t, old, st.serve(t, files{"db-1.0.0": versioned, "db-1.2.0": versioned}))
	st.Location, st.Sources.CacheDir = repo.Dir, home
	var out strings.Builder
	if _, err := checker.Render(t.Context(), st.Options, &out); err != nil {
		t.Fatal(err)
	}
	scene{want: []string{"mode: v1.0.0"}}.expect(t, out.String())
}

func TestKustomizeAndDirectories(t *testing.T) {
	in := func(options string, more files) files {
		return merged(files{"app.yaml": argoApp("db", here+"path: k"+options)}, more)
	}
	inflating := in("", files{"k/kustomization.yaml": "namePrefix: p-\nhelmCharts: [{name: db, repo: '" + chartsURL + "', version: 1.0.0, kubeVersion: 1.25.0, valuesInline: {a: b}}]"})
	charts := files{"db-1.0.0": settings("c", "{{ .Values.a }} {{ .Capabilities.KubeVersion }}")}
	renderScenes(t, map[string]scene{
		"helmCharts": {files: inflating, charts: charts, want: []string{"name: p-c", "mode: b v1.25.0"}},
		"the cluster's version beats the kustomization's": {files: inflating, charts: charts, want: []string{"mode: b v1.31.0"},
			prepare: func(_ *testing.T, _ *testenv.Repo, o *check.Options) { o.KubeVersion = "1.31.0" }},
		"helmCharts that argocd-cm does not enable": {files: inflating, charts: charts, want: []string{"error: db: … --enable-helm"},
			prepare: argoCM("kustomize.buildOptions: --load-restrictor LoadRestrictionsNone")},
		"a remote base": {files: in("", files{"k/kustomization.yaml": "resources: ['" + otherURL + "//base?ref=main']"}),
			other: files{"base/kustomization.yaml": "resources: [m.yaml]", "base/m.yaml": settings("m", "other")}, want: []string{"mode: other"}},
		"Kustomize beats Chart.yaml": {files: in("", files{"k/kustomization.yaml": "resources: [m.yaml]", "k/m.yaml": settings("m", "k"), "k/templates/a.yaml": dump}),
			want: []string{"mode: k"}, not: []string{"values:"}},
		"Jsonnet": {files: in(", directory: {jsonnet: {libs: [lib], tlas: [{name: size, value: '2', code: true}], extVars: [{name: app, value: $ARGOCD_APP_NAME}]}}", files{
			"k/a.jsonnet":      `function(size) [(import "cm.libsonnet")(std.extVar("app") + size)]`,
			"lib/cm.libsonnet": `function(name) {apiVersion: "v1", kind: "ConfigMap", metadata: {name: name}}`}), want: []string{"name: db2"}},
		"Jsonnet that formats a long text": {files: in("", files{
			"k/a.jsonnet": `{apiVersion: "v1", kind: "ConfigMap", metadata: {name: "n" + std.length((std.repeat("x", 8000) + "%s") % "y")}}`}), want: []string{"name: n8001"}},
		"a plugin":      {files: in(", plugin: {name: vault}", files{"k/a.yaml": settings("a", "x")}), want: []string{"not checked: … plugin vault", "error: <nil>"}, not: []string{"mode:"}},
		"a SOPS object": {files: in("", files{"k/a.yaml": settings("a", "ENC[x]") + "sops: {mac: 'ENC[y]'}\n"}), want: []string{"not checked: … SOPS"}, not: []string{"mode:"}},
		"SOPS values":   helmScene("valueFiles: [s.yaml]", files{"c/s.yaml": "a: ENC[x]\nsops:\n  mac: ENC[y]\n"}, "not checked: … c/s.yaml is encrypted with SOPS"),
		"helm-secrets":  helmScene("valueFiles: ['secrets://s.yaml']", nil, "not checked: … secrets://"),
	})
}

func argoCM(data string) func(*testing.T, *testenv.Repo, *check.Options) {
	return func(_ *testing.T, _ *testenv.Repo, o *check.Options) {
		o.ArgoCM = []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {" + data + "}}")
	}
}

func TestHelm4Notes(t *testing.T) {
	two := files{"app.yaml": argoApp("db", here+"path: c, helm: {valueFiles: [v.yaml]}"), "c/templates/all.yaml": dump, "c/v.yaml": "a: 1\n---\na: 2\n"}
	checkScenes(t, map[string]scene{
		"an unknown version": {files: two, want: []string{"db info … values/helm4 @c/v.yaml:3"}},
		"3.5": {files: two, want: []string{"db warning … values/helm4"},
			prepare: func(_ *testing.T, _ *testenv.Repo, o *check.Options) { o.ArgoVersion = "v3.5.1" }},
		"a null default": {files: merged(two, files{"c/v.yaml": "", "c/values.yaml": "a: null\n"}), want: []string{"values/helm4 @c/values.yaml:1"}},
		"one document":   {files: merged(two, files{"c/v.yaml": "# About\n---\na: 1\n---\n"}), not: []string{"values/helm4"}},
	})
}

func TestASchemaIsNotReadBeyondItself(t *testing.T) {
	chart := func(ref, helm string) files {
		return files{"app.yaml": argoApp("a", here+"path: c, helm: {"+helm+"}"), "c/templates/a.yaml": dump, "c/values.yaml": "{a: 1, b: 2}",
			"c/values.schema.json": `{"properties": {"a": {"$ref": "` + ref + `"}, "b": {"type": "integer"}}}`}
	}
	const url = "https://user:hunter2@schemas.example.com/a.json"
	skip := func(_ *testing.T, _ *testenv.Repo, o *check.Options) { o.SkipSchemas = true }
	checkScenes(t, map[string]scene{
		"a URL":                      {files: chart(url, ""), want: []string{"checked [a:error]", "refers to a URL or another file … skipSchemaValidation"}, not: []string{"hunter2"}},
		"a file beside it":           {files: chart("a.json", ""), want: []string{"checked [a:error]", "refers to a URL or another file"}},
		"skipped by the Application": {files: chart(url, "skipSchemaValidation: true"), want: []string{"checked [a]"}},
		"skipped by the user":        {files: chart(url, ""), prepare: skip, want: []string{"checked [a]"}},
		"a URN takes anything":       {files: chart("urn:example:a", ""), want: []string{"checked [a]"}},
		"and the rest still counts":  {files: chart("urn:example:a", "valuesObject: {b: x}"), want: []string{"b: the schema of chart … refuses it"}},
	})
}

// One child renders them all, so each would get another's text if that were kept under too short a name.
func TestRendersThatDifferInOneInputAreKeptApart(t *testing.T) {
	const input = `"{{ .Values.n }} {{ typeOf .Values.n }} {{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "a/v1" }}"`
	c := oneChild(t, time.Minute)
	for helm, want := range map[string]string{
		"valuesObject: {n1: 1}":                                    "<nil> a shop 34 false",
		"parameters: [{name: 'n', value: '1'}]":                    "1 int64 a shop 34 false",
		"parameters: [{name: 'n', value: '1', forceString: true}]": "1 string a shop 34 false",
		"valuesObject: {'n': 1}":                                   "1 float64 a shop 34 false",
		"valuesObject: {'n': 1}, releaseName: b":                   "1 float64 b shop 34 false",
		"valuesObject: {'n': 1}, namespace: other":                 "1 float64 a other 34 false",
		"valuesObject: {'n': 1}, kubeVersion: 1.30.0":              "1 float64 a shop 30 false",
		"valuesObject: {'n': 1}, apiVersions: [a/v1]":              "1 float64 a shop 34 true",
	} {
		st := scene{files: files{"c/templates/a.yaml": settings("a", input)}, change: files{"app.yaml": argoApp("a", here+"path: c, helm: {"+helm+"}")}}.stage(t)
		if got := appsByName(t, c, st.Options)["a"]; len(got.Resources) != 1 || !strings.Contains(got.Resources[0].Change.Object, want) {
			t.Errorf("%s: want %q, got %s", helm, want, toJSON(t, got))
		}
	}
}
