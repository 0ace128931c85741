package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// leaf is a value, or what an experiment puts in its place.
type leaf struct {
	path  object.Path
	value any
	// unset takes the user's value out, so that the chart's default counts.
	unset bool
}

// effective returns the user's values over the defaults.
func (r *Release) effective() map[string]any {
	if r.merged == nil {
		r.merged = r.coalesce(r.user)
	}
	return r.merged
}

func (r *Release) coalesce(values map[string]any) map[string]any {
	in, err := r.prepare(values, false)
	if err != nil {
		return values
	}
	return in.values()
}

func leavesOf(values any, keep func(object.Path, any) bool) []leaf {
	var out []leaf
	object.Leaves(values, func(path object.Path, value any) {
		if keep == nil || keep(path, value) {
			out = append(out, leaf{path: slices.Clone(path), value: value})
		}
	})
	return out
}

// userLeaves returns what the user wrote.
func (r *Release) userLeaves() []leaf { return leavesOf(r.user, nil) }

// defaultLeaves returns the other values, less Helm's copies of the globals in each subchart.
func (r *Release) defaultLeaves() []leaf {
	return leavesOf(r.effective(), func(path object.Path, _ any) bool {
		_, written := object.At(r.user, path)
		return !written && !r.copiesGlobal(path)
	})
}

func (r *Release) copiesGlobal(path object.Path) bool {
	i := slices.IndexFunc(path, func(step object.Step) bool { return step.Key == "global" })
	if i <= 0 {
		return false
	}
	_, above := object.At(r.effective(), path[i:])
	return above
}

// with returns the user's values with the edits made.
func (r *Release) with(edits []leaf) map[string]any {
	var values any = r.user
	for _, edit := range edits {
		// Helm replaces lists whole, so an edit inside a default list starts from all of it.
		if i := slices.IndexFunc(edit.path, func(step object.Step) bool { return step.Item }); i >= 0 {
			if _, own := object.At(values, edit.path[:i]); !own {
				list, _ := object.At(r.effective(), edit.path[:i])
				values = object.With(values, edit.path[:i], list)
			}
		}
		if edit.unset {
			values = object.Without(values, edit.path)
		} else {
			values = object.With(values, edit.path, edit.value)
		}
	}
	return values.(map[string]any)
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

// tplTexts returns the strings among values that look like templates.
func tplTexts(values any) []string {
	var texts []string
	object.Leaves(values, func(path object.Path, value any) {
		for _, candidate := range []any{value, path.LastKey()} {
			if text, ok := candidate.(string); ok && strings.Contains(text, "{{") {
				texts = append(texts, text)
			}
		}
	})
	return texts
}

// ownTexts returns the chart's default values and files that tpl may run.
func (c *Chart) ownTexts() []string {
	var texts []string
	eachChart(c.helm, func(sub *chart.Chart) {
		texts = append(texts, tplTexts(sub.Values)...)
		for _, file := range sub.Files {
			if text := string(file.Data); strings.Contains(text, "{{") && !strings.HasSuffix(file.Name, ".md") && !strings.HasPrefix(file.Name, "crds/") {
				texts = append(texts, text)
			}
		}
	})
	return texts
}

func (r *Release) mayBeUnstable() bool {
	c := r.chart
	if c.unstable == nil {
		found := slices.ContainsFunc(c.ownTexts(), tmpl.MayBeUnstable)
		eachChart(c.helm, func(sub *chart.Chart) {
			found = found || slices.ContainsFunc(sub.Templates, func(f *chart.File) bool {
				return !strings.HasSuffix(f.Name, "NOTES.txt") && tmpl.MayBeUnstable(string(f.Data))
			})
		})
		c.unstable = &found
	}
	return *c.unstable || slices.ContainsFunc(tplTexts(r.user), tmpl.MayBeUnstable)
}

// rewritten returns the chart with templates that a Pin can hold still.
func (c *Chart) rewritten() *chart.Chart {
	if c.pinned == nil {
		c.pinned = clone(c.helm)
		rewrite(c.pinned, c.Name())
	}
	return c.pinned
}

func rewrite(c *chart.Chart, dir string) {
	templates := make([]*chart.File, len(c.Templates))
	for i, file := range c.Templates {
		templates[i] = &chart.File{Name: file.Name, Data: []byte(tmpl.Rewrite(dir+"/"+file.Name, string(file.Data)))}
	}
	c.Templates = templates
	done := map[*chart.Chart]bool{}
	for _, sub := range subcharts(c) {
		if !done[sub.chart] {
			done[sub.chart] = true
			rewrite(sub.chart, dir+"/charts/"+sub.key)
		}
	}
}

// reads returns what the templates may read, on any branch and with every subchart switched on.
func (r *Release) reads() *tmpl.Reads {
	if r.known == nil {
		texts := tplTexts(r.user)
		id := strings.Join(texts, "\x00")
		if r.chart.reads[id] == nil {
			if len(r.chart.reads) > 16 {
				clear(r.chart.reads)
			}
			r.chart.reads[id] = tmpl.Analyse(outline(r.chart.helm, "", r.chart.Name()), append(texts, r.chart.ownTexts()...))
		}
		r.known = r.chart.reads[id]
	}
	return r.known
}

func outline(c *chart.Chart, key, dir string) tmpl.Chart {
	out := tmpl.Chart{Key: key, Dir: dir, Templates: map[string]string{}}
	for _, file := range c.Templates {
		out.Templates[file.Name] = string(file.Data)
	}
	for _, dependency := range c.Metadata.Dependencies {
		if dependency.Condition != "" {
			out.Switches = append(out.Switches, strings.Split(dependency.Condition, ",")...)
		}
		for _, tag := range dependency.Tags {
			out.Switches = append(out.Switches, "tags."+tag)
		}
	}
	for _, sub := range subcharts(c) {
		out.Subcharts = append(out.Subcharts, outline(sub.chart, sub.key, dir+"/charts/"+sub.key))
	}
	return out
}

// readBy keeps the values that the templates of the given objects may read.
func (r *Release) readBy(keys []object.Key, leaves []leaf) []leaf {
	docs, reads := lab.ByKey(r.plain), r.reads()
	templates := map[string]bool{}
	for _, key := range keys {
		templates[docs[key].From] = true
	}
	return slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool {
		for template := range templates {
			if reads.ReadBy(template, l.path) {
				return false
			}
		}
		return true
	})
}
