package lab

import (
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

func TestCompareKnowsRenamedObjects(t *testing.T) {
	render := func(prefix string) []Doc {
		var place Place
		for _, name := range []string{"first", "second"} {
			o := object.Object{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"of": name}}
			if err := place.Add(o.With(prefix+name, "metadata", "name"), name+".yaml", 0); err != nil {
				t.Fatal(err)
			}
		}
		return place.Docs
	}
	plain := render("old-")
	outcome := Compare(plain, render("new-"))
	for _, doc := range plain {
		if moves := outcome.Moves[doc.Key]; len(moves) != 1 || moves[0].Path.String() != "metadata.name" {
			t.Errorf("%s: got moves %v, want only its name", doc.Key, moves)
		}
	}
}
