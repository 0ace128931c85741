package standin

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// role is why a scalar may be secret.
type role int

const (
	// ordinary text may still hold a secret.
	ordinary role = iota
	// label is a key or an image, where a word that is also a password means something else.
	label
	// data flows into a Secret.
	data
	// password is named like one.
	password
)

type scalar struct {
	secret.Span
	node *yaml.Node
}

// file is a values file whose secrets have been found.
type file struct {
	*yamlpos.Spans
	scalars []scalar
	roles   map[*yaml.Node]role
	// comments is the text with all but its comments blanked.
	comments string
	// literals holds the secrets that are looked for everywhere, and passwords those that a name gives away.
	literals, passwords map[string]bool
}

// minLiteral is the length below which a secret cannot be told from other text.
const minLiteral = 4

var (
	// word matches what may well stand elsewhere with another meaning, such as a user's name or a port.
	word   = regexp.MustCompile(`^([A-Za-z]{1,14}|\d{1,5})$`)
	option = regexp.MustCompile(`^([A-Za-z][A-Za-z_-]{0,19}|\d{1,5})$`)
	// count matches a small number. One that reaches a Secret is mostly a size, and another would render other objects.
	count = regexp.MustCompile(`^\d{1,2}$`)
	// pointer matches a value that only says where the secret is.
	pointer = regexp.MustCompile(`^(\$\(\w+\)|\$\{\w+\}|\{\{[\s.\w$|-]*\}\})$`)
)

func read(spans *yamlpos.Spans, known Known) *file {
	f := &file{Spans: spans, roles: map[*yaml.Node]role{}, literals: map[string]bool{}, passwords: map[string]bool{}}
	for _, doc := range spans.Docs {
		f.readDocument(doc, known)
	}
	slices.SortFunc(f.scalars, func(a, b scalar) int { return a.Start - b.Start })
	f.comments = f.onlyComments()
	texts := []string{f.comments}
	for _, s := range f.scalars {
		if texts = append(texts, s.node.Value); f.roles[s.node] >= data {
			f.learn(s.node.Value, f.roles[s.node] == password)
		}
	}
	for _, text := range known.Literals {
		if texts = append(texts, text); !secret.Embeds(text) && !slices.Contains(known.Names, text) {
			f.learn(text, false)
		}
	}
	for _, text := range known.Passwords {
		f.learn(text, true)
	}
	for _, text := range texts {
		for _, span := range secret.Spans(text) {
			f.learn(text[span.Start:span.End], true)
		}
	}
	return f
}

func (f *file) readDocument(doc *yaml.Node, known Known) {
	add := func(node *yaml.Node) {
		if node != nil && node.Kind == yaml.ScalarNode && strings.TrimSpace(node.Value) != "" {
			start, end := f.Of(node)
			f.scalars = append(f.scalars, scalar{secret.Span{Start: start, End: end}, node})
		}
	}
	mark := func(node *yaml.Node, r role) {
		if node = yamlpos.Resolve(node); r != data || !count.MatchString(node.Value) {
			f.roles[node] = max(f.roles[node], r)
		}
	}
	flows := map[string]bool{}
	for _, path := range known.Data {
		flows[path.String()] = true
		if e, depth := yamlpos.Find(doc, path); depth == len(path) {
			mark(e.Value, data)
		}
	}
	add(doc)
	previous := map[*yaml.Node]string{}
	yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) {
		add(e.Value)
		if add(e.Key); e.Key != nil {
			mark(e.Key, label)
		}
		text, key := yamlpos.Resolve(e.Value).Value, strings.ToLower(path.LastKey())
		switch {
		case slices.Contains(known.Names, text) && (strings.HasSuffix(key, "secret") || strings.HasSuffix(key, "key")):
		case named(path, e, text), e.Key == nil && secret.IsFlag(previous[e.Parent]):
			mark(e.Value, password)
		case flows[path.String()]:
			mark(e.Value, data)
		case key == "image" || key == "repository":
			mark(e.Value, label)
		}
		previous[e.Parent] = text
		// A map that an alias brings in is named by the place of the alias too.
		place, maps := path, []*yaml.Node{e.Value.Alias}
		if e.Key != nil && yamlpos.IsMerge(e.Key) {
			place, maps = path.Parent(), yamlpos.MergeSources(e.Value)
		}
		for _, shared := range maps {
			for i := 0; shared != nil && shared.Kind == yaml.MappingNode && i+1 < len(shared.Content); i += 2 {
				if value := yamlpos.Resolve(shared.Content[i+1]); secret.Holds(nil, place.Child(shared.Content[i].Value), value.Value) {
					mark(value, password)
				}
			}
		}
	})
}

func named(path object.Path, e yamlpos.Entry, text string) bool {
	if name, depth := yamlpos.Find(e.Parent, object.Field("name")); depth == 1 && path.LastKey() == "value" && secret.Named(yamlpos.Resolve(name.Value).Value) {
		return true
	}
	return secret.Holds(nil, path, text)
}

// learn notes a secret, to find its copies and encodings.
func (f *file) learn(text string, isPassword bool) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for _, line := range lines {
		line = strings.Trim(line, padding)
		f.passwords[line] = f.passwords[line] || isPassword
		if len(line) < minLiteral || len(lines) > 1 && (len(line) < 4*minLiteral || !isPassword) || kept(line) {
			continue
		}
		copies := []string{line, url.QueryEscape(line), base64.StdEncoding.EncodeToString([]byte(line))}
		if plain := strings.TrimSpace(decoded(line)); len(plain) >= minLiteral {
			copies = append(copies, plain)
		}
		for _, form := range copies {
			f.literals[form], f.passwords[form] = true, f.passwords[form] || isPassword
		}
	}
}

// onlyComments blanks the marks too, so that a setting that was commented out reads as a setting.
func (f *file) onlyComments() string {
	text := []byte(f.Text)
	for _, s := range f.scalars {
		for i := s.Start; i < s.End; i++ {
			if text[i] != '\n' && text[i] != '\r' {
				text[i] = ' '
			}
		}
	}
	inComment, inMark := false, false
	for i, c := range text {
		if c == '\n' || c == '\r' {
			inComment, inMark = false, false
			continue
		}
		inMark = c == '#' && (!inComment || inMark) || c == ' ' && inMark
		if inComment = inComment || inMark; inMark || !inComment {
			text[i] = ' '
		}
	}
	return string(text)
}
