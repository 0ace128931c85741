package helm

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// leastSecretNumber parts a number that may be a PIN from ports and sizes.
const leastSecretNumber = 100_000

var (
	errorWord   = regexp.MustCompile(`\S+`)
	maskedWords = regexp.MustCompile(secret.Mask + `(\s+` + secret.Mask + `)+`)
)

// WithoutMovingWords masks the words of a template's error that move with the suspected secrets, which finds them
// in any encoding. It fails the render twice more with other secrets, and keeps the words that all three share.
func (r *Release) WithoutMovingWords(message string) string {
	suspects := r.suspects(func(value any) bool {
		number, _ := value.(float64)
		_, isText := value.(string)
		return isText || number >= leastSecretNumber
	})
	place, reason, _ := strings.Cut(message, ": ")
	if len(suspects) == 0 {
		return message
	}
	one, isHere := strings.CutPrefix(r.failWith(suspects, "zqa", 1), place+": ")
	if !isHere {
		return message
	}
	two, isHere := strings.CutPrefix(r.failWith(suspects, "KVWXB", 2), place+": ")
	if !isHere || one == two {
		return message
	}
	seen := map[string]int{}
	for bit, text := range []string{one, two} {
		for word := range strings.FieldsSeq(text) {
			seen[word] |= 1 << bit
		}
	}
	reason = errorWord.ReplaceAllStringFunc(reason, func(word string) string {
		if seen[word] == 0b11 {
			return word
		}
		return secret.Mask
	})
	return place + ": " + maskedWords.ReplaceAllString(reason, secret.Mask)
}

// failWith returns the error of a render with the text or the number in place of each value, or "".
func (r *Release) failWith(values []leaf, text string, number float64) string {
	edits := slices.Clone(values)
	for i, l := range values {
		if _, isText := l.value.(string); isText {
			edits[i].value = text
		} else {
			edits[i].value = number
		}
	}
	in, err := r.prepare(r.with(edits), false)
	if err != nil {
		return ""
	}
	if _, err := r.renderPlainly(in); err != nil {
		return err.Error()
	}
	return ""
}

// MisreadHint names the first value that Helm reads otherwise than it is written, or is "". It is for a release that
// does not render, where that is the likely cause and no finding can say so.
func (r *Release) MisreadHint() string {
	for _, layer := range r.ownLayers() {
		p := proofreader{r: r, layer: layer, failed: true}
		root, offset := layer.source()
		if p.offset = offset; root == nil {
			continue
		}
		p.keys(nil, root)
		if yamlpos.Walk(root, p.entry); len(p.notes) > 0 {
			at := p.notes[0].Causes[0]
			return fmt.Sprintf("; see %s%s does not mean what is written: %s", place(at), at.Path, p.notes[0].Detail)
		}
	}
	return ""
}

var templateInError = regexp.MustCompile(`(?:template: |error at \(|error in \()([^\s:()"]+/[^\s:()"]+)(?::(\d+))?(?::\d+)?\)?: (?:executing "[^"]*" )?`)

// templateError words Helm's nested error as the innermost file and line, and its cause.
func (c *Chart) templateError(err error) error {
	text := err.Error()
	places := templateInError.FindAllStringSubmatchIndex(text, -1)
	if len(places) == 0 {
		return errors.New(shorten(text))
	}
	at := places[len(places)-1]
	line := 0
	if at[4] >= 0 {
		line, _ = strconv.Atoi(text[at[4]:at[5]])
	}
	reason := text[at[1]:]
	if strings.Contains(text, "nested reference name") {
		reason = "include calls itself without end"
	}
	return fmt.Errorf("%s: %s", c.placeOf(text[at[2]:at[3]], line), shorten(tplText.ReplaceAllString(reason, "in the text given to tpl")))
}

// tplText is where Helm quotes a whole value.
var tplText = regexp.MustCompile(`(?:error during tpl function execution for|cannot parse template) "(?:[^"\\]|\\.)*"`)

func (c *Chart) placeOf(template string, line int) string {
	cause := c.Template(template, 0)
	where := cause.File
	if line > 0 {
		where += ":" + strconv.Itoa(line)
	}
	if cause.Repo != "" {
		where += " (" + cause.Repo + ")"
	}
	return where
}

// shorten puts a message on one line. It is cut later, once secrets are masked.
func shorten(text string) string {
	return strings.Join(strings.Fields(text[:min(len(text), 16<<10)]), " ")
}
