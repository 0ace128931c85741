// Package pgdeployer holds what is known of the Job that installs Percona's PostgreSQL operator 0.x and 1.x.
// Argo CD tracks none of what that Job makes, so Synced says nothing about the operator.
package pgdeployer

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/diff"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	apiGroup = "pg.percona.com"
	// oldGroup is that of operator 0.1.0.
	oldGroup     = "crunchydata.com"
	operatorName = "postgres-operator"

	install, update, uninstall = "install", "update", "uninstall"

	thread    = "https://forums.percona.com/t/postgresql-operator-pods-fail-to-come-up/19614"
	source    = "https://github.com/percona/percona-postgresql-operator/blob/v1.4.0/"
	playbooks = source + "installers/ansible/roles/"
)

// Rules returns the deployer's rules.
func Rules() []rules.Rule {
	return []rules.Rule{
		unbound(), missingRights(), operatorRights(), unwatched(), discardedValue(),
		invalidSetting(), repeatedSetting(), missingSetting(), undefinedStorage(), doubledSuffix(), fsGroup(),
		notApplied(), updateFirst(), racingHooks(), uninstalls(),
	}
}

// job is one run of the playbook.
type job struct {
	key    object.Key
	object object.Object
	action string
	// container is the path of the container that runs it.
	container object.Path
	phases    string
	isHook    bool
	// version is nil where the tag is none.
	version   *semver.Version
	account   account
	configMap object.Key
}

// readJob returns the run that a Job stands for, and false for a Job that is no deployer.
func readJob(key object.Key, o object.Object) (job, bool) {
	pod := o.Map("spec", "template", "spec")
	for i, container := range pod.Maps("containers") {
		tag, found := strings.CutSuffix(imageTag(container), "-pgo-deployer")
		if !found {
			continue
		}
		j := job{key: key, object: o, action: cmp.Or(variable(container, "DEPLOY_ACTION"), install), account: accountOf(key.Namespace, pod),
			container: object.Field("spec", "template", "spec", "containers").Named(i, container.Str("name"))}
		j.version, _ = semver.StrictNewVersion(tag)
		j.phases, j.isHook = diff.Hook(o)
		for _, mount := range container.Maps("volumeMounts") {
			for _, volume := range pod.Maps("volumes") {
				if at := path.Clean(mount.Str("mountPath")); (at == "/conf" || at == "/conf/"+settingsFile) && volume.Str("name") == mount.Str("name") && volume.Get("configMap", "items") == nil {
					j.configMap = object.Key{Kind: "ConfigMap", Namespace: key.Namespace, Name: volume.Str("configMap", "name")}
				}
			}
		}
		return j, true
	}
	return job{}, false
}

func imageTag(container object.Object) string {
	_, tag := operator.SplitImage(container.Str("image"))
	return tag
}

func variable(container object.Object, name string) (value string) {
	for _, v := range container.Maps("env") {
		if v.Str("name") == name {
			value = v.Str("value")
		}
	}
	return value
}

// before reports whether the deployer is known to be older than a version.
func (j job) before(version string) bool {
	return j.version != nil && j.version.LessThan(semver.MustParse(version))
}

// inSync reports whether the Job is applied or run by a sync that goes well.
func (j job) inSync() bool {
	return !j.isHook || slices.ContainsFunc([]string{"PreSync", "Sync", "PostSync"}, j.inPhase)
}

func (j job) inPhase(phase string) bool {
	return slices.Contains(strings.FieldsFunc(j.phases, func(r rune) bool { return r == ',' || r == ' ' }), phase)
}

// deployer is the Jobs of one app that install or update an operator from one ConfigMap; it embeds the first.
type deployer struct {
	job
	jobs    []job
	release *plan.Release
	// settings is nil where no app renders them, or they cannot be read.
	settings *settings
	// settingsIn is the app that renders them.
	settingsIn *plan.Release
	unreadable error
}

// deployers returns those of every app on the cluster.
func deployers(p *rules.Pass) []*deployer {
	return plan.Shared(p.World, "pg deployers", func() []*deployer { return findDeployers(p) })
}

func findDeployers(p *rules.Pass) []*deployer {
	var all []*deployer
	for _, placed := range p.World.Kind("batch", "Job") {
		if placed.Head == nil {
			continue
		}
		j, found := readJob(placed.Key, placed.Head.Object)
		if !found || !j.inSync() || j.action != install && j.action != update {
			continue
		}
		i := slices.IndexFunc(all, func(d *deployer) bool {
			return d.release == placed.Release && d.configMap == j.configMap && d.account == j.account
		})
		if i < 0 {
			i, all = len(all), append(all, &deployer{job: j, release: placed.Release})
			all[i].load(p)
		}
		all[i].jobs = append(all[i].jobs, j)
	}
	return all
}

func (d *deployer) load(p *rules.Pass) {
	for _, placed := range p.World.Get(d.configMap) {
		if placed.Head != nil && (d.settingsIn == nil || placed.Release == d.release) {
			d.settingsIn = placed.Release
			d.settings, d.unreadable = readSettings(placed.Head.Object, d.job)
		}
	}
}

func (d *deployer) does(action string) bool {
	return slices.ContainsFunc(d.jobs, func(j job) bool { return j.action == action })
}

// blame asks for the lines or values behind settings.
func (d *deployer) blame(keys ...string) []rules.Blame {
	out := make([]rules.Blame, len(keys))
	for i, key := range keys {
		out[i] = rules.Blame{In: d.settingsIn, Key: d.configMap, Field: settingsField.Child(key)}
	}
	return out
}

// report adds a finding about settings, of which the first is its field.
func (d *deployer) report(p *rules.Pass, f rules.Finding, keys ...string) {
	f.Resource, f.Field = d.configMap, settingsField.Child(keys[0])
	if f.Blame == nil && f.Causes == nil {
		f.Blame = d.blame(keys...)
	}
	p.Report(f)
}

// forEach makes a rule's Run of a function of one deployer of the app being checked.
func forEach(check func(*rules.Pass, *deployer)) func(*rules.Pass) {
	return func(p *rules.Pass) {
		if !slices.ContainsFunc(p.Of("batch", "Job"), func(r *plan.Resource) bool { _, found := readJob(r.Key, r.Now()); return found }) {
			return
		}
		for _, d := range deployers(p) {
			if d.release.ID == p.ID {
				check(p, d)
			}
		}
	}
}

// withSettings is forEach for the deployers whose settings are known.
func withSettings(check func(*rules.Pass, *deployer)) func(*rules.Pass) {
	return forEach(func(p *rules.Pass, d *deployer) {
		if d.settings != nil {
			check(p, d)
		}
	})
}
