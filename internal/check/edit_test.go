package check_test

import (
	"cmp"
	"context"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render"
)

// oneTree gives the same files for every repository.
type oneTree fstest.MapFS

func (o oneTree) Tree(context.Context, string, string) (rendered.Tree, error) {
	return rendered.Tree{Files: fstest.MapFS(o)}, nil
}
func (oneTree) Chart(context.Context, string, string, string) ([]byte, error) {
	return nil, fs.ErrNotExist
}
func (oneTree) URL(context.Context, string) ([]byte, error) { return nil, fs.ErrNotExist }

func TestEditsFindTheirFile(t *testing.T) {
	const application = "kind: ConfigMap\n---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec:\n" +
		"  destination: {namespace: a}\n  source:\n    repoURL: https://git.example.com/a\n"
	at := func(role rendered.Role, keys ...string) rendered.Cause {
		return rendered.Cause{Role: role, Path: object.Field(keys...)}
	}
	size := rendered.Edit{Op: rendered.Set, At: at(rendered.UnsetValue, "size"), Value: 3}
	engine := render.NewEngine(check.DefaultRenderTime, check.DefaultRenderMemory)
	defer engine.Close()
	for _, c := range []struct {
		name, chart, helm string
		edit              rendered.Edit
		// added is what the edit puts at the end of file, or its error where there is no file.
		file, added string
	}{
		{"the last file of its own", "", "    helm: {valueFiles: [/own.yaml, /shared.yaml]}\n", size, "own.yaml", "size: 3\n"},
		{"new inline values", "", "    helm:\n      valueFiles: [/shared.yaml]\n", size, "app.yaml", "      valuesObject:\n        size: 3\n"},
		{"inline text", "", "    helm:\n      values: |\n        a: 1\n", size, "app.yaml", "        size: 3\n"},
		{"a wrapper", "wrapper", "", size, "wrapper/values.yaml", "size: 3\n"},
		{"a default list is kept", "", "    helm: {valueFiles: [/own.yaml]}\n",
			rendered.Edit{Op: rendered.Append, At: at(rendered.DefaultValue, "list"), Value: "b"}, "own.yaml", "list:\n  - a\n  - b\n"},
		{"the Application", "", "", rendered.Edit{Op: rendered.Append, At: at(rendered.Application, "spec", "syncPolicy", "syncOptions"), Value: "A=b"},
			"app.yaml", "  syncPolicy:\n    syncOptions:\n      - A=b\n"},
		{"a password", "", "", rendered.Edit{Op: rendered.Set, At: at(rendered.UnsetValue, "password"), Value: "made-up"}, "", "is a secret"},
		{"a protection", "", "", rendered.Edit{Op: rendered.Remove, At: rendered.Cause{Role: rendered.UserValue, Path: object.Field("tls"), File: "own.yaml", Line: 1}}, "", "security setting"},
		{"another repository", "", "", rendered.Edit{Op: rendered.Remove, At: rendered.Cause{Role: rendered.UserValue, Path: object.Field("a"), File: "shared.yaml", Repo: "other", Line: 1}}, "", "not written in a file of this repository"},
	} {
		t.Run(c.name, func(t *testing.T) {
			tree := oneTree{}
			for name, text := range map[string]string{
				"app.yaml": application + "    path: " + cmp.Or(c.chart, "chart") + "\n" + c.helm, "own.yaml": "tls: {issuer: a}\n", "shared.yaml": "a: 1\n",
				"chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n", "chart/values.yaml": "list: [a]\n",
				"wrapper/Chart.yaml": "apiVersion: v2\nname: wrapper\nversion: 1.0.0\n", "wrapper/values.yaml": "a: 1\n",
				"wrapper/charts/inner/Chart.yaml": "apiVersion: v2\nname: inner\nversion: 1.0.0\n",
			} {
				tree[name] = &fstest.MapFile{Data: []byte(text)}
			}
			found, err := engine.Discover(t.Context(), tree, "app.yaml", nil)
			if err != nil || len(found.Apps) != 1 {
				t.Fatalf("found %+v, %v", found, err)
			}
			got, err := engine.Edit(t.Context(), tree, rendered.Request{App: found.Apps[0], Instance: "a"}, []rendered.Edit{c.edit}, []string{"shared.yaml"})
			if c.file == "" {
				if err == nil || !strings.Contains(err.Error(), c.added) {
					t.Fatalf("got %v, want %q", err, c.added)
				}
			} else if err != nil || len(got) != 1 || got[0].File != c.file || string(got[0].After) != string(got[0].Before)+c.added {
				t.Fatalf("got %s, %v", got, err)
			}
		})
	}
}
