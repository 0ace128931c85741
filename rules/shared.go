package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/report"
)

func sharedObject() Rule {
	return Rule{
		ID:      "sync/shared-object",
		Summary: "Two Applications render one object.",
		Doc: "Even equal copies fight over the tracking mark, so one app is always OutOfSync; only CRDs, which carry none, may be shared if they are equal. " +
			"Applications in different folders may belong to different Argo CD installations, so for them it is a warning, and info where they are alike in most of their objects.",
		Remedy:  "Render the object in one app only, or give each its own name.",
		Effects: []report.Effect{report.NeverSyncs, report.RestartLoop},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if !r.Applied() {
					continue
				}
				if other := p.rival(r.Key); other != nil {
					p.shared(r, other)
				} else if r.Foreign {
					p.takenOver(r)
				}
			}
		},
	}
}

// rival returns another app's copy of an object. One Argo CD cannot hold two apps of one name.
func (p *Pass) rival(key object.Key) *plan.Placed {
	for _, other := range p.World.Get(key) {
		if other.Head != nil && other.Release.ID != p.ID && other.Release.Instance != p.Instance {
			if _, isHook := diff.Hook(other.Head.Object); !isHook {
				return other
			}
		}
	}
	return nil
}

func (p *Pass) shared(r *plan.Resource, other *plan.Placed) {
	changes, _ := p.Diff.Between(other.Head.Object, r.Now())
	if r.Key.IsCRD() && len(changes) == 0 {
		return
	}
	f := Finding{Severity: report.Error, Effect: report.NeverSyncs, Resource: r.Key, Tag: other.Release.Name, Explains: object.PathsOf(changes),
		Message:  fmt.Sprintf("app %s also renders %s, so the two overwrite each other and one is always OutOfSync", other.Release.Name, r.Key),
		Evidence: []string{"the copies are equal, but each app writes its own tracking mark"},
		Blame:    []Blame{{Key: r.Key}}, Advice: []string{"Render it in one of the apps only.", "Or give each copy its own name."}}
	if len(changes) > 0 {
		f.Evidence = []string{"the copies differ in " + List(object.PathsOf(changes))}
	}
	witnessed := r.Live != nil && p.Diff.Owner(r.Live) == other.Release.Instance
	if !witnessed && path.Dir(p.Origin.File) != path.Dir(other.Release.Origin.File) {
		f.Severity, f.Evidence = report.Warning, append(f.Evidence, "this assumes that one Argo CD runs both apps; they are defined in different folders")
		common := keep(p.Resources, func(own *plan.Resource) bool {
			return slices.ContainsFunc(p.World.Get(own.Key), func(o *plan.Placed) bool { return o.Release == other.Release })
		})
		if p.Spec.Destination.Cluster() == "in-cluster" && len(common) == len(p.Resources) && len(common) == len(other.Release.Head.Objects) || len(common) > 1 && 2*len(common) > len(p.Resources) {
			f.Severity = report.Info
		}
	}
	p.Report(f)
	inPods := keep(changes, func(c object.Change) bool { return c.Path.Under(podTemplate) })
	if len(inPods) > 0 && rolls(r) && p.SelfHeals() && other.Release.SelfHeals() {
		f.Effect, f.Field = report.RestartLoop, inPods[0].Path
		f.Message = fmt.Sprintf("this app and app %s take turns to write the pod template of %s, and each turn restarts its pods", other.Release.Name, r.Key)
		f.Blame = []Blame{{Key: r.Key}, {Key: r.Key, Field: f.Field}}
		p.Report(f)
	}
}

// takenOver reports a live object that an app from elsewhere tracks.
func (p *Pass) takenOver(r *plan.Resource) {
	// A label alone may be the chart's own, and an app of this repository that lacks the object is giving it up.
	owner := p.Diff.Owner(r.Live)
	if owner == "" || r.Live.Annotation(object.TrackingID) == "" ||
		slices.ContainsFunc(p.World.Releases, func(other *plan.Release) bool { return other.Instance == owner }) {
		return
	}
	p.Report(Finding{Severity: report.Warning, Effect: report.NeverSyncs, Resource: r.Key, Tag: owner, Blame: []Blame{{Key: r.Key}}, Explains: object.PathsOf(r.Pending.Changes),
		Message: fmt.Sprintf("app %s tracks the live %s; while it still renders it, the two apps overwrite each other", owner, r.Key),
		Advice:  []string{"Render it in one of the apps only."}})
}
