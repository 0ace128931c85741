package snapshot

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"
)

// lifted is the items that were taken off the start of a list, and the lines where they began.
type lifted struct {
	values []any
	lines  []int
}

// liftItems parses the items of top-level lists one by one, as the parser's nodes for a whole list take twenty times
// its size. It returns them by the line of their "items:", and the text with empty lines in their place. A list keeps
// its last item, and all from the first that cannot be read alone, so the parser still sees its shape and its faults.
func liftItems(data []byte) (rest []byte, lists map[int]lifted) {
	lists = map[int]lifted{}
	var (
		line, offset, copied int
		listLine             int // 0 outside a list
		itemLine             int // 0 before a list's first item
		itemStart, depth     int
	)
	for text := range bytes.Lines(data) {
		line++
		content := bytes.TrimLeft(text, " ")
		indent := len(text) - len(content)
		switch content = bytes.TrimRight(content, "\r\n"); {
		case indent == 0 && string(content) == "items:":
			listLine, itemLine = line, 0
		case listLine == 0 || len(content) == 0 || content[0] == '#' || itemLine > 0 && indent > depth:
		case !bytes.HasPrefix(content, []byte("- ")) || itemLine > 0 && indent < depth:
			listLine = 0
		case itemLine == 0:
			itemLine, itemStart, depth = line, offset, indent
		default:
			value, ok := loneItem(data[itemStart:offset])
			if !ok {
				listLine = 0
				break
			}
			lists[listLine] = lifted{append(lists[listLine].values, value), append(lists[listLine].lines, itemLine)}
			rest = append(append(rest, data[copied:itemStart]...), bytes.Repeat([]byte("\n"), line-itemLine)...)
			itemLine, itemStart, copied = line, offset, offset
		}
		offset += len(text)
	}
	if copied == 0 {
		return data, nil
	}
	return append(rest, data[copied:]...), lists
}

// loneItem reads a list of one item that no other part of the file can refer to.
func loneItem(text []byte) (any, bool) {
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&root) != nil || !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF) || hasAnchor(&root) || len(root.Content[0].Content) != 1 {
		return nil, false
	}
	b := newBuilder(text)
	value := b.value(root.Content[0].Content[0], 2)
	return value, b.err == nil
}

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }
