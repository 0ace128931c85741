package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

const (
	// minRounds is how many rollouts of one pattern make a loop. A rollback or two is none.
	minRounds = 3
	// minUnwitnessed is how many it takes where Git may have brought each about, as with a release that is tried again and again.
	minUnwitnessed = 6
	// slowest is the longest round that counts; certificates that are renewed every few weeks are no loop.
	slowest = 48 * time.Hour
)

// revision is a pod template that a workload has had.
type revision struct {
	number   int64
	name     string
	template object.Object
	made     time.Time
	// usedOnce is set for a ReplicaSet that lists no earlier numbers. A ControllerRevision does not tell.
	usedOnce bool
}

// history is how a workload has been rolling.
type history struct {
	workload  object.Object
	revisions []revision
	// rounds counts the latest rollouts that changed only fields, from since to last.
	rounds      int64
	fields      []object.Path
	since, last time.Time
	// revisited is set where the workload goes back and forth between the same templates.
	revisited bool
}

func churn() Rule {
	return Rule{
		ID:      "live/churn",
		Summary: "A workload is already restarting again and again.",
		Doc: "ControllerRevisions and ReplicaSets show it, also for workloads that an operator makes. Revision numbers far above the count of revisions mean that two " +
			"templates take turns. A run of revisions that differ in the same fields is a loop where Git did not bring them about: the fields are unstable in the render, a " +
			"controller writes them, or the owner has had fewer changes than that. Ordinary releases, a few rollbacks, restarts by hand or by Reloader and rounds of more than two days are not, and a loop that has stopped is info.",
		Remedy:  "Find the writer that the finding names, and make Git and it agree.",
		Effects: []report.Effect{report.RestartLoop},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if r.Live == nil || r.Foreign || r.Head == nil {
					continue
				}
				family := append(p.Live.Descendants(r.Key), r.Live)
				for _, workload := range keep(family, func(o object.Object) bool { return o.Key().GroupKind().Rolls() }) {
					if h := readHistory(workload, family); h.rounds >= minRounds {
						p.churning(r, h)
					}
				}
			}
		},
	}
}

func timeOf(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text)
	return at
}

// lastWrite returns when anyone last wrote the object.
func lastWrite(o object.Object) time.Time {
	latest := timeOf(o.Str("metadata", "creationTimestamp"))
	for _, entry := range o.Maps("metadata", "managedFields") {
		if at := timeOf(entry.Str("time")); at.After(latest) {
			latest = at
		}
	}
	return latest
}

func readHistory(workload object.Object, family []object.Object) history {
	h := history{workload: workload}
	for _, o := range family {
		rev := revision{name: o.Name(), made: timeOf(o.Str("metadata", "creationTimestamp"))}
		if o.Kind() == "ControllerRevision" {
			rev.number, _ = o.Int("revision")
			rev.template = o.Map("data").With(nil, "spec", "template", "$patch")
		} else if o.Kind() == "ReplicaSet" {
			rev.number, _ = strconv.ParseInt(o.Annotation("deployment.kubernetes.io/revision"), 10, 64)
			rev.template = o.With(nil, "spec", "template", "metadata", "labels", "pod-template-hash")
			rev.usedOnce = o.Annotation("deployment.kubernetes.io/revision-history") == ""
		}
		if rev.number > 0 && slices.Contains(o.Owners(), workload.Key()) {
			h.revisions = append(h.revisions, rev)
		}
	}
	slices.SortFunc(h.revisions, func(a, b revision) int { return cmp.Compare(b.number, a.number) })
	if len(h.revisions) < 2 {
		return h
	}
	newest := h.revisions[0]
	h.fields, h.last = object.PathsOf(templateChanges(h.revisions[1].template, newest.template)), newest.made
	if len(h.fields) == 0 {
		return h
	}
	// A template that comes back keeps its object and gets a new number, which leaves a gap below the ones that take turns.
	complete := int64(len(h.revisions)) <= number(workload.Map("spec"), "revisionHistoryLimit", 10)
	for turns := 2; turns <= min(3, len(h.revisions)) && !newest.usedOnce; turns++ {
		below := int64(0)
		if turns < len(h.revisions) {
			below = h.revisions[turns].number
		} else if !complete {
			break
		}
		if reuses := newest.number - below - int64(turns); reuses >= minRounds && newest.number-h.revisions[turns-1].number < int64(turns) {
			h.rounds, h.revisited, h.last = newest.number-below-1, true, lastWrite(workload)
			h.since = slices.MinFunc(h.revisions[:turns], func(a, b revision) int { return a.made.Compare(b.made) }).made
			return h
		}
	}
	for i := 1; i < len(h.revisions); i++ {
		step := object.PathsOf(templateChanges(h.revisions[i].template, h.revisions[i-1].template))
		if len(step) == 0 || slices.ContainsFunc(step, func(field object.Path) bool { return !field.OverlapsAny(h.fields) }) {
			break
		}
		h.rounds, h.since = newest.number-h.revisions[i].number, h.revisions[i].made
	}
	return h
}

func (h history) round() time.Duration { return h.last.Sub(h.since) / time.Duration(h.rounds) }

// writers returns who owns the flipping fields now, and who else writes the workload.
func (h history) writers() (owners []plan.Manager, names []string) {
	for _, field := range h.fields {
		owners = append(owners, plan.Managers(h.workload, field)...)
	}
	listed := owners
	if h.revisited {
		listed = append(slices.Clone(owners), plan.Managers(h.workload, podTemplate)...)
	}
	for _, m := range listed {
		if m.Subresource == "" && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	return owners, names
}

// unprompted says why the rollouts were not ordinary releases, or returns "".
func (h history) unprompted(r *plan.Resource) string {
	owners, names := h.writers()
	generation, counted := r.Live.Int("metadata", "generation")
	own := h.workload.Key() == r.Key
	outruns := !own && counted && h.rounds-(generation-1) >= minRounds && !slices.ContainsFunc(owners, plan.Manager.ByHand)
	contested := own && slices.ContainsFunc(names, func(name string) bool { return isController(plan.Manager{Name: name}) })
	switch {
	case h.revisited && (outruns || contested || h.rounds >= minUnwitnessed):
		return fmt.Sprintf("it is at revision %d with only %d templates, so the same ones take turns", h.revisions[0].number, len(h.revisions))
	case own && !slices.ContainsFunc(h.fields, func(field object.Path) bool { return !field.OverlapsAny(r.UnstableFields()) }):
		return "those fields differ at each render"
	case own && slices.ContainsFunc(h.fields, func(field object.Path) bool { return field.LastKey() == "image" }):
		return "" // An image updater makes releases.
	case slices.ContainsFunc(h.fields, func(field object.Path) bool { return strings.Contains(strings.ToLower(field.String()), "stakater") }):
		return "" // Reloader passes on changes of a ConfigMap or Secret, which may well come from Git.
	case own && h.rounds > minRounds && len(owners) > 0 && !slices.ContainsFunc(owners, func(m plan.Manager) bool { return !isController(m) }):
		return "a controller writes those fields, and not Git"
	case outruns:
		return fmt.Sprintf("its owner %s is only at generation %d, which is too few changes to explain them", r.Key, generation)
	}
	return ""
}

func (p *Pass) churning(r *plan.Resource, h history) {
	key := h.workload.Key()
	evidence := []string{fmt.Sprintf("the live %s has rolled %d times, about every %s, up to revision %d; only %s changed",
		key, h.rounds, max(h.round().Round(time.Second), time.Second), h.revisions[0].number, List(h.fields))}
	if _, names := h.writers(); len(names) > 0 {
		evidence[0] += "; written by " + List(names)
	}
	// A loop that another rule has explained only gains its witness.
	if i := slices.IndexFunc(p.Findings, func(f Finding) bool {
		return f.Effect == report.RestartLoop && f.rule != p.rule && (f.Resource == r.Key || f.Resource == key)
	}); i >= 0 {
		p.Findings[i].Evidence = append(slices.Clone(p.Findings[i].Evidence), evidence...)
		p.Timelines = append(p.Timelines, h.timeline(i))
		return
	}
	why := h.unprompted(r)
	if why == "" || h.round() > slowest {
		return
	}
	f := Finding{Severity: report.Warning, Effect: report.RestartLoop, Resource: key, Field: h.fields[0], Evidence: append(evidence, why), Blame: h.blames(r),
		Message: fmt.Sprintf("%s keeps restarting with no change in Git, because of %s", key, List(h.fields)),
		Advice:  []string{"Look in the log of the writer for why it changes the field, and make Git and it agree."}}
	if h.revisited && r.Key == key && !slices.ContainsFunc(plan.Managers(h.workload, podTemplate), isController) {
		f.Advice = []string{"The other writer is no longer in managedFields. Look there again while the app is OutOfSync, or in the audit log, and make Git and it agree."}
	}
	if idle := p.observedAt().Sub(h.last); idle > max(slowest, 10*h.round()) {
		f.Severity, f.Message = report.Info, fmt.Sprintf("%s kept restarting because of %s, until %s", key, List(h.fields), h.last.Format(time.DateOnly))
	}
	p.Timelines = append(p.Timelines, h.timeline(len(p.Findings)))
	p.Report(f)
}

// blames returns the fields of the render behind the flipping ones: the same fields, or in an owner, those with their values.
func (h history) blames(r *plan.Resource) []Blame {
	if h.workload.Key() == r.Key {
		return Blames(r.Key, rendered.WhatSets, keep(h.fields, func(field object.Path) bool { return r.Now().At(field) != nil })...)
	}
	var flips []any
	for _, field := range h.fields {
		flips = append(flips, field.LastKey(), h.revisions[0].template.At(field), h.revisions[1].template.At(field))
	}
	text, blames := object.Text(flips), []Blame{}
	object.Leaves(r.Now().Map("spec"), func(path object.Path, value any) {
		if s, ok := value.(string); ok && len(blames) < 8 && (len(s) > 3 && strings.Contains(text, strconv.Quote(s)) ||
			slices.ContainsFunc(h.fields, func(field object.Path) bool {
				return field.LastKey() == path.LastKey() && strings.ContainsAny(field.LastKey(), "./-")
			})) {
			blames = append(blames, Blame{Key: r.Key, Field: object.Field("spec").Join(path)})
		}
	})
	return blames
}

// observedAt is the latest write in live state, which stands in for the present so that a snapshot always gives one report.
func (p *Pass) observedAt() time.Time {
	return plan.Shared(p.World, "latest write", func() (latest time.Time) {
		for _, o := range p.Live.All() {
			if at := lastWrite(o); at.After(latest) {
				latest = at
			}
		}
		return latest
	})
}
