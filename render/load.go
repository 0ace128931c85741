package render

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/helm"
	"github.com/driftlens/driftlens/render/internal/kustomize"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// unit is one source of an Application, ready to be rendered.
type unit interface {
	// build renders it; steady holds unstable output still, and comes before the other methods.
	build(steady bool) ([]lab.Doc, error)
	origin(doc lab.Doc) rendered.Cause
	// inspect adds to the result what experiments show; objects holds this unit's own.
	inspect(result *rendered.Result, objects map[object.Key]*rendered.Object)
	// trace answers queries of one kind. base is the same source on the base, or nil.
	trace(ask rendered.Ask, base unit, queries []rendered.Query) [][]rendered.Cause
}

// loader reads one Application's sources, on one side of a change.
type loader struct {
	sources *remote.Sources
	charts  *helm.Cache
	request rendered.Request
	budget  *lab.Budget
	// dry is set for a survey, which reads only this repository and goes on after errors.
	dry bool
	// found collects what loading turns up: notes, and what is left out.
	found rendered.Result
	files map[string]*yamlpos.File
	// plugins holds the sources that name driftlens's own plugin, by their index.
	plugins map[int]*pluginSource
}

// source is a source with its overrides applied.
type source struct {
	app.Source
	index int
	// tree is nil for a chart from a Helm repository.
	tree      *remote.Tree
	dir       string
	env       app.Env
	overrides []string
	// referred holds the revision of each repository that the source's files come from through a ref.
	referred map[string]string
	// plugin is set where the source is restated from the parameters of driftlens's own plugin.
	plugin *pluginSource
}

// notChecked is the reason why a source cannot be rendered here, although Argo CD can render it.
type notChecked string

func (n notChecked) Error() string { return string(n) }

// units returns a unit for each source; one that renders nothing is nil.
func (l *loader) units() ([]unit, error) {
	sources := l.request.App.AllSources()
	if len(sources) == 0 {
		return nil, l.inApplication(object.Field("spec"), errors.New("the Application has no source"))
	}
	if err := l.validate(); err != nil && !l.dry {
		return nil, err
	}
	units := make([]unit, len(sources))
	for i := range sources {
		u, err := l.unit(i)
		if reason, ok := errors.AsType[notChecked](err); ok {
			l.leaveOut(string(reason))
		} else if err != nil && !l.dry {
			return nil, err
		} else if err == nil {
			units[i] = u
		}
	}
	return units, nil
}

func (l *loader) leaveOut(reason string) {
	l.found.NotChecked, l.found.Partial = append(l.found.NotChecked, reason), true
}

func (l *loader) survey() {
	l.dry = true
	_, _ = l.units()
}

func (l *loader) unit(index int) (unit, error) {
	a := &l.request.App
	s := &source{Source: a.AllSources()[index], index: index, referred: map[string]string{}}
	if s.Ref != "" && s.Path == "" && s.Chart == "" && len(a.Spec.Sources) > 0 {
		return nil, nil
	}
	if err := l.open(s); err != nil {
		return nil, err
	}
	return l.load(s)
}

// load chooses the tool for an opened source.
func (l *loader) load(s *source) (unit, error) {
	kind, err := s.ExplicitType()
	if err != nil {
		return nil, l.inSource(s, err)
	}
	switch {
	case s.Plugin.IsOwn():
		return l.plugin(s)
	case kind == "plugin":
		l.touchFolder(s)
		return nil, notChecked(fmt.Sprintf("source %s is rendered by %s, which driftlens cannot run", cmp.Or(s.Path, s.Chart), strings.TrimSpace("the config management plugin "+s.Plugin.Name)))
	case s.tree == nil, kind == "helm":
		return l.helm(s)
	case kind == "kustomize", kind == "" && kustomize.Find(s.tree, s.dir) != "":
		return l.kustomize(s)
	case kind == "" && exists(s.tree, path.Join(s.dir, "Chart.yaml")):
		return l.helm(s)
	}
	return l.directory(s)
}

// touchFolder makes a survey count all of a source's folder as read, so that a change to input that we cannot
// follow is reported as not checked, and not as having no effect.
func (l *loader) touchFolder(s *source) {
	if !l.dry || s.tree == nil {
		return
	}
	_ = fs.WalkDir(s.tree, s.dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			_, _ = s.tree.ReadFile(name)
		}
		return nil
	})
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}

// open finds a source's folder and lays the override files in it over the source.
func (l *loader) open(s *source) error {
	revision := s.TargetRevision
	if s.Chart == "" && (l.request.Flags == nil || s.RepoURL == "" && l.request.Flags.Archive == nil) {
		var err error
		if s.tree, err = l.sources.Tree(s.RepoURL, s.TargetRevision); err != nil {
			return l.inSource(s, err, "repoURL")
		}
		if link := s.tree.EscapingLink; link != "" {
			return fmt.Errorf("%s is a symlink that leaves the repository; Argo CD renders nothing from a repository that has one", link)
		}
		s.dir, revision = path.Clean(s.Path), s.tree.Revision
		if !fs.ValidPath(s.dir) {
			return l.inSource(s, fmt.Errorf("path %s is absolute or leaves the repository", s.Path), "path")
		}
		if info, err := s.tree.Stat(s.dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return l.inSource(s, fmt.Errorf("path %s is no folder of %s", s.Path, cmp.Or(s.tree.Repo, "the repository")), "path")
		} else if err != nil {
			return err
		}
		if err := l.override(s); err != nil {
			return err
		}
	}
	if l.request.Reads && strings.Contains(object.Text(s.Source), "ARGOCD_APP_REVISION") {
		l.sources.Note(rendered.Read{Op: rendered.ReadOther})
	}
	s.env = l.request.App.BuildEnv(s.Source, l.request.Instance, revision)
	return nil
}

func (l *loader) override(s *source) error {
	// Argo CD has laid the override files over a source before it gives it to a plugin.
	if l.request.Flags != nil || l.request.AsPlugin {
		return nil
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + l.request.Instance + ".yaml"} {
		file := path.Join(s.dir, name)
		data, err := s.tree.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var override object.Object
		if err == nil {
			override, err = object.Document{Text: yamlpos.Text(data), Line: 1}.Decode()
		}
		if err == nil && override != nil {
			s.Source, err = s.Overridden(override)
		}
		if err != nil {
			return object.InFile(file, err)
		}
		s.overrides = append(s.overrides, file)
	}
	return nil
}
