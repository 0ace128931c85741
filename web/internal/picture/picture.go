// Package picture draws what words explain badly, as HTML that needs no script and no inline style.
// Its style sheet is assets/css/pictures.css.
package picture

import (
	"embed"
	"fmt"
	"html/template"
	"strings"

	"github.com/driftlens/driftlens/internal/english"
)

//go:embed *.html
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"breakable": breakable,
	"count":     english.Count,
	"join":      strings.Join,
}).ParseFS(files, "*.html"))

func draw(name string, data any) (template.HTML, error) {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name+".html", data); err != nil {
		return "", fmt.Errorf("drawing the %s: %w", name, err)
	}
	return template.HTML(out.String()), nil
}

// breakable splits a path where a line may best break.
func breakable(path string) []string {
	var parts []string
	start := 0
	for i, r := range path {
		if i > start && strings.ContainsRune("./[", r) {
			parts = append(parts, path[start:i])
			start = i
		}
	}
	return append(parts, path[start:])
}

// maxText is the most characters of a value that are shown.
const maxText = 160

func clip(text string) string {
	if runes := []rune(text); len(runes) > maxText {
		return string(runes[:maxText]) + "…"
	}
	return text
}

// omissions words what a picture leaves out.
type omissions []string

func (o *omissions) add(n int, noun string) {
	if n > 0 {
		*o = append(*o, english.Count(n, noun))
	}
}

func (o omissions) String() string {
	if len(o) < 2 {
		return strings.Join(o, "")
	}
	return strings.Join(o[:len(o)-1], ", ") + " and " + o[len(o)-1]
}
