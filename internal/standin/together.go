package standin

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// Input is a file of any kind, with what is known of its secrets.
type Input struct {
	Name string
	Text []byte
	Known
	// Whole is set where the file as such flows into a Secret.
	Whole bool
}

// Batch is files that are rendered together, so that a secret needs the same stand-in in all of them.
type Batch struct {
	Files []Input
	// First is the number of the first stand-in.
	First int
	// Keep lists stand-ins that are in the files already.
	Keep []string
	// Forms picks another spelling for some secrets, from 1 to Unreplaced.
	Forms map[string]int
}

// Unreplaced is the form that leaves a secret as it is written.
const Unreplaced = int(asWritten)

// Replaced is a Batch with stand-ins.
type Replaced struct {
	Texts [][]byte
	// Given holds the stand-in for each secret.
	Given map[string]string
	// Options are the secrets that may be one of a chart's own words, as no name makes them a password.
	Options []string
}

// Together replaces the secrets in all files of a batch. A file keeps its lines.
func Together(batch Batch) Replaced {
	var all strings.Builder
	for _, in := range batch.Files {
		all.Write(in.Text)
	}
	b := &batcher{names: newNames(all.String() + strings.Join(batch.Keep, "\n")), passwords: map[string]bool{}}
	b.order, b.forms = make([]string, batch.First), map[string]form{}
	for text, f := range batch.Forms {
		b.forms[text] = form(f)
	}
	for _, text := range batch.Keep {
		for _, spelling := range []string{text, decoded(text)} {
			b.given[spelling] = spelling
		}
	}
	var out Replaced
	for _, in := range batch.Files {
		out.Texts = append(out.Texts, b.replace(in))
	}
	out.Given = map[string]string{}
	for _, text := range b.order[batch.First:] {
		if out.Given[text] = b.given[text]; !b.passwords[text] && option.MatchString(text) {
			out.Options = append(out.Options, text)
		}
	}
	return out
}

// Needed reports whether a secret tells anything, so that it must not be left as it is.
func Needed(text string) bool {
	return !count.MatchString(text) && slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return !kept(strings.Trim(line, padding)) })
}

type batcher struct {
	*names
	passwords map[string]bool
}

var (
	chartsOwn    = regexp.MustCompile(`(^|/)(Chart\.(yaml|lock)|requirements\.(yaml|lock)|values\.schema\.json|\.helmignore)$`)
	definesCRD   = regexp.MustCompile(`(?m)^kind: CustomResourceDefinition\s*$`)
	makesSecret  = regexp.MustCompile(`(?m)^\s*kind: ["']?Secret\b`)
	writtenEntry = regexp.MustCompile(`^(\s*(?:[\w.-]+:\s+["']?)?)(.*?)(["']?\s*)$`)
	fallback     = regexp.MustCompile(`default "([^"\\]+)"`)
	identifier   = regexp.MustCompile(`\w+`)
)

func (b *batcher) replace(in Input) []byte {
	text := yamlpos.Text(in.Text)
	var out string
	switch isText := utf8.Valid(text) && !bytes.ContainsRune(text, 0); {
	case !isText && in.Whole:
		return []byte(b.line(string(in.Text)))
	case !isText, chartsOwn.MatchString(in.Name), definesCRD.Match(text) && !makesSecret.Match(text):
		return in.Text
	case in.Whole:
		out = plainFile(in.Known).text(string(text), data, b.names)
	case strings.Contains("/"+in.Name, "/templates/") && bytes.Contains(text, []byte("{{")):
		out = b.template(string(text), in.Known)
	default:
		out = b.document(in.Name, string(text), in.Known)
	}
	if out == string(text) {
		return in.Text
	}
	return []byte(out)
}

// plainFile looks for known secrets in text that is not YAML.
func plainFile(known Known) *file {
	f := &file{literals: map[string]bool{}, passwords: map[string]bool{}}
	for _, text := range known.Literals {
		f.learn(text, !word.MatchString(text))
	}
	for _, text := range known.Passwords {
		f.learn(text, true)
	}
	return f
}

func (b *batcher) document(name, text string, known Known) string {
	spans, err := yamlpos.ParseSpans([]byte(text))
	if err != nil || path.Ext(name) == ".env" || !slices.ContainsFunc(spans.Docs, func(doc *yaml.Node) bool { return doc.Kind != yaml.ScalarNode }) {
		return plainFile(known).text(text, ordinary, b.names)
	}
	f := read(spans, known)
	var blocks []scalar
	for _, doc := range spans.Docs {
		blocks = append(blocks, f.readManifest(doc, known)...)
	}
	// Known passwords include whatever a page has hidden, a chart's own options too.
	for text, isPassword := range read(spans, Known{Names: known.Names}).passwords {
		b.passwords[text] = b.passwords[text] || isPassword
	}
	// Values in a block are a file of their own, whose lines take the place of those written here.
	out := strings.SplitAfter(string(f.write(b.names)), "\n")
	for _, block := range blocks {
		start := strings.LastIndexByte(text[:block.Start], '\n') + 1
		lines := strings.SplitAfter(b.document("values.yaml", text[start:block.End], known), "\n")
		first, last := strings.Count(text[:start], "\n"), len(lines)-1
		copy(out[first:], lines[:last])
		if lines[last] != "" {
			rest, _, broken := strings.Cut(text[block.End:], "\n")
			if out[first+last] = lines[last] + rest; broken {
				out[first+last] += "\n"
			}
		}
	}
	return strings.Join(out, "")
}

// readManifest adds a Secret's data and an Application's inline values to the secrets, and returns the blocks of values.
func (f *file) readManifest(doc *yaml.Node, known Known) (blocks []scalar) {
	entry, depth := yamlpos.Find(doc, object.Field("kind"))
	if depth == 0 {
		return nil
	}
	kind, skipped := yamlpos.Resolve(entry.Value).Value, map[*yaml.Node]bool{}
	flows := func(path string) bool {
		return slices.ContainsFunc(known.Data, func(p object.Path) bool { return p.String() == path })
	}
	yamlpos.Walk(doc, func(at object.Path, e yamlpos.Entry) {
		node := yamlpos.Resolve(e.Value)
		helm := slices.IndexFunc(at, func(step object.Step) bool { return step.Key == "helm" })
		inline := ""
		if helm >= 0 && helm+1 < len(at) {
			inline = at[helm+1].Key
		}
		if given := pluginParameter(doc, at); given == "values" || given == "set" {
			inline = given
		}
		isData := false
		switch name, depth := yamlpos.Find(e.Parent, object.Field("name")); {
		case node.Kind != yaml.ScalarNode:
		case kind == "Secret":
			isData = len(at) == 2 && (at[0].Key == "data" || at[0].Key == "stringData")
		case !strings.HasPrefix(kind, "Application"):
		case inline == "valuesObject":
			isData = flows(at[helm+2:].String())
		case inline == "set":
			isData = flows(at.LastKey())
		case inline == "parameters":
			isData = at.LastKey() == "value" && depth == 1 && flows(yamlpos.Resolve(name.Value).Value)
		case inline == "values" && yamlpos.IsBlock(node) && strings.TrimSpace(node.Value) != "":
			start, end := f.Of(node)
			blocks = append(blocks, scalar{secret.Span{Start: start, End: end}, node})
		case inline != "values" && !slices.ContainsFunc(at, func(step object.Step) bool { return step.Key == "elements" }):
			// A repository's address may be in a Secret too, but an Application has to keep it.
			skipped[node] = f.roles[node] < data && !secret.Embeds(node.Value)
		}
		if isData && !count.MatchString(node.Value) {
			f.roles[node] = max(f.roles[node], data)
			f.learn(node.Value, false)
		}
	})
	maps.DeleteFunc(skipped, func(node *yaml.Node, skip bool) bool { return !skip || f.roles[node] >= data })
	f.scalars = slices.DeleteFunc(f.scalars, func(s scalar) bool { return skipped[s.node] })
	return blocks
}

// pluginParameter returns the name of the plugin's parameter whose string, or entry of whose map, is at the path.
func pluginParameter(doc *yaml.Node, at object.Path) string {
	i := slices.IndexFunc(at, func(step object.Step) bool { return step.Key == "plugin" })
	if i < 0 || len(at) < i+4 || at[i+1].Key != "parameters" || at[i+3].Key != "string" && at[i+3].Key != "map" {
		return ""
	}
	if name, depth := yamlpos.Find(doc, slices.Concat(at[:i+3], object.Field("name"))); depth == i+4 {
		return yamlpos.Resolve(name.Value).Value
	}
	return ""
}

// template replaces what a template has written into it, and leaves its actions as they are but for their strings.
func (b *batcher) template(text string, known Known) string {
	f, isSecret := plainFile(known), makesSecret.MatchString(text)
	dataIndent, inAction := -1, false
	named := secret.Spans(text)
	offset := 0
	return eachLine(text, func(line string) string {
		start := offset
		offset += len(line) + 1
		hasAction := inAction || strings.Contains(line, "{{")
		if hasAction {
			inAction = strings.LastIndex(line, "{{") > strings.LastIndex(line, "}}") || inAction && !strings.Contains(line, "}}")
		}
		body := strings.TrimSpace(line)
		indent := strings.Index(line, body)
		switch {
		case hasAction || body == "":
		case dataIndent >= 0 && indent > dataIndent:
			parts := writtenEntry.FindStringSubmatch(line)
			return parts[1] + b.line(parts[2]) + parts[3]
		case isSecret && (body == "data:" || body == "stringData:"):
			dataIndent = indent
		default:
			dataIndent = -1
		}
		spans := slices.DeleteFunc(f.copies(line, func(string) bool { return false }), func(s secret.Span) bool {
			return hasAction && (s.Start == 0 || line[s.Start-1] != '"')
		})
		for _, s := range named {
			if !hasAction && s.Start < offset && s.End > start {
				spans = append(spans, secret.Span{Start: max(s.Start-start, indent), End: min(s.End-start, len(line))})
			}
		}
		if at := fallback.FindStringSubmatchIndex(line); at != nil && slices.ContainsFunc(identifier.FindAllString(line, -1), func(name string) bool {
			return secret.Named(name) && !strings.EqualFold(name, "secret") && name != line[at[2]:at[3]] && !strings.Contains(line, "Key")
		}) {
			spans = append(spans, secret.Span{Start: at[2], End: at[3]})
		}
		for _, s := range slices.Backward(secret.Joined(spans)) {
			line = line[:s.Start] + b.line(line[s.Start:s.End]) + line[s.End:]
		}
		return line
	})
}
