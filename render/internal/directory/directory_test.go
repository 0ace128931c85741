package directory

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

func readObjects(t *testing.T, file string) []object.Object {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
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

// byKey leaves out namespaces, which Argo CD fills in after this stage.
func byKey(objects []object.Object) map[string]any {
	out := map[string]any{}
	for _, list := range objects {
		for _, o := range list.Flatten() {
			o = o.With(nil, "metadata", "namespace")
			out[o.Key().String()] = map[string]any(o)
		}
	}
	return out
}

// The expected files were recorded from Argo CD 3.4.7.
func TestRecordedRenders(t *testing.T) {
	files, _ := filepath.Glob("testdata/*/repo/apps/*.yaml")
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	for _, file := range files {
		repo := filepath.Dir(filepath.Dir(file))
		for _, written := range readObjects(t, file) {
			t.Run(written.Name(), func(t *testing.T) {
				a, err := app.FromObject(written)
				if err != nil {
					t.Fatal(err)
				}
				source, opts := *a.Spec.Source, app.Directory{}
				if source.Directory != nil {
					opts = *source.Directory
				}
				manifests, err := Build(os.DirFS(repo), source.Path, opts, a.BuildEnv(source, a.Name, ""))
				if err != nil {
					t.Fatal(err)
				}
				var got []object.Object
				for _, m := range manifests {
					got = append(got, m.Object)
				}
				want := readObjects(t, filepath.Join(repo, "../expected", a.Name+".yaml"))
				for _, change := range object.StrictChanges(byKey(want), byKey(got)) {
					t.Errorf("%s: got %v, want %v", change.Path, change.New, change.Old)
				}
			})
		}
	}
}

func configMap(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}` + "\n"
}

func utf16(text string) string {
	out := "\xff\xfe"
	for _, c := range text {
		out += string(c) + "\x00"
	}
	return out
}

func TestBuild(t *testing.T) {
	const yamlMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
	const named = "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: %s}}"
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		opts  app.Directory
		want  string
	}{
		"lines":                {files: files{"d/a.yaml": "# top\n---\n" + yamlMap + "---\n---\n" + configMap("b")}, want: "a@d/a.yaml:3 b@d/a.yaml:9"},
		"JSON stream":          {files: files{"d/a.yaml": configMap("a") + configMap("b")}, want: "a@d/a.yaml:1 b@d/a.yaml:2"},
		"encodings":            {files: files{"d/a.yaml": utf16(yamlMap), "d/b.json": "\ufeff" + configMap("b"), "d/c.yml": "# caf\xe9\n" + yamlMap}, want: "a@d/a.yaml:1 b@d/b.json:1 a@d/c.yml:1"},
		"not manifests":        {files: files{"d/a.yaml": "- a\n", "d/b.yaml": "size: 1\n", "d/c.yaml": "a: [\n", "d/d.yaml": ""}},
		"symlinks":             {files: files{"x/a.txt": yamlMap, "d/a.yaml": "-> ../x/a.txt", "d/b.yaml": "-> gone", "d/c.yaml": "-> ../x"}, opts: app.Directory{Recurse: true}, want: "a@d/a.yaml:1"},
		"malformed include":    {files: files{"d/a.yaml": yamlMap}, opts: app.Directory{Include: "[a"}},
		"no folder":            {want: "d: the path does not exist"},
		"broken manifest":      {files: files{"d/a.yaml": yamlMap + "data: a: b\n"}, want: "d/a.yaml:5: mapping values are not allowed in this context"},
		"later document":       {files: files{"d/a.yaml": yamlMap + "---\npassword: x\n"}, want: "d/a.yaml:6: the object has no kind"},
		"text after separator": {files: files{"d/a.yaml": yamlMap + "--- x\n"}, want: "d/a.yaml:5: only a comment may follow --- on its line"},
		"other JSON":           {files: files{"d/a.json": `{"name": "x"}`}, want: "d/a.json:1: the object has no kind"},
		"JSON list":            {files: files{"d/a.json": `[]`}, want: "d/a.json:1: a .json file must hold one object"},
		"two JSON objects":     {files: files{"d/a.json": configMap("a") + configMap("b")}, want: "d/a.json:2: a .json file may hold only one object"},
		"broken JSON":          {files: files{"d/a.json": "{\n\"a\": secret}"}, want: "d/a.json:2: not valid JSON"},
		"too large":            {files: files{"d/a.yaml": strings.Repeat("#", maxBytes+1)}, want: "d: the manifests exceed Argo CD's limit of 10 MB for a folder"},
		"import order": {
			files: files{
				"d/sub/a.jsonnet": "[" + fmt.Sprintf(named, "(import 'near') + (import 'lib') + (import 'app') + std.extVar('x')") + ", null]",
				"d/sub/near":      "'1'",
				"two/near":        "'wrong'",
				"two/lib":         "'2'",
				"one/lib":         "'wrong'",
				"d/app":           "'3'",
				"d/not.libsonnet": "error 'not evaluated'",
			},
			opts: app.Directory{Recurse: true, Jsonnet: app.Jsonnet{Libs: []string{"one", "/two"}, ExtVars: []app.JsonnetVar{{Name: "x", Value: "$N"}}}},
			want: "1234@d/sub/a.jsonnet:0",
		},
		"import outside":  {files: files{"d/a.jsonnet": "\nimportstr '../../x'"}, want: "d/a.jsonnet:2: cannot import ../../x: it is not in the repository"},
		"library outside": {files: files{"d/a.jsonnet": "[]"}, opts: app.Directory{Jsonnet: app.Jsonnet{Libs: []string{".."}}}, want: "the Jsonnet library path .. leaves the repository"},
		"Jsonnet error":   {files: files{"d/a.jsonnet": "import 'b.libsonnet'", "d/b.libsonnet": "\n\nerror 'secret'"}, want: "d/b.libsonnet:3: the Jsonnet program fails here"},
		"Jsonnet syntax":  {files: files{"d/a.jsonnet": "{\na: 1 'secret'}"}, want: "d/a.jsonnet:2: not valid Jsonnet"},
		"missing extVar":  {files: files{"d/a.jsonnet": "std.extVar('x')"}, want: "d/a.jsonnet:1: Undefined external variable: x"},
		"Jsonnet scalar":  {files: files{"d/a.jsonnet": "'secret'"}, want: "d/a.jsonnet: the result is neither an object nor a list of objects"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := fstest.MapFS{}
			for name, text := range c.files {
				repo[name] = &fstest.MapFile{Data: []byte(text)}
				if target, ok := strings.CutPrefix(text, "-> "); ok {
					repo[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
				}
			}
			manifests, err := Build(repo, "d", c.opts, app.Env{"N": "4"})
			var got []string
			for _, m := range manifests {
				got = append(got, fmt.Sprintf("%s@%s:%d", m.Object.Name(), m.File, m.Line))
			}
			if err != nil {
				got = append(got, err.Error())
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
