package helm

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// dormantBudget is how many renders may go into clearing values of suspicion. Those left over stay secret.
const dormantBudget = 48

// amount matches a count, a port, a quantity, a duration or a switch in quotes.
var amount = regexp.MustCompile(`^(\d{1,5}(\.\d{1,3})?([KMGT]i?B?|[mkshd%]|ms)?|true|false)$`)

// DormantSecrets finds the values that no experiment can follow into a Secret, as a switch or a later file keeps them
// out of the render: those that a template with a Secret may read, and that show nowhere and change nothing.
func (r *Release) DormantSecrets(known Secrets) (out Secrets) {
	if len(r.chart.secretTemplates()) == 0 {
		return out
	}
	defer r.ownBudget(dormantBudget)()

	var shown strings.Builder
	for _, doc := range r.plain {
		if !doc.Key.IsSecret() && !doc.Key.IsCRD() {
			shown.WriteString(object.Text(doc.Object))
		}
		shown.WriteString(doc.Key.Name + "\n")
	}
	cleared := func(l leaf) bool {
		_, isSwitch := l.value.(bool)
		text := object.Text(l.value)
		return isSwitch || isEmpty(l.value) || amount.MatchString(text) || slices.ContainsFunc(known.Data, l.path.Equal) || strings.Contains(shown.String(), text) ||
			!r.secretMayRead(l.path)
	}
	suspects := slices.DeleteFunc(r.writtenLeaves(), cleared)
	var active []leaf
	lab.Bisect(r.budget, suspects, r.mutate, lab.Outcome.Any, func(l leaf, _ lab.Outcome) { active = append(active, l) })
	for _, l := range slices.Concat(without(suspects, active), slices.DeleteFunc(r.replacedLeaves(suspects, active), cleared)) {
		out.Data, out.Literals = add(out.Data, l.path), append(out.Literals, object.Text(l.value))
	}
	return out
}

// replacedLeaves returns the values that a later layer replaces, less those whose place is known to be a public one.
// A place in a list is not, as the list that counts may hold quite other items.
func (r *Release) replacedLeaves(suspects, active []leaf) (out []leaf) {
	dormant := without(suspects, active)
	for _, layer := range r.layers {
		out = append(out, leavesOf(layer.values, func(path object.Path, value any) bool {
			now, _ := object.At(r.user, path)
			return !object.Equal(now, value) && (isEmpty(now) || firstItem(path) >= 0 ||
				slices.ContainsFunc(dormant, func(l leaf) bool { return l.path.Equal(path) }))
		})...)
	}
	return out
}

// InertSecrets is DormantSecrets for values that are to be rendered with stand-ins in their place. It is empty where
// that would change the output, as it may once the budget has run out.
func (r *Release) InertSecrets(known Secrets) Secrets {
	dormant := r.DormantSecrets(known)
	leaves := slices.DeleteFunc(r.writtenLeaves(), func(l leaf) bool { return !slices.ContainsFunc(dormant.Data, l.path.Equal) })
	defer r.ownBudget(dormantBudget)()
	if len(leaves) > 0 && r.mutate(leaves).Any() {
		return Secrets{}
	}
	return dormant
}

// discardedSecrets returns the values that were meant for a Secret and that Helm's parser throws away, as they stand
// under a key that is written again or in a further document.
func (r *Release) discardedSecrets() []leaf {
	var unset, set []leaf
	for _, l := range r.discardedLeaves() {
		if !r.secretMayRead(l.path) {
			continue
		} else if now, _ := object.At(r.effective(), l.path); isEmpty(now) {
			unset = append(unset, l)
		} else {
			set = append(set, l)
		}
	}
	if len(set) == 0 {
		return unset
	}
	return append(unset, r.flowsIntoSecrets(set)...)
}

func (r *Release) discardedLeaves() (out []leaf) {
	for _, layer := range r.ownLayers() {
		root, _ := layer.source()
		docs := []*yaml.Node{root}
		if layer.parsed != nil {
			docs = layer.parsed.Docs
		}
		for _, doc := range docs {
			yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) {
				node := yamlpos.Resolve(e.Value)
				_, isSwitch := yamlpos.Boolean(node)
				if node.Kind != yaml.ScalarNode || isSwitch || node.Tag == "!!null" || node.Value == "" || amount.MatchString(node.Value) {
					return
				}
				isMerged := slices.ContainsFunc(path, func(step object.Step) bool { return step.Key == "<<" })
				if kept, depth := yamlpos.Find(root, path); !isMerged && (depth < len(path) || yamlpos.Resolve(kept.Value).Value != node.Value) {
					out = append(out, leaf{path: slices.Clone(path), value: node.Value})
				}
			})
		}
	}
	return out
}

// OwnDefaults returns the values.yaml of a chart in Git that wraps others, which is where its user writes values; or nil.
func (r *Release) OwnDefaults() *Layer {
	if _, inGit := r.chart.homes[r.chart.helm]; !inGit || !r.wrapsSubcharts() || len(r.chart.helm.Values) == 0 {
		return nil
	}
	return r.defaultsLayer(r.chart.helm)
}
