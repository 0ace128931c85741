package tmpl

import (
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	"github.com/driftlens/driftlens/internal/object"
)

// Chart is a chart as the analysis needs it.
type Chart struct {
	// Key is the name of its values in the chart above.
	Key string
	// Dir is Helm's name for it, such as parent/charts/child; Templates are keyed by their path in it.
	Dir       string
	Templates map[string]string
	// Switches are the values that Helm itself reads: the conditions and tags of dependencies.
	Switches  []string
	Subcharts []Chart
}

// maxSteps bounds the analysis; past it, every value counts as read.
const maxSteps = 2_000_000

type analysis struct {
	defines map[string][]*parse.Tree
	// texts are the strings that a tpl call may run.
	texts  []*parse.Tree
	called map[string]bool
	// reader is the template being followed, and seen the calls that were followed for it.
	reader   string
	seen     map[string]bool
	tplSeen  map[string]bool
	steps    int
	depth    int
	entries  []entry
	unnamed  []*flow
	gaveUp   bool
	rootNode *node
}

type entry struct {
	name    string
	tree    *parse.Tree
	context *flow
}

// Analyse follows the values through a chart's templates without running them. texts are the strings in its
// values and files that tpl may run.
func Analyse(chart Chart, texts []string) *Reads {
	root := &node{kids: map[string]*node{}, readers: map[string]bool{}}
	a := &analysis{defines: map[string][]*parse.Tree{}, called: map[string]bool{}, tplSeen: map[string]bool{}, rootNode: root}
	for _, text := range texts {
		if trees, err := parseTrees("tpl", text); err == nil {
			a.texts = slices.AppendSeq(a.texts, maps.Values(trees))
		}
	}
	a.declare(chart, root)
	for _, e := range a.entries {
		a.reader, a.seen = e.name, map[string]bool{}
		a.run(e.tree, e.context)
	}
	// An include whose name is computed may reach any helper that nothing else calls.
	a.reader, a.seen = anyReader, map[string]bool{}
	for _, name := range object.SortedKeys(a.defines) {
		if !a.called[name] {
			for _, context := range slices.Clone(a.unnamed) {
				a.include(name, context)
			}
		}
	}
	if a.gaveUp {
		root.whole, root.readers[anyReader] = true, true
	}
	return &Reads{root}
}

// spend counts work, and reports whether the analysis may go on.
func (a *analysis) spend(steps int) bool {
	a.steps += steps
	a.gaveUp = a.gaveUp || a.steps > maxSteps
	return !a.gaveUp
}

// declare parses a chart and returns the context that its templates get.
func (a *analysis) declare(chart Chart, values *node) *flow {
	subcharts := &flow{fields: map[string]*flow{}}
	context := &flow{fields: map[string]*flow{
		"Values":       {nodes: []*node{values}},
		"Subcharts":    subcharts,
		"Capabilities": {},
		"Template":     {fields: map[string]*flow{"BasePath": literal(chart.Dir + "/templates")}},
	}}
	for _, name := range chart.Switches {
		// Conditions are relative to their chart, and tags to the top.
		for _, n := range []*node{values, a.rootNode} {
			for key := range strings.SplitSeq(strings.TrimSpace(name), ".") {
				n = n.child(key)
			}
		}
	}
	for _, sub := range chart.Subcharts {
		own := values.child(sub.Key)
		own.globals = append(slices.Clone(values.globals), values.child("global"))
		subcharts.fields[sub.Key] = a.declare(sub, own)
	}
	for _, file := range object.SortedKeys(chart.Templates) {
		name := chart.Dir + "/" + file
		trees, err := parseTrees(name, chart.Templates[file])
		a.gaveUp = a.gaveUp || err != nil
		for define, tree := range trees {
			a.defines[define] = append(a.defines[define], tree)
		}
		a.called[name] = true
		if tree := trees[name]; tree != nil && !strings.HasPrefix(path.Base(file), "_") {
			a.entries = append(a.entries, entry{name, tree, context})
		}
	}
	return context
}

// scope holds a template's variables. Their blocks are not told apart beyond shadowing.
type scope map[string]*flow

func (a *analysis) run(tree *parse.Tree, dot *flow) {
	a.list(tree.Root, dot, scope{"$": dot})
}

func (a *analysis) include(name string, context *flow) {
	a.called[name] = true
	call := name + "\x00" + context.signature(3, a)
	if a.seen[call] {
		return
	}
	a.seen[call] = true
	if a.depth++; a.depth > 24 {
		context.escape(a)
	} else {
		for _, tree := range a.defines[name] {
			a.run(tree, context)
		}
	}
	a.depth--
}

func (a *analysis) list(list *parse.ListNode, dot *flow, vars scope) {
	if list == nil || a.gaveUp {
		return
	}
	for _, item := range list.Nodes {
		switch n := item.(type) {
		case *parse.ActionNode:
			if result := a.declared(n.Pipe, dot, vars); len(n.Pipe.Decl) == 0 {
				result.escape(a)
			}
		case *parse.TemplateNode:
			a.include(n.Name, a.pipe(n.Pipe, dot, vars))
		case *parse.IfNode:
			inner := maps.Clone(vars)
			a.declared(n.Pipe, dot, inner)
			a.branches(&n.BranchNode, dot, dot, inner)
		case *parse.WithNode:
			inner := maps.Clone(vars)
			a.branches(&n.BranchNode, a.declared(n.Pipe, dot, inner), dot, inner)
		case *parse.RangeNode:
			inner := maps.Clone(vars)
			item := a.pipe(n.Pipe, dot, inner).field(anyKey, a)
			for i, variable := range n.Pipe.Decl {
				if inner[variable.Ident[0]] = (&flow{}); i == len(n.Pipe.Decl)-1 {
					inner[variable.Ident[0]].or = []*flow{item, nil}
				}
			}
			a.branches(&n.BranchNode, item, dot, inner)
		}
	}
}

func (a *analysis) branches(n *parse.BranchNode, dot, elseDot *flow, vars scope) {
	a.list(n.List, dot, maps.Clone(vars))
	a.list(n.ElseList, elseDot, vars)
}

// declared evaluates a pipeline and binds its variable.
func (a *analysis) declared(pipe *parse.PipeNode, dot *flow, vars scope) *flow {
	result := a.pipe(pipe, dot, vars)
	for _, variable := range pipe.Decl {
		if name := variable.Ident[0]; pipe.IsAssign && vars[name] != nil {
			vars[name].or = append(vars[name].or, result)
		} else {
			vars[name] = &flow{or: []*flow{result}}
		}
	}
	return result
}

func (a *analysis) pipe(pipe *parse.PipeNode, dot *flow, vars scope) *flow {
	if pipe == nil {
		return nil
	}
	var result *flow
	for i, command := range pipe.Cmds {
		args := make([]*flow, 0, len(command.Args))
		for _, arg := range command.Args[1:] {
			args = append(args, a.operand(arg, dot, vars))
		}
		if i > 0 {
			args = append(args, result)
		}
		if fn, ok := command.Args[0].(*parse.IdentifierNode); ok {
			result = a.call(fn.Ident, args)
			continue
		}
		// With arguments this is a method, such as .Files.Get.
		either(args...).escape(a)
		result = a.operand(command.Args[0], dot, vars)
	}
	return result
}

func (a *analysis) operand(operand parse.Node, dot *flow, vars scope) *flow {
	a.spend(1)
	switch n := operand.(type) {
	case *parse.DotNode:
		return dot
	case *parse.FieldNode:
		return a.fields(dot, n.Ident)
	case *parse.VariableNode:
		return a.fields(vars[n.Ident[0]], n.Ident[1:])
	case *parse.ChainNode:
		return a.fields(a.operand(n.Node, dot, vars), n.Field)
	case *parse.PipeNode:
		return a.declared(n, dot, vars)
	case *parse.BoolNode:
		return &flow{isTrue: n.True}
	case *parse.StringNode:
		return literal(n.Text)
	case *parse.IdentifierNode:
		return a.call(n.Ident, nil)
	}
	return nil
}

func (a *analysis) fields(from *flow, keys []string) *flow {
	for _, key := range keys {
		if key != "AsMap" {
			from = from.field(key, a)
		}
	}
	return from
}
