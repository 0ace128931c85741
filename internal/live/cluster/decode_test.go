package cluster

import (
	"reflect"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func TestDecodeAgreesWithFromJSON(t *testing.T) {
	const reply = `{"items": [{"": "a\n\"\u00e9\ud83d\ude00", "k:{\"a\":1}": {}, "n": [0, -1, 9007199254740993, 1.0, 1e3, 99999999999999999999]},
		{"a": null, "b": [], "c": [true, false, [{}]]}], "kind": "List"}`
	texts := []string{reply + "\n", reply + "{}", "[]", "null", "<html>", `{"a": 1-}`, `{"a": tru}`, `{"a": 1,}`}
	for end := range len(reply) + 1 {
		texts = append(texts, reply[:end])
	}
	for _, text := range texts {
		want, _ := object.FromJSON([]byte(text))
		if got, err := decode([]byte(text)); !reflect.DeepEqual(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%s: got %v and %v, want %v", text, got, err, want)
		}
	}
}
