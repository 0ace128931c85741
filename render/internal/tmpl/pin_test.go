package tmpl

import (
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
)

const testTemplate = "c/templates/a.yaml"

// render runs a template in Helm's engine, rewritten if there is a pin.
func render(t *testing.T, text string, pin *Pin) string {
	t.Helper()
	if pin != nil {
		text = Rewrite(testTemplate, text)
	} else {
		pin = &Pin{}
	}
	c := &chart.Chart{Metadata: &chart.Metadata{Name: "c"}, Templates: []*chart.File{{Name: "templates/a.yaml", Data: []byte(text)}}}
	values := map[string]any{"plain": "{{ .Values.map.a }}", "random": "{{ randAlpha 8 }}", "map": map[string]any{"a": 1, "b": 2}}
	files, err := engine.RenderWithClientProvider(c, chartutil.Values{"Values": values}, pin)
	if err != nil {
		t.Fatal(err)
	}
	return files[testTemplate]
}

func TestRewriteKeepsStableOutput(t *testing.T) {
	for _, text := range []string{
		`now and keys are words {{/* randAlpha 3 */}}`,
		"a: {\n  {{- tpl .Values.plain . -}}\n}",
		`{{ define "h" }} {{- tpl . $ }} {{ end }}{{ include "h" "x" }}`,
		`{{ range keys .Values.map | sortAlpha }}{{ if eq . "a" }}{{ continue }}{{ else if . }}{{ . }}{{ end }}{{ end }}`,
		`{{ $n := 0 }}{{ $n = randNumeric 5 | len }}{{ $n }}`,
		`{{ . | tpl .Values.plain }}`,
	} {
		if got, want := render(t, text, &Pin{}), render(t, text, nil); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestPinHasTwoFixedAnswers(t *testing.T) {
	for fn, text := range map[string]string{
		"randAlphaNum": `{{ 16 | randAlphaNum | trunc 1 }}`,
		"randAlpha":    `{{ tpl .Values.random . }}`,
		"randInt":      `{{ randInt 0 10 }}`,
		"uuidv4":       `{{ quote uuidv4 }}`,
		"htpasswd":     `{{ htpasswd "user" "word" }}`,
		"genCA":        `{{ (genCA "ca" 1).Cert }}`,
		"now":          `{{ now.Unix }}`,
		"keys":         `{{ keys .Values.map | join "," }}`,
	} {
		t.Run(fn, func(t *testing.T) {
			text, pin := "\n"+text, &Pin{}
			first := render(t, text, pin)
			if again := render(t, text, &Pin{}); again != first {
				t.Errorf("got %q and then %q", first, again)
			}
			if other := render(t, text, &Pin{Vary: func(Site) bool { return true }}); other == first {
				t.Errorf("the other answer is %q too", other)
			}
			if len(pin.Called) != 1 || pin.Called[0].Func != fn || pin.Called[0].Template != testTemplate || pin.Called[0].Line != 2 {
				t.Errorf("got calls %+v, want one of %s on line 2", pin.Called, fn)
			}
		})
	}
}

func TestPinLookupFindsNothing(t *testing.T) {
	pin := &Pin{}
	if got := render(t, `{{ lookup "v1" "Secret" "ns" "name" | len }}`, pin); got != "0" || !pin.LookedUp {
		t.Errorf("got %q with LookedUp %t, want nothing found and the call noted", got, pin.LookedUp)
	}
}
