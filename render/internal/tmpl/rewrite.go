// Package tmpl reads Helm templates: which values they may use, and where they call functions whose result
// differs between renders.
package tmpl

import (
	"fmt"
	"regexp"
	"strings"
	"text/template/parse"

	"github.com/driftlens/driftlens/internal/object"
)

// hookAPI is the apiVersion under which a rewritten template looks up its functions.
// Helm 3 has no way to add a template function, but what lookup returns may hold one.
const hookAPI = "driftlens/pin"

var unstableCall = regexp.MustCompile(`(?:\{\{|[(|\s=])-?(` + strings.Join(object.SortedKeys(unstable), "|") + `)(?:[\s)|.]|-?\}\})`)

// MayBeUnstable reports whether text may call a function whose result differs between renders.
func MayBeUnstable(text string) bool {
	if !strings.Contains(text, "{{") {
		return false
	}
	hinted := false
	for name := range unstable {
		hinted = hinted || strings.Contains(text, name)
	}
	if !hinted {
		return false
	}
	for _, action := range strings.Split(text, "{{")[1:] {
		action, _, _ = strings.Cut(action, "}}")
		if !strings.HasPrefix(strings.TrimLeft(action, "- "), "/*") && unstableCall.MatchString("{{"+action+"}}") {
			return true
		}
	}
	return false
}

func parseTrees(name, text string) (map[string]*parse.Tree, error) {
	trees := map[string]*parse.Tree{}
	tree := parse.New(name)
	tree.Mode = parse.SkipFuncCheck
	_, err := tree.Parse(text, "", "", trees)
	return trees, err
}

// Rewrite returns a copy of a template in which unstable functions, also those in text given to tpl, are
// answered by a Pin. Text that needs no change, or does not parse, comes back as it is.
func Rewrite(name, text string) string {
	if !strings.Contains(text, "tpl") && !MayBeUnstable(text) {
		return text
	}
	trees, err := parseTrees(name, text)
	if err != nil {
		return text
	}
	r := rewriter{name: name, text: text}
	var out strings.Builder
	for _, define := range object.SortedKeys(trees) {
		root := trees[define].Root
		r.node(root)
		if define == name {
			out.WriteString(root.String())
		} else {
			fmt.Fprintf(&out, "{{define %q}}%s{{end}}", define, root)
		}
	}
	if !r.changed {
		return text
	}
	return out.String()
}

// rewriter edits a tree that is only printed afterwards, so an identifier may hold any text.
type rewriter struct {
	name, text string
	changed    bool
}

func (r *rewriter) hook(fn string, at parse.Pos) string {
	r.changed = true
	line := 1 + strings.Count(r.text[:at], "\n")
	return fmt.Sprintf("call (lookup %q %q \"\" %q).f", hookAPI, fn, fmt.Sprintf("%d:%d:%s", line, at, r.name))
}

func (r *rewriter) node(node parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			for _, item := range n.Nodes {
				r.node(item)
			}
		}
	case *parse.TextNode:
		// Trim markers are gone, so a brace before an action would run into it.
		if text, ok := strings.CutSuffix(string(n.Text), "{"); ok {
			n.Text = []byte(text + `{{"{"}}`)
		}
	case *parse.ActionNode:
		r.node(n.Pipe)
	case *parse.TemplateNode:
		r.node(n.Pipe)
	case *parse.IfNode:
		r.branch(&n.BranchNode)
	case *parse.WithNode:
		r.branch(&n.BranchNode)
	case *parse.RangeNode:
		r.branch(&n.BranchNode)
	case *parse.ChainNode:
		r.node(n.Node)
	case *parse.PipeNode:
		if n != nil {
			for _, command := range n.Cmds {
				r.command(command)
			}
		}
	case *parse.IdentifierNode:
		if unstable[n.Ident] != "" {
			n.Ident = "(" + r.hook(n.Ident, n.Pos) + ")"
		}
	}
}

func (r *rewriter) branch(n *parse.BranchNode) {
	r.node(n.Pipe)
	r.node(n.List)
	r.node(n.ElseList)
}

func (r *rewriter) command(command *parse.CommandNode) {
	for _, arg := range command.Args[1:] {
		r.node(arg)
	}
	fn, isCall := command.Args[0].(*parse.IdentifierNode)
	switch {
	case !isCall:
		r.node(command.Args[0])
	case unstable[fn.Ident] != "":
		fn.Ident = r.hook(fn.Ident, fn.Pos)
	case fn.Ident == "tpl" && len(command.Args) > 1:
		command.Args[1] = parse.NewIdentifier("(" + r.hook("tpl", fn.Pos) + " (" + command.Args[1].String() + "))")
	}
}
