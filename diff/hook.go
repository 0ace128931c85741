package diff

import (
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// Hook reports whether an object is a hook, and so has no sync status. phase holds Argo CD's phases joined by ",",
// or "Skip"; it is empty for a hook that Argo CD never runs, such as a Helm test.
func Hook(o object.Object) (phase string, is bool) {
	own, hasOwn := o.Get("metadata", "annotations", "argocd.argoproj.io/hook").(string)
	helm, hasHelm := o.Get("metadata", "annotations", "helm.sh/hook").(string)
	if !hasOwn && (!hasHelm || helm == "crd-install") {
		return "", false
	}
	named, events := commaList(own), commaList(helm)
	// Argo CD's own annotation overrides Helm's for the phases of a sync, but not for those of a deletion.
	overridden := slices.ContainsFunc([]string{"PreSync", "Sync", "PostSync", "SyncFail", "Skip"},
		func(phase string) bool { return slices.Contains(named, phase) })
	var phases []string
	for _, p := range []struct {
		name   string
		events []string
	}{
		{"PreSync", []string{"pre-install", "pre-upgrade"}}, {"Sync", nil},
		{"PostSync", []string{"post-install", "post-upgrade"}}, {"SyncFail", nil},
		{"PreDelete", []string{"pre-delete"}}, {"PostDelete", []string{"post-delete"}},
	} {
		fromHelm := slices.ContainsFunc(p.events, func(event string) bool { return slices.Contains(events, event) })
		if slices.Contains(named, p.name) || fromHelm && (!overridden || strings.HasSuffix(p.name, "Delete")) {
			phases = append(phases, p.name)
		}
	}
	if len(phases) == 0 && slices.Contains(named, "Skip") {
		return "Skip", true
	}
	return strings.Join(phases, ","), true
}
