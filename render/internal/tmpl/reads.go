package tmpl

import (
	"slices"

	"github.com/driftlens/driftlens/internal/object"
)

// anyKey stands for a key or index that is not known before the render.
const anyKey = "\x00"

// anyReader stands for the template behind a read that was followed only once for the whole chart.
const anyReader = ""

// maxDepth ends the paths of helpers that call themselves on ever deeper values.
const maxDepth = 14

// Reads is the set of values that a chart's templates may read, on any branch. It errs towards "read".
type Reads struct{ root *node }

// node is a values path that some template reaches.
type node struct {
	path []string
	kids map[string]*node
	// whole is set where the value is printed or handed to a function that may look at all of it.
	whole bool
	// defaulted is set where the value goes through default, which takes zero and false for unset.
	defaulted, defaultsToTrue bool
	// globals are the global values of the charts above, where this is a subchart's root.
	globals []*node
	readers map[string]bool
}

func (n *node) child(key string) *node {
	if len(n.path) >= maxDepth {
		n.whole = true
		return n
	}
	if n.kids[key] == nil {
		n.kids[key] = &node{path: append(slices.Clip(n.path), key), kids: map[string]*node{}, readers: map[string]bool{}}
	}
	return n.kids[key]
}

// Use is what templates may do with a value.
type Use struct {
	// Read is set where a template may look at the value, and Printed where its content may reach the output.
	Read, Printed bool
	// Defaulted is set where it goes through default, and DefaultsToTrue where the fallback is a literal true.
	Defaulted, DefaultsToTrue bool
	// Known is the length of the longest start of the path that some template reaches.
	Known int
}

// match returns the nodes at the path, and whether one above them is used whole.
func (r *Reads) match(path object.Path) (nodes []*node, whole bool, known int) {
	nodes = []*node{r.root}
	for _, step := range path {
		var next []*node
		for _, n := range nodes {
			whole = whole || n.whole
			if kid := n.kids[step.Key]; kid != nil && !step.Item {
				next = append(next, kid)
			}
			if kid := n.kids[anyKey]; kid != nil {
				next = append(next, kid)
			}
		}
		if nodes = next; len(nodes) == 0 {
			break
		}
		known++
	}
	return nodes, whole, known
}

// Use says what templates may do with the value at path.
func (r *Reads) Use(path object.Path) Use {
	nodes, whole, known := r.match(path)
	use := Use{Read: whole || len(nodes) > 0, Printed: whole, Known: known}
	for _, n := range nodes {
		use.Printed = use.Printed || n.whole
		use.Defaulted = use.Defaulted || n.defaulted
		use.DefaultsToTrue = use.DefaultsToTrue || n.defaultsToTrue
	}
	return use
}

// ReadBy reports whether the template may read the value at path.
func (r *Reads) ReadBy(template string, path object.Path) bool {
	for length := len(path); length >= 0; length-- {
		nodes, _, _ := r.match(path[:length])
		if slices.ContainsFunc(nodes, func(n *node) bool {
			return (n.readers[template] || n.readers[anyReader]) && (n.whole || length == len(path))
		}) {
			return true
		}
	}
	return false
}

// Keys returns the keys that templates read by name in the map at path.
func (r *Reads) Keys(path object.Path) []string {
	nodes, _, _ := r.match(path)
	keys := map[string]bool{}
	for _, n := range nodes {
		for key := range n.kids {
			keys[key] = true
		}
	}
	delete(keys, anyKey)
	return object.SortedKeys(keys)
}

// Paths returns every path that templates read by name, and whether each has further keys below it.
// Where a template reads under every key of a map, the keys come from values.
func (r *Reads) Paths(values map[string]any, visit func(path object.Path, inner bool)) {
	var walk func(n *node, path object.Path, value any)
	walk = func(n *node, path object.Path, value any) {
		if len(path) > 0 {
			visit(path, len(n.kids) > 0)
		}
		here, _ := value.(map[string]any)
		for _, key := range object.SortedKeys(n.kids) {
			if key != anyKey {
				walk(n.kids[key], path.Child(key), here[key])
				continue
			}
			for _, name := range object.SortedKeys(here) {
				walk(n.kids[key], path.Child(name), here[name])
			}
			list, _ := value.([]any)
			for i, item := range list {
				walk(n.kids[key], path.Index(i), item)
			}
		}
	}
	walk(r.root, nil, values)
}
