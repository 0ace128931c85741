package picture

import (
	"cmp"
	"slices"
	"strconv"
)

// maxRows is the most nodes drawn in a column. The style sheet has a class for each row.
const maxRows = 10

type layout struct {
	Groups  []*group
	Omitted omissions
}

// group is a set of nodes that lines connect, on a grid of its own.
// A node starts at the top of a row, so a line that spans rows meets it however the text wraps.
type group struct {
	Values, Fields, Workloads []*node
	Lines                     []line
}

type line struct {
	*edge
	// Side is "in" for a line to a field and "out" for one from it. Slope is "flat", "down" or "up".
	Side, Slope string
	Row, End    int
	May         bool
}

func (g *graph) layOut() layout {
	var l layout
	seen := map[*node]bool{}
	for _, field := range g.choose() {
		if !seen[field] {
			l.Groups = append(l.Groups, gather(field, seen))
		}
	}
	number := 0
	for _, group := range l.Groups {
		group.place()
		for _, field := range group.Fields {
			number++
			group.connect(field, number)
		}
	}
	for column, noun := range []string{"value", "field", "workload"} {
		l.Omitted.add(undrawn(g.columns[column]), "more "+noun)
	}
	return l
}

// choose marks the nodes to draw, the surest restarts first, and returns the fields among them.
// Fields take turns, so that each has a value and a workload before any has two.
func (g *graph) choose() []*node {
	chosen := slices.Clone(g.columns[fields])
	slices.SortStableFunc(chosen, func(a, b *node) int {
		return cmp.Or(cmp.Compare(b.restarts, a.restarts), cmp.Compare(b.loops, a.loops))
	})
	chosen = chosen[:min(len(chosen), maxRows)]
	for _, field := range chosen {
		field.drawn = true
		slices.SortStableFunc(field.edges, func(a, b *edge) int { return cmp.Compare(b.restarts, a.restarts) })
	}
	for _, column := range []int{values, workloads} {
		room := maxRows
		for turn := range maxRows {
			for _, field := range chosen {
				if others := field.neighbours(column); room > 0 && turn < len(others) && !others[turn].drawn {
					others[turn].drawn = true
					room--
				}
			}
		}
	}
	return chosen
}

func (n *node) neighbours(column int) []*node {
	var found []*node
	for _, e := range n.edges {
		for _, end := range []*node{e.field, e.other} {
			if end != n && end.column == column {
				found = append(found, end)
			}
		}
	}
	return found
}

func undrawn(nodes []*node) int {
	n := 0
	for _, node := range nodes {
		if !node.drawn {
			n++
		}
	}
	return n
}

// gather collects the drawn nodes that connect to a field. Neighbours stay together, which keeps lines from crossing.
func gather(first *node, seen map[*node]bool) *group {
	g := &group{}
	take := func(list *[]*node, n *node) bool {
		if !n.drawn || seen[n] {
			return false
		}
		seen[n], *list = true, append(*list, n)
		return true
	}
	follow := func(list *[]*node, nodes []*node) {
		for _, n := range nodes {
			if take(list, n) {
				for _, field := range n.neighbours(fields) {
					take(&g.Fields, field)
				}
			}
		}
	}
	take(&g.Fields, first)
	for i := 0; i < len(g.Fields); i++ {
		// A shared value comes after a field's own, and so next to the following field.
		causes := g.Fields[i].neighbours(values)
		slices.SortStableFunc(causes, func(a, b *node) int { return cmp.Compare(len(a.edges), len(b.edges)) })
		follow(&g.Values, causes)
		follow(&g.Workloads, g.Fields[i].neighbours(workloads))
	}
	return g
}

// place fills the rows with the longest column, and puts each other node as level with its first neighbour as fits.
func (g *group) place() {
	rows := max(len(g.Values), len(g.Fields), len(g.Workloads))
	order := [][]*node{g.Fields, g.Values, g.Workloads}
	switch rows {
	case len(g.Values):
		order = [][]*node{g.Values, g.Fields, g.Workloads}
	case len(g.Workloads):
		order = [][]*node{g.Workloads, g.Fields, g.Values}
	}
	for _, column := range order {
		free := 1
		for i, n := range column {
			n.Row, n.End = min(max(free, n.firstNeighbourRow()), rows-len(column)+i+1), rows+1
			if i > 0 {
				column[i-1].End = n.Row
			}
			free = n.Row + 1
		}
	}
}

// firstNeighbourRow is zero where no neighbour has a row yet.
func (n *node) firstNeighbourRow() int {
	first := 0
	for _, e := range n.edges {
		if row := max(e.field.Row, e.other.Row); row > 0 && (first == 0 || row < first) {
			first = row
		}
	}
	return first
}

// connect draws a field's lines, and says the same in words where there are several fields to tell apart.
func (g *group) connect(field *node, number int) {
	if len(g.Fields) > 1 {
		field.Number = number
	}
	field.Omitted.add(undrawn(field.neighbours(values)), "more value")
	field.Omitted.add(undrawn(field.neighbours(workloads)), "more workload")
	for _, e := range field.edges {
		if !e.other.drawn {
			continue
		}
		l := line{edge: e, Side: "out", Slope: "flat", May: e.restarts == possible}
		from, to := field.Row, e.other.Row
		if e.other.column == values {
			l.Side, from, to = "in", to, from
		}
		switch {
		case from < to:
			l.Slope = "down"
		case from > to:
			l.Slope = "up"
		}
		l.Row, l.End = min(from, to), max(from, to)
		g.Lines = append(g.Lines, l)
		if field.Number > 0 {
			via := strconv.Itoa(number)
			if l.May && !e.other.May() {
				via = "perhaps " + via
			}
			e.other.Via = append(e.other.Via, via)
		}
	}
}

// May reports whether none of the group's restarts is certain.
func (g *group) May() bool {
	return !slices.ContainsFunc(g.Fields, func(n *node) bool { return !n.May() })
}

// Caused reports whether a line leads to a field.
func (n *node) Caused() bool { return len(n.neighbours(values)) > 0 }
