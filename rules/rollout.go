package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

func templateChanges(before, after object.Object) []object.Change {
	only := func(o object.Object) object.Object {
		return object.Object{}.With(o.At(podTemplate), "spec", "template")
	}
	return object.Changes(only(before), only(after))
}

var databaseImage = regexp.MustCompile(`mongo|postgres|mysql|mariadb|percona-(server|xtradb)|redis|valkey|couch|cassandra|scylla|elasticsearch|opensearch|etcd|kafka|zookeeper|rabbitmq|clickhouse|cockroach|influxdb|neo4j|mssql`)

// isDatabase reports whether a workload keeps state in claims of its own, or runs a database's image.
func isDatabase(o object.Object) bool {
	return len(o.List("spec", "volumeClaimTemplates")) > 0 || slices.ContainsFunc(o.Maps("spec", "template", "spec", "containers"), func(c object.Object) bool {
		name, _, _ := strings.Cut(path.Base(c.Str("image")), ":")
		return databaseImage.MatchString(name) && !slices.ContainsFunc([]string{"operator", "exporter", "-ui", "express", "proxy"}, func(word string) bool { return strings.Contains(name, word) })
	})
}

func rollout() Rule {
	return Rule{
		ID:      "sync/rollout",
		Summary: "The sync restarts a workload's pods.",
		Doc: "The stored pod template changes, against live state or else against base; a change that an ignore rule only hides counts too. With `Force=true`, a workload " +
			"that would be refused is deleted and made anew, so all its pods stop at once. Replicas, a respelt quantity and the `OnDelete` strategy restart nothing. " +
			"It is info, or a warning for a database: a workload with claim templates or a database's image.",
		Remedy:  "Nothing, if the restart is intended.",
		Effects: []report.Effect{report.Rollout},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if r.Applied() && r.Key.GroupKind().Rolls() && r.Before != nil && r.Outcome.Stored != nil {
					p.rollout(r)
				}
			}
		},
	}
}

func (p *Pass) rollout(r *plan.Resource) {
	seen := object.PathsOf(slices.Concat(r.Pending.Changes, r.Pending.Hidden, r.Changes, r.Hidden))
	// A default that only our Kubernetes libraries add is no change to an older server.
	changes := keep(templateChanges(r.Before, r.Outcome.Stored), func(c object.Change) bool {
		return (c.Old != nil || c.Path.OverlapsAny(seen)) && !p.rewritten(r, c)
	})
	pods := podsRestarted(r)
	if r.Outcome.Recreated {
		changes = slices.Concat(r.Pending.Changes, changes)
	} else if len(changes) == 0 || !rolls(r) || pods == 0 && r.Key.Kind != "DaemonSet" {
		return
	}
	workload := report.Workload{Kind: r.Key.Kind, Name: r.Key.Name, Namespace: r.Key.Namespace, Pods: pods}
	if r.Outcome.Recreated {
		workload.Note = "deleted and made anew, so all pods stop at once"
	}
	p.Restarts = append(p.Restarts, workload)
	changes = keep(changes, func(c object.Change) bool { return !p.loops(r, c.Path) })
	if len(changes) == 0 && !r.Outcome.Recreated {
		return // The restart loop is reported by itself.
	}
	f := Finding{Severity: report.Info, Effect: report.Rollout, Resource: r.Key, Field: podTemplate, Blame: []Blame{},
		Message: fmt.Sprintf("the sync restarts the pods of %s", r.Key)}
	for i, change := range changes {
		blame := p.Blame(r, change.Path)
		p.Because(blame, workload, true)
		f.Blame, f.ByChange = append(f.Blame, blame), f.ByChange || blame.Ask == rendered.WhatChanged
		if i < 4 {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s goes from %s to %s", change.Path, p.ShowLive(r, change.Path, change.Old), p.Show(r.Key, change.Path, change.New)))
		}
	}
	if len(changes) > 0 {
		f.Field = changes[0].Path
	}
	if r.Outcome.Recreated {
		f.Message = fmt.Sprintf("Force=true deletes %s and makes it anew, so all its pods stop at once", r.Key)
	}
	if isDatabase(r.Now()) || r.Outcome.Recreated {
		f.Severity = report.Warning
	}
	p.Report(f)
}

// loops reports whether a field restarts the pods again and again, and not through this change.
func (p *Pass) loops(r *plan.Resource, field object.Path) bool {
	return field.OverlapsAny(r.UnstableFields()) || !field.OverlapsAny(object.PathsOf(r.Changes)) && slices.ContainsFunc(p.Findings, func(f Finding) bool {
		return f.Effect == report.RestartLoop && f.Severity != report.Info && f.Resource == r.Key && field.OverlapsAny(f.Explains)
	})
}

// podsRestarted counts the pods that are there before the sync and still after it.
func podsRestarted(r *plan.Resource) int {
	if r.Key.Kind == "DaemonSet" {
		return int(number(r.Before.Map("status"), "desiredNumberScheduled", 0))
	}
	after := r.Outcome.Stored.Map("spec")
	count := min(number(r.Before.Map("spec"), "replicas", 1), number(after, "replicas", 1))
	return int(max(count-number(after.Map("updateStrategy", "rollingUpdate"), "partition", 0), 0))
}
