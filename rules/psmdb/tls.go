package psmdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/plan"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

const (
	thread      = "https://forums.percona.com/t/psmdb-operator-crashes-when-psmdb-db-is-deployed/31111"
	certManager = "cert-manager.io"
	mongosFirst = "percona.com/update-mongos-first"
	foreignCA   = "the operator compares the CA in the TLS Secrets with its own, and another issuer's never matches"
	ownCAAdvice = "To keep your CA, create both TLS Secrets yourself and name them in secrets.ssl and secrets.sslInternal (operator 1.16.1 or later)."
)

var issuerConf = specField.Child("tls", "issuerConf")

func issuerAdvice() []string {
	return []string{"Upgrade the operator to 1.17.0 or later.", "Or take tls.issuerConf out, so that the operator's own CA signs.", ownCAAdvice}
}

func (db database) tlsOn() bool {
	return db.spec.Str("tls", "mode") != "disabled" && !db.spec.Bool("allowUnsafeConfigurations") && operator.Within(db.crVersion, ">=1.16.0")
}

// secretKey names a TLS Secret: field is "ssl" or "sslInternal".
func (db database) secretKey(field string) object.Key {
	suffix := map[string]string{"ssl": "-ssl", "sslInternal": "-ssl-internal"}[field]
	return object.Key{Kind: "Secret", Namespace: db.Key.Namespace, Name: cmp.Or(db.spec.Str("secrets", field), db.Key.Name+suffix)}
}

// suppliesSecret reports whether the user gives a TLS Secret. Without live state, naming it is taken for that.
func (db database) suppliesSecret(field string) bool {
	key := db.secretKey(field)
	if slices.ContainsFunc(db.p.World.Get(key), func(o *plan.Placed) bool { return o.Head != nil }) {
		return true
	}
	if !db.p.Live.Covers(key) {
		return db.spec.Str("secrets", field) != ""
	}
	found := db.p.Live.Get(key)
	return found != nil && len(found.Owners()) == 0 && found.Annotation(certManager+"/certificate-name") != db.Key.Name+"-ssl" &&
		found.Annotation(certManager+"/certificate-name") != db.Key.Name+"-ssl-internal"
}

// leavesSecretsAlone reports whether the operator takes the TLS Secrets for the user's. From 1.16.1 it also
// does so with one that cert-manager has reissued, which has no owner.
func (db database) leavesSecretsAlone() bool {
	found := db.p.Live.Get(db.secretKey("ssl"))
	return operator.Within(db.version, ">=1.16.1") && (db.suppliesSecret("ssl") || found != nil && len(found.Owners()) == 0)
}

func (db database) namesForeignIssuer() bool {
	kind := db.spec.Str("tls", "issuerConf", "kind")
	return db.tlsOn() && kind != "" && kind != "Issuer"
}

// foreignIssuer reports whether the operator will discard certificates that another issuer has signed.
func (db database) foreignIssuer() bool { return db.namesForeignIssuer() && !db.leavesSecretsAlone() }

// certManagers returns cert-manager's controller containers in Git or the cluster.
func certManagers(p *rules.Pass) []object.Object {
	return plan.Shared(p.World, "cert-manager controllers", func() (containers []object.Object) {
		for _, deployment := range operator.Objects(p, "apps", "Deployment", "") {
			for _, container := range deployment.Maps("spec", "template", "spec", "containers") {
				if name, _ := operator.SplitImage(container.Str("image")); name == "cert-manager-controller" {
					containers = append(containers, container)
				}
			}
		}
		return containers
	})
}

func (db database) hasCertManager() bool {
	p := db.p
	return db.spec.Map("tls", "issuerConf") != nil || plan.Shared(p.World, "has cert-manager", func() bool {
		return p.Live != nil && slices.Contains(p.Live.APIVersions, certManager+"/v1") || len(certManagers(p)) > 0 ||
			len(operator.Objects(p, certManager, "Certificate", "")) > 0 || len(operator.Objects(p, certManager, "Issuer", "")) > 0
	})
}

// certManagerOwnsSecrets reports whether cert-manager makes each Certificate the owner of its Secret.
func certManagerOwnsSecrets(p *rules.Pass) bool {
	return slices.ContainsFunc(certManagers(p), func(container object.Object) bool {
		return slices.ContainsFunc(container.Strings("args"), func(arg string) bool {
			return strings.TrimSuffix(arg, "=true") == "--enable-certificate-owner-ref"
		})
	})
}

// panics returns how sure it is that the operator crashes on annotating the resource, or "" where it does not.
func (db database) panics() report.Severity {
	ownSecrets := db.tlsOn() && operator.Within(db.version, "1.16.0") && db.suppliesSecret("ssl") && db.hasCertManager()
	if !db.foreignIssuer() && !ownSecrets || !db.sharded() || !operator.Within(db.version, "~1.16.0") {
		return ""
	}
	serverSide, replaced := db.p.SyncOption(db.Target, "ServerSideApply=true"), db.p.SyncOption(db.Target, "Replace=true")
	annotations := db.stored.Map("metadata", "annotations")
	if db.Outcome.Stored == nil {
		annotations = db.Target.Map("metadata", "annotations")
	}
	switch {
	case !serverSide && !replaced:
		return "" // The last-applied annotation is one.
	case len(annotations) == 0 && !db.p.TrackingAssumed && !replaced:
		return report.Error
	case len(annotations) == 0, len(annotations) == 1 && annotations[object.TrackingID] != nil && db.p.TrackingAssumed:
		return report.Warning
	}
	return ""
}

func issuerPanic() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/issuer-panic",
		Summary: "Operator 1.16 crashes on a sharded cluster with a ClusterIssuer and no annotations.",
		Doc: "With an issuer that is not a plain Issuer, operators 1.16.0 to 1.16.2 annotate the resource, and panic where it has no annotation at all. That is so under " +
			"server-side apply with label tracking. On 1.16.0, your own TLS Secrets beside cert-manager do the same. Any annotation stops the crash, but leads to the stall or " +
			"the restart loop. Fixed in 1.17.0.",
		Remedy:  "Upgrade the operator to 1.17.0 or later, or take `tls.issuerConf` out.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(db database) {
			f := rules.Finding{Severity: db.panics(), Effect: report.OperatorFails, Field: issuerConf, Advice: issuerAdvice(),
				Message: `the operator crashes at every start, with "panic: assignment to entry in nil map" in setUpdateMongosFirst`,
				Evidence: []string{foreignCA + "; it then annotates the resource, which has no annotations",
					"this affects operators 1.16.0 to 1.16.2, and is fixed in 1.17.0 (K8SPSMDB-1110)"},
				Links: []string{thread, source("1.16.0", controller+"smart.go")}}
			if f.Severity == "" {
				return
			}
			if !db.foreignIssuer() {
				f.Field, f.Advice = specField.Child("secrets", "ssl"), []string{"Upgrade the operator to 1.16.1 or later, which leaves your Secrets alone."}
			}
			if db.p.TrackingAssumed {
				f.Message = "if Argo CD tracks by label, as 2.x does by default, " + f.Message
				f.Evidence = append(f.Evidence, "the tracking method is not known; --live or --argocd-cm gives it")
			}
			db.reportForVersion(f)
		}),
	}
}

func issuerLoop() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/issuer-loop",
		Summary: "Operator 1.16.0 restarts every pod without end where a ClusterIssuer signs.",
		Doc: "After each finished rollout, operator 1.16.0 deletes both TLS Secrets because their CA is not its own. cert-manager issues new ones, " +
			"and their hashes in every pod template start the next rollout. Fixed in 1.16.1, where one extra rollout remains.",
		Remedy:  "Upgrade the operator to 1.17.0 or later, or take `tls.issuerConf` out.",
		Effects: []report.Effect{report.RestartLoop},
		Run: forEach(func(db database) {
			if !db.foreignIssuer() || !operator.Within(db.version, "1.16.0") || db.spec.Str("updateStrategy") == "OnDelete" {
				return
			}
			message := fmt.Sprintf(`every pod of %s restarts without end, and the operator logs "waiting for TLS secret" at each round`, db.Key.Name)
			if db.panics() == report.Error {
				message = "once an annotation stops the crash, " + message
			}
			db.reportForVersion(rules.Finding{Severity: report.Error, Effect: report.RestartLoop, Field: issuerConf, Advice: issuerAdvice(), Message: message, Rolls: db.workloads(),
				Evidence: []string{foreignCA + "; it deletes both Secrets after each rollout",
					"cert-manager issues new ones, which change percona.com/ssl-hash and percona.com/ssl-internal-hash in every pod template",
					"this affects operator 1.16.0, and is fixed in 1.16.1 (K8SPSMDB-1101)"},
				Links: []string{thread, source("1.16.0", controller+"ssl.go")}})
		}),
	}
}

// behind returns the live StatefulSets of mongod that have pods of an old revision, and whether mongos has none.
func (db database) behind() (names []string, mongosCurrent bool) {
	for _, m := range members(db.stored) {
		status := db.liveSet(m).Map("status")
		replicas, _ := status.Int("replicas")
		updated, _ := status.Int("updatedReplicas")
		if m.role == mongos {
			mongosCurrent = status != nil && updated == replicas
		} else if updated < replicas {
			names = append(names, m.name)
		}
	}
	return names, mongosCurrent
}

func issuerStall() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/issuer-stall",
		Summary: "A new sharded cluster with a ClusterIssuer never finishes its first update.",
		Doc: "The operator sets `percona.com/update-mongos-first`, which blocks every mongod update until a mongos update ends. A mongos that is made after the new " +
			"certificates needs none, so the annotation stays. That is likely on a new cluster under SmartUpdate, and an error where live state shows it. It affects 1.16.0 to 1.22.0.",
		Remedy:  "Remove the annotation from the live resource.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(db database) {
			if !db.sharded() || db.spec.Str("updateStrategy") != "SmartUpdate" || !operator.Within(db.version, ">=1.16.0") {
				return
			}
			f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Field: issuerConf, Links: []string{thread, source("1.22.0", controller+"smart.go")},
				Advice:   []string{fmt.Sprintf("Once it happens, run: kubectl -n %s annotate psmdb %s %s-", db.Key.Namespace, db.Key.Name, mongosFirst), ownCAAdvice},
				Evidence: []string{foreignCA + "; it sets " + mongosFirst + ", which only the end of a mongos update clears", "this affects operators 1.16.0 to 1.22.0; no release is known to fix it"}}
			behind, mongosCurrent := db.behind()
			switch {
			case db.Live.Annotation(mongosFirst) != "" && mongosCurrent && len(behind) > 0:
				f.Severity, f.Message = report.Error, `the operator is stalled: it logs "StatefulSet is not up to date" on every pass, and updates no mongod pod`
				f.Evidence = append(f.Evidence, fmt.Sprintf("the live resource has that annotation, mongos is current, and %s have pods of an old revision", rules.List(behind)))
			case db.Old() == nil && db.foreignIssuer() && operator.Within(db.version, "<=1.22.0") && db.panics() != report.Error:
				f.Message = `on a new cluster the operator is likely to stall: it logs "StatefulSet is not up to date" on every pass, and updates no mongod pod`
			default:
				return
			}
			db.reportForVersion(f)
		}),
	}
}

func issuerTakenOver() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/issuer-taken-over",
		Summary: "The operator takes over the Issuer that the resource names.",
		Doc: "For `tls.issuerConf.kind: Issuer`, the operator writes that Issuer itself and points it at its own CA, so your CA signs nothing. Where Git also manages " +
			"the Issuer, the two overwrite each other without end. It affects 1.16.0 to 1.22.0.",
		Remedy:  "Create both TLS Secrets yourself, and name them in `secrets.ssl` and `secrets.sslInternal`.",
		Effects: []report.Effect{report.NeverSyncs, report.IgnoredValue},
		Run: func(p *rules.Pass) {
			forEach(database.takesIssuer)(p)
			// The Issuer's own app is the one that goes OutOfSync, and may be the only one that a change touches.
			for _, issuer := range p.Of(certManager, "Issuer") {
				for _, other := range p.World.KindIn(group, kind, issuer.Key.Namespace) {
					if other.Head != nil && other.Release.ID != p.ID {
						db := newDatabase(p, &plan.Resource{Key: other.Key, Head: other.Head, Live: p.Live.Get(other.Key)})
						if db.issuerKey() == issuer.Key {
							db.reportIssuer(other.Release)
						}
					}
				}
			}
		},
	}
}

// issuerKey names the Issuer that the operator will write, where that is one of the user's choosing.
func (db database) issuerKey() object.Key {
	conf := db.spec.Map("tls", "issuerConf")
	if !db.tlsOn() || conf.Str("name") == "" || cmp.Or(conf.Str("kind"), "Issuer") != "Issuer" || !operator.Within(db.version, "1.16.0 - 1.22.0") ||
		operator.Within(db.version, ">=1.16.1") && db.suppliesSecret("ssl") {
		return object.Key{}
	}
	return object.Key{Group: certManager, Kind: "Issuer", Namespace: db.Key.Namespace, Name: conf.Str("name")}
}

func (db database) takesIssuer() {
	if db.issuerKey().Name != "" {
		db.reportIssuer(nil)
	}
}

// reportIssuer reports on the database's Issuer; in is the app that renders the database, where that is another.
func (db database) reportIssuer(in *plan.Release) {
	key, ownCA := db.issuerKey(), db.Key.Name+"-ca-cert"
	f := rules.Finding{Severity: report.Error, Effect: report.NeverSyncs, Resource: key, Field: specField.Child("ca", "secretName"), Explains: []object.Path{specField},
		Message:  fmt.Sprintf("the operator points %s at its own CA after every sync, so the Issuer stays OutOfSync and your CA signs nothing", key),
		Evidence: []string{"this affects operators 1.16.0 to 1.22.0 (K8SPSMDB-1413)"}, Advice: []string{ownCAAdvice},
		Blame: []rules.Blame{{In: in, Key: db.Key, Field: issuerConf}}, Links: []string{source("1.22.0", "psmdb/tls/certmanager.go")}}
	i := slices.IndexFunc(db.p.World.Get(key), func(o *plan.Placed) bool { return o.Head != nil })
	issuer := db.p.Live.Get(key)
	if i >= 0 {
		issuer = db.p.World.Get(key)[i].Head.Object
	}
	if issuer == nil || issuer.Str("spec", "ca", "secretName") == ownCA {
		return
	} else if i < 0 {
		f.Severity, f.Effect = report.Warning, report.IgnoredValue
		f.Message = fmt.Sprintf("the operator takes over the live %s and points it at its own CA, so your CA signs nothing, here or for its other users", key)
	}
	db.reportForVersion(f)
}

func tlsSecrets() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/tls-secrets",
		Summary: "The operator waits for TLS Secrets for good, or turns TLS off.",
		Doc: "Operator 1.16.0 waits without end where you give `secrets.ssl` and no internal Secret. Operators 1.16.1 to 1.21.2 make no StatefulSet where cert-manager runs " +
			"with `--enable-certificate-owner-ref`. From 1.16.0, `allowUnsafeConfigurations` also turns TLS off.",
		Remedy:  "Upgrade the operator, and use `unsafeFlags`.",
		Effects: []report.Effect{report.OperatorFails, report.IgnoredValue},
		Run: forEach(func(db database) {
			f := rules.Finding{Severity: report.Warning, Effect: report.OperatorFails, Links: []string{source("1.16.1", controller+"ssl.go")}}
			switch {
			case db.spec.Bool("allowUnsafeConfigurations") && operator.Within(db.version, ">=1.16.0"):
				f.Effect, f.Field, f.Message = report.IgnoredValue, specField.Child("allowUnsafeConfigurations"), "allowUnsafeConfigurations also turns TLS off, from operator 1.16.0 on"
				f.Advice, f.Links = []string{"Set only the unsafeFlags that you need."}, []string{source("1.16.0", "apis/psmdb/v1/psmdb_defaults.go")}
			case !db.tlsOn():
				return
			case operator.Within(db.version, "1.16.0") && db.suppliesSecret("ssl") && !db.suppliesSecret("sslInternal") && db.p.Live.Get(db.secretKey("sslInternal")) == nil:
				f.Field, f.Message = specField.Child("secrets", "ssl"), `the operator logs "waiting for TLS secret" for good, as there is no internal Secret beside your own`
				f.Advice = []string{"Give the internal Secret too, in secrets.sslInternal.", "Or upgrade the operator to 1.16.1, which fixes this."}
			case operator.Within(db.version, "1.16.1 - 1.21.2") && certManagerOwnsSecrets(db.p) && !db.suppliesSecret("ssl"):
				f.Severity, f.Field, f.Causes = report.Error, specField.Child("tls"), []rendered.Cause{db.Head.Origin}
				f.Message = "the operator makes no StatefulSet, as cert-manager runs with --enable-certificate-owner-ref and so owns the TLS Secrets"
				f.Advice = []string{"Upgrade the operator to 1.22.0, which fixes this (K8SPSMDB-1387).", "Or run cert-manager without that flag."}
			default:
				return
			}
			db.reportForVersion(f)
		}),
	}
}
