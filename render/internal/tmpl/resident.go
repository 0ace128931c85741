package tmpl

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"path"
	"runtime"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

// Resident renders one set of templates many times, and parses it once.
//
// Parsing is most of a render, and Helm's engine has no way to keep what it has parsed. So one call of the engine is
// left running in a loop, in which it includes whatever template it is handed. Each render is a second call of
// the engine, on stubs that hand over their name and context. Functions, contexts and order thus stay Helm's own.
type Resident struct{ loop *loop }

type loop struct {
	// resume has the engine run job, and returns false once it has ended.
	resume func() (struct{}, bool)
	stop   func()
	job    *job
	pin    *Pin
	err    error
}

// job is a template to run. The loop's template uses its exported names.
type job struct {
	Name    string
	Context chartutil.Values
	output  string
}

// Done takes the template's output.
func (j *job) Done(output string) string {
	j.output = output
	return ""
}

const (
	loopText = `{{ range (lookup "" "" "" "jobs").jobs }}{{ include .Name .Context | .Done }}{{ end }}{{ fail "stopped" }}`
	stubText = `{{ call (lookup "" "" "" "run").run . }}`
)

// loopName is deeper than any template, as the engine starts with the deepest.
func loopName() string { return "templates/" + strings.Repeat("z/", 256) + "loop" }

// NewResident returns one that has parsed nothing yet.
func NewResident() *Resident {
	r := &Resident{&loop{stop: func() {}}}
	runtime.AddCleanup(r, func(l *loop) { l.stop() }, r.loop)
	return r
}

// Run is one render. Every Run of a Resident must have the same templates.
type Run struct {
	Chart  *chart.Chart
	Values chartutil.Values
	Pin    *Pin
	// Only, if set, chooses the templates to run.
	Only func(name string) bool
	// After, if set, is called when a template has run.
	After func(name string, context chartutil.Values)
}

// Render returns what engine.Render would. Its errors are not worded as Helm's.
func (r *Resident) Render(run Run) (map[string]string, error) {
	defer runtime.KeepAlive(r)
	l := r.loop
	if l.resume == nil {
		if err := l.start(run.Chart, run.Values); err != nil {
			return nil, err
		}
	}
	l.pin = cmp.Or(run.Pin, &Pin{})
	defer stub(run.Chart, run.Only)()
	return engine.RenderWithClientProvider(run.Chart, run.Values, answer{"run": func(context chartutil.Values) (string, error) {
		name, _ := context["Template"].(chartutil.Values)["Name"].(string)
		l.job = &job{Name: name, Context: context}
		if err := l.step(); err != nil {
			return "", err
		}
		if run.After != nil {
			run.After(name, context)
		}
		return l.job.output, nil
	}})
}

// start has the engine parse the templates, and wait for its first job.
func (l *loop) start(c *chart.Chart, values chartutil.Values) error {
	own := c.Templates
	defer func() { c.Templates = own }()
	c.Templates = append(slices.Clip(own), &chart.File{Name: loopName(), Data: []byte(loopText)})
	l.pin = nil
	l.resume, l.stop = iter.Pull(func(wait func(struct{}) bool) {
		_, l.err = engine.RenderWithClientProvider(c, values, loopClient{l, func(run func(*job) bool) {
			for wait(struct{}{}) && run(l.job) {
				continue
			}
		}})
	})
	return l.step()
}

// step lets the engine go on. A template's error ends it, so that the next render parses anew.
func (l *loop) step() error {
	if _, waits := l.resume(); waits {
		return nil
	}
	l.resume = nil
	return cmp.Or(l.err, errors.New("the templates ended early"))
}

// stub puts a stub in the place of each chosen template, until the returned function is called.
func stub(root *chart.Chart, only func(string) bool) (restore func()) {
	own, text := map[*chart.Chart][]*chart.File{}, []byte(stubText)
	for charts := []*chart.Chart{root}; len(charts) > 0; charts = append(charts[1:], charts[0].Dependencies()...) {
		c := charts[0]
		if _, done := own[c]; done {
			continue
		}
		own[c], c.Templates = c.Templates, nil
		dir := c.ChartFullPath() + "/"
		for _, file := range own[c] {
			if file != nil && !strings.HasPrefix(path.Base(file.Name), "_") && (only == nil || only(dir+file.Name)) {
				c.Templates = append(c.Templates, &chart.File{Name: file.Name, Data: text})
			}
		}
	}
	return func() {
		for c, templates := range own {
			c.Templates = templates
		}
	}
}

// loopClient gives the jobs to the first lookup, which is the loop's own, and leaves the others to the render's Pin.
type loopClient struct {
	loop *loop
	jobs iter.Seq[*job]
}

func (c loopClient) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	if c.loop.pin == nil {
		return answer{"jobs": c.jobs}.GetClientFor(apiVersion, kind)
	}
	return c.loop.pin.GetClientFor(apiVersion, kind)
}

// answer is a Helm client provider whose every lookup finds the same object.
type answer map[string]any

func (a answer) GetClientFor(string, string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return answerClient{object: a}, false, nil
}

type answerClient struct {
	dynamic.NamespaceableResourceInterface
	object map[string]any
}

func (c answerClient) Get(context.Context, string, metav1.GetOptions, ...string) (*unstructured.Unstructured, error) {
	return &unstructured.Unstructured{Object: c.object}, nil
}
