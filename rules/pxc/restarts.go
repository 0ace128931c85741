package pxc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

func restarts() rules.Rule {
	return rules.Rule{
		ID:      "pxc/restarts",
		Summary: "The operator restarts the database or its proxy.",
		Doc: "A component restarts when a field of its pod template changes, and, through hashes in pod annotations, when its `configuration` or the data of its " +
			"environment Secret or of the TLS or Vault Secrets does. A changed field whose effect is not known goes under `mayRestart`. " +
			"`updateStrategy: OnDelete` and a paused database restart nothing.",
		Remedy:  "Merge it when the database can take a rolling restart.",
		Effects: []report.Effect{report.Rollout},
		Run: func(p *rules.Pass) {
			for _, db := range databases(p) {
				if db.old != nil && db.rolls() && !db.old.Bool("pause") {
					db.predict()
				}
			}
		},
	}
}

// reason is one change that bears on a component.
type reason struct {
	outcome outcome
	what    string
	blame   rules.Blame
	// loops is set for data that is new at each render, which pxc/generated-secret reports.
	loops bool
}

func (db database) specReasons(component string) []reason {
	r := db.p.Get(db.key)
	if r == nil {
		return nil
	}
	var out []reason
	for _, change := range object.Changes(map[string]any(db.old), map[string]any(db.spec)) {
		if effect := db.effect(change, component); effect != stays && r.Outcome.Stored != nil {
			field := object.Field("spec").Join(change.Path)
			out = append(out, reason{outcome: effect, what: field.String(), blame: db.p.Blame(r, field)})
		}
	}
	return out
}

// content returns only the data of a Secret or ConfigMap as the server holds it, which is all that the operator reads.
func content(o object.Object) map[string]any {
	return map[string]any{"data": o.Get("data"), "binaryData": o.Get("binaryData")}
}

// dataReason says whether the sync changes the data of a Secret or ConfigMap of this app.
func (db database) dataReason(key object.Key, effect outcome) []reason {
	r := db.p.Get(key)
	if r == nil || !r.Applied() || r.Outcome.Stored == nil || r.Old() == nil && !r.Covered && db.p.Base == nil ||
		len(object.Changes(content(r.Old()), content(r.Outcome.Stored))) == 0 {
		return nil
	}
	found := reason{outcome: effect, what: "the data of " + key.String(), blame: rules.Blame{Key: key, Ask: rendered.WhatChanged}}
	if i := slices.IndexFunc(r.Changes, func(c object.Change) bool { return !c.Path.Under(object.Field("metadata")) }); i >= 0 {
		found.blame.Field = r.Changes[i].Path
	} else if regenerated, _ := db.p.Regenerated(r); len(regenerated) > 0 {
		found.loops = true
	} else if r.Base != nil || db.p.Base == nil {
		found.blame.Ask = rendered.WhatSets
	}
	if r.Old() == nil && !r.Covered {
		found.outcome = mayRestart // Git may only be taking over one that exists.
	}
	return []reason{found}
}

func (db database) reasons(component string) []reason {
	out := db.specReasons(component)
	for _, in := range db.inputs() {
		if !slices.Contains(in.components, component) {
			continue
		}
		out = append(out, db.dataReason(in.key, restart)...)
		// The other hashes stay in the pod template when their Secret goes.
		if r := db.p.Get(in.key); r != nil && in.annotation == configurationHash && db.p.Removes(r) {
			out = append(out, reason{outcome: mayRestart, what: in.key.String()})
		}
	}
	// Which pods a new password restarts depends on the user and on the version of MySQL.
	return append(out, db.dataReason(db.users(), mayRestart)...)
}

// workload returns a component's StatefulSet as head has it.
func (db database) workload(component string) report.Workload {
	size, _ := db.spec.Int(component, "size")
	return report.Workload{Kind: "StatefulSet", Name: db.setName(component), Namespace: db.key.Namespace, Pods: int(size)}
}

func (db database) predict() {
	f := rules.Finding{Severity: report.Warning, Effect: report.Rollout, Resource: db.key, ByChange: true, Links: []string{source("upgrade.go")},
		Advice: []string{"Merge it when the database can take a rolling restart; connections to each pod are dropped in turn."}}
	var sets []string
	for _, component := range components(db.old, components(db.spec, pxc, haproxy, proxysql)...) {
		workload := db.workload(component)
		oldSize, _ := db.old.Int(component, "size")
		workload.Pods = min(workload.Pods, int(oldSize))
		if component == pxc {
			workload.Note = "writes move to another member"
		}
		worst, unknown, sure := stays, []string{}, []string{}
		for _, r := range db.reasons(component) {
			if r.blame.Key.Kind != "" && !r.loops {
				db.p.Because(r.blame, workload, r.outcome == restart)
			}
			if worst = max(worst, r.outcome); r.outcome == mayRestart {
				unknown = append(unknown, r.what)
			} else if !r.loops {
				sure, f.Blame = append(sure, r.what), append(f.Blame, r.blame)
			}
		}
		switch worst {
		case restart:
			db.p.Restarts = append(db.p.Restarts, workload)
		case mayRestart:
			db.p.MayRestart = append(db.p.MayRestart, workload)
			db.p.Skip("whether %s restarts: the effect of a change to %s is not known", workload.Name, rules.List(unknown))
		}
		if len(sure) > 0 {
			sets = append(sets, fmt.Sprintf("%s (%d)", workload.Name, workload.Pods))
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s restarts for %s", workload.Name, rules.List(sure)))
		}
		if len(sure) > 0 && component == pxc {
			f.Evidence = append(f.Evidence, db.logLine()...)
		}
	}
	if len(sets) == 0 {
		return
	}
	if f.Blame[0].Key == db.key {
		f.Field = f.Blame[0].Field
	}
	f.Message = "the operator restarts, one by one, the pods of " + strings.Join(sets, " and ")
	f.Evidence = append(f.Evidence, "this is by design, as read in operator 1.19.0")
	db.p.Report(f)
}
