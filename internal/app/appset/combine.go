package appset

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"dario.cat/mergo"

	"github.com/driftlens/driftlens/internal/object"
)

const (
	// maxCombinations is above maxApplications, as a selector may drop most of a matrix.
	maxCombinations = 20 * maxApplications
	// maxNesting is the length of spec.generators[0].matrix.generators[0].merge.generators[0].
	maxNesting = 9
)

// child runs the i-th generator of a matrix or merge.
func (e *expander) child(spec object.Object, i int, earlier params, at object.Path) ([]params, error) {
	generator := spec.Maps("generators")[i]
	at = at.Child("generators").Index(i)
	kinds := kindsOf(generator)
	switch {
	case len(kinds) != 1:
		return nil, fmt.Errorf("%s must hold exactly one generator", at)
	case len(at) >= maxNesting && (kinds[0] == "matrix" || kinds[0] == "merge"):
		return nil, fmt.Errorf("%s: matrix and merge generators can be nested only once", at)
	}
	return e.generate(generator, kinds[0], earlier, at)
}

func (e *expander) matrix(spec object.Object, at object.Path) ([]params, error) {
	if len(spec.List("generators")) != 2 {
		return nil, fmt.Errorf("%s needs exactly two generators", at)
	}
	firsts, err := e.child(spec, 0, nil, at)
	if err != nil {
		return nil, err
	}
	var sets []params
	for _, first := range firsts {
		seconds, err := e.child(spec, 1, first, at)
		if err != nil {
			return nil, err
		} else if len(sets)+len(seconds) > maxCombinations {
			return nil, fmt.Errorf("%s has more than %d combinations", at, maxCombinations)
		}
		for _, second := range seconds {
			both, err := e.combine(first, second)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", at, err)
			}
			sets = append(sets, both)
		}
	}
	return sets, nil
}

// combine lets the first generator win under Go templates; otherwise the two must agree.
func (e *expander) combine(first, second params) (params, error) {
	both := params{}
	if e.engine.goTemplate {
		return both, overlay(both, second, first)
	}
	for key, value := range first {
		both[key] = fmt.Sprint(value)
	}
	for _, key := range object.SortedKeys(second) {
		value := fmt.Sprint(second[key])
		if old, ok := both[key]; ok && old != value {
			return nil, fmt.Errorf("its generators give different values for %s", key)
		}
		both[key] = value
	}
	return both, nil
}

// overlay merges deeply, with the library that Argo CD uses: which empty values win is its to decide.
func overlay(into params, layers ...params) (err error) {
	defer func() {
		// The library panics where maps of different Go types meet.
		if recover() != nil || err != nil {
			err = errors.New("its generators give one parameter values that cannot be merged")
		}
	}()
	for _, layer := range layers {
		if err := mergo.Merge(&into, layer, mergo.WithOverride); err != nil {
			return err
		}
	}
	return nil
}

func (e *expander) merge(spec object.Object, at object.Path) ([]params, error) {
	keys := spec.Strings("mergeKeys")
	if len(spec.List("generators")) < 2 || len(keys) == 0 {
		return nil, fmt.Errorf("%s needs mergeKeys and at least two generators", at)
	}
	var base []params
	var byKey map[string]params
	for i := range spec.List("generators") {
		sets, err := e.child(spec, i, nil, at)
		if err != nil {
			return nil, err
		}
		indexed, ok := index(sets, keys)
		if !ok {
			return nil, fmt.Errorf("%s gives two sets of parameters with the same %s", at.Child("generators").Index(i), strings.Join(keys, " and "))
		}
		if i == 0 {
			base, byKey = sets, indexed
		} else if err := e.override(byKey, indexed); err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
	}
	return base, nil
}

// index takes merge keys literally: under Go templates a dotted one names nothing, and is equal in every set.
func index(sets []params, keys []string) (byKey map[string]params, unique bool) {
	byKey = map[string]params{}
	for i, p := range sets {
		if p == nil {
			sets[i] = params{}
		}
		values := make([]any, len(keys))
		for j, key := range keys {
			values[j] = p[key]
		}
		byKey[object.Text(values)] = sets[i]
	}
	return byKey, len(byKey) == len(sets)
}

func (e *expander) override(base, later map[string]params) error {
	for _, key := range object.SortedKeys(base) {
		switch p, matches := later[key]; {
		case !matches:
		case !e.engine.goTemplate:
			maps.Copy(base[key], p)
		default:
			if err := overlay(base[key], p); err != nil {
				return err
			}
		}
	}
	return nil
}
