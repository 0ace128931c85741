package helm

import (
	"bytes"
	"slices"
	"strings"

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
		if r.chart.keys == nil || len(r.chart.keys) == maxKnownKeys {
			r.chart.keys = map[keysAt][]string{}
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
	for c, rest := r.chart.helm, path; c != nil; c, rest = subchartAt(c, rest[0].Key), rest[1:] {
		// A wrapper's values.yaml is the user's own.
		if defaults, _ := object.At(c.Values, rest); c != r.chart.helm || !r.wrapsSubcharts() || len(rest) == 0 || subchartAt(c, rest[0].Key) == nil {
			known, _ := defaults.(map[string]any)
			keys = append(keys, object.SortedKeys(known)...)
		}
		if len(rest) == 0 {
			break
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
