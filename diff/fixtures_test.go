package diff_test

import (
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

var (
	//go:embed testdata/crd.yaml
	crdYAML string
	//go:embed testdata/objects.yaml
	objectsYAML string

	storeCRD = parse(crdYAML)
	samples  = sync.OnceValue(func() []object.Object { return parseAll(objectsYAML) })
	cache    = diff.NewCache()
)

func parseAll(text string) []object.Object {
	var out []object.Object
	for _, document := range object.Documents([]byte(text)) {
		o, err := document.Decode()
		if err != nil {
			panic(err)
		}
		if o != nil {
			out = append(out, o.Flatten()...)
		}
	}
	return out
}

func parse(text string) object.Object { return parseAll(text)[0] }

// sample returns the test object of a kind, with edits.
func sample(kind string, edits ...string) object.Object {
	if kind == "CRD" {
		return edit(storeCRD, edits...)
	}
	return edit(samples()[slices.IndexFunc(samples(), func(o object.Object) bool { return o.Kind() == kind })], edits...)
}

// edit applies edits of the form "a/b/0 = yaml", or "a/b" for a removal. "~" leads to the first container.
func edit(o object.Object, edits ...string) object.Object {
	for _, text := range edits {
		where, value, set := strings.Cut(text, " = ")
		var path object.Path
		for key := range strings.SplitSeq(strings.Replace(where, "~/", "spec/template/spec/containers/0/", 1), "/") {
			if i, err := strconv.Atoi(key); err == nil {
				path = path.Index(i)
			} else {
				path = path.Child(strings.ReplaceAll(key, "~1", "/"))
			}
		}
		if set {
			o = object.With(map[string]any(o), path, parse("v: " + value)["v"]).(map[string]any)
		} else {
			o = object.Without(map[string]any(o), path).(map[string]any)
		}
	}
	return o
}

// modes holds an Application for each way of comparing.
var modes = []struct{ name, application string }{
	{diff.ThreeWay, `{}`},
	{diff.StructuredMerge, `spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}`},
	{diff.ServerSide, `metadata: {annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=true}}`},
}

func newApp(t testing.TB, application string, edits ...string) *diff.App {
	t.Helper()
	return newAppWith(t, diff.Settings{}, cache.Schemas([]object.Object{storeCRD}), application, edits...)
}

func newAppWith(t testing.TB, s diff.Settings, schemas *diff.Schemas, application string, edits ...string) *diff.App {
	t.Helper()
	parsed, err := app.FromObject(edit(edit(parse(application), edits...), "spec/destination/namespace = default"))
	if err != nil {
		t.Fatal(err)
	}
	a, err := diff.NewApp(&parsed, "shop", s, schemas)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func mustSync(t testing.TB, a *diff.App, target, live object.Object) object.Object {
	t.Helper()
	out := a.Sync(target, live)
	if out.Stored == nil {
		t.Fatalf("%s is not stored: %v, %v", target.Key(), out.Refusals, out.Err)
	}
	return out.Stored
}

func status(c diff.Comparison) string {
	switch {
	case c.Err != nil:
		return "Unknown"
	case c.OutOfSync:
		return "Out"
	}
	return "Synced"
}

func paths(changes []object.Change) string {
	var out []string
	for _, change := range changes {
		out = append(out, change.Path.String())
	}
	return strings.Join(out, " ")
}

var podPrefix = regexp.MustCompile(`spec\.template\.spec\.containers\[name=\w+\]`)

func refusals(list []diff.Refusal) string {
	var out []string
	for _, r := range list {
		out = append(out, r.Reason+":"+podPrefix.ReplaceAllString(r.Field.String(), "~"))
	}
	return strings.Join(out, " ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
