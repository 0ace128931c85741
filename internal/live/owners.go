package live

import (
	"maps"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
)

// owner leaves out the API group, as operators have moved their kinds between groups.
type owner struct {
	kind, name string
}

type child struct {
	key      object.Key
	ownerUID string
}

// Descendants returns, sorted, what the object owns directly or not, and the claims of every StatefulSet on the way.
// The object itself need not be held.
func (s *State) Descendants(key object.Key) []object.Object {
	if s == nil {
		return nil
	}
	key = s.normal(key)
	seen := map[object.Key]bool{key: true}
	for queue := []object.Key{key}; len(queue) > 0; queue = queue[1:] {
		for _, next := range append(s.owned(queue[0]), s.claims(queue[0])...) {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	delete(seen, key)
	var out []object.Object
	for _, key := range slices.SortedFunc(maps.Keys(seen), object.Key.Compare) {
		out = append(out, s.byKey[key])
	}
	return out
}

func (s *State) owned(key object.Key) []object.Key {
	uid := s.byKey[key].Str("metadata", "uid")
	var out []object.Key
	for _, c := range s.children[owner{key.Kind, key.Name}] {
		if (key.Namespace == "" || key.Namespace == c.key.Namespace) && (uid == "" || c.ownerUID == "" || uid == c.ownerUID) {
			out = append(out, c.key)
		}
	}
	return out
}

// claims finds a StatefulSet's claims by their names, TEMPLATE-SET-ORDINAL, since by default they have no owner.
func (s *State) claims(key object.Key) []object.Key {
	if !key.Is("apps", "StatefulSet") {
		return nil
	}
	var out []object.Key
	for _, template := range s.byKey[key].Maps("spec", "volumeClaimTemplates") {
		prefix := template.Name() + "-" + key.Name + "-"
		for _, claim := range s.byScope[Scope{object.GroupKind{Kind: "PersistentVolumeClaim"}, key.Namespace}] {
			ordinal, ok := strings.CutPrefix(claim.Name(), prefix)
			if ok && ordinal != "" && strings.Trim(ordinal, "0123456789") == "" {
				out = append(out, claim.Key())
			}
		}
	}
	return out
}
