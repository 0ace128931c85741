package web

import (
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"io"
	"regexp"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/page"
	"github.com/driftlens/driftlens/report"
)

type fileView struct {
	checkView
	Apps   []*appView
	Style  template.CSS
	Script template.JS
	Policy string
}

// moduleSyntax is what has to go for the modules to run as one. No two of them declare the same name.
var moduleSyntax = regexp.MustCompile(`(?m)^import .*\n|^export `)

// WriteFile writes a report as one HTML file that loads nothing. The detail may be nil.
func WriteFile(w io.Writer, r *report.Report, d *detail.Detail) error {
	style, script := joined("assets/css/*.css"), moduleSyntax.ReplaceAll(joined("assets/js/*.js"), nil)
	view := fileView{
		checkView: checkView{page.Check{Report: r, Detail: d}}, Style: template.CSS(style), Script: template.JS(script),
		Policy: "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + hash(style) + "; script-src " + hash(script),
	}
	room := &budget{shown: 20000, folded: 6000}
	for _, i := range r.WorstFirst() {
		view.Apps = append(view.Apps, newAppView(view.locate(i), room))
	}
	return execute(w, "file", view)
}

func hash(text []byte) string {
	sum := sha256.Sum256(text)
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
