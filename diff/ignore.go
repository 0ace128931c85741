package diff

import (
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/diff/internal/ignore"
	"github.com/driftlens/driftlens/diff/internal/refusal"
	"github.com/driftlens/driftlens/internal/object"
)

// IgnoreMatch is what one entry of an Application's ignoreDifferences does to one object.
type IgnoreMatch struct {
	Index int
	// Matches reports whether the entry's group, kind, name and namespace fit the object.
	Matches bool
	// Fields are the fields that the entry's pointers and jq expressions name in the object. They are given
	// even where Matches is false, which tells an entry with the wrong group from one meant for another object.
	Fields []object.Path
	// Managers are the entry's managedFieldsManagers. What they hide depends on the live object.
	Managers []string
}

// IgnoreRules returns, for each entry of the Application's ignoreDifferences, what it does to the object.
func (a *App) IgnoreRules(target object.Object) []IgnoreMatch {
	if len(a.rules) == 0 {
		return nil
	}
	target = canonical(target)
	out := make([]IgnoreMatch, len(a.rules))
	for i, rule := range a.rules {
		out[i] = IgnoreMatch{Index: i, Matches: rule.Matches(target.Key()), Managers: rule.ManagedFieldsManagers}
		for _, field := range rule.Fields(target) {
			out[i].Fields = append(out[i].Fields, refusal.Named(field, target))
		}
	}
	return out
}

// normalizer takes out of an object what Argo CD is set up not to compare.
type normalizer struct {
	rules      []ignore.Rule
	knownTypes []ignore.KnownType
	status     bool
}

func (a *App) normalizer(key object.Key) normalizer {
	n := normalizer{knownTypes: a.settings.knownTypesOf(key.GroupKind()), status: a.settings.ignoresStatus(key)}
	for _, rule := range slices.Concat(a.rules, a.settings.rules) {
		if rule.Matches(key) {
			n.rules = append(n.rules, rule)
		}
	}
	return n
}

func (n normalizer) withoutRules() normalizer {
	n.rules = nil
	return n
}

func (n normalizer) apply(o object.Object) object.Object {
	for _, rule := range n.rules {
		o = rule.Remove(o)
	}
	if n.status {
		o = o.With(nil, "status")
	}
	for _, known := range n.knownTypes {
		o = known.Normalize(o)
	}
	return o
}

// withoutManaged applies the rules' managedFieldsManagers, which need both objects.
func (n normalizer) withoutManaged(kind *apiserver.Kind, target, live object.Object) (restOfTarget, restOfLive object.Object, err error) {
	var managers []string
	for _, rule := range n.rules {
		managers = append(managers, rule.ManagedFieldsManagers...)
	}
	if len(managers) == 0 {
		return target, live, nil
	}
	parser, err := kind.Parser()
	if err != nil {
		return nil, nil, err
	}
	restOfTarget, restOfLive = ignore.Managed(target, live, managers, parser.Type(apiserver.GVK(target)))
	return restOfTarget, restOfLive, nil
}

// ownedByArgoCDAlone returns the fields of live that no one but Argo CD has written.
func ownedByArgoCDAlone(live object.Object) []object.Path {
	own := ignore.Owned(live, func(name string) bool { return name == apiserver.Manager })
	others := ignore.Owned(live, func(name string) bool { return name != apiserver.Manager })
	var out []object.Path
	own.Difference(others).Leaves().Iterate(func(field fieldpath.Path) {
		if path, ok := ignore.Locate(field, live); ok {
			out = append(out, path)
		}
	})
	return out
}
