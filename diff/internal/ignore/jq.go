package ignore

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// Expressions come from the repository and run in this process, and gojq has no limits of its own. So an expression is
// rewritten to pay for each value after it makes it, and in advance for what may cost far more than it is given.
const (
	maxExpression = 4096

	payFunction    = "_pay"
	budgetVariable = "$__budget"
)

// What operators are rewritten to. _place is the left side of an assignment.
const (
	defineTimes = `def _times(l; r): r as $r | l as $l | _pay($__budget; "*"; $l; $r) | $l * $r;`
	defineMinus = `def _minus(l; r): r as $r | l as $l | _pay($__budget; "-"; $l; $r) | $l - $r;`
	definePlace = `def _place(p): path(p) as $p | _pay($__budget; "setpath"; $p) | getpath($p);`
)

var (
	// selecting lists the usual functions that make nothing, so that there is no need to weigh their results.
	selecting = []string{"select", "recurse", "del", "path", "getpath", "first", "last", "empty", "objects", "arrays", "values"}
	// iterating and descending list the functions that hold a copy of their input's top level, or of every level.
	iterating  = []string{"map", "map_values", "with_entries", "min_by", "max_by", "sort_by", "group_by", "unique_by", "any", "all", "INDEX", "JOIN"}
	descending = []string{"walk", "paths", "tostream"}
	// looping lists the functions that can nest calls of their arguments without end.
	looping = []string{"recurse", "repeat", "while", "until"}
)

func compile(expression string) (*gojq.Code, error) {
	if len(expression) > maxExpression {
		return nil, fmt.Errorf("it is longer than the limit of %d characters", maxExpression)
	}
	if strings.Contains(expression, budgetVariable) {
		return nil, fmt.Errorf("the name %s is reserved", budgetVariable)
	}
	parsed, err := gojq.Parse(expression)
	if err != nil {
		return nil, err
	}
	var m meter
	if err := m.walk(reflect.ValueOf(parsed)); err != nil {
		return nil, err
	}
	definitions, err := gojq.Parse(strings.Join(m.definitions, " ") + " .")
	if err != nil {
		return nil, err
	}
	parsed.FuncDefs = append(definitions.FuncDefs, parsed.FuncDefs...)
	return gojq.Compile(parsed, gojq.WithVariables([]string{budgetVariable}), gojq.WithFunction(payFunction, 2, 4, func(input any, args []any) any {
		if b := args[0].(*budget); !b.pay(args[1].(string), input, args[2:]) {
			return errCost
		}
		return input
	}))
}

// guard returns a definition that stands in for a costly built-in function and pays first, or "" for any other function.
func guard(name string, arity int) string {
	const replace = `. as $in | _raw($a; [b] as $new | _pay($__budget; "replace"; $in; $new) | $new[]`
	var params, body string
	switch name + "/" + strconv.Itoa(arity) {
	case "transpose/0", "combinations/0", "tonumber/0":
		return fmt.Sprintf(`def _raw: %[1]s; def %[1]s: _pay($__budget; %[1]q) | _raw;`, name)
	case "join/1", "combinations/1", "getpath/1", "contains/1", "inside/1", "indices/1", "index/1", "rindex/1",
		"strftime/1", "strflocaltime/1", "test/1", "match/1", "capture/1", "scan/1", "splits/1":
		params, body = "$a", `_pay($__budget; %q; $a) | _raw($a)`
	case "setpath/2", "jn/2", "yn/2", "test/2", "match/2", "capture/2", "scan/2", "splits/2", "split/2":
		params, body = "$a; $b", `_pay($__budget; %q; $a; $b) | _raw($a; $b)`
	case "sub/2", "gsub/2":
		params, body = "$a; b", `_pay($__budget; %q; $a) | `+replace+`)`
	case "sub/3", "gsub/3":
		params, body = "$a; b; $c", `_pay($__budget; %q; $a; $c) | `+replace+`; $c)`
	case "pick/1":
		return definePlace + `def _raw(a): pick(a); def pick(a): _raw(_place(a));`
	case "fromstream/1":
		params, body = "a", `_raw(a | _pay($__budget; %q))`
	default:
		return ""
	}
	filters := strings.ReplaceAll(params, "$", "")
	return fmt.Sprintf("def _raw(%[2]s): %[1]s(%[2]s); def %[1]s(%[3]s): %[4]s;", name, filters, params, fmt.Sprintf(body, name))
}

// meter rewrites a syntax tree, and gathers the definitions that it then needs.
type meter struct{ definitions []string }

func (m *meter) need(definition string) {
	if definition != "" && !slices.Contains(m.definitions, definition) {
		m.definitions = append(m.definitions, definition)
	}
}

// walk goes from the leaves up. gojq has no visitor.
func (m *meter) walk(v reflect.Value) (err error) {
	switch v.Kind() {
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = m.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			err = m.walk(v.Field(i))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			if err = m.walk(v.Elem()); err == nil {
				err = m.rewrite(v.Interface())
			}
		}
	}
	return err
}

func (m *meter) rewrite(node any) error {
	switch n := node.(type) {
	case *gojq.FuncDef:
		if strings.HasPrefix(n.Name, "_") {
			return fmt.Errorf("the name %s is reserved", n.Name)
		}
		n.Body = framed(n.Body)
	case *gojq.Func:
		if strings.HasPrefix(n.Name, "_") {
			return fmt.Errorf("the name %s is reserved", n.Name)
		}
		m.need(guard(n.Name, len(n.Args)))
		if slices.Contains(looping, n.Name) {
			for i, arg := range n.Args {
				n.Args[i] = framed(arg)
			}
		}
	case *gojq.String:
		// A string pays once it is whole, and may hold one large value many times.
		for i, part := range n.Queries {
			if part.Term.Str == nil {
				n.Queries[i] = then(part, pay("made"))
			}
		}
	case *gojq.Index:
		if !n.IsSlice && n.Start != nil {
			n.Start = then(n.Start, pay("key"))
		}
	case *gojq.PatternObject:
		if n.KeyQuery != nil {
			n.KeyQuery = then(n.KeyQuery, pay("key"))
		}
	case *gojq.Query:
		if metered := m.operation(n.Left, n.Op, n.Right); metered != nil {
			*n = gojq.Query{FuncDefs: n.FuncDefs, Term: metered.Term}
		}
	case *gojq.Term:
		*n = *meterTerm(*n)
	}
	return nil
}

// operation returns an operator's metered form, or nil if it makes nothing.
func (m *meter) operation(left *gojq.Query, op gojq.Operator, right *gojq.Query) *gojq.Query {
	update := func(op gojq.Operator) *gojq.Query {
		const operand = "$__operand"
		value := &gojq.Query{Left: &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}}, Op: op, Right: call(operand)}
		if op != gojq.OpAlt {
			value = m.operation(value.Left, op, value.Right)
		}
		bound := &gojq.Query{Left: right, Patterns: []*gojq.Pattern{{Name: operand}}, Op: gojq.OpPipe, Right: m.operation(left, gojq.OpModify, value)}
		return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: bound}}
	}
	switch op {
	case gojq.OpAdd, gojq.OpDiv, gojq.OpMod:
		return then(&gojq.Query{Left: left, Op: op, Right: right}, pay("made"))
	case gojq.OpSub:
		m.need(defineMinus)
		return then(call("_minus", left, right), pay("made"))
	case gojq.OpMul:
		m.need(defineTimes)
		return then(call("_times", left, right), pay("made"))
	case gojq.OpAssign, gojq.OpModify:
		m.need(definePlace)
		return then(&gojq.Query{Left: call("_place", left), Op: op, Right: right}, pay("made"))
	case gojq.OpUpdateAdd:
		return update(gojq.OpAdd)
	case gojq.OpUpdateSub:
		return update(gojq.OpSub)
	case gojq.OpUpdateMul:
		return update(gojq.OpMul)
	case gojq.OpUpdateDiv:
		return update(gojq.OpDiv)
	case gojq.OpUpdateMod:
		return update(gojq.OpMod)
	case gojq.OpUpdateAlt:
		return update(gojq.OpAlt)
	}
	return nil
}

func meterTerm(t gojq.Term) *gojq.Term {
	suffixes, name := t.SuffixList, ""
	if t.SuffixList = nil; t.Func != nil {
		name = t.Func.Name
	}
	q := &gojq.Query{Term: &t}
	switch {
	case t.Type == gojq.TermTypeRecurse || name == "recurse" && len(t.Func.Args) == 0 || slices.Contains(descending, name):
		q = then(pay("made"), q)
	case slices.Contains(iterating, name):
		q = then(pay("iterate"), q)
	}
	calls := name != "" && name[0] != '$' && !slices.Contains(selecting, name)
	if calls || t.Array != nil || t.Object != nil || t.Format != "" || t.Str != nil && t.Str.Queries != nil {
		q = then(q, pay("made"))
	}
	for _, suffix := range suffixes {
		if suffix.Iter {
			q = then(q, pay("iterate"))
		}
		q.Term.SuffixList = append(q.Term.SuffixList, suffix)
	}
	return q.Term
}

// framed makes each call of a body pay for its variables, of which there are fewer than it has characters.
func framed(body *gojq.Query) *gojq.Query {
	size := &gojq.Term{Type: gojq.TermTypeNumber, Number: strconv.Itoa(len(body.String()))}
	return then(pay("call", &gojq.Query{Term: size}), body)
}

// pay returns _pay($__budget; "what"; args...), which passes its input on.
func pay(what string, args ...*gojq.Query) *gojq.Query {
	name := &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: what}}}
	return call(payFunction, append([]*gojq.Query{call(budgetVariable), name}, args...)...)
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

// then returns (first | second).
func then(first, second *gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: &gojq.Query{Left: first, Op: gojq.OpPipe, Right: second}}}
}
