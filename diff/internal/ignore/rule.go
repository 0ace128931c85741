// Package ignore applies Argo CD's ignoreDifferences and knownTypeFields. Nothing in it edits its input.
package ignore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gobwas/glob"
	"github.com/itchyny/gojq"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/object"
)

// Rule is a compiled entry of ignoreDifferences.
type Rule struct {
	app.IgnoreRule
	queries []query
}

type query struct{ remove, paths *gojq.Code }

// Compile prepares an entry. Only a jq expression can be wrong.
func Compile(entry app.IgnoreRule) (Rule, error) {
	rule := Rule{IgnoreRule: entry}
	for _, expression := range entry.JQPathExpressions {
		remove, err := compile("del(" + expression + ")")
		if err != nil {
			return Rule{}, fmt.Errorf("the jq expression %.200q is invalid: %w", expression, err)
		}
		paths, err := compile("[path(" + expression + ")]")
		if err == nil {
			if _, within := evaluate(paths, map[string]any{}); !within {
				err = errCost
			}
		}
		if err != nil {
			return Rule{}, fmt.Errorf("the jq expression %.200q is invalid: %w", expression, err)
		}
		rule.queries = append(rule.queries, query{remove, paths})
	}
	return rule, nil
}

// Glob matches as Argo CD does: * crosses dots and slashes, and a bad pattern matches nothing.
func Glob(pattern, text string) bool {
	if !strings.ContainsAny(pattern, `*?[{\`) {
		return pattern == text
	}
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(text)
}

// Matches reports whether the rule is about the object.
func (r Rule) Matches(key object.Key) bool {
	return Glob(r.Group, key.Group) && Glob(r.Kind, key.Kind) &&
		(r.Name == "" || r.Name == key.Name) && (r.Namespace == "" || r.Namespace == key.Namespace)
}

// Remove returns the object without the fields that the rule's pointers and expressions name.
func (r Rule) Remove(o object.Object) object.Object {
	for _, pointer := range r.JSONPointers {
		if path, ok := resolve(pointer, o); ok {
			o = object.Without(map[string]any(o), path).(map[string]any)
		}
	}
	for _, q := range r.queries {
		if rest, ok := run(q.remove, o).(map[string]any); ok {
			o = rest
		}
	}
	return o
}

// Fields returns the fields of the object that the rule's pointers and expressions name.
func (r Rule) Fields(o object.Object) []object.Path {
	var out []object.Path
	for _, pointer := range r.JSONPointers {
		if path, ok := resolve(pointer, o); ok {
			out = append(out, path)
		}
	}
	for _, q := range r.queries {
		found, _ := run(q.paths, o).([]any)
		for _, steps := range found {
			steps, _ := steps.([]any)
			var tokens []string
			for _, step := range steps {
				tokens = append(tokens, object.Text(step))
			}
			if path, ok := follow(tokens, o); ok && !slices.ContainsFunc(out, path.Equal) {
				out = append(out, path)
			}
		}
	}
	return out
}

func resolve(pointer string, o object.Object) (object.Path, bool) {
	// Argo CD's JSON Patch library skips whatever stands before the first slash.
	tokens := strings.Split(pointer, "/")[1:]
	for i, token := range tokens {
		tokens[i] = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
	}
	return follow(tokens, o)
}

func follow(tokens []string, o object.Object) (object.Path, bool) {
	var path object.Path
	for _, token := range tokens {
		list, isList := o.At(path).([]any)
		if !isList {
			path = path.Child(token)
			continue
		}
		i, err := strconv.Atoi(token)
		if err != nil {
			return nil, false
		}
		if i < 0 {
			i += len(list)
		}
		path = path.Index(i)
	}
	_, ok := object.At(o, path)
	return path, ok && len(path) > 0
}

// run returns a query's result, or nil where it fails, which Argo CD passes over in silence.
func run(code *gojq.Code, o object.Object) any {
	result, within := evaluate(code, withIntegers[int64, int](map[string]any(o)))
	if _, failed := result.(error); failed || !within {
		return nil
	}
	return withIntegers[int, int64](result)
}

// withIntegers copies a value with its whole numbers in another type, since gojq knows only int.
func withIntegers[From, To int | int64](value any) any {
	switch v := value.(type) {
	case From:
		return To(v)
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = withIntegers[From, To](item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = withIntegers[From, To](item)
		}
		return out
	}
	return value
}
