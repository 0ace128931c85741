package helm

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// maxOutputBytes bounds what a chart's templates print.
const maxOutputBytes = 64 << 20

// Options are the flags of `helm template`.
type Options struct {
	Name, Namespace string
	// Destination is the namespace of objects that name none.
	Destination                                string
	KubeVersion                                string
	APIVersions                                []string
	SkipCRDs, SkipTests, SkipHooks, SkipSchema bool
}

// Release is a chart with its values.
type Release struct {
	// NotChecked says what the render left out.
	NotChecked []string

	cache    *Cache
	chart    *Chart
	options  Options
	caps     *chartutil.Capabilities
	layers   []*Layer
	defaults map[*chart.Chart]*Layer
	// user is the layers merged, bare the chart's defaults, and merged the one over the other.
	user, bare, merged map[string]any

	budget *lab.Budget
	// plain is the render that experiments are compared with. It is pinned where pin is set.
	plain    []lab.Doc
	pin      *tmpl.Pin
	outcomes map[string]lab.Outcome
	// noise is what differs between two renders of a chart that cannot be pinned.
	noise lab.Outcome
	known *tmpl.Reads
}

// NewRelease merges the values. budget limits the experiments.
func (c *Cache) NewRelease(of *Chart, options Options, layers []*Layer, budget *lab.Budget) (*Release, error) {
	if names := missing(of.helm); len(names) > 0 {
		return nil, fmt.Errorf("chart %s lists %s as a dependency, but charts/ lacks it", of.Name(), names[0])
	}
	if of.helm.Metadata.Type == "library" {
		return nil, fmt.Errorf("chart %s is a library chart, which cannot be installed", of.Name())
	}
	if err := chartutil.ValidateReleaseName(options.Name); err != nil {
		return nil, fmt.Errorf("release name %q is not one that Helm accepts (at most 53 lower-case letters, digits, dots and dashes); set helm.releaseName", options.Name)
	}
	version, err := chartutil.ParseKubeVersion(options.KubeVersion)
	if err != nil {
		return nil, fmt.Errorf("%q is no Kubernetes version", options.KubeVersion)
	}
	caps := chartutil.DefaultCapabilities.Copy()
	caps.KubeVersion, caps.APIVersions = *version, slices.Concat(caps.APIVersions, options.APIVersions)
	if wanted := of.helm.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("chart %s requires Kubernetes %s, and the cluster's version is taken to be %s", of.Name(), wanted, version)
	}
	r := &Release{cache: c, chart: of, options: options, caps: caps, layers: layers, budget: budget}
	r.user, r.outcomes, r.defaults = map[string]any{}, map[string]lab.Outcome{}, map[*chart.Chart]*Layer{}
	for _, layer := range layers {
		if r.user, err = layer.mergeInto(r.user); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Chart returns the release's chart.
func (r *Release) Chart() *Chart { return r.chart }

// Render renders the unmodified chart.
func (r *Release) Render() ([]lab.Doc, error) {
	return r.render(r.user, nil, !r.options.SkipSchema)
}

// Steady renders with random, time and order functions held still, so that the same input gives the same objects.
// It comes before any experiment.
func (r *Release) Steady() ([]lab.Doc, error) {
	if r.plain != nil {
		return r.plain, nil
	}
	docs, err := r.Render()
	if err != nil {
		return nil, err
	}
	r.plain = append([]lab.Doc{}, docs...)
	if !r.mayBeUnstable() {
		return r.plain, nil
	}
	pin := &tmpl.Pin{}
	if pinned, err := r.render(r.user, pin, false); err == nil {
		r.plain, r.pin = append([]lab.Doc{}, pinned...), pin
		return r.plain, nil
	}
	// The chart looks inside what it generates. Real renders still show most of what differs.
	again, err := r.Render()
	r.noise = lab.Compare(r.plain, again)
	return r.plain, err
}

// Varied renders with the other answer of every unstable function.
func (r *Release) Varied() ([]lab.Doc, error) {
	if r.pin == nil {
		return r.plain, nil
	}
	return r.render(r.user, &tmpl.Pin{Vary: func(tmpl.Site) bool { return true }}, false)
}

// prepare resolves a copy of the chart's dependencies and returns the templates' input.
func (r *Release) prepare(source *chart.Chart, values map[string]any) (*chart.Chart, chartutil.Values, error) {
	c := clone(source)
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return nil, nil, err
	}
	release := chartutil.ReleaseOptions{Name: r.options.Name, Namespace: cmp.Or(r.options.Namespace, "default"), Revision: 1, IsInstall: true}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, release, r.caps, true)
	return c, top, err
}

func (r *Release) render(values map[string]any, pin *tmpl.Pin, validate bool) ([]lab.Doc, error) {
	source := r.chart.helm
	if pin != nil {
		source = r.chart.rewritten()
	}
	c, top, err := r.prepare(source, values)
	if err == nil && validate {
		err = r.validate(c, top["Values"].(chartutil.Values), nil)
	}
	if err != nil {
		return nil, err
	}
	var files map[string]string
	if pin == nil {
		files, err = engine.Render(c, top)
	} else {
		files, err = engine.RenderWithClientProvider(c, top, pin)
	}
	if err != nil {
		return nil, r.chart.templateError(err)
	}
	return r.collect(c, files)
}

// collect parses the output in `helm template`'s order within a kind: CRD files, templates by name, hooks.
func (r *Release) collect(c *chart.Chart, files map[string]string) ([]lab.Doc, error) {
	out, hooks := lab.Place{Namespace: r.options.Destination}, lab.Place{Namespace: r.options.Destination}
	size := 0
	add := func(name, text string, isTemplate bool) error {
		if size += len(text); size > maxOutputBytes {
			return fmt.Errorf("the chart prints more than the limit of %d MiB", maxOutputBytes>>20)
		}
		objects, err := r.cache.parse(text, isTemplate)
		for _, o := range objects {
			switch events := o.Annotation("helm.sh/hook"); {
			case err != nil:
			case !isTemplate || o.Get("metadata", "annotations", "helm.sh/hook") == nil:
				err = out.Add(o, name, 0)
			case r.printsHook(events):
				err = hooks.Add(o, name, 0)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: what it prints is no valid manifest: %w", r.chart.placeOf(name, 0), err)
		}
		return nil
	}
	if !r.options.SkipCRDs {
		for _, crd := range c.CRDObjects() {
			if err := add(crd.Filename, string(crd.File.Data), false); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range object.SortedKeys(files) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			if err := add(name, files[name], true); err != nil {
				return nil, err
			}
		}
	}
	return append(out.Docs, hooks.Docs...), nil
}

// printsHook reports whether Helm prints a hook; it drops one with an event that it does not know.
func (r *Release) printsHook(events string) bool {
	for event := range strings.SplitSeq(events, ",") {
		switch strings.ToLower(strings.TrimSpace(event)) {
		case "test", "test-success":
			if r.options.SkipTests {
				return false
			}
		case "pre-install", "post-install", "pre-delete", "post-delete", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback":
		default:
			return false
		}
	}
	return !r.options.SkipHooks
}

// parse remembers its results, as most of an experiment's output is the same as before.
func (c *Cache) parse(text string, isTemplate bool) ([]object.Object, error) {
	if objects, ok := c.parsed[text]; ok || strings.TrimSpace(text) == "" {
		return objects, nil
	}
	var docs []object.Document
	if isTemplate && strings.Contains(text, "---") {
		parts := releaseutil.SplitManifests(text)
		for i := range len(parts) {
			docs = append(docs, object.Documents([]byte(parts["manifest-"+strconv.Itoa(i)]+"\n"))...)
		}
	} else if isTemplate {
		docs = object.Documents([]byte(strings.TrimSpace(text) + "\n"))
	} else {
		docs = object.Documents([]byte(text + "\n"))
	}
	var objects []object.Object
	for _, doc := range docs {
		o, err := doc.Decode()
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, o)
		}
	}
	c.grow(2 * len(text))
	c.parsed[text] = objects
	return objects, nil
}

var templateInError = regexp.MustCompile(`(?:template: |error at \(|error in \()([^\s:()"]+/[^\s:()"]+)(?::(\d+))?(?::\d+)?\)?: (?:executing "[^"]*" )?`)

// templateError words Helm's nested error as the innermost file and line, and its cause.
func (c *Chart) templateError(err error) error {
	text := err.Error()
	places := templateInError.FindAllStringSubmatchIndex(text, -1)
	if len(places) == 0 {
		return errors.New(shorten(text))
	}
	at := places[len(places)-1]
	line := 0
	if at[4] >= 0 {
		line, _ = strconv.Atoi(text[at[4]:at[5]])
	}
	reason := text[at[1]:]
	if strings.Contains(text, "nested reference name") {
		reason = "include calls itself without end"
	}
	return fmt.Errorf("%s: %s", c.placeOf(text[at[2]:at[3]], line), shorten(tplText.ReplaceAllString(reason, "in the text given to tpl")))
}

// tplText is where Helm quotes a whole value.
var tplText = regexp.MustCompile(`(?:error during tpl function execution for|cannot parse template) "(?:[^"\\]|\\.)*"`)

func (c *Chart) placeOf(template string, line int) string {
	cause := c.Template(template, 0)
	where := cause.File
	if line > 0 {
		where += ":" + strconv.Itoa(line)
	}
	if cause.Repo != "" {
		where += " (" + cause.Repo + ")"
	}
	return where
}

// shorten puts a message on one line. It is cut later, once secrets are masked.
func shorten(text string) string {
	return strings.Join(strings.Fields(text[:min(len(text), 16<<10)]), " ")
}
