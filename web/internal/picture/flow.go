package picture

import (
	"cmp"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/report"
)

// Links give a flow's nodes their addresses. Each result is "" where there is none, and either function may be nil.
type Links struct {
	// Cause also gives the value's key, a word that goes into the data-v attribute of all that the value reaches.
	Cause func(report.Cause) (href, key string)
	Field func(report.Ref, string) (href string)
}

// Flow draws how values move fields and fields restart workloads. It is empty where nothing restarts.
func Flow(restarts []detail.Restart, links Links) (template.HTML, error) {
	g := graph{links: links, nodes: map[any]*node{}, edges: map[[2]*node]*edge{}}
	for _, r := range restarts {
		if len(r.Rolls)+len(r.MayRoll) > 0 {
			g.add(r)
		}
	}
	if len(g.nodes) == 0 {
		return "", nil
	}
	return draw("flow", g.layOut())
}

// The columns, from the left.
const (
	values = iota
	fields
	workloads
	columns
)

// maxPods is the most squares in a workload.
const maxPods = 24

// likelihood is ordered, so that of several reasons the surest wins.
type likelihood int

const (
	never likelihood = iota
	possible
	certain
)

// node is a value, a field or a workload.
type node struct {
	Title, Place, Text string
	Href               string
	Keys               []string
	Notes              []string
	Pods               int
	restarts, loops    likelihood
	column             int
	edges              []*edge

	// The rest is set by layOut. Rows are grid lines, counted from one.
	drawn    bool
	Row, End int
	// Number names a field, and Via lists a node's fields, for where lines are not seen.
	Number  int
	Via     []string
	Omitted omissions
}

// edge joins a field to a value or a workload.
type edge struct {
	field, other *node
	Keys         []string
	restarts     likelihood
}

type graph struct {
	links   Links
	nodes   map[any]*node
	edges   map[[2]*node]*edge
	columns [columns][]*node
}

func (g *graph) add(r detail.Restart) {
	field := g.field(r.Resource, r.Field)
	var keys []string
	for _, c := range r.Causes {
		value := g.value(c)
		g.join(field, value, value.Keys, certain)
		keys = union(keys, value.Keys...)
	}
	field.Keys = union(field.Keys, keys...)
	roll := func(list []report.Workload, how likelihood) {
		for _, w := range list {
			workload := g.workload(w)
			workload.Keys = union(workload.Keys, keys...)
			g.join(field, workload, keys, how)
			for _, n := range []*node{field, workload} {
				n.restarts = max(n.restarts, how)
				if r.Loop {
					n.loops = max(n.loops, how)
				}
			}
		}
	}
	roll(r.Rolls, certain)
	roll(r.MayRoll, possible)
}

// node returns the one node that stands for id.
func (g *graph) node(column int, id any) *node {
	if g.nodes[id] == nil {
		g.nodes[id] = &node{column: column}
		g.columns[column] = append(g.columns[column], g.nodes[id])
	}
	return g.nodes[id]
}

func (g *graph) join(field, other *node, keys []string, how likelihood) {
	e := g.edges[[2]*node{field, other}]
	if e == nil {
		e = &edge{field: field, other: other}
		g.edges[[2]*node{field, other}] = e
		field.edges, other.edges = append(field.edges, e), append(other.edges, e)
	}
	e.Keys, e.restarts = union(e.Keys, keys...), max(e.restarts, how)
}

func (g *graph) value(c report.Cause) *node {
	id := c
	id.Text = ""
	n := g.node(values, id)
	n.Title, n.Place = cmp.Or(c.Path, c.Role), c.File
	n.Text = cmp.Or(n.Text, clip(strings.TrimSpace(c.Text)))
	if c.File != "" && c.Line > 0 {
		n.Place += ":" + strconv.Itoa(c.Line)
	}
	if c.Repo != "" {
		n.Place = strings.TrimSpace(n.Place + " in " + c.Repo)
	}
	n.Notes = union(n.Notes, map[string]string{"default": "the chart's default", "unset": "not set", "removed": "removed"}[c.Role])
	if g.links.Cause != nil {
		href, key := g.links.Cause(c)
		n.Href, n.Keys = href, union(n.Keys, key)
	}
	return n
}

func (g *graph) field(resource report.Ref, path string) *node {
	type id struct {
		report.Ref
		path string
	}
	n := g.node(fields, id{resource, path})
	n.Title, n.Place = cmp.Or(path, "the whole object"), resource.String()
	if g.links.Field != nil {
		n.Href = g.links.Field(resource, path)
	}
	return n
}

func (g *graph) workload(w report.Workload) *node {
	n := g.node(workloads, report.Ref{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name})
	n.Title, n.Place = w.Name, w.Kind
	if w.Namespace != "" {
		n.Place += " in " + w.Namespace
	}
	n.Pods, n.Notes = max(n.Pods, w.Pods), union(n.Notes, w.Note)
	return n
}

func union(list []string, more ...string) []string {
	for _, s := range more {
		if s != "" && !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

// May reports whether a workload's restart is uncertain.
func (n *node) May() bool { return n.restarts == possible }

// Loop words a restart that comes back.
func (n *node) Loop() string {
	switch {
	case n.loops == never:
		return ""
	case n.loops < n.restarts:
		return "perhaps again and again"
	}
	return "again and again"
}

// Squares is how many pods are drawn.
func (n *node) Squares() int { return min(n.Pods, maxPods) }
