package tmpl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// flow is what an expression may evaluate to: parts of the values, a dict or list that holds such, or a
// known string. nil is anything else.
type flow struct {
	nodes  []*node
	fields map[string]*flow
	// items are a list's items, or a dict's values under unknown keys.
	items *flow
	// or lists further possibilities. A variable gains them as it is assigned.
	or   []*flow
	text *string
	// isTrue marks the literal true.
	isTrue bool
}

func either(flows ...*flow) *flow {
	flows = slices.DeleteFunc(slices.Clone(flows), func(f *flow) bool { return f == nil })
	switch len(flows) {
	case 0:
		return nil
	case 1:
		return flows[0]
	}
	return &flow{or: flows}
}

func literal(text string) *flow { return &flow{text: &text} }

// each visits every possibility once.
func (f *flow) each(a *analysis, visit func(*flow)) {
	if f == nil || !a.spend(1+len(f.nodes)) {
		return
	}
	if len(f.or) == 0 {
		visit(f)
		return
	}
	seen := map[*flow]bool{}
	for todo := []*flow{f}; len(todo) > 0 && a.spend(1); todo = todo[1:] {
		if next := todo[0]; next != nil && !seen[next] && a.spend(len(next.nodes)) {
			seen[next] = true
			visit(next)
			todo = append(todo, next.or...)
		}
	}
}

// constant returns the string that the flow is, if it can only be that.
func (f *flow) constant() (string, bool) {
	for range 4 {
		if f == nil || f.text != nil || len(f.or) != 1 {
			break
		}
		f = f.or[0]
	}
	if f == nil || f.text == nil || len(f.or) > 0 {
		return "", false
	}
	return *f.text, true
}

// field returns what lies under a key, or under any key, and records that the current template reads it.
func (f *flow) field(key string, a *analysis) *flow {
	out := &flow{}
	add := func(n *node) {
		if n.readers[a.reader] = true; a.spend(len(out.nodes)/16) && !slices.Contains(out.nodes, n) {
			out.nodes = append(out.nodes, n)
		}
	}
	f.each(a, func(one *flow) {
		for _, n := range one.nodes {
			add(n.child(key))
			if key == "global" {
				for _, global := range n.globals {
					add(global)
				}
			}
		}
		if key == anyKey {
			for _, name := range object.SortedKeys(one.fields) {
				out.or = append(out.or, one.fields[name])
			}
		} else if one.fields[key] != nil {
			out.or = append(out.or, one.fields[key])
		}
		if one.items != nil {
			out.or = append(out.or, one.items)
		}
	})
	if len(out.nodes) == 0 {
		return either(out.or...)
	}
	return out
}

// escape records that the current template may look at everything that the flow holds.
func (f *flow) escape(a *analysis) {
	if f == nil || f.text != nil && len(f.or) == 0 {
		return
	}
	seen := map[*flow]bool{}
	for todo := []*flow{f}; len(todo) > 0 && a.spend(1); todo = todo[1:] {
		next := todo[0]
		if next == nil || seen[next] {
			continue
		}
		seen[next] = true
		for _, n := range next.nodes {
			for _, n := range append([]*node{n}, n.globals...) {
				n.whole, n.readers[a.reader] = true, true
			}
		}
		todo = append(append(todo, next.items), next.or...)
		for _, field := range next.fields {
			todo = append(todo, field)
		}
	}
}

// signature tells apart the contexts that a helper is called with.
func (f *flow) signature(depth int, a *analysis) string {
	var out strings.Builder
	f.each(a, func(one *flow) {
		if depth == 0 || one.fields["Capabilities"] != nil {
			fmt.Fprintf(&out, "%p;", one)
			return
		}
		for _, n := range one.nodes {
			fmt.Fprintf(&out, "%p;", n)
		}
		if one.text != nil {
			fmt.Fprintf(&out, "%q;", *one.text)
		}
		for _, name := range object.SortedKeys(one.fields) {
			fmt.Fprintf(&out, "%s{%s}", name, one.fields[name].signature(depth-1, a))
		}
		if one.items != nil {
			fmt.Fprintf(&out, "[%s]", one.items.signature(depth-1, a))
		}
	})
	return out.String()
}
