package psmdb

import (
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

const thread = "https://forums.percona.com/t/psmdb-operator-crashes-when-psmdb-db-is-deployed/31111"

var issuerConf = object.Field("spec", "tls", "issuerConf")

const foreignCA = "the operator compares the CA in the TLS Secrets with its own, and another issuer's never matches"

var issuerAdvice = []string{
	"Upgrade the operator to 1.17.0 or later.",
	"Or take tls.issuerConf out, so that the operator's own CA signs.",
	"To keep your CA, create both TLS Secrets yourself and name them in secrets.ssl and secrets.sslInternal (operator 1.16.1 or later).",
}

// foreignIssuer reports whether an issuer that the operator does not take over signs the certificates.
func (db database) foreignIssuer() bool {
	issuer := db.spec.Map("tls", "issuerConf")
	crVersion, err := semver.NewVersion(db.spec.Str("crVersion"))
	return issuer.Str("kind") != "" && issuer.Str("kind") != "Issuer" && db.spec.Str("tls", "mode") != "disabled" &&
		(err != nil || within(crVersion, ">=1.16.0"))
}

func issuerPanic() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/issuer-panic",
		Summary: "Operator 1.16 crashes on a sharded cluster with a ClusterIssuer and no annotations.",
		Doc: "With an issuer that is not a plain Issuer, operators 1.16.0 to 1.16.2 annotate the resource, and panic where it has no annotation at all. " +
			"That is so under server-side apply with label tracking. Any annotation stops the crash, but leads to the stall or the restart loop.",
		Remedy:  "Upgrade the operator to 1.17.0 or later, or take `tls.issuerConf` out.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(p *rules.Pass, db database) {
			if !db.foreignIssuer() || !db.spec.Bool("sharding", "enabled") || !within(db.version, "~1.16.0") {
				return
			}
			f := rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Field: issuerConf, Advice: issuerAdvice, Links: []string{thread},
				Message:  "the operator crashes at every start, with \"panic: assignment to entry in nil map\" in setUpdateMongosFirst",
				Evidence: []string{foreignCA + "; it then annotates the resource, which has no annotations"}}
			stored := db.Outcome.Stored
			if stored == nil {
				stored = db.Target
			}
			annotations := stored.Map("metadata", "annotations")
			switch {
			case len(annotations) == 1 && annotations[object.TrackingID] != nil && p.TrackingAssumed && p.SyncOption(db.Target, "ServerSideApply=true"):
				f.Severity, f.Message = report.Warning, "if Argo CD tracks by label, as 2.x does by default, "+f.Message
				f.Evidence = append(f.Evidence, "the tracking method is not known; --live or --argocd-cm gives it")
			case len(annotations) > 0 || stored.Annotation(object.LastApplied) != "" || !p.SyncOption(db.Target, "ServerSideApply=true") && !p.SyncOption(db.Target, "Replace=true"):
				return
			}
			db.report(p, f)
		}),
	}
}

func issuerLoop() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/issuer-loop",
		Summary: "Operator 1.16.0 restarts every pod without end where a ClusterIssuer signs.",
		Doc: "After each finished rollout, operator 1.16.0 deletes both TLS Secrets because their CA is not its own. cert-manager issues new ones, " +
			"and their hashes in every pod template start the next rollout. Fixed in 1.16.1.",
		Remedy:  "Upgrade the operator to 1.17.0 or later, or take `tls.issuerConf` out.",
		Effects: []report.Effect{report.RestartLoop},
		Run: forEach(func(p *rules.Pass, db database) {
			if db.foreignIssuer() && within(db.version, "1.16.0") {
				db.report(p, rules.Finding{Severity: report.Error, Effect: report.RestartLoop, Field: issuerConf, Advice: issuerAdvice, Links: []string{thread},
					Message: fmt.Sprintf("every pod of %s restarts without end, and the operator logs \"waiting for TLS secret\" at each round", db.Key.Name),
					Evidence: []string{foreignCA + "; it deletes both Secrets after each rollout",
						"cert-manager issues new ones, which change percona.com/ssl-hash and percona.com/ssl-internal-hash in every pod template"}})
			}
		}),
	}
}
