package psmdb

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

func autoUpgrade() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/auto-upgrade",
		Summary: "The operator writes its own image tags into the resource.",
		Doc: "Unless `upgradeOptions.apply` is `disabled` or `never`, the operator asks Percona's version service at creation and on a schedule, and saves three images in " +
			"the resource. Each sync puts the old tags back and restarts the database. It was the chart's default up to 1.12.5. It is an error where live state shows other images.",
		Remedy:  "Set `upgradeOptions.apply: disabled`, or ignore the three fields with `RespectIgnoreDifferences=true`.",
		Effects: []report.Effect{report.NeverSyncs, report.RestartLoop},
		Run: forEach(func(db database) {
			operator.AutoUpgrade{
				Manager:  operatorName,
				Images:   []object.Path{specField.Child("image"), specField.Child("backup", "image"), specField.Child("pmm", "image")},
				Evidence: "every operator version does this, by design, once the version service names other images than Git's",
				Link:     source("1.22.0", controller+"version.go"),
			}.Check(db.p, db.Resource)
		}),
	}
}

func writeBack() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/write-back",
		Summary: "The operator has saved the resource in its own spelling.",
		Doc: "When it sets or clears an annotation, the operator writes the whole resource through its Go types: `0.5G` becomes `500M`, and fields that are false vanish. " +
			"One sync mends it, so it is not the fight that it looks like.",
		Remedy:  "Sync once.",
		Effects: []report.Effect{report.LiveDrift},
		Run: forEach(func(db database) {
			if !slices.ContainsFunc(plan.Managers(db.Live, specField), func(m plan.Manager) bool { return m.Name == operatorName && m.Subresource == "" }) {
				return
			}
			var fields []object.Path
			for _, change := range db.Pending.Changes {
				vanished := change.Old == nil && isBlank(change.New) || change.New == nil && (isBlank(change.Old) || change.Old == "0s")
				if change.Path.Under(specField) && (vanished || rules.SameQuantity(change.Old, change.New)) && !db.p.Explained(db.Key, change.Path) &&
					db.p.Blame(db.Resource, change.Path).Ask != rendered.WhatChanged {
					fields = append(fields, change.Path)
				}
			}
			if len(fields) > 0 {
				db.report(rules.Finding{Severity: report.Info, Effect: report.LiveDrift, Field: fields[0], Explains: fields, Causes: []rendered.Cause{},
					Message: fmt.Sprintf("the operator has saved %s in its own spelling; one sync mends that, and restarts nothing", rules.List(fields)),
					Links:   []string{source("1.22.0", controller+"smart.go")}})
			}
		}),
	}
}

// isBlank reports whether Go's omitempty drops the value, or all that is in it.
func isBlank(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			if !isBlank(item) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == nil || value == false || value == ""
}
