package psmdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
	"github.com/driftlens/driftlens/rules/internal/operator"
)

func restarts() rules.Rule {
	return rules.Rule{
		ID:      "psmdb/restarts",
		Summary: "The change makes the operator restart database pods.",
		Doc: "The old and the new resource are compared as the operator understands them, and a model says which StatefulSets each changed field reaches. The operator's " +
			"own image counts too, as every pod's init container runs it, and so do TLS Secrets in Git. A field or operator version that the model does not know is listed " +
			"under `mayRestart`. Sizes, Services, budgets and backup schedules restart nothing, and neither does anything under `updateStrategy: OnDelete`.",
		Remedy:  "Nothing, if the restart is intended.",
		Effects: []report.Effect{report.Rollout},
		Run: forEach(func(db database) {
			m, err := loadModel()
			if err != nil {
				db.p.Skip("restarts of %s: %v", db.Key, err)
				return
			}
			old, now := db.Old(), db.stored
			if old == nil || old.Bool("spec", "pause") || db.spec.Bool("pause") {
				return
			}
			// A refused sync is compared as rendered, since only the stored form has the CRD's defaults.
			if db.Outcome.Stored == nil && !db.Covered && db.Base != nil {
				old = db.Base.Object
			}
			// Most resources do not change, and then only the operator's image or a Secret restarts them.
			if !object.Equal(old["spec"], now["spec"]) {
				old, now = m.normalised(old), m.normalised(now)
			}
			f := &forecast{database: db, model: m, old: old, now: now, sure: map[string]bool{}, maybe: map[string]bool{}}
			f.run()
			f.write()
		}),
	}
}

// forecast works out which of a database's StatefulSets restart.
type forecast struct {
	database
	model    model
	old, now object.Object
	// staying are the members on both sides, as they become; was has them as they were, by name.
	staying []member
	was     map[string]member

	sure, maybe     map[string]bool
	blames          []rules.Blame
	marks           []rules.Reason
	reasons, doubts []string
}

func (f *forecast) run() {
	f.was = map[string]member{}
	for _, m := range members(f.old) {
		f.was[m.name] = m
	}
	for _, m := range members(f.now) {
		if old, stays := f.was[m.name]; stays && m.size() > 0 && old.size() > 0 {
			f.staying = append(f.staying, m)
		} else if !stays && m.role == mongod && m.path.LastKey() == "replsets" {
			f.certificates(m.path, "a new shard adds names to the certificates")
		}
	}
	for _, change := range object.Changes(f.old["spec"], f.now["spec"]) {
		change.Path = specField.Join(change.Path)
		// A block that comes or goes whole is judged by each field in it.
		paths := []object.Path{change.Path}
		block, _ := change.New.(map[string]any)
		if change.New == nil {
			block, _ = change.Old.(map[string]any)
		}
		if len(block) > 0 {
			paths = nil
			object.Leaves(block, func(inner object.Path, _ any) { paths = append(paths, change.Path.Join(inner)) })
		}
		for _, path := range paths {
			f.field(path)
		}
	}
	f.initImage()
	f.secrets()
}

// mark records that a field restarts members, or may.
func (f *forecast) mark(sure bool, list []member, why string, blames ...rules.Blame) {
	if len(list) == 0 {
		return
	}
	into, notes := f.maybe, &f.doubts
	if sure = sure && operator.Within(f.version, f.model.Known); sure {
		into, notes = f.sure, &f.reasons
	}
	for _, m := range list {
		into[m.name] = true
		for _, blame := range blames {
			f.marks = append(f.marks, rules.Reason{Blame: blame, Workload: f.workload(m), Sure: sure})
		}
	}
	if !slices.Contains(*notes, why) {
		*notes = append(*notes, why)
	}
	f.blames = append(f.blames, blames...)
}

func (f *forecast) where(keep func(member) bool) []member {
	return slices.DeleteFunc(slices.Clone(f.staying), func(m member) bool { return !keep(m) })
}

// field applies the model to one changed field.
func (f *forecast) field(path object.Path) {
	// The innermost block that holds the field decides its scope.
	var owner *member
	for _, m := range slices.Concat(members(f.old), members(f.now)) {
		if path.Under(m.path) && (owner == nil || len(m.path) >= len(owner.path)) {
			owner = &m
		}
	}
	scope, matches := f.staying, matching(f.model.Cluster, path[1:])
	if owner != nil {
		rest := path[len(owner.path):]
		// A block that is new, gone or switched off has no pods to restart.
		if !slices.ContainsFunc(f.staying, func(m member) bool { return m.name == owner.name }) || len(rest) == 0 ||
			slices.Contains([]string{arbiter, nonvoting, hidden}, rest[0].Key) {
			return
		}
		scope, matches = f.where(func(m member) bool { return m.setPath.Equal(owner.setPath) }), nil
		if owner.role == mongod {
			matches = matching(f.model.Set, rest)
		}
		if matches == nil {
			matches = matching(f.model.Member, rest)
		}
		if owner.path.LastKey() == "configsvrReplSet" {
			f.apply(path, matching(f.model.ConfigServers, rest), f.staying, owner)
		}
	} else if path.Under(specField.Child("replsets")) || path.Under(specField.Child("sharding", mongos)) || path.Under(specField.Child("sharding", "configsvrReplSet")) {
		return // The order of shards, or a block of sharding that is off.
	}
	if len(matches) == 0 || !operator.Within(f.version, f.model.Known) && path.LastKey() != "size" {
		f.mark(false, scope, fmt.Sprintf("what %s reaches is not known for this operator", path), f.p.Blame(f.Resource, path))
	}
	f.apply(path, matches, scope, owner)
}

func (f *forecast) apply(path object.Path, matches []match, scope []member, owner *member) {
	either := func(field string) bool {
		at := specField.Join(dotted(field))
		return f.old.At(at) != nil || f.now.At(at) != nil
	}
	for _, m := range matches {
		if !operator.Within(f.version, m.Operator) || slices.ContainsFunc(m.When, func(field string) bool { return !either(field) }) || slices.ContainsFunc(m.Unless, either) {
			continue
		}
		reached := func(roles []string) []member {
			return slices.DeleteFunc(slices.Clone(scope), func(c member) bool {
				named := slices.Contains(roles, c.role) || owner != nil && c.name == owner.name && slices.Contains(roles, "own")
				return !named || m.Through == "cacheSize" && cacheSize(c) == cacheSize(f.was[c.name]) || m.overriddenBy(c, path, owner)
			})
		}
		blame := f.p.Blame(f.Resource, path)
		f.mark(true, reached(m.Restarts), path.String()+" changes", blame)
		f.mark(false, reached(m.May), path.String()+" changes", blame)
		if m.Through == "certificates" {
			f.certificates(path, path.String()+" changes the names in the certificates")
		}
	}
}

// overriddenBy reports whether a member has its own setting in place of the one that it would inherit.
func (m match) overriddenBy(c member, path object.Path, owner *member) bool {
	if m.Inherited == "" || c.role != nonvoting && c.role != hidden {
		return false
	}
	rest := path[len(owner.path):]
	if m.Inherited == "field" {
		rest = rest[:m.length]
	}
	return c.spec.At(rest) != nil
}

// certificates restarts everything where cert-manager reissues the certificates for new names.
func (f *forecast) certificates(path object.Path, why string) {
	if !f.tlsOn() || f.suppliesSecret("ssl") {
		return
	}
	everyone := slices.DeleteFunc(members(f.now), func(m member) bool { _, stays := f.was[m.name]; return !stays })
	f.mark(f.hasCertManager(), everyone, why+", if cert-manager issues them", f.p.Blame(f.Resource, path))
}

// initImage compares the image of every pod's init container: the operator's own, with crVersion as its tag
// where that is another version.
func (f *forecast) initImage() {
	o := f.operator
	if o.OldImage == "" {
		o.OldImage = o.Image
	}
	_, oldTag := operator.SplitImage(o.OldImage)
	oldVersion := operator.TagVersion(oldTag)
	image := func(resource object.Object, operatorImage string) string {
		_, tag := operator.SplitImage(operatorImage)
		// A resource without crVersion was given that of the operator that first saw it.
		crVersion, version := cmp.Or(operator.ParseVersion(resource.Str("spec", "crVersion")), oldVersion), operator.TagVersion(tag)
		if repository, _, _ := strings.Cut(operatorImage, ":"); crVersion != nil && version != nil && !crVersion.Equal(version) {
			operatorImage = repository + ":" + crVersion.String()
		}
		return cmp.Or(resource.Str("spec", "initImage"), operatorImage)
	}
	blame := f.p.Blame(f.Resource, specField.Child("initImage"))
	own := f.old.Str("spec", "initImage") != f.now.Str("spec", "initImage")
	if !own && o.Release != nil {
		blame = rules.Blame{In: o.Release, Key: o.Key, Field: o.Container.Child("image"), Ask: rendered.WhatChanged}
	}
	switch {
	case !own && o.Image == o.OldImage:
	case image(f.old, o.OldImage) != image(f.now, o.Image):
		f.mark(own || o.Version != nil && oldVersion != nil, f.staying, "the image of every pod's init container changes, which is the operator's own unless initImage is set", blame)
	case !own && (o.Version == nil || oldVersion == nil || o.Version.Minor() != oldVersion.Minor()):
		f.mark(false, f.staying, "the operator moves to another minor version, which should restart nothing while crVersion stays, but that was measured only within 1.16", blame)
	}
}

// secrets follows the Secrets in Git whose content is hashed into the pods, or makes the operator restart them.
func (f *forecast) secrets() {
	users := object.Key{Kind: "Secret", Namespace: f.Key.Namespace, Name: cmp.Or(f.spec.Str("secrets", "users"), "percona-server-mongodb-users")}
	for _, key := range []object.Key{f.secretKey("ssl"), f.secretKey("sslInternal"), users} {
		for _, o := range f.p.World.Get(key) {
			if o.Head == nil || o.Base == nil {
				continue
			}
			if changes, _ := f.p.Diff.Between(o.Base.Object, o.Head.Object); slices.ContainsFunc(changes, func(c object.Change) bool { return c.Path[0].Key == "data" }) {
				f.mark(key != users, f.staying, fmt.Sprintf("the data of %s changes", key), rules.Blame{In: o.Release, Key: key, Field: object.Field("data"), Ask: rendered.WhatChanged})
			}
		}
	}
}

func (f *forecast) workload(m member) report.Workload {
	w := report.Workload{Kind: "StatefulSet", Name: m.name, Namespace: f.Key.Namespace, Pods: int(min(m.size(), f.was[m.name].size()))}
	switch {
	case m.role != mongod:
	case w.Pods == 1:
		w.Note = "its only member restarts, so it is down meanwhile"
	case f.spec.Str("updateStrategy") == "SmartUpdate":
		w.Note = "the primary steps down"
	default:
		w.Note = "the primary restarts, which forces an election"
	}
	return w
}

// workloads returns the StatefulSets that run the database as head has it.
func (db database) workloads() (out []report.Workload) {
	for _, m := range members(db.stored) {
		if m.size() > 0 {
			out = append(out, report.Workload{Kind: "StatefulSet", Name: m.name, Namespace: db.Key.Namespace, Pods: int(m.size())})
		}
	}
	return out
}

func (f *forecast) write() {
	var sure, maybe []report.Workload
	var names []string
	pods, primaries := 0, 0
	for _, m := range members(f.now) {
		if w := f.workload(m); f.sure[m.name] {
			sure, names, pods = append(sure, w), append(names, m.name), pods+w.Pods
			if m.role == mongod {
				primaries++
			}
		} else if f.maybe[m.name] {
			maybe = append(maybe, w)
		}
	}
	// Under OnDelete the pods keep running until someone deletes them.
	if len(sure)+len(maybe) == 0 || f.spec.Str("updateStrategy") == "OnDelete" {
		return
	}
	finding := rules.Finding{Severity: report.Warning, Effect: report.Rollout, Blame: f.blames, Links: []string{source("1.22.0", "psmdb/statefulset.go")},
		Evidence: slices.Concat(f.reasons[:min(len(f.reasons), 5)], f.doubts[:min(len(f.doubts), 3)]),
		ByChange: slices.ContainsFunc(f.blames, func(b rules.Blame) bool {
			return b.Ask == rendered.WhatChanged && (b.In == nil || b.In.Base != b.In.Head)
		})}
	if f.blames[0].In == nil {
		finding.Field = f.blames[0].Field
	}
	f.p.Restarts, f.p.MayRestart = append(f.p.Restarts, sure...), append(f.p.MayRestart, maybe...)
	for _, mark := range f.marks {
		f.p.Because(mark.Blame, mark.Workload, mark.Sure)
	}
	if len(sure) == 0 {
		// A rollout finding would claim a restart; mayRestart says that it cannot be decided, and this says why.
		f.p.Skip("whether %s restarts: %s", f.Key.Name, strings.Join(finding.Evidence, "; "))
		return
	}
	finding.Message = fmt.Sprintf("the operator restarts %d pods, one by one, of %s", pods, strings.Join(names, ", "))
	if primaries == 1 {
		finding.Message += "; the primary changes"
	} else if primaries > 1 {
		finding.Message += fmt.Sprintf("; the primaries of %d replica sets change", primaries)
	}
	f.reportForVersion(finding)
}
