package snapshot

import (
	"reflect"
	"strings"
	"testing"
)

// listLayouts maps lists to how many of their items are read alone.
func listLayouts() map[string]int {
	three := listYAML(podJSON("a"), podJSON("b"), podJSON("c"))
	return map[string]int{
		workloads: 3,
		strings.ReplaceAll(workloads, "\n", "\r\n"):                      3,
		strings.ReplaceAll(three, "\n- ", "\n\n# next\n  - "):            2,
		three + three + "---\n" + three:                                  6,
		listYAML("a: |+\n    - x\n\n", "b: >\n    items:\n    - y", "c"): 2,
		listYAML("a", "&b b", "c", "*b"):                                 1,
		listYAML("a", "\"b\n- c\"", "d"):                                 1,
		listYAML("a", "{b: 1, b: 2}", "c"):                               1,
		listYAML("a", "b", "c: d: e"):                                    2,
		"a: &a 1\n" + listYAML("*a", "b"):                                0,
		"a: \"\nitems:\n- b\n- c\"\n":                                    1,
	}
}

func TestItemsAreReadOneByOne(t *testing.T) {
	for text, want := range listLayouts() {
		_, lists := liftItems([]byte(text))
		count := 0
		for _, list := range lists {
			count += len(list.values)
		}
		got, err := decodeYAML([]byte(text))
		whole, wholeErr := buildDocuments([]byte(text), nil, newBuilder([]byte(text)))
		if count != want || !reflect.DeepEqual(got, whole) || !reflect.DeepEqual(err, wholeErr) {
			t.Errorf("%q: %d items alone, want %d; got %v, %v; want %v, %v", text, count, want, got, err, whole, wholeErr)
		}
	}
}

func FuzzItemsReadAsInTheWholeList(f *testing.F) {
	for text := range listLayouts() {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		got, err := decodeYAML(text)
		if err != nil {
			return
		}
		whole, err := buildDocuments(text, nil, newBuilder(text))
		if err != nil || len(got) != len(whole) {
			t.Fatalf("got %v; want %v, %v", got, whole, err)
		}
		for i := range got {
			if !reflect.DeepEqual(got[i].value, whole[i].value) {
				t.Errorf("got %v; want %v", got[i].value, whole[i].value)
			}
		}
	})
}
