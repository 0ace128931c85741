package appset

import (
	"errors"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

const (
	maxNameLength     = 253
	defaultSlugLength = 50
)

// functions returns what Go templates may call.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"], all["slugify"], all["toYaml"] = normalize, slugify, toYAML
	all["fromYaml"] = func(text string) (map[string]any, error) { return fromYAML(text, map[string]any{}) }
	all["fromYamlArray"] = func(text string) ([]any, error) { return fromYAML(text, []any{}) }
	return all
}

func toYAML(value any) (string, error) {
	data, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(data), "\n"), err
}

func fromYAML[T any](text string, value T) (T, error) {
	if yaml.Unmarshal([]byte(text), &value) != nil {
		return value, errors.New("the text is not YAML of that shape")
	}
	return value, nil
}

var (
	notInName = regexp.MustCompile(`[^a-z0-9.-]`)
	slugGap   = regexp.MustCompile(`[.-]+`)
)

// normalize makes a DNS name.
func normalize(name string) string {
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), maxNameLength)], "-.")
}

// slugify takes a name, after an optional length and an optional flag to cut only between words.
// A normalized name is ASCII, which leaves a slug library nothing to do but this.
func slugify(args ...any) (string, error) {
	name, length, wholeWords := "", defaultSlugLength, true
	for i, arg := range args {
		ok := true
		switch i {
		case len(args) - 1:
			name, ok = arg.(string)
		case 0:
			length, ok = arg.(int)
		case 1:
			wholeWords, ok = arg.(bool)
		}
		if !ok || length < 0 && !wholeWords {
			return "", errors.New("the arguments are a length, a boolean and a string, of which the first two are optional")
		}
	}
	name = normalize(name)
	if !wholeWords {
		name = name[:min(len(name), length)]
	}
	name = strings.Trim(slugGap.ReplaceAllString(name, "-"), "-")
	if length <= 0 || len(name) <= length {
		return name, nil
	}
	if gap := strings.LastIndex(name[:length+1], "-"); gap >= 0 {
		return name[:gap], nil
	}
	return name[:length], nil
}
