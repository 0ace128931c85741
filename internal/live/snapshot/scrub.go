package snapshot

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/secret"
)

// noData replaces every value of a Secret, as in Argo CD's own replies.
const noData = "++++++++"

// scrubber replaces whole strings with placeholders. They are numbered as they are met, so they say nothing of the text.
type scrubber struct {
	state   *live.State
	fields  map[object.Key][]object.Path
	known   *matcher
	numbers map[string]int
}

func newScrubber(s *live.State, secrets Secrets) *scrubber {
	sc := &scrubber{state: s, fields: inheritFields(s, secrets.Fields), numbers: map[string]int{}}
	texts := slices.Clone(secrets.Literals)
	var names []string
	for _, o := range s.All() {
		key := o.Key()
		names = append(names, key.Group, key.Kind, key.Namespace, key.Name)
		if key.IsSecret() {
			names = append(names, object.SortedKeys(o.Map("data"))...)
		}
		texts = append(texts, sc.secretsIn(key, o)...)
		if applied, err := object.FromJSON([]byte(o.Annotation(object.LastApplied))); err == nil {
			texts = append(texts, sc.secretsIn(key, applied)...)
		}
	}
	sc.known = newMatcher(texts, names)
	return sc
}

// inheritFields repeats a workload's secret fields in its revisions and pods, which may hold older values there.
func inheritFields(s *live.State, fields map[object.Key][]object.Path) map[object.Key][]object.Path {
	out := map[object.Key][]object.Path{}
	for key, paths := range fields {
		if s.ClusterScoped(key.GroupKind()) {
			key.Namespace = ""
		}
		out[key] = append(out[key], paths...)
		descendants := s.Descendants(key)
		for _, path := range paths {
			at := slices.IndexFunc(path, func(step object.Step) bool { return step.Key == "template" })
			if at < 0 {
				continue
			}
			for _, o := range descendants {
				template := object.Field("spec", "template")
				switch o.Kind() {
				case "Pod":
					template = nil
				case "ControllerRevision":
					template = object.Field("data", "spec", "template")
				}
				out[o.Key()] = append(out[o.Key()], template.Join(path[at+1:]))
			}
		}
	}
	return out
}

// secretFields returns the secret fields of an object or of its last-applied configuration.
func (sc *scrubber) secretFields(key object.Key, o object.Object) []object.Path {
	// Operators have fields such as "secret" and "encryptionKey" that name a Secret, and rules follow those.
	byName := slices.DeleteFunc(secret.Fields(o), func(path object.Path) bool {
		name, _ := o.At(path).(string)
		field := strings.ToLower(path.LastKey())
		return !key.IsSecret() && (strings.HasSuffix(field, "secret") || strings.HasSuffix(field, "key")) &&
			sc.state.Get(object.Key{Kind: "Secret", Namespace: key.Namespace, Name: name}) != nil
	})
	return append(byName, sc.fields[key]...)
}

// secretsIn returns the strings of an object that are to be masked wherever else they occur.
func (sc *scrubber) secretsIn(key object.Key, o object.Object) []string {
	var out []string
	for _, path := range sc.secretFields(key, o) {
		text, ok := o.At(path).(string)
		if secret.IsData(key, path) {
			if plain, err := base64.StdEncoding.DecodeString(text); err == nil && path[0].Key == "data" {
				text = string(plain)
			}
			ok = text != noData && distinctive(path.LastKey(), strings.TrimSpace(text))
		}
		if ok {
			out = append(out, text)
		}
	}
	return out
}

// object returns a copy without secrets, and with the extra fields masked too.
func (sc *scrubber) object(o object.Object, extra []object.Path) object.Object {
	key := o.Key()
	w := walk{scrubber: sc, key: key, masked: map[string]bool{}}
	for _, path := range append(sc.secretFields(key, o), extra...) {
		w.mark(o, path)
	}
	return w.value(map[string]any(o), nil, false).(map[string]any)
}

func (sc *scrubber) text(text string) string {
	// A placeholder from an earlier snapshot gets a new number, or it could equal another.
	if sc.known.matches(text) || live.IsMasked(text) {
		return sc.placeholder(text)
	}
	return text
}

func (sc *scrubber) placeholder(text string) string {
	if sc.numbers[text] == 0 {
		sc.numbers[text] = len(sc.numbers) + 1
	}
	return live.Placeholder(sc.numbers[text])
}

// walk scrubs one object, or one last-applied configuration.
type walk struct {
	*scrubber
	key object.Key
	// masked holds the JSON pointers of the secret fields.
	masked map[string]bool
}

// mark notes a secret field. The path may know a list item by its name, and the item may stand elsewhere than in the render.
func (w walk) mark(root object.Object, path object.Path) {
	if _, ok := object.At(root, path); !ok || len(path) == 0 {
		return
	}
	path = slices.Clone(path)
	for i, step := range path {
		if step.Item && step.Key != "" {
			list, _ := root.At(path[:i]).([]any)
			item := root.At(path[:i+1])
			path[i].Index = slices.IndexFunc(list, func(other any) bool { return object.Equal(item, other) })
		}
	}
	w.masked[path.Pointer()] = true
}

func (w walk) value(value any, path object.Path, isSecret bool) any {
	if identifies(path) {
		return value
	}
	isSecret = isSecret || len(w.masked) > 0 && w.masked[path.Pointer()]
	switch v := value.(type) {
	case map[string]any:
		return w.mapping(v, path, isSecret)
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = w.value(item, append(path, object.Step{Item: true, Index: i}), isSecret)
		}
		return out
	case nil, bool:
		return value
	}
	text, isText := value.(string)
	switch annotation := len(path) == 3 && path[0].Key == "metadata" && path[1].Key == "annotations"; {
	case secret.IsData(w.key, path):
		return noData
	case annotation && path[2].Key == object.LastApplied:
		return w.lastApplied(text)
	case annotation && w.key.IsSecret() && strings.HasPrefix(text, "{"):
		return w.placeholder(text) // Other tools keep their own copy of what they applied.
	case isSecret && value != "":
		return w.placeholder(object.Text(value))
	case isText:
		return w.text(text)
	}
	return value
}

func (w walk) mapping(m map[string]any, path object.Path, isSecret bool) map[string]any {
	out := make(map[string]any, len(m))
	for _, key := range object.SortedKeys(m) {
		// managedFields spells out list items in its keys.
		if (strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:")) && w.known.matches(key[2:]) {
			continue
		}
		name := key
		if distinctive("", key) && !strings.HasPrefix(key, "f:") && w.known.equals(key) {
			name = w.placeholder(key)
		}
		out[name] = w.value(m[key], append(path, object.Step{Key: key}), isSecret)
	}
	return out
}

// lastApplied scrubs inside the annotation, since a three-way diff needs the rest of it.
func (w walk) lastApplied(text string) string {
	if text == "" {
		return text
	}
	applied, err := object.FromJSON([]byte(text))
	if err != nil || applied == nil {
		return w.placeholder(text)
	}
	w.masked = map[string]bool{}
	for _, path := range w.secretFields(w.key, applied) {
		w.mark(applied, path)
	}
	if scrubbed := w.value(map[string]any(applied), nil, false); !object.Equal(scrubbed, applied) {
		return object.Text(scrubbed) + "\n"
	}
	return text
}

// identifies reports whether a field says which object this is or who owns it.
func identifies(path object.Path) bool {
	switch len(path) {
	case 1:
		return path[0].Key == "apiVersion" || path[0].Key == "kind"
	case 2:
		return path[0].Key == "metadata" && slices.Contains([]string{"name", "namespace", "uid", "ownerReferences"}, path[1].Key)
	}
	return false
}
