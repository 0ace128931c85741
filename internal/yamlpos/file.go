// Package yamlpos finds where things are written in YAML text. It supplies positions only: values come from
// Helm's and Kubernetes' own loaders, which read some spellings differently.
package yamlpos

import (
	"bytes"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/object"
)

// Text returns a file's content as UTF-8, without a byte order mark.
func Text(data []byte) []byte {
	if IsUTF16(data) {
		if text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data); err == nil {
			return text
		}
	}
	return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
}

// IsUTF16 reports whether the data starts with a UTF-16 byte order mark.
func IsUTF16(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// File is YAML text with the positions of its nodes.
type File struct {
	// Docs holds the root of each document, up to the first one that does not parse.
	Docs []*yaml.Node
	// lines keep their line ends.
	lines []string
}

// Parse reads a file. Text that does not parse has no positions, which is no error.
func Parse(data []byte) *File {
	text := Text(data)
	f := &File{lines: splitLines(string(text))}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); err != nil || len(doc.Content) == 0 {
			return f
		}
		f.Docs = append(f.Docs, doc.Content[0])
	}
}

// splitLines splits where the YAML parser counts a new line.
func splitLines(text string) []string {
	var lines []string
	for text != "" {
		end := strings.IndexAny(text, "\n\r\u0085\u2028\u2029")
		switch {
		case end < 0:
			end = len(text)
		case strings.HasPrefix(text[end:], "\r\n"), text[end] == 0xc2:
			end += 2
		case text[end] == 0xe2:
			end += 3
		default:
			end++
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
	return lines
}

// offsets returns where each line starts, and where the last one ends.
func offsets(lines []string) []int {
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line)
	}
	return starts
}

// Line returns the text of a line, counted from 1, without its end.
func (f *File) Line(n int) string {
	if n < 1 || n > len(f.lines) {
		return ""
	}
	return strings.TrimRight(f.lines[n-1], "\r\n")
}

// Lines returns the number of lines.
func (f *File) Lines() int { return len(f.lines) }

// DocAt returns the first document that starts at or after the line, or nil.
func (f *File) DocAt(line int) *yaml.Node {
	for _, doc := range f.Docs {
		if doc.Line >= line {
			return doc
		}
	}
	return nil
}

// Entry is a map's key and value, or a list's item, whose Key is nil.
type Entry struct {
	Key, Value *yaml.Node
	// Parent is the map or list in whose text the entry stands.
	Parent *yaml.Node
	// Shared is set where the entry was reached through an alias or a merge key.
	Shared bool
}

// Line returns the line on which the entry starts, or 0 for no entry.
func (e Entry) Line() int {
	switch {
	case e.Key != nil:
		return e.Key.Line
	case e.Value != nil:
		return e.Value.Line
	}
	return 0
}

// entries returns what a map or list holds.
func entries(parent *yaml.Node) []Entry {
	out := make([]Entry, 0, len(parent.Content))
	for i := 0; i < len(parent.Content); i++ {
		entry := Entry{Value: parent.Content[i], Parent: parent}
		if parent.Kind == yaml.MappingNode {
			i++
			entry.Key, entry.Value = entry.Value, parent.Content[i]
		}
		out = append(out, entry)
	}
	return out
}

// Find follows a path from root as far as it is written. It returns the last entry found and how many steps that is.
func Find(root *yaml.Node, path object.Path) (Entry, int) {
	entry := Entry{Value: root}
	for depth, step := range path {
		next, ok := child(entry.Value, step)
		if !ok {
			return entry, depth
		}
		next.Shared = next.Shared || entry.Shared || entry.Value.Kind == yaml.AliasNode
		entry = next
	}
	return entry, len(path)
}

// Resolve follows an alias.
func Resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func child(node *yaml.Node, step object.Step) (Entry, bool) {
	node = Resolve(node)
	switch {
	case node == nil:
		return Entry{}, false
	case !step.Item:
		return member(node, step.Key, 0)
	case node.Kind != yaml.SequenceNode:
		return Entry{}, false
	case step.Key != "":
		field, want, _ := strings.Cut(step.Key, "=")
		for _, item := range node.Content {
			if id, ok := member(Resolve(item), field, 0); ok && Resolve(id.Value).Value == want {
				return Entry{Value: item, Parent: node}, true
			}
		}
		return Entry{}, false
	case step.Index >= 0 && step.Index < len(node.Content):
		return Entry{Value: node.Content[step.Index], Parent: node}, true
	}
	return Entry{}, false
}

// maxMerges bounds a chain of merge keys, which may be circular.
const maxMerges = 8

// member finds the entry that Helm's parser keeps: the last one, counting merge keys where they stand.
func member(node *yaml.Node, key string, merges int) (Entry, bool) {
	if node.Kind != yaml.MappingNode || merges > maxMerges {
		return Entry{}, false
	}
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		name, value := node.Content[i], node.Content[i+1]
		if !IsMerge(name) {
			if KeyText(name) == key {
				return Entry{Key: name, Value: value, Parent: node}, true
			}
			continue
		}
		for _, source := range MergeSources(value) {
			if entry, ok := member(source, key, merges+1); ok {
				entry.Shared = true
				return entry, true
			}
		}
	}
	return Entry{}, false
}

// IsMerge reports whether a key is "<<".
func IsMerge(key *yaml.Node) bool { return key.Tag == "!!merge" }

// MergeSources returns the maps that a merge key's value names.
func MergeSources(value *yaml.Node) []*yaml.Node {
	if value = Resolve(value); value.Kind != yaml.SequenceNode {
		return []*yaml.Node{value}
	}
	sources := make([]*yaml.Node, len(value.Content))
	for i, item := range value.Content {
		sources[i] = Resolve(item)
	}
	return sources
}

// KeyText returns a key as Helm reads it: YAML 1.1 makes "true" of an unquoted on or yes.
func KeyText(key *yaml.Node) string {
	key = Resolve(key)
	if value, ok := Boolean(key); ok {
		return strconv.FormatBool(value)
	}
	return key.Value
}

// Boolean returns what YAML 1.1 makes of an unquoted word such as no or On.
func Boolean(node *yaml.Node) (value, ok bool) {
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return false, false
	}
	switch node.Value {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE":
		return false, true
	}
	return false, false
}

// Walk visits every entry that is written under root, parents first. It does not follow aliases.
func Walk(root *yaml.Node, visit func(object.Path, Entry)) { walk(root, nil, visit) }

func walk(node *yaml.Node, path object.Path, visit func(object.Path, Entry)) {
	if node == nil {
		return
	}
	for i, entry := range entries(node) {
		var at object.Path
		if entry.Key == nil {
			at = path.Index(i)
		} else {
			at = path.Child(KeyText(entry.Key))
		}
		visit(at, entry)
		walk(entry.Value, at, visit)
	}
}

// IsBlock reports whether a node is a literal block, whose lines stand in the file as they are.
func IsBlock(node *yaml.Node) bool { return node != nil && node.Style&yaml.LiteralStyle != 0 }
