package render

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/app/appset"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/kustomize"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// finder collects Applications from objects.
type finder struct {
	rendered.Found
	sources  *remote.Sources
	clusters []appset.Cluster
}

func discover(sources *remote.Sources, s search) (rendered.Found, error) {
	tree, err := sources.Tree("", "")
	if err != nil {
		return rendered.Found{}, err
	}
	f := finder{sources: sources, clusters: s.Clusters}
	for _, name := range s.Files {
		if s.Parsed {
			break
		}
		data, err := tree.ReadFile(name)
		if err != nil {
			return rendered.Found{}, err
		}
		sources.Step(name)
		f.file(tree, name, data)
	}
	sources.Step("")
	for _, dir := range s.Charts {
		f.Bootstraps = append(f.Bootstraps, app.Source{Path: dir, Helm: &app.Helm{}})
	}
	f.Bootstraps = append(f.Bootstraps, topKustomizations(tree, s)...)
	return f.Found, nil
}

func (f *finder) file(tree fs.FS, name string, data []byte) {
	for _, doc := range object.Documents(yamlpos.Text(data)) {
		if mentionsApplication(doc.Text) || resemblesApplication(doc.Text) {
			f.document(tree, name, doc)
		}
	}
}

func (f *finder) document(tree fs.FS, file string, doc object.Document) {
	o, err := doc.Decode()
	if err != nil && (isList(doc.Text) || !mentionsApplication(doc.Text)) {
		return // A JSON patch, a playbook or another tool's template, which only has an Application's words.
	} else if err != nil {
		f.Broken = append(f.Broken, brokenFile(file, doc.Text, doc.Line, object.InFile(file, err).Error()))
		return
	}
	if isLiveState(o) {
		return
	}
	for i, item := range o.Flatten() {
		origin := app.Origin{File: file, Line: doc.Line}
		if o["items"] != nil {
			origin.Root = object.Field("items").Index(i)
		}
		if kindByShape(item) == "" && underKustomization(tree, file) {
			continue // A patch.
		}
		f.add(item, origin)
	}
}

// isLiveState reports whether a document is a list that was read from a cluster. One with Argo CD's kinds alone is
// taken for an export of Applications that are written nowhere else.
func isLiveState(o object.Object) bool {
	return slices.ContainsFunc(o.Maps("items"), func(item object.Object) bool {
		return item.Str("metadata", "uid") != "" && item.Key().Group != "argoproj.io"
	})
}

func isList(text []byte) bool {
	root := yamlpos.Parse(text).DocAt(0)
	return root != nil && root.Kind == yaml.SequenceNode
}

// kindByShape returns the kind of which the object has a whole spec, or "".
func kindByShape(o object.Object) string {
	spec := o.Map("spec")
	switch {
	case spec["generators"] != nil && spec.Get("template", "spec", "destination") != nil:
		return "ApplicationSet"
	case spec["destination"] != nil && (spec["sources"] != nil || spec.Str("source", "repoURL") != "" || spec.Str("sourceHydrator", "drySource", "repoURL") != ""):
		return "Application"
	}
	return ""
}

func underKustomization(tree fs.FS, file string) bool {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if kustomize.Find(tree, dir) != "" {
			return true
		} else if dir == "." {
			return false
		}
	}
}

var nameInText = regexp.MustCompile(`(?m)^\s{1,4}name:\s*["']?([a-z0-9][a-z0-9.-]*)`)

// brokenFile names what cannot be parsed by its first name, or else by its file.
func brokenFile(file string, text []byte, line int, reason string) rendered.Broken {
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	if _, rest, ok := bytes.Cut(text, []byte("metadata:")); ok {
		if match := nameInText.FindSubmatch(rest); match != nil {
			name = string(match[1])
		}
	}
	return rendered.Broken{Name: name, Origin: app.Origin{File: file, Line: line}, Reason: reason}
}

// add takes an Application, or the Applications of an ApplicationSet, and ignores anything else.
func (f *finder) add(o object.Object, origin app.Origin) {
	broken := func(err error) rendered.Broken {
		return rendered.Broken{Name: o.Name(), Origin: origin, Reason: placed(origin.File, origin.Line, err).Error()}
	}
	switch err := misspelling(o); {
	case err != nil:
		f.Broken = append(f.Broken, broken(err))
	case app.IsApplication(o):
		found, err := app.FromObject(o)
		if err == nil && found.Name == "" {
			err = errors.New("the Application has no metadata.name")
		}
		if err != nil {
			f.Broken = append(f.Broken, broken(err))
			return
		}
		found.Origin = origin
		f.Apps = append(f.Apps, found)
	case app.IsSet(o):
		set, err := appset.Expand(o, appset.Inputs{Git: f.sources.Git, Clusters: f.clusters, ClustersKnown: f.clusters != nil})
		if err != nil {
			f.Broken = append(f.Broken, broken(err))
		}
		for _, reason := range set.NotChecked {
			f.Skipped = append(f.Skipped, rendered.Broken{Name: o.Name(), Origin: origin, Reason: reason})
		}
		origin.Root, origin.Generated = origin.Root.Child("spec", "template"), true
		for _, generated := range set.Applications {
			f.add(generated, origin)
		}
	}
}

func placed(file string, line int, err error) error {
	switch {
	case file == "":
		return err
	case line == 0:
		return fmt.Errorf("%s: %w", file, err)
	}
	return fmt.Errorf("%s:%d: %w", file, line, err)
}
