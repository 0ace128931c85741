package helm

import (
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
)

// Given returns the user's values that stand at the top of the chart or of a subchart, less those named like a password.
func (r *Release) Given() []rendered.Given {
	var out []rendered.Given
	for _, l := range r.writtenLeaves() {
		if owner := r.chart.rootedAt(l.path.Parent()); owner != nil && !isEmpty(l.value) && !secret.Named(l.path.LastKey()) {
			out = append(out, rendered.Given{Chart: owner.Name(), At: r.Cause(l.path), Value: object.Text(l.value)})
		}
	}
	return out
}
