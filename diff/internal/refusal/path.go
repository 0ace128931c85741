package refusal

import (
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// parsePath reads a field as validation writes it (a.b[0].c, data[a.b]) or as server-side apply does
// (.a.b[name="x"].c). Neither quotes dots in keys, so the object decides where a key ends.
func parsePath(text string, root object.Object) object.Path {
	var path object.Path
	if text == "<nil>" || text == "[]" {
		return nil
	}
	for text = strings.TrimPrefix(text, "."); text != ""; text = strings.TrimPrefix(text, ".") {
		value := root.At(path)
		if text[0] == '[' {
			end := closing(text)
			step, ok := subscript(text[1:end], value)
			if !ok {
				break
			}
			path, text = append(path, step), text[min(end+1, len(text)):]
			continue
		}
		key := nextKey(text, value)
		path, text = append(path, object.Step{Key: key}), text[len(key):]
	}
	return path
}

func nextKey(text string, value any) string {
	key := text
	if end := strings.IndexAny(text, ".["); end >= 0 {
		key = text[:end]
	}
	fields, _ := value.(map[string]any)
	for name := range fields {
		if rest, ok := strings.CutPrefix(text, name); ok && len(name) > len(key) && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			key = name
		}
	}
	return key
}

// closing returns the position of the bracket that closes the one at the start, or the text's length.
func closing(text string) int {
	if end := indexOutside(text[1:], "]"); end >= 0 {
		return end + 1
	}
	return len(text)
}

// indexOutside returns the first position of sep outside quotes and brackets, or -1.
func indexOutside(text, sep string) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case depth == 0 && strings.HasPrefix(text[i:], sep):
			return i
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.IndexByte("[{(", c) >= 0:
			depth++
		case strings.IndexByte("]})", c) >= 0:
			depth--
		}
	}
	return -1
}

func subscript(text string, value any) (object.Step, bool) {
	list, isList := value.([]any)
	_, isMap := value.(map[string]any)
	if i, err := strconv.Atoi(text); err == nil && !isMap {
		return object.Step{Item: true, Index: i}, true
	}
	if !isList {
		return object.Step{Key: text}, true
	}
	// Of items with one key, the last is the one too many.
	for i, item := range slices.Backward(list) {
		if hasKey(item, text) {
			return object.Step{Item: true, Index: i}, true
		}
	}
	return object.Step{}, false
}

// hasKey reports whether an item fits a key such as port=80,protocol="TCP". A part that the item lacks is a default.
func hasKey(item any, key string) bool {
	fields, _ := item.(map[string]any)
	matched := false
	for key != "" {
		part := key
		if end := indexOutside(key, ","); end >= 0 {
			part = key[:end]
		}
		key = key[min(len(part)+1, len(key)):]
		name, want, _ := strings.Cut(part, "=")
		if text, err := strconv.Unquote(want); err == nil {
			want = text
		}
		have := fields[name]
		if name == "" {
			have = item
		}
		if have != nil && object.Text(have) != want {
			return false
		}
		matched = matched || have != nil
	}
	return matched
}

// Named returns the path with each list item of root known by its name, where that is unique.
func Named(path object.Path, root object.Object) object.Path {
	path = slices.Clone(path)
	for i, step := range path {
		item, _ := root.At(path[:i+1]).(map[string]any)
		name, _ := item["name"].(string)
		if !step.Item || step.Key != "" || name == "" {
			continue
		}
		count := 0
		list, _ := root.At(path[:i]).([]any)
		for _, other := range list {
			if fields, _ := other.(map[string]any); fields["name"] == name {
				count++
			}
		}
		if count == 1 {
			path[i].Key = "name=" + name
		}
	}
	return path
}

// into gives the named items of a path the positions that they have in target.
func into(path object.Path, target object.Object) object.Path {
	path = slices.Clone(path)
	for i, step := range path {
		field, want, keyed := strings.Cut(step.Key, "=")
		if !step.Item || !keyed {
			continue
		}
		list, _ := target.At(path[:i]).([]any)
		if at := slices.IndexFunc(list, func(item any) bool {
			fields, _ := item.(map[string]any)
			return object.Text(fields[field]) == want
		}); at >= 0 {
			path[i].Index = at
		}
	}
	return path
}
