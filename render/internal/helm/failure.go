package helm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/engine"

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
	files, err := engine.Render(in.chart, in.top)
	if err != nil {
		return r.chart.templateError(err).Error()
	}
	if _, err := r.collect(in.chart, files); err != nil {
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
