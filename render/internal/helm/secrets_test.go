package helm

import (
	"fmt"
	"slices"
	"testing"
)

func TestSecretsAmongManyDefaults(t *testing.T) {
	defaults := "phrase: default-phrase\nseed: x\nmodes:\n"
	for i := range 2 * maxSecretDefaults {
		defaults += fmt.Sprintf("  m%d: strict\n", i)
	}
	r := steadyRelease(t, map[string]string{
		"values.yaml": defaults,
		"templates/secret.yaml": `{{ range .Values.modes }}{{ if ne . "strict" }}{{ fail "unknown mode" }}{{ end }}{{ end }}
kind: Secret
apiVersion: v1
metadata: {name: s}
data: {phrase: {{ b64enc .Values.phrase }}, sum: {{ sha256sum .Values.seed | b64enc }}}`,
	}, "seed: my-seed")
	renders := 0
	r.budget.Tick = func() { renders++ }
	got := r.Secrets().Literals
	slices.Sort(got)
	if want := []string{"default-phrase", "my-seed"}; !slices.Equal(slices.Compact(got), want) || renders > 8 {
		t.Errorf("got %v in %d renders, want %v in a few", got, renders, want)
	}
}
