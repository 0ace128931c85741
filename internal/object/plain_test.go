package object

import (
	"reflect"
	"testing"

	"sigs.k8s.io/yaml"
)

func FuzzPlainYAMLIsReadAsThroughJSON(f *testing.F) {
	for _, text := range []string{
		"a: {b: [1, -2, x, null, true, '1', 010, 0x1F, 1_000, no, 2001-01-01], c: {}, d: []}", "a: 1.0", "a: [0.3, 1e-9]", "a: .nan", "on: 1", "1: a", "a: !!binary /w==",
		"a: 9223372036854775808", "a: &x {b: [1]}\nc: *x\nd: {<<: *x}", "a: 1\na: 2", "a: \"\\ud800 <\\0\"", "- a", "", "a: |\n  b\n", "{}",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got := decodePlain(text)
		if got == nil {
			return
		}
		data, err := yaml.YAMLToJSON(text)
		if want, _ := FromJSON(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v (%v)", got, want, err)
		}
	})
}
