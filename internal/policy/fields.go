package policy

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/driftlens/driftlens/internal/object"
)

// everyItem is the index of a step that stands for each item of a list.
const everyItem = -1

var fieldStep = regexp.MustCompile(`^(?:\.([^.\[\]"\s]+)|\["([^"]+)"\]|\[(\d+|\*)\]|\[name=([^\]]+)\])`)

// parseField reads a path as reports print it, or with [*]. It returns nil for anything else.
func parseField(text string) (field object.Path) {
	for text = "." + strings.TrimPrefix(text, "."); text != ""; {
		m := fieldStep.FindStringSubmatch(text)
		switch {
		case m == nil:
			return nil
		case m[3] == "*":
			field = field.Index(everyItem)
		case m[3] != "":
			index, _ := strconv.Atoi(m[3])
			field = field.Index(index)
		case m[4] != "":
			field = field.Named(0, m[4])
		default:
			field = field.Child(m[1] + m[2])
		}
		text = text[len(m[0]):]
	}
	return field
}

// scope holds what each name stands for: a path whose first step is a variable, or nil for a computed value.
type scope map[string]object.Path

// readsOf returns, for each variable that an expression names, the deepest fields that it reads, in order.
func readsOf(root ast.Expr) map[string][]object.Path {
	var all []object.Path
	names := scope{"object": object.Field("object"), "base": object.Field("base"), "live": object.Field("live")}
	names.walk(root, func(path object.Path) { all = append(all, path) })
	reads := map[string][]object.Path{}
	for _, path := range all {
		deeper := func(other object.Path) bool { return len(other) > len(path) && other.Under(path) }
		if name := path[0].Key; !slices.ContainsFunc(all, deeper) && !slices.ContainsFunc(reads[name], path[1:].Equal) {
			reads[name] = append(reads[name], path[1:])
		}
	}
	return reads
}

func (s scope) walk(e ast.Expr, read func(object.Path)) {
	if path := s.resolve(e); path != nil {
		read(path)
		return
	}
	var parts []ast.Expr
	switch e.Kind() {
	case ast.SelectKind:
		parts = []ast.Expr{e.AsSelect().Operand()}
	case ast.CallKind:
		if parts = e.AsCall().Args(); e.AsCall().IsMemberFunction() {
			s.walk(e.AsCall().Target(), read)
		}
	case ast.ListKind:
		parts = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.ComprehensionKind:
		loop, inner := e.AsComprehension(), maps.Clone(s)
		if inner[loop.IterVar()] = s.resolve(loop.IterRange()); inner[loop.IterVar()] != nil {
			inner[loop.IterVar()] = inner[loop.IterVar()].Index(everyItem)
		}
		inner.walk(loop.LoopStep(), read)
		parts = []ast.Expr{loop.IterRange(), loop.AccuInit(), loop.Result()}
	}
	for _, part := range parts {
		s.walk(part, read)
	}
}

// resolve returns the field that an expression stands for, or nil where it computes something.
func (s scope) resolve(e ast.Expr) object.Path {
	var (
		parent ast.Expr
		key    any
	)
	switch call := e.AsCall(); {
	case e.Kind() == ast.IdentKind:
		return s[e.AsIdent()]
	case e.Kind() == ast.SelectKind:
		parent, key = e.AsSelect().Operand(), e.AsSelect().FieldName()
	case call.FunctionName() == "orValue" && isEmptyOrLiteral(call.Args()[0]):
		return s.resolve(call.Target())
	case slices.Contains([]string{operators.Index, operators.OptIndex, operators.OptSelect}, call.FunctionName()) && call.Args()[1].Kind() == ast.LiteralKind:
		parent, key = call.Args()[0], call.Args()[1].AsLiteral().Value()
	case call.FunctionName() == operators.In && call.Args()[0].Kind() == ast.LiteralKind:
		parent, key = call.Args()[1], call.Args()[0].AsLiteral().Value()
	default:
		return nil
	}
	path := s.resolve(parent)
	if name, ok := key.(string); ok && path != nil {
		return path.Child(name)
	} else if index, ok := key.(int64); ok && path != nil && index >= 0 {
		return path.Index(int(index))
	}
	return nil
}

func isEmptyOrLiteral(e ast.Expr) bool {
	return e.Kind() == ast.LiteralKind || e.Kind() == ast.ListKind && e.AsList().Size() == 0 || e.Kind() == ast.MapKind && e.AsMap().Size() == 0
}

// maxFields bounds the fields that one finding traces.
const maxFields = 16

// expand returns the fields of o that a path stands for. Of a list's items it keeps those for which the rule
// still fires when they are the only one, and all where there is no such item.
func expand(o object.Object, path object.Path, fires func(object.Object) bool) (fields []object.Path) {
	for i, step := range path {
		list, isList := o.At(path[:i]).([]any)
		every := step.Item && step.Index == everyItem
		if every && len(list) == 0 || !step.Item && isList {
			return []object.Path{path[:i]}
		} else if !every {
			continue
		}
		var all, guilty []object.Path
		for index, item := range list {
			at := path[:i].Index(index)
			if entry, _ := item.(map[string]any); object.Object(entry).Str("name") != "" {
				at = path[:i].Named(index, object.Object(entry).Str("name"))
			}
			all = append(all, at)
			if len(guilty) < maxFields && fires(object.With(map[string]any(o), path[:i], []any{item}).(map[string]any)) {
				guilty = append(guilty, at)
			}
		}
		if guilty == nil {
			guilty = all[:min(len(all), maxFields)]
		}
		for _, at := range guilty {
			if len(fields) < maxFields {
				fields = append(fields, expand(o, at.Join(path[i+1:]), fires)...)
			}
		}
		return fields
	}
	return []object.Path{path}
}
