package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

// drift is what one writer has changed in a live object.
type drift struct {
	writer plan.Manager
	// admission is set where the field is still Argo CD's own, so that only a webhook can have changed it.
	admission bool
	changes   []object.Change
}

func (d drift) recurs() bool { return d.admission || d.writer.Name != "" && !d.writer.ByHand() }

// drifts returns the differences from live state that someone other than Argo CD brought about, by writer.
func (p *Pass) drifts(r *plan.Resource) []drift {
	if !r.Applied() || r.Live == nil || !r.Pending.OutOfSync {
		return nil
	}
	var sinceApplied []object.Path
	applied := p.lastApplied(r)
	if applied != nil {
		sinceApplied = object.PathsOf(p.Diff.Compare(applied, r.Live).Changes)
	}
	var out []drift
	for _, change := range r.Pending.Changes {
		if p.Explained(r.Key, change.Path) || change.Path.OverlapsAny(object.PathsOf(r.Settled.Changes)) || change.Path.LastKey() == object.TrackingID {
			continue
		}
		d := drift{}
		writer, written := r.Writer(change.Path)
		owners := plan.Managers(r.Live, change.Path)
		// A field that Argo CD still shares, or that Git never had, was not taken from it.
		taken := applied == nil && !slices.ContainsFunc(owners, isArgo) || p.unchanged(r, change)
		switch {
		case written && change.Old != nil && (change.Path.OverlapsAny(sinceApplied) || taken && p.everApplied(r)):
			d.writer = writer
		case change.Old != nil && appliedByHand(r, owners):
			d.writer = owners[0]
		case p.rewritten(r, change):
			d.admission = true
		case !change.Path.OverlapsAny(sinceApplied) || change.Reordered:
			continue
		case change.Old != nil && len(owners) > 0:
			d.admission = true
		}
		if d.admission && p.Diff.ComparesServerSide() {
			continue // That diff goes through the webhook too.
		}
		i := slices.IndexFunc(out, func(o drift) bool { return o.writer.Name == d.writer.Name && o.admission == d.admission })
		if i < 0 {
			i, out = len(out), append(out, d)
		}
		out[i].changes = append(out[i].changes, change)
	}
	return out
}

func isArgo(m plan.Manager) bool { return plan.IsArgo(m.Name) }

func isController(m plan.Manager) bool { return !isArgo(m) && !m.ByHand() }

// lastApplied returns what the last client-side apply sent, or nil. A server-side apply leaves the annotation stale.
func (p *Pass) lastApplied(r *plan.Resource) object.Object {
	if p.SyncOption(r.Target, "ServerSideApply=true") {
		return nil
	}
	applied, _ := object.FromJSON([]byte(r.Live.Annotation(object.LastApplied)))
	return applied
}

// appliedByHand reports whether a field's owner ran kubectl apply after Argo CD's last sync, which makes the last-applied annotation theirs.
func appliedByHand(r *plan.Resource, owners []plan.Manager) bool {
	appliers := plan.Managers(r.Live, object.Field("metadata", "annotations", object.LastApplied))
	return len(owners) > 0 && owners[0].ByHand() && slices.Contains(appliers, owners[0]) && slices.ContainsFunc(plan.Managers(r.Live, nil), isArgo)
}

// rewritten reports whether a webhook made the live value out of the rendered one, and so will again at the next sync.
func (p *Pass) rewritten(r *plan.Resource, change object.Change) bool {
	if _, written := r.Writer(change.Path); written || change.Old == nil || change.New == nil || change.Reordered || len(plan.Managers(r.Live, change.Path)) == 0 {
		return false
	}
	if applied := p.lastApplied(r); applied != nil {
		return object.Equal(applied.At(change.Path), change.New)
	}
	// With no record of what was sent, only an image that has gained a registry or a digest tells a webhook from a pending change.
	live, sent := object.Text(change.Old), object.Text(change.New)
	return change.Path.LastKey() == "image" && !change.Path.OverlapsAny(object.PathsOf(r.Changes)) && (strings.HasSuffix(live, "/"+sent) || strings.HasPrefix(live, sent+"@"))
}

// everApplied reports whether the live object has been synced, so that its other managers came after that.
func (p *Pass) everApplied(r *plan.Resource) bool {
	return slices.ContainsFunc(plan.Managers(r.Live, nil), isArgo) || r.Live.Annotation(object.LastApplied) != "" ||
		slices.ContainsFunc(r.Live.Maps("metadata", "managedFields"), func(e object.Object) bool { return e.Str("operation") == "Apply" })
}

// unchanged reports whether the field is rendered, and the same on a base.
func (p *Pass) unchanged(r *plan.Resource, change object.Change) bool {
	return change.New != nil && r.Base != nil && !change.Path.OverlapsAny(object.PathsOf(r.Changes))
}

func (p *Pass) driftFinding(r *plan.Resource, d drift) Finding {
	fields := object.PathsOf(d.changes)
	f := Finding{Severity: report.Warning, Resource: r.Key, Field: fields[0], Explains: fields, Blame: Blames(r.Key, rendered.WhatSets, fields...)}
	for _, change := range d.changes[:min(len(d.changes), 5)] {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s is %s in the cluster, and %s in Git", change.Path, p.ShowLive(r, change.Path, change.Old), p.Show(r.Key, change.Path, change.New)))
	}
	if d.writer.Name != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("managedFields names %s as the writer%s", d.writer.Name, strings.TrimSuffix(", at "+d.writer.Time, ", at ")))
	}
	return f
}

func liveDrift() Rule {
	return Rule{
		ID:      "live/drift",
		Summary: "Someone changed a live object by hand.",
		Doc: "A field that Git sets has another value in the cluster, and managedFields or the last-applied annotation shows that Argo CD did not write it. " +
			"Labels, variables and annotations that were only added do not count, as Argo CD does not count them.",
		Remedy:  "Put the change in Git if it should stay; one sync undoes it.",
		Effects: []report.Effect{report.LiveDrift},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				for _, d := range keep(p.drifts(r), func(d drift) bool { return !d.recurs() }) {
					f := p.driftFinding(r, d)
					undo := "the next sync undoes that"
					if p.SelfHeals() {
						undo = "self-heal undoes that"
					}
					f.Effect, f.Tag = report.LiveDrift, d.writer.Name
					f.Message = fmt.Sprintf("%s changed %s of %s in the cluster; %s", cmp.Or(d.writer.Name, "someone"), List(f.Explains), r.Key, undo)
					f.Advice = []string{"Put the change in Git if it should stay, or sync to undo it."}
					p.Report(f)
				}
			}
		},
	}
}

func controllerWrites() Rule {
	return Rule{
		ID:      "live/controller",
		Summary: "A controller or webhook rewrites a field that Git also sets.",
		Doc: "managedFields names a writer that is no person's tool, or the field differs from what Argo CD applied although Argo CD still owns it, which " +
			"only a mutating webhook does. Each sync is undone again; in a pod template, each turn restarts the pods. It is a warning, as the writer may have acted only once.",
		Remedy:  "Write in Git what the controller writes, leave the field out, or ignore it and set `RespectIgnoreDifferences=true`.",
		Effects: []report.Effect{report.NeverSyncs, report.RestartLoop},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				for _, d := range keep(p.drifts(r), drift.recurs) {
					p.reportController(r, d)
				}
			}
		},
	}
}

func (p *Pass) reportController(r *plan.Resource, d drift) {
	who := cmp.Or(d.writer.Name, "a mutating webhook")
	f := p.driftFinding(r, d)
	f.Effect, f.Message = report.NeverSyncs, fmt.Sprintf("%s rewrites %s of %s, so it is OutOfSync again after every sync", who, List(f.Explains), r.Key)
	f.Advice = []string{"Write in Git what " + who + " writes, or leave the field out.", "Or ignore the field, with RespectIgnoreDifferences=true."}
	if d.admission {
		why := "Argo CD still owns the field, yet it is not what Argo CD applied"
		if p.lastApplied(r) == nil {
			why = "Argo CD still owns the field; this assumes that it has applied the image that Git names"
		}
		f.Evidence = append(f.Evidence, why)
		f.Advice = []string{"Write in Git what the webhook writes, or have it change only Pods.",
			"Or set ServerSideDiff=true in the Application's compare options, which takes webhooks into account."}
	}
	misses, mends := p.ignoreMisses(r, f.Explains)
	f.Evidence = append(f.Evidence, misses...)
	f.Fixes = func(causes []rendered.Cause) []Fix {
		fixes := slices.Concat(mends, respell(d.changes, causes))
		if d.admission {
			// Ignoring an image would hold back every release.
			return append(fixes, p.serverSideDiffFix())
		}
		return append(fixes, p.IgnoreFix(r.Key, f.Explains...))
	}
	p.Report(f)
	// A webhook gives the same template each time, so only a controller's writes roll the pods.
	if inPods := keep(d.changes, func(c object.Change) bool { return c.Path.Under(podTemplate) }); len(inPods) > 0 && rolls(r) && !d.admission {
		loop := p.driftFinding(r, drift{writer: d.writer, changes: inPods})
		loop.Effect, loop.Advice, loop.Fixes = report.RestartLoop, f.Advice, f.Fixes
		loop.Message = fmt.Sprintf("%s and Argo CD take turns to write the pod template of %s, and each turn restarts its pods", who, r.Key)
		p.Report(loop)
	}
}

// respell writes a quantity as its controller does, where the two are the same amount.
func respell(changes []object.Change, causes []rendered.Cause) []Fix {
	if len(changes) != 1 || len(causes) != 1 || !SameQuantity(changes[0].Old, changes[0].New) {
		return nil
	}
	return []Fix{{"Write the amount as the controller does", []rendered.Edit{{Op: rendered.Set, At: causes[0], Value: changes[0].Old}}}}
}

// SameQuantity reports whether two values are one amount, such as 0.5G and 500M.
func SameQuantity(a, b any) bool {
	x, errX := resource.ParseQuantity(object.Text(a))
	y, errY := resource.ParseQuantity(object.Text(b))
	return errX == nil && errY == nil && x.Cmp(y) == 0
}

func extraObject() Rule {
	return Rule{
		ID:      "live/extra",
		Summary: "Argo CD counts a live object as the app's, although it never applied it.",
		Doc: "An operator or a person has put the app's tracking label on an object that has no owner. Argo CD shows it as needing pruning. " +
			"That is info, unless automated pruning would delete it.",
		Remedy:  "Track by annotation, or give the object the sync option `Prune=false`.",
		Effects: []report.Effect{report.LiveDrift, report.DataLoss},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if !r.Leaves() || r.Base != nil || r.Live == nil || p.everApplied(r) || p.knownLost(r.Key) {
					continue
				}
				f := Finding{Severity: report.Info, Effect: report.LiveDrift, Resource: r.Key, Causes: []rendered.Cause{},
					Message: fmt.Sprintf("%s carries the app's tracking mark, but Git does not have it and Argo CD never applied it", r.Key),
					Advice:  []string{"Track by annotation (application.resourceTrackingMethod), or annotate the object with argocd.argoproj.io/sync-options: Prune=false."}}
				if p.Prunes(r) {
					f.Severity, f.Message = report.Warning, f.Message+"; automated pruning will delete it"
					if r.Key.IsSecret() || r.Key.Is("", claimKind) {
						f.Effect = report.DataLoss
					}
				}
				p.Report(f)
			}
		},
	}
}
