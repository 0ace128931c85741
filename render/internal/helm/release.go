package helm

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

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

	cache   *Cache
	chart   *Chart
	options Options
	caps    *chartutil.Capabilities
	layers  []*Layer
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
	r.user, r.outcomes = map[string]any{}, map[string]lab.Outcome{}
	for _, layer := range layers {
		if r.user, err = layer.mergeInto(r.user, &c.values); err != nil {
			return nil, err
		}
	}
	return r, r.checkNesting()
}

// Chart returns the release's chart.
func (r *Release) Chart() *Chart { return r.chart }

// Render renders the unmodified chart, in a call of Helm's engine of its own.
func (r *Release) Render() ([]lab.Doc, error) {
	in, err := r.validated()
	if err != nil {
		return nil, err
	}
	return r.renderPlainly(in)
}

// validated returns the unmodified chart with the user's values, if its schema takes them.
func (r *Release) validated() (input, error) {
	in, err := r.prepare(r.user, false)
	if err == nil && !r.options.SkipSchema {
		err = r.validate(in.chart, in.values(), nil)
	}
	return in, err
}

func (r *Release) renderPlainly(in input) ([]lab.Doc, error) {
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
	in, err := r.validated()
	if err != nil {
		return nil, err
	}
	if err := r.settle(in, nil); err != nil {
		// Helm words the error.
		_, own := r.Render()
		return nil, cmp.Or(own, err)
	}
	if !r.mayBeUnstable() {
		return r.plain, nil
	}
	if in, err := r.prepare(r.user, true); err == nil && r.settle(in, &tmpl.Pin{}) == nil {
		return r.plain, nil
	}
	// The chart looks inside what it generates. Real renders still show most of what differs.
	again, err := r.Render()
	r.noise = lab.Compare(r.plain, again)
	return r.plain, err
}

// settle makes the render that experiments are compared with. It changes nothing if it fails.
func (r *Release) settle(in input, pin *tmpl.Pin) error {
	kept := in.with(in.values())
	files, err := r.plainText(in, pin)
	if err != nil {
		return errors.New("the templates fail on some renders and not on others")
	}
	docs, err := r.collect(in.chart, files)
	if err == nil {
		r.plain, r.files, r.pin, r.kept, r.merged = append([]lab.Doc{}, docs...), files, pin, kept, kept.values()
	}
	return err
}

// maxKeptText keeps an outsize render from taking the memory of the next app's.
const maxKeptText = 4 << 20

// plainText runs the templates on the user's own values. It keeps their text, as a trace starts with the render that the inspection made.
func (r *Release) plainText(in input, pin *tmpl.Pin) (map[string]string, error) {
	if r.mayBeUnstable() {
		return r.run(in, tmpl.Run{Pin: pin})
	}
	id := r.id()
	if files, known := r.cache.texts.get(id); known {
		return files, nil
	}
	files, err := r.run(in, tmpl.Run{})
	size := 0
	for name, text := range files {
		size += len(name) + len(text)
	}
	if err == nil && size <= maxKeptText {
		r.cache.texts.age(size)
		r.cache.texts.put(id, files, size)
	}
	return files, err
}

// id is a digest of all that the templates are given.
func (r *Release) id() string {
	hash := sha256.New()
	parts := []string{r.chart.digest, r.options.Name, r.options.Namespace, r.options.KubeVersion, strings.Join(r.options.APIVersions, "\x00")}
	for _, l := range r.layers {
		parts = append(parts, string(l.Text), l.Assign, fmt.Sprint(l.AsString, l.Content != nil), string(l.Content))
	}
	for _, part := range parts {
		fmt.Fprint(hash, len(part), ":", part)
	}
	return string(hash.Sum(nil))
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
