package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/kubectl"
	"github.com/driftlens/driftlens/internal/object"
)

const (
	trackLabel      = "label"
	trackAnnotation = "annotation"
	trackBoth       = "annotation+label"
	installationID  = "argocd.argoproj.io/installation-id"
	maxLabel        = 63
)

// Track adds the tracking label or annotation. CRDs get none.
func (a *App) Track(target object.Object) object.Object {
	key := target.Key()
	if key.IsCRD() {
		return target
	}
	if a.settings.Tracking == trackLabel {
		return mark(target, "labels", a.settings.labelKey(), a.instance)
	}
	id := a.instance + ":" + key.Group + "/" + key.Kind + ":" + cmp.Or(key.Namespace, a.app.Spec.Destination.Namespace) + "/" + key.Name
	target = mark(target, "annotations", object.TrackingID, id).With(nil, "metadata", "annotations", installationID)
	if a.settings.installationID != "" {
		target = mark(target, "annotations", installationID, a.settings.installationID)
	}
	if a.settings.Tracking == trackBoth {
		target = mark(target, "labels", a.settings.labelKey(), shortLabel(a.instance))
	}
	return target
}

// mark sets a label or an annotation, unless that would paper over a render whose labels or annotations are no map.
func mark(o object.Object, section, key, value string) object.Object {
	if o.Get("metadata", section) != nil && o.Map("metadata", section) == nil {
		return o
	}
	return o.With(value, "metadata", section, key)
}

func shortLabel(instance string) string {
	if len(instance) <= maxLabel {
		return instance
	}
	return strings.TrimRight(instance[:maxLabel], "-_.")
}

// Owner returns the instance name of the Application that tracks a live object, or "".
func (a *App) Owner(live object.Object) string {
	if a.settings.Tracking == trackLabel {
		return live.Label(a.settings.labelKey())
	}
	if live.Annotation(installationID) != a.settings.installationID {
		return ""
	}
	return annotatedOwner(live)
}

// annotatedOwner reads the tracking id. One that names another object was copied there by a controller.
func annotatedOwner(live object.Object) string {
	parts, key := strings.SplitN(live.Annotation(object.TrackingID), ":", 3), live.Key()
	if len(parts) != 3 || parts[1] != key.Group+"/"+key.Kind {
		return ""
	}
	if namespace, name, _ := strings.Cut(parts[2], "/"); name != key.Name || key.Namespace != "" && namespace != key.Namespace {
		return ""
	}
	return parts[0]
}

// InferTracking returns the tracking method that the live counterparts of an app's rendered objects show,
// or "" if they do not tell.
func InferTracking(s Settings, instance string, live []object.Object) string {
	var annotated, labelled, byLabelAlone int
	for _, o := range live {
		switch label := o.Label(s.labelKey()); {
		case o == nil || o.Key().IsCRD():
		case annotatedOwner(o) == instance:
			annotated++
			if label == shortLabel(instance) {
				labelled++
			}
		case label == instance && o.Annotation(object.TrackingID) == "" && appliedByArgoCD(o):
			byLabelAlone++
		}
	}
	switch {
	// The label may well be the chart's own. Adding one that every object has is harmless; missing one is not.
	case annotated > 0 && labelled == annotated:
		return trackBoth
	case annotated > 0:
		return trackAnnotation
	case byLabelAlone > 0:
		return trackLabel
	}
	return ""
}

func appliedByArgoCD(o object.Object) bool {
	if entries := o.Maps("metadata", "managedFields"); len(entries) > 0 {
		return slices.ContainsFunc(entries, func(entry object.Object) bool {
			return entry.Str("manager") == apiserver.Manager || entry.Str("manager") == "argocd-application-controller"
		})
	}
	// Helm itself writes no last-applied, and marks what it installs.
	return kubectl.LastApplied(o) != nil && o.Annotation("meta.helm.sh/release-name") == ""
}

// migrateTracking hides what only shows that live was last synced under label tracking.
func (a *App) migrateTracking(target, live object.Object) object.Object {
	key := a.settings.labelKey()
	if a.settings.Tracking == trackLabel || live.Label(key) == "" || live.Key().IsCRD() {
		return live
	}
	if id := target.Annotation(object.TrackingID); live.Annotation(object.TrackingID) == "" && id != "" {
		live = mark(live, "annotations", object.TrackingID, id)
	}
	if target.Label(key) == "" {
		live = withoutEntry(live, "labels", key)
	}
	return live
}

// withoutEntry removes a label or an annotation, and their map if it was the last.
func withoutEntry(o object.Object, section, key string) object.Object {
	if _, ok := o.Map("metadata", section)[key]; ok && len(o.Map("metadata", section)) == 1 {
		return o.With(nil, "metadata", section)
	}
	return o.With(nil, "metadata", section, key)
}
