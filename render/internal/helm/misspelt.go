package helm

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// maxSlip is the most letters by which a misspelt key differs from the one that was meant.
const maxSlip = 2

// misspelt returns the start of a path that ends in a misspelt key, or nil.
//
// Some charts hand all of .Values to a helper that picks keys by computed names, so that the templates' syntax
// shows every value as read. A key then still gives itself away: it is written nowhere in the chart, and is a
// slip away from one that the chart has in the same place.
func (r *Release) misspelt(path object.Path) object.Path {
	for i, step := range path {
		if step.Item {
			return nil
		}
		known := r.knownKeys(path[:i])
		if slices.Contains(known, step.Key) {
			continue
		}
		slipped := slices.ContainsFunc(known, func(key string) bool {
			distance, alike := similar(step.Key, key)
			_, alsoSet := object.At(r.user, path[:i].Child(key))
			// rs1 beside rs0 is a further entry, and no slip.
			return alike && distance <= maxSlip && !alsoSet && strings.TrimRight(key, "0123456789") != strings.TrimRight(step.Key, "0123456789")
		})
		if slipped && !r.chart.mentions(step.Key) {
			return path[:i+1]
		}
	}
	return nil
}

// knownKeys returns the keys of the map at a path that templates name or the chart's defaults have.
func (r *Release) knownKeys(path object.Path) []string {
	id := keysAt{r.reads(), path.String()}
	keys, known := r.chart.keys[id]
	if !known {
		if len(r.chart.keys) == maxKnownKeys {
			clear(r.chart.keys)
		}
		keys = r.findKeys(path)
		r.chart.keys[id] = keys
	}
	return keys
}

// keysAt names an answer of knownKeys, which the apps of one chart share.
type keysAt struct {
	reads *tmpl.Reads
	path  string
}

const maxKnownKeys = 1024

func (r *Release) findKeys(path object.Path) []string {
	keys := r.reads().Keys(path)
	for c, rest := range r.chart.along(path) {
		// A wrapper's values.yaml is the user's own.
		if defaults, _ := object.At(c.Values, rest); c != r.chart.helm || !r.wrapsSubcharts() || len(rest) == 0 || subchartAt(c, rest[0].Key) == nil {
			known, _ := defaults.(map[string]any)
			keys = append(keys, object.SortedKeys(known)...)
		}
	}
	return keys
}

// mentions reports whether a template holds the key as a whole word.
func (c *Chart) mentions(key string) bool {
	inWord := func(b byte) bool { return b == '_' || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' }
	found := false
	eachChart(c.helm, func(sub *chart.Chart) {
		for _, file := range sub.Templates {
			parts := bytes.Split(file.Data, []byte(key))
			for i := 1; i < len(parts) && !found; i++ {
				before, after := parts[i-1], parts[i]
				found = (len(before) == 0 || !inWord(before[len(before)-1])) && (len(after) == 0 || !inWord(after[0]))
			}
		}
	})
	return found
}

// meant returns the path that templates do read and that an unread one most likely stands for.
func (r *Release) meant(top object.Path, leaves []leaf) (object.Path, string) {
	last := top[len(top)-1]
	if last.Item {
		return nil, ""
	}
	if owner := r.chart.rootedAt(top.Parent()); owner != nil {
		for _, sub := range subcharts(owner) {
			if sub.chart.Name() == last.Key {
				return top.Parent().Child(sub.key), fmt.Sprintf("; subchart %s goes by its alias", last.Key)
			}
		}
	}
	var best object.Path
	bestCost := 1 << 30
	consider := func(path object.Path, cost int) {
		fits := slices.ContainsFunc(leaves, func(l leaf) bool { return r.reads().Use(path.Join(l.path[len(top):])).Read })
		if fits && (cost < bestCost || cost == bestCost && path.String() < best.String()) {
			best, bestCost = path, cost
		}
	}
	for _, key := range r.knownKeys(top.Parent()) {
		if distance, alike := similar(last.Key, key); alike && key != last.Key {
			consider(top.Parent().Child(key), distance)
		}
	}
	// A dotted key, as --set would take it.
	if dotted := top.Parent().Child(strings.Split(last.Key, ".")...); len(dotted) > len(top) {
		consider(dotted, 0)
	}
	r.reads().Paths(r.effective(), func(path object.Path, _ bool) {
		// The same key, indented too little or too much. One as common as "enabled" says nothing.
		if path[len(path)-1] != last || path.Equal(top) || last.Key == "enabled" || last.Key == "name" {
			return
		}
		if extra, nested := extraSteps(path.Parent(), top.Parent()); nested && extra <= 2 {
			consider(path, 2+2*extra)
		}
	})
	return best, ""
}

// extraSteps reports whether the shorter path is the longer one with steps left out, and how many.
func extraSteps(a, b object.Path) (int, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	matched := 0
	for _, step := range a {
		if matched < len(b) && step == b[matched] {
			matched++
		}
	}
	return len(a) - len(b), matched == len(b)
}

// similar reports whether two keys differ by a slip of the hand, by their spelling style, or by a word at one end.
func similar(written, known string) (int, bool) {
	plain := strings.NewReplacer("_", "", "-", "")
	a, b := plain.Replace(strings.ToLower(written)), plain.Replace(strings.ToLower(known))
	distance := levenshtein.ComputeDistance(a, b)
	short, long := min(len(a), len(b)), max(len(a), len(b))
	stem := func(s string) string { return strings.TrimSuffix(s, "s") }
	switch {
	case distance <= short/4 && distance <= 3, short >= 4 && distance == 2 && len(a) == len(b) && sameLetters(a, b):
		return distance, true
	case short >= 4 && 5*short >= 2*long && (strings.HasPrefix(a, stem(b)) || strings.HasPrefix(b, stem(a)) || strings.HasSuffix(a, b) || strings.HasSuffix(b, a)):
		return 3, true
	}
	return 0, false
}

func sameLetters(a, b string) bool {
	x, y := []byte(a), []byte(b)
	slices.SortFunc(x, cmp.Compare)
	slices.SortFunc(y, cmp.Compare)
	return string(x) == string(y)
}
