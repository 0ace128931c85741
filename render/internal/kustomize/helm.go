package kustomize

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

const helmGenerator = "HelmChartInflationGenerator"

// chartEntry is an entry of helmCharts, or the configuration of the builtin generator.
type chartEntry struct {
	types.HelmGlobals
	types.HelmChart
}

// charts turns the layer's helmCharts into resources.
func (r *resolver) charts(l *layer) error {
	for _, chart := range l.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, l.chartNamespace)
		if err := r.inflate(l, chartEntry{*cmp.Or(l.HelmGlobals, &types.HelmGlobals{}), chart}); r.stops(err) {
			return r.inLayer(l, chart.Name, err)
		}
	}
	l.HelmCharts, l.HelmGlobals = nil, nil
	return nil
}

func (r *resolver) inflate(l *layer, entry chartEntry) error {
	stream, err := r.renderChart(l, entry)
	if err == nil {
		stream, err = r.markGenerated(stream)
	}
	if err != nil {
		return fmt.Errorf("chart %s: %w", entry.Name, err)
	}
	origin := resource.Origin{ConfiguredIn: path.Base(l.file)}
	origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = konfig.BuiltinPluginApiVersion, helmGenerator
	l.Resources = append(l.Resources, r.keep(l, stream, origin))
	return nil
}

func (r *resolver) renderChart(l *layer, entry chartEntry) ([]byte, error) {
	chart, err := r.describe(entry)
	if r.stops(err) {
		return nil, err
	}
	home := cmp.Or(entry.ChartHome, types.HelmDefaultHome)
	if entry.Repo != "" && entry.Version != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	folder := path.Join(home, entry.Name)
	if dir, isDir, _ := r.tree.locate(l.join(folder)); isDir && under(dir, l.mount.root) {
		chart.Files = l.mount
		_, chart.Dir = r.tree.split(dir)
	} else if entry.Repo == "" && !r.reachOnly {
		return nil, fmt.Errorf("there is no folder %s, and no repo to pull from", folder)
	}
	if r.reachOnly && chart.Files != nil {
		readAll(chart.Files, chart.Dir, maxLinks)
	}
	if chart.Values, err = r.values(l, entry, path.Join(folder, "values.yaml"), chart.Files == nil); err != nil {
		return nil, err
	}
	if r.in.Helm == nil {
		return nil, errors.New("charts cannot be rendered here")
	}
	return r.in.Helm(chart)
}

// readAll reads a folder as Helm's loader does, through symlinks.
func readAll(files fs.FS, dir string, depth int) {
	entries, _ := fs.ReadDir(files, dir)
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if entry.IsDir() {
			readAll(files, name, depth)
		} else if _, err := fs.ReadFile(files, name); err != nil && depth > 0 {
			// Halving keeps links that loop from being followed for long.
			readAll(files, name, depth/2)
		}
	}
}

// describe fills in what does not depend on files. The entry beats the Application, which beats the build options.
func (r *resolver) describe(entry chartEntry) (Chart, error) {
	chart := Chart{
		Repo: entry.Repo, Name: entry.Name, Version: entry.Version, Devel: entry.Devel,
		Namespace: cmp.Or(entry.Namespace, "default"), KubeVersion: entry.KubeVersion, APIVersions: entry.ApiVersions,
		IncludeCRDs: entry.IncludeCRDs, SkipHooks: entry.SkipHooks, SkipTests: entry.SkipTests,
	}
	switch {
	case !r.flags.helm:
		return chart, errors.New("charts need --enable-helm in Argo CD's kustomize.buildOptions")
	case entry.Name == "":
		return chart, errors.New("the entry has no name")
	case !slices.Contains([]string{"", "merge", "override", "replace"}, entry.ValuesMerge):
		return chart, errors.New("valuesMerge must be merge, override or replace")
	}
	if given := r.in.Options.KubeVersion; given != "" {
		parsed, err := version.ParseGeneric(given)
		if err != nil {
			return chart, fmt.Errorf("the Application's kubeVersion %q is no version", given)
		}
		chart.KubeVersion = cmp.Or(chart.KubeVersion, parsed.String())
	}
	chart.KubeVersion = cmp.Or(chart.KubeVersion, r.flags.kubeVersion)
	if len(chart.APIVersions) == 0 {
		chart.APIVersions = slices.Concat(r.flags.apiVersions, r.in.Options.APIVersions)
	}
	var err error
	chart.ReleaseName, err = releaseName(entry.HelmChart)
	return chart, err
}

func releaseName(chart types.HelmChart) (string, error) {
	if chart.NameTemplate == "" {
		return cmp.Or(chart.ReleaseName, "release-name"), nil
	} else if chart.ReleaseName != "" {
		return "", errors.New("releaseName and nameTemplate cannot both be set")
	}
	functions := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	var name strings.Builder
	parsed, err := template.New("").Funcs(functions).Parse(chart.NameTemplate)
	if err != nil || parsed.Execute(&name, nil) != nil {
		return "", errors.New("nameTemplate is not a valid template")
	}
	return name.String(), nil
}

// values reads an entry's values files now, and merges them once the chart's defaults are known.
func (r *resolver) values(l *layer, entry chartEntry, defaults string, pulled bool) (func([]byte) ([][]byte, error), error) {
	var more [][]byte
	for _, file := range entry.AdditionalValuesFiles {
		text, err := r.loadYAML(l, file)
		if r.stops(err) {
			return nil, err
		}
		more = append(more, text)
	}
	file := cmp.Or(entry.ValuesFile, defaults)
	fromPull := pulled && l.join(file) == l.join(defaults)
	var base []byte
	var err error
	switch {
	case entry.ValuesMerge == "replace" && len(entry.ValuesInline) > 0:
	case fromPull:
		err = r.restrict(l, l.join(file))
	default:
		base, err = r.loadYAML(l, file)
	}
	name := r.name(l, file)
	return func(chartDefaults []byte) ([][]byte, error) {
		text := base
		if fromPull {
			text = chartDefaults
		}
		first, err := r.mergeInline(text, entry.HelmChart)
		if err != nil {
			return nil, object.InFile(name, err)
		}
		return append([][]byte{first}, more...), nil
	}, err
}

// mergeInline uses Kustomize's merge and not Helm's: there a null removes a key, so the chart's default comes back.
func (r *resolver) mergeInline(text []byte, chart types.HelmChart) ([]byte, error) {
	if len(chart.ValuesInline) == 0 {
		return text, nil
	} else if chart.ValuesMerge == "replace" {
		return yaml.Marshal(chart.ValuesInline)
	}
	if err := object.CheckAliases(text); err != nil {
		return nil, err
	}
	weak, err := kyaml.Parse(string(text))
	if err != nil {
		return nil, cmp.Or(syntaxError(text), errors.New("valuesInline cannot be merged into an empty file"))
	}
	strong, err := kyaml.FromMap(chart.ValuesInline)
	if err != nil {
		return nil, err
	}
	if chart.ValuesMerge == "merge" {
		weak, strong = strong, weak
	}
	var values map[string]any
	if r.exclusively(func() error {
		merged, err := merge2.Merge(strong, weak.Copy(), kyaml.MergeOptions{})
		if err == nil {
			values, err = merged.Map()
		}
		return err
	}) != nil {
		return nil, errors.New("valuesInline cannot be merged with this file: a key is repeated, or is a map or list in only one of them")
	}
	return yaml.Marshal(values)
}

// markGenerated tells Kustomize that the objects came from Helm, so that it leaves their namespaces alone.
func (r *resolver) markGenerated(stream []byte) ([]byte, error) {
	if err := checkInline(string(stream)); err != nil {
		return nil, err
	}
	nodes, err := r.parse(stream)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, node := range nodes {
		if err := node.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")); err != nil {
			return nil, fmt.Errorf("the annotations of %s %s are no map", node.GetKind(), node.GetName())
		}
		settleFolded(node.YNode())
		text, err := node.String()
		if err != nil {
			return nil, withoutContent(err)
		}
		out.WriteString("---\n" + text)
	}
	return out.Bytes(), nil
}

// settleFolded gives folded scalars the value that they have after being written once, which is as often as
// Kustomize writes them. The YAML library adds a line break before an indented line each time.
func settleFolded(node *kyaml.Node) {
	if node.Style&kyaml.FoldedStyle != 0 {
		var value map[string]string
		if text, err := kyaml.Marshal(map[string]*kyaml.Node{"v": node}); err == nil && kyaml.Unmarshal(text, &value) == nil {
			node.Value, node.Style = value["v"], kyaml.DoubleQuotedStyle
		}
	}
	for _, child := range node.Content {
		settleFolded(child)
	}
}
