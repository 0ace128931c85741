package rules

import (
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
)

// Reason is a field whose change restarts a workload, or may. A finding sums these up; a picture draws each.
type Reason struct {
	Rule     string
	Blame    Blame
	Workload report.Workload
	Sure     bool
}

// Because records that a field's change restarts a workload, or with sure unset that it may.
func (p *Pass) Because(blame Blame, workload report.Workload, sure bool) {
	p.Reasons = append(p.Reasons, Reason{p.rule, blame, workload, sure})
}

// Looping returns the workloads that a restart loop rolls. Where its rule does not name them, they are the
// finding's own resource, or perhaps those that an operator has made for it.
func (p *Pass) Looping(f Finding) (rolls, mayRoll []report.Workload) {
	if len(f.Rolls) > 0 {
		return f.Rolls, nil
	}
	if f.Resource.GroupKind().Rolls() {
		o := p.Live.Get(f.Resource)
		if r := p.Get(f.Resource); r != nil && (o == nil || r.Foreign) {
			o = r.Now()
		}
		return []report.Workload{running(f.Resource, o)}, nil
	}
	if r := p.Get(f.Resource); r != nil && r.Live != nil && !r.Foreign {
		for _, o := range p.Live.Descendants(f.Resource) {
			if o.Key().GroupKind().Rolls() {
				mayRoll = append(mayRoll, running(o.Key(), o))
			}
		}
	}
	return nil, mayRoll
}

func running(key object.Key, o object.Object) report.Workload {
	pods := number(o.Map("spec"), "replicas", 1)
	if key.Kind == "DaemonSet" {
		pods = number(o.Map("status"), "desiredNumberScheduled", 0)
	}
	return report.Workload{Kind: key.Kind, Name: key.Name, Namespace: key.Namespace, Pods: int(pods)}
}

// Timeline is the history of a live workload that keeps rolling.
type Timeline struct {
	Key      object.Key
	Workload report.Workload
	// Finding is an index into the pass's findings.
	Finding int
	// Revisions are the latest ones, oldest first, and Fields those that differ between them.
	Revisions []Revision
	Fields    []object.Path
}

// Revision is a pod template that a workload has had. Template holds it under spec.template.
type Revision struct {
	Number   int64
	Name     string
	Created  time.Time
	Template object.Object
}

// maxRevisions is one more than a workload keeps of old ones by default.
const maxRevisions = 11

func (h history) timeline(finding int) Timeline {
	key := h.workload.Key()
	t := Timeline{Key: key, Workload: running(key, h.workload), Finding: finding, Fields: slices.Clone(h.fields)}
	shown := h.revisions[:min(len(h.revisions), maxRevisions)]
	for i, rev := range shown {
		t.Revisions = slices.Insert(t.Revisions, 0, Revision{rev.number, rev.name, rev.made, rev.template})
		if i == 0 {
			continue
		}
		for _, field := range object.PathsOf(templateChanges(rev.template, shown[i-1].template)) {
			if !slices.ContainsFunc(t.Fields, field.Equal) {
				t.Fields = append(t.Fields, field)
			}
		}
	}
	return t
}
