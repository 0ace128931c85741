package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// target is a place that can take an edit: a document of a file, and the way from there to where the edit's path starts.
type target struct {
	file string
	line int
	root object.Path
	// inBlock is set where root holds YAML as text, and parameter where it is an item of helm.parameters
	// or an entry of the plugin's set.
	inBlock, parameter bool
	// inPlugin is set where root is a plugin's parameters, of which "values" takes the edit.
	inPlugin bool
}

// editor applies one fix's edits.
type editor struct {
	*loader
	// shared lists the files that other apps read too.
	shared   []string
	rewrites []rendered.Rewrite
}

func (l *loader) edit(edits []rendered.Edit, shared []string) ([]rendered.Rewrite, error) {
	e := &editor{loader: l, shared: shared}
	steps := make([]func() error, len(edits))
	// Lines count in the files as they were, so every place is found before any is changed.
	for i, edit := range edits {
		targets, err := e.targets(&edit)
		if err != nil {
			return nil, err
		}
		steps[i] = func() error {
			err := errors.New("the app has no values of its own to edit")
			for _, t := range targets {
				if err = e.apply(t, edit); err == nil || errors.Is(err, errDecision) {
					break
				}
			}
			return err
		}
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for i, r := range e.rewrites {
		e.rewrites[i].SecretLines = slices.Concat(secretLines(r.Before), secretLines(r.After))
	}
	return slices.DeleteFunc(e.rewrites, func(r rendered.Rewrite) bool { return bytes.Equal(r.Before, r.After) }), nil
}

func (e *editor) original(name string) ([]byte, error) {
	if flags := e.request.Flags; flags != nil {
		if i := slices.IndexFunc(flags.Files, func(f rendered.File) bool { return f.Name == name }); i >= 0 {
			return flags.Files[i].Data, nil
		}
		return nil, fmt.Errorf("%s was not given with -f", name)
	}
	tree, err := e.sources.Tree("", "")
	if err != nil {
		return nil, err
	}
	return tree.ReadFile(name)
}

// targets returns the places for an edit, best first.
func (e *editor) targets(edit *rendered.Edit) ([]target, error) {
	at := edit.At
	adds := edit.Op == rendered.Set || edit.Op == rendered.Append
	switch {
	case at.Role == rendered.Application && at.Source >= 0:
		t, err := e.application(nil)
		return []target{t}, err
	case adds && (at.Role == rendered.DefaultValue || at.Role == rendered.UnsetValue) && at.Source >= 0:
		return e.valuesTargets(edit)
	case at.Repo != "" || at.File == "" || at.Line == 0 || at.Role == rendered.Template || at.Role == rendered.Application,
		adds && at.Role == rendered.DefaultValue:
		return nil, fmt.Errorf("%s is not written in a file of this repository", at.Path)
	case at.Role == rendered.Manifest:
		return []target{{file: at.File, line: at.Line}}, nil
	}
	t, err := e.written(at)
	return []target{t}, err
}

// application returns a field of the Application, or of the ApplicationSet's template behind it.
func (e *editor) application(field object.Path) (target, error) {
	origin := e.request.App.Origin
	if origin.Line == 0 || origin.Generated && len(origin.Root) == 0 {
		return target{}, errors.New("the Application is generated, and not written in this repository")
	}
	return target{file: origin.File, line: origin.Line, root: origin.Root.Join(field)}, nil
}

// written finds a value on its line: in a values file, or inline in an Application or an override file.
func (e *editor) written(at rendered.Cause) (target, error) {
	data, err := e.original(at.File)
	if err != nil {
		return target{}, err
	}
	doc, err := yamlpos.NewEditor(data, at.Line)
	if err != nil {
		return target{}, err
	}
	t := target{file: at.File, line: at.Line}
	top, _ := doc.Get(nil).(map[string]any)
	hosts := slices.ContainsFunc(object.Object(top).Flatten(), func(o object.Object) bool { return app.IsApplication(o) || app.IsSet(o) })
	if !hosts && !strings.HasPrefix(path.Base(at.File), ".argocd-source") {
		return t, nil
	}
	var outer object.Path
	t.root = doc.Enclosing(at.Line, func(p object.Path) bool {
		inline := p.Parent().LastKey() == "helm" && p.LastKey() == "valuesObject" || isValuesText(p, func() any { return doc.Get(p.Parent().Child("name")) })
		parameter := p[len(p)-1].Item && p.LastKey() == "parameters" && p.Parent().Parent().LastKey() == "helm" ||
			inParameter(p.Parent(), "map") && assignsUnder(p.LastKey(), at.Path)
		if (inline || parameter) && (outer == nil || !p.Under(outer)) {
			outer = p
			return true
		}
		return false
	})
	if t.root == nil {
		return t, fmt.Errorf("%s is not written in %s", at.Path, at.File)
	}
	t.parameter = t.root[len(t.root)-1].Item || inParameter(t.root.Parent(), "map")
	t.inBlock = !t.parameter && t.root.LastKey() != "valuesObject"
	return t, nil
}

// valuesTargets returns the places for a value that the user has not set.
func (e *editor) valuesTargets(edit *rendered.Edit) ([]target, error) {
	sources, index := e.request.App.AllSources(), edit.At.Source
	if index >= len(sources) {
		return nil, errors.New("the Application has no such source")
	}
	u, err := e.unit(index)
	chart, isHelm := u.(helmUnit)
	if err != nil {
		return nil, err
	} else if !isHelm {
		return nil, errors.New("the source is no Helm chart")
	}
	if edit.Op == rendered.Append && edit.At.Role == rendered.DefaultValue {
		// The user's list replaces the chart's, so it has to repeat it.
		data, _ := chart.Chart().File("values.yaml")
		defaults, _ := object.Document{Text: yamlpos.Text(data)}.Decode()
		list, ok := defaults.At(edit.At.Path).([]any)
		if !ok {
			return nil, fmt.Errorf("the default of %s is not known", edit.At.Path)
		}
		edit.Op, edit.Value = rendered.Set, append(list, edit.Value)
	}
	var own, shared []target
	for _, layer := range slices.Backward(chart.layers) {
		if layer.Host == nil && layer.Assign == "" && layer.Repo == "" {
			if slices.Contains(e.shared, layer.File) {
				shared = append(shared, target{file: layer.File})
			} else {
				own = append(own, target{file: layer.File})
			}
		}
	}
	if file := e.wrapperValues(sources[index].Restated()); file != "" && !slices.Contains(e.shared, file) {
		own = append(own, target{file: file})
	}
	if inline, exists, err := e.inlineValues(sources[index], index); err == nil && exists && !e.request.App.Origin.Generated {
		own = slices.Insert(own, 0, inline)
	} else if err == nil {
		own = append(own, inline)
	}
	// Lists are not merged, so an item can be changed only where its list is written.
	if slices.ContainsFunc(edit.At.Path, func(step object.Step) bool { return step.Item }) {
		own = append(own, shared...)
	}
	return own, nil
}

func (e *editor) inlineValues(s app.Source, index int) (t target, exists bool, err error) {
	if s.Plugin.IsOwn() {
		t, err = e.application(e.request.App.SourcePath(index).Child("plugin", "parameters"))
		t.inPlugin = true
		return t, s.Plugin.Index("values") >= 0, err
	}
	key := "valuesObject"
	if s.Helm != nil && s.Helm.ValuesObject == nil && strings.TrimSpace(s.Helm.Values) != "" {
		key = "values" // A new valuesObject would make Argo CD ignore these.
	}
	t, err = e.application(e.request.App.SourcePath(index).Child("helm", key))
	t.inBlock = key == "values"
	return t, t.inBlock || s.Helm != nil && s.Helm.ValuesObject != nil, err
}

// wrapperValues returns the values.yaml of a chart in this repository that only wraps others, or "".
func (e *editor) wrapperValues(s app.Source) string {
	if s.Chart != "" || e.request.Flags != nil {
		return ""
	}
	tree, err := e.sources.Tree(s.RepoURL, s.TargetRevision)
	if err != nil || tree.Repo != "" {
		return ""
	}
	data, _ := tree.ReadFile(path.Join(s.Path, "Chart.yaml"))
	metadata, _ := object.Document{Text: yamlpos.Text(data)}.Decode()
	subcharts, _ := fs.ReadDir(tree, path.Join(s.Path, "charts"))
	if file := path.Join(s.Path, "values.yaml"); len(metadata.Maps("dependencies"))+len(subcharts) > 0 && exists(tree, file) {
		return file
	}
	return ""
}

func (e *editor) apply(t target, edit rendered.Edit) error {
	i := slices.IndexFunc(e.rewrites, func(r rendered.Rewrite) bool { return r.File == t.file })
	if i < 0 {
		data, err := e.original(t.file)
		if err != nil {
			return err
		}
		i, e.rewrites = len(e.rewrites), append(e.rewrites, rendered.Rewrite{File: t.file, Before: data, After: data})
	}
	r := &e.rewrites[i]
	if edit.Op == rendered.Clean && bytes.Count(r.Before, []byte("\n")) != bytes.Count(r.After, []byte("\n")) {
		return errors.New("an earlier edit has moved the line")
	}
	doc, err := yamlpos.NewEditor(r.After, sameDocument(*r, t.line))
	switch {
	case err != nil:
	case t.inBlock:
		err = doc.Within(t.root, func(inner *yamlpos.Editor) error { return change(inner, nil, edit) })
	case t.inPlugin:
		err = changePluginValues(doc, t.root, edit)
	case t.parameter:
		err = changeParameter(doc, t.root, edit)
	default:
		err = change(doc, t.root, edit)
	}
	if err != nil {
		return object.InFile(t.file, err)
	}
	r.After = doc.Bytes()
	return nil
}

// sameDocument returns a line of the edited file in the document that held the given line before.
func sameDocument(r rendered.Rewrite, line int) int {
	before, after := object.Documents(yamlpos.Text(r.Before)), object.Documents(yamlpos.Text(r.After))
	for i, doc := range slices.Backward(before) {
		if doc.Line <= line && i < len(after) {
			return after[i].Line
		}
	}
	return 0
}

func change(doc *yamlpos.Editor, root object.Path, edit rendered.Edit) error {
	at := root.Join(edit.At.Path)
	if err := needsDecision(edit, doc.Get(at)); err != nil {
		return err
	}
	switch edit.Op {
	case rendered.Set:
		return doc.Set(at, edit.Value)
	case rendered.Remove:
		return doc.Remove(at)
	case rendered.Move:
		return doc.Move(at, root.Join(edit.To))
	case rendered.Append:
		return doc.Append(at, edit.Value)
	case rendered.Quote:
		return doc.Quote(at)
	case rendered.Clean:
		return doc.Clean(edit.At.Line)
	case rendered.Join:
		return doc.Join(at)
	}
	return fmt.Errorf("there is no edit %q", edit.Op)
}

// changeParameter edits a parameter that gives one plain value.
func changeParameter(doc *yamlpos.Editor, item object.Path, edit rendered.Edit) error {
	name, _ := doc.Get(item.Child("name")).(string)
	value := item.Child("value")
	rename := func(to string) error { return doc.Set(item.Child("name"), to) }
	if !item[len(item)-1].Item {
		name, value = item.LastKey(), item
		rename = func(to string) error { return doc.Move(item, item.Parent().Child(to)) }
	}
	rest := strings.TrimPrefix(name, edit.At.Path.String())
	if err := needsDecision(edit, parameterValue(rest, doc.Get(value))); err != nil {
		return err
	}
	switch text := object.Text(edit.Value); {
	case !assignsUnder(name, edit.At.Path):
	case edit.Op == rendered.Move && !strings.Contains(edit.To.String(), `"`):
		return rename(edit.To.String() + rest)
	case edit.Op == rendered.Remove:
		return doc.Remove(item)
	case edit.Op == rendered.Set && rest == "" && !strings.ContainsAny(text, `{}[]$\`):
		return doc.Set(value, text)
	}
	return fmt.Errorf("parameter %.80q cannot be edited that way", name)
}

// assignsUnder reports whether a parameter's name is the values path, or one below it.
func assignsUnder(name string, values object.Path) bool {
	rest, under := strings.CutPrefix(name, values.String())
	return under && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func parameterValue(rest string, value any) any {
	return object.With(nil, object.Field(strings.FieldsFunc(rest, func(r rune) bool { return r == '.' })...), value)
}
