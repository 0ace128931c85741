package couchbase

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// state returns the object in which the operator keeps the cluster's state, and whether its absence would be known.
// Operators up to 2.0 used a ConfigMap, which later ones turn into the Secret.
func (c cluster) state() (state object.Object, known bool) {
	for _, kind := range []string{"Secret", "ConfigMap"} {
		for _, o := range c.p.Objects("", kind, c.Key.Namespace) {
			if o.Name() == c.Key.Name && (kind == "Secret" || has(o, "uuid")) {
				return o, true
			}
		}
	}
	return nil, c.p.Live.Covers(c.key("Secret", c.Key.Name))
}

func has(o object.Object, key string) bool {
	_, inData := o.Map("data")[key]
	_, inStringData := o.Map("stringData")[key]
	return inData || inStringData
}

func stateSecret() rules.Rule {
	return rules.Rule{
		ID:      "couchbase/state-secret",
		Summary: "A cluster's claims were restored without the operator's state.",
		Doc: "The operator keeps the cluster's `uuid` and `version` in a Secret that is named like the cluster. Where claims are members' and those keys are missing, " +
			"it brings one pod back and then fails at every pass. Only the names of the keys are read. It is a warning while the cluster hibernates or is paused.",
		Remedy:  "Restore the Secret with the claims, without its owner references.",
		Effects: []report.Effect{report.OperatorFails},
		Run:     forEach(cluster.checkState),
	}
}

func (c cluster) checkState() {
	s, key := c.survey(), c.key("Secret", c.Key.Name)
	if len(s.members) == 0 {
		return
	}
	state, known := c.state()
	if !known {
		c.p.Skip("the state of %s was not checked, as live state does not cover %s", c.Key, key)
		return
	}
	missing := slices.DeleteFunc([]string{"uuid", "version"}, func(name string) bool { return has(state, name) })
	// A new cluster gets its uuid only once its first member is up.
	starting := has(state, "version") && len(s.members) == 1 && s.highest == 0 && (s.running || len(s.pods) > 0)
	if len(missing) == 0 || starting {
		return
	}
	lack := "lacks " + rules.List(missing)
	if state == nil {
		lack = "does not exist"
	}
	f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Links: []string{source("cluster/reconcile.go")},
		Message:  fmt.Sprintf("the operator brings back one pod and then stops at every pass, as its state, %s, %s", key, lack),
		Evidence: []string{fmt.Sprintf(`it logs "Reconciliation failed" and "key error: key %s doesn't exist"`, missing[0])},
		Advice: []string{"Keep spec.hibernate true, and copy the Secret from where the cluster last ran, without its owner:",
			fmt.Sprintf("kubectl --context OLD -n %s get secret %s -o json | jq '.metadata |= {name, labels}' | %s", key.Namespace, key.Name, c.kubectl("apply -f -")),
			fmt.Sprintf("If it is lost, it needs uuid (the old status.clusterId), version, password (the admin's) and a podIndex of at least %d.", s.highest+1)}}
	if !slices.ContainsFunc(s.all, func(cl claim) bool { return cl.makesMember() && !cl.assumed }) {
		f.Severity, f.Evidence = report.Warning, append(f.Evidence, "this assumes that the claims will be Bound by then")
	}
	c.reportOnWaking(f)
}

func generatedSecret() rules.Rule {
	return rules.Rule{
		ID:      "couchbase/generated-secret",
		Summary: "The operator applies a password or certificate that is new at each render.",
		Doc: "The couchbase-operator chart makes up the admin password by default, and the certificates with `tls.generate`; its `lookup` finds nothing under Argo CD. " +
			"The operator then really changes the password, or reloads the certificates, after each sync. `render/unstable` reports the Secrets themselves.",
		Remedy:  "Set `cluster.security.password` or `cluster.security.adminSecret`, and bring your own certificates.",
		Effects: []report.Effect{report.NeverSyncs, report.IgnoredValue},
		Run: forEach(func(c cluster) {
			c.reportRegenerated([]string{c.spec.Str("security", "adminSecret")}, "password", rules.Finding{Tag: "password",
				Message:  "the operator changes the admin password after the sync of each new render, which locks out every client that has the old one",
				Evidence: []string{`it logs "Rotating admin password"`}, Links: []string{source("cluster/security.go")},
				Advice: []string{"In the chart, set cluster.security.password, or name your own Secret in cluster.security.adminSecret."}})
			tls := c.spec.Map("networking", "tls")
			secrets := append(tls.Strings("rootCAs"), tls.Str("static", "serverSecret"), tls.Str("static", "operatorSecret"),
				tls.Str("secretSource", "serverSecretName"), tls.Str("secretSource", "clientSecretName"))
			c.reportRegenerated(secrets, "", rules.Finding{Tag: "tls",
				Message:  "the operator loads other certificates after the sync of each new render, which fails every client that trusts only the old ones",
				Evidence: []string{`it logs "Reloading certificate chain"`}, Links: []string{source("cluster/tls.go")},
				Advice: []string{"In the chart, turn tls.generate off, and name your own Secrets in cluster.networking.tls."}})
		}),
	}
}

// reportRegenerated adds the finding if a key of one of the Secrets is new at each render; "" stands for any key.
func (c cluster) reportRegenerated(secrets []string, key string, f rules.Finding) {
	f.Severity, f.Effect, f.Resource = report.Warning, report.IgnoredValue, c.Key
	for _, name := range secrets {
		secret := c.key("Secret", name)
		fields, visible := c.p.Regenerated(c.p.Get(secret))
		fields = slices.DeleteFunc(fields, func(field object.Path) bool { return key != "" && field.LastKey() != key })
		f.Blame = append(f.Blame, rules.Blames(secret, rendered.WhatSteadies, fields...)...)
		if visible {
			f.Effect = report.NeverSyncs
		}
	}
	if len(f.Blame) > 0 {
		f.Evidence = append(f.Evidence, "this is by design, as read in operator 2.3.0")
		c.p.Report(f)
	}
}
