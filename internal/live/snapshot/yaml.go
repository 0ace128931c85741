package snapshot

import (
	"bytes"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	// Aliases may make a file this many times larger, plus a floor for small files.
	maxExpansion   = 10
	expansionFloor = 1 << 20
	nodeCost       = 4
	maxDepth       = 500
)

func decodeYAML(data []byte) ([]document, error) {
	rest, lists := liftItems(data)
	documents, err := buildDocuments(rest, lists, newBuilder(data))
	if err == nil && len(lists) > 0 {
		// What looked like a list lies within something else.
		return buildDocuments(data, nil, newBuilder(data))
	}
	return documents, err
}

// buildDocuments builds values straight from the parser's nodes, which keeps their lines, spares the
// detour through JSON and lets aliases be charged by the bytes that they stand for.
// It puts the lifted items back, and deletes them from lists.
func buildDocuments(data []byte, lists map[int]lifted, b *builder) ([]document, error) {
	var out []document
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return out, nil
		} else if err != nil {
			return nil, object.NewSyntaxError(err, 1)
		}
		top := root.Content[0]
		if top.ShortTag() == "!!null" {
			continue
		}
		if top.Kind != yaml.MappingNode {
			return nil, errorAt(top.Line, notAMap)
		}
		for _, pairs := range splitAppended(top.Content) {
			value := b.mapping(pairs, 0)
			if b.err != nil {
				return nil, b.err
			}
			out = append(out, newDocument(value, pairs, lists))
		}
	}
}

// splitAppended parts the outputs of several `kubectl get -o yaml >> file`, which have no "---" between them.
func splitAppended(pairs []*yaml.Node) [][]*yaml.Node {
	var out [][]*yaml.Node
	start := 0
	for i := 2; i <= len(pairs); i += 2 {
		if i == len(pairs) || pairs[i].Value == pairs[0].Value {
			out, start = append(out, pairs[start:i]), i
		}
	}
	return out
}

func newDocument(value map[string]any, pairs []*yaml.Node, lists map[int]lifted) document {
	d := document{value: value, line: pairs[0].Line}
	for pair := range slices.Chunk(pairs, 2) {
		if items, isList := value["items"].([]any); isList && pair[0].Value == "items" {
			first := lists[pair[0].Line]
			delete(lists, pair[0].Line)
			value["items"], d.itemLines = slices.Insert(items, 0, first.values...), first.lines
			for _, item := range pair[1].Content {
				d.itemLines = append(d.itemLines, item.Line)
			}
		}
	}
	return d
}

// builder turns nodes into plain values. After its first error it builds nothing more.
type builder struct {
	budget int
	err    error
}

func newBuilder(text []byte) *builder {
	return &builder{budget: expansionFloor + maxExpansion*len(text)}
}

func (b *builder) fail(n *yaml.Node, reason string) {
	if b.err == nil {
		b.err = errorAt(n.Line, reason)
	}
}

func (b *builder) value(n *yaml.Node, depth int) any {
	if b.budget -= nodeCost + len(n.Value); b.budget < 0 || depth > maxDepth {
		b.fail(n, "aliases or nesting make the document too large")
	}
	if b.err != nil {
		return nil
	}
	switch n.Kind {
	case yaml.AliasNode:
		return b.value(n.Alias, depth+1)
	case yaml.MappingNode:
		return b.mapping(n.Content, depth)
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = b.value(item, depth+1)
		}
		return list
	}
	return scalar(n)
}

func (b *builder) mapping(pairs []*yaml.Node, depth int) map[string]any {
	out := make(map[string]any, len(pairs)/2)
	var merged []any
	for i := 0; i < len(pairs) && b.err == nil; i += 2 {
		key, value := pairs[i], b.value(pairs[i+1], depth+1)
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		b.budget -= len(key.Value)
		_, repeated := out[key.Value]
		switch list, isList := value.([]any); {
		case key.Kind != yaml.ScalarNode:
			b.fail(key, "a map or list is used as a key")
		case key.Tag == "!!merge" && isList:
			merged = append(merged, list...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case repeated:
			b.fail(key, "a key is repeated")
		default:
			out[key.Value] = value
		}
	}
	for _, source := range merged {
		fields, _ := source.(map[string]any)
		for key, value := range fields {
			if _, ok := out[key]; !ok {
				out[key] = value
			}
		}
	}
	return out
}

// scalar gives what JSON would: timestamps stay strings, and whole numbers are int64.
func scalar(n *yaml.Node) any {
	switch n.ShortTag() {
	case "!!null":
		return nil
	case "!!bool":
		return strings.EqualFold(n.Value, "true")
	case "!!int", "!!float":
		if whole, err := strconv.ParseInt(n.Value, 0, 64); err == nil {
			return whole
		}
		if number, err := strconv.ParseFloat(n.Value, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			if number == math.Trunc(number) && math.Abs(number) < 1<<53 {
				return int64(number)
			}
			return number
		}
	}
	return n.Value
}
