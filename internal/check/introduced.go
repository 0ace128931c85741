package check

import (
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// identity is what makes a finding the same on base and head.
func identity(f rules.Finding) string {
	return fmt.Sprint(f.Rule(), f.Effect, f.Resource, f.Field, f.Tag)
}

// known is a finding's severity in another pass; it is empty where that pass lacks the finding.
type known report.Severity

// atLeastAsBad reports whether the other pass had the finding, and no milder.
func (k known) atLeastAsBad(severity report.Severity) bool {
	return k != "" && report.Severity(k).AtLeast(severity)
}

func byIdentity(findings []rules.Finding) map[string]known {
	out := map[string]known{}
	for _, f := range findings {
		if !out[identity(f)].atLeastAsBad(f.Severity) {
			out[identity(f)] = known(f.Severity)
		}
	}
	return out
}

// onBase returns what the rules find where the change is left out.
func (w *writer) onBase() map[string]known {
	release := w.subject.release
	if release.Base == nil || release.Was == nil || !slices.ContainsFunc(w.pass.Findings, func(f rules.Finding) bool { return !f.ByChange }) {
		return nil
	}
	// A restart that follows from the change needs no second look, unless live state may have caused it.
	if w.pass.Live == nil && !slices.ContainsFunc(w.pass.Findings, func(f rules.Finding) bool { return f.Effect != report.Rollout || f.Tag != "" }) {
		return nil
	}
	view := w.cluster.base()
	view.DryRun = w.pass.DryRun
	app, err := w.pass.Again(*asItWas(release), view)
	if err != nil {
		return nil
	}
	return byIdentity(rules.Run(app, w.rules()).Findings)
}
