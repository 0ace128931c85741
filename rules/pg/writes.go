package pg

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

// setTo offers to give a new value to the cause that has the field's name.
func setTo(key string, value any) func([]rendered.Cause) []rules.Fix {
	return func(causes []rendered.Cause) (fixes []rules.Fix) {
		for _, cause := range causes {
			if cause.Path.LastKey() == key {
				fixes = append(fixes, rules.Fix{Summary: fmt.Sprintf("Set %s to %v", cause.Path, value), Edits: []rendered.Edit{{Op: rendered.Set, At: cause, Value: value}}})
			}
		}
		return fixes
	}
}

// lastApplied returns the live object as Argo CD last applied it, or nil.
func (c cluster) lastApplied() object.Object {
	applied, _ := object.FromJSON([]byte(c.Live.Annotation(object.LastApplied)))
	return applied
}

// rewritten returns the differences from live state, under the fields, that a controller brought about.
func (c cluster) rewritten(fields ...object.Path) []object.Change {
	if c.Live == nil {
		return nil
	}
	applied := c.lastApplied()
	return slices.DeleteFunc(slices.Clone(c.Pending.Changes), func(change object.Change) bool {
		if !change.Path.UnderAny(fields) {
			return true
		}
		if writer, written := c.Writer(change.Path); written {
			return writer.ByHand()
		}
		// Without managedFields, what differs from the last sync can only be someone else's.
		return applied == nil || len(plan.Managers(c.Live, change.Path)) > 0 || object.Equal(applied.At(change.Path), c.Live.At(change.Path))
	})
}

func (c cluster) showChanges(p *rules.Pass, changes []object.Change) (evidence []string) {
	for _, change := range changes[:min(len(changes), 3)] {
		evidence = append(evidence, fmt.Sprintf("%s is %s in the cluster, and %s in Git", change.Path, p.ShowLive(c.Resource, change.Path, change.Old), p.Show(c.Key, change.Path, change.New)))
	}
	return evidence
}

// servedImages are the fields that a 1.x operator fills from the version service.
func servedImages() []object.Path {
	return []object.Path{spec("pgPrimary", "image"), spec("pgBouncer", "image"), spec("pgBadger", "image"), spec("backup", "image"), spec("backup", "backrestRepoImage"), spec("pmm", "image")}
}

func versionService() rules.Rule {
	return rules.Rule{
		ID:      "pg/version-service",
		Summary: "A 1.x operator replaces the images of its resource with the version service's.",
		Doc: "Unless `upgradeOptions.apply` is `disabled` or `never`, six image fields are overwritten at creation and on the schedule; pg-db 1.2.0 has `14-recommended` by default. " +
			"It is an error where live state shows the write, info where the live images still match, and else a warning, as the service is not asked. Ignored fields do not count.",
		Remedy:  "Set `versionService.apply` to `disabled`.",
		Effects: []report.Effect{report.NeverSyncs},
		Run: forEach(func(p *rules.Pass, c cluster) {
			fought := slices.DeleteFunc(servedImages(), func(field object.Path) bool { return !p.Fights(c.Resource, field, "registry.invalid/served", "") })
			if !operator.AsksService(c.Now()) || len(fought) == 0 {
				return
			}
			apply := spec("upgradeOptions", "apply")
			f := rules.Finding{Severity: report.Warning, Effect: report.NeverSyncs, Resource: c.Key, Field: apply, Explains: fought, Links: []string{sourceV1 + "percona/controllers/version/version.go"},
				Message:  fmt.Sprintf("whenever the version service names other images, the operator writes them into %s, which is then OutOfSync after every sync", c.Key),
				Evidence: []string{fmt.Sprintf("%s is %s; the operator logs \"ensured version images\"", apply, p.Show(c.Key, apply, c.Now().At(apply)))},
				Advice:   []string{"Set it to disabled (versionService.apply in the chart), and choose the images in Git.", "Or ignore the image fields, with RespectIgnoreDifferences=true."},
				Fixes:    setTo("apply", "disabled")}
			if seen := c.rewritten(fought...); len(seen) > 0 {
				f.Severity, f.Evidence = report.Error, append(f.Evidence, c.showChanges(p, seen)...)
				f.Message = fmt.Sprintf("the operator writes the version service's images into %s, so it is OutOfSync again after every sync, and Git's images never run", c.Key)
			} else if operator.AsksService(c.Live) && !apply.OverlapsAny(object.PathsOf(c.Pending.Changes)) && !slices.ContainsFunc(c.Pending.Changes, func(ch object.Change) bool { return ch.Path.UnderAny(fought) }) {
				f.Severity = report.Info
			}
			p.Report(f)
		}, v1),
	}
}

func typedSave() rules.Rule {
	return rules.Rule{
		ID:      "pg/first-save",
		Summary: "A 1.x operator respells fields when it first saves its resource.",
		Doc: "It saves its typed object once, at creation: a whole-number `cpu` becomes a string, and `pgBouncer.exposePostgresUser: false` is dropped. One sync ends that, and " +
			"nothing restarts. It needs live state. The empty fields and defaults that the same write adds are no drift.",
		Remedy:  "Sync once more.",
		Effects: []report.Effect{report.LiveDrift},
		Run: forEach(func(p *rules.Pass, c cluster) {
			if c.Live == nil {
				return
			}
			applied, dropped := c.lastApplied(), spec("pgBouncer", "exposePostgresUser")
			respelt := slices.DeleteFunc(slices.Clone(c.Pending.Changes), func(change object.Change) bool {
				if change.Path.OverlapsAny(object.PathsOf(c.Changes)) || applied != nil && !object.Equal(applied.At(change.Path), change.New) {
					return true
				}
				wasDropped := change.Path.Equal(dropped) && change.Old == nil && change.New == false
				return !wasDropped && !sameAmount(change)
			})
			if len(respelt) > 0 {
				p.Report(rules.Finding{Severity: report.Warning, Effect: report.LiveDrift, Resource: c.Key, Field: respelt[0].Path, Explains: object.PathsOf(respelt),
					Blame: rules.Blames(c.Key, rendered.WhatSets, object.PathsOf(respelt)...), Evidence: c.showChanges(p, respelt), Links: []string{sourceV1 + "percona/controllers/pgc/pgc.go"},
					Message: fmt.Sprintf("the operator respelt %s when it first saved %s; one sync ends that, and restarts nothing", rules.List(object.PathsOf(respelt)), c.Key),
					Advice:  []string{"Sync once more."}})
			}
		}, v1),
	}
}

func sameAmount(change object.Change) bool {
	return change.Path.Parent().Parent().LastKey() == "resources" && rules.SameQuantity(change.Old, change.New)
}

func hookSecret() rules.Rule {
	return rules.Rule{
		ID:      "pg/hook-secret",
		Summary: "A change reaches only a Secret that pg-db 1.x marks as a hook.",
		Doc: "Charts 0.2 to 1.4 mark the users' Secret and the backup keys' Secret `pre-install`. Argo CD leaves hooks out of its comparison, so the app stays Synced " +
			"and nothing applies the change. The rule is silent where the same change makes another object OutOfSync, as that sync runs the hooks.",
		Remedy:  "Sync the whole app by hand after the merge.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: forEach(func(p *rules.Pass, c cluster) {
			if slices.ContainsFunc(p.Resources, func(r *plan.Resource) bool {
				return r.Leaves() || r.Applied() && (r.Old() == nil || r.Pending.OutOfSync)
			}) {
				return
			}
			for _, suffix := range []string{"-users", "-backrest-repo-config"} {
				r := p.Get(object.Key{Kind: "Secret", Namespace: c.Key.Namespace, Name: c.Key.Name + suffix})
				if r == nil || !r.IsHook || r.Head == nil || p.Base == nil || r.Base != nil && len(r.Changes) == 0 {
					continue
				}
				f := rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Resource: r.Key, ByChange: true, Blame: rules.Blames(r.Key, rendered.WhatChanged, object.PathsOf(r.Changes)...),
					Message: fmt.Sprintf("the change of %s is not applied until something else syncs the app: it is a hook, so the app stays Synced", r.Key),
					Advice:  []string{"Sync the whole app by hand after the merge."}, Links: []string{"https://argo-cd.readthedocs.io/en/stable/user-guide/helm/#helm-hooks"}}
				if r.Base == nil {
					f.Blame = rules.Blames(r.Key, rendered.WhatChanged, nil)
				}
				p.Report(f)
			}
		}, v1),
	}
}

// requests returns the objects of a kind, such as backups, that name the cluster in a field of their spec.
func (c cluster) requests(p *rules.Pass, kind, field string) []object.Object {
	return slices.DeleteFunc(p.Objects(groupV2, kind, c.Key.Namespace), func(o object.Object) bool { return o.Str("spec", field) != c.Key.Name })
}

// waiting returns the backups or restores of the cluster that are yet to run, or running.
func (c cluster) waiting(p *rules.Pass, kind string) []object.Object {
	return slices.DeleteFunc(c.requests(p, kind, "pgCluster"), func(o object.Object) bool {
		if state := p.Live.Get(o.Key()).Str("status", "state"); state == "Succeeded" || state == "Failed" {
			return true
		}
		return !p.Live.Covers(o.Key()) && slices.ContainsFunc(p.World.Get(o.Key()), func(placed *plan.Placed) bool { return placed.Base != nil })
	})
}

func manualBackup() rules.Rule {
	return rules.Rule{
		ID:      "pg/manual-backup",
		Summary: "Backups rewrite `backups.pgbackrest.manual`, which Git also sets.",
		Doc: "The operator copies each backup's repository and options into that block; from 2.4.0 scheduled backups count too. The chart renders `repo1` and `--type=full` there, " +
			"so any incremental or differential schedule, or one on another repository, makes the app OutOfSync each time. Nothing restarts. An ignored block does not count.",
		Remedy:  "Set `backups.pgbackrest.manual: null` (chart 2.6.1 or later; 2.6.0 then fails to render), or ignore the block.",
		Effects: []report.Effect{report.NeverSyncs, report.LiveDrift},
		Run:     forEach(checkManual, v2),
	}
}

func checkManual(p *rules.Pass, c cluster) {
	manual := spec("backups", "pgbackrest", "manual")
	if c.Now().At(manual) == nil || c.spec.Get("backups", "enabled") == false {
		return
	}
	fights := func(repo string, options []any) bool {
		return p.Fights(c.Resource, manual.Child("repoName"), repo, "") || p.Fights(c.Resource, manual.Child("options"), options, "")
	}
	seen := c.rewritten(manual)
	f := rules.Finding{Severity: report.Warning, Effect: report.NeverSyncs, Resource: c.Key, Field: manual, Evidence: c.showChanges(p, seen), Links: []string{sourceV2 + "percona/controller/pgbackup/controller.go"},
		Advice: []string{"Leave the block out: set backups.pgbackrest.manual to null, with chart 2.6.1 or later.", "Or ignore it, with RespectIgnoreDifferences=true."},
		Fixes:  func([]rendered.Cause) []rules.Fix { return []rules.Fix{p.IgnoreFix(c.Key, manual)} }}
	var culprits []string
	for i, repo := range c.spec.Maps("backups", "pgbackrest", "repos") {
		for _, schedule := range [][2]string{{"full", "full"}, {"differential", "diff"}, {"incremental", "incr"}} {
			if repo.Str("schedules", schedule[0]) != "" && !operator.Within(c.version(p), "<2.4.0") && fights(repo.Str("name"), []any{"--type=" + schedule[1]}) {
				culprits = append(culprits, fmt.Sprintf("each scheduled %s backup to %s", schedule[0], repo.Str("name")))
				f.Blame = append(f.Blame, rules.Blame{Key: c.Key, Field: spec("backups", "pgbackrest", "repos").Named(i, repo.Str("name")).Child("schedules", schedule[0])})
			}
		}
	}
	if len(culprits) == 0 {
		f.Effect = report.LiveDrift
		for _, backup := range c.waiting(p, "PerconaPGBackup") {
			if fights(backup.Str("spec", "repoName"), backup.List("spec", "options")) {
				culprits = append(culprits, backup.Key().String())
			}
		}
	}
	if len(culprits) == 0 && len(seen) > 0 {
		culprits = []string{"a backup"}
	}
	if len(culprits) > 0 {
		f.Message = fmt.Sprintf("%s is OutOfSync after %s: the operator writes the backup's repository and options into %s", c.Key, rules.List(culprits), manual)
		f.Blame = append(f.Blame, rules.Blame{Key: c.Key, Field: manual})
		p.Report(f)
	}
}

func majorUpgrade() rules.Rule {
	return rules.Rule{
		ID:      "pg/major-upgrade",
		Summary: "A PerconaPGUpgrade writes fields that Git also sets.",
		Doc: "It sets `pause`, and later `postgresVersion` and three images. A sync, and so self-heal, undoes the pause and then the new version. The rule fires where an upgrade, " +
			"from any app or the cluster, starts from the version that Git has, or where the operator has already paused the live cluster or raised its version.",
		Remedy:  "Turn self-heal off for the upgrade, then put the new version and images in Git.",
		Effects: []report.Effect{report.LiveDrift},
		Run: forEach(func(p *rules.Pass, c cluster) {
			version := spec("postgresVersion")
			fields := []object.Path{version, spec("pause"), spec("image"), spec("proxy", "pgBouncer", "image"), spec("backups", "pgbackrest", "image")}
			now, _ := c.spec.Int("postgresVersion")
			running, _ := c.Live.Int("spec", "postgresVersion")
			upgrades := slices.DeleteFunc(c.requests(p, "PerconaPGUpgrade", "postgresClusterName"), func(o object.Object) bool {
				from, _ := o.Int("spec", "fromPostgresVersion")
				return from != now || slices.ContainsFunc(p.Live.Get(o.Key()).Maps("status", "conditions"), func(c object.Object) bool { return c.Str("reason") == "PGUpgradeFailed" })
			})
			seen := c.rewritten(fields...)
			f := rules.Finding{Severity: report.Warning, Effect: report.LiveDrift, Resource: c.Key, Field: version, Explains: object.PathsOf(seen), Evidence: c.showChanges(p, seen),
				Advice: []string{"Turn self-heal off until the upgrade has finished, then put the new postgresVersion and the three images in Git before the next sync."},
				Links:  []string{sourceV2 + "percona/controller/pgupgrade/controller.go"}}
			undoer := "the next sync"
			if p.SelfHeals() {
				undoer = "self-heal"
			}
			switch {
			case running > now && len(c.rewritten(version)) > 0:
				f.Message = fmt.Sprintf("the operator has upgraded %s to PostgreSQL %d, and %s puts %d and its images back over the upgraded data", c.Key, running, undoer, now)
			case len(upgrades) > 0 && p.Fights(c.Resource, version, now+1, ""):
				f.Message = fmt.Sprintf("%s pauses %s and then writes the new version and images into it; %s undoes what Git also sets", upgrades[0].Key(), c.Key, undoer)
			case c.Live.Bool("spec", "pause") && len(c.rewritten(spec("pause"))) > 0:
				f.Field, f.Message = spec("pause"), fmt.Sprintf("the operator has paused %s, as it does for a major upgrade, and %s starts it again", c.Key, undoer)
			default:
				return
			}
			p.Report(f)
		}, v2),
	}
}

func restoreBlock() rules.Rule {
	return rules.Rule{
		ID:      "pg/restore-block",
		Summary: "A PerconaPGRestore rewrites `backups.pgbackrest.restore`, which Git also sets.",
		Doc:     "A restore writes its switch, repository and options into that block. That is drift only where Git renders the block, and a restore is waiting or has written it.",
		Remedy:  "Leave the block out of Git.",
		Effects: []report.Effect{report.LiveDrift},
		Run: forEach(func(p *rules.Pass, c cluster) {
			restore := spec("backups", "pgbackrest", "restore")
			seen := c.rewritten(restore)
			fights := slices.ContainsFunc(c.waiting(p, "PerconaPGRestore"), func(o object.Object) bool {
				return p.Fights(c.Resource, restore.Child("enabled"), true, "") || p.Fights(c.Resource, restore.Child("enabled"), false, "") ||
					p.Fights(c.Resource, restore.Child("repoName"), o.Str("spec", "repoName"), "")
			})
			if c.Now().At(restore) != nil && (fights || len(seen) > 0) {
				p.Report(rules.Finding{Severity: report.Warning, Effect: report.LiveDrift, Resource: c.Key, Field: restore, Evidence: c.showChanges(p, seen),
					Message: fmt.Sprintf("a restore writes %s of %s, which makes it OutOfSync; a sync undoes that, even while the restore runs", restore, c.Key),
					Advice:  []string{"Leave the block out of Git, and restore with a PerconaPGRestore alone."}, Links: []string{sourceV2 + "percona/controller/pgrestore/controller.go"}})
			}
		}, v2),
	}
}
