package kustomize

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// recorder is a repository that shows no symlinks, has no Open and notes the files that are read.
type recorder struct {
	fs.FS
	files fstest.MapFS
	read  map[string]bool
}

func newRepo(content files) recorder {
	r := recorder{files: fstest.MapFS{}, read: map[string]bool{}}
	for name, text := range content {
		r.files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return r
}

func (r recorder) Stat(name string) (fs.FileInfo, error)      { return r.files.Stat(name) }
func (r recorder) ReadDir(name string) ([]fs.DirEntry, error) { return r.files.ReadDir(name) }

func (r recorder) ReadFile(name string) ([]byte, error) {
	r.read[name] = true
	return r.files.ReadFile(name)
}

// The expected files were recorded from Argo CD 3.4.7.
func TestRecordedRenders(t *testing.T) {
	read := func(file string) []object.Object {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return decodeAll(t, text)
	}
	// Argo CD fills in namespaces after this stage.
	byName := func(objects []object.Object) map[string]any {
		out := map[string]any{}
		for _, o := range objects {
			out[o.Kind()+"/"+o.Name()] = map[string]any(o.With(nil, "metadata", "namespace"))
		}
		return out
	}
	found, _ := filepath.Glob("testdata/*/repo/apps/*.yaml")
	if len(found) == 0 {
		t.Fatal("no recordings")
	}
	for _, file := range found {
		repo := filepath.Dir(filepath.Dir(file))
		for _, written := range read(file) {
			a, err := app.FromObject(written)
			if err != nil {
				t.Fatal(err)
			}
			source := *a.Spec.Source
			in := Input{Repo: os.DirFS(repo), Dir: source.Path, Env: a.BuildEnv(source, a.Name, "")}
			if source.Kustomize != nil {
				in.Options = *source.Kustomize
			}
			got, err := Build(in)
			if err != nil {
				t.Fatal(err)
			}
			for _, change := range object.StrictChanges(byName(read(filepath.Join(repo, "../expected", a.Name+".yaml"))), byName(got.Objects)) {
				t.Errorf("%s: %s: got %v, want %v", a.Name, change.Path, change.New, change.Old)
			}
		}
	}
}

func TestErrorsNameThePlaceAndHoldNoContent(t *testing.T) {
	bomb := "a0: &a0 [hunter2]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {p: hunter2}\n"
	resource := func(text string) files { return files{top: "resources: [a.yaml]\n", "app/a.yaml": text} }
	with := func(kustomization string) files {
		return files{top: "resources: [a.yaml]\n" + kustomization, "app/a.yaml": secret, "app/bad.env": "A=hunter2\xff\n", "app/p.yaml": "hunter2: [\n", "app/text": "hunter2\n"}
	}
	patch := func(text string) files { return with("patches: [{target: {kind: Secret}, patch: '" + text + "'}]") }
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"missing file":    {files{top: "resources:\n- absent.yaml\n"}, top + ":2: absent.yaml: the path does not exist"},
		"leaves":          {files{top: "resources: [../../etc]\n"}, top + ":1: ../../etc: the path leaves the repository"},
		"absolute":        {files{top: "crds: [/.repository-0/app/kustomization.yaml]\n"}, "the path leaves the repository"},
		"unknown field":   {files{top: "\nresourcez: [hunter2]\n"}, top + ":2: a kustomization has no field resourcez"},
		"wrong type":      {files{top: "\nresources: hunter2\n"}, top + ":2: resources cannot be a YAML string"},
		"broken":          {files{top: "a: b\nc: d: hunter2\n"}, top + ":2: mapping values"},
		"in a base":       {files{top: "resources: [../b]\n", "b/kustomization.yaml": "\ncomponents: [c]\n", "b/c/x": ""}, "b/kustomization.yaml:2: b/c has no kustomization.yaml"},
		"credentials":     {files{top: "resources: ['https://me:hunter2@git.example.com/a/b.git?ref=hunter2']\n"}, "https://git.example.com/a/b.git: remote sources are not available"},
		"alias bomb":      {resource(configMap("a") + bomb), "app/a.yaml:11: YAML aliases expand to more than 4 MiB"},
		"long aliases":    {resource("a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a, *a]"), "app/a.yaml:2: YAML aliases expand"},
		"own anchor":      {resource(secret + "---\nx: &x {y: *x}\n"), "app/a.yaml:6: a YAML anchor holds an alias of itself"},
		"inline anchor":   {patch("x: &x {y: *x}"), top + ":2: a YAML anchor holds an alias of itself"},
		"plugin anchor":   {with("transformers: ['x: &x {y: *x}']"), top + ":2: a YAML anchor holds an alias of itself"},
		"syntax":          {resource(secret + "---\na: b\nc: d: e\n"), "app/a.yaml:7: mapping values"},
		"repeated key":    {resource(secret + "stringData: {}\n"), "app/a.yaml:5: mapping key \"stringData\" already defined"},
		"no name":         {resource("kind: Secret\nmetadata: {annotations: {a: hunter2}}\n"), "app/a.yaml: missing metadata.name"},
		"no kind":         {resource("p: hunter2\n"), "app/a.yaml: missing Resource metadata"},
		"text":            {resource("hunter2\n"), "app/a.yaml: "},
		"template":        {resource(secret + "x: {{ hunter2 }}\n"), "app/a.yaml: a map or list is used as a key"},
		"repeated object": {files{top: "resources: [a.yaml, b.yaml]\n", "app/a.yaml": secret, "app/b.yaml": secret}, "app/b.yaml: may not add resource with an already registered id: Secret"},
		"in a component": {
			files{top: "resources: [../b]\n", "b/kustomization.yaml": "components: [c]\n", "b/c/kustomization.yaml": "kind: Component\nreplicas: [{name: x, count: 1}]\n"},
			"b/c/kustomization.yaml: resource with name x does not match",
		},
		"literal":      {with("secretGenerator: [{name: g, literals: [a=hunter2, hunter2]}]"), top + ": a generator's literal is not of the form key=value"},
		"literal key":  {with("secretGenerator: [{name: g, literals: [a=hunter2, a=hunter2]}]"), "repeats the key"},
		"env file":     {with("secretGenerator: [{name: g, envs: [bad.env]}]"), top + ": a generator's env file"},
		"generated":    {with("secretGenerator: [{name: s, literals: [a=hunter2]}]"), top + ": the generated Secret s exists"},
		"no base":      {with("secretGenerator: [{name: g, behavior: merge, literals: [a=hunter2]}]"), top + ": the generated Secret g does not exist"},
		"no patch":     {patch("hunter2"), "unable to parse SM or JSON patch"},
		"patch file":   {with("patches: [{path: p.yaml}]"), "app/p.yaml:1: "},
		"old patch":    {with("patchesStrategicMerge: [text]"), top + ": "},
		"old inline":   {with("patchesStrategicMerge: ['{a: hunter2}']"), top + ":2: missing Resource metadata"},
		"old JSON":     {with("patchesJson6902: [{target: {name: s}, patch: 'hunter2'}]"), top + ": "},
		"no target":    {with("patches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: x}, data: {a: hunter2}}'}]"), "no resource matches strategic merge patch"},
		"no selector":  {with("patches: [{patch: '- {op: add, path: /a, value: hunter2}'}]"), "must specify a target"},
		"failed test":  {patch("- {op: test, path: /stringData/p, value: hunter2x}"), "testing value /stringData/p failed"},
		"missing path": {patch("- {op: replace, path: /a/b, value: hunter2}"), "/a/b"},
		"wrong kind":   {patch("{kind: Secret, metadata: {name: s}, stringData: [hunter2]}"), top + ": "},
		"replacement":  {with("replacements: [{source: {kind: Secret, fieldPath: stringData.p, options: {delimiter: x, index: 5}}, targets: [{select: {kind: Secret}}]}]"), "out of bounds"},
		"schema":       {with("openapi: {path: text}\nnamespace: n1\npatches: [{patch: '{apiVersion: v1, kind: Secret, metadata: {name: s}}'}]"), top + ": "},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Build(Input{Repo: newRepo(c.files), Dir: "app"})
			if err == nil {
				t.Fatal("no error")
			}
			t.Log(err)
			if text := err.Error(); !strings.Contains(text, c.want) || strings.Contains(text, "hunter2") || strings.Contains(text, "\n") {
				t.Errorf("want %q, on one line and without content", c.want)
			}
		})
	}
}

func TestRemoteSpellings(t *testing.T) {
	for entry, want := range map[string]string{
		"https://git.example.com/a/b//c/d?ref=v1&timeout=9": "https://git.example.com/a/b v1 c/d",
		"https://git.example.com/a/b/c/d?version=v1":        "https://git.example.com/a/b v1 c/d",
		"git::https://git.example.com/a/b/c.git/d":          "https://git.example.com/a/b/c.git  d",
		"https://git.example.com/o/p/_git/r/d":              "https://git.example.com/o/p/_git/r  d",
		"ssh://git@git.example.com:22/a/b.git//d":           "ssh://git@git.example.com:22/a/b.git  d",
		"git@git.example.com:a/b/d?ref=x/y":                 "git@git.example.com:a/b x/y d",
		"github.com/a/b/d":                                  "https://github.com/a/b  d",
		"GitHub.com:a/b":                                    "https://github.com/a/b  .",
		"ssh://git@github.com/a/b":                          "git@github.com:a/b  .",
		"file:///srv/a/b/c":                                 "file:///srv/a/b/c  .",
		"git.example.com/a/b":                               "",
		"../a//b":                                           "",
		"https://git.example.com/a":                         "",
		"https://git.example.com/a/b//../c":                 "",
	} {
		got := ""
		if r, ok := parseRemote(entry); ok {
			got = r.url + " " + r.ref + " " + r.dir
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}

func TestPluginsAndSOPSAreReported(t *testing.T) {
	got, err := Build(Input{Dir: "app", Repo: newRepo(files{
		top:          "resources: [a.yaml]\ngenerators: [g.yaml]\ntransformers: ['{apiVersion: example.com/v1, kind: Fn, metadata: {name: f}}']\n",
		"app/a.yaml": configMap("a") + "sops: {mac: 'ENC[AES256_GCM,data:x]'}\n",
		"app/g.yaml": "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: g}\nfiles: [s.yaml]\n", "app/s.yaml": "",
	})})
	want := []string{
		"app/a.yaml is encrypted with SOPS",
		top + " decrypts SOPS files with ksops g, which was left out",
		top + " runs the plugin Fn f, which was left out",
	}
	if err != nil || len(got.Objects) != 1 || !slices.Equal(got.Encrypted, want) || !slices.Contains(got.Files, "app/s.yaml") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestReachReadsWhatBuildReads(t *testing.T) {
	used := join(chartAt("base/charts/echo"), files{
		top:                       "resources: ['https://git.example.com/a/b//c', ../base]\nconfigMapGenerator: [{name: g, files: [f]}]\ntransformers: [../t]\n",
		"app/f":                   "",
		"app/p.yaml":              "- {op: add, path: /x, value: 1}",
		"t/kustomization.yaml":    "resources: [t.yaml]\n",
		"t/t.yaml":                "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\ntarget: {name: a}\npath: p.yaml\n",
		"base/kustomization.yaml": "helmCharts: [{name: echo}, {name: far, repo: 'oci://charts.example.com', valuesFile: v.yaml}]\n",
		"base/v.yaml":             "",
		"part/kustomization.yml":  "kind: Component\nresources: [a.yaml]\n",
		"part/a.yaml":             configMap("a"),
	})
	repo := newRepo(join(used, files{"app/unused.yaml": ""}))
	in := Input{
		Repo: repo, Dir: "app", Options: app.Kustomize{Components: []string{"../part"}},
		Git: func(_, _ string) (fs.FS, error) {
			return newRepo(files{"c/kustomization.yaml": "resources: []\n"}), nil
		},
		Helm: func(c Chart) ([]byte, error) {
			if c.Files != nil {
				readAll(c.Files, c.Dir, 0)
			}
			return nil, nil
		},
	}
	built, err := Build(in)
	if want := object.SortedKeys(used); err != nil || !slices.Equal(built.Files, want) {
		t.Errorf("Build read %v, want %v: %v", built.Files, want, err)
	}
	clear(repo.read)
	in.Git = func(_, _ string) (fs.FS, error) { t.Error("Reach called Git"); return nil, fs.ErrNotExist }
	Reach(in)
	if got := object.SortedKeys(repo.read); !slices.Equal(got, built.Files) {
		t.Errorf("Reach read %v, want %v", got, built.Files)
	}
	if got := Find(repo, "part") + "," + Find(repo, "base/charts"); got != "part/kustomization.yml," {
		t.Errorf("Find gave %s", got)
	}
}

func TestSchemaDoesNotOutliveItsBuild(t *testing.T) {
	const thing = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: t}\nlist: [{name: %s}]\n"
	const schema = `{"definitions": {"Thing": {"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Thing"}],
		"properties": {"list": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`
	for _, c := range []struct {
		field string
		items int
	}{{"", 1}, {"openapi: {path: s.json}", 2}, {"", 1}} {
		got, err := Build(Input{Dir: "app", Repo: newRepo(files{
			top: "resources: [a.yaml]\npatches: [{path: b.yaml}]\n" + c.field, "app/s.json": schema,
			"app/a.yaml": fmt.Sprintf(thing, "a"), "app/b.yaml": fmt.Sprintf(thing, "b"),
		})})
		if err != nil || len(got.Objects[0].List("list")) != c.items {
			t.Errorf("with %q: got %v, %v", c.field, got.Objects, err)
		}
	}
}

func BenchmarkBuild(b *testing.B) {
	in := Input{Dir: "app", Repo: newRepo(files{
		top:                       "resources: [../base]\nnamespace: db\ncommonLabels: {a: b}\npatches: [{path: p.yaml}]\n",
		"app/p.yaml":              statefulSet,
		"base/kustomization.yaml": "resources: [all.yaml]\n", "base/all.yaml": statefulSet + "---\n" + configMap("a"),
	})}
	for b.Loop() {
		if _, err := Build(in); err != nil {
			b.Fatal(err)
		}
	}
}
