package sheet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/object"
)

// printer writes YAML as kubectl does, but folds no line. The YAML library tells no positions, and is many times slower.
type printer struct {
	out    strings.Builder
	lines  int
	fields map[string]detail.Span
}

// Print returns the sheet as YAML, with the lines of its labels.
func (s *Sheet) Print() *detail.Text {
	p := &printer{}
	p.children(s.root.entries(), false, "", "")
	return &detail.Text{YAML: p.out.String(), Fields: p.fields}
}

func (p *printer) line(parts ...string) {
	for _, part := range parts {
		p.out.WriteString(part)
	}
	p.out.WriteByte('\n')
	p.lines++
}

func (p *printer) label(labels []string, from int) {
	for _, label := range labels {
		if p.fields == nil {
			p.fields = map[string]detail.Span{}
		}
		p.fields[label] = detail.Span{From: min(from, cmp.Or(p.fields[label].From, from)), To: p.lines}
	}
}

// entries returns a twig's children in the order of the text.
func (t *twig) entries() []*twig {
	children := t.children
	if !t.opened {
		children = nil
		switch shown := t.Shown.(type) {
		case map[string]any:
			for key, value := range shown {
				children = append(children, &twig{Value: Value{Shown: value}, key: key})
			}
		case []any:
			for _, value := range shown {
				children = append(children, &twig{Value: Value{Shown: value}})
			}
		}
	}
	if !t.listed() {
		slices.SortFunc(children, func(a, b *twig) int { return cmp.Or(compareKeys(a.key, b.key), strings.Compare(a.name, b.name)) })
	}
	return children
}

func (t *twig) listed() bool {
	_, isList := t.Shown.([]any)
	return t.opened && t.isList || !t.opened && isList
}

// children prints the entries of a map or list. The first line starts with lead, which may hold an item's dash.
func (p *printer) children(children []*twig, isList bool, lead, indent string) {
	if lead != indent {
		// The dash goes to a key that both states have, or its line would differ too.
		if i := slices.IndexFunc(children, func(t *twig) bool { return !t.lone }); i > 0 {
			children = slices.Concat(children[i:i+1], children[:i], children[i+1:])
		}
	}
	from := p.lines + 1
	for _, child := range children {
		if !child.gone {
			p.entry(child, isList, lead, indent)
			lead = indent
		}
	}
	if p.lines < from {
		// On a line of its own, as the key above it is the same in both states.
		p.line(lead, empty(isList))
		for _, child := range children {
			p.label(child.labels, from)
		}
	}
}

func empty(isList bool) string {
	if isList {
		return "[]"
	}
	return "{}"
}

func (p *printer) entry(t *twig, isItem bool, lead, indent string) {
	defer p.label(t.labels, p.lines+1)
	head := lead + "-"
	if !isItem {
		head = lead + scalar(t.key) + ":"
	}
	children, isList := t.entries(), t.listed()
	text, _ := t.Shown.(string)
	switch {
	case len(children) > 0 && isItem && !isList:
		p.children(children, false, head+" ", indent+"  ")
	case len(children) > 0:
		if p.line(head); isItem || !isList || !slices.ContainsFunc(children, func(t *twig) bool { return !t.gone }) {
			indent += "  "
		}
		p.children(children, isList, indent, indent)
	case fitsBlock(text):
		body, ended := strings.CutSuffix(text, "\n")
		if ended {
			p.line(head, " |")
		} else {
			p.line(head, " |-")
		}
		for line := range strings.SplitSeq(body, "\n") {
			if line == "" {
				p.line()
			} else {
				p.line(indent, "  ", line)
			}
		}
	default:
		p.line(head, " ", scalar(t.Shown))
	}
}

func unprintable(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }

func fitsBlock(text string) bool {
	first := strings.TrimLeft(text, "\n")
	return strings.Contains(text, "\n") && first != "" && first[0] != ' ' && first[0] != '\t' && !strings.HasSuffix(text, "\n\n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && unprintable(r) })
}

func scalar(value any) string {
	text, isText := value.(string)
	switch {
	case !isText:
		return object.Text(value)
	case text == "", strings.ContainsFunc(text, unprintable), strings.Contains(text, ": "), strings.Contains(text, " #"), strings.HasSuffix(text, ":"), strings.HasSuffix(text, " "):
	case unicode.IsLetter(rune(text[0])) && !slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text)):
		return text
	default:
		// Whether it would read as a number, a switch or syntax is the library's to say.
		if printed := strings.TrimSuffix(object.YAML(text), "\n"); !strings.Contains(printed, "\n") {
			return printed
		}
	}
	return strconv.Quote(text)
}

// compareKeys orders as kubectl does: numbers by their value, and other signs before letters.
func compareKeys(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			continue
		}
		if x, y := unicode.IsLetter(rune(a[i])), unicode.IsLetter(rune(b[i])); x && !y {
			return 1
		} else if y && !x {
			return -1
		}
		return cmp.Or(cmp.Compare(digits(a[i:]), digits(b[i:])), cmp.Compare(a[i], b[i]))
	}
	return cmp.Compare(len(a), len(b))
}

func digits(text string) int { return len(text) - len(strings.TrimLeft(text, "0123456789")) }
