package tmpl

import (
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func dotted(path string) object.Path { return object.Field(strings.Split(path, ".")...) }

func chartOf(template, helpers string) Chart {
	return Chart{Dir: "c", Templates: map[string]string{"templates/a.yaml": template, "templates/_h.tpl": helpers}}
}

func TestAnalyse(t *testing.T) {
	tests := []struct{ name, template, helpers, text, read, unread string }{
		{name: "field", template: `{{ .Values.a.b }}`, read: "a.b a.b.c", unread: "a.c b"},
		{name: "switched-off branch", template: `{{ if .Values.a }}{{ .Values.a.b }}{{ else }}{{ $.Values.c }}{{ end }}`, read: "a.b c", unread: "a.x"},
		{name: "with", template: `{{ with .Values.a }}{{ .b }}{{ end }}`, read: "a.b", unread: "a.c b"},
		{name: "range", template: `{{ range $k, $v := .Values.a }}{{ $v.b }}{{ end }}`, read: "a.x.b", unread: "a.x.c"},
		{name: "whole map", template: `{{ toYaml .Values.a }}`, read: "a.x.y", unread: "b"},
		{name: "assigned variable", template: `{{ $v := .Values.a }}{{ if 1 }}{{ $v = .Values.b }}{{ end }}{{ $v.x }}`, read: "a.x b.x", unread: "a.y"},
		{name: "index", template: `{{ index .Values "a-b" "c" }}`, read: "a-b.c", unread: "a-b.d"},
		{name: "computed key", template: `{{ (index .Values.a .Release.Name).b }}`, read: "a.x.b", unread: "a.x.c"},
		{name: "dig", template: `{{ dig "a" "b" "" .Values.AsMap }}`, read: "a.b", unread: "a.c"},
		{name: "merge", template: `{{ (merge (dict) .Values.a .Values.b).x }}`, read: "a.x b.x", unread: "a.y"},
		{
			name: "helper with a dict", template: `{{ include "h" (dict "v" .Values.a) }}`,
			helpers: `{{ define "h" }}{{ .v.b }}{{ end }}{{ define "idle" }}{{ .Values.z }}{{ end }}`, read: "a.b", unread: "a.c z",
		},
		{name: "computed helper", template: `{{ include .Values.n . }}`, helpers: `{{ define "h" }}{{ .Values.z }}{{ end }}`, read: "n z", unread: "y"},
		{name: "recursive helper", template: `{{ include "h" .Values.a }}`, helpers: `{{ define "h" }}{{ include "h" .next }}{{ end }}`, read: "a.next.next", unread: "a.b"},
		{name: "tpl", template: `{{ tpl .Values.a . }}`, text: `{{ .Values.b }}`, read: "a b", unread: "c"},
		{name: "text without tpl", template: `{{ .Values.a }}`, text: `{{ .Values.b }}`, read: "a", unread: "b"},
		{
			name: "helper that branches without end", template: `{{ include "h" (dict "v" .Values) }}`, read: "anything",
			helpers: `{{ define "h" }}{{ $d := dict "v" .v }}{{ range $k := .v }}{{ $_ := set $d $k (merge $d (dict "up" $ "a" $d.v.a "b" $d.v.b)) }}{{ end }}` +
				`{{ include "h" (dict "v" (or $d.a $d.b $d)) }}{{ include "h" (dict "v" (or $d.b $d $)) }}{{ end }}`,
		},
		{name: "broken template", template: `{{ if }}`, read: "anything"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			reads := Analyse(chartOf(test.template, test.helpers), []string{test.text})
			for path := range strings.FieldsSeq(test.read) {
				if !reads.Use(dotted(path)).Read {
					t.Errorf("%s counts as unread", path)
				}
			}
			for path := range strings.FieldsSeq(test.unread) {
				if reads.Use(dotted(path)).Read {
					t.Errorf("%s counts as read", path)
				}
			}
		})
	}
}

func TestAnalyseSubcharts(t *testing.T) {
	top := chartOf(`{{ .Values.own | default true }}`, "")
	top.Switches = []string{"db.enabled"}
	top.Subcharts = []Chart{{Key: "db", Dir: "c/charts/db", Templates: map[string]string{
		"templates/b.yaml": `{{ .Values.size }}{{ .Values.global.registry }}`,
	}}}
	reads := Analyse(top, nil)
	for path, want := range map[string]bool{"db.size": true, "db.enabled": true, "global.registry": true, "size": false, "global.other": false} {
		if got := reads.Use(dotted(path)).Read; got != want {
			t.Errorf("%s: read is %t, want %t", path, got, want)
		}
	}
	if !reads.ReadBy("c/charts/db/templates/b.yaml", dotted("db.size")) || reads.ReadBy("c/templates/a.yaml", dotted("db.size")) {
		t.Error("db.size is not put down to the subchart's template alone")
	}
	if got, want := reads.Keys(dotted("db")), []string{"enabled", "global", "size"}; !slices.Equal(got, want) {
		t.Errorf("keys of db: got %v, want %v", got, want)
	}
	if use := reads.Use(dotted("own")); !use.Defaulted || !use.DefaultsToTrue {
		t.Errorf("own: got %+v, want a default of true", use)
	}
}
