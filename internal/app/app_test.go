package app

import (
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func parse(t *testing.T, text string) object.Object {
	t.Helper()
	o, err := object.Document{Text: []byte(text), Line: 1}.Decode()
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestSources(t *testing.T) {
	for spec, want := range map[string]string{
		"{source: {repoURL: r, helm: {}, directory: {recurse: false}}}":                    `[{"repoURL":"r"}]`,
		"{source: {repoURL: r, helm: {version: v3}}}":                                      `[{"repoURL":"r","helm":{"version":"v3"}}]`,
		"{source: {repoURL: r, directory: {jsonnet: {tlas: [], extVars: []}}}}":            `[{"repoURL":"r"}]`,
		"{source: {repoURL: r}, sources: [{repoURL: s}]}":                                  `[{"repoURL":"s"}]`,
		"{source: {repoURL: r, kustomize: {namePrefix: '', forceCommonLabels: true}}}":     `[{"repoURL":"r"}]`,
		"{source: {repoURL: r, kustomize: {version: v4}}}":                                 `[{"repoURL":"r","kustomize":{"version":"v4"}}]`,
		"{sources: [{repoURL: r, directory: {recurse: false}}]}":                           `[{"repoURL":"r","directory":{}}]`,
		"{source: {repoURL: r, helm: {valuefiles: [a], skipCRDs: true, releaseName: b}}}":  `[{"repoURL":"r","helm":{"releaseName":"b"}}]`,
		"{sourceHydrator: {drySource: {repoURL: r, path: p}, syncSource: {path: result}}}": `[{"repoURL":"r","path":"p"}]`,
	} {
		a, err := FromObject(parse(t, "spec: "+spec))
		if got := object.Text(a.AllSources()); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", spec, got, err, want)
		}
	}
}

func TestAWrongTypeNamesItsField(t *testing.T) {
	for text, want := range map[string]string{
		"spec: {source: {targetRevision: 1.10}}":   "spec.source.targetRevision must be a string, but YAML reads it as a number; put it in quotes",
		"spec: {source: {helm: {values: {a: b}}}}": "spec.source.helm.values cannot be a YAML map",
		"metadata: {finalizers: a}":                "metadata.finalizers cannot be a YAML string",
	} {
		if _, err := FromObject(parse(t, text)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestOverridesReplaceListsAndRemoveNothing(t *testing.T) {
	source := Source{Path: "own", Helm: &Helm{ReleaseName: "kept", ValueFiles: []string{"a", "b"}}}
	got, err := source.Overridden(parse(t, "{path: other, helm: {releaseName: null, valueFiles: [c], skipCRDs: true}}"))
	if want := `{"repoURL":"","path":"own","helm":{"valueFiles":["c"],"releaseName":"kept","skipCrds":true}}`; err != nil || object.Text(got) != want {
		t.Errorf("got %s, %v", object.Text(got), err)
	}
}
