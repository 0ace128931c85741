package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
)

// Fights reports whether Argo CD would find the object OutOfSync once another writer has put value in the field.
// It is false where the render leaves the field alone, or an ignore rule covers it. manager may be empty.
func (p *Pass) Fights(r *plan.Resource, field object.Path, value any, manager string) bool {
	if !r.Applied() || r.Outcome.Stored == nil {
		return false
	}
	if slices.ContainsFunc(p.Diff.IgnoreRules(r.Target), func(m diff.IgnoreMatch) bool {
		return m.Matches && len(m.Managers) > 0 && (manager == "" || slices.Contains(m.Managers, manager))
	}) {
		return false
	}
	written := object.Object(object.With(map[string]any(r.Outcome.Stored), field, value).(map[string]any))
	if p.Diff.ComparesServerSide() {
		// Beside the annotation, the write would pass for a webhook's, which that diff repeats.
		written = written.With(nil, "metadata", "annotations", object.LastApplied)
	}
	return field.OverlapsAny(object.PathsOf(p.Diff.Compare(r.Target, written).Changes))
}

// Objects returns every object of a kind in a namespace ("" for all) once the repository is synced: those
// that any app renders, and the live ones that none renders or removes.
func (p *Pass) Objects(group, kind, namespace string) []object.Object {
	var out []object.Object
	for _, placed := range p.World.KindIn(group, kind, namespace) {
		if placed.Head != nil {
			out = append(out, placed.Head.Object)
		}
	}
	for _, o := range p.Live.List(object.GroupKind{Group: group, Kind: kind}, namespace) {
		if len(p.World.Get(o.Key())) == 0 && p.Get(o.Key()) == nil {
			out = append(out, o)
		}
	}
	return out
}

// fight reports a field that another writer is sure to take.
func (p *Pass) fight(r *plan.Resource, f Finding, fields ...object.Path) {
	f.Effect, f.Resource, f.Field, f.Explains = report.NeverSyncs, r.Key, fields[0], fields
	f.Blame = append(Blames(r.Key, rendered.WhatSets, fields...), f.Blame...)
	misses, mends := p.ignoreMisses(r, fields)
	f.Evidence = append(f.Evidence, misses...)
	f.Advice = []string{fmt.Sprintf("Leave %s out of the render.", fields[0].LastKey()), "Or ignore the field, with RespectIgnoreDifferences=true."}
	f.Fixes = func(causes []rendered.Cause) []Fix {
		own := keep(causes, func(c rendered.Cause) bool { return c.Role == rendered.Manifest && c.Path.Equal(fields[0]) })
		if len(own) == 1 && len(fields) == 1 && fields[0].LastKey() != "replicas" {
			mends = append(mends, Fix{fmt.Sprintf("Leave %s out", fields[0]), []rendered.Edit{{Op: rendered.Remove, At: own[0]}}})
		}
		return append(mends, p.IgnoreFix(r.Key, fields...))
	}
	p.Report(f)
}

var replicas = object.Field("spec", "replicas")

func autoscaler() Rule {
	return Rule{
		ID:      "sync/autoscaler",
		Summary: "Git sets the replicas of a workload that an autoscaler also sets.",
		Doc: "A HorizontalPodAutoscaler or KEDA ScaledObject, from any app or the cluster, targets an object whose render has `replicas`. The two undo each other, and the " +
			"number of pods swings. That is certain where the number lies outside the autoscaler's range, and likely otherwise. " +
			"An ignore rule that syncs do not respect makes it info.",
		Remedy:  "Leave `replicas` out, or ignore it and set `RespectIgnoreDifferences=true`.",
		Effects: []report.Effect{report.NeverSyncs, report.IgnoredValue},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				if count, set := r.Now().Int("spec", "replicas"); set && r.Applied() {
					p.autoscaled(r, count)
				}
			}
		},
	}
}

func (p *Pass) autoscaled(r *plan.Resource, count int64) {
	scalers := slices.Concat(p.Objects("keda.sh", "ScaledObject", r.Key.Namespace), p.Objects("autoscaling", "HorizontalPodAutoscaler", r.Key.Namespace))
	for _, scaler := range scalers {
		target, spec := scaler.Map("spec", "scaleTargetRef"), scaler.Map("spec")
		if kind := target.Str("kind"); target.Str("name") != r.Key.Name || kind != r.Key.Kind && (kind != "" || r.Key.Kind != "Deployment") {
			continue
		}
		least, most := number(spec, "minReplicas", 1), number(spec, "maxReplicas", count)
		if scaler.Kind() == "ScaledObject" {
			least, most = number(spec, "minReplicaCount", 0), number(spec, "maxReplicaCount", 100)
		} else if count == 0 {
			continue // An autoscaler leaves a workload at zero alone.
		}
		if least == count && most == count {
			continue
		} else if !p.Fights(r, replicas, count+1, "kube-controller-manager") {
			p.scaledBack(r, scaler, count)
			return
		}
		f := Finding{Severity: report.Warning, Message: fmt.Sprintf("%s is OutOfSync whenever %s scales it, and each sync scales it back", r.Key, scaler.Key()),
			Evidence: []string{fmt.Sprintf("Git sets replicas to %d, and the autoscaler keeps them from %d to %d", count, least, most)}}
		if count < least || count > most {
			f.Severity, f.Message = report.Error, fmt.Sprintf("%s and Argo CD undo each other's replicas of %s after every sync", scaler.Key(), r.Key)
		}
		if own := p.Get(scaler.Key()); own != nil {
			f.Blame = Blames(own.Key, rendered.WhatSets, object.Field("spec", "scaleTargetRef", "kind"))
		}
		p.fight(r, f, replicas)
		return
	}
}

// scaledBack reports replicas that an ignore rule hides, and that a sync still applies.
func (p *Pass) scaledBack(r *plan.Resource, scaler object.Object, count int64) {
	if r.Outcome.Stored == nil || p.SyncOption(nil, "RespectIgnoreDifferences=true") {
		return
	}
	p.Report(Finding{Severity: report.Info, Effect: report.IgnoredValue, Resource: r.Key, Field: replicas,
		Message: fmt.Sprintf("an ignore rule hides that %s scales %s, but every sync still sets its replicas back to %d", scaler.Key(), r.Key, count),
		Advice:  []string{"Leave replicas out of the render.", "Or add RespectIgnoreDifferences=true to the sync options."}})
}

func number(o object.Object, key string, fallback int64) int64 {
	if n, ok := o.Int(key); ok {
		return n
	}
	return fallback
}

// quiet reports whether the cluster holds this render and Argo CD finds it Synced.
func quiet(r *plan.Resource) bool {
	return r.Live != nil && !r.Pending.OutOfSync && r.Pending.Err == nil
}

func aggregatedRole() Rule {
	return Rule{
		ID:      "sync/aggregated-role",
		Summary: "An aggregated ClusterRole also sets its rules.",
		Doc:     "The control plane fills the rules of a ClusterRole that has an aggregationRule, so rendering any, even `[]`, is undone after every sync. `ignoreAggregatedRoles` in argocd-cm hides it.",
		Remedy:  "Leave `rules` out.",
		Effects: []report.Effect{report.NeverSyncs},
		Run: func(p *Pass) {
			field := object.Field("rules")
			filled := []any{map[string]any{"apiGroups": []any{"aggregated.invalid"}, "resources": []any{"any"}, "verbs": []any{"get"}}}
			for _, r := range p.Of("rbac.authorization.k8s.io", "ClusterRole") {
				if r.Now()["aggregationRule"] != nil && r.Now()["rules"] != nil && !quiet(r) && p.Fights(r, field, filled, "clusterrole-aggregation-controller") {
					p.fight(r, Finding{Severity: report.Error, Evidence: []string{"it has both aggregationRule and rules"},
						Message: fmt.Sprintf("the control plane replaces the rules of %s after every sync, so it stays OutOfSync", r.Key)}, field)
				}
			}
		},
	}
}

func injectedCA() Rule {
	return Rule{
		ID:      "sync/injected-ca",
		Summary: "A caBundle is rendered where an injector writes its own.",
		Doc:     "The object asks cert-manager or OpenShift to inject a CA, and also renders a placeholder. Each sync puts the placeholder back, which breaks the webhook until the injector has run again.",
		Remedy:  "Leave `caBundle` out.",
		Effects: []report.Effect{report.NeverSyncs},
		Run: func(p *Pass) {
			for _, r := range p.Resources {
				asks := keep(object.SortedKeys(r.Now().Map("metadata", "annotations")), func(name string) bool {
					return strings.HasPrefix(name, "cert-manager.io/inject-") || strings.HasSuffix(name, "openshift.io/inject-cabundle")
				})
				if len(asks) == 0 || quiet(r) {
					continue
				}
				fields := keep(caBundles(r.Now()), func(field object.Path) bool {
					return !p.Explained(r.Key, field) && p.Fights(r, field, "aW5qZWN0ZWQ=", "")
				})
				if len(fields) > 0 {
					p.fight(r, Finding{Severity: report.Error, Evidence: []string{"it has the annotation " + asks[0] + ", and renders a caBundle of its own"},
						Message: fmt.Sprintf("an injector replaces the caBundle of %s after every sync, so it stays OutOfSync", r.Key)}, fields...)
				}
			}
		},
	}
}

func caBundles(o object.Object) []object.Path {
	fields := []object.Path{object.Field("spec", "caBundle"), object.Field("spec", "conversion", "webhook", "clientConfig", "caBundle")}
	for i, webhook := range o.Maps("webhooks") {
		fields = append(fields, object.Field("webhooks").Named(i, webhook.Str("name")).Child("clientConfig", "caBundle"))
	}
	return keep(fields, func(field object.Path) bool { return o.At(field) != nil })
}

func vanishingJob() Rule {
	return Rule{
		ID:      "sync/vanishing-job",
		Summary: "A Job that is no hook deletes itself.",
		Doc:     "With `ttlSecondsAfterFinished` the Job vanishes once it is done, so the app is OutOfSync, and self-heal runs the Job again each time.",
		Remedy:  "Make the Job a hook, or take `ttlSecondsAfterFinished` out.",
		Effects: []report.Effect{report.NeverSyncs},
		Run: func(p *Pass) {
			for _, r := range p.Of("batch", "Job") {
				if seconds, set := r.Now().Int("spec", "ttlSecondsAfterFinished"); set && r.Applied() {
					p.Report(Finding{Severity: report.Warning, Effect: report.NeverSyncs, Resource: r.Key, Field: object.Field("spec", "ttlSecondsAfterFinished"),
						Message: fmt.Sprintf("%s is deleted %d s after it finishes, which makes the app OutOfSync; each sync then runs it again", r.Key, seconds),
						Advice:  []string{"Make it a hook (argocd.argoproj.io/hook: Sync).", "Or take ttlSecondsAfterFinished out."}})
				}
			}
		},
	}
}
