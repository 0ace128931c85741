package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// minLiteral is the length below which a secret cannot be told from other words in free text.
// Shorter secrets are masked by their fields alone.
const minLiteral = 4

// Scrubber takes known secret strings out of text.
type Scrubber struct {
	replacer *strings.Replacer
}

// NewScrubber returns a Scrubber for the secrets and their usual encodings.
// A secret that is part of a public string, such as an object's name, is left alone.
func NewScrubber(secrets, public []string) *Scrubber {
	known := strings.Join(public, "\n")
	var forms []string
	for _, text := range secrets {
		if len(text) < minLiteral || strings.Contains(known, text) {
			continue
		}
		quoted := strconv.Quote(text)
		asJSON, _ := json.Marshal(text)
		forms = append(forms, text, quoted[1:len(quoted)-1], string(asJSON[1:len(asJSON)-1]), strings.ReplaceAll(text, "'", "''"),
			url.QueryEscape(text), base64.StdEncoding.EncodeToString([]byte(text)))
		if strings.Contains(strings.TrimSpace(text), "\n") {
			for line := range strings.Lines(text) {
				if line = strings.TrimSpace(line); len(line) >= 4*minLiteral {
					forms = append(forms, line)
				}
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, Mask)
	}
	return &Scrubber{strings.NewReplacer(pairs...)}
}

// Scrub masks the known secrets, and passwords in URLs.
func (s *Scrubber) Scrub(text string) string { return ScrubURLs(s.replacer.Replace(text)) }

// ScrubLine masks a line of YAML from its first secret on, however short that is. With whole set, the line is
// known to give a secret, and only its key is kept.
func ScrubLine(line string, secrets []string, whole bool) string {
	if key, value, ok := strings.Cut(line, ":"); ok && whole {
		if !reference.MatchString(strings.TrimSpace(value)) {
			return key + ": " + Mask
		}
	} else if whole {
		return line[:len(line)-len(strings.TrimLeft(line, " \t-"))] + Mask
	}
	cut := len(line)
	for _, text := range secrets {
		for from := 0; text != ""; {
			i := strings.Index(line[from:], text)
			if i < 0 {
				break
			}
			start, end := from+i, from+i+len(text)
			before, after := strings.TrimRight(line[:start], " \t\"'"), strings.TrimLeft(line[end:], " \t\"'")
			if before != "" && strings.ContainsAny(before[len(before)-1:], ":-,[=") && (after == "" || strings.ContainsAny(after[:1], ",]}#")) {
				cut = min(cut, start)
			}
			from = end
		}
	}
	if cut < len(line) {
		line = strings.TrimRight(line[:cut], "\"'") + Mask
	}
	return ScrubNamed(line)
}
