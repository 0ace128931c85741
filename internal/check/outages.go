package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/outage"
	"github.com/driftlens/driftlens/internal/rendered"
)

// An app that is broken on the base too is not the change's fault, and is passed over. One whose source is only
// away must not be: the check would pass on less than it sees at any other time.

// blameOutages fails each app that an outage kept from being compared with its base, or from showing the apps that it defines.
func (r *run) blameOutages(ctx context.Context, subjects []*subject) {
	for _, s := range subjects {
		n := s.node()
		switch {
		case !r.wanted(n) || s.checked && s.err != nil:
		case s.head.away() && s.head.mayEmit(ctx):
			s.checked, s.err = true, fmt.Errorf("it may define Applications that the change affects: %w", s.head.err)
		case s.base.away() && (s.checked || s.base.mayEmit(ctx)):
			s.checked, s.err = true, fmt.Errorf("on the base: %w", s.base.err)
		}
	}
	r.head.skipped = slices.DeleteFunc(r.head.skipped, func(skipped rendered.Broken) bool {
		if !outage.In(skipped.Reason) {
			return false
		}
		skipped.Name = cmp.Or(skipped.Name, "bootstrap")
		r.head.broken = append(r.head.broken, skipped)
		return true
	})
}

// away reports whether a render was tried, and met an outage.
func (n *node) away() bool { return n != nil && n.err != nil && outage.In(n.err.Error()) }
