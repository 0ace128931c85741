// Package web writes the service's pages, and a report as one self-contained file.
// Its arguments are types of internal packages, so it is not for use outside this module.
package web

import (
	"bufio"
	"embed"
	"fmt"
	"html/template"
	"io"
	"sync"

	"github.com/driftlens/driftlens/internal/page"
)

// Policy is the Content-Security-Policy of the pages.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(files, "templates/*.html"))
})

// Write writes a page. It returns page.ErrNotFound before it has written anything.
func Write(w io.Writer, p page.Page) error {
	switch p := p.(type) {
	case page.Home:
		return execute(w, "home", homeView{p})
	case page.Check:
		return execute(w, "check", newOverview(p))
	case page.App:
		view, err := newAppPage(p)
		if err != nil {
			return err
		}
		return execute(w, "app-page", view)
	case page.Lines:
		view, err := newLinesPage(p)
		if err != nil {
			return err
		} else if p.Bare {
			return execute(w, "parts", view.Panel.Parts)
		}
		return execute(w, "lines-page", view)
	case page.Problem:
		return execute(w, "problem", p)
	}
	return fmt.Errorf("%T is no page", p)
}

func execute(w io.Writer, name string, view any) error {
	out := bufio.NewWriterSize(w, 32<<10)
	if err := templates().ExecuteTemplate(out, name, view); err != nil {
		return err
	}
	return out.Flush()
}
