package plan

import (
	"encoding/base64"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// fillUnknown puts the render's values where live state holds none that can be compared: Secret data from a
// snapshot or Argo CD, a snapshot's placeholders, and fields that follow the calendar. Base's values come
// first, so that what the change does to them is still seen as pending.
func (a *App) fillUnknown(r *Resource, found object.Object) object.Object {
	from := firstOf(r.Base, r.Head)
	if from == nil || r.Key.IsCRD() {
		return found
	}
	known := from.Object
	if from.Next != nil {
		known = from.Next
	}
	if r.Key.IsSecret() && !a.Live.SecretsKnown() {
		a.skip("Secret data in this live state is unknown, so only its keys were compared")
	}
	filled := a.fill(r, found, known)
	text := found.Annotation(object.LastApplied)
	if text == "" || a.Live.SecretsKnown() && len(from.Unstable) == 0 {
		return filled
	}
	applied, err := object.FromJSON([]byte(text))
	if err != nil {
		return filled.With(nil, "metadata", "annotations", object.LastApplied)
	}
	if again := a.fill(r, applied, known); !object.Equal(again, applied) {
		return filled.With(object.Text(again)+"\n", "metadata", "annotations", object.LastApplied)
	}
	return filled
}

func (a *App) fill(r *Resource, o, known object.Object) object.Object {
	if r.Key.IsSecret() && !a.Live.SecretsKnown() {
		return fillSecret(o, known, r.Now())
	}
	var filled any = map[string]any(o)
	for _, u := range firstOf(r.Head, r.Base).Unstable {
		if value := r.Now().At(u.Field); u.Kind == rendered.Calendar && value != nil && o.At(u.Field) != nil {
			filled = object.With(filled, u.Field, value)
		}
	}
	if !a.Live.SecretsKnown() {
		for _, move := range object.Moves(o, known) {
			if live.IsMasked(move.Old) && move.New != nil {
				a.skip("the snapshot masks secret values outside Secrets, so those were not compared")
				filled = object.With(filled, move.Path, move.New)
			}
		}
	}
	return filled.(map[string]any)
}

func fillSecret(o object.Object, renders ...object.Object) object.Object {
	value := func(key string) string {
		for _, render := range renders {
			if text, ok := render.Get("stringData", key).(string); ok {
				return text
			} else if text, ok := render.Get("data", key).(string); ok {
				decoded, _ := base64.StdEncoding.DecodeString(text)
				return string(decoded)
			}
		}
		return "unknown"
	}
	for key := range o.Map("data") {
		o = o.With(base64.StdEncoding.EncodeToString([]byte(value(key))), "data", key)
	}
	for key := range o.Map("stringData") {
		o = o.With(value(key), "stringData", key)
	}
	return o
}
