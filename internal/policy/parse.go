package policy

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/rules"
)

// The format. A test holds docs/driftlens.schema.json to it.
var (
	policyShape   = shape{"a policy", nil, []string{"rules", "overrides", "custom", "ignoreComments", "$schema"}}
	overrideShape = shape{"an override", []string{"rules"}, []string{"apps", "paths"}}
	customShape   = shape{"a custom rule", []string{"id", "match", "expression", "effect", "message"}, []string{"severity", "advice", "field"}}
	matchShape    = shape{"match", []string{"kind"}, []string{"group", "removed"}}

	severities = []string{string(report.Error), string(report.Warning), string(report.Info)}
	levels     = append(slices.Clone(severities), string(Off))
	effects    = []string{
		string(report.NeverSyncs), string(report.RestartLoop), string(report.Rollout), string(report.ApplyFails),
		string(report.OperatorFails), string(report.IgnoredValue), string(report.DataLoss), string(report.LiveDrift),
	}
	customID = regexp.MustCompile(`^custom/[a-z0-9][a-z0-9-]{0,62}$`)
)

const maxCustomRules = 200

// Parse reads policy files, of which a later one beats an earlier. Its error names a file and a line.
func Parse(builtIn []rules.Rule, files ...File) (*Policy, error) {
	p := &parser{policy: &Policy{}}
	for _, rule := range builtIn {
		p.ids = append(p.ids, rule.ID)
	}
	for _, file := range files {
		p.file = file
		if p.read(); p.err != nil {
			return nil, p.err
		}
	}
	return p.policy, nil
}

type parser struct {
	reader
	compiler compiler
	policy   *Policy
	// ids names the rules that are known so far.
	ids []string
}

func (p *parser) read() {
	top := p.fields(p.root(), policyShape)
	p.text(top["$schema"], "$schema")
	p.policy.NoComments = !p.flag(top["ignoreComments"], "ignoreComments", !p.policy.NoComments)
	for _, node := range p.list(top["custom"], "custom") {
		p.custom(node)
	}
	p.settings(top["rules"], setting{})
	for _, node := range p.list(top["overrides"], "overrides") {
		fields := p.fields(node, overrideShape)
		scope := setting{apps: p.globs(fields["apps"], "apps"), paths: p.globs(fields["paths"], "paths")}
		if scope.apps == nil && scope.paths == nil {
			p.fail(node, "an override needs apps or paths")
		}
		if dir := path.Clean(p.file.Dir); dir != "." {
			scope.dir = dir + "/"
		}
		p.settings(fields["rules"], scope)
	}
}

// settings adds a map of severities: globs first, so that a rule's own ID beats them wherever it stands.
func (p *parser) settings(node *yaml.Node, s setting) {
	var exact []setting
	for _, e := range p.entries(node, "rules") {
		s.rules = e.Key.Value
		if p.err == nil && !slices.ContainsFunc(p.ids, func(id string) bool { return matchRule(s.rules, id) }) {
			p.fail(e.Key, "there is no rule %q%s", clip(s.rules), cmp.Or(Suggest(s.rules, p.spellings()), "; `driftlens rules` lists them"))
		}
		if s.severity = report.Severity(p.word(e.Value, "severity", levels)); slices.Contains(p.ids, s.rules) {
			exact = append(exact, s)
		} else {
			p.policy.settings = append(p.policy.settings, s)
		}
	}
	p.policy.settings = append(p.policy.settings, exact...)
}

// spellings returns a glob for each family, and the IDs.
func (p *parser) spellings() (out []string) {
	for _, id := range p.ids {
		out = append(out, path.Dir(id)+"/*", id)
	}
	return out
}

func (p *parser) globs(node *yaml.Node, what string) (out []string) {
	for _, item := range p.oneOrMore(node, what) {
		glob := strings.TrimPrefix(path.Clean(p.text(item, "a glob in "+what)), "/")
		// Matching backtracks over stars and alternatives.
		if !doublestar.ValidatePattern(glob) || strings.Count(glob, "*")+strings.Count(glob, "{") > 8 {
			p.fail(item, "%q is no glob, or has more than 8 stars and braces", clip(glob))
		}
		if glob == "." {
			glob = "**"
		}
		out = append(out, glob)
	}
	return out
}

func (p *parser) custom(node *yaml.Node) {
	fields := p.fields(node, customShape)
	if p.err != nil {
		return
	}
	match := p.fields(fields["match"], matchShape)
	c := &custom{
		id: p.text(fields["id"], "id"), message: strings.Join(strings.Fields(p.text(fields["message"], "message")), " "),
		severity: cmp.Or(report.Severity(p.word(fields["severity"], "severity", severities)), report.Warning),
		effect:   report.Effect(p.word(fields["effect"], "effect", effects)),
		group:    anything, kind: p.text(match["kind"], "kind"), removed: p.flag(match["removed"], "removed", false),
	}
	if group := match["group"]; group != nil {
		if c.group = group.Value; group.ShortTag() != "!!str" || strings.Contains(c.group, "/") || c.group == "v1" {
			p.fail(group, `group is an API group with no version, such as apps, or "" for the core group`)
		}
	}
	for _, item := range p.oneOrMore(fields["advice"], "advice") {
		c.advice = append(c.advice, p.text(item, "advice"))
	}
	if text := p.text(fields["field"], "field"); text != "" {
		if c.field = parseField(text); c.field == nil {
			p.fail(fields["field"], "%q is no field; write one like spec.replsets[0].size", clip(text))
		}
	}
	switch {
	case !customID.MatchString(c.id):
		p.fail(fields["id"], "id is custom/NAME, in lower-case letters, digits and hyphens, and not %q", clip(c.id))
	case slices.Contains(p.ids, c.id):
		p.fail(fields["id"], "there is already a rule %s", c.id)
	case len(p.policy.custom) == maxCustomRules:
		p.fail(node, "there are more than %d custom rules", maxCustomRules)
	}
	c.expression = p.expression(fields["expression"], c.id)
	p.ids, p.policy.custom = append(p.ids, c.id), append(p.policy.custom, c)
}

func (p *parser) expression(node *yaml.Node, id string) *expression {
	if p.text(node, "expression"); p.err != nil {
		return nil
	}
	e, line, err := p.compiler.compile(node.Value)
	if err != nil {
		// Only a literal block keeps the file's lines; a folded one at least starts on the next.
		at := &yaml.Node{Line: node.Line}
		if node.Style&yaml.LiteralStyle != 0 {
			at.Line += max(line, 1)
		} else if node.Style&yaml.FoldedStyle != 0 {
			at.Line++
		}
		p.fail(at, "the expression of %s: %v", id, err)
	}
	return e
}
