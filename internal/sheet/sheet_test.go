package sheet

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

func plain(value any) *Sheet { return New(Value{value, value}, func(key string) string { return key }) }

func readBack(t *testing.T, s *Sheet, want any) {
	t.Helper()
	text := s.Print().YAML
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	if got, _ := object.FromJSON(data); !object.Equal(got, want) {
		t.Errorf("want %s, got\n%s", object.Text(want), text)
	}
}

func TestPrintsAsKubectl(t *testing.T) {
	o := map[string]any{"a10": int64(1), "a9": true, "B": nil, "_": []any{map[string]any{"k": "1.10", "l": []any{"on", "--x=1"}}}, "text": "a\n\n b\n", "none": map[string]any{}}
	if got, want := plain(o).Print().YAML, object.YAML(o); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOddTextReadsBack(t *testing.T) {
	for _, text := range []string{"", " ", "a: b", "a #b", "No", "~", "0x1f", "1e3", "- a", "\n", " a\nb", "a\n\n", "a\r\nb", "a\u2028b", "\x00", "é", "*a", "<masked: changed>", "a\tb", "a\n b "} {
		o := map[string]any{"k" + text: text, "list": []any{text, []any{text}}}
		readBack(t, plain(o), o)
	}
}

func TestSplitGivesTheOtherState(t *testing.T) {
	item := func(name string, size int64) any { return map[string]any{"name": name, "size": size} }
	states := []any{
		[]any{item("a", 1), item("b", 1), item("c", 1)}, []any{item("c", 2), item("d", 1), item("a", 1)}, []any{item("b", 3)}, []any{},
		[]any{"u", "v", "w"}, []any{"u", "s", "t", "w"}, []any{"w"}, map[string]any{}, map[string]any{"a": "b"}, "text",
	}
	for _, one := range states {
		for _, two := range states {
			before, after := map[string]any{"field": one}, map[string]any{"field": two}
			var forward, backward []Edit
			for _, c := range object.Changes(before, after) {
				old, now := Value{c.Old, c.Old}, Value{c.New, c.New}
				forward = append(forward, Edit{Path: c.Path, Own: old, Other: now, Reordered: c.Reordered})
				backward = append(backward, Edit{Path: c.Path, Own: now, Other: old, Reordered: c.Reordered})
			}
			own, other := plain(before).Split(forward)
			readBack(t, own, before)
			readBack(t, other, after)
			own, other = plain(after).Split(backward)
			readBack(t, own, after)
			readBack(t, other, before)
		}
	}
}

func BenchmarkPrint20000Lines(b *testing.B) {
	properties := map[string]any{}
	for i := range 6667 {
		properties[fmt.Sprint("field", i)] = map[string]any{"type": "string", "description": "What the field is for."}
	}
	for b.Loop() {
		plain(properties).Print()
	}
}
