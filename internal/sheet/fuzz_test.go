package sheet

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/driftlens/driftlens/internal/object"
)

func FuzzTextReadsBack(f *testing.F) {
	f.Add("a: b", " a\n\nb\n")
	f.Add("No", "1e3")
	f.Fuzz(func(t *testing.T, key, text string) {
		// YAML's parser takes no longer key on one line.
		if utf8.ValidString(key) && utf8.ValidString(text) && len(key) < 200 {
			o := map[string]any{key: text, "list": []any{text, map[string]any{key: []any{text}}}}
			readBack(t, plain(o), o)
		}
	})
}

func FuzzSplit(f *testing.F) {
	f.Add(`{"a":[{"name":"x","n":1},{"name":"y"}],"b":"c"}`, `{"a":[{"name":"y"},{"name":"x","n":2}],"d":{"e":["f"]}}`)
	f.Add(`{"a":["u","v","w"]}`, `{"a":["u","s","t","w"]}`)
	f.Fuzz(func(t *testing.T, one, two string) {
		var before, after object.Object
		if json.Unmarshal([]byte(one), &before) != nil || json.Unmarshal([]byte(two), &after) != nil || len(before) == 0 || len(after) == 0 || len(one+two) > 400 {
			return
		}
		var edits []Edit
		for _, c := range object.Changes(map[string]any(before), map[string]any(after)) {
			edits = append(edits, Edit{Path: c.Path, Own: Value{c.Old, c.Old}, Other: Value{c.New, c.New}, Reordered: c.Reordered})
		}
		own, other := plain(map[string]any(before)).Split(edits)
		readBack(t, own, before)
		readBack(t, other, after)
	})
}
