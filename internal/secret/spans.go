package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Span is a range of bytes in a text.
type Span struct{ Start, End int }

// IsFlag reports whether an argument is one such as "--password", whose value is the next argument.
func IsFlag(argument string) bool {
	return strings.HasPrefix(argument, "-") && !strings.ContainsAny(argument, "= ") && Named(argument)
}

var (
	pairName    = regexp.MustCompile(`^[\s-]*name:\s*["']?([\w.-]+)`)
	pairValue   = regexp.MustCompile(`^\s*value:\s*`)
	nextSetting = regexp.MustCompile(`[;& ]+[A-Za-z][\w.-]*=|\s+--?[A-Za-z]|,\s*["']?[\w.-]+["']?:`)
)

// Spans finds, in order, what ScrubNamed would mask. It leaves out the quotes around a password and the settings
// after it, so that the text keeps its syntax when the spans are replaced.
func Spans(text string) []Span {
	var spans []Span
	for _, at := range privateKey.FindAllStringIndex(text, -1) {
		spans = append(spans, Span{at[0], at[1]})
	}
	for _, at := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		if !reference.MatchString(text[at[4]:at[5]]) {
			spans = append(spans, Span{at[4], at[5]})
		}
	}
	offset, blockIndent, mapIndent, previous := 0, -1, -1, ""
	for line := range strings.Lines(text) {
		body := strings.TrimRight(line, " \t\r\n")
		indent := len(body) - len(strings.TrimLeft(body, " \t"))
		var found []Span
		if blockIndent >= 0 && (indent > blockIndent || body == "") {
			found = []Span{{indent, len(body)}}
		} else if key, _, ok := strings.Cut(body, ": "); ok && mapIndent >= 0 && indent > mapIndent {
			found = []Span{valueSpan(body, len(key)+2, true)}
		} else {
			blockIndent, mapIndent, found = -1, -1, lineSpans(body, previous)
			if strings.EqualFold(body[indent:], "passwords:") {
				mapIndent = indent
			}
			if _, opensBlock := scrubLine(body); opensBlock {
				blockIndent = indent
			}
		}
		for _, span := range found {
			spans = append(spans, Span{offset + span.Start, offset + span.End})
		}
		offset, previous = offset+len(line), body
	}
	return Joined(spans)
}

// Joined sorts spans, drops the empty ones and makes one of those that overlap.
func Joined(spans []Span) (out []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	for _, span := range spans {
		if last := len(out) - 1; last >= 0 && span.Start < out[last].End {
			out[last].End = max(out[last].End, span.End)
		} else if span.Start < span.End {
			out = append(out, span)
		}
	}
	return out
}

func lineSpans(line, previous string) (spans []Span) {
	if name, value := pairName.FindStringSubmatch(previous), pairValue.FindString(line); name != nil && value != "" && Named(name[1]) {
		return []Span{valueSpan(line, len(value), true)}
	}
	for _, at := range assignment.FindAllStringSubmatchIndex(line, -1) {
		if assigns(line, at) {
			spans = append(spans, valueSpan(line, at[1], strings.TrimSpace(line[:at[2]]) == ""))
		}
	}
	return spans
}

// valueSpan returns the value that starts at an offset. That of a setting alone on its line runs to the end.
func valueSpan(line string, start int, alone bool) Span {
	rest := line[start:]
	if reference.MatchString(rest) {
		return Span{}
	}
	for _, quote := range []string{`\"`, `"`, `'`} {
		if !strings.HasPrefix(rest, quote) {
			continue
		}
		for i := len(quote); i < len(rest); i++ {
			if quote == `"` && rest[i] == '\\' || quote == "'" && strings.HasPrefix(rest[i:], "''") {
				i++
			} else if strings.HasPrefix(rest[i:], quote) {
				return Span{start + len(quote), start + i}
			}
		}
	}
	if !alone {
		if next := nextSetting.FindStringIndex(rest); next != nil && next[0] > 0 {
			rest = rest[:next[0]]
		}
		if rest = strings.TrimRight(rest, `"',; `); strings.Contains(line[:start], "{") {
			rest = strings.TrimRight(rest, "}] ")
		}
	}
	return Span{start, start + len(rest)}
}
