package helm

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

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
	plain []lab.Doc
	pin   *tmpl.Pin
	// kept is its input, and files its text.
	kept      input
	files     map[string]string
	rehearsed *rehearsal
	// focus, if set, holds the only templates whose output is in question.
	focus    map[string]bool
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
	return r, r.checkNesting()
}

// Chart returns the release's chart.
func (r *Release) Chart() *Chart { return r.chart }

// Render renders the unmodified chart, in a call of Helm's engine of its own.
func (r *Release) Render() ([]lab.Doc, error) {
	in, err := r.prepare(r.user, false)
	if err == nil && !r.options.SkipSchema {
		err = r.validate(in.chart, in.values(), nil)
	}
	if err != nil {
		return nil, err
	}
	files, err := engine.Render(in.chart, in.top)
	if err != nil {
		return nil, r.chart.templateError(err)
	}
	return r.collect(in.chart, files)
}

// Steady renders with random, time and order functions held still, so that the same input gives the same objects.
// It comes before any experiment.
func (r *Release) Steady() ([]lab.Doc, error) {
	if r.plain != nil {
		return r.plain, nil
	}
	if err := r.settle(nil); err != nil {
		// Helm words the error.
		_, own := r.Render()
		return nil, cmp.Or(own, err)
	}
	if !r.mayBeUnstable() || r.settle(&tmpl.Pin{}) == nil {
		return r.plain, nil
	}
	// The chart looks inside what it generates. Real renders still show most of what differs.
	again, err := r.Render()
	r.noise = lab.Compare(r.plain, again)
	return r.plain, err
}

// settle makes the render that experiments are compared with. It changes nothing if it fails.
func (r *Release) settle(pin *tmpl.Pin) error {
	in, err := r.prepare(r.user, pin != nil)
	if err == nil && pin == nil && !r.options.SkipSchema {
		err = r.validate(in.chart, in.values(), nil)
	}
	if err != nil {
		return err
	}
	kept := in.with(in.values())
	files, err := r.run(in, tmpl.Run{Pin: pin})
	if err != nil {
		return errors.New("the templates fail on some renders and not on others")
	}
	docs, err := r.collect(in.chart, files)
	if err == nil {
		r.plain, r.files, r.pin, r.kept, r.merged = append([]lab.Doc{}, docs...), files, pin, kept, kept.values()
	}
	return err
}

// Varied renders with the other answer of every unstable function.
func (r *Release) Varied() ([]lab.Doc, error) {
	if r.pin == nil {
		return r.plain, nil
	}
	return r.again(&tmpl.Pin{Vary: func(tmpl.Site) bool { return true }})
}

// again renders the user's own values with other answers of the unstable functions.
func (r *Release) again(pin *tmpl.Pin) ([]lab.Doc, error) {
	in, err := r.edited(nil)
	if err != nil {
		return nil, err
	}
	return r.render(in, pin, nil)
}

// render runs the chosen templates, or all for nil. The others keep the text of the plain render.
func (r *Release) render(in input, pin *tmpl.Pin, chosen map[string]bool) ([]lab.Doc, error) {
	run := tmpl.Run{Pin: pin}
	if chosen != nil {
		run.Only = func(name string) bool { return chosen[name] }
	}
	files, err := r.run(in, run)
	if err != nil {
		return nil, r.chart.templateError(err)
	}
	if chosen != nil {
		fresh := files
		files = maps.Clone(r.files)
		maps.Copy(files, fresh)
	}
	return r.collect(in.chart, files)
}

// collect parses the output in `helm template`'s order within a kind: CRD files, templates by name, hooks.
func (r *Release) collect(c *chart.Chart, files map[string]string) ([]lab.Doc, error) {
	out, hooks := lab.Place{Namespace: r.options.Destination}, lab.Place{Namespace: r.options.Destination}
	size := 0
	defer func() { r.cache.parser.age(size) }()
	add := func(name, text string, isTemplate bool) error {
		if size += len(text); size > maxOutputBytes {
			return fmt.Errorf("the chart prints more than the limit of %d MiB", maxOutputBytes>>20)
		}
		objects, err := r.cache.parser.parse(text, isTemplate)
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
			if err := add(crd.Filename, r.chart.text(crd.File), false); err != nil {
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

// text returns a file as the same string each time, as a CRD runs to megabytes.
func (c *Chart) text(file *chart.File) string {
	if c.texts == nil {
		c.texts = map[*chart.File]string{}
	}
	if _, known := c.texts[file]; !known {
		c.texts[file] = string(file.Data)
	}
	return c.texts[file]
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
