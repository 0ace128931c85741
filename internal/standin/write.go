package standin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

func (f *file) write(n *names) []byte {
	var out strings.Builder
	at, inComments := 0, f.commentSpans()
	between := func(end int) {
		for len(inComments) > 0 && inComments[0].Start < end {
			span := inComments[0]
			out.WriteString(f.Text[at:span.Start] + n.line(f.Text[span.Start:span.End]))
			at, inComments = span.End, inComments[1:]
		}
		out.WriteString(f.Text[at:end])
	}
	for _, s := range f.scalars {
		between(s.Start)
		out.WriteString(f.scalar(s, n))
		at = s.End
	}
	between(len(f.Text))
	return []byte(out.String())
}

// scalar returns a scalar's new text, in its old style where it can.
func (f *file) scalar(s scalar, n *names) string {
	written, node := f.Text[s.Start:s.End], s.node
	if _, isSwitch := yamlpos.Boolean(node); isSwitch || node.Tag == "!!null" {
		return written
	}
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return f.text(written, f.roles[node], n)
	}
	value, breaks := f.text(node.Value, f.roles[node], n), strings.Count(written, "\n")
	switch {
	case value == node.Value:
		return written
	case breaks > 0:
		// An escaped line break adds nothing to the value, and keeps the lines below where they were.
		last := written[strings.LastIndexByte(written, '\n'):]
		indent := last[:len(last)-len(strings.TrimLeft(last, "\n \t"))]
		return strings.TrimSuffix(strconv.Quote(value), `"`) + strings.Repeat(`\`+indent, breaks) + `"`
	case node.Style&yaml.DoubleQuotedStyle != 0:
		return strconv.Quote(value)
	case node.Style&yaml.SingleQuotedStyle != 0:
		return "'" + strings.ReplaceAll(value, "'", "''") + "'"
	}
	return value
}

// setting splits a line of configuration into what leads to its value, the value, and what closes it.
var setting = regexp.MustCompile(`^(\s*(?:- +)?(?:"?[A-Za-z_][\w.-]{0,39}"?(?::\s+|:$| += +|=\b|="))?["']?)(.*?)(["']?,?\s*)$`)

func (f *file) text(text string, r role, n *names) string {
	switch {
	case r == data && strings.Contains(strings.TrimSpace(text), "\n"):
		// A file that goes into a Secret keeps its keys, as the chart may parse it.
		return eachLine(text, func(line string) string {
			parts := setting.FindStringSubmatch(line)
			return f.text(parts[1], label, n) + n.line(parts[2]) + parts[3]
		})
	case r >= data:
		return eachLine(text, n.line)
	}
	spans := append(secret.Spans(text), f.copies(text, func(literal string) bool { return r == ordinary && f.passwords[literal] })...)
	var out strings.Builder
	at := 0
	for _, span := range secret.Joined(spans) {
		out.WriteString(text[at:span.Start] + eachLine(text[span.Start:span.End], n.line))
		at = span.End
	}
	return out.String() + text[at:]
}

func eachLine(text string, replace func(string) string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = replace(line)
	}
	return strings.Join(lines, "\n")
}

// copies finds the known secrets in text. One that is an ordinary word counts only whole, and where wanted says so.
func (f *file) copies(text string, wanted func(literal string) bool) (spans []secret.Span) {
	joins := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])) || text[at] == '-' || text[at] == '_')
	}
	for literal := range f.literals {
		for at := 0; ; {
			i := strings.Index(text[at:], literal)
			if i < 0 {
				break
			}
			start := at + i
			at = start + len(literal)
			isKey := strings.HasPrefix(text[at:], ": ") || strings.HasPrefix(text[at:], ":\n") || strings.HasPrefix(text[at:], "=")
			if !word.MatchString(literal) || wanted(literal) && !joins(start-1) && !joins(at) && !isKey {
				spans = append(spans, secret.Span{Start: start, End: at})
			}
		}
	}
	return spans
}

var (
	token     = regexp.MustCompile(`\S+`)
	directive = regexp.MustCompile(`driftlens: ?\w+[ =]+[\w/-]+(, *[\w/-]+)*`)
)

// commentSpans finds the secrets in comments, each within one line. Beside a secret, or a word for one, whatever
// mixes letters and digits is taken for an old password.
func (f *file) commentSpans() (out []secret.Span) {
	// The rules that an ignore comment names have to stay.
	comments := directive.ReplaceAllStringFunc(f.comments, func(text string) string { return strings.Repeat(" ", len(text)) })
	spans := append(secret.Spans(comments), f.copies(comments, func(string) bool { return true })...)
	secretLines := map[int]bool{}
	for node, r := range f.roles {
		secretLines[node.Line] = secretLines[node.Line] || r >= data
	}
	offset := 0
	for i, line := range strings.Split(comments, "\n") {
		if secretLines[i+1] || slices.ContainsFunc(strings.Fields(line), secret.Named) {
			for _, at := range token.FindAllStringIndex(line, -1) {
				text := line[at[0]:at[1]]
				if len(text) >= 6 && strings.ContainsFunc(text, unicode.IsLetter) && strings.ContainsFunc(text, unicode.IsDigit) && !strings.Contains(text, "://") && !f.holdsLiteral(text) {
					spans = append(spans, secret.Span{Start: offset + at[0], End: offset + at[1]})
				}
			}
		}
		offset += len(line) + 1
	}
	for _, span := range secret.Joined(spans) {
		for line := range strings.Lines(comments[span.Start:span.End]) {
			if body := strings.TrimSpace(line); body != "" {
				start := span.Start + strings.Index(line, body)
				out = append(out, secret.Span{Start: start, End: start + len(body)})
			}
			span.Start += len(line)
		}
	}
	return out
}

func (f *file) holdsLiteral(text string) bool {
	return len(f.copies(text, func(string) bool { return false })) > 0
}
