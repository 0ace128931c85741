package helm

import (
	"bytes"
	"regexp"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
)

var contentAfterSeparator = regexp.MustCompile(`(?m)^--- +[^\s#]`)

func findContentAfterSeparator(text []byte) []int {
	if !bytes.HasPrefix(text, []byte("--- ")) && !bytes.Contains(text, []byte("\n--- ")) {
		return nil // The expression alone would cost a tenth of a render.
	}
	return contentAfterSeparator.FindIndex(text)
}

// helm4 finds input that Helm 4, which Argo CD uses from 3.5, reads otherwise than our Helm 3.
func (r *Release) helm4() []rendered.Note {
	var notes []rendered.Note
	for _, layer := range append([]*Layer{r.defaultsLayer(r.chart.helm)}, r.layers...) {
		note := func(line int, detail string) {
			_, offset := layer.source()
			notes = append(notes, rendered.Note{Kind: rendered.Helm4, Causes: []rendered.Cause{layer.at(nil, line+offset)}, Detail: detail})
		}
		text := layer.Text
		lastLine := text[bytes.LastIndexByte(text, '\n')+1:]
		if bytes.HasPrefix(text, []byte("\xff\xfe")) {
			note(1, "Helm 4 refuses a values file in UTF-16LE, so the render fails; save it as UTF-8")
		} else if at := findContentAfterSeparator(text); at != nil {
			note(1+bytes.Count(text[:at[0]], []byte("\n")), "Helm 4 refuses values on the same line as ---, so the render fails")
		} else if len(lastLine) > 0 && len(lastLine)%4096 == 0 {
			note(1+bytes.Count(text, []byte("\n")), "Helm 4 silently drops a last line of this length that has no line end; add one")
		} else if bytes.Contains(text, []byte("\n---")) {
			layer.source()
			if layer.parsed != nil && len(layer.parsed.Docs) > 1 && len(layer.parsed.Docs[len(layer.parsed.Docs)-1].Content) > 0 {
				note(layer.parsed.Docs[1].Line, "Helm 4 merges all documents of a values file, and Helm 3 reads only the first")
			}
		}
	}
	return append(notes, r.nullDefaults()...)
}

// nullDefaults reports the nulls in a chart's values.yaml where the render depends on their being there.
func (r *Release) nullDefaults() []rendered.Note {
	var nulls []object.Path
	for _, l := range leavesOf(r.chart.helm.Values, func(path object.Path, value any) bool { return value == nil && !path[len(path)-1].Item }) {
		if _, own := object.At(r.user, l.path); !own && r.reads().Use(l.path).Read && firstItem(l.path) < 0 {
			nulls = append(nulls, l.path)
		}
	}
	// A null of the user's removes the key, as Helm 4 does by itself.
	remove := func(paths []object.Path) lab.Outcome {
		edits := make([]leaf, len(paths))
		for i, path := range paths {
			edits[i] = leaf{path: path}
		}
		return r.try(edits...)
	}
	var notes []rendered.Note
	lab.Bisect(r.budget, nulls, remove, lab.Outcome.Any, func(path object.Path, _ lab.Outcome) {
		notes = append(notes, rendered.Note{Kind: rendered.Helm4, Causes: []rendered.Cause{r.Cause(path)},
			Detail: "Helm 4 removes a key that is null in the chart's values.yaml, and that changes this chart's output"})
	})
	return notes
}
