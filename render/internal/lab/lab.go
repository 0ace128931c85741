// Package lab compares the output of an experiment, a render with changed input, with the plain render.
package lab

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

// Doc is an object as a source renders it.
type Doc struct {
	Key    object.Key
	Object object.Object
	// From is the template or file, and Line where the document starts in a file.
	From string
	Line int
	// Printed is the object before its namespace was filled in or taken out.
	Printed object.Object
}

// Place turns a source's objects into Docs as Argo CD does: Lists are flattened, namespaced objects without a
// namespace get the destination's, and the others lose theirs.
type Place struct {
	Namespace string
	Docs      []Doc
}

// Add appends an object or a List's items.
func (p *Place) Add(o object.Object, from string, line int) error {
	if o.Kind() == "" {
		return errors.New("a document has no kind")
	}
	for _, item := range o.Flatten() {
		key, printed := item.Key(), item
		if key.Kind == "" {
			return errors.New("an item of a List has no kind")
		}
		if name := item.Get("metadata", "name"); name != nil && key.Name == "" {
			key.Name = object.Text(name)
		}
		if key.GroupKind().ClusterScoped() {
			key.Namespace, item = "", item.With(nil, "metadata", "namespace")
		} else if key.Namespace == "" && p.Namespace != "" {
			key.Namespace, item = p.Namespace, item.With(p.Namespace, "metadata", "namespace")
		}
		if prefix := item.Str("metadata", "generateName"); key.Name == "" && prefix != "" {
			key.Name = fmt.Sprint(prefix, len(p.Docs))
		}
		p.Docs = append(p.Docs, Doc{key, item, from, line, printed})
	}
	return nil
}

// Outcome is what an experiment did.
type Outcome struct {
	// Failed is set where the render failed, or was not made because the budget had run out.
	Failed bool
	// Moves lists the changes of each object of the plain render. One that vanished has a change with no path.
	Moves map[object.Key][]object.Change
	// Appeared lists the keys that the plain render lacks.
	Appeared []object.Key
	// Docs is the experiment's version of each object of the plain render.
	Docs map[object.Key]object.Object
}

// Any reports whether the experiment made any difference.
func (o Outcome) Any() bool { return o.Failed || len(o.Moves) > 0 || len(o.Appeared) > 0 }

// Compare matches objects by key, and then by origin and kind, so that a renamed object is still itself.
func Compare(plain, changed []Doc) Outcome {
	out := Outcome{Moves: map[object.Key][]object.Change{}, Docs: map[object.Key]object.Object{}}
	before, after := ByKey(plain), ByKey(changed)
	var strangers []Doc
	for _, doc := range changed {
		if _, known := before[doc.Key]; !known {
			strangers, out.Appeared = append(strangers, doc), append(out.Appeared, doc.Key)
		}
	}
	for _, doc := range plain {
		if _, done := out.Docs[doc.Key]; done {
			continue
		}
		doc = before[doc.Key]
		twin, found := after[doc.Key]
		if !found {
			i := slices.IndexFunc(strangers, func(s Doc) bool { return s.From == doc.From && s.Key.Kind == doc.Key.Kind })
			if i < 0 {
				out.Moves[doc.Key] = []object.Change{{Old: map[string]any(doc.Object)}}
				continue
			}
			twin = strangers[i]
			strangers = slices.Delete(strangers, i, i+1)
		}
		out.Docs[doc.Key] = twin.Object
		if moves := object.Moves(doc.Object, twin.Object); len(moves) > 0 {
			out.Moves[doc.Key] = moves
		}
	}
	return out
}

// ByKey indexes docs; of repeated ones the last counts.
func ByKey(docs []Doc) map[object.Key]Doc {
	out := make(map[object.Key]Doc, len(docs))
	for _, doc := range docs {
		out[doc.Key] = doc
	}
	return out
}

// Hit says how an experiment touched a field.
type Hit int

// The kinds of Hit, weakest first.
const (
	Miss Hit = iota
	// Gate means that the field came or went with something above it.
	Gate
	// Direct means that the field itself changed.
	Direct
)

// Hit says how the experiment touched the field that a query asks about.
func (o Outcome) Hit(q rendered.Query) Hit {
	if slices.Contains(o.Appeared, q.Key) {
		return Gate
	}
	field, best := subject(q), Miss
	for _, move := range o.Moves[q.Key] {
		path := AsData(q.Key, move.Path)
		switch {
		case move.Reordered && !path.Under(field):
		case path.Under(field):
			return Direct
		case field.Under(path):
			old, _ := At(move.Old, field[len(path):])
			now, embedded := At(move.New, field[len(path):])
			if embedded && now != nil && !object.Equal(old, now) {
				return Direct
			} else if len(path) == 0 || !object.Equal(old, now) {
				best = Gate
			}
		}
	}
	return best
}

// Now returns what the experiment put at and under the field that a query asks about.
func (o Outcome) Now(q rendered.Query) []any {
	field := subject(q)
	var values []any
	for _, move := range o.Moves[q.Key] {
		if path := AsData(q.Key, move.Path); path.Under(field) && !move.Reordered {
			values = append(values, move.New)
		} else if field.Under(path) {
			now, _ := At(move.New, field[len(path):])
			values = append(values, now)
		}
	}
	return values
}

// subject returns the field that a query is about; for a whole object, that is its name.
func subject(q rendered.Query) object.Path {
	if len(q.Field) == 0 {
		return object.Field("metadata", "name")
	}
	return AsData(q.Key, q.Field)
}

// Decoded returns what base64 text holds, or "".
func Decoded(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return ""
	}
	return string(data)
}

// AsData spells a Secret's stringData as data, where the API server and the diff put it.
func AsData(key object.Key, path object.Path) object.Path {
	if key.IsSecret() && len(path) > 0 && path[0].Key == "stringData" {
		return object.Field("data").Join(path[1:])
	}
	return path
}

// Budget counts the renders that are left, so that a trace gives the same answer on a slow machine as on a fast one.
type Budget struct {
	Left int
	// Spent is set once a render was refused.
	Spent bool
	// Tick is called before each render.
	Tick func()
	// shares counts the tenths of a render that are paid for and not used yet.
	shares int
}

// TakeShare is Take for a render of some of a chart's templates. It costs a tenth of a render at least.
func (b *Budget) TakeShare(some, all int) bool {
	cost := min(10, 1+10*some/all)
	if b.shares < cost {
		if !b.Take() {
			return false
		}
		b.shares += 10
	}
	b.shares -= cost
	return true
}

// Take uses up one render, if there is one.
func (b *Budget) Take() bool {
	if b.Left <= 0 {
		b.Spent = true
		return false
	}
	b.Left--
	b.Tick()
	return true
}

// Bisect tries candidates in groups, and calls found for each one that matters alone.
// A group whose experiment fails or matters is split; the others are dropped whole.
func Bisect[T any](budget *Budget, candidates []T, try func([]T) Outcome, matters func(Outcome) bool, found func(T, Outcome)) {
	if len(candidates) == 0 || budget.Spent {
		return
	}
	// Trying two or three singly costs no more than splitting them.
	if len(candidates) == 1 || len(candidates) > 3 {
		outcome := try(candidates)
		if budget.Spent || !outcome.Failed && !matters(outcome) {
			return
		}
		if len(candidates) == 1 {
			found(candidates[0], outcome)
			return
		}
	}
	half := len(candidates) / 2
	Bisect(budget, candidates[:half], try, matters, found)
	Bisect(budget, candidates[half:], try, matters, found)
}
