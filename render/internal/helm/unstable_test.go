package helm

import (
	"slices"
	"testing"
	"testing/fstest"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// steadyRelease renders a chart of the given files with the user's values.
func steadyRelease(t *testing.T, files map[string]string, values string) *Release {
	t.Helper()
	repo := fstest.MapFS{"c/Chart.yaml": {Data: []byte("{apiVersion: v2, name: c, version: 1.0.0}")}}
	for name, text := range files {
		repo["c/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	cache := &Cache{}
	c, err := cache.folder(repo, Home{Dir: "c"})
	if err != nil {
		t.Fatal(err)
	}
	layers := []*Layer{{Text: []byte(values), File: "mine.yaml"}}
	r, err := cache.NewRelease(c, Options{Name: "r", KubeVersion: "1.34.0"}, layers, &lab.Budget{Left: 100, Tick: func() {}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := r.Steady(); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestChecksumOfTwoSecretsNeedsBothCures(t *testing.T) {
	r := steadyRelease(t, map[string]string{
		"values.yaml": `{a: {word: ""}, b: {word: ""}, prefix: "", spare: {s1: "", s2: "", s3: "", s4: "", s5: "", s6: ""}}`,
		"templates/secret.yaml": `kind: Secret
apiVersion: v1
metadata: {name: "{{ .Values.prefix }}s", labels: {{ toJson .Values.spare }}}
stringData: {a: {{ .Values.a.word | default (randAlpha 8) }}, b: {{ .Values.b.word | default (randAlpha 8) }}}`,
		"templates/sum.yaml": `kind: ConfigMap
apiVersion: v1
metadata: {name: "{{ .Values.prefix }}sum"}
data: {sum: "{{ include "c/templates/secret.yaml" . | sha256sum }}"}`,
	}, "")
	secret, sum := object.Key{Kind: "Secret", Name: "s"}, object.Key{Kind: "ConfigMap", Name: "sum"}
	causes := r.WhatSteadies([]rendered.Query{
		{Key: secret, Field: object.Field("data", "a")}, {Key: secret, Field: object.Field("data", "b")}, {Key: sum, Field: object.Field("data", "sum")},
	})
	for i, want := range [][]string{{"a.word"}, {"b.word"}, {"a.word", "b.word"}} {
		var got []string
		for _, cause := range causes[i] {
			if cause.Cure != nil {
				got = append(got, cause.Path.String())
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("query %d: got cures %v, want %v", i, got, want)
		}
	}
}
