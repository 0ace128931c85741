package appset

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/driftlens/driftlens/internal/object"
)

// offlineError is a generator whose parameters only a running Argo CD can get.
type offlineError struct {
	at     object.Path
	reason string
}

func (e *offlineError) Error() string { return e.at.String() + ": " + e.reason }

// kindsOf returns the generators of an entry, which is nearly always one, in Argo CD's order.
func kindsOf(generator object.Object) []string {
	kinds := []string{"list", "clusters", "git", "scmProvider", "clusterDecisionResource", "pullRequest", "matrix", "merge", "plugin"}
	return slices.DeleteFunc(kinds, func(kind string) bool { return generator.Map(kind) == nil })
}

// generate runs one generator, filled in with the parameters of an earlier one, and applies its selector.
func (e *expander) generate(generator object.Object, kind string, earlier params, at object.Path) ([]params, error) {
	selects, err := postSelector(generator.Map("selector"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.Child("selector"), err)
	}
	if len(earlier) > 0 {
		if generator, err = e.interpolate(generator, earlier, at); err != nil {
			return nil, err
		}
	}
	sets, err := e.run(kind, generator.Map(kind), at.Child(kind))
	return slices.DeleteFunc(sets, func(p params) bool { return !selects(p) }), err
}

func (e *expander) run(kind string, spec object.Object, at object.Path) ([]params, error) {
	switch kind {
	case "list":
		return e.list(spec, at)
	case "clusters":
		return e.clusters(spec, at)
	case "git":
		return e.git(spec, at)
	case "matrix":
		return e.matrix(spec, at)
	case "merge":
		return e.merge(spec, at)
	case "plugin":
		return nil, &offlineError{at, "its parameters come from a plugin's service"}
	case "clusterDecisionResource":
		return nil, &offlineError{at, "its clusters come from a resource in Argo CD's cluster"}
	}
	return nil, &offlineError{at, "its parameters come from a Git host's API"}
}

// interpolate fills in a generator. Those of its values that need its own parameters are left for later.
func (e *expander) interpolate(generator object.Object, earlier params, at object.Path) (object.Object, error) {
	out := maps.Clone(generator)
	for _, kind := range kindsOf(generator) {
		spec := generator.Map(kind)
		filled, err := e.engine.fill(map[string]any(spec.With(nil, "values").With(nil, "generators")), earlier, at.Child(kind))
		if err != nil {
			return nil, err
		}
		values := map[string]any{}
		for _, key := range object.SortedKeys(spec.Map("values")) {
			if values[key], err = e.engine.fillIfKnown(spec.Get("values", key), earlier); err != nil {
				return nil, fmt.Errorf("%s: %w", at.Child(kind, "values", key), err)
			}
		}
		var children []any
		for i, child := range spec.Maps("generators") {
			if child, err = e.interpolateChild(child, earlier, at.Child(kind, "generators").Index(i)); err != nil {
				return nil, err
			}
			children = append(children, map[string]any(child))
		}
		out[kind] = map[string]any(object.Object(filled.(map[string]any)).With(values, "values").With(children, "generators"))
	}
	return out, nil
}

// interpolateChild also fills in the selector, which Argo CD does only from the second level down.
func (e *expander) interpolateChild(child object.Object, earlier params, at object.Path) (object.Object, error) {
	selector, err := e.engine.fill(child["selector"], earlier, at.Child("selector"))
	if err != nil {
		return nil, err
	}
	return e.interpolate(child.With(selector, "selector"), earlier, at)
}

func (e *expander) list(spec object.Object, at object.Path) ([]params, error) {
	var sets []params
	for i, item := range spec.List("elements") {
		element, ok := object.CopyValue(item).(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%s must be a map", at.Child("elements").Index(i))
		}
		if !e.engine.goTemplate {
			var err error
			if element, err = flatElement(element); err != nil {
				return nil, fmt.Errorf("%s: %w", at.Child("elements").Index(i), err)
			}
		}
		sets = append(sets, element)
	}
	var more []params
	if yaml.Unmarshal([]byte(spec.Str("elementsYaml")), &more) != nil {
		return nil, fmt.Errorf("%s is not a YAML list of maps", at.Child("elementsYaml"))
	}
	return append(sets, more...), nil
}

func flatElement(element map[string]any) (params, error) {
	if values, has := element["values"]; has {
		nested, ok := values.(map[string]any)
		if !ok {
			return nil, errors.New("values must be a map")
		}
		delete(element, "values")
		for key, value := range nested {
			element["values."+key] = value
		}
	}
	for _, key := range object.SortedKeys(element) {
		if _, ok := element[key].(string); !ok {
			return nil, fmt.Errorf("%s must be a string without goTemplate; put it in quotes", key)
		}
	}
	return element, nil
}

// addValues adds a generator's values, which see its other parameters but not one another.
func (e *expander) addValues(p params, spec object.Object, at object.Path) error {
	values := map[string]string{}
	for _, key := range object.SortedKeys(spec.Map("values")) {
		text, ok := spec.Get("values", key).(string)
		if !ok {
			return fmt.Errorf("%s must be a string; put it in quotes", at.Child("values", key))
		}
		var err error
		if values[key], err = e.engine.text(text, p); err != nil {
			return fmt.Errorf("%s: %w", at.Child("values", key), err)
		}
	}
	if !e.engine.goTemplate {
		flatten(p, "values.", values)
	} else if len(values) > 0 {
		p["values"] = values
	}
	return nil
}

// flatten stores the leaves of a map or list as text, under dotted names.
func flatten(into params, prefix string, value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range object.SortedKeys(v) {
			flatten(into, prefix+key+".", v[key])
		}
	case map[string]string:
		for key, item := range v {
			into[prefix+key] = item
		}
	case []any:
		for i, item := range v {
			flatten(into, prefix+strconv.Itoa(i)+".", item)
		}
	default:
		into[prefix[:len(prefix)-1]] = fmt.Sprint(v)
	}
}

func decodeSelector(spec object.Object) (*metav1.LabelSelector, error) {
	var selector metav1.LabelSelector
	if json.Unmarshal([]byte(object.Text(spec)), &selector) != nil {
		return nil, errors.New("it is no label selector; its values must be strings")
	}
	return &selector, nil
}

// postSelector compiles a selector over parameters. Their values, such as URLs, need not be
// valid label values, so it compares digests.
func postSelector(spec object.Object) (func(params) bool, error) {
	if len(spec) == 0 {
		return func(params) bool { return true }, nil
	}
	given, err := decodeSelector(spec)
	if err != nil {
		return nil, err
	}
	digest := func(value string) string { return fmt.Sprintf("%x", sha256.Sum224([]byte(value))) }
	for key, value := range given.MatchLabels {
		given.MatchLabels[key] = digest(value)
	}
	for _, expression := range given.MatchExpressions {
		for i, value := range expression.Values {
			expression.Values[i] = digest(value)
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(given)
	return func(p params) bool {
		flat, set := params{}, labels.Set{}
		flatten(flat, "", p)
		for key, value := range flat {
			set[key] = digest(value.(string))
		}
		return selector.Matches(set)
	}, err
}
