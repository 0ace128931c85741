package render

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// intoText moves the causes of a key inside embedded YAML to every line that writes the key. A cause may
// point at the block that holds the text, or at one of those lines, in a block or in a file of its own.
func (l *loader) intoText(s *source, docs []lab.Doc, q rendered.Query, causes []rendered.Cause) []rendered.Cause {
	if _, embedded := lab.At(map[string]any(lab.ByKey(docs)[q.Key].Object), q.Field); !embedded {
		return causes
	}
	var out []rendered.Cause
	for _, cause := range causes {
		if cause.Role != rendered.Manifest || cause.Line == 0 || cause.Repo != s.tree.Repo {
			out = append(out, cause)
			continue
		}
		file := l.parsed(s.tree, cause.File)
		lines, inBlock := linesOfKey(file, q.Field.LastKey(), cause.Line)
		if len(lines) == 0 {
			out = append(out, cause)
		} else if inBlock {
			cause.Path = q.Field.Positional()
		}
		for _, line := range lines {
			cause.Line, cause.Text = line, file.Line(line)
			out = append(out, cause)
		}
	}
	return out
}

// linesOfKey returns the lines that write a top-level key in the document or literal block that the line leads to.
func linesOfKey(file *yamlpos.File, key string, line int) (lines []int, inBlock bool) {
	for _, doc := range file.Docs {
		if own := keyLines(doc, key, 0); slices.Contains(own, line) {
			return own, false
		}
		yamlpos.Walk(doc, func(_ object.Path, e yamlpos.Entry) {
			if !yamlpos.IsBlock(e.Value) || e.Line() > line || lines != nil {
				return
			}
			inner := keyLines(yamlpos.Parse([]byte(e.Value.Value)).DocAt(0), key, e.Value.Line)
			if e.Line() == line || slices.Contains(inner, line) {
				lines = inner
			}
		})
	}
	return lines, true
}

func keyLines(root *yaml.Node, key string, offset int) (lines []int) {
	for i := 0; root != nil && root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == key {
			lines = append(lines, root.Content[i].Line+offset)
		}
	}
	return lines
}
