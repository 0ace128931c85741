package check

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/driftlens/driftlens/internal/app"
	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
)

// minCopy is the length from which a text is taken for the same secret in any object.
const minCopy = 8

// ordinaryWord matches a secret that may well stand elsewhere with another meaning.
var ordinaryWord = regexp.MustCompile(`^[A-Za-z]{1,14}$`)

// liveStandIns turns live state into what it would be had the stand-ins been deployed. It learns only from the
// unedited files, so that no guess in an edit is ever compared with a secret.
type liveStandIns struct {
	// real and unedited are the runs without and with stand-ins.
	real, unedited *run
	given          map[string]string

	mu      sync.Mutex
	learned map[*node]bool
	objects map[object.Key]*counterparts
	// anywhere holds the longer of those counterparts, for copies in pods and revisions; unknown numbers other secrets.
	anywhere, unknown map[string]string
	wants             map[object.Key][]live.Ref
}

// counterparts says what became of an object's values, by their key and text, and which of its fields are secret.
type counterparts struct {
	values map[[2]string]any
	secret []object.Path
}

func (l *liveStandIns) source(from *Live) *Live {
	if from == nil {
		return nil
	}
	l.learned, l.objects, l.wants = map[*node]bool{}, map[object.Key]*counterparts{}, map[object.Key][]live.Ref{}
	l.anywhere, l.unknown = map[string]string{}, map[string]string{}
	return &Live{Kind: from.Kind, For: func(destination app.Destination) (live.Reader, error) {
		reader, err := from.For(destination)
		if reader == nil || err != nil {
			return nil, err
		}
		return standInReader{reader, l}, nil
	}}
}

// standInReader offers no dry run: a real server would compare an edit with real secrets.
type standInReader struct {
	live.Reader
	standIns *liveStandIns
}

func (r standInReader) Read(ctx context.Context, want live.Want) (*live.State, error) {
	l := r.standIns
	wider := live.Want{Apps: slices.Clone(want.Apps)}
	for i, a := range wider.Apps {
		wider.Apps[i].Objects = slices.Concat(a.Objects, l.learn(ctx, a))
	}
	state, err := r.Reader.Read(ctx, wider)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	contents := state.Contents()
	copies := l.copies()
	for i, o := range contents.Objects {
		if !o.Key().IsCRD() {
			contents.Objects[i] = l.translate(o, o.Key(), copies, state.SecretsKnown())
		}
	}
	return live.New(contents), nil
}

// learn pairs an app's renders on both sides. It returns the real objects, whose names may hold a checksum.
func (l *liveStandIns) learn(ctx context.Context, a live.AppWant) []live.Ref {
	for _, sides := range [][2]*side{{l.real.head, l.unedited.head}, {l.real.base, l.unedited.base}} {
		if sides[0] == nil || len(sides[0].apps) != len(sides[1].apps) {
			continue
		}
		for i, n := range sides[0].apps {
			if n.Name == a.Name && n.Namespace == a.Namespace {
				before, _ := n.render(ctx)
				after, _ := sides[1].apps[i].render(ctx)
				l.pair(n, a.Key(), before, after)
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.wants[a.Key()]
}

func (l *liveStandIns) pair(n *node, application object.Key, before, after *rendered.Result) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.learned[n] || before == nil || after == nil {
		return
	}
	l.learned[n] = true
	hasKey := func(key object.Key) func(rendered.Object) bool {
		return func(o rendered.Object) bool { return o.Key == key }
	}
	renamed := slices.DeleteFunc(slices.Clone(after.Objects), func(o rendered.Object) bool { return slices.ContainsFunc(before.Objects, hasKey(o.Key)) })
	for _, o := range before.Objects {
		if i := slices.IndexFunc(after.Objects, hasKey(o.Key)); i >= 0 {
			l.note(o, after.Objects[i].Object)
			continue
		}
		_, version := o.Object.GroupVersion()
		l.wants[application] = append(l.wants[application], live.Ref{Key: o.Key, Version: version})
		if i := slices.IndexFunc(renamed, func(other rendered.Object) bool {
			return other.Key.Kind == o.Key.Kind && other.Origin.File == o.Origin.File
		}); i >= 0 {
			l.note(o, renamed[i].Object)
			renamed = slices.Delete(renamed, i, i+1)
		}
	}
}

func (l *liveStandIns) note(o rendered.Object, with object.Object) {
	if o.Key.IsCRD() {
		return
	}
	c := cmp.Or(l.objects[o.Key], &counterparts{values: map[[2]string]any{}})
	l.objects[o.Key], c.secret = c, append(c.secret, o.Secret...)
	object.Leaves(o.Object, func(path object.Path, value any) {
		now, ok := object.At(with, path)
		if !ok {
			return
		}
		old, text := object.Text(value), object.Text(now)
		pairs := [][2]string{{old, text}}
		if secret.IsData(o.Key, path) && path[0].Key == "stringData" {
			pairs = append(pairs, [2]string{encode(old), encode(text)})
			c.values[[2]string{path.LastKey(), encode(old)}] = encode(text)
		} else if secret.IsData(o.Key, path) {
			pairs = append(pairs, [2]string{decode(old), decode(text)})
		}
		if id := [2]string{path.LastKey(), old}; old != text || c.values[id] == nil {
			c.values[id] = now
		}
		for _, pair := range pairs {
			if pair[0] != pair[1] && len(pair[0]) >= minCopy {
				l.anywhere[pair[0]] = pair[1]
			}
		}
	})
}

// copies replaces the longer secrets within other text, such as a checksum in a tracking annotation.
func (l *liveStandIns) copies() *strings.Replacer {
	all := maps.Clone(l.anywhere)
	for text, name := range l.given {
		if len(text) >= minCopy && !ordinaryWord.MatchString(text) {
			all[text], all[encode(text)] = name, encode(name)
		}
	}
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }) {
		if !ordinaryWord.MatchString(text) {
			pairs = append(pairs, text, all[text])
		}
	}
	return strings.NewReplacer(pairs...)
}

func (l *liveStandIns) translate(o object.Object, key object.Key, copies *strings.Replacer, secretsKnown bool) object.Object {
	c := cmp.Or(l.objects[key], l.objects[object.Key{Group: key.Group, Kind: key.Kind, Name: key.Name}], &counterparts{})
	named := secret.Fields(o)
	var out any = map[string]any(o)
	object.Leaves(o, func(path object.Path, value any) {
		text, isText := value.(string)
		now, isRendered := c.values[[2]string{path.LastKey(), object.Text(value)}]
		switch {
		case value == nil, isText && text == "", live.IsMasked(value), len(path) > 1 && path[1].Key == "managedFields":
			return
		case secret.IsData(key, path) && !secretsKnown:
			return
		case path.LastKey() == object.LastApplied:
			now = l.lastApplied(text, key, copies, secretsKnown)
		case path.LastKey() == object.TrackingID:
			now = copies.Replace(text) // That of a Secret reads like an assignment.
		case isRendered:
		case secret.IsData(key, path) && path[0].Key == "data":
			now = encode(l.standIn(decode(text)))
		case !isText:
			if _, isSwitch := value.(bool); isSwitch || !path.UnderAny(named) {
				return
			}
			now = int64(len(l.unknown))
		case secret.IsData(key, path), path.UnderAny(c.secret), path.UnderAny(named) && !secret.Embeds(text):
			now = l.standIn(text)
		default:
			now = l.within(text, copies)
		}
		if !object.Equal(now, value) {
			out = object.With(out, slices.Clone(path), now)
		}
	})
	return out.(map[string]any)
}

func (l *liveStandIns) lastApplied(text string, key object.Key, copies *strings.Replacer, secretsKnown bool) string {
	applied, err := object.FromJSON([]byte(text))
	if err != nil {
		return l.standIn(text)
	}
	if again := l.translate(applied, key, copies, secretsKnown); !object.Equal(again, applied) {
		return object.Text(again) + "\n"
	}
	return text
}

// within replaces the secrets in a text that holds other things too.
func (l *liveStandIns) within(text string, copies *strings.Replacer) string {
	if whole, ok := l.anywhere[text]; ok && !ordinaryWord.MatchString(text) {
		return whole
	}
	if !secret.Embeds(text) {
		return copies.Replace(text)
	}
	var out strings.Builder
	at := 0
	for _, span := range secret.Spans(text) {
		out.WriteString(copies.Replace(text[at:span.Start]) + l.standIn(text[span.Start:span.End]))
		at = span.End
	}
	return out.String() + copies.Replace(text[at:])
}

// standIn returns the stand-in that a secret has in the files, or else one that equals none of those.
func (l *liveStandIns) standIn(text string) string {
	name := cmp.Or(l.anywhere[text], l.given[text], l.unknown[text])
	if name == "" {
		name = fmt.Sprintf("live-stand-in-%03d", len(l.unknown)+1)
		l.unknown[text] = name
	}
	return name
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// decode returns what base64 holds, or the text itself.
func decode(text string) string {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(data)
	}
	return text
}
