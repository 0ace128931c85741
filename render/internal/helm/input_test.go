package helm

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// byHelmAlone renders with none of the shortcuts.
func byHelmAlone(r *Release, values map[string]any) ([]lab.Doc, error) {
	c := clone(r.chart.helm)
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return nil, err
	}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, chartutil.ReleaseOptions{Name: "r", Namespace: "default", Revision: 1, IsInstall: true}, r.caps, true)
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(c, top)
	if err != nil {
		return nil, err
	}
	return r.collect(c, files)
}

// experimentsAgree makes random edits, and compares each experiment with what Helm gives for the same values.
func experimentsAgree(t *testing.T, r *Release, rounds int, focused bool) {
	t.Helper()
	r.budget.Left = 1 << 20
	random := rand.New(rand.NewPCG(7, 7))
	var paths []object.Path
	for _, l := range leavesOf(r.effective(), nil) {
		for path := l.path; len(path) > 0; path = path.Parent() {
			paths = append(paths, path, path.Parent().Child("novel"))
		}
	}
	if focused {
		var queries []rendered.Query
		for _, doc := range r.plain {
			queries = append(queries, rendered.Query{Key: doc.Key})
		}
		defer r.focusOn(queries)()
		if r.focus == nil {
			t.Fatal("the chart is not focused on")
		}
	}
	for range rounds {
		var edits []leaf
		for range 1 + random.IntN(2) {
			path := paths[random.IntN(len(paths))]
			parent, _ := object.At(r.effective(), path.Parent())
			if _, inList := parent.([]any); inList != path[len(path)-1].Item || len(edits) > 0 && edits[0].path[0] == path[0] {
				continue
			}
			values := []any{nil, nil, "text", false, true, 3.0, []any{"item", nil}, map[string]any{}, map[string]any{"size": 9.0, "empty": nil}}
			choice := random.IntN(len(values))
			edits = append(edits, leaf{path: path, value: values[choice], unset: choice == 0})
		}
		want, err := byHelmAlone(r, r.with(edits))
		got, ok := r.experiment(edits, nil)
		// A template that is not run cannot fail.
		if ok != (err == nil) && !focused || err == nil && lab.Compare(want, got).Any() {
			t.Fatalf("with %+v: Helm's error is %v, and the experiment differs by %+v", edits, err, lab.Compare(want, got).Moves)
		}
	}
}

func printing(name, expression string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {{ dict \"value\" (%s) | toJson }}}\n", name, expression)
}

func TestExperimentsAgreeWithHelm(t *testing.T) {
	const own = "{a: {size: 2, added: x}, list: [{name: p}], gone: null, b: {empty: null}, global: {region: eu}, db: {size: 5}}"
	alone := map[string]string{
		"values.yaml":            "{a: {size: 1, deep: {k: v}, empty: null}, b: {text: '{{ .Values.a.size }}', empty: x}, list: [1, 2], gone: {k: v}, nothing: null, global: {zone: {n: 1}}}",
		"templates/_helpers.tpl": `{{ define "size" }}{{ required "a size is needed" .Values.a.size }}{{ end }}`,
		"templates/z-first.yaml": `{{ $_ := set .Values "derived" .Values.list }}{{ $_ := set . "Note" .Values.gone }}`,
	}
	for i, expression := range []string{
		".Values.a", ".Values.b", ".Values.list", ".Values.gone", ".Values.nothing", ".Values.global", ".Values.db", ".Values.derived", ".Note",
		`include "size" .`, "tpl .Values.b.text .", `lookup "v1" "Secret" "a" "b"`, ".Template.Name", `hasKey .Values "nothing"`,
	} {
		alone[fmt.Sprintf("templates/t%d.yaml", i)] = printing(fmt.Sprint("t", i), expression)
	}
	nested := maps.Clone(alone)
	nested["Chart.yaml"] = "{apiVersion: v2, name: c, version: 1.0.0, dependencies: [{name: sub, version: 1.0.0, alias: db, condition: db.enabled}, {name: sub, version: 1.0.0, tags: [extra]}]}"
	nested["values.yaml"] = strings.Replace(alone["values.yaml"], "{a:", "{tags: {extra: true}, db: {enabled: true}, a:", 1)
	nested["charts/sub/Chart.yaml"] = "{apiVersion: v2, name: sub, version: 1.0.0}"
	nested["charts/sub/values.yaml"] = "{size: 1, deep: {k: v, empty: null}, global: {zone: {m: 2}}}"
	nested["charts/sub/templates/all.yaml"] = printing("{{ .Chart.Name }}", ".Values")
	importing := maps.Clone(nested)
	importing["Chart.yaml"] = strings.Replace(nested["Chart.yaml"], "alias: db,", "alias: db, import-values: [{child: deep, parent: b}],", 1)

	for name, files := range map[string]map[string]string{"alone": alone, "nested": nested, "importing": importing} {
		for _, focused := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " focused ", focused), func(t *testing.T) { experimentsAgree(t, steadyRelease(t, files, own), 300, focused) })
		}
	}
}

func TestExperimentsAgreeWithHelmOnPerconaCharts(t *testing.T) {
	clone := testenv.PerconaCharts(t)
	for _, name := range []string{"psmdb-db-1.22.0", "psmdb-db-1.16.1", "pg-db-2.7.0"} {
		chart := name[:strings.LastIndex(name, "-")]
		archive := testenv.Run(t, clone, "", "git", "archive", "--format=tgz", "--prefix="+chart+"/", "refs/tags/"+name+":charts/"+chart)
		cache := &Cache{}
		c, err := cache.Archive([]byte(archive))
		if err != nil {
			t.Fatal(err)
		}
		r, err := cache.NewRelease(c, Options{Name: "r", KubeVersion: "1.34.0"}, nil, &lab.Budget{Tick: func() {}})
		if err == nil {
			_, err = r.Steady()
		}
		if err != nil {
			t.Fatal(err)
		}
		experimentsAgree(t, r, 100, false)
	}
}
