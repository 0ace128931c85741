package render

import (
	"slices"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/directory"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/textlab"
)

// directoryUnit is a folder of manifests and Jsonnet.
type directoryUnit struct {
	l   *loader
	s   *source
	lab *textlab.Lab
}

func (l *loader) directory(s *source) (unit, error) {
	if s.Directory == nil {
		s.Directory = &app.Directory{}
	}
	u := &directoryUnit{l: l, s: s}
	if l.dry {
		_, err := u.run(s.tree)
		return nil, err
	}
	return u, nil
}

func (u *directoryUnit) run(files textlab.FS) ([]lab.Doc, error) {
	manifests, err := directory.Build(files, u.s.dir, *u.s.Directory, u.s.env)
	if err != nil {
		return nil, err
	}
	out := lab.Place{Namespace: u.l.request.App.Spec.Destination.Namespace}
	for _, m := range manifests {
		if err := out.Add(m.Object, m.File, m.Line); err != nil {
			return nil, placed(m.File, m.Line, err)
		}
	}
	return out.Docs, nil
}

func (u *directoryUnit) build(bool) ([]lab.Doc, error) {
	log := readLog{u.s.tree, map[string]bool{}}
	docs, err := u.run(log)
	u.lab = &textlab.Lab{Files: u.s.tree, Repo: u.s.tree.Repo, Read: object.SortedKeys(log.read), Plain: docs, Build: u.run, Budget: u.l.budget}
	if u.s.tree.Repo == "" {
		u.l.found.Manifests = append(u.l.found.Manifests, u.lab.Read...)
	}
	return docs, err
}

func (u *directoryUnit) origin(doc lab.Doc) rendered.Cause {
	return rendered.Cause{Role: rendered.Manifest, File: doc.From, Repo: u.s.tree.Repo, Line: doc.Line}
}

func (u *directoryUnit) inspect(*rendered.Result, map[object.Key]*rendered.Object) {}

func (u *directoryUnit) trace(ask rendered.Ask, base unit, queries []rendered.Query) [][]rendered.Cause {
	out := make([][]rendered.Cause, len(queries))
	docs := lab.ByKey(u.lab.Plain)
	old, hasBase := base.(*directoryUnit)
	if ask == rendered.WhatChanged && hasBase && slices.ContainsFunc(u.lab.Plain, func(d lab.Doc) bool { return d.Line == 0 }) {
		out = u.lab.WhatChanged(old.s.tree, queries)
	}
	for i, q := range queries {
		switch doc, ok := docs[q.Key]; {
		case !ok && hasBase && len(out[i]) == 0:
			out[i] = old.removed(q.Key)
		case !ok:
		case doc.Line > 0:
			out[i] = u.l.intoText(u.s, u.lab.Plain, q, []rendered.Cause{u.l.manifestLine(u.s, doc, q.Field)})
		case ask != rendered.WhatChanged:
			if out[i] = u.lab.WhatSets(q); len(out[i]) == 0 {
				out[i] = []rendered.Cause{u.origin(doc)}
			}
		}
	}
	return out
}

// removed names the file that held an object on the base.
func (u *directoryUnit) removed(key object.Key) []rendered.Cause {
	if u.lab == nil {
		_, _ = u.build(true)
	}
	if doc, ok := lab.ByKey(u.lab.Plain)[key]; ok {
		return []rendered.Cause{{Role: rendered.RemovedValue, File: doc.From, Repo: u.s.tree.Repo}}
	}
	return nil
}

// manifestLine returns the line of a field in a manifest, or of the nearest field above it.
func (l *loader) manifestLine(s *source, doc lab.Doc, field object.Path) rendered.Cause {
	file := l.parsed(s.tree, doc.From)
	root := file.DocAt(doc.Line)
	if items, depth := yamlpos.Find(root, object.Field("items")); depth == 1 {
		for _, item := range items.Value.Content {
			kind, _ := yamlpos.Find(item, object.Field("kind"))
			if name, _ := yamlpos.Find(item, object.Field("metadata", "name")); kind.Value.Value == doc.Key.Kind && name.Value.Value == doc.Key.Name {
				root = item
			}
		}
	}
	entry, depth := yamlpos.Find(root, field)
	if doc.Key.IsSecret() && len(field) > 0 && field[0].Key == "data" {
		plain := object.Field("stringData").Join(field[1:])
		if other, further := yamlpos.Find(root, plain); further > 0 && further >= depth {
			entry, field = other, plain
		}
	}
	line := entry.Line()
	return rendered.Cause{Role: rendered.Manifest, Path: field.Positional(), File: doc.From, Repo: s.tree.Repo, Line: line, Text: file.Line(line)}
}
