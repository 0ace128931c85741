package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/ext"

	"github.com/driftlens/driftlens/internal/object"
)

// Expressions come from the repository and run in this process, so their size and their work are bounded.
const (
	maxExpression = 4096
	maxNesting    = 64
	maxCopies     = 256
	maxCost       = 1_000_000
)

var (
	errCost = errors.New("it costs too much")
	errTime = errors.New("it takes too long")
)

// expression is a compiled condition.
type expression struct {
	text    string
	program cel.Program
	// reads holds the fields that it reads, by variable.
	reads map[string][]object.Path
}

// compiler makes its CEL environment when the first expression needs it.
type compiler struct{ env *cel.Env }

// compile also returns the line of the text that an error is about, where that is known.
func (c *compiler) compile(text string) (e *expression, line int, err error) {
	if c.env == nil {
		c.env, err = cel.NewEnv(
			cel.Variable("object", cel.DynType), cel.Variable("base", cel.DynType), cel.Variable("live", cel.DynType),
			cel.Variable("app", cel.MapType(cel.StringType, cel.DynType)),
			cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
			cel.ParserExpressionSizeLimit(maxExpression), cel.ParserRecursionLimit(maxNesting),
			cel.ASTValidators(cel.ValidateRegexLiterals()),
		)
		if err != nil {
			return nil, 0, err
		}
	}
	tree, issues := c.env.Parse(text)
	if issues.Err() == nil {
		if err := bounded(tree.NativeRep()); err != nil {
			return nil, 0, err
		}
		tree, issues = c.env.Check(tree)
	}
	if issues.Err() != nil {
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(first.Message, " (in container")
		if name, ok := strings.CutPrefix(message, "undeclared reference to "); ok {
			message += Suggest(strings.Trim(name, "'"), []string{"object", "base", "live", "app"})
		}
		return nil, first.Location.Line(), errors.New(message)
	}
	if kind := tree.OutputType(); !kind.IsExactType(cel.BoolType) && !kind.IsExactType(cel.DynType) {
		return nil, 0, fmt.Errorf("it gives %s, where true or false is needed", kind)
	}
	program, err := c.env.Program(tree, cel.CostLimit(maxCost), cel.CostTracking(bySize{}), cel.InterruptCheckFrequency(1))
	return &expression{text, program, readsOf(tree.NativeRep().Expr())}, 0, err
}

// bounded refuses what can grow huge within one step, as cost is only counted between steps: functions that
// multiply a string's length, and nested literals that each repeat a value.
func bounded(tree *ast.AST) (err error) {
	copies := 1
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if name := e.AsCall().FunctionName(); slices.Contains([]string{"replace", "join", "format"}, name) {
			err = fmt.Errorf("the function %s is not available", name)
		}
		if e.Kind() == ast.ListKind || e.Kind() == ast.MapKind {
			computed := slices.DeleteFunc(ast.NavigateExpr(tree, e).Children(), func(part ast.NavigableExpr) bool { return isConstant(part) })
			if copies = min(copies*max(len(computed), 1), maxCopies+1); copies > maxCopies {
				err = errors.New("its lists and maps hold too many computed items")
			}
		}
	}))
	return err
}

func isConstant(e ast.NavigableExpr) bool {
	return len(ast.MatchDescendants(e, ast.KindMatcher(ast.IdentKind))) == 0
}

// bySize charges a + for what it makes. CEL's own estimate is one unit where types are only known at run time.
type bySize struct{}

func (bySize) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	sized, ok := result.(traits.Sizer)
	if function != operators.Add || !ok {
		return nil
	}
	size, _ := sized.Size().(types.Int)
	cost := 1 + uint64(size)/10 + weigh(args[1], maxCost)
	return &cost
}

// weigh counts the items in a value, at any depth, until it is past the limit.
func weigh(value ref.Val, limit uint64) (weight uint64) {
	items, ok := value.(traits.Iterable)
	if !ok {
		return 0
	}
	for it := items.Iterator(); weight < limit && it.HasNext() == types.True; {
		item := it.Next()
		if entries, ok := value.(traits.Mapper); ok {
			item = entries.Get(item)
		}
		weight += 1 + weigh(item, limit-weight-1)
	}
	return weight
}

// holds evaluates the expression. Its error quotes nothing from the variables.
func (e *expression) holds(ctx context.Context, variables map[string]any) (bool, error) {
	if ctx.Err() != nil {
		return false, errTime
	}
	var (
		value ref.Val
		err   error
		done  = make(chan struct{})
	)
	// CEL looks at the context only between the turns of a loop.
	go func() {
		defer close(done)
		value, _, err = e.program.ContextEval(ctx, variables)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return false, errTime
	case err != nil:
		return false, e.reword(err.Error())
	case value.Type() != types.BoolType:
		return false, errors.New("it gives neither true nor false")
	}
	return value == types.True, nil
}

func (e *expression) reword(text string) error {
	if strings.Contains(text, "cost limit exceeded") {
		return errCost
	}
	if key, ok := strings.CutPrefix(text, "no such key: "); ok && strings.Contains(e.text, key) {
		return fmt.Errorf("no such key: %s (test for it with has(), and for a missing object with != null)", key)
	}
	for _, known := range []string{"no such key", "no such overload", "index out of", "division by zero", "type conversion error"} {
		if strings.HasPrefix(text, known) {
			return errors.New(strings.Replace(known, "out of", "out of range", 1))
		}
	}
	return errors.New("a function refused its arguments")
}
