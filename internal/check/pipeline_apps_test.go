package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/testenv"
)

// emitter is a template that prints an Application for each of its values' apps.
var emitter = "{{- range .Values.apps }}\n---\n" + argoApp("{{ . }}", here+"path: m") + "{{- end }}\n"

func only(name string) func(*testing.T, *testenv.Repo, *check.Options) {
	return func(_ *testing.T, _ *testenv.Repo, o *check.Options) { o.Apps = []string{name} }
}

func TestFindingApps(t *testing.T) {
	with := func(more files) files { return merged(files{"m/a.yaml": settings("a", "x")}, more) }
	leaf := argoApp("leaf", here+"path: m")
	base := files{"base/kustomization.yaml": "resources: [leaf.yaml]", "base/leaf.yaml": leaf}
	liveLeaf := "- " + strings.ReplaceAll(strings.TrimSpace(argoApp("old, uid: a", here+"path: m")), "\n", "\n  ") + "\n"
	remote := with(files{"root.yaml": argoApp("root", "repoURL: "+otherURL+", path: apps")})
	checkScenes(t, map[string]scene{
		"self-managed": {files: with(files{"apps/root.yaml": argoApp("root", here+"path: apps"), "apps/leaf.yaml": leaf}),
			want: []string{"checked [leaf root]", "leaf in apps/leaf.yaml:1"}, not: []string{"cycle"}},
		"kustomized by a parent": {files: with(merged(base, files{"root.yaml": argoApp("root", here+"path: base, kustomize: {nameSuffix: -a}")})), want: []string{"checked [leaf-a root]"}},
		"kustomized by hand": {files: with(merged(base, files{"dev/kustomization.yaml": "resources: [../base]\nnamePrefix: dev-", "prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-"})),
			want: []string{"checked [dev-leaf prod-leaf]"}},
		"one overlay changes nothing": {files: with(merged(base, files{"dev/kustomization.yaml": "resources: [../base]\nnamePrefix: dev-", "prod/kustomization.yaml": "resources: [../base]"})),
			want: []string{"checked [dev-leaf leaf]"}},
		"only a chart": {files: with(files{"boot/templates/apps.yaml": emitter, "boot/values.yaml": "apps: [a, b]"}), want: []string{"checked [a b]"}},
		"a chart with its parent's values": {files: with(files{"boot/templates/apps.yaml": emitter, "boot/values.yaml": "apps: [a]",
			"root.yaml": argoApp("root", here+"path: boot, helm: {valuesObject: {apps: [c]}}")}), want: []string{"checked [c root]"}},
		"a chart that prints its own parent": {files: with(files{"boot/values.yaml": "apps: [a]",
			"boot/templates/apps.yaml": emitter, "boot/templates/root.yaml": argoApp("root", here+"path: boot")}), want: []string{"checked [a root]"}},
		"a child in another repository": {files: remote, other: files{"apps/leaf.yaml": leaf}, prepare: only("leaf"), want: []string{"checked [leaf]"}},
		"a Jsonnet parent": {files: with(files{"root.yaml": argoApp("root", here+"path: j"), "j/a.jsonnet": "std.parseYaml(importstr 'leaf.txt')", "j/leaf.txt": leaf}),
			prepare: only("leaf"), want: []string{"checked [leaf]"}},
		"a set below a parent": {files: with(files{"root.yaml": argoApp("root", here+"path: s"), "s/set.yaml": appSet("{list: {elements: [{n1: a}, {n1: b}]}}", "{{n1}}", "m")}),
			want: []string{"checked [a b root]"}},
		"endless names that branch": {files: files{"root.yaml": argoApp("r", here+"path: c"),
			"c/templates/a.yaml": argoApp("{{ .Release.Name }}x", here+"path: c") + "---\n" + argoApp("{{ .Release.Name }}y", here+"path: c")},
			want: []string{"verdict error", "r in root.yaml:1 its Applications go on defining others"}},
		"a snapshot": {files: with(files{"leaf.yaml": leaf, "live.yaml": "apiVersion: v1\ndriftlens:\n  formatVersion: 1\nkind: List\nitems:\n" + liveLeaf}), want: []string{"checked [leaf]"}},
		"a dump of the cluster": {files: with(files{"leaf.yaml": leaf, "live.yaml": "apiVersion: v1\nkind: List\nitems:\n" + liveLeaf + "- {apiVersion: v1, kind: Pod, metadata: {name: a, uid: b}}"}),
			want: []string{"checked [leaf]"}},
		"an export of Applications": {files: with(files{"live.yaml": "apiVersion: v1\nkind: List\nitems:\n" + liveLeaf}), want: []string{"checked [old]"}},
		"a list that mentions one":  {files: with(files{"leaf.yaml": leaf, "play.yaml": "- k8s: {definition: {apiVersion: argoproj.io/v1alpha1, kind: Application}}"}), want: []string{"checked [leaf]"}},
		"a hydrator beside a kustomization": {files: with(files{"k/kustomization.yaml": "resources: [leaf.yaml]",
			"k/leaf.yaml": strings.Replace(leaf, "source:\n   ", "sourceHydrator:\n    drySource:", 1)}), want: []string{"checked [leaf]"}},
		"a cycle": {files: files{"a/b.yaml": argoApp("b", here+"path: b"), "b/a.yaml": argoApp("a", here+"path: a")},
			want: []string{"checked [a b]", "cycle … b → a → b"}},
		"endless names": {files: files{"root.yaml": argoApp("r", here+"path: c"), "c/templates/a.yaml": argoApp("{{ .Release.Name }}x", here+"path: c")},
			want: []string{"verdict error", "r in root.yaml:1 its Applications go on defining others"}},
		"a broken definition beside a good one": {files: with(files{"apps.yaml": leaf + "---\n" + argoApp("bad", here+"path: [")}), want: []string{"checked [ … :error leaf]", "apps.yaml:1"}},
		"a generator that needs a network": {files: with(files{"set.yaml": appSet("{scmProvider: {}}, {list: {elements: [{env: a}]}}", "{{env}}", "m")}),
			want: []string{"checked [a]", "not checked: ApplicationSet set: spec.generators[0].scmProvider"}},
		"unknown clusters": {files: with(files{"set.yaml": appSet("{clusters: {}}", "{{name}}", "m")}), want: []string{"not checked: ApplicationSet set: … clusters"}},
		"clusters from a file": {files: with(files{"set.yaml": appSet("{clusters: {selector: {matchLabels: {env: prod}}}}", "{{name}}", "m"),
			"clusters.yaml": "[{name: eu, server: 'https://eu.example.com', labels: {env: prod}}, {name: lab, server: 'https://lab.example.com'}]"}),
			want: []string{"checked [eu]"}, not: []string{"not checked: Application"},
			prepare: func(t *testing.T, repo *testenv.Repo, o *check.Options) {
				var err error
				if o.Clusters, err = check.ReadClusters(filepath.Join(repo.Dir, "clusters.yaml")); err != nil {
					t.Fatal(err)
				}
			}},
	})
	renderScenes(t, map[string]scene{
		"a set that cannot be expanded is named":      {files: with(files{"set.yaml": appSet("{scmProvider: {}}", "{{env}}", "m")}), want: []string{"not checked: [ApplicationSet set: … scmProvider"}},
		"children in another repository are rendered": {files: remote, other: files{"apps/leaf.yaml": leaf}, want: []string{"# App: leaf"}},
		"and those of a published chart": {files: with(files{"root.yaml": argoApp("root", published+"chart: apps, targetRevision: 1.0.0")}),
			charts: files{"apps-1.0.0": leaf}, want: []string{"# App: leaf"}},
	})
}

func TestAMisspeltApplicationIsAnError(t *testing.T) {
	leaf, set := argoApp("leaf", here+"path: m"), appSet("{list: {elements: [{k: a}]}}", "{{k}}", "m")
	repo := files{"m/a.yaml": settings("a", "x"), "good.yaml": argoApp("good", here+"path: m")}
	// One file for each slip, as a check of them all costs what one does.
	slips, want := files{}, []string{"verdict error"}
	for name, c := range map[string]struct{ right, written, reason string }{
		"kind":       {"kind: Application", "kind: Applicatio", `its kind is "Applicatio"; write Application`},
		"lower":      {"kind: Application", "kind: application", `its kind is "application"`},
		"key":        {"kind:", "Kind:", `lacks the line kind: Application; it has the key "Kind"`},
		"no-kind":    {"kind: Application\n", "", "lacks the line kind: Application"},
		"version":    {"v1alpha1", "v1alpha", `its apiVersion is "argoproj.io/v1alpha"; write argoproj.io/v1alpha1`},
		"group":      {"argoproj.io", "argoproj.oi", `its apiVersion is "argoproj.oi/v1alpha1"`},
		"only-group": {"/v1alpha1", "", `its apiVersion is "argoproj.io"`},
		"api-key":    {"apiVersion", "apiVerison", `it has the key "apiVerison"`},
		"no-version": {"apiVersion: argoproj.io/v1alpha1\n", "", "lacks the line apiVersion: argoproj.io/v1alpha1"},
		"both":       {"io/v1alpha1\nkind: Application", "oi/v1alpha1\nkind: Applicatio", `its apiVersion is "argoproj.oi/v1alpha1"`},
	} {
		slips[name+".yaml"] = strings.Replace(argoApp(name, here+"path: m"), c.right, c.written, 1)
		want = append(want, name+".yaml:1: this looks like an Argo CD Application, but … "+c.reason)
	}
	slip := func(text string) string { return strings.Replace(text, "kind: Application", "kind: Applicatio", 1) }
	as := func(version, kind string) string {
		return "apiVersion: " + version + "\nkind: " + kind + "\n" + leaf[strings.Index(leaf, "metadata:"):] + "---\n"
	}
	const crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: applications.argoproj.io}\n" +
		"spec: {group: argoproj.io, names: {kind: Application}, versions: [{schema: {openAPIV3Schema: {required: [destination, repoURL]}}}]}\n"
	checkScenes(t, map[string]scene{
		"in files": {files: merged(repo, slips), want: want},
		"a change is no deletion": {files: merged(repo, files{"leaf.yaml": leaf, "k/set.yaml": set, "k/kustomization.yaml": "resources: [set.yaml]"}),
			change: files{"leaf.yaml": slip(leaf), "k/set.yaml": slip(set)},
			want:   []string{"checked [leaf:error set:error]", `its kind is "ApplicatioSet"; write ApplicationSet`}, not: []string{"removed"}},
		"in a chart": {files: merged(repo, files{"boot/templates/leaf.yaml": slip(leaf)}), want: []string{"checked [good leaf:error]"}},
		"below a parent": {files: merged(repo, files{"root.yaml": argoApp("root", here+"path: apps"), "apps/leaf.yaml": slip(leaf)}),
			want: []string{"checked [good leaf:error root]"}},
		"other kinds": {files: merged(repo, files{
			"others.yaml": as("app.k8s.io/v1beta1", "Application") + as("core.oam.dev/v1beta1", "Application") +
				as("argoproj.io/v1alpha1", "AppProject") + as("argoproj.io/v1alpha1", "Workflow") + repo["good.yaml"],
			"good.yaml":          "",
			"values.yaml":        leaf[strings.Index(leaf, "metadata:"):],
			"template.yaml":      slip(leaf) + "{% endif %}",
			"c/templates/a.yaml": as("core.oam.dev/v1beta1", "Application") + "{{ fail `no` }}",
		}), want: []string{"checked [good]"}, not: []string{"looks like", "not checked: c "}},
		"a chart with Argo CD's CRD": {files: merged(repo, files{"c/templates/crd.yaml": crd}), change: files{"c/templates/a.yaml": "{{ fail `no` }}"},
			want: []string{"verdict pass"}, not: []string{"not checked: c "}},
	})
}

func TestBadClustersFile(t *testing.T) {
	for text, want := range map[string]string{"kind: Secret": "is not a YAML list", "[{name: a, sever: b}]": "is not a YAML list", "[{name: a}]": "cluster 1 needs a name and a server"} {
		dir := t.TempDir()
		testenv.Write(t, dir, files{"c.yaml": text})
		if _, err := check.ReadClusters(filepath.Join(dir, "c.yaml")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestWhichAppsAChangeAffects(t *testing.T) {
	far := func(version string) string { return argoApp("far", published+"chart: db, targetRevision: "+version) }
	repo := files{
		"apps/helm.yaml":       argoApp("helm", here+"path: c, helm: {ignoreMissingValueFiles: true, valueFiles: [/v/helm.yaml, '/more/*.yaml']}"),
		"apps/kust.yaml":       argoApp("kust", here+"path: k"),
		"apps/plain.yaml":      argoApp("plain", here+"path: m"),
		"apps/far.yaml":        far("1.0.0"),
		"apps/bad.yaml":        argoApp("bad", here+"path: gone"),
		"c/Chart.yaml":         "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]}",
		"c/templates/all.yaml": dump, "lib/templates/a.yaml": settings("lib", "a"), "v/helm.yaml": "a: 1",
		"k/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": settings("k", "a"),
		"m/a.yaml": settings("m", "a"),
	}
	changing := func(more, change files, want ...string) scene {
		return scene{files: merged(repo, more), change: change, charts: files{"db-1.0.0": deployment("db", "db:1"), "db-1.1.0": deployment("db", "db:2")}, want: want}
	}
	lazy := func(change files, want ...string) scene {
		s := changing(nil, change, append(want, "verdict pass")...)
		s.not = []string{"fetched"}
		return s
	}
	parent := files{"root.yaml": argoApp("root", here+"path: boot"), "boot/templates/apps.yaml": emitter, "boot/values.yaml": "apps: [a, b]"}
	byHand := files{"boot/templates/apps.yaml": emitter, "boot/values.yaml": "apps: [a, b]"}
	set := files{"set.yaml": appSet("{git: {"+here+"directories: [{path: 'envs/*'}]}}", "{{path.basename}}", "{{path}}"), "envs/a/a.yaml": settings("a", "a")}
	escaping := changing(nil, files{}, "checked [helm:error kust:error plain:error]")
	escaping.prepare = func(t *testing.T, repo *testenv.Repo, _ *check.Options) {
		if err := os.Symlink("../outside", filepath.Join(repo.Dir, "link")); err != nil {
			t.Skip(err)
		}
	}
	checkScenes(t, map[string]scene{
		"a README":              lazy(files{"README.md": "x", "m/README.md": "x"}, "checked []", "unaffected [bad far helm kust plain]"),
		"a values file":         lazy(files{"v/helm.yaml": "a: 2"}, "checked [helm]", "helm change helm data.values … @v/helm.yaml:1"),
		"a deleted values file": lazy(files{"v/helm.yaml": deleted}, "checked [helm]"),
		"a new match of a glob": lazy(files{"more/new.yaml": "b: 1"}, "checked [helm]"),
		"a new override file":   lazy(files{"c/.argocd-source.yaml": "helm: {values: 'b: 1'}"}, "checked [helm]", "@c/.argocd-source.yaml:1"),
		"a file dependency":     lazy(files{"lib/templates/a.yaml": settings("lib", "b")}, "checked [helm]", "@lib/templates/a.yaml:5"),
		"a base":                lazy(files{"base/a.yaml": settings("k", "b")}, "checked [kust]", "data.mode a → b @base/a.yaml:5"),
		"a moved Application":   lazy(files{"apps/plain.yaml": deleted, "new/plain.yaml": repo["apps/plain.yaml"]}, "checked []"),
		"a chart version":       changing(nil, files{"apps/far.yaml": far("1.1.0")}, "checked [far]", "far restarts db", "db:1 → db:2 @apps/far.yaml:7"),
		"a new app":             changing(nil, files{"apps/new.yaml": argoApp("new", here+"path: o"), "o/a.yaml": settings("o", "a")}, "checked [new:added]", "verdict pass"),
		"a deleted app":         changing(nil, files{"apps/plain.yaml": deleted}, "checked [plain:removed]", "plain change m removed"),
		"a mended app":          changing(nil, files{"gone/a.yaml": settings("g", "a")}, "checked [bad]", "the base does not render"),
		"a broken definition":   changing(nil, files{"apps/plain.yaml": repo["apps/plain.yaml"] + "]"}, "checked [plain:error]"),
		"one broken before":     changing(files{"apps/old.yaml": argoApp("old", "[")}, files{"README.md": "x"}, "verdict pass", "broken on the base too"),
		"the revision as a value": changing(files{"apps/rev.yaml": argoApp("rev", here+"path: c, helm: {parameters: [{name: a, value: $ARGOCD_APP_REVISION}]}")},
			files{"README.md": "x"}, "checked [rev]"),
		"a plugin's folder": changing(files{"apps/p.yaml": argoApp("p", here+"path: p, plugin: {name: vault}"), "p/a.txt": "a"},
			files{"p/a.txt": "b"}, "checked [p]", "p not checked: … plugin vault"),
		"an encrypted values file": changing(files{"apps/p.yaml": argoApp("p", here+"path: c, helm: {valueFiles: ['secrets://../v/s.yaml']}"), "v/s.yaml": "a"},
			files{"v/s.yaml": "b"}, "checked [p]", "p not checked: … secrets://"),
		"a file for ksops": changing(files{"k/kustomization.yaml": "generators: [g.yaml]", "k/s.enc.yaml": "a: b",
			"k/g.yaml": "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: g}, files: [s.enc.yaml]}"}, files{"k/s.enc.yaml": "a: c"}, "checked [kust]", "kust not checked: … ksops"),
		"a source becomes a plugin's": {files: repo, change: files{"apps/plain.yaml": argoApp("plain", here+"path: m, plugin: {name: vault}")},
			want: []string{"plain not checked: … plugin vault"}, not: []string{"removed"}},
		"a symlink out of the repository": escaping,

		"a parent drops a child": changing(parent, files{"boot/values.yaml": "apps: [a]"}, "checked [b:removed root]"),
		"a parent breaks":        changing(parent, files{"boot/values.yaml": "apps: ["}, "checked [root:error]"),
		"a broken parent hides no other deletion": changing(merged(parent, files{"boot/values.yaml": "apps: ["}),
			files{"apps/plain.yaml": deleted}, "checked [plain:removed]"),
		"a bootstrap chart breaks": changing(byHand, files{"boot/values.yaml": "apps: ["}, "checked [boot:error]"),
		"a new folder for a set":   changing(set, files{"envs/b/a.yaml": settings("b", "a")}, "checked [b:added]"),
		"a set goes out of sight":  changing(set, files{"set.yaml": appSet("{scmProvider: {}}", "x", "x")}, "checked []", "not checked: ApplicationSet set"),
	})
}

func widgetCRD(field string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` + field + `: {type: integer}}}}}}}
`
}

func TestAnOperatorAffectsItsUsers(t *testing.T) {
	repo := files{
		"apps.yaml":   argoApp("operator", here+"path: op") + "---\n" + argoApp("user", here+"path: u") + "---\n" + argoApp("other", here+"path: m"),
		"op/crd.yaml": widgetCRD("size"), "op/run.yaml": deployment("op", "op:1"), "m/a.yaml": deployment("m", "m:1"),
		"u/w.yaml": "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec:\n  size: 1\n",
	}
	checkScenes(t, map[string]scene{
		"its image": {files: repo, change: files{"op/run.yaml": deployment("op", "op:2")}, want: []string{"checked [operator user]"}},
		"its CRD": {files: repo, change: files{"op/crd.yaml": widgetCRD("count")}, want: []string{"checked [operator user]",
			"field removed: spec.size, which Widget shop/w sets", "user error never-syncs … @u/w.yaml:5"}},
		"a user needs its CRD": {files: repo, change: files{"u/w.yaml": repo["u/w.yaml"] + "  sise: 2\n"}, want: []string{"checked [user]", "spec.sise @u/w.yaml:6"}},
		"another workload":     {files: repo, change: files{"m/a.yaml": deployment("m", "m:2")}, want: []string{"checked [other]"}},
	})
}

func TestAPerconaOperatorUpgradeIsSummarised(t *testing.T) {
	apps := func(version string) files {
		return files{"apps.yaml": argoApp("operator", "repoURL: "+perconaRepo+", chart: psmdb-operator, targetRevision: "+version) + "---\n" +
			argoApp("db", "repoURL: "+perconaRepo+", chart: psmdb-db, targetRevision: 1.15.3")}
	}
	s := scene{files: apps("1.15.4"), change: apps("1.16.1"), not: []string{"openAPIV3Schema"}, want: []string{"checked [db operator]", "operator restarts",
		"change perconaservermongodbs.psmdb.percona.com changed @apps.yaml:7 … fields added that nothing in this repository sets"}}
	st := s.stage(t)
	st.Sources.Mirrors = append(st.Sources.Mirrors, servePercona(t))
	result := st.run(t)
	s.expect(t, outline(result))
	var text strings.Builder
	if err := result.WriteText(&text, false); err != nil || strings.Count(text.String(), "\n") > 300 {
		t.Errorf("%v: the report is too long to read:\n%s", err, &text)
	}
}

func TestANamedAppIsCheckedOrRefused(t *testing.T) {
	leaf := argoApp("leaf", here+"path: m")
	plain := files{"m/a.yaml": settings("a", "x"), "leaf.yaml": leaf}
	nested := files{"m/a.yaml": settings("a", "x"), "root.yaml": argoApp("root", here+"path: boot"), "boot/templates/leaf.yaml": leaf}
	checkScenes(t, map[string]scene{
		"with its namespace":       {files: plain, prepare: only("argocd/leaf"), want: []string{"checked [leaf]"}},
		"with Argo CD's namespace": {files: merged(plain, files{"leaf.yaml": strings.Replace(leaf, ", namespace: argocd", "", 1)}), prepare: only("argocd/leaf"), want: []string{"checked [leaf]"}},
		"broken, with a namespace": {files: merged(plain, files{"leaf.yaml": argoApp("leaf", here+"path: [")}), prepare: only("argocd/leaf"), want: []string{"checked [leaf:error]"}},
		"below a broken parent":    {files: nested, change: files{"boot/templates/a.yaml": "{{ fail `no` }}"}, prepare: only("leaf"), want: []string{"checked [leaf:error]", "an app above it"}},
		"in a file that lost its name": {files: files{"m/a.yaml": settings("a", "x"), "prod.yaml": leaf}, change: files{"prod.yaml": argoApp("leaf", here+"path: [")},
			prepare: only("leaf"), want: []string{"verdict error", "checked [leaf:error]"}},
	})
	st := scene{files: plain, prepare: only("team/leaf")}.stage(t)
	if _, err := checker.Run(t.Context(), st.Options); fmt.Sprint(err) != `there is no app "team/leaf"; the repository has argocd/leaf` {
		t.Errorf("in another namespace, got %v", err)
	}
}
