package ignore

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/gojq"
)

// The limits of one run of an expression. Only maxTime depends on the machine; it ends a loop of slow steps.
const (
	baseSteps    = 100_000
	stepsPerByte = 40
	maxSteps     = 10_000_000
	maxMade      = 16 << 20
	maxWork      = 1 << 28
	maxTime      = 5 * time.Second
)

// What things take, in bytes.
const (
	valueCost       = 16
	matchCost       = 400
	instructionCost = 100
	timeFieldCost   = 1024
)

var errCost = errors.New("it does not end, or makes too much data")

// budget is what one run of an expression has left. work counts the comparisons within steps that search.
type budget struct {
	context.Context
	stop               context.CancelFunc
	steps, bytes, work int
	patterns           map[string]*pattern
}

// evaluate returns a query's first result, which may be an error, and whether it kept within its budget.
func evaluate(code *gojq.Code, input any) (result any, within bool) {
	ctx, stop := context.WithTimeout(context.Background(), maxTime)
	defer stop()
	steps := min(baseSteps+stepsPerByte*weigh(input, maxMade), maxSteps)
	b := &budget{Context: ctx, stop: stop, steps: steps, bytes: maxMade, work: maxWork}
	result, _ = code.RunWithContext(b, input, b).Next()
	return result, !b.spent() && ctx.Err() == nil
}

func (b *budget) spent() bool { return b.steps < 0 || b.bytes < 0 || b.work < 0 }

// Done counts the steps, as gojq calls it before each.
func (b *budget) Done() <-chan struct{} {
	if b.steps--; b.spent() {
		b.stop()
	}
	return b.Context.Done()
}

// pay takes from the budget what a function, an operator or a part of an expression costs, and reports whether it had enough.
func (b *budget) pay(what string, input any, args []any) bool {
	switch what {
	case "made":
		b.bytes -= weigh(input, b.bytes)
	case "iterate":
		b.bytes -= valueCost * width(input)
	case "call":
		b.bytes -= count(args[0])
	case "key":
		b.payKeys(input)
	case "getpath":
		b.payKeys(list(args[0])...)
	case "*":
		b.bytes -= len(text(args[0]))*count(args[1]) + len(text(args[1]))*count(args[0])
	case "join":
		b.bytes -= width(input) * weigh(args[0], maxMade)
	case "replace":
		// Each further replacement makes a further copy of the string.
		b.bytes -= weigh(args[1], b.bytes) + max(width(args[1])-1, 0)*len(text(args[0]))
	case "setpath":
		b.payPadding(input, list(args[0]))
	case "fromstream":
		if event := list(input); len(event) > 0 {
			b.payPadding(nil, list(event[0]))
		}
	case "transpose":
		longest := 0
		for _, row := range list(input) {
			longest = max(longest, width(row))
		}
		b.bytes -= valueCost * width(input) * longest
	case "combinations":
		if b.bytes -= weigh(input, maxMade); len(args) > 0 {
			b.bytes -= count(args[0]) * weigh(input, maxMade)
		}
	case "strftime", "strflocaltime":
		b.bytes -= timeFieldCost * strings.Count(text(args[0]), "%")
	case "tonumber":
		b.bytes -= numberCost(len(text(input)))
	case "jn", "yn":
		order, _ := gojq.ToFloat64(args[0])
		b.work -= count(math.Abs(order))
	case "-":
		b.work -= searchCost(args[0], args[1])
	case "contains", "inside":
		if _, plain := input.(string); !plain {
			b.work -= searchCost(input, args[0])
		}
	case "indices", "index", "rindex":
		b.work -= searchCost(input, args[0])
	default:
		b.payMatches(what, text(input), args)
	}
	return !b.spent()
}

// payKeys pays for each key that is a list, since that is searched for in the list that it indexes.
func (b *budget) payKeys(keys ...any) {
	for _, key := range keys {
		if list(key) != nil && !b.spent() {
			b.work -= weigh(key, maxMade) / valueCost * (maxMade / valueCost)
		}
	}
}

// payPadding pays for the nulls that fill a list up to an index beyond its end.
func (b *budget) payPadding(value any, path []any) {
	for _, step := range path {
		items := list(value)
		fields, _ := value.(map[string]any)
		value = fields[text(step)]
		if i, isIndex := gojq.ToInt(step); isIndex && i >= len(items) {
			b.bytes -= valueCost * count(i)
		} else if isIndex && i >= 0 {
			value = items[i]
		}
	}
}

// pattern is a regular expression that a run has paid for. compiled is set once its matches have to be counted.
type pattern struct {
	instructions int
	compiled     *regexp.Regexp
}

// payMatches pays for a function that is given a regular expression and perhaps flags, or both in a list.
func (b *budget) payMatches(function, input string, args []any) {
	if both := list(args[0]); len(both) > 0 {
		args = both
	}
	source, flags := text(args[0]), ""
	if len(args) > 1 {
		flags = text(args[1])
	}
	if strings.Contains(flags, "i") {
		source = "(?i)" + source
	}
	if strings.Contains(flags, "m") {
		source = "(?s)" + source
	}
	p := b.patterns[source]
	if p == nil {
		p = &pattern{instructions: instructions(source)}
		b.bytes -= instructionCost * p.instructions
		if b.patterns == nil {
			b.patterns = map[string]*pattern{}
		}
		b.patterns[source] = p
	}
	search := p.instructions * (len(input) + 1)
	if b.work -= search; function == "test" || b.spent() {
		return
	}
	matches, groups := 1, 1+strings.Count(source, "(")
	if strings.Contains(flags, "g") || slices.Contains([]string{"gsub", "scan", "splits", "split"}, function) {
		if p.compiled == nil {
			var err error
			if p.compiled, err = regexp.Compile(source); err != nil {
				return // gojq fails on it too.
			}
		}
		matches = len(p.compiled.FindAllStringIndex(input, 1+min(b.work/search, b.bytes/matchCost)))
	}
	b.work -= matches * search
	b.bytes -= matches * groups * matchCost
}

// instructions estimates the size of a compiled regular expression.
func instructions(source string) int {
	if len(source) > maxExpression {
		return maxMade
	}
	if strings.Contains(source, "{") {
		if parsed, err := syntax.Parse(source, syntax.Perl); err == nil {
			return unrolled(parsed)
		}
	}
	return 1 + len(source)
}

func unrolled(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += unrolled(sub)
	}
	return size * max(1, re.Min, re.Max)
}

// weigh returns a value's size, with a shared part as often as it appears. It stops soon after the limit.
func weigh(value any, limit int) int {
	size := valueCost
	switch v := value.(type) {
	case string:
		size += len(v)
	case json.Number:
		size += numberCost(len(v))
	case *big.Int:
		size += numberCost(v.BitLen() / 3)
	case []any:
		for i := 0; i < len(v) && size <= limit; i++ {
			size += weigh(v[i], limit-size)
		}
	case map[string]any:
		for key, item := range v {
			if size += len(key) + weigh(item, limit-size); size > limit {
				break
			}
		}
	}
	return size
}

// numberCost grows as the time does that arithmetic on so many digits takes.
func numberCost(digits int) int { return digits * min(digits, maxMade) / valueCost }

// searchCost is what it takes to compare each part of one value with each part of another.
func searchCost(x, y any) int {
	return weigh(x, maxMade) / valueCost * (weigh(y, maxMade) / valueCost)
}

// count reads a number as a count that is safe to multiply by a size. Anything else counts as none.
func count(value any) int {
	n, _ := gojq.ToInt(value)
	return min(max(n, 0), maxWork+1)
}

func width(value any) int {
	fields, _ := value.(map[string]any)
	return len(fields) + len(list(value))
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func text(value any) string {
	s, _ := value.(string)
	return s
}
