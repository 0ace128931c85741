package yamlpos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/driftlens/driftlens/internal/object"
)

// sample is a random document, with the paths that each of its lines belongs to.
type sample struct {
	*rand.Rand
	step, dash, keys int
	lines            []string
	owners           []object.Path
}

func (s *sample) emit(owner object.Path, text string) {
	s.lines, s.owners = append(s.lines, text), append(s.owners, owner)
}

func (s *sample) pick(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *sample) key() string {
	s.keys++
	return fmt.Sprint(s.pick("k", "é"), s.keys)
}

func (s *sample) inline(depth int) string {
	if depth < 2 && s.IntN(4) == 0 {
		isMap, items := s.IntN(2) == 0, make([]string, s.IntN(3))
		for i := range items {
			if items[i] = s.inline(depth + 1); isMap {
				items[i] = s.key() + ": " + items[i]
			}
		}
		if isMap {
			return "{" + strings.Join(items, ", ") + "}"
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return s.pick("1", "1.10", "true", "null", "two words", `"a \" # b"`, "'it''s'", "“é”", "!!str 5", "&"+fmt.Sprint("a", s.Uint32())+" x")
}

// mapping writes a block map. first is what stands before its first key.
func (s *sample) mapping(path object.Path, indent int, first string) {
	margin := strings.Repeat(" ", indent)
	for i := range 1 + s.IntN(3) {
		key, comment := s.key(), s.pick("", "", "  # why")
		at, head := path.Child(key), margin+key+":"
		if i == 0 && first != "" {
			head = first + key + ":"
		} else if s.IntN(4) == 0 {
			s.emit(path, s.pick("", margin+"# about "+key))
		}
		switch kind := s.IntN(8); {
		case kind < 2 && len(path) < 3:
			s.emit(at, head+comment)
			s.mapping(at, indent+s.step, "")
		case kind == 2 && len(path) < 3:
			s.emit(at, head+comment)
			for j := range 1 + s.IntN(2) {
				if dash := strings.Repeat(" ", indent+s.dash) + "- "; s.IntN(2) == 0 {
					s.mapping(at.Index(j), len(dash), dash)
				} else {
					s.emit(at.Index(j), dash+s.inline(0))
				}
			}
		case kind == 3:
			s.emit(at, head+" "+s.pick("|", ">-")+comment)
			s.emit(at, margin+"  some: text")
			s.emit(at, margin+"  # more text")
		case kind == 4:
			s.emit(at, head+comment)
		default:
			s.emit(at, head+" "+s.inline(0)+comment)
		}
	}
}

// change picks an edit. It returns the value that it should give, and the paths whose lines it may touch.
func (s *sample) change(root any) (edit action, want any, touched []object.Path) {
	var paths []object.Path
	maps := []object.Path{nil}
	object.Leaves(root, func(leaf object.Path, _ any) {
		for n := range leaf {
			paths = append(paths, slices.Clone(leaf[:n+1]))
			if !leaf[n].Item {
				maps = append(maps, slices.Clone(leaf[:n]))
			}
		}
	})
	path, fresh := paths[s.IntN(len(paths))], maps[s.IntN(len(maps))].Child(strings.Split(s.pick("new", "new.inner"), ".")...)
	old, _ := object.At(root, path)
	values := []any{7, "on", "a: b # c", false, map[string]any{"x": []any{map[string]any{"y": 1, "z": "two\nlines"}}}, []any{}}
	value := values[s.IntN(len(values))]
	list, isList := old.([]any)
	switch kind := s.IntN(4); {
	case isList && kind < 2:
		return func(e *Editor) error { return e.Append(path, value) }, object.With(root, path, append(slices.Clone(list), value)), []object.Path{path}
	case kind == 0:
		return func(e *Editor) error { return e.Set(fresh, value) }, object.With(root, fresh, value), []object.Path{fresh}
	case kind == 1:
		return func(e *Editor) error { return e.Remove(path) }, object.Without(root, path), []object.Path{path}
	case kind == 2 && !path[len(path)-1].Item && !fresh.Under(path):
		want = object.Without(object.With(root, fresh, old), path)
		for up := path.Parent(); len(up) > 0 && !up[len(up)-1].Item; up = up.Parent() {
			if left, _ := object.At(want, up); !isNested(left) {
				want = object.Without(want, up)
			}
		}
		return func(e *Editor) error { return e.Move(path, fresh) }, want, []object.Path{path, fresh}
	}
	return func(e *Editor) error { return e.Set(path, value) }, object.With(root, path, value), []object.Path{path}
}

// mayChange reports whether a line belongs to a touched entry or to one above it, or shares a dash with one.
func (s *sample) mayChange(i int, touched []object.Path) bool {
	owner, isRemark := s.owners[i], strings.TrimSpace(s.lines[i]) == "" || strings.Contains(s.lines[i], "# about")
	return slices.ContainsFunc(touched, func(path object.Path) bool {
		inItem := len(owner) > 1 && owner[len(owner)-2].Item && path.Under(owner.Parent())
		return owner.Under(path) || !isRemark && (path.Under(owner) || inItem)
	})
}

func TestRandomEditsChangeOnlyTheirOwnLines(t *testing.T) {
	const before, after = "other: 1\n---\n", "---\nother: 2"
	for seed := range uint64(3000) {
		s := &sample{Rand: rand.New(rand.NewPCG(seed, 1))}
		s.step, s.dash = 2+2*s.IntN(2), 2*s.IntN(2)
		s.mapping(nil, 0, "")
		eol := s.pick("\n", "\r\n")
		ends := strings.NewReplacer("\n", eol)
		text := strings.Join(s.lines, eol) + eol
		root, err := decode(text)
		if err != nil {
			t.Fatalf("seed %d: %v in\n%s", seed, err, text)
		}
		edit, want, touched := s.change(root)
		e, err := NewEditor([]byte(ends.Replace(before)+text+ends.Replace(after)), 3)
		if err == nil {
			err = edit(e)
		}
		if err != nil {
			if !strings.Contains(err.Error(), "comments cannot go") {
				t.Errorf("seed %d: %v, at %v for %s in\n%s", seed, err, touched, jsonText(want), text)
			}
			continue
		}
		edited, hasStart := strings.CutPrefix(string(e.Bytes()), ends.Replace(before))
		edited, hasEnd := strings.CutSuffix(edited, ends.Replace(after))
		if got, _ := decode(edited); !hasStart || !hasEnd || !same(got, want) || strings.Count(edited, "\n") != strings.Count(edited, eol) {
			t.Fatalf("seed %d: want %s from\n%s", seed, jsonText(want), e.Bytes())
		}
		rest := strings.Split(edited, eol)
		for i, line := range s.lines {
			if s.mayChange(i, touched) {
				continue
			}
			at := slices.Index(rest, line)
			if at < 0 {
				t.Fatalf("seed %d: an edit of %v lost line %d of\n%s\nand gave\n%s", seed, touched, i+1, text, edited)
			}
			rest = rest[at+1:]
		}
	}
}
