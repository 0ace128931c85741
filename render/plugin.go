package render

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// pluginSource is a source that names driftlens's own plugin, as it is written. The plugin and a check both load
// it here, so that they cannot disagree.
type pluginSource struct {
	*source
	settings app.PluginSettings
}

// plugin loads the source that the plugin's parameters stand for.
func (l *loader) plugin(given *source) (unit, error) {
	settings, faulty, err := given.Plugin.Settings()
	p := &pluginSource{given, settings}
	if err != nil {
		return nil, l.sourceSpot(given, p.parameter(faulty)).error(err)
	} else if given.tree == nil && settings.Chart != "" {
		return nil, notChecked(fmt.Sprintf("source %s is a published chart in which the plugin is told to render another", given.Chart))
	}
	s := &source{index: given.index, tree: given.tree, plugin: p}
	if s.Source, err = settings.Restate(given.Source); err != nil {
		return nil, l.sourceSpot(given, p.parameter("chart")).error(err)
	}
	if s.dir = path.Clean(s.Path); settings.Pulls() {
		s.tree, s.dir = nil, ""
	}
	if l.plugins == nil {
		l.plugins = map[int]*pluginSource{}
	}
	l.plugins[s.index] = p
	u, err := l.load(s)
	if reason, ok := errors.AsType[notChecked](err); ok {
		return nil, p.refuse(l, incomplete(string(reason)))
	}
	return u, err
}

func incomplete(reason string) error { return errors.New("the render is incomplete: " + reason) }

func (p *pluginSource) refuse(l *loader, err error) error { return l.inSource(p.source, err, "plugin") }

// vetPlugin fails a source where the plugin would: a sync would prune what an incomplete or empty render lacks.
func (l *loader) vetPlugin(index int, docs []lab.Doc, leftOut []string) error {
	p := l.plugins[index]
	if p == nil {
		return nil
	} else if len(leftOut) > 0 {
		return p.refuse(l, incomplete(strings.Join(leftOut, "; ")))
	} else if len(docs) == 0 {
		return p.refuse(l, fmt.Errorf("%s renders no object, and a sync of nothing would prune the whole app", cmp.Or(p.settings.Chart, p.Chart, "folder "+p.dir)))
	}
	report := ""
	if p.settings.Report == "true" {
		report = p.settings.ReportName(l.request.Instance)
		l.found.PluginReports = append(l.found.PluginReports, report)
	}
	for _, doc := range docs {
		if isEncrypted(doc) {
			return p.refuse(l, incomplete(doc.Key.String()+" is encrypted with SOPS"))
		} else if doc.Key.Is("", "ConfigMap") && doc.Key.Name == report {
			return p.refuse(l, fmt.Errorf("the app has a ConfigMap %s of its own, which the report would replace", report))
		}
	}
	return nil
}

// parameter returns the field of the source that holds a parameter, or the plugin's block where it is not given.
func (p *pluginSource) parameter(name string, below ...string) object.Path {
	i := p.Plugin.Index(name)
	if i < 0 {
		return object.Field("plugin")
	}
	return object.Field("plugin", "parameters").Index(i).Child(below...)
}

// written returns the field of the source that a field of the restated one comes from.
func (p *pluginSource) written(field object.Path) object.Path {
	switch {
	case field.Equal(object.Field("helm", "values")):
		return p.parameter("values", "string")
	case field.Under(object.Field("helm", "valueFiles")):
		return p.parameter("valueFiles", "array").Join(field[2:])
	case field.Under(object.Field("helm", "parameters")) && len(field) > 2:
		return p.parameter("set", "map", object.SortedKeys(p.settings.Set)[field[2].Index])
	case field.Equal(object.Field("targetRevision")) && p.settings.Pulls():
		return p.parameter("version", "string")
	case field.Equal(object.Field("path")) && p.settings.Chart != "":
		return p.parameter("chart", "string")
	}
	return field
}

// expand replaces Argo CD's variables in an option. It replaces none in a plugin's parameters.
func (s *source) expand(text string) (expanded string, unknown []string) {
	if s.plugin != nil {
		return text, nil
	}
	return s.env.Expand(text)
}

// buildOptions returns Kustomize's options. A plugin is not told those of argocd-cm.
func (l *loader) buildOptions(s *source) *string {
	if s.plugin != nil {
		return nil
	}
	return l.request.KustomizeBuildOptions
}

// inParameter reports whether the path is that of a field of one of a plugin's parameters, such as its "string".
func inParameter(path object.Path, field string) bool {
	n := len(path)
	return n >= 4 && path[n-1].Key == field && path[n-2].Item && path[n-3].Key == "parameters" && path[n-4].Key == "plugin"
}

// isValuesText reports whether the path leads to values that a source holds as text: helm.values, or the plugin's.
func isValuesText(path object.Path, nameBeside func() any) bool {
	return path.LastKey() == "values" && path.Parent().LastKey() == "helm" || inParameter(path, "string") && nameBeside() == "values"
}

// entryIsValuesText is isValuesText for an entry of a parsed file.
func entryIsValuesText(path object.Path, e yamlpos.Entry) bool {
	return isValuesText(path, func() any {
		if name, depth := yamlpos.Find(e.Parent, object.Field("name")); depth == 1 && yamlpos.Resolve(name.Value).Kind == yaml.ScalarNode {
			return yamlpos.Resolve(name.Value).Value
		}
		return nil
	})
}

// withoutPluginValues blanks the parameters that are values or change no object, and keeps the others in their places.
func withoutPluginValues(source object.Object) {
	for _, parameter := range source.Maps("plugin", "parameters") {
		if slices.Contains([]string{"valueFiles", "values", "set", "failOn", "report"}, parameter.Str("name")) {
			for _, kind := range []string{"string", "array", "map"} {
				delete(parameter, kind)
			}
		}
	}
}
