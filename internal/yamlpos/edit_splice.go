package yamlpos

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
)

func (e *Editor) set(path object.Path, value any) error {
	entry, depth := Find(e.root, path)
	rest := path[depth:]
	switch {
	case len(path) == 0, slices.ContainsFunc(rest, func(step object.Step) bool { return step.Item }):
		return errMissing
	case entry.Shared, len(rest) > 0 && entry.Value != nil && entry.Value.Kind == yaml.AliasNode:
		return errShared
	}
	value = object.With(nil, rest, value)
	switch old := entry.Value; {
	case old == nil, depth == 0 && isEmpty(old):
		e.splice(len(e.text), len(e.text), e.block(value, e.margin, e.style()))
	case len(rest) == 0, old.Tag == "!!null", old.Kind == yaml.MappingNode && len(old.Content) == 0:
		e.replace(entry, value)
	case old.Kind == yaml.MappingNode:
		e.add(old, value)
	default:
		return errors.New("what is above it is no map")
	}
	return nil
}

// replace writes a value in place of an entry's. The key's anchor and comment stay.
func (e *Editor) replace(entry Entry, value any) {
	old := entry.Value
	from, to := e.body(old), e.end(old)
	if old.Style&yaml.TaggedStyle != 0 && old.Anchor == "" {
		from = e.start(old)
	}
	asBlock := isNested(value) && entry.Key != nil && !isFlow(entry.Parent) && (!isFlow(old) || len(old.Content) == 0)
	below := isBlockCollection(old) && entry.Parent != nil && e.startsLine(from)
	if !asBlock && !below {
		text := e.like(old, value)
		if isEmpty(old) && e.text[from-1] != ' ' {
			text = " " + text
		}
		e.splice(from, to, text)
		return
	}
	head := e.afterColon(entry)
	if old.Anchor != "" {
		head = e.start(old) + 1 + len(old.Anchor)
	}
	inline, lines := " "+e.inline(value), ""
	if asBlock {
		s := e.style()
		inline, lines = "", e.block(value, entry.Key.Column-1+s.under(value), s)
	}
	if below {
		e.splice(head, e.nextLine(to), inline+e.text[head:e.lineStart(from)]+lines)
	} else {
		e.splice(head, e.nextLine(to), e.text[to:e.nextLine(to)]+lines)
	}
}

// add puts the one entry of value at the end of a map or list that is not empty.
func (e *Editor) add(parent *yaml.Node, value any) {
	all := entries(parent)
	last := all[len(all)-1]
	from, to := e.entryStart(last), e.end(last.Value)
	if !isFlow(parent) {
		indent, at := e.column(from), e.nextLine(to)
		// Comments that are indented further belong to the entry before.
		for text := e.skip(at, " "); strings.HasPrefix(e.text[text:], "#") && text-at > indent; text = e.skip(at, " ") {
			at = e.nextLine(at)
		}
		e.splice(at, at, e.block(value, indent, e.style()))
		return
	}
	text := e.inline(value)
	text = text[1 : len(text)-1]
	margin := e.text[e.lineStart(from):from]
	switch next := e.nextLine(to); {
	case e.startsLine(from) && e.endsLine(to):
		e.splice(to, next, ","+e.text[to:next]+margin+text+e.eol)
	case e.startsLine(from) && e.text[to] == ',' && e.endsLine(to+1):
		e.splice(next, next, margin+text+","+e.eol)
	default:
		e.splice(to, to, ", "+text)
	}
}

func (e *Editor) remove(path object.Path) error {
	entry, err := e.own(path)
	if err != nil {
		return err
	}
	all := entries(entry.Parent)
	i := slices.Index(all, entry)
	from, to := e.entryStart(entry), e.end(entry.Value)
	switch {
	case isFlow(entry.Parent):
		e.removeInFlow(all, i)
	case len(all) == 1 && len(path) > 1:
		parent, _ := Find(e.root, path.Parent())
		if entry.Key == nil {
			e.replace(parent, []any{})
		} else {
			e.replace(parent, map[string]any{})
		}
	case e.startsLine(from):
		e.splice(e.lineStart(from), e.nextLine(to), "")
	case e.skip(e.nextLine(to), " ") == e.entryStart(all[i+1]):
		// The entry follows a dash, so the next one takes its place.
		e.splice(from, e.entryStart(all[i+1]), "")
	default:
		e.splice(len(strings.TrimRight(e.text[:from], " ")), e.lineEnd(to), "")
	}
	return nil
}

func (e *Editor) removeInFlow(all []Entry, i int) {
	from, to := e.entryStart(all[i]), e.end(all[i].Value)
	// head is what stays of the text before the entry, from offset keep.
	keep, head := from, ""
	if comma := e.token(to); e.text[comma] == ',' {
		to = e.skip(comma+1, " ")
	} else if i > 0 {
		keep = e.token(e.end(all[i-1].Value))
		head = e.text[e.skip(keep+1, " "):from]
		if strings.HasPrefix(head, "#") {
			head = e.text[keep+1 : from]
		}
	}
	if e.startsLine(from) && e.endsLine(to) {
		if start := e.lineStart(from); keep == from {
			keep = start
		} else {
			head = head[:len(head)-(from-start)]
		}
		to = e.nextLine(to)
	}
	e.splice(keep, to, head)
}
