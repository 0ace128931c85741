package tmpl

import (
	"regexp"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
)

func addTemplates(f *testing.F) {
	f.Add("a: {\n  {{- tpl .Values.t . -}}\n}")
	f.Add(`{{ define "h" }}{{ .v.b }}{{ end }}{{ include "h" (dict "v" .Values.m) }}`)
	f.Add(`{{ $v := .Values.m }}{{ with $v }}{{ index . "b" }}{{ else }}{{ $.Values.a }}{{ end }}`)
	f.Add(`{{ range $k, $v := .Values.m }}{{ $v | upper }}{{ end }}{{ . | tpl .Values.t }}`)
	f.Add(`{{ if .Values.a }}{{ (now).Unix }}{{ randAlpha 3 | quote }}{{ end }}`)
}

// costly matches what may make a render long or endless.
var costly = regexp.MustCompile(`until|repeat|indent|seq|template|block|set|merge|\d{4}`)

// output renders a template, and reports whether it could.
func output(text, a, b string) (string, bool) {
	c := &chart.Chart{Metadata: &chart.Metadata{Name: "c"}, Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte(text)}}}
	values := map[string]any{"a": a, "m": map[string]any{"b": b}, "t": "{{ .Values.a }}"}
	files, err := engine.RenderWithClientProvider(c, chartutil.Values{"Values": values}, &Pin{})
	return files[testTemplate], err == nil
}

func FuzzRewrite(f *testing.F) {
	addTemplates(f)
	f.Fuzz(func(t *testing.T, text string) {
		rewritten := Rewrite(testTemplate, text)
		if _, err := parseTrees(testTemplate, rewritten); err != nil && rewritten != text {
			t.Fatalf("%q does not parse: %v", rewritten, err)
		}
		if MayBeUnstable(text) || costly.MatchString(text) {
			return
		}
		if want, renders := output(text, "x", "y"); renders {
			if got, _ := output(rewritten, "x", "y"); got != want {
				t.Errorf("%q prints %q, want %q", rewritten, got, want)
			}
		}
	})
}

// A value that changes the output must count as read.
func FuzzAnalyse(f *testing.F) {
	addTemplates(f)
	f.Fuzz(func(t *testing.T, text string) {
		reads := Analyse(chartOf(text, ""), []string{"{{ .Values.a }}"})
		if MayBeUnstable(text) || costly.MatchString(text) {
			return
		}
		plain, renders := output(text, "x", "y")
		for path, values := range map[string][2]string{"a": {"", "y"}, "m.b": {"x", ""}} {
			if other, ok := output(text, values[0], values[1]); renders && ok && other != plain && !reads.Use(dotted(path)).Read {
				t.Errorf("%s counts as unread, and turns %q into %q", path, plain, other)
			}
		}
	})
}
