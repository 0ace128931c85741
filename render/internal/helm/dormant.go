package helm

import (
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// dormantBudget is how many renders may go into clearing values of suspicion. Those left over stay secret.
const dormantBudget = 48

// amount matches a count, a port, a quantity, a duration or a switch in quotes.
var amount = regexp.MustCompile(`^(\d{1,5}(\.\d{1,3})?([KMGT]i?B?|[mkshd%]|ms)?|true|false)$`)

// DormantSecrets finds the values that no experiment can follow into a Secret, as a switch or a later file keeps them
// out of the render: those that a template with a Secret may read, and that show nowhere and change nothing.
func (r *Release) DormantSecrets(known Secrets) (out Secrets) {
	templates := r.secretTemplates()
	if len(templates) == 0 {
		return out
	}
	limited := r.budget
	r.budget = &lab.Budget{Left: dormantBudget, Tick: limited.Tick}
	defer func() { r.budget = limited }()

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
			!slices.ContainsFunc(templates, func(t string) bool { return r.reads().ReadBy(t, l.path) })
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
			return !object.Equal(now, value) && (isEmpty(now) || slices.ContainsFunc(path, func(step object.Step) bool { return step.Item }) ||
				slices.ContainsFunc(dormant, func(l leaf) bool { return l.path.Equal(path) }))
		})...)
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
