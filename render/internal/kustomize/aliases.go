package kustomize

import (
	"bytes"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	// nodeCost is what a node counts for beside its text.
	nodeCost = 16
	// maxExpansion is how much a file's aliases may add to it.
	maxExpansion = 4 << 20
)

// checkAliases refuses YAML that Kustomize, which has no such guard, would expand until memory runs out.
// It leaves syntax errors to Kustomize.
func checkAliases(text []byte) error {
	if !bytes.Contains(text, []byte("&")) || !bytes.Contains(text, []byte("*")) {
		return nil
	}
	e := expansion{sizes: map[*yaml.Node]int{}}
	for _, document := range object.Documents(text) {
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

// checkInline is checkAliases for YAML inside a string, whose lines are not the file's.
func checkInline(text string) error {
	if syntax, ok := errors.AsType[*object.SyntaxError](checkAliases([]byte(text))); ok {
		return errors.New(syntax.Reason)
	}
	return nil
}

type expansion struct {
	// sizes holds the expanded size of every anchor that has ended.
	sizes map[*yaml.Node]int
	added int
}

func (e *expansion) measure(node *yaml.Node) (int, *object.SyntaxError) {
	if node.Kind == yaml.AliasNode {
		size, ended := e.sizes[node.Alias]
		if !ended {
			return 0, &object.SyntaxError{Line: node.Line, Reason: "a YAML anchor holds an alias of itself"}
		}
		if e.added += size; e.added > maxExpansion {
			return 0, &object.SyntaxError{Line: node.Line, Reason: "YAML aliases expand to more than 4 MiB"}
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
