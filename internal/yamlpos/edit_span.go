package yamlpos

import (
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The parser gives only the line and column at which a node starts. These methods find byte offsets from that.

const blanks = " \t\r\n"

func (e *Editor) start(node *yaml.Node) int {
	at := e.starts[min(node.Line, len(e.starts))-1]
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(e.text[at:])
		at += size
	}
	return at
}

func (e *Editor) lineStart(at int) int { return strings.LastIndexByte(e.text[:at], '\n') + 1 }

func (e *Editor) column(at int) int { return utf8.RuneCountInString(e.text[e.lineStart(at):at]) }

func (e *Editor) lineEnd(at int) int {
	if i := strings.IndexAny(e.text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(e.text)
}

func (e *Editor) nextLine(at int) int {
	if i := strings.IndexByte(e.text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(e.text)
}

func (e *Editor) startsLine(at int) bool {
	return strings.Trim(e.text[e.lineStart(at):at], " \t") == ""
}

// endsLine reports whether only a comment follows on the line.
func (e *Editor) endsLine(at int) bool { return e.token(at) >= e.nextLine(at) }

func (e *Editor) skip(at int, set string) int {
	return len(e.text) - len(strings.TrimLeft(e.text[at:], set))
}

// token passes over white space and comments.
func (e *Editor) token(at int) int {
	for at = e.skip(at, blanks); strings.HasPrefix(e.text[at:], "#"); {
		at = e.skip(e.lineEnd(at), blanks)
	}
	return at
}

func isEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" && node.Style&^yaml.TaggedStyle == 0
}

func isFlow(node *yaml.Node) bool { return node != nil && node.Style&yaml.FlowStyle != 0 }

func isBlockCollection(node *yaml.Node) bool { return len(node.Content) > 0 && !isFlow(node) }

// body returns where a node starts after its anchor and tag.
func (e *Editor) body(node *yaml.Node) int {
	at := e.start(node)
	for _, has := range []bool{node.Anchor != "", node.Style&yaml.TaggedStyle != 0} {
		if has {
			at += strings.IndexAny(e.text[at:], blanks+",]}")
			if next := e.token(at); !isEmpty(node) || strings.HasPrefix(e.text[next:], "!") {
				at = next
			}
		}
	}
	return at
}

// end returns where a node's text ends, before any comment.
func (e *Editor) end(node *yaml.Node) int {
	at := e.body(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return at + 1 + len(node.Value)
	case isBlockCollection(node), isFlow(node) && node.Kind == yaml.MappingNode && e.text[at] != '{':
		return e.end(node.Content[len(node.Content)-1])
	case isFlow(node):
		if at++; len(node.Content) > 0 {
			at = e.end(node.Content[len(node.Content)-1])
		}
		for at = e.token(at); strings.HasPrefix(e.text[at:], ","); {
			at = e.token(at + 1)
		}
		return min(at+1, len(e.text))
	case node.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return e.closingQuote(at)
	case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		return e.lineEnd(e.words(e.lineEnd(at), node.Value))
	}
	return e.words(at, node.Value)
}

// words passes over an unquoted value, which differs from its text only in white space.
func (e *Editor) words(at int, value string) int {
	for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(blanks, r) }) {
		at = min(e.skip(at, blanks)+len(word), len(e.text))
	}
	return at
}

func (e *Editor) closingQuote(at int) int {
	quote := e.text[at]
	for at++; at < len(e.text); at++ {
		switch {
		case quote == '"' && e.text[at] == '\\', quote == '\'' && strings.HasPrefix(e.text[at:], "''"):
			at++
		case e.text[at] == quote:
			return at + 1
		}
	}
	return len(e.text)
}

// entryStart returns the offset of an entry's key or dash.
func (e *Editor) entryStart(entry Entry) int {
	if entry.Key != nil {
		return e.start(entry.Key)
	} else if isFlow(entry.Parent) {
		return e.start(entry.Value)
	}
	for i, item := range entry.Parent.Content[1:] {
		if item == entry.Value {
			return e.token(e.end(entry.Parent.Content[i]))
		}
	}
	return e.body(entry.Parent)
}

// afterColon returns the offset behind an entry's colon or dash.
func (e *Editor) afterColon(entry Entry) int {
	if entry.Key == nil {
		return e.entryStart(entry) + 1
	}
	return e.token(e.end(entry.Key)) + 1
}
