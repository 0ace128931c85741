package ignore

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// Expressions come from the repository and run in this process, so their size, steps and the data that they make are
// bounded. The bounds grow with the object, and do not depend on the machine's speed.
const (
	maxExpression = 4096
	baseSteps     = 100_000
	stepsPerByte  = 20
	maxSteps      = 5_000_000
	maxMade       = 16 << 20
	valueCost     = 16

	chargeFunction = "_charge"
	budgetVariable = "$__budget"
)

var errCost = errors.New("it does not end, or makes too much data")

// multiplying lists the functions that can make far more than they are given within one step.
var multiplying = []string{"setpath", "pick", "fromstream", "join", "sub", "gsub", "scan", "splits", "transpose", "combinations"}

// selecting lists the usual functions that make nothing, so that there is no need to weigh their results.
var selecting = []string{"select", "recurse", "del", "path", "getpath", "first", "last", "empty", "objects", "arrays", "values"}

// compile puts a charge on whatever makes a new value.
func compile(text string) (*gojq.Code, error) {
	if len(text) > maxExpression {
		return nil, fmt.Errorf("it is longer than the limit of %d characters", maxExpression)
	}
	parsed, err := gojq.Parse(text)
	if err == nil {
		err = meter(reflect.ValueOf(parsed))
	}
	if err != nil {
		return nil, err
	}
	return gojq.Compile(parsed, gojq.WithVariables([]string{budgetVariable}), gojq.WithFunction(chargeFunction, 1, 1, func(value any, args []any) any {
		if b, ok := args[0].(*budget); ok && b.charge(value) {
			return value
		}
		return errCost
	}))
}

// meter rewrites a syntax tree from its leaves up. gojq has no visitor.
func meter(v reflect.Value) (err error) {
	switch v.Kind() {
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = meter(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			err = meter(v.Field(i))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			if err = meter(v.Elem()); err == nil {
				err = meterNode(v.Interface())
			}
		}
	}
	return err
}

func meterNode(node any) error {
	switch n := node.(type) {
	case *gojq.FuncDef:
		if n.Name == chargeFunction || slices.Contains(n.Args, chargeFunction) || slices.Contains(selecting, n.Name) {
			return fmt.Errorf("it defines %s anew", n.Name)
		}
	case *gojq.Func:
		withFlags := len(n.Args) > 1 && slices.Contains([]string{"match", "capture", "split"}, n.Name)
		if withFlags || strings.HasPrefix(n.Name, "_") || slices.Contains(multiplying, n.Name) {
			return fmt.Errorf("driftlens does not run the function %s/%d", n.Name, len(n.Args))
		}
	case *gojq.String:
		if len(n.Queries) > 16 {
			return errors.New("a string has too many parts")
		}
	case *gojq.Query:
		switch n.Op {
		case gojq.OpMul, gojq.OpAssign, gojq.OpModify, gojq.OpUpdateAdd, gojq.OpUpdateSub, gojq.OpUpdateMul, gojq.OpUpdateDiv, gojq.OpUpdateMod, gojq.OpUpdateAlt:
			return fmt.Errorf("driftlens does not run the operator %s", n.Op)
		case gojq.OpAdd, gojq.OpSub, gojq.OpDiv:
			*n = gojq.Query{FuncDefs: n.FuncDefs, Term: charged(&gojq.Query{Left: n.Left, Op: n.Op, Right: n.Right})}
		}
	case *gojq.Term:
		calls := n.Func != nil && !strings.HasPrefix(n.Func.Name, "$") && !slices.Contains(selecting, n.Func.Name)
		if calls || n.Array != nil || n.Object != nil || n.Format != "" || n.Str != nil && n.Str.Queries != nil {
			inner := *n
			*n = *charged(&gojq.Query{Term: &inner})
			n.SuffixList, inner.SuffixList = inner.SuffixList, nil
		}
	}
	return nil
}

// charged returns (query | _charge($__budget)).
func charged(query *gojq.Query) *gojq.Term {
	call := func(name string, args ...*gojq.Query) *gojq.Query {
		return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
	}
	return &gojq.Term{Type: gojq.TermTypeQuery, Query: &gojq.Query{Left: query, Op: gojq.OpPipe, Right: call(chargeFunction, call(budgetVariable))}}
}

// budget is what one run of an expression has left. gojq asks its context before each step, which counts them.
type budget struct {
	context.Context
	stop         context.CancelFunc
	steps, bytes int
}

func (b *budget) Done() <-chan struct{} {
	if b.steps--; b.steps < 0 || b.bytes < 0 {
		b.stop()
	}
	return b.Context.Done()
}

// charge takes a value's size from the budget, a part that is shared as often as it appears.
func (b *budget) charge(value any) bool {
	b.bytes -= valueCost
	switch v := value.(type) {
	case string:
		b.bytes -= len(v)
	case []any:
		for i := 0; i < len(v) && b.bytes >= 0; i++ {
			b.charge(v[i])
		}
	case map[string]any:
		for key, item := range v {
			if b.bytes -= len(key); !b.charge(item) {
				break
			}
		}
	}
	return b.bytes >= 0
}

// evaluate returns a query's first result, which may be an error, and whether it kept within its budget.
func evaluate(code *gojq.Code, input any) (result any, within bool) {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	b := &budget{Context: ctx, stop: stop, bytes: maxMade}
	b.charge(input)
	b.steps, b.bytes = min(baseSteps+stepsPerByte*(maxMade-b.bytes), maxSteps), maxMade
	result, _ = code.RunWithContext(b, input, b).Next()
	return result, b.steps >= 0 && b.bytes >= 0
}
