package pxc

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const configurationHash = "percona.com/configuration-hash"

// input is a Secret or ConfigMap whose hash the operator keeps in an annotation of some components' pods.
type input struct {
	key        object.Key
	annotation string
	// since is the first crVersion that has the annotation.
	since      string
	components []string
	isTLS      bool
}

// secret returns the Secret that a field of the spec names, or the one with the default suffix.
func (db database) secret(suffix string, field ...string) object.Key {
	return object.Key{Kind: "Secret", Namespace: db.key.Namespace, Name: cmp.Or(db.spec.Str(field...), db.key.Name+suffix)}
}

func (db database) users() object.Key { return db.secret("-secrets", "secretsName") }

func (db database) inputs() []input {
	// HAProxy passes TLS through, and has none of these three.
	readers := components(db.spec, pxc, proxysql)
	all := []input{
		{db.secret("-ssl", "sslSecretName"), "percona.com/ssl-hash", "1.1.0", readers, true},
		{db.secret("-ssl-internal", "sslInternalSecretName"), "percona.com/ssl-internal-hash", "1.1.0", readers, true},
	}
	// The operator gives the default name only to the volume, and hashes a Vault Secret only where the spec names one.
	if db.spec.Str("vaultSecretName") != "" {
		all = append(all, input{db.secret("", "vaultSecretName"), "percona.com/vault-config-hash", "1.6.0", readers, false})
	}
	for _, name := range components(db.spec, pxc, haproxy, proxysql) {
		own := []string{name}
		all = append(all, input{db.secret("-env-vars-"+name, name, "envVarsSecret"), "percona.com/env-secret-config-hash", "1.9.0", own, false})
		for _, kind := range []string{"Secret", "ConfigMap"} {
			all = append(all, input{object.Key{Kind: kind, Namespace: db.key.Namespace, Name: db.setName(name)}, configurationHash, "1.10.0", own, false})
		}
	}
	return slices.DeleteFunc(all, func(in input) bool { return operator.Within(db.crVersion(), "<"+in.since) })
}

func generatedSecret() rules.Rule {
	return rules.Rule{
		ID:      "pxc/generated-secret",
		Summary: "A Secret that is new at each render restarts the database.",
		Doc: "The operator keeps a hash of the TLS, Vault, environment and configuration Secrets in its pod templates. By default pxc-db makes new certificates at each " +
			"render; the `lookup` of chart 1.16.2 and later finds nothing under Argo CD. It is a warning where an ignore rule hides the difference but a sync still " +
			"writes it, and for a random `xtrabackup` password. `updateStrategy: OnDelete` and a paused database restart nothing.",
		Remedy:  "Set `pxc.certManager: true`, or name your own Secrets in `secrets.tls.cluster` and `secrets.tls.internal`.",
		Effects: []report.Effect{report.RestartLoop},
		Run: func(p *rules.Pass) {
			for _, db := range databases(p) {
				if db.rolls() {
					db.checkHashes()
					db.checkPasswords()
				}
			}
		},
	}
}

func (db database) checkHashes() {
	f := rules.Finding{Severity: report.Warning, Effect: report.RestartLoop, Resource: db.key, Links: []string{source("upgrade.go")}}
	var sets, names []string
	hasTLS := false
	for _, in := range db.inputs() {
		fields, visible := db.p.Regenerated(db.p.Get(in.key))
		if len(fields) == 0 {
			continue
		}
		if visible {
			f.Severity = report.Error
		}
		for _, name := range in.components {
			sets, f.Rolls = append(sets, db.setName(name)), append(f.Rolls, db.workload(name))
		}
		names, hasTLS = append(names, in.key.Name), hasTLS || in.isTLS
		f.Blame = append(f.Blame, rules.Blames(in.key, rendered.WhatSteadies, fields...)...)
		f.Evidence = append(f.Evidence, fmt.Sprintf("from crVersion %s, the pod annotation %s is a hash of %s", in.since, in.annotation, in.key))
	}
	if len(names) == 0 {
		return
	}
	f.Message = fmt.Sprintf("each new render gives %s other data, and at its sync the operator restarts %s, with no change in Git",
		rules.List(slices.Compact(names)), rules.List(slices.Compact(slices.Sorted(slices.Values(sets)))))
	f.Evidence = append(f.Evidence, db.logLine()...)
	f.Advice = []string{"Give the data fixed values, or keep the Secret outside the chart."}
	if hasTLS {
		f.Advice = []string{"In pxc-db, set pxc.certManager to true, or name your own Secrets in both secrets.tls.cluster and secrets.tls.internal."}
	}
	if f.Severity == report.Warning {
		f.Evidence = append(f.Evidence, "an ignore rule hides the difference, but a sync for any other reason still writes it")
		f.Fixes = func([]rendered.Cause) []rules.Fix {
			return []rules.Fix{rules.SyncOptionFix("RespectIgnoreDifferences=true")}
		}
	}
	db.p.Report(f)
}

func (db database) logLine() []string {
	if db.spec.Str("updateStrategy") != "SmartUpdate" {
		return nil
	}
	return []string{`for the database's pods the operator logs "statefulSet was changed, run smart update"`}
}

func (db database) checkPasswords() {
	fields, _ := db.p.Regenerated(db.p.Get(db.users()))
	if !slices.ContainsFunc(fields, func(field object.Path) bool { return field.LastKey() == "xtrabackup" }) {
		return
	}
	db.p.Report(rules.Finding{Severity: report.Warning, Effect: report.RestartLoop, Resource: db.key, Tag: "users", Rolls: []report.Workload{db.workload(pxc)},
		Blame:    rules.Blames(db.users(), rendered.WhatSteadies, fields...),
		Message:  fmt.Sprintf("each new render gives %s other passwords; at its sync the operator sets them in MySQL and restarts %s", db.users().Name, db.setName(pxc)),
		Evidence: []string{`for a new xtrabackup password, operator 1.19.0 logs "PXC pods will be restarted"`},
		Advice:   []string{"Set every password, or leave the Secret out of the render so that the operator makes it."}, Links: []string{source("users.go")}})
}
