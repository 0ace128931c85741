package rows

import (
	"slices"
	"testing"
)

// The rows give back both texts, line for line and word for word.
func FuzzCompare(f *testing.F) {
	f.Add("a: 1\nb: v1.2\r\nc\n", "b: v1.3\nc\n\nd: é")
	f.Fuzz(func(t *testing.T, before, after string) {
		var old, now []string
		for _, row := range Compare(before, after) {
			if row.Kind != Added {
				old = append(old, row.Text)
			}
			if row.Kind != Removed {
				now = append(now, row.Text)
			}
			words := ""
			for _, word := range row.Words {
				words += word.Text
			}
			if row.Kind != Added && row.Before != len(old) || row.Kind != Removed && row.After != len(now) || row.Words != nil && words != row.Text {
				t.Errorf("%+v has the wrong numbers or words", row)
			}
		}
		if !slices.Equal(old, Split(before)) || !slices.Equal(now, Split(after)) {
			t.Errorf("the rows hold %q and %q", old, now)
		}
	})
}
