package helm

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// Secrets is what must not be shown of a release.
type Secrets struct {
	Values   []object.Path
	Literals []string
	// Data lists those of the values that flow into a Secret.
	Data []object.Path
	// Fields are those that move when a secret value changes.
	Fields map[object.Key][]object.Path
}

// Secrets finds the values that are named like a password or flow into a Secret, and follows them.
// Its renders are outside the budget: masking must not be left half done.
func (r *Release) Secrets() Secrets {
	defer r.ownBudget(math.MaxInt)()

	own := r.ownLeaves()
	flowing := r.flowsIntoSecrets(own)
	values := slices.Concat(r.namedSecrets(own), flowing)
	discarded := r.discardedSecrets()
	out := r.literals(slices.Concat(values, discarded))
	for _, l := range slices.Concat(flowing, discarded) {
		out.Data = append(out.Data, l.path)
	}
	out.Fields = map[object.Key][]object.Path{}
	r.follow(values, out.Fields)
	return out
}

// PublishedNames returns the defaults of a chart from a repository that stand under a key named secret. They name
// a Secret, and anyone can read them.
func (r *Release) PublishedNames() (names []string) {
	object.Leaves(r.chart.helm.Values, func(path object.Path, value any) {
		if name, _ := value.(string); name != "" && path.LastKey() == "secret" && len(r.chart.homes) == 0 {
			names = append(names, name)
		}
	})
	return names
}

// SuspectedSecrets is for a release that does not render, where no experiment can be made: it takes every
// string that a template with a Secret may read.
func (r *Release) SuspectedSecrets() Secrets {
	return r.literals(r.suspects(func(value any) bool {
		_, isText := value.(string)
		return isText
	}))
}

// suspects returns the values that are named like a password, and the wanted ones that a template with a Secret may read.
func (r *Release) suspects(wanted func(any) bool) []leaf {
	own := r.ownLeaves()
	return append(r.namedSecrets(own), slices.DeleteFunc(own, func(l leaf) bool {
		return !wanted(l.value) || !r.secretMayRead(l.path)
	})...)
}

// secretMayRead reports whether a template that can print a Secret may read the value.
func (r *Release) secretMayRead(path object.Path) bool {
	return slices.ContainsFunc(r.chart.secretTemplates(), func(template string) bool { return r.reads().ReadBy(template, path) })
}

// secretTemplates lists the templates that can print a Secret, switched on or not.
func (c *Chart) secretTemplates() []string {
	if c.printSecrets != nil {
		return c.printSecrets
	}
	templates := []string{}
	var walk func(c *chart.Chart, dir string)
	walk = func(c *chart.Chart, dir string) {
		for _, file := range c.Templates {
			if secret.MentionsKind(string(file.Data)) {
				templates = append(templates, dir+"/"+file.Name)
			}
		}
		for _, sub := range subcharts(c) {
			walk(sub.chart, dir+"/charts/"+sub.key)
		}
	}
	walk(c.helm, c.Name())
	c.printSecrets = templates
	return templates
}

// ownLeaves returns the strings and numbers that are not public: the user's, and the defaults of a chart in Git.
func (r *Release) ownLeaves() []leaf {
	leaves := r.userLeaves()
	if len(r.chart.homes) > 0 {
		leaves = append(leaves, slices.DeleteFunc(r.defaultLeaves(), func(l leaf) bool {
			for c := range r.chart.defaults(l.path) {
				_, inGit := r.chart.homes[c]
				return !inGit
			}
			return true
		})...)
	}
	return slices.DeleteFunc(leaves, func(l leaf) bool {
		_, isSwitch := l.value.(bool)
		return isSwitch || isEmpty(l.value)
	})
}

func (r *Release) namedSecrets(own []leaf) []leaf {
	return slices.DeleteFunc(slices.Clone(own), func(l leaf) bool {
		text, _ := l.value.(string)
		return !secret.Holds(r.user, l.path, l.value) && !secret.Holds(r.chart.helm.Values, l.path, l.value) && !secret.Embeds(text)
	})
}

// flowsIntoSecrets returns the values that change a Secret's data. One that also names an object is public.
func (r *Release) flowsIntoSecrets(own []leaf) []leaf {
	var keys []object.Key
	for _, doc := range r.plain {
		if doc.Key.IsSecret() && len(doc.Object.Map("data"))+len(doc.Object.Map("stringData")) > 0 {
			keys = append(keys, doc.Key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	data := func(outcome lab.Outcome, all bool) (changed []any) {
		for _, key := range keys {
			for _, move := range outcome.Moves[key] {
				if (secret.IsData(key, move.Path) || len(move.Path) == 0) && (all || move.Old != nil && move.New != nil) {
					changed = append(changed, move.New)
				}
			}
		}
		return changed
	}
	var found, public []leaf
	candidates := r.worthTrying(keys, r.readBy(keys, own))
	r.mark(candidates, func(outcome lab.Outcome, in func(any) []leaf) {
		found, public = append(found, in(data(outcome, true))...), append(public, in(fmt.Sprint(outcome.Appeared))...)
	})
	rest := without(candidates, slices.Concat(found, public))
	lab.Bisect(r.budget, rest, r.mutate, func(o lab.Outcome) bool { return len(data(o, true)) > 0 }, func(l leaf, outcome lab.Outcome) {
		if len(outcome.Appeared) == 0 && (outcome.Failed || len(data(outcome, false)) > 0) {
			found = append(found, l)
		}
	})
	return without(found, public)
}

// maxSecretDefaults is how many of a chart's defaults are all tried for whether they reach a Secret.
const maxSecretDefaults = 32

// worthTrying keeps all that the user wrote. A big chart has hundreds of defaults that its Secrets may read, and
// many break the render when changed, so of those it keeps the ones whose text shows in a Secret.
func (r *Release) worthTrying(secrets []object.Key, candidates []leaf) []leaf {
	defaults := without(candidates, r.writtenLeaves())
	if len(defaults) <= maxSecretDefaults {
		return candidates
	}
	var content strings.Builder
	docs := lab.ByKey(r.plain)
	for _, key := range secrets {
		o := docs[key].Object
		object.Leaves([]any{o.Get("data"), o.Get("stringData")}, func(_ object.Path, value any) {
			content.WriteString(revealed(value) + "\n")
		})
	}
	return without(candidates, slices.DeleteFunc(defaults, func(l leaf) bool {
		return strings.Contains(content.String(), strings.TrimSpace(object.Text(l.value)))
	}))
}

// literals lists the secrets' text, in every layer: a value that a later file replaces is no less secret.
func (r *Release) literals(values []leaf) Secrets {
	var out Secrets
	for _, l := range values {
		out.Values = add(out.Values, l.path)
		out.Literals = append(out.Literals, object.Text(l.value))
	}
	for _, layer := range r.layers {
		object.Leaves(layer.values, func(path object.Path, value any) {
			if !isEmpty(value) && (secret.Holds(layer.values, path, value) || slices.ContainsFunc(out.Values, path.Equal)) {
				out.Literals = append(out.Literals, object.Text(value))
			}
		})
	}
	return out
}

// follow records the fields that move with the secrets. It splits a group that breaks the render or switches
// an object off, which could hide another secret's path.
func (r *Release) follow(values []leaf, fields map[object.Key][]object.Path) {
	if len(values) == 0 {
		return
	}
	edits := make([]leaf, len(values))
	for i, l := range values {
		edits[i] = leaf{path: l.path, value: mutated(l.value, i)}
		// Both ends change, as a template may keep only one of them.
		if text, ok := edits[i].value.(string); ok && !strings.Contains(text, "\n") {
			edits[i].value = "zq" + text
		}
	}
	outcome := r.try(edits...)
	if outcome.Failed && len(values) == 1 {
		outcome = r.mutate(values)
	}
	if len(values) > 1 && (outcome.Failed || len(outcome.Docs) < len(lab.ByKey(r.plain))) {
		r.follow(values[:len(values)/2], fields)
		r.follow(values[len(values)/2:], fields)
		return
	}
	for key, moves := range outcome.Moves {
		for _, move := range moves {
			if len(move.Path) > 0 {
				fields[key] = add(fields[key], lab.AsData(key, move.Path))
			}
		}
	}
}
