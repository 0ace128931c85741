// Package standin replaces the secrets in a values file with stand-ins, so that the file can be stored, shown and
// checked. It parses YAML, so it belongs in a child process.
package standin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/yamlpos"
)

// Known is what a render has shown of the secrets. Those that a name gives away need not be in it.
type Known struct {
	// Data lists the values that flow into a Secret.
	Data []object.Path
	// Literals is the text of secrets, from this file or another.
	Literals []string
	// Passwords are literals that count wherever they stand, even if they are ordinary words.
	Passwords []string
	// Names are public names of Secrets, which a key such as secret or encryptionKey may refer to.
	Names []string
}

// Replace returns the file with a stand-in for each secret, and with the same lines, keys and types. Stand-ins are
// numbered in the order of the text, and equal secrets get the same one.
//
// renders, which may be nil, says whether the chart takes a text. Where it refuses the usual stand-ins, as a
// schema may, other forms are tried for one secret after another.
func Replace(data []byte, known Known, renders func([]byte) bool) ([]byte, error) {
	spans, err := yamlpos.ParseSpans(data)
	if err != nil {
		return nil, err
	}
	f := read(spans, known)
	names := newNames(spans.Text)
	out := f.write(names)
	if renders != nil && !renders(out) {
		if out, err = f.negotiate(names.order, renders); err != nil {
			return nil, err
		}
	}
	if after, err := yamlpos.ParseSpans(out); err != nil || !slices.Equal(outline(spans), outline(after)) {
		return nil, errors.New("a secret is written in a way that leaves no room for a stand-in; put it in quotes")
	}
	return out, nil
}

// negotiate finds for each secret the first form that renders, while the later ones are still as they were written.
func (f *file) negotiate(secrets []string, renders func([]byte) bool) ([]byte, error) {
	chosen := map[string]form{}
	for _, text := range secrets {
		chosen[text] = asWritten
	}
	write := func() []byte {
		names := newNames(f.Text)
		names.forms = chosen
		return f.write(names)
	}
	for _, text := range secrets {
		chosen[text] = usual
		for chosen[text] < asWritten && !renders(write()) {
			chosen[text]++
		}
		// A word that the chart allows no other in place of is one of its own options, such as an architecture.
		if chosen[text] == asWritten && (f.passwords[text] || !option.MatchString(text)) {
			line := 1 + strings.Count(f.Text[:max(0, strings.Index(f.Text, text))], "\n")
			return nil, fmt.Errorf("the chart takes no stand-in for the secret on line %d; leave that value out", line)
		}
	}
	return write(), nil
}

// outline lists the line and kind of every entry.
func outline(spans *yamlpos.Spans) (out [][2]int) {
	for _, doc := range spans.Docs {
		yamlpos.Walk(doc, func(_ object.Path, e yamlpos.Entry) { out = append(out, [2]int{e.Line(), int(e.Value.Kind)}) })
	}
	return out
}
