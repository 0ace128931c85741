package helm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// input is what Helm's engine takes: a chart with the subcharts that are switched on, and the templates' data.
type input struct {
	chart *chart.Chart
	top   chartutil.Values
	// pinned is set where the templates are the rewritten ones.
	pinned bool
}

func (in input) values() map[string]any { return in.top["Values"].(chartutil.Values) }

// with returns the input with its own copy of other values, as templates may change theirs.
func (in input) with(values map[string]any) input {
	in.top = maps.Clone(in.top)
	in.top["Values"] = chartutil.Values(object.CopyValue(values).(map[string]any))
	in.top["Release"] = object.CopyValue(in.top["Release"])
	return in
}

// prepare has Helm resolve a copy of the chart's dependencies, and lay the values over its defaults.
func (r *Release) prepare(values map[string]any, pinned bool) (input, error) {
	source := r.chart.helm
	if pinned {
		source = r.chart.rewritten()
	}
	c := clone(source)
	if err := chartutil.ProcessDependenciesWithMerge(c, values); err != nil {
		return input{}, err
	}
	release := chartutil.ReleaseOptions{Name: r.options.Name, Namespace: cmp.Or(r.options.Namespace, "default"), Revision: 1, IsInstall: true}
	if len(c.Dependencies()) > 0 {
		top, err := chartutil.ToRenderValuesWithSchemaValidation(c, values, release, r.caps, true)
		return input{c, top, pinned}, err
	}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(&chart.Chart{Metadata: c.Metadata}, nil, release, r.caps, true)
	top["Values"] = overDefaults(values, c.Values)
	return input{c, top, pinned}, err
}

// overDefaults is chartutil.CoalesceValues for a chart without subcharts, less its slow way of copying.
func overDefaults(values, defaults map[string]any) chartutil.Values {
	values, defaults = object.CopyValue(values).(map[string]any), object.CopyValue(defaults).(map[string]any)
	for key, value := range values {
		// At the top, a null also removes a default that is null itself.
		if _, hasDefault := defaults[key]; hasDefault && value == nil {
			delete(values, key)
			delete(defaults, key)
		}
	}
	return chartutil.CoalesceTables(values, defaults)
}

// edited returns the input with the edits made. Helm's merging copies all defaults several times by reflection,
// so it is left out where the edits cannot bear on it.
func (r *Release) edited(edits []leaf) (input, error) {
	if !r.copiesRenderAlike() {
		return r.prepare(r.with(edits), r.pin != nil)
	}
	var values any = r.merged
	for _, edit := range edits {
		switch {
		case !r.goesStraightIn(values, edit):
			return r.prepare(r.with(edits), r.pin != nil)
		case edit.unset:
			values = object.Without(values, edit.path)
		default:
			values = object.With(values, edit.path, edit.value)
		}
	}
	return r.kept.with(values.(map[string]any)), nil
}

// goesStraightIn reports whether Helm would put an edit of the user's values into the merged ones as it is.
func (r *Release) goesStraightIn(merged any, edit leaf) bool {
	if len(edit.path) == 0 || r.chart.steersSubcharts(edit.path) {
		return false
	}
	if i := firstItem(edit.path); i >= 0 {
		list, _ := object.At(merged, edit.path[:i])
		_, isList := list.([]any)
		return isList // Helm does not look into lists.
	}
	parent, _ := object.At(merged, edit.path.Parent())
	if _, isMap := parent.(map[string]any); !isMap {
		return false
	}
	if _, isMap := edit.value.(map[string]any); !isMap && !edit.unset && edit.value != nil {
		return true
	}
	// A map is merged with a default, a null removes one, and one comes back for a value that is unset.
	for range r.chart.defaults(edit.path) {
		return false
	}
	return edit.unset || edit.value != nil && len(r.chart.helm.Dependencies()) == 0
}

// steersSubcharts reports whether Helm itself reads or copies the value.
func (c *Chart) steersSubcharts(path object.Path) bool {
	if len(c.helm.Dependencies()) == 0 {
		return false
	}
	for owner, rest := range c.along(path) {
		if len(rest) == 0 || slices.ContainsFunc(owner.Metadata.Dependencies, func(d *chart.Dependency) bool {
			return slices.ContainsFunc(strings.Split(d.Condition, ","), func(condition string) bool {
				return object.Field(strings.Split(strings.TrimSpace(condition), ".")...).Overlaps(rest)
			}) || len(d.ImportValues) > 0
		}) {
			return true
		}
	}
	return path[0].Key == "tags" || slices.ContainsFunc(path, isGlobal)
}

// maxResidents bounds the parsed copies of one chart: one for each set of subcharts that is switched on.
const maxResidents = 6

func chartPaths(in input) (paths []string) {
	eachChart(in.chart, func(c *chart.Chart) { paths = append(paths, c.ChartFullPath()+" "+c.Metadata.Version) })
	return paths
}

// run renders on templates that were parsed before.
func (r *Release) run(in input, run tmpl.Run) (map[string]string, error) {
	id := fmt.Sprint(in.pinned, chartPaths(in))
	if r.chart.residents[id] == nil {
		if len(r.chart.residents) == maxResidents {
			clear(r.chart.residents)
		}
		r.chart.residents[id] = tmpl.NewResident()
	}
	run.Chart, run.Values = in.chart, in.top
	return r.chart.residents[id].Render(run)
}
