package object

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// Document is one document of a YAML stream.
type Document struct {
	Text []byte
	// Line is where the document starts in its stream, from 1.
	Line int
}

// Documents splits a stream at its "---" lines, as Kubernetes' own reader does.
func Documents(stream []byte) []Document {
	var out []Document
	start, startLine, offset, line := 0, 1, 0, 1
	for text := range bytes.Lines(stream) {
		if rest, ok := bytes.CutPrefix(text, []byte("---")); ok {
			if rest = bytes.TrimSpace(rest); len(rest) == 0 || rest[0] == '#' {
				out = append(out, Document{stream[start:offset], startLine})
				start, startLine = offset+len(text), line+1
			}
		}
		offset, line = offset+len(text), line+1
	}
	return append(out, Document{stream[start:], startLine})
}

// SyntaxError is a document that is not valid YAML, or is no map.
type SyntaxError struct {
	// Line counts from the start of the stream; it is 0 where the parser gave none.
	Line   int
	Reason string
}

func (e *SyntaxError) Error() string {
	if e.Line == 0 {
		return e.Reason
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
}

var (
	lineInError = regexp.MustCompile(`line (\d+): `)
	// onFirstLine matches the scanner's errors, which leave the line out only where it is the first.
	onFirstLine = regexp.MustCompile(`^(found |did not find |could not find |mapping values |block sequence )`)
)

// NewSyntaxError words a YAML parser's error about a document that starts at the given line. It quotes no value.
func NewSyntaxError(err error, firstLine int) *SyntaxError {
	text := RewordYAML(err.Error())
	if at := lineInError.FindStringSubmatchIndex(text); at != nil {
		line, _ := strconv.Atoi(text[at[2]:at[3]])
		reason, _, _ := strings.Cut(text[at[1]:], "\n")
		return &SyntaxError{line + firstLine - 1, explained(reason)}
	}
	if _, reason, ok := strings.Cut(text, "yaml: "); ok {
		text = reason
	}
	if strings.HasPrefix(text, "invalid map key") || strings.Contains(text, "unsupported map key") {
		// The parser would print the key, which is the file's own content.
		text = "a map or list is used as a key; an unquoted {{ … }} does that"
	}
	if onFirstLine.MatchString(text) {
		return &SyntaxError{firstLine, explained(text)}
	}
	return &SyntaxError{Reason: text}
}

func explained(reason string) string {
	if reason == "found character that cannot start any token" {
		return reason + ", such as a tab as indentation, ` or @"
	}
	return reason
}

// InFile words an error as file:line: reason.
func InFile(file string, err error) error {
	if syntax, ok := errors.AsType[*SyntaxError](err); ok && syntax.Line > 0 {
		return fmt.Errorf("%s:%d: %s", file, syntax.Line, syntax.Reason)
	}
	return fmt.Errorf("%s: %w", file, err)
}

// Decode reads the document as YAML or JSON. An empty document gives nil.
func (d Document) Decode() (Object, error) {
	data := bytes.TrimSpace(d.Text)
	if !bytes.HasPrefix(data, []byte("{")) || !json.Valid(data) {
		err := d.checkAliases()
		if err != nil {
			return nil, err
		}
		if o := decodePlain(d.Text); o != nil {
			return o, nil
		}
		if data, err = yaml.YAMLToJSON(d.Text); err != nil {
			return nil, NewSyntaxError(err, d.Line)
		}
	}
	if string(data) == "null" {
		return nil, nil
	}
	if data[0] != '{' {
		return nil, &SyntaxError{d.Line, "the document is a list or plain text, where a map is needed"}
	}
	return FromJSON(data)
}

// Flatten returns the items of a List, and any other object as it is.
func (o Object) Flatten() []Object {
	if _, isList := o["items"].([]any); isList {
		return o.Maps("items")
	}
	if items, has := o["items"]; has && items == nil && (len(o.Map("spec")) == 0 && o["status"] == nil) {
		return nil
	}
	return []Object{o}
}

// YAML prints a value as a YAML document.
func YAML(value any) string {
	data, err := yaml.Marshal(value)
	if err != nil {
		return Text(value) + "\n"
	}
	return string(data)
}
