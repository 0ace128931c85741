package pg

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

func restarts() rules.Rule {
	return rules.Rule{
		ID:      "pg/restart",
		Summary: "The operator restarts PostgreSQL, pgBouncer or the backup repository after this sync.",
		Doc: "The old and the new resource are compared, against live state or else against base, and each changed field is looked up in a table read from the operator's source. " +
			"A field or operator version that the table lacks, and a new image of the operator itself, go under `mayRestart`. What the operator wrote into the live " +
			"resource, a respelt quantity, the settings of a sidecar that is off, and a paused cluster restart nothing.",
		Remedy:  "Nothing, if the restart is intended; merge it when the database can take one.",
		Effects: []report.Effect{report.Rollout},
		Run:     forEach(predict, v1, v2),
	}
}

// trigger is a change with what it restarts.
type trigger struct {
	row
	// set limits it to one instance set.
	set      string
	blame    rules.Blame
	evidence string
}

func (t trigger) reaches(w workload, these parts) bool {
	return these&w.part != 0 && (t.set == "" || t.set == w.set)
}

func predict(p *rules.Pass, c cluster) {
	if c.Old() == nil || c.Outcome.Stored == nil || c.Old().Bool("spec", "pause") || c.Outcome.Stored.Bool("spec", "unmanaged") {
		return
	}
	m, version := modelOf(c.generation), c.version(p)
	triggers := slices.Concat(c.fieldTriggers(p, m), c.secretTriggers(p), c.operatorTriggers(p))
	known := operator.Within(version, m.versions)
	var sure, maybe []report.Workload
	workloads := c.workloads(p)
	for _, w := range workloads {
		for _, t := range triggers {
			if t.reaches(w, t.sure|t.maybe) {
				p.Because(t.blame, w.Workload, known && !w.doubtful && t.reaches(w, t.sure))
			}
		}
		if known && !w.doubtful && slices.ContainsFunc(triggers, func(t trigger) bool { return t.reaches(w, t.sure) }) {
			sure = append(sure, w.Workload)
		} else if slices.ContainsFunc(triggers, func(t trigger) bool { return t.reaches(w, t.sure|t.maybe) }) {
			maybe = append(maybe, w.Workload)
		}
	}
	if len(sure)+len(maybe) == 0 {
		return
	}
	p.Restarts, p.MayRestart = append(p.Restarts, sure...), append(p.MayRestart, maybe...)
	f := rules.Finding{Severity: report.Warning, Effect: report.Rollout, Resource: c.Key, Field: spec(), Message: wordRestarts(sure, maybe), Links: []string{m.link}}
	for _, t := range triggers {
		if !slices.ContainsFunc(workloads, func(w workload) bool { return t.reaches(w, t.sure|t.maybe) }) {
			continue
		}
		if len(f.Blame) == 0 && t.blame.Key == c.Key {
			f.Field = t.blame.Field
		}
		if f.Blame, f.ByChange = append(f.Blame, t.blame), f.ByChange || t.blame.Ask == rendered.WhatChanged; len(f.Evidence) < 4 {
			f.Evidence = append(f.Evidence, t.evidence)
		}
	}
	if !known {
		f.Evidence = append(f.Evidence, "the operator's version is not known to be one whose restarts are modelled, "+m.versions)
	}
	p.Report(f)
}

func wordRestarts(sure, maybe []report.Workload) string {
	names := func(workloads []report.Workload) string {
		var out []string
		for _, w := range workloads {
			out = append(out, w.Name)
		}
		return rules.List(out)
	}
	switch {
	case len(maybe) == 0:
		return "the operator restarts the pods of " + names(sure)
	case len(sure) == 0:
		return "the operator may restart the pods of " + names(maybe)
	}
	return fmt.Sprintf("the operator restarts the pods of %s, and may restart those of %s", names(sure), names(maybe))
}

func (c cluster) fieldTriggers(p *rules.Pass, m model) []trigger {
	var out []trigger
	fromGit := object.PathsOf(slices.Concat(c.Changes, c.Hidden))
	// A default that the operator or its CRD added is no difference to Argo CD, and so none that the sync makes.
	compared := slices.Concat(fromGit, object.PathsOf(c.Pending.Changes), object.PathsOf(c.Pending.Hidden))
	for _, change := range c.specChanges() {
		operators := p.Explained(c.Key, change.Path) && !change.Path.OverlapsAny(fromGit) && len(c.rewritten(change.Path)) > 0
		if operators || !change.Path.OverlapsAny(compared) || c.idle(change) {
			continue
		}
		t := trigger{row: m.lookup(change.Path), blame: p.Blame(c.Resource, change.Path),
			evidence: fmt.Sprintf("%s goes from %s to %s", change.Path, p.ShowLive(c.Resource, change.Path, change.Old), p.Show(c.Key, change.Path, change.New))}
		if names := setNames(c.Outcome.Stored); change.Path.Under(spec("instances")) && change.Path[2].Index < len(names) {
			t.set = names[change.Path[2].Index]
		}
		out = append(out, t)
	}
	return out
}

// specChanges lists the changes of the spec down to single fields and list items. Instance sets are matched by name, and those that come or go are left out.
func (c cluster) specChanges() []object.Change {
	old, now := c.Old().Map("spec"), c.Outcome.Stored.Map("spec")
	out := flatten(spec(), map[string]any(old.With(nil, "instances")), map[string]any(now.With(nil, "instances")))
	for i, name := range setNames(c.Outcome.Stored) {
		if before := slices.Index(setNames(c.Old()), name); before >= 0 {
			set, at := now.Maps("instances")[i], spec("instances").Index(i)
			if set.Str("name") != "" {
				at = spec("instances").Named(i, name)
			}
			out = append(out, flatten(at, map[string]any(old.Maps("instances")[before].With(nil, "name")), map[string]any(set.With(nil, "name")))...)
		}
	}
	return out
}

// flatten goes into a block that comes or goes as a whole, as its fields may have different rows.
func flatten(at object.Path, old, now any) []object.Change {
	var out []object.Change
	for _, change := range object.Changes(old, now) {
		change.Path = at.Join(change.Path)
		was, _ := change.Old.(map[string]any)
		is, _ := change.New.(map[string]any)
		if was == nil && is == nil || change.Path[len(change.Path)-1].Item {
			out = append(out, change)
			continue
		}
		keys := map[string]any{}
		maps.Copy(keys, was)
		maps.Copy(keys, is)
		for _, key := range object.SortedKeys(keys) {
			out = append(out, flatten(change.Path.Child(key), was[key], is[key])...)
		}
	}
	return out
}

// idle reports whether a change means nothing to the operator.
func (c cluster) idle(change object.Change) bool {
	old, now := c.Old().Map("spec"), c.Outcome.Stored.Map("spec")
	top := change.Path[1].Key
	switch {
	case c.isUnset(change.Old) && c.isUnset(change.New), sameAmount(change):
		return true
	case top == "pause" || top == "unmanaged" && !old.Bool(top):
		return !now.Bool(top)
	case top == "patroni" && isPatroniDefault(change):
		return true
	case top == "pmm" || top == "pgBadger":
		if !old.Bool(top, "enabled") && !now.Bool(top, "enabled") {
			return true
		}
	case change.Path.Equal(spec("pgPrimary", "volumeSpec", "size")):
		was, errOld := resource.ParseQuantity(object.Text(change.Old))
		is, errNew := resource.ParseQuantity(object.Text(change.New))
		return errOld == nil && errNew == nil && is.Cmp(was) <= 0
	}
	// The version service's images replace whatever Git says.
	return c.generation == v1 && operator.AsksService(c.Old()) && operator.AsksService(c.Outcome.Stored) && change.Path.UnderAny(servedImages())
}

// isPatroniDefault reports whether a field only gains or loses the value that the operator assumes without it.
// The CRD fills these in as soon as the patroni block has any field.
func isPatroniDefault(change object.Change) bool {
	for key, assumed := range map[string]int64{"leaderLeaseDurationSeconds": 30, "port": 8008, "syncPeriodSeconds": 10} {
		if change.Path.Equal(spec("patroni", key)) {
			return change.Old == nil && object.Equal(change.New, assumed) || change.New == nil && object.Equal(change.Old, assumed)
		}
	}
	return false
}

// isUnset reports whether the operator reads a value as it reads none. Its 1.x types have few pointers, so false and 0 count there.
func (c cluster) isUnset(value any) bool {
	if list, isList := value.([]any); isList {
		return len(list) == 0
	}
	return value == nil || value == "" || c.generation == v1 && (value == false || object.Equal(value, int64(0)))
}

// secretTriggers covers the PMM Secret, whose hash a 2.x operator puts in every instance's pod template.
func (c cluster) secretTriggers(p *rules.Pass) []trigger {
	r := p.Get(object.Key{Kind: "Secret", Namespace: c.Key.Namespace, Name: c.spec.Str("pmm", "secret")})
	if c.generation != v2 || !c.spec.Bool("pmm", "enabled") || r == nil || !r.Applied() || r.Old() == nil {
		return nil
	}
	for _, field := range object.PathsOf(slices.Concat(r.Changes, r.Pending.Changes)) {
		if field.UnderAny([]object.Path{object.Field("data"), object.Field("stringData")}) {
			return []trigger{{row: row{sure: database}, blame: p.Blame(r, field), evidence: fmt.Sprintf("the data of %s changes, and its hash is in the pod template", r.Key)}}
		}
	}
	return nil
}

// operatorTriggers covers a new image of the operator, which may build other pods from the same resource.
func (c cluster) operatorTriggers(p *rules.Pass) []trigger {
	now := c.operator(p)
	if now.Release == nil || now.OldImage == "" || now.OldImage == now.Image {
		return nil
	}
	ask := rendered.WhatSets
	for _, placed := range p.World.Get(now.Key) {
		if placed.Release == now.Release && placed.Base != nil {
			if was, _ := readOperator(placed.Base.Object); was.Image != now.Image {
				ask = rendered.WhatChanged
			}
		}
	}
	return []trigger{{row: row{maybe: all}, evidence: fmt.Sprintf("the operator goes from %s to %s", now.OldImage, now.Image),
		blame: rules.Blame{In: now.Release, Key: now.Key, Field: now.Container.Child("image"), Ask: ask}}}
}
