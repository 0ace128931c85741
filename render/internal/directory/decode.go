package directory

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

func decodeFile(name string, text []byte) ([]Manifest, error) {
	decode := decodeYAML
	if strings.HasSuffix(name, ".json") {
		decode = decodeJSON
	}
	manifests, err := decode(text)
	if err != nil {
		return nil, object.InFile(name, err)
	}
	for i := range manifests {
		manifests[i].File = name
	}
	return manifests, nil
}

// decodeYAML passes over a file that fails before its first object and does not look like a manifest.
func decodeYAML(text []byte) ([]Manifest, error) {
	documents, err := jsonValues(text)
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		documents = object.Documents(text)
	}
	var manifests []Manifest
	for _, document := range documents {
		o, err := decodeDocument(document)
		if err != nil && (len(manifests) > 0 || looksLikeManifest(text)) {
			return nil, err
		} else if err != nil {
			break
		}
		if o != nil {
			manifests = append(manifests, Manifest{Object: o, Line: document.Line})
		}
	}
	return manifests, nil //nolint:nilerr // Such a file is some other YAML.
}

func looksLikeManifest(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion:")) && bytes.Contains(text, []byte("kind:")) &&
		bytes.Contains(text, []byte("metadata:"))
}

func decodeDocument(document object.Document) (object.Object, error) {
	line := document.Line
	for text := range bytes.Lines(document.Text) {
		if bytes.HasPrefix(text, []byte("---")) {
			return nil, &object.SyntaxError{Line: line, Reason: "only a comment may follow --- on its line"}
		}
		line++
	}
	// Kubernetes' reader ends the last line, which matters to a block scalar there.
	if !bytes.HasSuffix(document.Text, []byte("\n")) {
		document.Text = append(bytes.Clone(document.Text), '\n')
	}
	o, err := document.Decode()
	if o == nil {
		return nil, err
	}
	return o, checkKind(o, document.Line)
}

func checkKind(o object.Object, line int) error {
	switch {
	case o.Kind() == "":
		return &object.SyntaxError{Line: line, Reason: "the object has no kind"}
	case strings.Count(o.Str("apiVersion"), "/") > 1:
		return &object.SyntaxError{Line: line, Reason: "apiVersion is not of the form group/version"}
	}
	return nil
}

// decodeJSON is stricter than decodeYAML: every .json file must be one manifest.
func decodeJSON(text []byte) ([]Manifest, error) {
	values, err := jsonValues(text)
	switch {
	case err != nil:
		return nil, err
	case len(values) > 1:
		return nil, &object.SyntaxError{Line: values[1].Line, Reason: "a .json file may hold only one object"}
	case len(values) == 0 || values[0].Text[0] != '{':
		return nil, &object.SyntaxError{Line: 1, Reason: "a .json file must hold one object"}
	}
	o, err := values[0].Decode()
	if err != nil {
		return nil, err
	}
	if _, isList := o["items"].([]any); !isList {
		err = checkKind(o, values[0].Line)
	}
	return []Manifest{{Object: o, Line: 1}}, err
}

// jsonValues splits JSON values that follow one another.
func jsonValues(text []byte) ([]object.Document, error) {
	var values []object.Document
	decoder := json.NewDecoder(bytes.NewReader(text))
	line, counted := 1, 0
	lineAt := func(offset int) int {
		offset = min(max(offset, counted), len(text))
		line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
		return line
	}
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			offset := len(text)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = int(syntax.Offset)
			}
			return nil, &object.SyntaxError{Line: lineAt(offset - 1), Reason: "not valid JSON"}
		}
		values = append(values, object.Document{Text: value, Line: lineAt(int(decoder.InputOffset()) - len(value))})
	}
}
