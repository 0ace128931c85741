package yamlpos

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/driftlens/driftlens/internal/object"
)

var (
	errShared     = errors.New("it is reached through an alias or a merge key")
	errMissing    = errors.New("it is not written there")
	errSideEffect = errors.New("the edit would change other values too")
)

// Editor changes one document of a YAML or JSON file, and leaves every byte outside the lines in question alone.
// Each change is read back with Helm's parser, and is undone unless it gives exactly the value that was meant.
type Editor struct {
	original []byte
	// text is the document, always with a last line end; unended is set where the file lacks that one.
	before, text, after string
	unended             bool
	eol                 string
	// firstLine is the line of the file on which text starts, and margin the indentation of a first key.
	firstLine, margin int
	isJSON            bool

	root   *yaml.Node
	starts []int
}

// NewEditor opens the document that holds a line, or for line 0 the first one that is not empty.
func NewEditor(data []byte, line int) (*Editor, error) {
	text := Text(data)
	docs := object.Documents(text)
	chosen := docs[len(docs)-1]
	for _, doc := range slices.Backward(docs) {
		if line > 0 && doc.Line <= line {
			chosen = doc
			break
		} else if line == 0 && len(Parse(doc.Text).Docs) > 0 {
			chosen = doc
		}
	}
	start := 0
	for range chosen.Line - 1 {
		start += bytes.IndexByte(text[start:], '\n') + 1
	}
	if len(chosen.Text) == 0 && start < len(text) && chosen.Line > bytes.Count(text, []byte("\n"))+1 {
		return nil, errors.New("the file ends in a document marker")
	}
	e := &Editor{original: data, before: string(text[:start]), after: string(text[start+len(chosen.Text):]), firstLine: chosen.Line, eol: "\n"}
	if first, _, _ := bytes.Cut(text, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		e.eol = "\r\n"
	}
	if err := e.open(string(chosen.Text)); err != nil {
		return nil, err
	} else if !bytes.Equal(e.Bytes(), data) {
		return nil, errors.New("the file's encoding is not valid")
	}
	return e, nil
}

func (e *Editor) open(text string) error {
	if e.unended = text != "" && !strings.HasSuffix(text, "\n"); e.unended {
		text += e.eol
	}
	e.isJSON = json.Valid([]byte(text))
	e.load(text)
	_, err := e.value()
	return err
}

func (e *Editor) load(text string) {
	file := Parse([]byte(text))
	e.text, e.root, e.starts = text, file.DocAt(0), offsets(file.lines)
}

func (e *Editor) splice(from, to int, text string) {
	e.load(e.text[:from] + text + e.text[to:])
}

func (e *Editor) document() string {
	if e.unended {
		return strings.TrimSuffix(strings.TrimSuffix(e.text, "\n"), "\r")
	}
	return e.text
}

// Bytes returns the whole file, in the encoding that it had.
func (e *Editor) Bytes() []byte {
	text := []byte(e.before + e.document() + e.after)
	switch {
	case IsUTF16(e.original):
		order := unicode.LittleEndian
		if e.original[0] == 0xfe {
			order = unicode.BigEndian
		}
		text, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes(text)
	case bytes.HasPrefix(e.original, []byte("\ufeff")):
		text = append([]byte("\ufeff"), text...)
	}
	return text
}

func decode(text string) (any, error) {
	o, err := object.Document{Text: []byte(text), Line: 1}.Decode()
	if o == nil {
		o = object.Object{}
	}
	return map[string]any(o), err
}

func (e *Editor) value() (any, error) { return decode(e.document()) }

// Get returns the value at a path, or nil.
func (e *Editor) Get(path object.Path) any {
	root, _ := e.value()
	value, _ := object.At(root, path)
	return value
}

// Enclosing returns the path of the last entry that starts on or before a line of the file, among those wanted.
func (e *Editor) Enclosing(line int, wanted func(object.Path) bool) (found object.Path) {
	Walk(e.root, func(path object.Path, entry Entry) {
		if entry.Line()+e.firstLine-1 <= line && wanted(path) {
			found = path
		}
	})
	return found
}

// checked runs a change, which returns the value that the document should then have.
func (e *Editor) checked(path object.Path, change func(old any) (any, error)) (err error) {
	text := e.text
	defer func() {
		// Rare syntax, such as an explicit "?" key, can leave text that does not parse between two steps.
		if recover() != nil {
			err = errors.New("it is written in a way that cannot be edited")
		}
		if err != nil {
			e.load(text)
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	old, _ := e.value()
	want, err := change(old)
	if err != nil {
		return err
	}
	if got, err := e.value(); err != nil || !same(got, want) || e.isJSON && !json.Valid([]byte(e.text)) {
		return errSideEffect
	}
	return nil
}

func same(a, b any) bool { return jsonText(a) == jsonText(b) }

// own finds an entry that stands in the text at its own path.
func (e *Editor) own(path object.Path) (Entry, error) {
	entry, depth := Find(e.root, path)
	switch {
	case depth < len(path) || len(path) == 0:
		return entry, errMissing
	case entry.Shared:
		return entry, errShared
	}
	return entry, nil
}

// Set gives the path a value, and makes the maps above it.
func (e *Editor) Set(path object.Path, value any) error {
	return e.checked(path, func(old any) (any, error) {
		return object.With(old, path, value), e.set(path, value)
	})
}

// Append adds an item to the list at the path, and makes the list.
func (e *Editor) Append(path object.Path, item any) error {
	return e.checked(path, func(old any) (any, error) {
		current, _ := object.At(old, path)
		list, isList := current.([]any)
		want := object.With(old, path, append(slices.Clone(list), item))
		if current == nil || isList && len(list) == 0 {
			return want, e.set(path, []any{item})
		}
		entry, err := e.own(path)
		switch {
		case err != nil:
			return nil, err
		case !isList:
			return nil, errors.New("it is no list")
		case entry.Value.Kind == yaml.AliasNode:
			return nil, errShared
		}
		e.add(entry.Value, []any{item})
		return want, nil
	})
}

// Remove takes the path out. A map or list that it leaves empty is written {} or [], as a null would delete defaults.
func (e *Editor) Remove(path object.Path) error {
	return e.checked(path, func(old any) (any, error) {
		return object.Without(old, path), e.remove(path)
	})
}

// Quote makes a string of the plain text at the path.
func (e *Editor) Quote(path object.Path) error {
	return e.checked(path, func(old any) (any, error) {
		entry, err := e.own(path)
		if err != nil {
			return nil, err
		} else if entry.Value.Kind != yaml.ScalarNode || entry.Value.Style != 0 || entry.Value.Value == "" {
			return nil, errors.New("it is no plain text")
		}
		e.splice(e.body(entry.Value), e.end(entry.Value), jsonText(entry.Value.Value))
		return object.With(old, path, entry.Value.Value), nil
	})
}

// Clean replaces the typographic quotes and spaces on a line of the file with plain ones, except in its comment.
func (e *Editor) Clean(line int) error {
	return e.checked(object.Field("line"), func(any) (any, error) {
		if line -= e.firstLine; line < 0 || line+1 >= len(e.starts) {
			return nil, errMissing
		}
		from := e.starts[line]
		code, _, _ := strings.Cut(e.text[from:e.lineEnd(from)], " #")
		code = strings.TrimRight(code, " \t")
		clean := plainText(code)
		if clean == code {
			return nil, errors.New("it has no typographic quotes or spaces")
		}
		e.splice(from, from+len(code), clean)
		return e.value()
	})
}

func plainText(code string) string {
	const quotes = "“”„‘’"
	runes := []rune(strings.TrimRight(strings.NewReplacer(
		"\u00a0", " ", "\u202f", " ", "\u2007", " ", "\u200b", "", "\u200c", "", "\u200d", "", "\u2060", "", "\ufeff", "").Replace(code), " "))
	// Only the quotes around the value are syntax; an apostrophe between them is the user's text.
	first, last := slices.IndexFunc(runes, func(r rune) bool { return strings.ContainsRune(quotes, r) }), len(runes)-1
	if first > 0 && first < last && runes[first-1] == ' ' && strings.ContainsRune(quotes, runes[last]) {
		return string(runes[:first]) + jsonText(string(runes[first+1:last]))
	}
	return string(runes)
}

// Within edits the YAML that a literal block holds, such as an Application's helm.values.
func (e *Editor) Within(path object.Path, edit func(*Editor) error) error {
	return e.checked(path, func(old any) (any, error) {
		entry, err := e.own(path)
		if err != nil {
			return nil, err
		} else if !IsBlock(entry.Value) || entry.Key == nil {
			return nil, errors.New("it is no literal block")
		}
		from, to := e.nextLine(e.body(entry.Value)), e.nextLine(e.end(entry.Value))
		// The block is edited with its indentation on, which YAML allows, so that no other line is rewritten.
		inner := &Editor{eol: e.eol, firstLine: e.firstLine + strings.Count(e.text[:from], "\n"), margin: entry.Key.Column - 1 + e.style().step}
		if content := strings.TrimLeft(e.text[from:to], " \r\n"); content != "" {
			inner.margin = e.column(to - len(content))
		}
		if err := inner.open(e.text[from:to]); err != nil {
			return nil, err
		}
		if err := edit(inner); err != nil {
			return nil, err
		}
		e.splice(from, to, inner.text)
		text, _ := e.Get(path).(string)
		want, _ := inner.value()
		if got, err := decode(text); err != nil || !same(got, want) {
			return nil, errSideEffect
		}
		return object.With(old, path, text), nil
	})
}

// Scalars visits every scalar of a file with its document's value and the lines on which it is written.
func Scalars(data []byte, visit func(root any, path object.Path, value any, lines []string)) {
	for _, doc := range object.Documents(Text(data)) {
		e := &Editor{eol: "\n"}
		if e.open(string(doc.Text)) != nil {
			continue
		}
		root, _ := e.value()
		Walk(e.root, func(path object.Path, entry Entry) {
			if node := Resolve(entry.Value); node.Kind == yaml.ScalarNode && node.Value != "" {
				value, _ := object.At(root, path)
				visit(root, path, value, splitLines(e.text[e.lineStart(e.start(node)):e.nextLine(e.end(node))]))
			}
		})
	}
}
