package helm

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/driftlens/driftlens/internal/object"
)

// subchart is a dependency under the key that holds its values: its alias, or its name.
type subchart struct {
	key   string
	chart *chart.Chart
}

func subcharts(c *chart.Chart) []subchart {
	var out []subchart
	for _, sub := range c.Dependencies() {
		listed := false
		for _, dependency := range c.Metadata.Dependencies {
			if dependency.Name == sub.Name() && chartutil.IsCompatibleRange(dependency.Version, sub.Metadata.Version) {
				listed = true
				out = append(out, subchart{cmp.Or(dependency.Alias, dependency.Name), sub})
			}
		}
		if !listed {
			out = append(out, subchart{sub.Name(), sub})
		}
	}
	slices.SortStableFunc(out, func(a, b subchart) int { return strings.Compare(a.key, b.key) })
	return out
}

// along yields the chart and each subchart that a values path leads into, with what is left of the path there.
func (c *Chart) along(path object.Path) iter.Seq2[*chart.Chart, object.Path] {
	return func(yield func(*chart.Chart, object.Path) bool) {
		for owner := c.helm; owner != nil && yield(owner, path) && len(path) > 0; path = path[1:] {
			owner = subchartAt(owner, path[0].Key)
		}
	}
}

// defaults yields each chart that has a default at a values path, from the top down, with the path in its values.
func (c *Chart) defaults(path object.Path) iter.Seq2[*chart.Chart, object.Path] {
	return func(yield func(*chart.Chart, object.Path) bool) {
		for owner, rest := range c.along(path) {
			if _, ok := object.At(owner.Values, rest); ok && len(rest) > 0 && !yield(owner, rest) {
				return
			}
		}
	}
}

// rootedAt returns the chart or subchart whose values are the map at a path, or nil.
func (c *Chart) rootedAt(path object.Path) *chart.Chart {
	for owner, rest := range c.along(path) {
		if len(rest) == 0 {
			return owner
		}
	}
	return nil
}

func subchartAt(c *chart.Chart, key string) *chart.Chart {
	// Most keys name no subchart, and comparing versions is slow.
	if !hasSubchart(c, key) && !slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool { return d.Alias == key }) {
		return nil
	}
	for _, sub := range subcharts(c) {
		if sub.key == key {
			return sub.chart
		}
	}
	return nil
}
