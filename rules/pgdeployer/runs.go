package pgdeployer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// runs reports whether the next sync starts one of the app's own Jobs.
func (j job) runs(p *rules.Pass) bool {
	r := p.Get(j.key)
	return r != nil && j.inSync() && len(r.Outcome.Refusals) == 0 &&
		(j.isHook || r.Old() == nil || r.Outcome.Recreated || j.object.Get("spec", "ttlSecondsAfterFinished") != nil)
}

func (d *deployer) willRun(p *rules.Pass, action string) bool {
	return slices.ContainsFunc(d.jobs, func(j job) bool { return j.action == action && j.runs(p) })
}

func (d *deployer) operatorKey() object.Key {
	return object.Key{Group: deployments.Group, Kind: deployments.Kind, Namespace: d.settings.home(), Name: operatorName}
}

func notApplied() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/not-applied",
		Summary: "Changed settings never reach the operator.",
		Doc: "Only the Job reads the ConfigMap. A finished Job that is no hook does not run again, and `install` keeps an existing operator's Deployment and `pgo-config`. " +
			"So the rule fires where the settings change, or the live operator's namespaces or version differ from them, and the sync runs no `update`.",
		Remedy:  "Once the operator is installed, set `DEPLOY_ACTION` to `update`, and make the Job a hook with `BeforeHookCreation` or give it a new name.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			configMap := p.Get(d.configMap)
			refused := slices.ContainsFunc(d.jobs, func(j job) bool { r := p.Get(j.key); return r == nil || len(r.Outcome.Refusals) > 0 })
			if configMap == nil || refused || d.willRun(p, update) {
				return
			}
			changed := d.changedIn(configMap)
			stale, evidence := d.staleOperator(p)
			keys := slices.Concat(changed, slices.DeleteFunc(stale, func(key string) bool { return slices.Contains(changed, key) }))
			f := rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Evidence: evidence, Links: []string{playbooks + "pgo-operator/tasks/main.yml"},
				Advice: []string{"Set DEPLOY_ACTION to update, and make the Job a hook with the delete policy BeforeHookCreation or give it a new name."}}
			switch {
			case len(keys) == 0:
				return
			case !d.willRun(p, install):
				f.Message = fmt.Sprintf("the new %s never reaches the operator: only %s reads the settings, and it does not run again", rules.List(keys), d.key)
			case slices.Contains(changed, "pgo_operator_namespace") || p.Live.Covers(d.operatorKey()) && p.Live.Get(d.operatorKey()) == nil:
				return // There is no operator yet, so install does take effect.
			default:
				f.Message = fmt.Sprintf("the new %s never reaches the operator: install succeeds, but keeps the existing Deployment and pgo-config", rules.List(keys))
				if !p.Live.Covers(d.operatorKey()) {
					f.Evidence = append(f.Evidence, "the cluster's Deployments are not known; this assumes that the operator is installed")
				}
			}
			for _, key := range keys {
				blame := p.Blame(configMap, settingsField.Child(key))
				f.Blame, f.ByChange = append(f.Blame, blame), f.ByChange || blame.Ask == rendered.WhatChanged && slices.Contains(changed, key)
			}
			d.report(p, f, keys...)
		}),
	}
}

// changedIn returns the settings that the sync changes.
func (d *deployer) changedIn(configMap *plan.Resource) []string {
	old, err := readSettings(configMap.Old(), d.job)
	// A snapshot masks the whole text, as it holds a password.
	if err != nil && configMap.Old() != nil && configMap.Base != nil {
		old, err = readSettings(configMap.Base.Object, d.job)
	}
	if err != nil {
		return nil
	}
	removed := slices.DeleteFunc(slices.Clone(old.keys), d.settings.has)
	return slices.DeleteFunc(slices.Concat(d.settings.keys, removed), func(key string) bool {
		return old.raw(key) == d.settings.raw(key)
	})
}

// staleOperator returns the settings that the live operator was not made from, and what shows that.
func (d *deployer) staleOperator(p *rules.Pass) (keys, evidence []string) {
	s := d.settings
	for _, o := range liveOperators(p) {
		if o.account.namespace != s.home() || !s.placed() {
			continue
		}
		if !slices.Equal(slices.Sorted(slices.Values(o.listed)), slices.Sorted(slices.Values(s.listed()))) {
			keys, evidence = append(keys, "namespace"), append(evidence, "the live operator watches "+rules.List(o.listed))
		}
		if tag := s.get("pgo_image_tag"); o.tag != "" && tag != "" && o.tag != tag && s.known("pgo_image_tag") && s.get("pgo_image") == "" {
			keys, evidence = append(keys, "pgo_image_tag"), append(evidence, "the live operator is "+o.tag)
		}
	}
	return keys, evidence
}

func updateFirst() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/update-first",
		Summary: "The deployer's first run in a cluster is `update`.",
		Doc: "`update` makes only one of the five CRDs, so the operator cannot work unless `install` has run before. It needs live state: it is an error where that shows " +
			"the CRDs to be missing, and a warning where it only shows that there is no operator.",
		Remedy:  "Run the deployer with `install` first.",
		Effects: []report.Effect{report.OperatorFails},
		Run: withSettings(func(p *rules.Pass, d *deployer) {
			crd := object.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: "pgclusters." + d.group()}
			if !d.willRun(p, update) || p.Live == nil || p.Live.Get(crd) != nil || len(p.World.Get(crd)) > 0 || len(liveOperators(p)) > 0 ||
				slices.ContainsFunc(p.Live.APIVersions, func(api string) bool { return api == d.group()+"/v1/Pgcluster" }) ||
				slices.ContainsFunc(deployers(p), func(other *deployer) bool { return other.does(install) }) {
				return
			}
			f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Resource: d.key, Field: d.actionField(),
				Message:  fmt.Sprintf("%s runs update where nothing is installed, so the operator lacks four of its five CRDs and makes no database", d.key),
				Evidence: []string{"the cluster has no CRD " + crd.Name}, Links: []string{playbooks + "pgo-operator/tasks/crds.yml"},
				Advice: []string{"Sync once with DEPLOY_ACTION=install."}}
			if !p.Live.Covers(crd) {
				if !p.Live.Covers(d.operatorKey()) || p.Get(d.configMap) != nil && p.Get(d.configMap).Old() != nil {
					return
				}
				f.Severity, f.Evidence = report.Warning, []string{"the cluster has no operator; its CRDs are not known, and are assumed to be missing too"}
			}
			p.Report(f)
		}),
	}
}

// actionField returns the variable that gives the action, or the container where there is none.
func (j job) actionField() object.Path {
	field := j.container.Child("env").Named(0, "DEPLOY_ACTION").Child("value")
	if j.object.At(field) == nil {
		return j.container
	}
	return field
}

func (j job) wave() string {
	return strings.TrimSpace(cmp.Or(j.object.Annotation("argocd.argoproj.io/sync-wave"), j.object.Annotation("helm.sh/hook-weight"), "0"))
}

// startsWith reports whether two hooks run in one phase and wave.
func (j job) startsWith(other job) bool {
	return j.wave() == other.wave() && slices.ContainsFunc([]string{"PreSync", "Sync", "PostSync"}, func(phase string) bool { return j.inPhase(phase) && other.inPhase(phase) })
}

func racingHooks() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/racing-hooks",
		Summary: "The chart's install and upgrade Jobs start together at every sync.",
		Doc: "Argo CD runs both `post-install` and `post-upgrade` as PostSync, and in charts 0.1.0 to 1.4.0 the two Jobs have the same weight and no retry. " +
			"`update` deletes the operator while `install` makes it. It is a race, so it is a warning. Hooks in different waves are not reported.",
		Remedy:  "No value turns a Job off: drop one in a post-render step, or move to operator 2.x.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(p *rules.Pass, d *deployer) {
			for _, second := range d.jobs {
				i := slices.IndexFunc(d.jobs, func(j job) bool { return j.action == install && second.action == update && j.startsWith(second) })
				if r := p.Get(second.key); i >= 0 && r != nil {
					p.Report(rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Resource: second.key, Causes: []rendered.Cause{r.Head.Origin},
						Message: fmt.Sprintf("every sync starts %s and %s together: the operator is deleted and made again, and one Job can fail with 'services \"postgres-operator\" already exists'",
							d.jobs[i].key.Name, second.key.Name),
						Evidence: []string{fmt.Sprintf("both are %s hooks in wave %s; Argo CD does not tell an install from an upgrade", second.phases, second.wave())},
						Advice:   []string{"Drop one of the Jobs in a post-render step, such as a Kustomize patch; the first sync needs install.", "Or move to operator 2.x, which has no deployer."},
						Links:    []string{"https://argo-cd.readthedocs.io/en/stable/user-guide/helm/#helm-hooks"}})
				}
			}
		}),
	}
}

func uninstalls() rules.Rule {
	return rules.Rule{
		ID:      "pg-deployer/uninstall",
		Summary: "The deployer's `uninstall` deletes the databases' claims.",
		Doc: "It deletes the Deployments, Secrets and claims labelled `vendor=crunchydata` in every namespace with the same `pgo_installation_name`, which is `devtest` for every " +
			"release by default. From Argo CD 3.3 the chart's pre-delete hook runs it when the Application is deleted. That is an error where the change deletes the " +
			"Application and Argo CD is known to be 3.3 or later, a warning where one of the two holds, and else info. A Job that runs it in a sync is an error.",
		Remedy:  "Set `preserve_pg_clusters: \"true\"`, which the chart passes through, and a `pgo_installation_name` of its own.",
		Effects: []report.Effect{report.DataLoss},
		Run: func(p *rules.Pass) {
			for _, r := range p.Resources {
				side := r.Head
				if p.Deleted {
					side = r.Base
				}
				if side == nil || !r.Key.Is("batch", "Job") {
					continue
				}
				if j, found := readJob(r.Key, side.Object); found && j.action == uninstall {
					j.checkUninstall(p, side.Origin)
				}
			}
		},
	}
}

func (j job) checkUninstall(p *rules.Pass, origin rendered.Cause) {
	configMap := p.Get(j.configMap)
	if configMap == nil {
		return
	}
	written := configMap.Now()
	if p.Deleted {
		written = configMap.Old()
	}
	s, err := readSettings(written, j)
	if err != nil || s.on("preserve_pg_clusters") || !s.known("preserve_pg_clusters") {
		return
	}
	harm := fmt.Sprintf("%s, which deletes the databases and their claims in every namespace labelled pgo-installation-name=%s", j.key, s.get("pgo_installation_name"))
	f := rules.Finding{Severity: report.Error, Effect: report.DataLoss, Resource: j.key, Causes: []rendered.Cause{origin}, Links: []string{playbooks + "pgo-operator/tasks/cleanup.yml"},
		Message: "the sync runs " + harm, Advice: []string{"First sync with preserve_pg_clusters: \"true\", and give each installation its own pgo_installation_name."}}
	switch argo, err := semver.NewVersion(p.ArgoVersion); {
	case !p.Deleted && j.runs(p):
	case !j.inPhase("PreDelete") || err == nil && argo.LessThan(semver.MustParse("3.3.0-0")):
		return
	case err != nil:
		f.Severity, f.Message = report.Info, "from Argo CD 3.3, deleting the Application runs "+harm
		if f.Evidence = []string{"Argo CD's version is not known"}; p.Deleted {
			f.Severity = report.Warning
		}
	default:
		f.Message, f.Evidence = "deleting the Application runs "+harm, []string{"Argo CD is " + p.ArgoVersion + ", and runs pre-delete hooks from 3.3"}
		if !p.Deleted || !p.Cascades() {
			f.Severity = report.Warning
		}
	}
	f.ByChange = p.Deleted
	p.Report(f)
}
