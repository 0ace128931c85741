package render

import (
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/remote"
)

// spot is where a field of an Application, or of an override file, is written.
type spot struct {
	name, repo string
	file       *yamlpos.File
	entry      yamlpos.Entry
	// exact is unset where the field itself is not written, and entry is the nearest one above it.
	exact bool
}

func (l *loader) parsed(tree *remote.Tree, name string) *yamlpos.File {
	id := tree.Repo + "\x00" + name
	if l.files[id] == nil {
		if l.files == nil {
			l.files = map[string]*yamlpos.File{}
		}
		data, _ := tree.ReadFile(name)
		l.files[id] = yamlpos.Parse(data)
	}
	return l.files[id]
}

// applicationSpot finds a field of the Application. One that a template prints has a file but no line.
func (l *loader) applicationSpot(field object.Path) spot {
	origin := l.request.App.Origin
	at := spot{name: origin.File, file: &yamlpos.File{}}
	tree, err := l.sources.Tree("", "")
	if err != nil || origin.Line == 0 {
		return at
	}
	at.file = l.parsed(tree, origin.File)
	full := origin.Root.Join(field)
	var depth int
	at.entry, depth = yamlpos.Find(at.file.DocAt(origin.Line), full)
	at.exact = depth == len(full)
	return at
}

// sourceSpot finds a field of a source in the last override file that sets it, or else in the Application.
func (l *loader) sourceSpot(s *source, field object.Path) spot {
	if s.plugin != nil {
		s, field = s.plugin.source, s.plugin.written(field)
	}
	for _, name := range slices.Backward(s.overrides) {
		file := l.parsed(s.tree, name)
		if _, depth := yamlpos.Find(file.DocAt(0), field[:min(2, len(field))]); depth > 0 && depth == min(2, len(field)) {
			entry, depth := yamlpos.Find(file.DocAt(0), field)
			return spot{name, s.tree.Repo, file, entry, depth == len(field)}
		}
	}
	return l.applicationSpot(l.request.App.SourcePath(s.index).Join(field))
}

func (s spot) cause(field object.Path) rendered.Cause {
	line := s.entry.Line()
	return rendered.Cause{Role: rendered.Application, Path: field, File: s.name, Repo: s.repo, Line: line, Text: s.file.Line(line)}
}

func (s spot) error(err error) error { return placed(s.name, s.entry.Line(), err) }

// inApplication puts the line of a field of the Application before an error.
func (l *loader) inApplication(field object.Path, err error) error {
	return l.applicationSpot(field).error(err)
}

func (l *loader) inSource(s *source, err error, keys ...string) error {
	return l.sourceSpot(s, object.Field(keys...)).error(err)
}
