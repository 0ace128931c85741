package snapshot

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/driftlens/driftlens/internal/object"
)

// document is one thing that kubectl printed: an object or a list of them.
type document struct {
	value object.Object
	line  int
	// itemLines is where a list's items start. JSON gives none.
	itemLines []int
}

func errorAt(line int, reason string) error { return &object.SyntaxError{Line: line, Reason: reason} }

const notAMap = "this is a list or plain text, not a Kubernetes object; use the output of `kubectl get -o yaml`"

func decode(data []byte) ([]document, error) {
	// Only a text that may start with a byte order mark is copied.
	if len(data) > 0 && data[0] >= utf8.RuneSelf {
		var err error
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
			return nil, errors.New("the text is not valid UTF-8 or UTF-16")
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("the file is binary, or UTF-16 without a byte order mark")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return decodeYAML(data)
	}
	documents, err := decodeJSON(data)
	if err != nil {
		// YAML may start with a brace too, and may join JSON documents with "---".
		if documents, yamlErr := decodeYAML(data); yamlErr == nil {
			return documents, nil
		}
	}
	return documents, err
}

func decodeJSON(data []byte) ([]document, error) {
	line, counted := 1, 0
	lineAt := func(offset int) int {
		offset = max(counted, min(offset, len(data)))
		line, counted = line+bytes.Count(data[counted:offset], []byte("\n")), offset
		return line
	}
	// A file mostly holds one list, of which a Decoder would make two copies.
	if value, err := object.FromJSON(data); err == nil {
		return []document{{value: value, line: lineAt(bytes.IndexByte(data, '{'))}}, nil
	}
	var out []document
	for decoder := json.NewDecoder(bytes.NewReader(data)); ; {
		var raw json.RawMessage
		start := int(decoder.InputOffset())
		switch err := decoder.Decode(&raw); {
		case errors.Is(err, io.EOF):
			return out, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errorAt(lineAt(len(data)-1), "the JSON is cut off")
		case err != nil:
			return nil, errorAt(lineAt(start+faultOffset(data[start:])), "this is not valid JSON")
		}
		at := lineAt(int(decoder.InputOffset()) - len(raw))
		value, err := object.FromJSON(raw)
		if err != nil {
			return nil, errorAt(at, notAMap)
		}
		out = append(out, document{value: value, line: at})
	}
}

// faultOffset finds the first wrong byte; a Decoder's own offset leaves out the space between values.
func faultOffset(data []byte) int {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return int(syntax.Offset) - 1
	}
	return 0
}

// objects returns the document's objects. kubectl prints a list's kind after its items, which shows where one is cut off.
func (d document) objects() ([]object.Object, error) {
	items, hasItems := d.value["items"]
	if !hasItems || d.value.Name() != "" {
		if missing := missingField(d.value); missing != "" {
			return nil, errorAt(d.line, "the document has no "+missing+", so it is cut off or is no Kubernetes object")
		}
		return []object.Object{d.value}, nil
	}
	itemKind, isList := strings.CutSuffix(d.value.Kind(), "List")
	if _, ok := items.([]any); !isList || !ok && items != nil {
		return nil, errorAt(d.itemLine(len(d.itemLines)-1), "the list ends without `kind: List`, so it is cut off")
	}
	if d.value.Str("metadata", "continue") != "" {
		return nil, errorAt(d.line, "the list is only one page of a longer one")
	}
	var out []object.Object
	for i, item := range d.value.Maps("items") {
		if item != nil && item.Kind() == "" && itemKind != "" {
			item["apiVersion"], item["kind"] = d.value["apiVersion"], itemKind
		}
		if _, nested := item["items"]; !nested && missingField(item) != "" {
			return nil, errorAt(d.itemLine(i), fmt.Sprintf("item %d has no %s, so it is cut off or is no Kubernetes object", i+1, missingField(item)))
		}
		objects, err := document{value: item, line: d.itemLine(i)}.objects()
		if err != nil {
			return nil, err
		}
		out = append(out, objects...)
	}
	return out, nil
}

func (d document) itemLine(i int) int {
	if i >= 0 && i < len(d.itemLines) {
		return d.itemLines[i]
	}
	return d.line
}

func missingField(o object.Object) string {
	switch {
	case o.Str("apiVersion") == "":
		return "apiVersion"
	case o.Kind() == "":
		return "kind"
	case o.Name() == "":
		return "metadata.name"
	}
	return ""
}
