package appset

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/driftlens/driftlens/internal/object"
)

const strictOption = "missingkey=error"

// engine fills in text, in either of the two template dialects.
type engine struct {
	goTemplate bool
	missingKey string
	functions  template.FuncMap
	parsed     map[string]*template.Template
}

func newEngine(goTemplate bool, options []string) (*engine, error) {
	e := &engine{goTemplate: goTemplate, missingKey: "missingkey=default", parsed: map[string]*template.Template{}}
	if !goTemplate {
		return e, nil
	}
	for _, option := range options {
		if !slices.Contains([]string{"missingkey=default", "missingkey=invalid", "missingkey=zero", strictOption}, option) {
			return nil, fmt.Errorf("spec.goTemplateOptions: %q is no option of Go templates", option)
		}
		e.missingKey = option
	}
	e.functions = functions()
	return e, nil
}

// fill returns a copy of a value with its strings and map keys filled in.
// As in Argo CD, a key whose value is null is lost, in valuesObject too.
func (e *engine) fill(value any, p params, at object.Path) (filled any, err error) {
	switch v := value.(type) {
	case string:
		if filled, err = e.text(v, p); err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		return filled, nil
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			if out[i], err = e.fill(item, p, at.Index(i)); err != nil {
				return nil, err
			}
		}
		return out, nil
	case map[string]any:
		out := make(map[string]any, len(v))
		for _, key := range object.SortedKeys(v) {
			if v[key] == nil {
				continue
			}
			name, err := e.text(key, p)
			if err != nil {
				return nil, fmt.Errorf("a key of %s: %w", at, err)
			}
			if out[name], err = e.fill(v[key], p, at.Child(key)); err != nil {
				return nil, err
			}
		}
		return out, nil
	}
	return value, nil
}

func (e *engine) text(text string, p params) (string, error) { return e.execute(text, p, e.missingKey) }

// fillIfKnown leaves a string as it is if it needs a parameter that p lacks.
func (e *engine) fillIfKnown(value any, p params) (any, error) {
	text, ok := value.(string)
	if !ok {
		return value, nil
	}
	filled, err := e.execute(text, p, strictOption)
	if err != nil && (strings.Contains(err.Error(), "map has no entry for key") || strings.Contains(err.Error(), "can't evaluate field")) {
		return text, nil
	}
	return filled, err
}

func (e *engine) execute(text string, p params, missingKey string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	} else if !e.goTemplate {
		return substitute(text, p)
	}
	parsed, ok := e.parsed[text]
	if !ok {
		var err error
		if parsed, err = template.New("base").Funcs(e.functions).Parse(text); err != nil {
			return "", templateError(err)
		}
		e.parsed[text] = parsed
	}
	var out strings.Builder
	if err := parsed.Option(missingKey).Execute(&out, p); err != nil {
		return "", templateError(err)
	}
	return out.String(), nil
}

var templatePlace = regexp.MustCompile(`(?s)^template: base:(\d+)(?::\d+)?: (?:executing "[^"]*" at <.*?>: )?([^\n]*)`)

// templateError drops the template's own text from an error.
func templateError(err error) error {
	at := templatePlace.FindStringSubmatch(err.Error())
	switch {
	case at == nil:
		return errors.New("the template fails")
	case at[1] == "1":
		return fmt.Errorf("%.200s", at[2])
	}
	return fmt.Errorf("line %s of the template: %.200s", at[1], at[2])
}

var flatTag = regexp.MustCompile(`\{\{.*\}\}`)

// substitute is the flat dialect. A name that is unknown, or whose value is no string, stays as it is written.
func substitute(text string, p params) (string, error) {
	if !flatTag.MatchString(text) {
		return text, nil
	}
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, "{{")
		out.WriteString(before)
		if !opened {
			return out.String(), nil
		}
		tag, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return "", errors.New("a {{ is not closed")
		}
		name := strings.TrimSpace(tag)
		if value, ok := p[name].(string); ok && name != "" {
			out.WriteString(value)
		} else {
			out.WriteString("{{" + tag + "}}")
		}
		text = after
	}
}
