package plan

import (
	"encoding/base64"
	"slices"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
)

// What is shown in place of a value.
const (
	Random   = "<random>"
	NotShown = "<not shown: the live object is not this app's>"
)

// Masker makes an app's values fit to be shown. It is not safe for concurrent use.
type Masker struct {
	app      *App
	scrubber *secret.Scrubber
	literals []string
	fields   map[object.Key]*hidden
}

// hidden is what may not be shown of one object. Values are kept as well as paths, because a list item has
// other positions in base, head and live state.
type hidden struct {
	secret, unstable []object.Path
	values           map[string]string
}

// NewMasker collects the app's secrets.
func NewMasker(a *App) *Masker {
	m := &Masker{app: a, fields: map[object.Key]*hidden{}, literals: slices.Clone(a.Head.Secrets)}
	if a.Base != nil {
		m.literals = append(m.literals, a.Base.Secrets...)
	}
	public := []string{a.Name, a.Spec.Destination.Namespace}
	// Masking "admin" in the key admin-password would spoil the report, and give the secret away besides.
	for _, path := range a.Head.SecretValues {
		public = append(public, path.String())
	}
	for _, r := range a.Resources {
		public = append(public, r.Key.Name, r.Key.Namespace, r.Key.Kind)
		if r.Key.IsSecret() && r.Head != nil {
			public = slices.Concat(public, object.SortedKeys(r.Head.Object.Map("data")), object.SortedKeys(r.Head.Object.Map("stringData")))
		}
		m.fields[r.Key] = m.collect(r)
	}
	m.scrubber = secret.NewScrubber(m.literals, public)
	return m
}

// MaskerOf collects the secrets of an app that is only rendered, for quoting its lines in another's findings.
func MaskerOf(release *Release) *Masker {
	a := &App{Release: *release}
	for _, result := range []*rendered.Result{release.Head, release.Base} {
		for i := 0; result != nil && i < len(result.Objects); i++ {
			a.Resources = append(a.Resources, &Resource{Key: result.Objects[i].Key, Head: &result.Objects[i]})
		}
	}
	return NewMasker(a)
}

func (m *Masker) collect(r *Resource) *hidden {
	h := &hidden{values: map[string]string{}}
	versions := []object.Object{r.Live}
	for _, o := range []*rendered.Object{r.Head, r.Base} {
		if o != nil {
			h.secret, h.unstable = append(h.secret, o.Secret...), append(h.unstable, unstableFields(o)...)
			versions = append(versions, o.Object, o.Next)
		}
	}
	if r.Key.IsSecret() {
		for _, name := range m.app.Settings.MaskAnnotations {
			h.secret = append(h.secret, object.Field("metadata", "annotations", name))
		}
	}
	followed := slices.Clone(h.secret)
	versions = slices.CompactFunc(slices.DeleteFunc(versions, func(o object.Object) bool { return o == nil }), func(a, b object.Object) bool { return object.Equal(a, b) })
	for _, o := range versions {
		named := secret.Fields(o.With(nil, "metadata", "managedFields"))
		h.secret = append(h.secret, named...)
		for _, field := range slices.Concat(followed, named) {
			h.hide(o.At(field), secret.Mask)
		}
		for _, field := range named {
			m.learn(o, field)
		}
	}
	for _, o := range versions {
		for _, field := range h.unstable {
			if _, isText := o.At(field).(string); isText {
				h.hide(o.At(field), Random)
			}
		}
	}
	return h
}

func (h *hidden) hide(value any, as string) {
	object.Leaves([]any{value}, func(_ object.Path, leaf any) {
		if text, ok := leaf.(string); ok && text != "" {
			h.values[text] = as
		}
	})
}

// learn adds a secret that stands in an object to those that are masked wherever they recur.
func (m *Masker) learn(o object.Object, field object.Path) {
	value := o.At(field)
	text, _ := value.(string)
	switch {
	case secret.IsData(o.Key(), field) && field[0].Key == "data":
		decoded, _ := base64.StdEncoding.DecodeString(text)
		m.literals = append(m.literals, text, string(decoded))
	case secret.IsData(o.Key(), field), !secret.Embeds(text):
		m.literals = append(m.literals, object.Text(value))
	}
}

// Literals returns the app's secret strings.
func (m *Masker) Literals() []string { return m.literals }

// Fields returns the secret fields of one of the app's objects.
func (m *Masker) Fields(key object.Key) []object.Path {
	if h := m.fields[key]; h != nil {
		return h.secret
	}
	return nil
}

// Text masks the app's secrets in free text.
func (m *Masker) Text(text string) string { return m.scrubber.Scrub(text) }

// Value returns a copy of a field's value with its secret and unstable parts replaced. The object need not be
// one of the app's: an operator's StatefulSet is masked by names and by the app's known secrets.
func (m *Masker) Value(key object.Key, field object.Path, value any) any {
	h := m.fields[key]
	if h == nil {
		h = &hidden{}
	}
	return m.value(h, key, field, value, nil)
}

func (m *Masker) value(h *hidden, key object.Key, path object.Path, value any, parent map[string]any) any {
	if value == nil {
		return nil
	}
	if path.UnderAny(h.unstable) || secret.IsData(key, path) && object.Field("data").Join(path[1:]).UnderAny(h.unstable) {
		return Random
	}
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for name, item := range v {
			out[m.Text(name)] = m.value(h, key, path.Child(name), item, v)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = m.value(h, key, path.Index(i), item, nil)
		}
		return out
	}
	text, isText := value.(string)
	if h.values[text] != "" {
		return h.values[text]
	}
	pair := object.With(nil, path.Parent().Positional(), any(parent))
	if path.UnderAny(h.secret) || secret.IsData(key, path) || path.LastKey() == object.LastApplied || live.IsMasked(value) ||
		isNamedItem(path) || secret.Holds(pair, zeroed(path), value) {
		return secret.Mask
	}
	if isText {
		return m.Text(secret.ScrubNamed(text))
	}
	return value
}

// zeroed returns the path with every index 0, as object.With builds lists from nothing.
func zeroed(path object.Path) object.Path {
	out := path.Positional()
	for i := range out {
		out[i].Index = 0
	}
	return out
}

// isNamedItem reports whether the path is like env[name=DB_PASSWORD].value.
func isNamedItem(path object.Path) bool {
	return len(path) > 1 && path.LastKey() == "value" && path[len(path)-2].Item && secret.Named(path[len(path)-2].Key)
}

// Line masks a line of a values file or manifest.
func (m *Masker) Line(cause rendered.Cause) string {
	whole := len(cause.Path) > 0 && secret.Named(cause.Path.LastKey()) || cause.Path.UnderAny(m.app.Head.SecretValues)
	return m.Text(secret.ScrubLine(cause.Text, m.literals, whole && cause.Role != rendered.Template))
}
