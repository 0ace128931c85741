package render

import "github.com/driftlens/driftlens/internal/rendered"

func (l *loader) edit(edits []rendered.Edit) ([]rendered.Rewrite, error) { return nil, nil }
