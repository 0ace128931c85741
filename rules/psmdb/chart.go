package psmdb

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

// furtherShard matches the names that follow on from the chart's rs0, and so are meant to stand beside it.
var furtherShard = regexp.MustCompile(`^rs\d+$`)

func replicaSets() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/replsets",
		Summary: "replsets has the other shape than the chart's.",
		Doc: "It is a list up to chart 1.15.3 and a map from 1.16.0, and each chart still renders the other shape. A list replaces the chart's defaults whole; " +
			"an entry without a name gets its index or none; and a map whose key is not `rs0` gives that replica set no defaults, and adds the default `rs0` beside it.",
		Remedy:  "Write `replsets` as a map with the key `rs0` from chart 1.16.0 on.",
		Effects: []report.Effect{report.IgnoredValue, report.OperatorFails},
		Run: forEach(func(db database) {
			wrote := func(key string) bool {
				return slices.ContainsFunc(db.p.Head.Values, func(path object.Path) bool { return strings.Contains("."+path.String(), ".replsets"+key) })
			}
			sets := db.Now().Maps("spec", "replsets")
			hasDefault := slices.ContainsFunc(sets, func(set object.Object) bool { return set.Str("name") == "rs0" })
			for i, set := range sets {
				name, path := set.Str("name"), specField.Child("replsets").Index(i)
				f := rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Field: path, Links: []string{"https://github.com/percona/percona-helm-charts/tree/main/charts/psmdb-db"},
					Advice: []string{"Write replsets as a list up to chart 1.15.3, and as a map with the key rs0 from 1.16.0 on."}}
				switch {
				case name == "" || name == fmt.Sprint(i):
					f.Effect, f.Message = report.OperatorFails, "a replica set has no name of its own, so the operator cannot make the one that was meant"
				case hasDefault && !wrote(".rs0") && wrote("."+name+".") && !furtherShard.MatchString(name):
					f.Message = fmt.Sprintf("replica set %s does not replace the chart's default: rs0 is rendered beside it, and only rs0 gets the defaults", name)
					f.Advice = []string{"Use the key rs0, with another name if you like; or set replsets.rs0 to null.", "If you want both, write replsets.rs0 too."}
				case set["resources"] == nil && set["affinity"] == nil && (wrote("[") || wrote("."+name+".")):
					f.Message = fmt.Sprintf("replica set %s gets none of the chart's defaults, so it runs with no resource requests or limits", name)
					if !wrote("[") && name != "rs0" && (wrote(".rs0") || !hasDefault) || wrote("[") && operator.Within(db.crVersion, "<1.16.0") {
						f.Severity = report.Info // The default was kept or dropped on purpose, or this is the shape that the old chart wants.
					}
					if !wrote("[") && !wrote(".rs0") && len(db.spec.List("replsets")) > 1 {
						f.Evidence = []string{"the chart's default rs0 is rendered beside it"}
					}
				default:
					continue
				}
				db.report(f)
			}
		}),
	}
}

// beatenByDefaults reports the values that the chart reads only where its own default beside them is null.
func (db database) beatenByDefaults() {
	for _, path := range db.p.Head.Values {
		if db.unread(path) {
			continue
		}
		for _, pair := range [][3]string{{"volumeSpec", "emptyDir", "pvc"}, {"podDisruptionBudget", "minAvailable", "maxUnavailable"}} {
			i := slices.IndexFunc(path, func(step object.Step) bool { return step.Key == pair[0] })
			if i < 0 || i+1 >= len(path) || path[i+1].Key != pair[1] || slices.ContainsFunc(members(db.Now()), func(m member) bool { return m.spec.Get(pair[0], pair[1]) != nil }) ||
				!slices.ContainsFunc(members(db.Now()), func(m member) bool { return m.isConfiguredAt(path[:i]) }) {
				continue
			}
			db.report(rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Tag: path[:i+2].String(),
				Message: fmt.Sprintf("%s has no effect: the chart's default %s wins", path[:i+2], pair[2]),
				Blame:   []rules.Blame{{Key: db.Key, Field: path[:i+2], Ask: rendered.WhereWritten}},
				Advice:  []string{fmt.Sprintf("Set %s to null.", path[:i+1].Child(pair[2]))}})
		}
	}
}

// isConfiguredAt reports whether a values path is the chart's block for the member.
func (m member) isConfiguredAt(values object.Path) bool {
	key := values.LastKey()
	return key == m.role || m.role == mongod && (key == m.spec.Str("name") || key == "configrs" && m.path.LastKey() == "configsvrReplSet")
}

// leftOut reports the values that the chart renders only while another is on.
func (db database) leftOut() {
	if len(db.p.Of(group, kind)) > 1 {
		return // A value may be another database's.
	}
	spec := db.Now().Map("spec")
	for _, path := range db.p.Head.Values {
		if db.unread(path) {
			continue
		}
		var needs string
		switch parent := "." + path.Parent().String(); {
		case strings.HasSuffix(parent, ".upgradeOptions") && spec["upgradeOptions"] == nil && spec.Str("updateStrategy") == "":
			needs = "updateStrategy"
		// The chart's defaults have enabled and oplogOnly, so a copy of them says nothing of what the user wants.
		case strings.HasSuffix(parent, ".backup.pitr") && spec.Get("backup", "enabled") == false && !spec.Bool("backup", "pitr", "enabled") &&
			!slices.Contains([]string{"enabled", "oplogOnly"}, path.LastKey()):
			needs = "backup.enabled"
		default:
			continue
		}
		db.report(rules.Finding{Severity: report.Warning, Effect: report.IgnoredValue, Tag: path.String(),
			Message: fmt.Sprintf("%s has no effect: the chart leaves it out without %s", path, needs),
			Blame:   []rules.Blame{{Key: db.Key, Field: path, Ask: rendered.WhereWritten}},
			Advice:  []string{fmt.Sprintf("Set %s, or take the value out.", needs)}})
	}
}

// unread reports whether values/unread already names a value.
func (db database) unread(path object.Path) bool {
	return slices.ContainsFunc(db.p.Head.Notes, func(n rendered.Note) bool { return n.Kind == rendered.Unread && path.Under(n.Causes[0].Path) })
}
