package tmpl

import (
	"fmt"
	"slices"
	"strings"
)

// call returns what a template function may give back. A function that is not listed may look at all of its arguments.
func (a *analysis) call(fn string, args []*flow) *flow {
	arg := func(i int) *flow {
		if i < 0 || i >= len(args) {
			return nil
		}
		return args[i]
	}
	rest := args[min(1, len(args)):]
	switch fn {
	case "not", "empty", "eq", "ne", "lt", "le", "gt", "ge", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf", "all", "any":
		return nil
	case "default":
		either(rest...).each(a, func(one *flow) {
			for _, n := range one.nodes {
				n.defaulted, n.defaultsToTrue = true, n.defaultsToTrue || arg(0) != nil && arg(0).isTrue
			}
		})
		return unknownText(either(args...))
	case "coalesce":
		either(args[:max(len(args)-1, 0)]...).each(a, func(one *flow) {
			for _, n := range one.nodes {
				n.defaulted = true
			}
		})
		return unknownText(either(args...))
	case "and", "or", "required", "deepCopy", "mustDeepCopy", "concat", "compact", "uniq", "reverse",
		"rest", "initial", "omit", "pick", "unset", "without", "slice":
		return unknownText(either(args...))
	case "ternary":
		return unknownText(either(arg(0), arg(1)))
	case "len", "keys":
		either(args...).field(anyKey, a)
		return nil
	case "first", "last", "mustFirst", "mustLast":
		return arg(0).field(anyKey, a)
	case "list", "tuple":
		return &flow{items: unknownText(either(args...))}
	case "append", "prepend", "push", "mustAppend":
		return either(arg(0), &flow{items: unknownText(arg(1))})
	case "values":
		return &flow{items: arg(0).field(anyKey, a)}
	case "index", "get":
		return a.under(arg(0), rest)
	case "hasKey":
		a.under(arg(0), rest)
		return nil
	case "pluck":
		return &flow{items: a.under(either(rest...), args[:len(args)-len(rest)])}
	case "dig":
		return unknownText(either(a.under(arg(len(args)-1), args[:max(len(args)-2, 0)]), arg(len(args)-2)))
	case "dict":
		dict := &flow{fields: map[string]*flow{}}
		for i := 0; i < len(args); i += 2 {
			a.put(dict, args[i], arg(i+1))
		}
		return dict
	case "set":
		a.change(arg(0), arg(2), func(dict *flow) { a.put(dict, arg(1), arg(2)) })
		return arg(0)
	case "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite":
		a.change(arg(0), either(rest...), func(dict *flow) { dict.or = append(dict.or, rest...) })
		return either(args...)
	case "include":
		a.includeNamed(arg(0), arg(1))
		return nil
	case "tpl":
		a.tpl(arg(0), arg(1))
		return nil
	}
	either(args...).escape(a)
	return joined(fn, args)
}

// unknownText keeps a choice between a literal and something else from passing for that literal.
func unknownText(f *flow) *flow {
	if _, ok := f.constant(); ok {
		return nil
	}
	return f
}

// joined works out the names that templates build for include and index.
func joined(fn string, args []*flow) *flow {
	if fn != "print" && fn != "printf" || len(args) == 0 {
		return nil
	}
	texts := make([]any, len(args))
	for i, arg := range args {
		text, ok := arg.constant()
		if !ok {
			return nil
		}
		texts[i] = text
	}
	if fn == "print" {
		return literal(fmt.Sprint(texts...))
	}
	if format := texts[0].(string); strings.Count(format, "%") == strings.Count(format, "%s") {
		return literal(fmt.Sprintf(format, texts[1:]...))
	}
	return nil
}

func (a *analysis) under(from *flow, keys []*flow) *flow {
	for _, key := range keys {
		name, ok := key.constant()
		if !ok {
			name = anyKey
		}
		from = from.field(name, a)
	}
	return from
}

func (a *analysis) put(dict, key, value *flow) {
	if name, ok := key.constant(); ok {
		if old, had := dict.fields[name]; had {
			value = &flow{or: []*flow{old, value}}
		}
		dict.fields[name] = value
		return
	}
	key.escape(a)
	dict.items = unknownText(either(dict.items, value))
}

// change stores a value in a dict. Where that is not a template's own, other templates may find the value there.
func (a *analysis) change(target, value *flow, store func(dict *flow)) {
	var dicts []*flow
	shared := false
	target.each(a, func(one *flow) {
		shared = shared || len(one.nodes) > 0 || one.fields["Capabilities"] != nil
		if one.fields != nil {
			dicts = append(dicts, one)
		}
	})
	for _, dict := range dicts {
		store(dict)
	}
	if shared || len(dicts) == 0 {
		value.escape(a)
	}
}

func (a *analysis) includeNamed(name, context *flow) {
	if text, ok := name.constant(); ok {
		a.include(text, context)
		return
	}
	signature := context.signature(3, a)
	if !slices.ContainsFunc(a.unnamed, func(other *flow) bool { return other.signature(3, a) == signature }) {
		a.unnamed = append(a.unnamed, context)
	}
}

func (a *analysis) tpl(text, context *flow) {
	text.escape(a)
	if literal, ok := text.constant(); ok {
		if trees, err := parseTrees("tpl", literal); err == nil && trees["tpl"] != nil && a.depth < 24 {
			a.depth++
			a.run(trees["tpl"], context)
			a.depth--
		}
	}
	if signature := context.signature(3, a); !a.tplSeen[signature] {
		a.tplSeen[signature] = true
		reader, seen := a.reader, a.seen
		a.reader, a.seen = anyReader, map[string]bool{}
		for _, tree := range a.texts {
			a.run(tree, context)
		}
		a.reader, a.seen = reader, seen
	}
}
