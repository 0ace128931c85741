package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// invisible holds the characters that a web page or a word processor leaves in pasted text.
const invisible = "\u00a0\u200b\u200c\u200d\u2060\ufeff\u202f\u2007"

// proofreader looks for YAML's traps in one layer.
type proofreader struct {
	r      *Release
	layer  *Layer
	offset int
	notes  []rendered.Note
	// failed is set where the release does not render, so that no experiment can be made.
	failed bool
}

// misread finds text that Helm reads otherwise than it was meant.
func (r *Release) misread() []rendered.Note {
	var notes []rendered.Note
	for _, layer := range r.ownLayers() {
		p := proofreader{r: r, layer: layer}
		var root *yaml.Node
		if root, p.offset = layer.source(); root != nil {
			p.keys(nil, root)
			yamlpos.Walk(root, p.entry)
			p.documents()
		}
		p.holes()
		notes = append(notes, p.notes...)
	}
	return notes
}

// ownLayers returns the layers that the user writes, with a wrapper chart's values.yaml.
func (r *Release) ownLayers() []*Layer {
	if r.wrapsSubcharts() {
		return append([]*Layer{r.defaultsLayer(r.chart.helm)}, r.layers...)
	}
	return r.layers
}

func (p *proofreader) note(path object.Path, line int, op rendered.Op, detail string, args ...any) {
	note := rendered.Note{Kind: rendered.Misread, Causes: []rendered.Cause{p.layer.at(path, line+p.offset)}, Detail: fmt.Sprintf(detail, args...)}
	if op != "" {
		note.Edits = []rendered.Edit{{Op: op, At: note.Causes[0]}}
	}
	p.notes = append(p.notes, note)
}

func (p *proofreader) documents() {
	if p.layer.parsed == nil {
		return
	}
	for _, doc := range p.layer.parsed.Docs[min(1, len(p.layer.parsed.Docs)):] {
		if doc.Kind == yaml.MappingNode && len(doc.Content) > 0 {
			p.note(object.Field(yamlpos.KeyText(doc.Content[0])), doc.Line, "",
				"it is in a further YAML document of the file; Helm 3 reads only the first, while Helm 4 merges them all")
			note := &p.notes[len(p.notes)-1]
			note.Helm3Only = true
			yamlpos.Walk(doc, func(path object.Path, e yamlpos.Entry) {
				if e.Value.Kind == yaml.ScalarNode {
					note.Causes = append(note.Causes, p.layer.at(path, e.Line()+p.offset))
				}
			})
		}
	}
}

// holes finds a parameter such as list[1]=x over a list that only the chart's defaults have.
func (p *proofreader) holes() {
	if p.layer.Assign == "" {
		return
	}
	for _, l := range leavesOf(p.layer.values, func(path object.Path, value any) bool { return value == nil && path[len(path)-1].Item }) {
		if now, ok := object.At(p.r.user, l.path); ok && now == nil {
			p.note(l.path.Parent(), 0, "", "the parameter replaces the whole list, so item %d becomes null; only a list from a values file can be edited by index", l.path[len(l.path)-1].Index)
			return
		}
	}
}

// keys finds the entries of a map that a later one with the same key replaces.
func (p *proofreader) keys(path object.Path, node *yaml.Node) {
	if node.Kind != yaml.MappingNode {
		return
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		at := path.Child(yamlpos.KeyText(key))
		winner, _ := yamlpos.Find(node, at[len(path):])
		if yamlpos.IsMerge(key) || winner.Key == key || winner.Key == nil {
			continue
		}
		lost := lostUnder(value, winner.Value)
		switch {
		case len(lost) == 0:
			continue
		case winner.Shared:
			p.note(at, key.Line, "", "the merge key `<<` after it replaces it; put `<<` first")
		case value.Kind == yaml.MappingNode && winner.Value.Kind == yaml.MappingNode:
			p.note(at, key.Line, rendered.Join, "the key is written again on line %d, and that block replaces this one whole; the two are not merged", winner.Line()+p.offset)
		default:
			p.note(at, key.Line, "", "the key is written again on line %d, and only that one counts", winner.Line()+p.offset)
		}
		note := &p.notes[len(p.notes)-1]
		note.Twice = true
		for _, inner := range lost {
			if entry, _ := yamlpos.Find(value, inner); len(inner) > 0 {
				note.Causes = append(note.Causes, p.layer.at(at.Join(inner), entry.Line()+p.offset))
			}
		}
	}
}

// lostUnder returns the scalars of first that second does not repeat.
func lostUnder(first, second *yaml.Node) []object.Path {
	var lost []object.Path
	check := func(path object.Path, e yamlpos.Entry) {
		if node := yamlpos.Resolve(e.Value); node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
			if other, depth := yamlpos.Find(second, path); depth < len(path) || yamlpos.Resolve(other.Value).Value != node.Value {
				lost = append(lost, path)
			}
		}
	}
	check(nil, yamlpos.Entry{Value: first})
	yamlpos.Walk(yamlpos.Resolve(first), check)
	return lost
}

func (p *proofreader) entry(path object.Path, e yamlpos.Entry) {
	p.keys(path, e.Value)
	if e.Key != nil && strings.ContainsAny(e.Key.Value, invisible) {
		p.note(path, e.Line(), rendered.Clean, "the key holds a non-breaking or zero-width space, so it is another key than it seems, and not where it seems")
		return
	}
	if e.Key != nil && e.Key.Value != yamlpos.KeyText(e.Key) && !strings.EqualFold(e.Key.Value, yamlpos.KeyText(e.Key)) && p.r.reads().Use(path).Read {
		p.note(path.Parent().Child(e.Key.Value), e.Line(), "", "YAML 1.1 reads the unquoted key %s as %q; put it in quotes", e.Key.Value, yamlpos.KeyText(e.Key))
	}
	if strings.HasPrefix(e.Value.Tag, "!") && !strings.HasPrefix(e.Value.Tag, "!!") && len(e.Value.Tag) > 1 {
		// An unquoted password that starts with ! is a tag too, so the note does not quote it.
		p.note(path, e.Line(), "", "Helm takes the word that starts with ! for a tag, drops it, and uses the text after it as it stands")
	}
	value, written := object.At(p.layer.values, path)
	if winner := p.r.layerOf(path); written && e.Value.Kind == yaml.ScalarNode && (winner == nil || winner == p.layer) {
		p.scalar(path, e, value)
	}
}

var missingSpace = regexp.MustCompile(`^[A-Za-z][\w.-]*:[^\s/]`)

func (p *proofreader) scalar(path object.Path, e yamlpos.Entry, value any) {
	text, isText := value.(string)
	unquoted := e.Value.Style == 0
	if !unquoted {
		return
	}
	trimmed := strings.Trim(text, invisible+" ")
	switch {
	case value == nil:
		if e.Value.Value == "" && e.Key != nil && p.deletesDefaults(path) {
			p.note(path, e.Line(), rendered.Remove, "with nothing under it the key is null, which deletes the chart's defaults for it; write {} or take the line out to keep them")
		}
	case !isText:
		if noted := len(p.notes); !p.failed {
			if p.spelling(path, e, value); len(p.notes) == noted && isRounded(e.Value.Value, value) && p.r.reads().Use(path).Printed {
				p.note(path, e.Line(), rendered.Quote, "Helm reads every number as a float, which cannot hold so many digits, and rounds it")
			}
		}
	case trimmed != text:
		p.note(path, e.Line(), rendered.Clean, "the value has a non-breaking or zero-width space at one end, which makes it another string than it seems (and a false true)")
	case curlyQuoted(text):
		p.note(path, e.Line(), rendered.Clean, "it is in typographic quotes, which become part of the value")
	case strings.HasPrefix(text, "\u2013 ") || strings.HasPrefix(text, "\u2014 ") || strings.HasPrefix(text, "\u2022 "):
		p.note(path, e.Line(), "", "its items start with a typographic dash or bullet, so Helm reads one string and no list")
	case e.Value.Line > e.Line() && missingSpace.MatchString(text) && len(p.r.reads().Keys(path))+len(p.defaultMap(path)) > 0:
		p.note(path, e.Value.Line, "", "there is no plain space after the colon, so Helm reads a string where the chart wants a map")
	}
}

func isRounded(written string, value any) bool {
	number, isNumber := value.(float64)
	return isNumber && longInteger.MatchString(written) && strconv.FormatFloat(number, 'f', -1, 64) != written
}

func curlyQuoted(text string) bool {
	runes := []rune(text)
	return len(runes) >= 2 && strings.ContainsRune("“”„‘’", runes[0]) && strings.ContainsRune("“”‘’", runes[len(runes)-1])
}

func (p *proofreader) defaultOf(path object.Path) any {
	for c, rest := range p.r.chart.defaults(path) {
		if value, _ := object.At(c.Values, rest); p.r.chart.layers[c] != p.layer {
			return value
		}
	}
	return nil
}

func (p *proofreader) defaultMap(path object.Path) map[string]any {
	m, _ := p.defaultOf(path).(map[string]any)
	return m
}

func (p *proofreader) deletesDefaults(path object.Path) bool {
	defaults := p.defaultMap(path)
	return len(defaults) > 0 && (p.failed || p.r.try(leaf{path: path, value: defaults}).Any())
}

var (
	longInteger = regexp.MustCompile(`^-?[1-9]\d{15,}$`)
	leadingZero = regexp.MustCompile(`^[-+]?0\d`)
	// likeAVersion leaves out 0.50 and 1.50, which are mostly amounts.
	likeAVersion  = regexp.MustCompile(`^[1-9]\d*\.[1-46-9]0$`)
	namesAnAmount = regexp.MustCompile(`(?i)ratio|rate|factor|multipl|scale|weight|threshold|percent|price|cpu|seconds|timeout`)
	namesASwitch  = regexp.MustCompile(`(?i)enable|disable|debug|verbose`)
	namesAText    = regexp.MustCompile(`(?i)version|tag|release|revision|commit|sha|branch|image|id$`)
)

// spelling finds a number or boolean that a template prints into text, where it no longer reads as it was written.
// A cast, a switch and a field that takes a number are all fine.
func (p *proofreader) spelling(path object.Path, e yamlpos.Entry, value any) {
	written, printed := e.Value.Value, fmt.Sprint(value)
	if strings.EqualFold(written, printed) || !p.r.reads().Use(path).Printed {
		return
	}
	_, isSwitch := value.(bool)
	_, wantsText := p.defaultOf(path).(string)
	_, wantsSwitch := p.defaultOf(path).(bool)
	exponent := strings.Contains(printed, "e+") && !strings.ContainsAny(written, "eE")
	// 0.50 for 0.5 and 1_000 for 1000 are the same amount; only a name or version suffers.
	key := path.LastKey()
	isName := leadingZero.MatchString(written) || namesAText.MatchString(key) || likeAVersion.MatchString(written) && !namesAnAmount.MatchString(key)
	matters := exponent || wantsText || isSwitch && !wantsSwitch && !namesASwitch.MatchString(key) || !isSwitch && isName
	if !matters {
		return
	}
	probe := p.r.try(leaf{path: path, value: marker(0)})
	for _, doc := range p.r.plain {
		i := slices.IndexFunc(probe.Moves[doc.Key], func(move object.Change) bool {
			old, wasText := move.Old.(string)
			now, isText := move.New.(string)
			if doc.Key.IsSecret() && len(move.Path) > 0 && move.Path[0].Key == "data" {
				old, now = lab.Decoded(old), lab.Decoded(now)
			}
			// In a YAML file, yes and true are one value. No and off are words too often to be sure of that.
			if value == true && !wantsText && strings.Contains(now, key+": "+marker(0)) {
				return false
			}
			return wasText && isText && strings.Contains(now, marker(0)) && strings.ReplaceAll(now, marker(0), printed) == old
		})
		if i >= 0 {
			p.note(path, e.Line(), rendered.Quote, "YAML reads it as a %s, so it reaches %s of %s spelt otherwise than it is written",
				map[bool]string{true: "boolean", false: "number"}[isSwitch], probe.Moves[doc.Key][i].Path, doc.Key)
			p.notes[len(p.notes)-1].Printed = printed
			return
		}
	}
}
