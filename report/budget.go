package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/english"
)

// worth orders the pieces of a comment: the higher, the sooner a piece is dropped.
type worth int

const (
	// The first few of each list come before the rest of any, so that 2,000 restarts do not crowd out one error.
	leadingItem worth = iota
	leadingFix
	leadingDetails
	furtherItem
	furtherFix
	furtherDetails
	caveat
	minorItem
	difference
	minorDetails
	aside
)

// piece is Markdown that is kept or dropped whole.
type piece struct {
	text  string
	worth worth
	// noun is what the piece counts as when it is dropped, and weight how many of those it holds.
	noun   string
	weight int
	// under is a piece without which this one makes no sense.
	under *piece
	group *group
	kept  bool
}

// group is a run of pieces with the text around them, which is written only if one of them is.
type group struct {
	before, after string
	pieces        []*piece
	kept          bool
}

func (g *group) add(w worth, noun, text string) *piece {
	p := &piece{text: text, worth: w, noun: noun, weight: 1, group: g}
	if text != "" {
		g.pieces = append(g.pieces, p)
	}
	return p
}

// draft is a text that can be made to fit a size.
type draft struct{ groups []*group }

func (d *draft) group(before, after string) *group {
	g := &group{before: before, after: after}
	d.groups = append(d.groups, g)
	return g
}

func (d *draft) byWorth() []*piece {
	var pieces []*piece
	for _, g := range d.groups {
		pieces = append(pieces, g.pieces...)
	}
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.worth, b.worth) })
	return pieces
}

// size is the length of the text with nothing dropped.
func (d *draft) size() (n int) {
	for _, g := range d.groups {
		if len(g.pieces) > 0 {
			n += len(g.before) + len(g.after)
		}
		for _, p := range g.pieces {
			n += len(p.text)
		}
	}
	return n
}

// fit returns the pieces of most worth that fit in room, in their own order.
func (d *draft) fit(room int) string {
	left, tight := room, room < d.size()
	for _, p := range d.byWorth() {
		cost := len(p.text)
		if !p.group.kept {
			cost += len(p.group.before) + len(p.group.after)
		}
		// One outsize piece neither ends the filling nor takes most of the room from the others.
		outsize := tight && cost > room/2
		if outsize || p.under != nil && !p.under.kept {
			continue
		}
		if cost > left {
			break
		}
		p.kept, p.group.kept, left = true, true, left-cost
	}
	var out strings.Builder
	for _, g := range d.groups {
		if !g.kept {
			continue
		}
		out.WriteString(g.before)
		for _, p := range g.pieces {
			if p.kept {
				out.WriteString(p.text)
			}
		}
		out.WriteString(g.after)
	}
	return out.String()
}

// dropped counts the pieces that are not kept. Before fit, that is all of them.
func (d *draft) dropped() string {
	var nouns []string
	counts := map[string]int{}
	for _, p := range d.byWorth() {
		if p.kept {
			continue
		}
		if counts[p.noun] == 0 {
			nouns = append(nouns, p.noun)
		}
		counts[p.noun] += p.weight
	}
	return strings.Join(each(nouns, func(noun string) string { return english.Count(counts[noun], noun) }), ", ")
}
