package psmdb

import (
	"fmt"
	"regexp"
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
	defaultsFile = "apis/psmdb/v1/psmdb_defaults.go"
	minGrace     = 30
	minMongos    = 2
	// maxNames is the longest that the names of a resource and of a replica set may be together.
	maxNames = 50
)

// objection is a setting for which the operator stops, with what it logs and what to do.
type objection struct {
	fields      []object.Path
	log, advice string
}

func refusedSetting() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/refused-setting",
		Summary: "A setting stops the operator.",
		Doc: "The sync passes, and the resource goes to the state `error` with nothing made or updated: an even or single-member replica set, a grace period under 30 seconds " +
			"or TLS off without the matching `unsafeFlags`; two replica sets without sharding; several backup storages and not exactly one main; a hook script that the arbiter " +
			"lacks; backup options without timeouts. Each is reported only for the versions that have it.",
		Remedy:  "Change the setting as the finding says.",
		Effects: []report.Effect{report.OperatorFails},
		Run: forEach(func(db database) {
			stop := func(o objection, link string) rules.Finding {
				return rules.Finding{Severity: report.Error, Effect: report.OperatorFails, Field: o.fields[0], Blame: rules.Blames(db.Key, rendered.WhatSets, o.fields...),
					Message: fmt.Sprintf("the operator stops at %s, and makes or updates nothing: %s", o.fields[0], o.log), Advice: []string{o.advice}, Links: []string{link}}
			}
			for _, o := range slices.Concat(db.clusterObjections(), db.memberObjections()) {
				db.report(stop(o, source("1.22.0", defaultsFile)))
			}
			options := specField.Child("backup", "configuration", "backupOptions")
			if db.spec.Bool("backup", "enabled") && db.stored.At(options) != nil && db.stored.At(options.Child("timeouts")) == nil && operator.Within(db.version, "1.16.0 - 1.19.1") {
				db.reportForVersion(stop(objection{[]object.Path{options}, `it panics with "nil pointer dereference", in operators 1.16.0 to 1.19.1 (K8SPSMDB-1306)`,
					"Add backupOptions.timeouts, or upgrade the operator to 1.20.0."}, source("1.19.1", "psmdb/backup/pbm.go")))
			}
			for _, m := range members(db.stored) {
				if m.role == arbiter && len(m.set.Map("hookScript")) > 0 && len(m.spec.Map("hookScript")) == 0 && operator.Within(db.version, "1.22.0") {
					db.reportForVersion(stop(objection{[]object.Path{m.setPath.Child("hookScript")},
						"the arbiter gets the hook's mount without its volume, so the API server refuses its StatefulSet on every pass",
						"Give the arbiter a hookScript too."}, source("1.22.0", "psmdb/container.go")))
				}
			}
		}),
	}
}

func (db database) unsafe(flag string) bool {
	return db.spec.Bool("unsafeFlags", flag) || db.spec.Bool("allowUnsafeConfigurations")
}

func (db database) clusterObjections() []objection {
	var out []objection
	add := func(log, advice string, keys ...string) {
		out = append(out, objection{[]object.Path{specField.Child(keys...)}, `"` + log + `"`, advice})
	}
	if db.spec.Str("tls", "mode") == "disabled" && !db.unsafe("tls") && operator.Within(db.crVersion, ">=1.16.0") {
		add("TLS must be enabled", "Leave TLS on, or set unsafeFlags.tls to true.", "tls", "mode")
	}
	if sets := db.spec.Maps("replsets"); len(sets) > 1 && !db.sharded() {
		o := objection{[]object.Path{specField.Child("replsets")}, `"running multiple replsets without sharding is prohibited"`,
			"Turn sharding on, or keep one replica set. The chart adds its default rs0 to a map of replsets; set replsets.rs0 to null to leave it out."}
		o.fields = append(o.fields, specField.Child("sharding", "enabled"))
		out = append(out, o)
	}
	storages, mains := db.spec.Map("backup", "storages"), 0
	for name := range storages {
		if storages.Bool(name, "main") {
			mains++
		}
	}
	if db.spec.Bool("backup", "enabled") && len(storages) > 1 && mains != 1 && operator.Within(db.crVersion, ">=1.20.0") {
		log := "main backup storage is not specified"
		if mains > 1 {
			log = "multiple main backup storages are specified"
		}
		add(log, "Set main: true on exactly one storage.", "backup", "storages")
	}
	if db.spec.Bool("unmanaged") && db.spec.Str("updateStrategy") == "SmartUpdate" && operator.Within(db.crVersion, ">=1.16.0") {
		add("SmartUpdate is not allowed on unmanaged clusters", "Set updateStrategy to RollingUpdate or OnDelete.", "unmanaged")
	}
	return out
}

// tlsModeInText finds net.tls.mode in a mongod configuration without parsing it.
var tlsModeInText = regexp.MustCompile(`(?m)^net:\s*\n(?:[ \t]+.*\n|\n)*?[ \t]+tls:\s*(?:\{[^}]*\bmode:|\n(?:[ \t]+\w+:[ \t]*\S.*\n|\n)*?[ \t]+mode:)|^net:\s*\{.*\btls:\s*\{[^}]*\bmode:`)

func (db database) memberObjections() []objection {
	var out []objection
	safetyChecks := operator.Within(db.crVersion, ">=1.16.0") && !db.spec.Bool("pause")
	for _, m := range members(db.stored) {
		add := func(log, advice string, fields ...object.Path) {
			out = append(out, objection{fields, `"` + log + `"`, advice})
		}
		if grace, set := m.spec.Int("terminationGracePeriodSeconds"); set && grace < minGrace && operator.Within(db.crVersion, ">=1.16.0") && !db.unsafe("terminationGracePeriod") {
			add("terminationGracePeriodSeconds must be at least 30", "Give it 30 or more, or set unsafeFlags.terminationGracePeriod to true.", m.path.Child("terminationGracePeriodSeconds"))
		}
		if m.role != mongod {
			continue
		}
		if len(m.name)-len("-") > maxNames && operator.Within(db.version, ">=1.16.0") {
			add("is too long, must be no more than 50 characters", "Shorten the name of the resource or of the replica set.", object.Field("metadata", "name"), m.path.Child("name"))
		}
		if m.spec["volumeSpec"] == nil {
			add("volumeSpec should be specified", "Give the replica set a volumeSpec. The chart merges its defaults only into the map key rs0.", m.path)
		}
		if safetyChecks && tlsModeInText.MatchString(m.spec.Str("configuration")) {
			add("tlsMode must be set using spec.tls.mode", "Take net.tls.mode out of the configuration, and set tls.mode.", m.path.Child("configuration"))
		}
		if log := unsafeSize(m); log != "" && safetyChecks && !db.unsafe("replsetSize") {
			add(log, "Use an odd size of 3 or more, or an even one of 4 or more with one arbiter; or set unsafeFlags.replsetSize to true.", sizeFields(m)...)
		}
	}
	return out
}

func sizeFields(m member) []object.Path {
	fields := []object.Path{m.path.Child("size")}
	if m.spec.Bool(arbiter, "enabled") {
		fields = append(fields, m.path.Child(arbiter, "enabled"), m.path.Child(arbiter, "size"))
	}
	return fields
}

func unsafeSize(m member) string {
	arbiters, _ := m.spec.Int(arbiter, "size")
	switch withArbiter := m.spec.Bool(arbiter, "enabled"); {
	case withArbiter && arbiters != 1:
		return "arbiter size must be 1"
	case withArbiter && m.size() < 4:
		return "replset size must be at least 4 with arbiter"
	case withArbiter && m.size()%2 != 0:
		return "arbiter must disabled due to odd replset size"
	case !withArbiter && m.size() < 2:
		return "replset size must be at least 3"
	case !withArbiter && m.size()%2 == 0:
		return "replset size must be odd"
	}
	return ""
}

var topologyKeys = []string{"kubernetes.io/hostname", "topology.kubernetes.io/zone", "topology.kubernetes.io/region",
	"failure-domain.beta.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/region", "none"}

func noEffect() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/no-effect",
		Summary: "The operator or the chart silently replaces a setting.",
		Doc: "An anti-affinity key other than hostname, zone, region or `none` becomes hostname, and so does zone or region while the operator also runs a resource older " +
			"than 1.16.0. Before crVersion 1.20.0, several backup storages turn point-in-time recovery off. In the chart, the default `pvc` beats `emptyDir`, and the " +
			"default `maxUnavailable` beats `minAvailable`.",
		Remedy:  "Use a supported key, or set the default that wins to null.",
		Effects: []report.Effect{report.IgnoredValue},
		Run: forEach(func(db database) {
			ignored := func(field object.Path, message, advice string) rules.Finding {
				return rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Field: field, Message: message, Advice: []string{advice}, Links: []string{source("1.22.0", defaultsFile)}}
			}
			for _, m := range members(db.stored) {
				field, key := m.path.Child("affinity", "antiAffinityTopologyKey"), m.spec.Str("affinity", "antiAffinityTopologyKey")
				switch {
				case key == "" || m.spec.Get("affinity", "advanced") != nil:
				case !slices.Contains(topologyKeys, key):
					db.report(ignored(field, fmt.Sprintf("the operator does not know the topology key of %s, and silently spreads its pods by hostname", m.name), "Use affinity.advanced for any other key."))
				case strings.HasPrefix(key, "topology.") && operator.Within(db.version, "1.16.0 - 1.22.0") && db.olderNeighbour() != "":
					db.reportForVersion(ignored(field, fmt.Sprintf("the operator turns the topology key of %s into hostname, which restarts it, since it also runs %s with a crVersion below 1.16.0", m.name, db.olderNeighbour()),
						"Upgrade that resource's crVersion and restart the operator, or use affinity.advanced."))
				}
			}
			if db.spec.Bool("backup", "enabled") && db.spec.Bool("backup", "pitr", "enabled") && len(db.spec.Map("backup", "storages")) > 1 && operator.Within(db.crVersion, "<1.20.0") {
				db.report(ignored(specField.Child("backup", "pitr", "enabled"), "the operator silently turns point-in-time recovery off, as there are several backup storages",
					"Keep one storage, or upgrade to 1.20.0 and mark one as main."))
			}
			db.silentlyResized()
			db.beatenByDefaults()
			db.leftOut()
		}),
	}
}

// olderNeighbour names another resource of the same operator whose crVersion is below 1.16.0.
func (db database) olderNeighbour() string {
	older := plan.Shared(db.p.World, "older "+kind, func() []object.Object {
		return slices.DeleteFunc(operator.Objects(db.p, group, kind, ""), func(o object.Object) bool {
			return !operator.Within(operator.ParseVersion(o.Str("spec", "crVersion")), "<1.16.0")
		})
	})
	operators := operator.Deployments(db.p, operatorName)
	for _, other := range older {
		shared := other.Namespace() == db.Key.Namespace || db.operator.From != "" && operator.FirstWatching(operators, other.Namespace()).Key == db.operator.Key
		if other.Key() != db.Key && shared && (db.p.Get(other.Key()) == nil || len(db.p.World.Get(other.Key())) > 0) {
			return other.Key().String()
		}
	}
	return ""
}

// silentlyResized reports the sizes that the operator corrects without an error, as it does before crVersion 1.16.0.
func (db database) silentlyResized() {
	if !operator.Within(db.crVersion, "<1.16.0") || db.spec.Bool("allowUnsafeConfigurations") || db.spec.Bool("pause") {
		return
	}
	for _, m := range members(db.stored) {
		if m.role == mongod && unsafeSize(m) != "" || m.role == mongos && m.size() < minMongos {
			db.report(rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Field: m.path.Child("size"), Blame: rules.Blames(db.Key, rendered.WhatSets, sizeFields(m)...),
				Message:  fmt.Sprintf("the operator takes the size of %s for unsafe, and silently runs other members than those asked for", m.name),
				Evidence: []string{"it does so below crVersion 1.16.0; from then on, an unsafe replica set stops it"},
				Advice:   []string{"Use 2 or more mongos, and an odd replica set of 3 or more, or an even one of 4 or more with one arbiter.", "Or set allowUnsafeConfigurations, which also turns TLS off."},
				Links:    []string{source("1.15.0", defaultsFile)}})
		}
	}
}
