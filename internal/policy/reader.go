package policy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// maxBytes bounds a policy file, which is parsed outside the limited child processes.
const maxBytes = 256 << 10

// reader reads YAML nodes strictly. It keeps the first error, and goes on with zero values after one.
type reader struct {
	file File
	err  error
}

func (r *reader) fail(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.file.Name, at.Line, fmt.Sprintf(format, args...))
	}
}

// root returns the file's one document, or nil where it has none.
func (r *reader) root() (root *yaml.Node) {
	if len(r.file.Data) > maxBytes {
		r.err = fmt.Errorf("%s is larger than %d KiB", r.file.Name, maxBytes>>10)
		return nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(yamlpos.Text(r.file.Data)))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			r.err = object.InFile(r.file.Name, object.NewSyntaxError(err, 1))
			if strings.Contains(err.Error(), "alphabetic or numeric") || strings.Contains(err.Error(), "unknown anchor") {
				r.err = fmt.Errorf("%w; a glob that starts with * needs quotes", r.err)
			}
			return nil
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			r.fail(doc.Content[0], "a policy is one YAML document, and this is a second")
			return nil
		case spend(&doc, 4*maxBytes) < 0:
			r.fail(doc.Content[0], "its aliases expand to too much")
			return nil
		default:
			root = doc.Content[0]
		}
	}
}

// spend takes a node's size, with its aliases written out, from a budget. It stops once that is negative.
func spend(node *yaml.Node, budget int) int {
	node = yamlpos.Resolve(node)
	budget -= 32 + len(node.Value)
	for i := 0; i < len(node.Content) && budget >= 0; i++ {
		budget = spend(node.Content[i], budget)
	}
	return budget
}

func isNull(node *yaml.Node) bool { return node == nil || yamlpos.Resolve(node).ShortTag() == "!!null" }

// entries returns a map's keys and values in the order in which they are written.
func (r *reader) entries(node *yaml.Node, what string) (out []yamlpos.Entry) {
	if isNull(node) {
		return nil
	}
	if node = yamlpos.Resolve(node); node.Kind != yaml.MappingNode {
		r.fail(node, "%s must be a map", what)
		return nil
	}
	lines := map[string]int{}
	var merged []yamlpos.Entry
	for pair := range slices.Chunk(node.Content, 2) {
		key := yamlpos.Resolve(pair[0])
		if yamlpos.IsMerge(key) {
			for _, source := range yamlpos.MergeSources(pair[1]) {
				merged = append(merged, r.entries(source, "the value of <<")...)
			}
			continue
		}
		if first, again := lines[key.Value]; again {
			r.fail(key, "%q is already set on line %d", clip(key.Value), first)
		}
		lines[key.Value] = key.Line
		out = append(out, yamlpos.Entry{Key: key, Value: yamlpos.Resolve(pair[1])})
	}
	// A map's own key beats one that << brings in, and of those the first counts.
	var kept []yamlpos.Entry
	for _, e := range merged {
		if _, set := lines[e.Key.Value]; !set {
			kept, lines[e.Key.Value] = append(kept, e), e.Key.Line
		}
	}
	return append(kept, out...)
}

// shape is the keys that a map must have, and those that it may.
type shape struct {
	name               string
	required, optional []string
}

func (r *reader) fields(node *yaml.Node, s shape) map[string]*yaml.Node {
	out, known := map[string]*yaml.Node{}, slices.Concat(s.required, s.optional)
	for _, e := range r.entries(node, s.name) {
		if !slices.Contains(known, e.Key.Value) {
			r.fail(e.Key, "%s has no key %q%s", s.name, clip(e.Key.Value), choices(e.Key.Value, known))
		}
		out[e.Key.Value] = e.Value
	}
	for _, key := range s.required {
		if isNull(out[key]) {
			r.fail(node, "%s needs %s", s.name, key)
		}
	}
	return out
}

func choices(written string, known []string) string {
	return cmp.Or(Suggest(written, known), "; use one of "+strings.Join(known, ", "))
}

func (r *reader) list(node *yaml.Node, what string) (out []*yaml.Node) {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.fail(node, "%s must be a list", what)
		return nil
	}
	for _, item := range node.Content {
		out = append(out, yamlpos.Resolve(item))
	}
	return out
}

// text returns a string that is not empty, or "" for a key that is not there.
func (r *reader) text(node *yaml.Node, what string) string {
	switch {
	case node == nil:
		return ""
	case strings.HasPrefix(node.Tag, "!") && !strings.HasPrefix(node.Tag, "!!"):
		r.fail(node, "%s starts with !, so it needs quotes", what)
	case node.ShortTag() != "!!str" || node.Kind != yaml.ScalarNode || strings.TrimSpace(node.Value) == "":
		r.fail(node, "%s must be text", what)
	}
	return strings.TrimSpace(node.Value)
}

// oneOrMore returns the items of a list that is not empty, and anything else as the only item.
func (r *reader) oneOrMore(node *yaml.Node, what string) []*yaml.Node {
	switch {
	case node == nil:
		return nil
	case node.Kind != yaml.SequenceNode:
		return []*yaml.Node{node}
	case len(node.Content) == 0:
		r.fail(node, "%s is an empty list", what)
	}
	return r.list(node, what)
}

func (r *reader) flag(node *yaml.Node, what string, otherwise bool) bool {
	if node == nil {
		return otherwise
	}
	if node.ShortTag() != "!!bool" {
		r.fail(node, "%s must be true or false", what)
	}
	return strings.EqualFold(node.Value, "true")
}

func (r *reader) word(node *yaml.Node, what string, known []string) string {
	if node == nil {
		return ""
	}
	if !slices.Contains(known, node.Value) {
		r.fail(node, "there is no %s %q%s", what, clip(node.Value), choices(node.Value, known))
	}
	return node.Value
}
