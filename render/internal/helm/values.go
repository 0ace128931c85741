package helm

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// maxValuesBytes bounds one values file.
const maxValuesBytes = 4 << 20

// Layer is one place where the user gives values. Later layers beat earlier ones.
type Layer struct {
	// Text is a values file. Where Assign is set, the layer is a parameter in Helm's --set syntax instead.
	Text   []byte
	Assign string
	// AsString and Content make the parameter a --set-string or a --set-file.
	AsString bool
	Content  []byte

	// File and Repo say where the layer is written.
	File, Repo string
	// Host is set where the layer is only a part of that file, which is then an Application.
	Host *Host

	values map[string]any
	parsed *yamlpos.File
}

// Host is the place in an Application that holds values.
type Host struct {
	File  *yamlpos.File
	Entry yamlpos.Entry
	// Exact is unset where Entry is only the nearest one above the values, as in an ApplicationSet's template.
	Exact bool
}

// source returns the layer's YAML with positions, and what to add to its line numbers.
// It is nil where the values cannot be found in the text.
func (l *Layer) source() (root *yaml.Node, offset int) {
	if l.Assign != "" || l.Host != nil && !l.Host.Exact {
		return nil, 0
	}
	if l.Host != nil {
		node := yamlpos.Resolve(l.Host.Entry.Value)
		if node != nil && node.Kind == yaml.MappingNode {
			return node, 0
		} else if !yamlpos.IsBlock(node) {
			return nil, 0
		}
		offset = node.Line
	}
	if l.parsed == nil {
		l.parsed = yamlpos.Parse(l.Text)
	}
	return l.parsed.DocAt(0), offset
}

// at returns a cause on a line of the layer's file; 0 means the layer as a whole.
func (l *Layer) at(values object.Path, line int) rendered.Cause {
	cause := rendered.Cause{Role: rendered.UserValue, Path: values.Positional(), File: l.File, Repo: l.Repo, Line: line}
	if l.Host != nil {
		if line == 0 {
			cause.Line = l.Host.Entry.Line()
		}
		cause.Text = l.Host.File.Line(cause.Line)
	} else if l.parsed != nil {
		cause.Text = l.parsed.Line(line)
	}
	return cause
}

// Cause returns the line on which the layer gives a value.
func (l *Layer) Cause(values object.Path) rendered.Cause {
	root, offset := l.source()
	entry, depth := yamlpos.Find(root, values)
	if depth == 0 {
		return l.at(values, 0)
	}
	return l.at(values, entry.Line()+offset)
}

// mergeInto lays the layer over values with Helm's own parsers.
func (l *Layer) mergeInto(values map[string]any, read *recent[map[string]any]) (map[string]any, error) {
	if known, ok := read.get(string(l.Text)); ok && l.Assign == "" {
		l.values = known
		return merge(values, known), nil
	}
	if err := l.checkText(); err != nil {
		return nil, err
	}
	if l.Assign != "" {
		l.values = map[string]any{}
		values = object.CopyValue(values).(map[string]any)
		for _, into := range []map[string]any{l.values, values} {
			if err := l.assign(into); err != nil {
				name, _, _ := strings.Cut(l.Assign, "=")
				// Helm's message may quote the value.
				return nil, fmt.Errorf("%sparameter %.80q is not valid in Helm's --set syntax, or does not fit the values before it", place(l.at(nil, 0)), name)
			}
		}
		return values, nil
	}
	parsed, err := chartutil.ReadValues(l.Text)
	if err != nil {
		return nil, l.syntaxError(err)
	}
	l.values = parsed
	read.age(len(l.Text))
	read.put(string(l.Text), parsed, len(l.Text))
	return merge(values, parsed), nil
}

func (l *Layer) assign(into map[string]any) error {
	switch {
	case l.Content != nil:
		return strvals.ParseIntoFile(l.Assign, into, func([]rune) (any, error) { return string(l.Content), nil })
	case l.AsString:
		return strvals.ParseIntoString(l.Assign, into)
	}
	return strvals.ParseInto(l.Assign, into)
}

func (l *Layer) syntaxError(err error) error {
	_, offset := l.source()
	syntax := object.NewSyntaxError(err, offset+1)
	if l.Host != nil && (offset == 0 || syntax.Line == 0) {
		syntax.Line = l.Host.Entry.Line()
	}
	text := string(yamlpos.Text(l.Text))
	switch {
	case strings.HasPrefix(text, "version https://git-lfs"):
		syntax.Reason = "this is a Git LFS pointer and not the values file"
	case strings.Contains("\n"+text, "\n<<<<<<< "):
		syntax.Line, syntax.Reason = offset+1+strings.Count(text[:strings.Index("\n"+text, "\n<<<<<<< ")], "\n"), "the file holds merge conflict markers"
	case strings.Contains(syntax.Reason, "cannot unmarshal"):
		syntax.Reason = "values must be a map, and this is a list or plain text"
	case strings.Contains(text, "\x00"):
		syntax.Reason = "the file looks like UTF-16 without a byte order mark; save it as UTF-8"
	case strings.Contains(syntax.Reason, "UTF-8"):
		valid := 0
		for line := range strings.Lines(text) {
			if valid++; strings.ToValidUTF8(line, "") != line {
				break
			}
		}
		syntax.Line, syntax.Reason = offset+valid, "the text is not UTF-8; save the file as UTF-8"
	}
	return object.InFile(l.File, syntax)
}

func place(cause rendered.Cause) string {
	if cause.Line == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d: ", cause.File, cause.Line)
}

// merge joins values files as Helm's -f does: maps are merged and everything else is replaced.
func merge(under, over map[string]any) map[string]any {
	out := make(map[string]any, len(under)+len(over))
	maps.Copy(out, under)
	for key, value := range over {
		lower, wasMap := out[key].(map[string]any)
		if upper, isMap := value.(map[string]any); isMap && wasMap {
			value = merge(lower, upper)
		}
		out[key] = value
	}
	return out
}

// gives reports whether the layer writes the value. A parameter's list has nulls before its index, which it does not write.
func (l *Layer) gives(values object.Path) bool {
	value, ok := object.At(l.values, values)
	return ok && (value != nil || l.Assign == "" || len(values) == 0 || !values[len(values)-1].Item)
}

// layerOf returns the layer whose value counts at a path, or nil.
func (r *Release) layerOf(values object.Path) *Layer {
	if _, set := object.At(r.user, values); set {
		for _, layer := range slices.Backward(r.layers) {
			if layer.gives(values) {
				return layer
			}
		}
	}
	return nil
}

// Cause says where a value is written: by the user, in a chart's defaults, or nowhere.
func (r *Release) Cause(values object.Path) rendered.Cause {
	values = values.Positional()
	if layer := r.layerOf(values); layer != nil {
		return layer.Cause(values)
	}
	for c, rest := range r.chart.defaults(values) {
		cause := r.chart.fileCause(c, "values.yaml")
		cause.Role, cause.Path = rendered.DefaultValue, values
		if _, inGit := r.chart.homes[c]; inGit {
			written := r.defaultsLayer(c).Cause(rest)
			cause.Line, cause.Text = written.Line, written.Text
		}
		return cause
	}
	return rendered.Cause{Role: rendered.UnsetValue, Path: values}
}

// defaultsLayer returns a chart's values.yaml as a layer.
func (r *Release) defaultsLayer(c *chart.Chart) *Layer {
	if r.chart.layers[c] == nil {
		text, _ := rawFile(c, "values.yaml")
		where := r.chart.fileCause(c, "values.yaml")
		r.chart.layers[c] = &Layer{Text: text, File: where.File, Repo: where.Repo, values: c.Values}
	}
	return r.chart.layers[c]
}

func (c *Chart) fileCause(of *chart.Chart, file string) rendered.Cause {
	if home, ok := c.homes[of]; ok {
		return rendered.Cause{File: path.Join(home.Dir, file), Repo: home.Repo}
	}
	return rendered.Cause{File: file, Repo: "chart " + of.Name() + " " + of.Metadata.Version}
}

// owner returns the chart and file of a template that Helm calls name, such as parent/charts/child/templates/x.yaml.
func (c *Chart) owner(name string) (*chart.Chart, string) {
	owner := c.helm
	_, file, _ := strings.Cut(name, "/")
	for {
		rest, nested := strings.CutPrefix(file, "charts/")
		key, rest, _ := strings.Cut(rest, "/")
		sub := subchartAt(owner, key)
		if !nested || sub == nil {
			return owner, file
		}
		owner, file = sub, rest
	}
}

// Template returns a place in a template.
func (c *Chart) Template(name string, line int) rendered.Cause {
	owner, file := c.owner(name)
	cause := c.fileCause(owner, file)
	cause.Role, cause.Line = rendered.Template, line
	if data, ok := rawFile(owner, file); ok && line > 0 {
		if lines := strings.Split(string(data), "\n"); line <= len(lines) {
			cause.Text = strings.TrimSuffix(lines[line-1], "\r")
		}
	}
	return cause
}

// lineOfKey returns the line of a template that writes the key, where exactly one does.
func (c *Chart) lineOfKey(template, key string) int {
	owner, file := c.owner(template)
	data, _ := rawFile(owner, file)
	found := 0
	for i, line := range strings.Split(string(data), "\n") {
		if line = strings.TrimLeft(line, " -\"'"); strings.HasPrefix(line, key) && strings.HasPrefix(strings.TrimLeft(line[len(key):], "\"'"), ":") {
			if found > 0 {
				return 0
			}
			found = i + 1
		}
	}
	return found
}
