package pxc

import (
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/rules"
)

// outcome is what a change does to a component's pods.
type outcome int

const (
	stays outcome = iota
	mayRestart
	restart
)

// Fields as operator 1.19.0 reads them, by the start of their path. One that is in no list may restart.
const (
	// quietFields, of the spec, reach no pod template.
	quietFields = "upgradeOptions updateStrategy users pause passwordGenerationOptions enableVolumeExpansion enableCRValidationWebhook " +
		"ignoreAnnotations ignoreLabels backup.schedule backup.storages backup.allowParallel backup.backoffLimit"
	// quietComponentFields are the same in a component's section.
	quietComponentFields = "size expose exposePrimary exposeReplicas.enabled exposeReplicas.type exposeReplicas.annotations exposeReplicas.labels " +
		"podDisruptionBudget autoRecovery replicationChannels serviceType serviceAnnotations serviceLabels externalTrafficPolicy loadBalancerSourceRanges " +
		"replicasServiceEnabled replicasServiceType replicasServiceAnnotations replicasServiceLabels replicasExternalTrafficPolicy " +
		"replicasLoadBalancerSourceRanges volumeSpec.persistentVolumeClaim.resources"
	// podFields go into the component's pod template, or into a hash there.
	podFields = "image resources configuration nodeSelector tolerations priorityClassName imagePullSecrets sidecars sidecarVolumes runtimeClassName"
	// defaultedFields do too, but one that comes or goes may only spell the operator's default.
	defaultedFields = "affinity imagePullPolicy gracePeriod serviceAccountName schedulerName envVarsSecret podSecurityContext containerSecurityContext " +
		"topologySpreadConstraints"
	// mergedFields are laid over those of the StatefulSet, so one that goes may stay.
	mergedFields = "annotations labels"
)

func among(path object.Path, fields string) bool {
	return slices.ContainsFunc(strings.Fields(fields), func(field string) bool { return path.Under(object.Field(strings.Split(field, ".")...)) })
}

// empty reports whether a value holds nothing but empty maps, lists and strings.
func empty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			if !empty(item) {
				return false
			}
		}
		return true
	case []any:
		return len(v) == 0
	}
	return value == nil || value == ""
}

// effect says what a change, whose path starts below spec, does to a component.
func (db database) effect(c object.Change, component string) outcome {
	respelt := slices.ContainsFunc(c.Path, func(step object.Step) bool { return step.Key == "resources" }) && rules.SameQuantity(c.Old, c.New)
	if len(c.Path) == 0 || respelt || empty(c.Old) && empty(c.New) || among(c.Path, quietFields) {
		return stays
	}
	section, rest := c.Path[0].Key, c.Path[1:]
	wasOn, isOn := db.old.Bool(section, "enabled"), db.spec.Bool(section, "enabled")
	switch {
	case section == component:
		return componentEffect(c, rest)
	case section == pxc:
		return stays
	case section == haproxy || section == proxysql:
		// The database's pods are told which proxy is in front of them.
		if component == pxc && wasOn != isOn {
			return mayRestart
		}
		return stays
	case (section == "pmm" || section == "logcollector") && !wasOn && !isOn, (section == "logcollector" || section == "backup") && component != pxc:
		return stays
	case section == "logcollector" && (wasOn != isOn || among(rest, "image resources")):
		return restart
	case section == "crVersion" && component == pxc && c.Old != nil && c.New != nil && db.spec.Str("initImage")+db.spec.Str("initContainer", "image") == "":
		return restart // It is the tag of the init container's image.
	}
	return mayRestart
}

func componentEffect(c object.Change, field object.Path) outcome {
	switch {
	case among(field, quietComponentFields):
		return stays
	case among(field, podFields), among(field, mergedFields) && c.New != nil, among(field, defaultedFields) && c.Old != nil && c.New != nil:
		return restart
	}
	return mayRestart
}
