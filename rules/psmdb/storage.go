package psmdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

var claimField = object.Field("volumeSpec", "persistentVolumeClaim")

// volume is a member's claim template, with what it replaces.
type volume struct {
	database
	member
	field    object.Path
	now, old object.Object
	// claims are the live ones.
	claims []object.Object
}

// claimOf returns a member's claim template and its path; one without its own has its replica set's.
func claimOf(m member) (object.Object, object.Path) {
	if m.spec["volumeSpec"] == nil {
		return m.set.Map("volumeSpec", "persistentVolumeClaim"), m.setPath.Join(claimField)
	}
	return m.spec.Map("volumeSpec", "persistentVolumeClaim"), m.path.Join(claimField)
}

func (db database) claimsOf(name string) []object.Object {
	return slices.DeleteFunc(db.p.Live.List(object.GroupKind{Kind: "PersistentVolumeClaim"}, db.Key.Namespace), func(claim object.Object) bool {
		ordinal, found := strings.CutPrefix(claim.Name(), "mongod-data-"+name+"-")
		return !found || strings.Trim(ordinal, "0123456789") != ""
	})
}

// gibibytes rounds up, as the operator does before it compares sizes.
func gibibytes(value any) int64 {
	quantity, err := resource.ParseQuantity(object.Text(value))
	if err != nil {
		return 0
	}
	return (quantity.Value() + 1<<30 - 1) >> 30
}

func storage() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/storage",
		Summary: "A change of storage does nothing, is undone, or stops the operator.",
		Doc: "Another storage class or kind of volume makes the API server refuse the StatefulSet on every pass, and a size below the claims' capacity stops the pass. From crVersion 1.18.0 a " +
			"larger size is ignored without `enableVolumeExpansion`. Where the class cannot expand, the operator writes the old size back after every sync. " +
			"Its own autoscaling writes a larger size into the resource.",
		Remedy:  "Restore the class or size, or turn expansion on for a class that allows it.",
		Effects: []report.Effect{report.OperatorFails, report.IgnoredValue, report.NeverSyncs},
		Run: forEach(func(db database) {
			before := members(db.Old())
			for _, m := range members(db.stored) {
				v := volume{database: db, member: m}
				if v.now, v.field = claimOf(m); m.role == arbiter || m.role == mongos || m.role != mongod && m.spec["volumeSpec"] == nil {
					continue
				}
				wasOnNode := false
				if i := slices.IndexFunc(before, func(old member) bool { return old.name == m.name }); i >= 0 {
					v.old, _ = claimOf(before[i])
					wasOnNode = isOnNode(before[i])
				}
				if wasOnNode && v.now != nil || v.old != nil && isOnNode(m) {
					v.refused(v.field.Parent(), "Restore the kind of volume.")
				} else if v.now != nil {
					v.claims = db.claimsOf(m.name)
					v.checkClass()
					v.checkSize()
				}
			}
		}),
	}
}

func (v volume) finding(severity report.Severity, effect report.Effect, field object.Path, message string, advice ...string) rules.Finding {
	return rules.Finding{Severity: severity, Effect: effect, Field: field, Blame: []rules.Blame{v.p.Blame(v.Resource, field)},
		Message: message, Advice: advice, Links: []string{source("1.22.0", controller+"volumes.go")}}
}

func (v volume) checkClass() {
	old := v.old
	if templates := v.liveSet(v.member).Maps("spec", "volumeClaimTemplates"); len(templates) > 0 {
		old = templates[0].Map("spec")
	}
	if old != nil && old.Str("storageClassName") != v.now.Str("storageClassName") {
		v.refused(v.field.Child("storageClassName"), "Restore the storage class.")
	}
}

// isOnNode reports whether a member's data is in an emptyDir or a hostPath. A claim beats both.
func isOnNode(m member) bool {
	volumeSpec := m.spec.Map("volumeSpec")
	return volumeSpec["persistentVolumeClaim"] == nil && (volumeSpec["emptyDir"] != nil || volumeSpec["hostPath"] != nil)
}

func (v volume) refused(field object.Path, advice string) {
	v.report(v.finding(report.Error, report.OperatorFails, field,
		fmt.Sprintf(`the sync passes, but the API server refuses the operator's update of %s on every pass: "updates to statefulset spec for fields other than ... are forbidden"`, v.name),
		advice, "To move the data, restore a backup into a new cluster, or replace the members one by one after deleting the StatefulSet with --cascade=orphan."))
}

// capacity returns the smallest live claim in GiB, or else the old request.
func (v volume) capacity() (size int64, isLive bool) {
	for _, claim := range v.claims {
		if own := gibibytes(claim.Get("status", "capacity", "storage")); own > 0 && (size == 0 || own < size) {
			size = own
		}
	}
	return cmp.Or(size, gibibytes(v.old.Get("resources", "requests", "storage"))), size > 0
}

func (v volume) checkSize() {
	spec, field := v.database.spec, v.field.Child("resources", "requests", "storage")
	wanted := gibibytes(v.now.Get("resources", "requests", "storage"))
	external, expands := spec.Bool("enableExternalVolumeAutoscaling"), spec.Bool("enableVolumeExpansion")
	// The newer block beats the older switches whole.
	if scaling := spec.Map("storageScaling"); scaling != nil {
		external, expands = scaling.Bool("enableExternalAutoscaling"), scaling.Bool("enableVolumeScaling")
	}
	if external || !operator.Within(v.version, ">=1.16.0") {
		return
	}
	if spec.Bool("storageScaling", "autoscaling", "enabled") && v.p.Fights(v.Resource, field, "16Pi", operatorName) {
		v.report(v.finding(report.Warning, report.NeverSyncs, field,
			fmt.Sprintf("the operator's autoscaling writes a larger size for %s into the resource; a sync then asks for less than the disk has, which stops the operator", v.name),
			"Ignore the size, with RespectIgnoreDifferences=true."))
	}
	capacity, isLive := v.capacity()
	switch {
	case capacity == 0 || wanted == 0 || wanted == capacity:
	case wanted < capacity:
		f := v.finding(report.Error, report.OperatorFails, field,
			fmt.Sprintf(`the operator stops at %s on every pass, and updates no later StatefulSet: "requested storage is less than actual storage"`, v.name),
			fmt.Sprintf("Ask for %dGi or more; a volume cannot shrink.", capacity))
		if !isLive {
			f.Evidence = []string{"this takes the claims to have the size that was asked for before"}
		}
		v.reportForVersion(f)
	case !expands && operator.Within(v.crVersion, ">=1.18.0"):
		v.report(v.finding(report.Warning, report.IgnoredValue, field,
			fmt.Sprintf("the volumes of %s stay at %dGi with no error: from crVersion 1.18.0 the operator resizes only with enableVolumeExpansion", v.name, capacity),
			"Set enableVolumeExpansion to true (storageScaling.enableVolumeScaling, where that block is set), if the storage class allows expansion."))
	default:
		v.checkExpansion(field, capacity)
		v.checkQuota(field, capacity, wanted)
	}
}

func (v volume) checkExpansion(field object.Path, capacity int64) {
	name := v.now.Str("storageClassName")
	if len(v.claims) > 0 {
		name = cmp.Or(v.claims[0].Str("spec", "storageClassName"), name)
	}
	classes := v.p.Objects("storage.k8s.io", "StorageClass", "")
	i := slices.IndexFunc(classes, func(class object.Object) bool {
		return class.Name() == name || name == "" && class.Annotation("storageclass.kubernetes.io/is-default-class") == "true"
	})
	if i < 0 {
		v.p.Skip("whether the storage class of %s allows expansion: it is neither in Git nor in live state", v.name)
		return
	}
	if !classes[i].Bool("allowVolumeExpansion") {
		f := v.finding(report.Error, report.NeverSyncs, field,
			fmt.Sprintf(`the volumes of %s cannot grow, so the operator logs "Reverting volume template" and writes %dGi back into the resource after every sync`, v.name, capacity),
			"Restore the size.", "Or set allowVolumeExpansion on the storage class, if its driver can do that.")
		f.Evidence = []string{fmt.Sprintf("storage class %s does not allow expansion", classes[i].Name()), "operators from 1.16.0 do this (K8SPSMDB-733)"}
		v.reportForVersion(f)
	}
}

// checkQuota reports a resize for which a live ResourceQuota has no room.
func (v volume) checkQuota(field object.Path, capacity, wanted int64) {
	var growth int64
	for _, claim := range v.claims {
		growth += max(wanted-gibibytes(claim.Get("spec", "resources", "requests", "storage")), 0)
	}
	for _, quota := range v.p.Objects("", "ResourceQuota", v.Key.Namespace) {
		hard, used := quota.Get("spec", "hard", "requests.storage"), v.p.Live.Get(quota.Key()).Get("status", "used", "requests.storage")
		if growth == 0 || hard == nil || used == nil || gibibytes(used)+growth <= gibibytes(hard) {
			continue
		}
		f := v.finding(report.Warning, report.NeverSyncs, field,
			fmt.Sprintf(`a quota stops the resize of %s, so the operator logs "Reverting volume template" and writes %dGi back into the resource after every sync`, v.name, capacity),
			"Raise the quota first, or restore the size.")
		f.Evidence = []string{fmt.Sprintf("the claims need %dGi more, and %s has %s of %s in use", growth, quota.Key(), object.Text(used), object.Text(hard))}
		v.reportForVersion(f)
	}
}

func dataLoss() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/data-loss",
		Summary: "A database, a replica set or the encryption key goes away.",
		Doc: "A resource that is pruned takes its claims with it under the finalizer `delete-psmdb-pvc`, and a renamed resource or replica set starts on empty volumes. " +
			"From crVersion 1.17.0 the encryption key's Secret has the instance label and no owner, so under label tracking an app that is named like the database counts it " +
			"as its own, and automated pruning deletes it.",
		Remedy:  "Keep the name; protect the resource with `Prune=false`; track by annotation.",
		Effects: []report.Effect{report.DataLoss},
		Run: func(p *rules.Pass) {
			for _, f := range operator.Removals(p, group, kind, "delete-psmdb-pvc") {
				f.Links = []string{source("1.22.0", controller+"finalizers.go")}
				p.Report(f)
			}
			forEach(database.losesData)(p)
		},
	}
}

func (db database) losesData() {
	now := members(db.stored)
	for _, old := range members(db.Old()) {
		if claim, _ := claimOf(old); old.role != mongod || claim == nil || old.path.LastKey() != "replsets" ||
			slices.ContainsFunc(now, func(m member) bool { return m.name == old.name }) {
			continue
		}
		db.report(rules.Finding{Severity: report.Warning, Effect: report.DataLoss, Field: old.path, Blame: []rules.Blame{db.p.Blame(db.Resource, specField.Child("replsets"))},
			Message: fmt.Sprintf("replica set %s leaves the database; its data stays behind in its claims unless it is drained first, and a renamed one starts empty", old.name),
			Advice:  []string{"Keep the name.", "To remove a shard, move its databases off it first."}, Links: []string{source("1.22.0", controller+"psmdb_controller.go")}})
	}
	key := object.Key{Kind: "Secret", Namespace: db.Key.Namespace, Name: cmp.Or(db.spec.Str("secrets", "encryptionKey"), db.Key.Name+"-mongodb-encryption-key")}
	p, found := db.p, db.p.Live.Get(key)
	tracked := p.Settings.Tracking == "label" && cmp.Or(p.Settings.LabelKey, object.InstanceLabel) == object.InstanceLabel && p.Instance == db.Key.Name
	if !tracked || !p.AutoPrunes() || !operator.Within(db.crVersion, ">=1.17.0") || len(p.World.Get(key)) > 0 ||
		found != nil && (found.Label(object.InstanceLabel) != p.Instance || p.SyncOption(found, "Prune=false")) {
		return
	}
	db.report(rules.Finding{Severity: report.Warning, Effect: report.DataLoss, Resource: key,
		Blame:    []rules.Blame{{Field: object.Field("spec", "syncPolicy", "automated", "prune"), Ask: rendered.WhereInApplication}},
		Message:  fmt.Sprintf("automated pruning may delete %s, without which the data cannot be read", key),
		Evidence: []string{"the operator gives it the label " + object.InstanceLabel + " and no owner, so under label tracking Argo CD counts it as this app's"},
		Advice:   []string{"Track by annotation, or give the Application another name than the database.", "Or create the Secret yourself, and name it in secrets.encryptionKey."}})
}
