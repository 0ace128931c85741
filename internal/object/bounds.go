package object

import (
	"bytes"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

const (
	// maxNesting is how deep maps and lists may nest. YAML's indentation grows with the square of it.
	maxNesting = 200
	// maxExpansion is how much a file's aliases may add to it.
	maxExpansion = 4 << 20
	// nodeCost is what a value counts for beside its text.
	nodeCost = 16
)

var errNesting = fmt.Errorf("maps and lists nest deeper than the limit of %d levels", maxNesting)

// Extent is how much data there is.
type Extent struct{ Values, Bytes int }

// Add counts a decoded value in, and refuses one that nests too deep.
func (e *Extent) Add(value any) error {
	if !e.add(value, 0) {
		return errNesting
	}
	return nil
}

func (e *Extent) add(value any, depth int) bool {
	if e.Values++; depth > maxNesting {
		return false
	}
	switch v := value.(type) {
	case string:
		e.Bytes += len(v)
	case Object:
		return e.add(map[string]any(v), depth)
	case map[string]any:
		for key, item := range v {
			if e.Bytes += len(key); !e.add(item, depth+1) {
				return false
			}
		}
	case []any:
		for _, item := range v {
			if !e.add(item, depth+1) {
				return false
			}
		}
	}
	return true
}

// CheckAliases refuses YAML whose aliases would expand until memory runs out. Helm's and Kubernetes' parser counts
// their nodes but not their bytes, and Kustomize's counts nothing. Syntax errors are left to those parsers.
func CheckAliases(text []byte) error {
	if !mayHaveAliases(text) {
		return nil
	}
	e := expansion{sizes: map[*yaml.Node]int{}}
	for _, document := range Documents(text) {
		decoder := yaml.NewDecoder(bytes.NewReader(document.Text))
		for node := new(yaml.Node); decoder.Decode(node) == nil; node = new(yaml.Node) {
			if _, err := e.measure(node); err != nil {
				err.Line += document.Line - 1
				return err
			}
		}
	}
	return nil
}

// mayHaveAliases spares most text a second parse: it looks for one name after both an & and a *.
func mayHaveAliases(text []byte) bool {
	if bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 {
		return false
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return true // UTF-16, which the parsers read too.
	}
	anchors := map[string]bool{}
	for after := range bytes.SplitSeq(text[bytes.IndexByte(text, '&'):], []byte("&")) {
		anchors[string(leadingName(after))] = true
	}
	for after := range bytes.SplitSeq(text[bytes.IndexByte(text, '*'):], []byte("*")) {
		if name := leadingName(after); len(name) > 0 && anchors[string(name)] {
			return true
		}
	}
	return false
}

func leadingName(text []byte) []byte {
	for i, c := range text {
		if (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z') && c != '_' && c != '-' {
			return text[:i]
		}
	}
	return text
}

type expansion struct {
	// sizes holds the expanded size of every anchor that has ended.
	sizes map[*yaml.Node]int
	added int
}

func (e *expansion) measure(node *yaml.Node) (int, *SyntaxError) {
	if node.Kind == yaml.AliasNode {
		size, ended := e.sizes[node.Alias]
		if !ended {
			return 0, &SyntaxError{Line: node.Line, Reason: "a YAML anchor holds an alias of itself"}
		}
		if e.added += size; e.added > maxExpansion {
			return 0, &SyntaxError{Line: node.Line, Reason: fmt.Sprintf("YAML aliases expand to more than %d MiB", maxExpansion>>20)}
		}
		return size, nil
	}
	total := nodeCost + len(node.Value)
	for _, child := range node.Content {
		size, err := e.measure(child)
		if err != nil {
			return 0, err
		}
		total += size
	}
	if node.Anchor != "" {
		e.sizes[node] = total
	}
	return total, nil
}

// checkAliases is CheckAliases with the lines of the document's stream.
func (d Document) checkAliases() error {
	err := CheckAliases(d.Text)
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		syntax.Line += max(d.Line, 1) - 1
	}
	return err
}
