package yamlpos

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

// style is how a document indents a map, and a list, under its key.
type style struct{ step, dash int }

func (e *Editor) style() style {
	s := style{dash: -1}
	Walk(e.root, func(_ object.Path, entry Entry) {
		if entry.Key == nil || !isBlockCollection(entry.Value) {
			return
		}
		depth := e.column(e.entryStart(entries(entry.Value)[0])) - (entry.Key.Column - 1)
		if entry.Value.Kind == yaml.MappingNode {
			s.step = cmp.Or(s.step, depth)
		} else if s.dash < 0 {
			s.dash = depth
		}
	})
	if s.step = max(s.step, 2); s.dash < 0 {
		s.dash = s.step
	}
	return s
}

func jsonText(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Values come from JSON or YAML.
	return strings.TrimSuffix(out.String(), "\n")
}

var safePlain = regexp.MustCompile(`^[\w/][\w/.=~@+-]*$`)

// inline prints a value on one line, fit for block and flow context alike.
func (e *Editor) inline(value any) string {
	var parts []string
	switch v := value.(type) {
	case string:
		if !e.isJSON && safePlain.MatchString(v) && object.YAML(v) == v+"\n" {
			return v
		}
	case map[string]any:
		for _, key := range orderedKeys(v) {
			parts = append(parts, e.inline(key)+": "+e.inline(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range v {
			parts = append(parts, e.inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return jsonText(value)
}

// like prints a value in the quotes of the text that it replaces.
func (e *Editor) like(old *yaml.Node, value any) string {
	text, isText := value.(string)
	switch {
	case isText && old.Style&yaml.DoubleQuotedStyle != 0:
		return jsonText(text)
	case isText && old.Style&yaml.SingleQuotedStyle != 0 && !strings.ContainsAny(text, "\r\n"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return e.inline(value)
}

// orderedKeys puts first the keys that say what a map is about, as people do.
func orderedKeys(m map[string]any) []string {
	keys := object.SortedKeys(m)
	rank := func(key string) int { return slices.Index([]string{"name", "kind", "group"}, key) }
	slices.SortStableFunc(keys, func(a, b string) int { return rank(b) - rank(a) })
	return keys
}

func isNested(value any) bool {
	m, _ := value.(map[string]any)
	list, _ := value.([]any)
	return len(m)+len(list) > 0
}

// block prints a map or list that is not empty as whole lines.
func (e *Editor) block(value any, indent int, s style) string {
	var out strings.Builder
	margin := strings.Repeat(" ", indent)
	list, _ := value.([]any)
	for _, item := range list {
		if isNested(item) {
			out.WriteString(margin + "- " + e.block(item, indent+2, s)[indent+2:])
		} else {
			out.WriteString(margin + "- " + e.inline(item) + e.eol)
		}
	}
	m, _ := value.(map[string]any)
	for _, key := range orderedKeys(m) {
		if isNested(m[key]) {
			out.WriteString(margin + e.inline(key) + ":" + e.eol + e.block(m[key], indent+s.under(m[key]), s))
		} else {
			out.WriteString(margin + e.inline(key) + ": " + e.inline(m[key]) + e.eol)
		}
	}
	return out.String()
}

func (s style) under(value any) int {
	if _, isList := value.([]any); isList {
		return s.dash
	}
	return s.step
}
