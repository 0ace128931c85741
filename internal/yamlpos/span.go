package yamlpos

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Spans is a file of which every document parses, with the bytes that each of its scalars takes.
type Spans struct {
	// Text is the file as UTF-8, to which the offsets refer.
	Text   string
	Docs   []*yaml.Node
	editor Editor
}

// ParseSpans reads a file. Its error does not quote the text.
func ParseSpans(data []byte) (*Spans, error) {
	s := &Spans{Text: string(Text(data))}
	s.editor.text, s.editor.starts = s.Text, offsets(splitLines(s.Text))
	for decoder := yaml.NewDecoder(strings.NewReader(s.Text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return s, nil
		} else if err != nil {
			return nil, errors.New("one of its documents is not valid YAML")
		}
		s.Docs = append(s.Docs, doc.Content...)
	}
}

// Of returns where a scalar that is not empty is written: with its quotes, and without its anchor, its tag or
// the first line of a block.
func (s *Spans) Of(scalar *yaml.Node) (start, end int) {
	start, end = s.editor.body(scalar), s.editor.end(scalar)
	if scalar.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		start = min(s.editor.nextLine(start), end)
	}
	return start, end
}
