package check_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
)

// eachSeed runs a property for the first few seeds, or for as many as DRIFTLENS_SEEDS says.
func eachSeed(t *testing.T, few int, property func(*testing.T, *rand.Rand)) {
	more, _ := strconv.Atoi(os.Getenv("DRIFTLENS_SEEDS"))
	for seed := range cmp.Or(more, few) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			property(t, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}

func pick[T any](random *rand.Rand, list ...T) T { return list[random.IntN(len(list))] }

// flow is one way from values to a field. In its text, A, B and C stand for values of the kinds that the letters of
// kinds give: text, a number, a switch, or a map.
type flow struct{ kinds, text string }

var flows = []flow{
	{"t", `{{ A | quote }}`},
	{"t", `{{ A | upper | b64enc | quote }}`},
	{"t", `{{ A | sha256sum | trunc 12 | quote }}`},
	{"t", `{{ include "wrap" (dict "v" A) | quote }}`},
	{"t", `{{ $v := A }}{{ with $v }}{{ quote . }}{{ end }}`},
	{"t", `{{ tpl "x{{ A }}" $ | quote }}`},
	{"tt", `{{ printf "%s:%s" A B | quote }}`},
	{"tt", `{{ A | default B | quote }}`},
	{"tn", `{{ printf "%s-%d" A (int B) | quote }}`},
	{"n", `{{ mul A 3 | quote }}`},
	{"n", `"{{ range until (int A) }}x{{ end }}"`},
	{"s", `{{ ternary "up" "down" A }}`},
	{"stt", `{{ if A }}{{ quote B }}{{ else }}{{ quote C }}{{ end }}`},
	{"sst", `{{ if or A B }}{{ quote C }}{{ else }}none{{ end }}`},
	{"ss", `{{ and A B | quote }}`},
	{"m", `{{ toYaml A | quote }}`},
	{"m", `"{{ range $k, $v := A }}{{ $k }}={{ $v }};{{ end }}"`},
	{"mt", `{{ set (deepCopy A) "more" B | toJson | sha256sum | quote }}`},
}

// generated is a chart with a subchart, and two sets of values for it.
type generated struct {
	random     *rand.Rand
	chart      files
	defaults   map[string]any
	base, head map[string]any
	// paths holds the path of every value by its text, and shared the expressions that all templates may use.
	paths  map[string]object.Path
	shared map[string]string
}

func generate(random *rand.Rand) *generated {
	g := &generated{random: random, defaults: map[string]any{}, base: map[string]any{}, head: map[string]any{},
		paths: map[string]object.Path{}, shared: map[string]string{}}
	g.chart = files{
		"c/Chart.yaml":             "apiVersion: v2\nname: c\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0, condition: sub.enabled}]\n",
		"c/charts/sub/Chart.yaml":  "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"c/templates/_helpers.tpl": `{{ define "wrap" }}({{ .v }}){{ end }}`,
	}
	for _, kind := range "tnsm" {
		g.shared[string(kind)] = g.value(kind, nil, object.Field("global"))
	}
	for i := range 4 {
		g.chart[fmt.Sprintf("c/templates/m%d.yaml", i)] = g.template(fmt.Sprint("m", i), nil)
	}
	g.chart["c/charts/sub/templates/s.yaml"] = g.template("s", object.Field("sub"))
	g.chart["c/templates/gated.yaml"] = "{{ if " + g.value('s', nil, object.Field("extra")) + " }}\n" + g.template("gated", nil) + "{{ end }}\n"
	g.chart["c/templates/sum.yaml"] = settings("sum", `{{ include (print $.Template.BasePath "/m0.yaml") . | sha256sum | quote }}`)
	g.set(object.Field("sub", "enabled"), true, random.IntN(4) > 0, true)
	g.chart["c/values.yaml"] = object.YAML(g.defaults)
	return g
}

func (g *generated) template(name string, scope object.Path) string {
	text := settings(name, "fixed")
	for i := range 6 {
		f := pick(g.random, flows...)
		var pairs []string
		for j, kind := range f.kinds {
			expression := g.shared[string(kind)]
			if g.random.IntN(6) > 0 {
				expression = g.value(kind, scope, object.Field(pick(g.random, "app", "store", "net"), pick(g.random, "main", "spare")))
			}
			pairs = append(pairs, string(rune('A'+j)), expression)
		}
		text += fmt.Sprintf("  f%d: %s\n", i, strings.NewReplacer(pairs...).Replace(f.text))
	}
	return text
}

// value adds a value that the change may set, alter, take out or leave alone, and returns the expression that reads it.
func (g *generated) value(kind rune, scope, parent object.Path) string {
	n := len(g.paths)
	path := parent.Child(fmt.Sprint("v", n))
	add := func(path object.Path, standard, one, two any) {
		sides := pick(g.random, [2]any{one, two}, [2]any{one, two}, [2]any{two, one}, [2]any{nil, one}, [2]any{one, nil}, [2]any{one, one}, [2]any{})
		g.set(scope.Join(path), standard, sides[0], sides[1])
	}
	switch kind {
	case 't':
		add(path, pick(g.random, "", fmt.Sprint("usual", n)), fmt.Sprint("one", n), pick(g.random, "same", fmt.Sprint("two", n)))
	case 'n':
		add(path, 1.0, 2.0, 5.0)
	case 's':
		on := g.random.IntN(2) == 0
		add(path, on, !on, on)
	case 'm':
		add(path.Child("a"), "usual", "one", "two")
		add(path.Child("b"), "usual", fmt.Sprint("one", n), fmt.Sprint("two", n))
	}
	return "$.Values." + path.String()
}

func (g *generated) set(path object.Path, standard, base, head any) {
	g.paths[path.String()] = path
	g.defaults, g.base, g.head = withValue(g.defaults, path, standard), withValue(g.base, path, base), withValue(g.head, path, head)
}

// withValue returns values with one of them set, or taken out where it is nil.
func withValue(values map[string]any, path object.Path, value any) map[string]any {
	if value == nil {
		return object.Without(values, path).(map[string]any)
	}
	return object.With(values, path, value).(map[string]any)
}

// render returns every field of every object, as NAME.PATH, from Helm's library and none of our code.
func (g *generated) render(t *testing.T, values map[string]any) map[string]string {
	t.Helper()
	var loaded []*loader.BufferedFile
	for _, name := range object.SortedKeys(g.chart) {
		loaded = append(loaded, &loader.BufferedFile{Name: strings.TrimPrefix(name, "c/"), Data: []byte(g.chart[name])})
	}
	values = object.CopyValue(values).(map[string]any)
	chart, err := loader.LoadFiles(loaded)
	must(t, err)
	must(t, chartutil.ProcessDependenciesWithMerge(chart, values))
	all, err := chartutil.ToRenderValues(chart, values, chartutil.ReleaseOptions{Name: "db"}, nil)
	must(t, err)
	texts, err := engine.Render(chart, all)
	must(t, err)
	fields := map[string]string{}
	for _, text := range texts {
		o, err := object.Document{Text: []byte(text), Line: 1}.Decode()
		must(t, err)
		for key, value := range o.Map("data") {
			fields[o.Name()+".data."+key] = "=" + object.Text(value)
		}
	}
	return fields
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (g *generated) repository(values map[string]any) files {
	return merged(g.chart, files{"app.yaml": argoApp("db", here+"path: c, helm: {valueFiles: [/v.yaml]}"), "v.yaml": object.YAML(values)})
}

// renderEach returns a function that renders with one value edited, once for each value.
func (g *generated) renderEach(t *testing.T, edit func(object.Path) map[string]any) func(string) map[string]string {
	known := map[string]map[string]string{}
	return func(name string) map[string]string {
		if g.paths[name] == nil {
			t.Fatalf("the cause %q is no value of the chart", name)
		}
		if known[name] == nil {
			known[name] = g.render(t, edit(g.paths[name]))
		}
		return known[name]
	}
}

// verifyLine demands that a cause's line is the one that gives its value.
func (g *generated) verifyLine(t *testing.T, c report.Cause) {
	t.Helper()
	if c.Role != "value" && c.Role != "default" {
		return
	}
	lines, path := strings.Split(g.repository(g.head)[c.File], "\n"), g.paths[c.Path]
	if c.Line < 1 || c.Line > len(lines) || !strings.HasPrefix(lines[c.Line-1], strings.Repeat("  ", len(path)-1)+path.LastKey()+":") || c.Text != lines[c.Line-1] {
		t.Errorf("%+v is not where that value is written", c)
	}
}

func (g *generated) changed(name string) bool {
	was, _ := object.At(g.base, g.paths[name])
	now, _ := object.At(g.head, g.paths[name])
	return was != now
}

func (g *generated) isSwitch(name string) bool {
	standard, _ := object.At(g.defaults, g.paths[name])
	_, is := standard.(bool)
	return is
}

func onlyApp(t *testing.T, r *report.Report) report.App {
	t.Helper()
	if len(r.Apps) != 1 || r.Apps[0].Error != "" {
		t.Fatalf("want one app that was checked, got:\n%s", outline(r))
	}
	return r.Apps[0]
}

// A cause of a change must move its field when it is put back, or when it is the only change made. And every value
// whose putting back alters the field must be named.
func TestCausesOfAChangeMoveTheirFields(t *testing.T) {
	eachSeed(t, 4, func(t *testing.T, random *rand.Rand) {
		g := generate(random)
		base, head := g.render(t, g.base), g.render(t, g.head)
		taken := func(into, from map[string]any) func(object.Path) map[string]any {
			return func(path object.Path) map[string]any {
				value, _ := object.At(from, path)
				return withValue(into, path, value)
			}
		}
		undone, alone := g.renderEach(t, taken(g.head, g.base)), g.renderEach(t, taken(g.base, g.head))
		// Changes are put back in groups, so two switches that cancel each other may go unnamed.
		cancelled := func(name, field string) bool {
			return g.isSwitch(name) && slices.ContainsFunc(object.SortedKeys(g.paths), func(other string) bool {
				return g.isSwitch(other) && g.render(t, taken(taken(g.head, g.base)(g.paths[name]), g.base)(g.paths[other]))[field] == head[field]
			})
		}
		unreported := maps.Clone(head)
		maps.DeleteFunc(unreported, func(field, value string) bool { return base[field] == "" || base[field] == value })
		verify := func(field string, causes []report.Cause) {
			delete(unreported, field)
			if len(causes) == 0 {
				t.Errorf("%s has no cause", field)
			}
			for _, c := range causes {
				if g.verifyLine(t, c); undone(c.Path)[field] == head[field] && alone(c.Path)[field] == base[field] {
					t.Errorf("%s does not move %s", c.Path, field)
				}
			}
			for name := range g.paths {
				named := slices.ContainsFunc(causes, func(c report.Cause) bool { return c.Path == name })
				if !named && g.changed(name) && undone(name)[field] != "" && undone(name)[field] != head[field] && !cancelled(name, field) {
					t.Errorf("%s moves %s, whose causes are %+v", name, field, causes)
				}
			}
		}
		for _, r := range onlyApp(t, scene{files: g.repository(g.base), change: g.repository(g.head)}.stage(t).run(t)).Resources {
			if r.Change != nil && r.Change.Action != report.Changed {
				verify(r.Name+".data.mode", r.Change.Causes)
			} else if r.Change != nil {
				for _, f := range r.Change.Fields {
					verify(r.Name+"."+f.Path, f.Causes)
				}
			}
		}
		if len(unreported) > 0 {
			t.Errorf("the report misses the change of %v", object.SortedKeys(unreported))
		}
	})
}

// With no base to go back to, a cause of a difference from live state must move its field when it gets another value.
func TestCausesOfDriftMoveTheirFields(t *testing.T) {
	eachSeed(t, 3, func(t *testing.T, random *rand.Rand) {
		g := generate(random)
		head := g.render(t, g.head)
		altered := g.renderEach(t, func(path object.Path) map[string]any {
			value, set := object.At(g.head, path)
			if !set {
				value, _ = object.At(g.defaults, path)
			}
			switch v := value.(type) {
			case bool:
				return withValue(g.head, path, !v)
			case float64:
				return withValue(g.head, path, v+1)
			}
			return withValue(g.head, path, "altered")
		})
		const drifted = `{"mode":"fixed","f0":"x","f1":"x","f2":"x","f3":"x","f4":"x","f5":"x"}`
		live := liveSettings("db", "m0", drifted, drifted) + liveSettings("db", "m1", drifted, drifted) + liveSettings("db", "s", drifted, drifted)
		traced := 0
		for _, r := range onlyApp(t, scene{files: g.repository(g.head), live: live}.stage(t).run(t)).Resources {
			for i := 0; r.Live != nil && i < len(r.Live.Fields); i++ {
				field, causes := r.Name+"."+r.Live.Fields[i].Path, r.Live.Fields[i].Causes
				if len(causes) == 0 {
					t.Errorf("%s has no cause", field)
				}
				for _, c := range causes {
					if c.Role == "template" {
						continue
					}
					traced++
					if g.verifyLine(t, c); altered(c.Path)[field] == head[field] {
						t.Errorf("%s does not move %s", c.Path, field)
					}
				}
			}
		}
		if traced < 12 {
			t.Errorf("only %d values were named for 18 fields", traced)
		}
	})
}
