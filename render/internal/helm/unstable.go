package helm

import (
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/render/internal/lab"
	"github.com/driftlens/driftlens/render/internal/tmpl"
)

// Unstable lists the fields that differ between renders, each with the call behind it, and gives each such
// object as another render has it.
func (r *Release) Unstable() (map[object.Key][]rendered.Unstable, map[object.Key]object.Object) {
	fields := map[object.Key][]rendered.Unstable{}
	record := func(outcome lab.Outcome, site tmpl.Site, kind rendered.Instability) {
		for key, moves := range outcome.Moves {
			for _, move := range moves {
				path := lab.AsData(key, move.Path)
				if slices.ContainsFunc(fields[key], func(u rendered.Unstable) bool { return path.Under(u.Field) }) {
					continue
				}
				u := rendered.Unstable{Field: path, Kind: kind, Func: site.Func, Lookup: r.pin != nil && r.pin.LookedUp}
				if site.Template != "" {
					u.Site = r.chart.Template(site.Template, site.Line)
				}
				fields[key] = append(fields[key], u)
			}
		}
	}
	if r.pin == nil {
		record(r.noise, tmpl.Site{}, rendered.Random)
		return fields, r.noise.Docs
	}
	vary := func(years bool) func([]tmpl.Site) lab.Outcome {
		return func(sites []tmpl.Site) lab.Outcome {
			r.budget.Tick()
			docs, err := r.again(&tmpl.Pin{Years: years, Vary: func(s tmpl.Site) bool { return slices.Contains(sites, s) }})
			if err != nil {
				return lab.Outcome{Failed: true}
			}
			return lab.Compare(r.plain, docs)
		}
	}
	sites := r.pin.Called
	if len(sites) == 0 {
		return nil, nil
	}
	// That output is unstable must not depend on the budget; only naming the call does.
	all := vary(false)(sites)
	if all.Any() {
		bounded := func(group []tmpl.Site) lab.Outcome {
			if len(group) == len(sites) || !r.budget.Take() {
				return all
			}
			return vary(false)(group)
		}
		lab.Bisect(r.budget, sites, bounded, lab.Outcome.Any, func(site tmpl.Site, outcome lab.Outcome) { record(outcome, site, site.Kind()) })
		record(all, tmpl.Site{}, rendered.Random)
	}
	if clocks := slices.DeleteFunc(slices.Clone(sites), func(s tmpl.Site) bool { return s.Kind() != rendered.Clock }); len(clocks) > 0 {
		record(vary(true)(clocks), clocks[0], rendered.Calendar)
	}
	return fields, all.Docs
}

// cure is a set of values that makes fields stable.
type cure struct {
	edits []leaf
	// removes is set where the object goes away with them.
	removes bool
}

// rank is lower for a better cure.
func (c cure) rank() int {
	on, isSwitch := c.edits[0].value.(bool)
	switch {
	case !isSwitch && !c.removes:
		return 0
	case !isSwitch:
		return 1
	case !c.removes || on:
		return 2
	}
	return 3
}

// WhatSteadies names the values that, once set or switched, stop each field from differing between renders.
// Where none does, it names the values that go into the field.
func (r *Release) WhatSteadies(queries []rendered.Query) [][]rendered.Cause {
	defer r.focusOn(queries)()
	cures := make([][]cure, len(queries))
	if r.pin != nil {
		candidates := r.cureCandidates(queries)
		for _, candidate := range candidates {
			r.tryCure([]leaf{candidate}, queries, cures)
		}
		// A checksum over several Secrets needs the cure of each.
		if joint := jointCure(cures); len(joint) > 1 {
			r.tryCure(joint, queries, cures)
		}
		// A certificate and its key only work together.
		for _, group := range siblings(candidates) {
			if slices.ContainsFunc(cures, func(c []cure) bool { return len(c) == 0 }) {
				r.tryCure(group, queries, cures)
			}
		}
	}
	out := make([][]rendered.Cause, len(queries))
	var rest []rendered.Query
	for i, found := range cures {
		if out[i] = r.cureCauses(found); len(out[i]) == 0 {
			rest = append(rest, queries[i])
		}
	}
	fallback := r.WhatSets(rest)
	for i := range out {
		if len(out[i]) == 0 {
			out[i], fallback = fallback[0], fallback[1:]
		}
	}
	return out
}

// jointCure returns the best cure of each field that has one, if some field has none.
func jointCure(cures [][]cure) []leaf {
	if !slices.ContainsFunc(cures, func(c []cure) bool { return len(c) == 0 }) {
		return nil
	}
	var edits []leaf
	for _, found := range cures {
		if len(found) > 0 {
			best := slices.MinFunc(found, func(a, b cure) int { return a.rank() - b.rank() })
			edits = append(edits, without(best.edits, edits)...)
		}
	}
	return edits
}

// cureCandidates returns the edits worth trying: empty and unset values filled in, switches flipped, and the
// user's own unstable templates replaced. Values written near an unstable call, or named like the field, come first.
func (r *Release) cureCandidates(queries []rendered.Query) []leaf {
	var keys []object.Key
	var hints strings.Builder
	for _, q := range queries {
		keys = append(keys, q.Key)
		hints.WriteString(q.Field.String() + " existingSecret secretName ")
	}
	for _, site := range r.pin.Called {
		for line := max(site.Line-8, 1); line <= site.Line+1; line++ {
			hints.WriteString(r.chart.Template(site.Template, line).Text)
		}
	}
	near := strings.ToLower(hints.String())
	var edits []leaf
	for _, l := range r.readBy(keys, slices.Concat(r.userLeaves(), r.defaultLeaves(), r.unsetLeaves())) {
		text, _ := l.value.(string)
		on, isSwitch := l.value.(bool)
		switch {
		case isSwitch:
			edits = append(edits, leaf{path: l.path, value: !on})
		case l.value == nil || l.value == "" || tmpl.MayBeUnstable(text):
			edits = append(edits, leaf{path: l.path, value: "zqsteadyvalue0123456789abcdefghi"})
		}
	}
	rank := func(l leaf) int {
		key := strings.ToLower(l.path.LastKey())
		if strings.Contains(near, key) || strings.Contains(key, "secret") || strings.Contains(key, "password") || strings.Contains(key, "cert") {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(edits, func(a, b leaf) int { return rank(a) - rank(b) })
	return edits[:min(len(edits), maxCureCandidates)]
}

const maxCureCandidates = 48

// siblings groups the strings that share a parent, and lastly all strings.
func siblings(candidates []leaf) [][]leaf {
	groups := map[string][]leaf{}
	var all []leaf
	for _, l := range candidates {
		if _, isText := l.value.(string); isText {
			groups[l.path.Parent().String()], all = append(groups[l.path.Parent().String()], l), append(all, l)
		}
	}
	var out [][]leaf
	for _, parent := range object.SortedKeys(groups) {
		if len(groups[parent]) > 1 {
			out = append(out, groups[parent])
		}
	}
	if len(groups) > 1 && len(all) <= 8 {
		out = append(out, all)
	}
	return out
}

func (r *Release) tryCure(edits []leaf, queries []rendered.Query, cures [][]cure) {
	outcome := r.try(edits...)
	var hit []int
	for i, q := range queries {
		if outcome.Hit(q) != lab.Miss && (len(edits) == 1 || len(cures[i]) == 0) {
			hit = append(hit, i)
		}
	}
	if len(hit) == 0 {
		return
	}
	varied, ok := r.experiment(edits, func(tmpl.Site) bool { return true })
	if !ok {
		return
	}
	other := lab.Compare(r.plain, varied)
	for _, i := range hit {
		q := queries[i]
		one, two := outcome.Docs[q.Key], other.Docs[q.Key]
		left := lab.Outcome{Moves: map[object.Key][]object.Change{q.Key: object.Moves(one, two)}}
		if left.Hit(q) == lab.Miss {
			cures[i] = append(cures[i], cure{edits, one == nil})
		}
	}
}

// cureCauses prefers values to fill in over switches, and leaves out switches that only turn the object off
// where there is any other way.
func (r *Release) cureCauses(found []cure) []rendered.Cause {
	slices.SortStableFunc(found, func(a, b cure) int { return a.rank() - b.rank() })
	var out []rendered.Cause
	for _, c := range found {
		if c.rank() == 3 && len(out) > 0 {
			break
		}
		for _, edit := range c.edits {
			cause, value := r.Cause(edit.path), ""
			if on, isSwitch := edit.value.(bool); isSwitch {
				value = strconv.FormatBool(on)
			}
			cause.Cure = &value
			out = append(out, cause)
		}
	}
	return out
}
