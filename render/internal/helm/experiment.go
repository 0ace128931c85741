package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// ownBudget gives the experiments so many renders, apart from the call's, until the returned function is called.
func (r *Release) ownBudget(renders int) (restore func()) {
	shared := r.budget
	r.budget = &lab.Budget{Left: renders, Tick: shared.Tick}
	return func() { r.budget = shared }
}

// try renders with the edits and compares the result with the plain render.
func (r *Release) try(edits ...leaf) lab.Outcome {
	var id strings.Builder
	for _, edit := range edits {
		fmt.Fprintf(&id, "%s %t %s\n", edit.path, edit.unset, object.Text([]any{edit.value}))
	}
	if outcome, ok := r.outcomes[id.String()]; ok {
		return outcome
	}
	outcome := lab.Outcome{Failed: true}
	if docs, ok := r.experiment(edits, nil); ok {
		outcome = r.withoutNoise(lab.Compare(r.plain, docs))
	}
	r.outcomes[id.String()] = outcome
	return outcome
}

// experiment renders within the budget. The schema is skipped: what the templates do with a value is the question.
func (r *Release) experiment(edits []leaf, vary func(tmpl.Site) bool) ([]lab.Doc, bool) {
	if r.budget.Spent {
		return nil, false
	}
	in, err := r.edited(edits)
	if err != nil {
		r.budget.Take()
		return nil, false
	}
	chosen := r.worthRunning(in, vary != nil)
	if chosen != nil && !r.budget.TakeShare(len(chosen), len(r.files)) || chosen == nil && !r.budget.Take() {
		return nil, false
	}
	var pin *tmpl.Pin
	if r.pin != nil {
		pin = &tmpl.Pin{Vary: vary}
	}
	docs, err := r.render(in, pin, chosen)
	return docs, err == nil
}

func (r *Release) withoutNoise(outcome lab.Outcome) lab.Outcome {
	for key, noisy := range r.noise.Moves {
		outcome.Moves[key] = slices.DeleteFunc(outcome.Moves[key], func(move object.Change) bool {
			return slices.ContainsFunc(noisy, func(n object.Change) bool { return move.Path.Under(n.Path) })
		})
		if len(outcome.Moves[key]) == 0 {
			delete(outcome.Moves, key)
		}
	}
	return outcome
}

// mutate renders with each of the values changed. A single one that breaks the render is tried again, more gently.
func (r *Release) mutate(leaves []leaf) lab.Outcome {
	edits := make([]leaf, len(leaves))
	for i, l := range leaves {
		edits[i] = leaf{path: l.path, value: mutated(l.value, i)}
	}
	outcome := r.try(edits...)
	if !outcome.Failed || len(leaves) > 1 {
		return outcome
	}
	if text, ok := leaves[0].value.(string); ok && lastNumber.MatchString(text) {
		parts := lastNumber.FindStringSubmatch(text)
		n, _ := strconv.Atoi(parts[2])
		return r.try(leaf{path: leaves[0].path, value: parts[1] + strconv.Itoa(n+1) + parts[3]})
	}
	return r.try(leaf{path: leaves[0].path, unset: true})
}

var (
	lastNumber = regexp.MustCompile(`^(.*?)(\d{1,9})(\D*)$`)
	markers    = regexp.MustCompile(`(?i)zq(\d+)z`)
)

func marker(i int) string { return "zq" + strconv.Itoa(i) + "z" }

// mutated returns another value of the same type. A string gains a marker, by which it is known in the output.
// A number only moves by one, as it may be the length of a loop.
func mutated(value any, i int) any {
	switch v := value.(type) {
	case string:
		if body := strings.TrimRight(v, "\n"); strings.Contains(v, "\n") {
			// A comment leaves YAML and most other configuration text valid.
			return body + "\n#" + marker(i) + v[len(body):]
		}
		return v + marker(i)
	case bool:
		return !v
	case int64:
		return v + 1
	case float64:
		return v + 1
	case map[string]any:
		return map[string]any{"zq": marker(i)}
	case []any:
		return []any{marker(i)}
	}
	return marker(i)
}

// mark changes many strings in one render, and calls seen with a function that returns the strings whose
// markers show in a value. A group that breaks the render is split.
func (r *Release) mark(leaves []leaf, seen func(outcome lab.Outcome, in func(any) []leaf)) {
	leaves = slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool {
		text, ok := l.value.(string)
		return !ok || text == ""
	})
	if len(leaves) == 0 || r.budget.Spent {
		return
	}
	outcome := r.mutate(leaves)
	if outcome.Failed && len(leaves) > 1 {
		r.mark(leaves[:len(leaves)/2], seen)
		r.mark(leaves[len(leaves)/2:], seen)
		return
	}
	seen(outcome, func(value any) []leaf {
		var found []leaf
		for _, match := range markers.FindAllStringSubmatch(revealed(value), -1) {
			if i, err := strconv.Atoi(match[1]); err == nil && i < len(leaves) {
				found = append(found, leaves[i])
			}
		}
		return found
	})
}

// revealed prints a value, followed by what its base64 strings hold.
func revealed(value any) string {
	text := object.Text(value)
	object.Leaves([]any{value}, func(_ object.Path, item any) {
		if s, ok := item.(string); ok {
			text += "\n" + lab.Decoded(s)
		}
	})
	return text
}
