package policy

import (
	"fmt"
	"strings"
	"testing"
)

func TestComments(t *testing.T) {
	const text = `# driftlens:ignore a/above one
# more words
a: 1
b: it's # driftlens:ignore a/line,a/too -- two
c: "x # driftlens:ignore a/quoted no"
d: http://x#driftlens:ignore a/url no
# driftlens:ignore a/far no

e: 1
sets: # driftlens:ignore a/key
- name: x # driftlens:ignore a/name three
  size: 1
# driftlens:ignore a/item: four
- name: y

  size: 1
---
  f: 1 #driftlens:ignore a/next five
`
	for _, end := range []string{"\n", "\r\n"} {
		c := ReadComments([]byte("\ufeff" + strings.ReplaceAll(text, "\n", end)))
		for line, want := range map[int]string{
			3: "[{1 [a/above] one}]", 4: "[{4 [a/line a/too] two}]", 5: "[]", 6: "[]", 9: "[]", 99: "[]",
			11: "[{11 [a/name] three} {10 [a/key] }]", 12: "[{10 [a/key] }]", 16: "[{13 [a/item] four} {10 [a/key] }]",
			18: "[{18 [a/next] five}]",
		} {
			if got := fmt.Sprint(c.At(line)); got != want {
				t.Errorf("line %d: got %s, want %s", line, got, want)
			}
		}
		for line, want := range map[int]int{0: 7, 3: 6, 17: 1, 18: 1} {
			if got := c.InDocument(line); len(got) != want {
				t.Errorf("the document at line %d: got %v, want %d", line, got, want)
			}
		}
	}
}
