package rows

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestChangedWords(t *testing.T) {
	for _, c := range [][3]string{
		{"image: mongo:7.0.8-5", "image: mongo:7.0.12-7", "image: mongo:7.0.[12-7]"},
		{"  size: 3", "  size: 5", "  size: [5]"},
		{"  a: b", "  c: d", ""},
		{"name: größe", "name: größer", "name: [größer]"},
	} {
		got := ""
		for _, w := range Compare(c[0], c[1])[1].Words {
			if w.Changed {
				w.Text = "[" + w.Text + "]"
			}
			got += w.Text
		}
		if got != c[2] {
			t.Errorf("%q to %q: got %q", c[0], c[1], got)
		}
	}
}

func TestManyEditsStayApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var before, after strings.Builder
	edits := 0
	for i := range 10000 {
		line := fmt.Sprintf("key%d: value\n", i)
		switch random.IntN(30) {
		case 0:
			before.WriteString(line)
			edits++
		case 1:
			after.WriteString(line)
			edits++
		default:
			before.WriteString(line)
			after.WriteString(line)
		}
	}
	var gotBefore, gotAfter strings.Builder
	changed := 0
	for _, r := range Compare(before.String(), after.String()) {
		if r.Before > 0 {
			gotBefore.WriteString(r.Text + "\n")
		}
		if r.After > 0 {
			gotAfter.WriteString(r.Text + "\n")
		}
		if r.Kind != Same {
			changed++
		}
	}
	if gotBefore.String() != before.String() || gotAfter.String() != after.String() || changed != edits {
		t.Errorf("%d rows changed for %d edits, or a side was not kept", changed, edits)
	}
}
