package plan

import (
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// Manager is an entry of an object's managedFields.
type Manager struct{ Name, Subresource, Time string }

// IsArgo reports whether a field manager is Argo CD.
func IsArgo(manager string) bool {
	return manager == "argocd-controller" || manager == "argocd-application-controller"
}

// ByHand reports whether the manager is a tool that people use, and so not one that will write again by itself.
func (m Manager) ByHand() bool {
	name := strings.ToLower(m.Name)
	return slices.ContainsFunc([]string{"kubectl", "k9s", "lens", "mozilla", "dashboard", "headlamp", "helm", "terraform", "argocd-server", "curl", "openapi-generator", "node-fetch", "rancher"},
		func(tool string) bool { return strings.HasPrefix(name, tool) }) || name == "oc"
}

// Managers returns who owns a field of a live object, or anything in it, latest first.
func Managers(o object.Object, field object.Path) []Manager {
	var out []Manager
	for _, entry := range o.Maps("metadata", "managedFields") {
		if owns(entry.Map("fieldsV1"), map[string]any(o), field) {
			out = append(out, Manager{entry.Str("manager"), entry.Str("subresource"), entry.Str("time")})
		}
	}
	slices.SortStableFunc(out, func(a, b Manager) int { return strings.Compare(b.Time, a.Time) })
	return out
}

func owns(set object.Object, value any, field object.Path) bool {
	if set == nil || len(field) == 0 {
		return set != nil
	}
	// An empty set under a list or map stands for all of it.
	if len(set) == 0 {
		return true
	}
	inner, found := object.At(value, field[:1])
	if !field[0].Item {
		return owns(set.Map("f:"+field[0].Key), inner, field[1:])
	}
	for name := range set {
		if text, ok := strings.CutPrefix(name, "v:"); ok && found && text == strings.Trim(object.Text([]any{inner}), "[]") {
			return true
		}
		text, ok := strings.CutPrefix(name, "k:")
		if !ok || !found {
			continue
		}
		keys, _ := object.FromJSON([]byte(text))
		item, _ := inner.(map[string]any)
		if !slices.ContainsFunc(object.SortedKeys(keys), func(key string) bool { return !object.Equal(keys[key], item[key]) }) {
			return owns(set.Map(name), inner, field[1:])
		}
	}
	return false
}

// Writer returns who, other than the app's own applier, last wrote a live field.
func (r *Resource) Writer(field object.Path) (Manager, bool) {
	appliers := Managers(r.Live, object.Field("metadata", "annotations", object.LastApplied))
	for _, m := range Managers(r.Live, field) {
		applied := slices.ContainsFunc(appliers, func(a Manager) bool { return a.Name == m.Name && a.Subresource == m.Subresource })
		if !IsArgo(m.Name) && !applied && m.Name != "before-first-apply" && m.Subresource != "status" {
			return m, true
		}
	}
	return Manager{}, false
}
