package yamlpos

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

// Move puts what is at from under to, with its comments, and merges it with a map that is there.
// The maps that it leaves empty go too.
func (e *Editor) Move(from, to object.Path) error {
	return e.checked(from, func(old any) (any, error) { return e.move(old, from, to) })
}

// Join makes one map of a key that is written more than once.
func (e *Editor) Join(path object.Path) error {
	return e.checked(path, func(any) (any, error) {
		winner, err := e.own(path)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries(winner.Parent) {
			if entry.Key != nil && entry.Key != winner.Key && KeyText(entry.Key) == path.LastKey() {
				// Under a name of its own, the hidden block can be read and moved like any other.
				hidden := path.Parent().Child(path.LastKey() + "-written-twice")
				e.rename(entry, hidden.LastKey())
				old, err := e.value()
				if err != nil {
					return nil, err
				}
				return e.move(old, hidden, path)
			}
		}
		return nil, errors.New("it is written only once")
	})
}

func (e *Editor) rename(entry Entry, key string) {
	e.splice(e.body(entry.Key), e.end(entry.Key), e.like(entry.Key, key))
}

// move changes the text, and returns what that makes of the document's value.
func (e *Editor) move(root any, from, to object.Path) (any, error) {
	entry, err := e.own(from)
	if err != nil {
		return nil, err
	} else if entry.Key == nil || len(to) == 0 || to[len(to)-1].Item || to.Under(from) {
		return nil, errors.New("it cannot be moved there")
	}
	value, _ := object.At(root, from)
	there, taken := object.At(root, to)
	_, ontoMap := there.(map[string]any)
	switch {
	case !taken && from.Parent().Equal(to.Parent()):
		e.rename(entry, to.LastKey())
		return object.With(object.Without(root, from), to, value), nil
	case ontoMap && entry.Value.Kind == yaml.MappingNode && len(entry.Value.Content) > 0:
		for _, inner := range entries(entry.Value) {
			if root, err = e.move(root, from.Child(KeyText(inner.Key)), to.Child(KeyText(inner.Key))); err != nil {
				return nil, err
			}
		}
		return root, nil
	case there != nil && !same(there, value):
		return nil, errors.New(to.String() + " is already set")
	case there == nil:
		if err := e.copyTo(entry, to, value); err != nil {
			return nil, err
		}
		root = object.With(root, to, value)
	}
	for {
		if err := e.remove(from); err != nil {
			return nil, err
		}
		root, from = object.Without(root, from), from.Parent()
		left, _ := object.At(root, from)
		if len(from) == 0 || from[len(from)-1].Item || isNested(left) {
			return root, nil
		}
		e.keepComment(from)
	}
}

// keepComment gives the comment behind an emptied key a line of its own, before the key goes.
func (e *Editor) keepComment(path object.Path) {
	entry, _ := Find(e.root, path)
	from, to := e.entryStart(entry), e.end(entry.Value)
	if comment := strings.TrimSpace(e.text[to:e.lineEnd(to)]); e.startsLine(from) && strings.HasPrefix(comment, "#") {
		e.splice(from, from, comment+e.eol+e.text[e.lineStart(from):from])
	}
}

// copyTo writes an entry's value at another path as it is spelt.
func (e *Editor) copyTo(entry Entry, to object.Path, value any) error {
	end := e.end(entry.Value)
	text, indent, inBlock := e.text[e.afterColon(entry):end], entry.Key.Column-1, !isFlow(entry.Parent)
	comment := e.text[end:e.lineEnd(end)]
	if err := e.set(to, "x"); err != nil {
		return err
	}
	target, err := e.own(to)
	if err != nil {
		return err
	}
	switch {
	case inBlock && !isFlow(target.Parent):
		text += comment
	case inBlock && strings.Contains(text+comment, " #"):
		return errors.New("its comments cannot go into a map in braces")
	case inBlock && (isNested(value) || strings.ContainsAny(text, "\n,[]{}")), strings.TrimSpace(text) == "":
		text = " " + e.inline(value)
	case !strings.ContainsAny(text[:1], blanks):
		text = " " + text
	}
	e.splice(e.afterColon(target), e.end(target.Value), reindent(text, target.Key.Column-1-indent))
	return nil
}

// reindent shifts every line but the first.
func reindent(text string, by int) string {
	lines := strings.Split(text, "\n")
	for i := 1; i < len(lines); i++ {
		if content := strings.TrimLeft(lines[i], " "); strings.TrimSpace(content) != "" {
			lines[i] = strings.Repeat(" ", max(len(lines[i])-len(content)+by, 0)) + content
		}
	}
	return strings.Join(lines, "\n")
}
