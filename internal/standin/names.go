package standin

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// form is a way to spell a stand-in. Those after the usual one are for a chart that has rules for its passwords.
type form int

const (
	usual form = iota
	mixed
	letters
	hex8
	hex32
	hex64
	// sameLength comes last of the stand-ins, so it shows only a length that the chart demands.
	sameLength
	asWritten
)

// names gives each secret its stand-in.
type names struct {
	// text is the file, in which no stand-in may occur already.
	text  string
	forms map[string]form
	given map[string]string
	taken map[string]bool
	// order lists the secrets as they were met.
	order []string
}

func newNames(text string) *names {
	return &names{text: text, given: map[string]string{}, taken: map[string]bool{}}
}

// padding is what stays around a secret, as a check reports it.
const padding = " \t\r\n\u00a0\u200b\u200c\u200d\u2060\ufeff\u202f\u2007“”„‘’"

var (
	syntax = regexp.MustCompile(`^(-----(BEGIN|END) [A-Z0-9 ]+-----|true|false|null|[{}\[\]]*|[|>][+-]?)$`)
	number = regexp.MustCompile(`^([-+]?(?:0x|0)?)(\d+)(\.\d+)?$`)
)

// kept reports whether a line of a secret tells nothing, and has to stay for the text to mean the same.
func kept(line string) bool { return syntax.MatchString(line) || pointer.MatchString(line) }

// line returns the stand-in for one line of a secret.
func (n *names) line(line string) string {
	text := strings.Trim(line, padding)
	if kept(text) {
		return line
	}
	before, after, _ := strings.Cut(line, text)
	if plain := decoded(text); plain != "" && !number.MatchString(text) {
		return before + base64.StdEncoding.EncodeToString([]byte(eachLine(plain, n.line))) + after
	}
	if _, ok := n.given[text]; !ok {
		n.order = append(n.order, text)
		n.given[text] = n.next(text)
	}
	return before + n.given[text] + after
}

func (n *names) next(text string) string {
	if n.forms[text] == asWritten {
		return text
	}
	for i := len(n.order); ; i++ {
		if name := spell(text, n.forms[text], i); !n.taken[name] && !strings.Contains(n.text, name) {
			n.taken[name] = true
			return name
		}
	}
}

// spell makes the ith stand-in. Of the secret it keeps only what decides how a chart and a cluster read it: whether
// it is base64, and a number's sign, base and size.
func spell(text string, f form, i int) string {
	if parts := number.FindStringSubmatch(text); parts != nil {
		digits := fmt.Sprintf("1%0*o", min(len(parts[2]), 18)-1, i)
		if len(parts[2]) == 1 {
			digits = fmt.Sprint(i)
		}
		if parts[3] != "" {
			digits += ".5"
		}
		return parts[1] + digits
	}
	switch f {
	case mixed:
		return fmt.Sprintf("Stand-In_%06d!", i)
	case letters:
		return strings.Map(func(r rune) rune { return r - '0' + 'a' }, fmt.Sprintf("%012d", i))
	case hex8:
		return fmt.Sprintf("a%07d", i)
	case hex32:
		return fmt.Sprintf("a%031d", i)
	case hex64:
		return fmt.Sprintf("a%063d", i)
	case sameLength:
		return fmt.Sprintf("a%0*d", len(text)-1, i)
	}
	if _, err := base64.StdEncoding.DecodeString(text); err == nil {
		return fmt.Sprintf("standin%05d", i)
	}
	// Twelve characters need no padding in base64, so that the lines of a long secret still decode as one.
	return fmt.Sprintf("stand-in-%03d", i)
}

// decoded returns the text that base64 holds, or "" where it is no base64 or holds no text.
func decoded(text string) string {
	data, err := base64.StdEncoding.Strict().DecodeString(text)
	if err != nil || !utf8.Valid(data) || strings.ContainsFunc(string(data), func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }) {
		return ""
	}
	return string(data)
}
