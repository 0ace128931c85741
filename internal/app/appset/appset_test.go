package appset

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/testenv"
)

func decode(t *testing.T, text string) object.Object {
	t.Helper()
	o, err := object.Document{Text: []byte(text), Line: 1}.Decode()
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func inputs() Inputs {
	repo := fstest.MapFS{}
	for name, text := range map[string]string{
		"apps/A_b/x": "", "apps/old/x": "", "apps/c/deep/x": "", "apps/.hidden/x": "",
		"sites/east/site.json":   `{"db": {"size": 10000000, "zones": ["a"], "none": null}, "site": "east", "shards": [{"id": 1}, {"id": 2}]}`,
		"sites/west/1/site.json": `[{"site": "w1"}, {"site": "w2"}]`,
		"other/empty.yaml":       "", "other/broken.yaml": "a: b\nc: d: hunter2\n", "other/text.yaml": "hunter2",
	} {
		repo[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return Inputs{
		Git: func(_, _ string) (fs.FS, error) { return repo, nil }, ClustersKnown: true,
		Clusters: []Cluster{
			{Name: "Prod_EU", Server: "https://eu.example.com", Labels: map[string]string{"env": "prod"}, Annotations: map[string]string{"a": "b"}},
			{Name: "Dev", Server: "https://dev.example.com", Labels: map[string]string{"env": "dev"}},
		},
	}
}

// probe expands a set whose Applications have text in an annotation and a name of their own.
func probe(t *testing.T, in Inputs, goTemplate bool, generator, text string) (string, error) {
	t.Helper()
	set := decode(t, "metadata: {name: s}\nspec: {generators: ["+generator+"], template: {metadata: {name: a}}}").
		With(goTemplate, "spec", "goTemplate").With(text, "spec", "template", "metadata", "annotations", "probe")
	e := &expander{in: in, trees: map[[2]string]*tree{}}
	applications, err := e.expand(set)
	var got []string
	for _, a := range applications {
		got = append(got, a.Annotation("probe"))
	}
	return strings.Join(append(got, e.notes...), "; "), err
}

func TestGenerators(t *testing.T) {
	const (
		two   = "{list: {elements: [{k: a, v: '1'}, {k: b, v: '2'}]}}"
		sites = "{git: {files: [{path: 'sites/east/*'}]}}"
	)
	for name, c := range map[string]struct {
		goTemplate            bool
		generator, text, want string
	}{
		"list":           {false, "{list: {elements: [{k: a, values: {v: b}}], elementsYaml: '[{k: 1}]'}}", "{{k}} {{ values.v }} {{ x }}", "a b {{ x }}; {{k}} {{ values.v }} {{ x }}"},
		"no second pass": {false, "{list: {elements: [{a: '{{b}}', b: x}]}}", "{{a}}", "{{b}}"},
		"Go list":        {true, "{list: {elements: [{m: {size: 10000000}}]}}", "{{ .m.size }} {{ .x }} {{ toYaml .m }}", "1e+07 <no value> size: 10000000"},
		"functions": {
			true, "{list: {elements: [{b: 'Feature/A..long_name'}]}}",
			`{{ normalize .b }} {{ slugify .b }} {{ slugify 12 .b }} {{ slugify 12 false .b }} {{ (fromYaml "a: b").a }} {{ fromYamlArray "[c]" }}`,
			"feature-a..long-name feature-a-long-name feature-a feature-a-l b [c]",
		},
		"selector":     {true, "{list: {elements: [{m: {u: 'https://a/'}}, {m: {u: b}}]}, selector: {matchExpressions: [{key: m.u, operator: NotIn, values: ['https://a/']}]}}", "{{ .m.u }}", "b"},
		"directories":  {false, "{git: {directories: [{path: apps/old, exclude: true}, {path: 'apps/*'}], values: {v: 'x{{path[0]}}'}}}", "{{path}} {{path.basenameNormalized}} {{values.v}}", "apps/A_b a-b xapps; apps/c c xapps"},
		"prefix":       {true, "{git: {pathParamPrefix: p, directories: [{path: '*/*/d*'}]}}", "{{ .p.path.path }} {{ .p.path.segments }}", "apps/c/deep [apps c deep]"},
		"flat files":   {false, sites, "{{db.size}} {{db.zones.0}} {{db.none}} {{path}} {{path.filenameNormalized}}", "1e+07 a <nil> sites/east site.json"},
		"arrays":       {true, "{git: {files: [{path: 'sites/*.json'}, {path: sites/east, exclude: true}, {path: other/empty.yaml}]}}", "{{ .site }} {{ .path.basename }}", "<no value> other; w1 1; w2 1"},
		"clusters":     {false, "{clusters: {values: {v: '{{metadata.labels.env}}'}}}", "{{nameNormalized}} {{values.v}}", "dev dev; prod-eu prod; in-cluster {{metadata.labels.env}}"},
		"by label":     {true, "{clusters: {selector: {matchLabels: {env: prod, argocd.argoproj.io/secret-type: cluster}}}}", "{{ .server }} {{ .metadata.annotations.a }}", "https://eu.example.com b"},
		"flat list":    {true, "{clusters: {flatList: true}}", "{{ range .clusters }}{{ .name }} {{ end }}", "Dev Prod_EU in-cluster "},
		"matrix":       {false, "{matrix: {generators: [" + two + ", {list: {elements: [{w: '{{k}}!'}]}}]}}", "{{v}}{{w}}", "1a!; 2b!"},
		"first wins":   {true, "{matrix: {generators: [" + sites + ", {list: {elements: [{site: x, db: {size: 1, more: z}}]}}]}}", "{{ .site }} {{ .db.size }} {{ .db.more }}", "east 1e+07 z"},
		"elementsYaml": {true, "{matrix: {generators: [" + sites + ", {list: {elementsYaml: '{{ toJson .shards }}'}}]}}", "{{ .site }}{{ .id }}", "east1; east2"},
		"values of both": {
			true, "{matrix: {generators: [{list: {elements: [{e: dev}]}}, {clusters: {selector: {matchLabels: {env: '{{ .e }}'}}, values: {a: '{{ .e }}', b: '{{ .name }}'}}}]}}",
			"{{ .values.a }} {{ .values.b }}", "dev Dev",
		},
		"merge":      {false, "{merge: {mergeKeys: [k], generators: [" + two + ", {list: {elements: [{k: b, v: '3'}, {k: c}]}}]}}", "{{k}}{{v}}", "a1; b3"},
		"deep merge": {true, "{merge: {mergeKeys: [site], generators: [" + sites + ", {list: {elements: [{site: east, db: {size: 0}}]}}]}}", "{{ .db.size }} {{ .db.zones }}", "0 [a]"},
		"nested": {
			false, "{matrix: {generators: [{list: {elements: [{want: b}]}}, {merge: {mergeKeys: [k], generators: [" +
				"{list: {elements: [{k: a}, {k: b}]}, selector: {matchLabels: {k: '{{want}}'}}}, " + two + "]}}]}}", "{{k}}{{v}}", "b2",
		},
		"offline": {
			false, "{merge: {mergeKeys: [k], generators: [" + two + ", {plugin: {}}]}}, " + two, "{{k}}",
			"a; b; spec.generators[0].merge.generators[1].plugin was not fully expanded: its parameters come from a plugin's service",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := probe(t, inputs(), c.goTemplate, c.generator, c.text); err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestUnknownClusters(t *testing.T) {
	got, err := probe(t, Inputs{}, false, "{clusters: {}}, {clusters: {selector: {matchLabels: {a: b}}}}", "{{name}}")
	if parts := strings.Split(got, "; "); err != nil || len(parts) != 3 || parts[0] != "in-cluster" || !strings.Contains(parts[2], "matches none") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestErrors(t *testing.T) {
	const one = "{list: {elements: [{k: a}]}}"
	many := "{list: {elements: [" + strings.Repeat("{k: a},", 80) + "]}}"
	pair := func(a, b string) string { return "{matrix: {generators: [" + a + ", " + b + "]}}" }
	for _, c := range []struct {
		goTemplate            bool
		generator, text, want string
	}{
		{false, "{list: {elements: [{k: 1}]}}", "", "spec.generators[0].list.elements[0]: k must be a string"},
		{false, "{git: {files: [{path: other/broken.yaml}]}}", "", "other/broken.yaml:2: mapping values"},
		{false, "{git: {files: [{path: other/text.yaml}]}}", "", "other/text.yaml: the file is neither"},
		{false, "{git: {files: [{path: ../x}]}}", "", "leaves the repository"},
		{false, "{git: {}}", "", "needs directories or files"},
		{false, "{matrix: {generators: [" + one + "]}}", "", "exactly two"},
		{false, pair(one, "{list: {elements: [{k: hunter2}]}}"), "", "different values for k"},
		{false, pair(one, pair(one, pair(one, one))), "", "nested only once"},
		{false, pair(many, many), "", "more than 5000 Applications"},
		{false, pair(many, pair(many, many)), "", "combinations"},
		{false, "{merge: {mergeKeys: [k], generators: [" + many + ", " + one + "]}}", "", "two sets of parameters with the same k"},
		{false, "{list: {}, selector: {matchExpressions: [{key: k, operator: Near}]}}", "", "spec.generators[0].selector"},
		{false, one, "{{k}} {{ hunter2", "a {{ is not closed"},
		{true, one, `hunter2 {{ env "HOME" }}`, `spec.template.metadata.annotations.probe: function "env" not defined`},
		{true, one, `{{ fromYaml "hunter2" }}`, "not YAML of that shape"},
	} {
		_, err := probe(t, inputs(), c.goTemplate, c.generator, c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

const fullSet = `
metadata: {name: s, namespace: argocd}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements: [{name: a}]
        template: {metadata: {labels: {own: x}}, spec: {project: '', source: {path: own, helm: {valueFiles: [own.yaml]}}}}
  template:
    metadata: {name: '{{ .name }}', namespace: other, labels: {'is-{{ .name }}': b}}
    spec:
      project: p
      source:
        path: base
        repoURL: r
        helm: {valueFiles: [base.yaml], valuesObject: {size: 3, gone: null, db: {a: 1}}}
      syncPolicy: {automated: {}, syncOptions: [A=true]}
  templatePatch: |
    metadata: {finalizers: [more]}
    spec:
      project: other
      source: {helm: {valuesObject: {name: {{ .name }} }}}
      syncPolicy: {automated: null, syncOptions: [B=true]}
`

func TestApplication(t *testing.T) {
	set := decode(t, fullSet)
	want := decode(t, `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: a, namespace: argocd, labels: {own: x, is-a: b}, finalizers: [more, resources-finalizer.argocd.argoproj.io]}
spec:
  project: p
  source: {path: own, repoURL: r, helm: {valueFiles: [own.yaml], valuesObject: {size: 3, name: a, db: {a: 1}}}}
  syncPolicy: {syncOptions: [B=true]}
`)
	got, err := Expand(set, Inputs{})
	if err != nil || len(got.Applications) != 1 || !object.Equal(got.Applications[0], want) {
		t.Fatalf("got %v, %v", object.YAML(got), err)
	}
	if !object.Equal(set, decode(t, fullSet)) {
		t.Error("the set was changed")
	}
	got, err = Expand(set.With(true, "spec", "syncPolicy", "preserveResourcesOnDeletion").With("{{ if false }}x{{ end }}\n", "spec", "templatePatch"), Inputs{})
	if err != nil || got.Applications[0].Get("metadata", "finalizers") != nil {
		t.Errorf("preserved: got %v, %v", got, err)
	}
	for patch, want := range map[string]string{
		"{{ .absent }}": `spec.templatePatch: map has no entry for key "absent"`,
		"spec: {source: {helm: {valuesObject: {db: {b: 2}}}}}": "cannot merge valuesObject.db",
		"spec: {source: {targetRevision: 1.2}}":                "put it in quotes",
		"- a":                                                  "not a YAML or JSON map",
		"metadata: {name: A_}":                                 "which Kubernetes refuses",
	} {
		if _, err := Expand(set.With(patch, "spec", "templatePatch"), Inputs{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", patch, err, want)
		}
	}
}

func TestDuplicateNamesSpareTheOthers(t *testing.T) {
	got, err := Expand(decode(t, "spec: {generators: [{list: {elements: [{k: a}, {k: b}, {k: a}]}}], template: {metadata: {name: '{{k}}'}}}"), Inputs{})
	if err == nil || !strings.Contains(err.Error(), "duplicate name a") || len(got.Applications) != 1 || got.Applications[0].Name() != "b" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFilePatternsMatchGit(t *testing.T) {
	files := testenv.Files{}
	for _, name := range []string{"c.json", "a/c.json", "a/b/c.json", "a/b/d/c.json", "a/.e/c.json", "a-b/c.yaml", "a/[x].json", "a/x.json", "a/{x}.json"} {
		files[name] = ""
	}
	repo := testenv.NewRepo(t, files)
	for _, pattern := range []string{
		"*.json", "**/c.json", "a/**/c.json", "a/*/c.json", "a/**", "a/*", "a/*/", "a/?", "a", "a/", "a*", "./a/b", "a//b/../c.json", ".", "c.json",
		"a/[x].json", "a/[!x].json", "a/[^x].json", "a/[a-d]/*", "a/[[:alpha:]].json", `a/\[x\].json`, "a/{x}.json", "a/{c,x}.json", "a/[x", "a?b/*", "absent/*",
	} {
		want := strings.Fields(repo.Git("ls-files", "--", pattern))
		if got, err := newTree(os.DirFS(repo.Dir)).files([]string{pattern}, nil); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", pattern, got, err, want)
		}
	}
}
