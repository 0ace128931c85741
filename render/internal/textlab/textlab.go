// Package textlab traces fields to lines for sources that are built from files, such as kustomizations and
// Jsonnet: it edits a line, builds again, and sees which fields move.
package textlab

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v3"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
	"github.com/driftlens/driftlens/internal/secret"
	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// FS is a repository's files.
type FS interface {
	fs.ReadFileFS
	fs.ReadDirFS
	fs.StatFS
	fs.ReadLinkFS
}

// Lab experiments on one build.
type Lab struct {
	Files FS
	// Repo names the repository in causes, and Read lists the files that the build reads.
	Repo  string
	Read  []string
	Plain []lab.Doc
	Build func(FS) ([]lab.Doc, error)

	Budget   *lab.Budget
	words    map[string][]word
	outcomes map[string]lab.Outcome
}

// edited is a repository with one file replaced.
type edited struct {
	FS
	name string
	data []byte
}

func (e edited) ReadFile(name string) ([]byte, error) {
	if name == e.name {
		return e.data, nil
	}
	return e.FS.ReadFile(name)
}

func (l *Lab) try(name, text string) lab.Outcome {
	outcome, known := l.outcomes[name+"\x00"+text]
	if known {
		return outcome
	}
	outcome.Failed = true
	if l.Budget.Take() {
		if docs, err := l.Build(edited{l.Files, name, []byte(text)}); err == nil {
			outcome = lab.Compare(l.Plain, docs)
		}
	}
	if l.outcomes == nil {
		l.outcomes = map[string]lab.Outcome{}
	}
	l.outcomes[name+"\x00"+text] = outcome
	return outcome
}

func (l *Lab) text(name string) string {
	data, _ := l.Files.ReadFile(name)
	return string(yamlpos.Text(data))
}

// word is a scalar of a YAML file, or the value on a line of other text.
type word struct {
	file string
	line int
	path object.Path
	text string
}

func (l *Lab) wordsOf(name string) []word {
	if words, ok := l.words[name]; ok {
		return words
	}
	var words []word
	if ext := path.Ext(name); ext == ".yaml" || ext == ".yml" || ext == ".json" || path.Base(name) == "Kustomization" {
		words = yamlWords(name, l.text(name), nil, 0)
	} else {
		words = lineWords(name, l.text(name), nil, 0)
	}
	if l.words == nil {
		l.words = map[string][]word{}
	}
	l.words[name] = words
	return words
}

func yamlWords(name, text string, prefix object.Path, offset int) []word {
	var words []word
	for _, doc := range yamlpos.Parse([]byte(text)).Docs {
		yamlpos.Walk(doc, func(at object.Path, e yamlpos.Entry) {
			at = prefix.Join(at)
			switch {
			case e.Value.Kind != yaml.ScalarNode:
			case !yamlpos.IsBlock(e.Value):
				words = append(words, word{name, e.Value.Line + offset, at, e.Value.Value})
			case at.LastKey() == "patch" || at.LastKey() == "patchesStrategicMerge":
				words = append(words, yamlWords(name, e.Value.Value, at, e.Value.Line+offset)...)
			default:
				words = append(words, lineWords(name, e.Value.Value, at, e.Value.Line+offset)...)
			}
		})
	}
	return words
}

func lineWords(name, text string, at object.Path, offset int) []word {
	var words []word
	for i, line := range strings.Split(text, "\n") {
		value := line[strings.IndexAny(line, "=:")+1:]
		if value = strings.Trim(value, " \t\r\"',;"); value != "" {
			words = append(words, word{name, offset + i + 1, at, value})
		}
	}
	return words
}

// cause quotes a word's line, unless the experiment on it showed that it ends up in a Secret.
func (l *Lab) cause(w word, outcome lab.Outcome) rendered.Cause {
	cause := rendered.Cause{Role: rendered.Manifest, Path: w.path, File: w.file, Repo: l.Repo, Line: w.line}
	if lines := strings.Split(l.text(w.file), "\n"); w.line > 0 && w.line <= len(lines) {
		cause.Text = strings.TrimSuffix(lines[w.line-1], "\r")
	}
	if movesSecret(outcome) {
		cause.Text = secret.Mask
	}
	return cause
}

func movesSecret(outcome lab.Outcome) bool {
	for key, moves := range outcome.Moves {
		if slices.ContainsFunc(moves, func(move object.Change) bool { return secret.IsData(key, move.Path) }) {
			return true
		}
	}
	return false
}

// likeness says how much a word looks like the source of a field: 0 for not at all.
func likeness(w word, field object.Path, values []string) int {
	score := 0
	_, assigned, _ := strings.Cut(w.text, "=")
	for _, value := range values {
		if value == w.text || value == assigned && assigned != "" {
			score = max(score, 3)
		} else if len(w.text) >= 2 && strings.Contains(value, w.text) || strings.HasSuffix(value, ":"+w.text) {
			score = max(score, 1)
		}
	}
	if score > 0 && (w.path.LastKey() == field.LastKey() || w.path.LastKey() == "value") {
		score += 2
	}
	return score
}

func (l *Lab) valuesOf(q rendered.Query) []string {
	doc := lab.ByKey(l.Plain)[q.Key]
	field := q.Field
	if len(field) == 0 {
		field = object.Field("metadata", "name")
	}
	var values []string
	collect := func(_ object.Path, value any) {
		values = append(values, object.Text(value))
		if q.Key.IsSecret() {
			values = append(values, lab.Decoded(object.Text(value)))
		}
	}
	if value, _ := lab.At(map[string]any(doc.Object), field); value != nil {
		object.Leaves([]any{value}, collect)
	} else if q.Key.IsSecret() && field[0].Key == "data" {
		object.Leaves([]any{doc.Object.At(object.Field("stringData").Join(field[1:]))}, collect)
	}
	return values
}

// maxWords bounds the lines that are tried for one field.
const maxWords = 12

// WhatSets returns the lines whose change moves the field, trying those that look like its value.
func (l *Lab) WhatSets(q rendered.Query) []rendered.Cause { return l.setIn(l.Read, q) }

func (l *Lab) setIn(files []string, q rendered.Query) []rendered.Cause {
	values := l.valuesOf(q)
	var words []word
	for _, name := range files {
		for _, w := range l.wordsOf(name) {
			if key := w.path.LastKey(); key != "kind" && key != "apiVersion" && likeness(w, q.Field, values) > 0 {
				words = append(words, w)
			}
		}
	}
	slices.SortStableFunc(words, func(a, b word) int { return likeness(b, q.Field, values) - likeness(a, q.Field, values) })
	var causes []rendered.Cause
	for _, w := range words[:min(len(words), maxWords)] {
		lines := strings.Split(l.text(w.file), "\n")
		if w.line > len(lines) {
			continue
		}
		at := strings.LastIndex(lines[w.line-1], w.text)
		if at < 0 {
			continue
		}
		lines[w.line-1] = lines[w.line-1][:at] + other(w.text) + lines[w.line-1][at+len(w.text):]
		if outcome := l.try(w.file, strings.Join(lines, "\n")); outcome.Hit(q) == lab.Direct {
			causes = append(causes, l.cause(w, outcome))
		}
	}
	return causes
}

func other(text string) string {
	if n, err := strconv.Atoi(text); err == nil {
		return strconv.Itoa(n + 1)
	}
	if text == "true" || text == "false" {
		return strconv.FormatBool(text == "false")
	}
	return text + "zq"
}

// WhatChanged returns the edits since the base whose undoing moves each field.
func (l *Lab) WhatChanged(base fs.FS, queries []rendered.Query) [][]rendered.Cause {
	direct, gates := make([][]rendered.Cause, len(queries)), make([][]rendered.Cause, len(queries))
	var added []string
	for _, name := range l.Read {
		was, err := fs.ReadFile(base, name)
		if errors.Is(err, fs.ErrNotExist) {
			added = append(added, name)
		}
		now := l.text(name)
		if err != nil || bytes.Equal(yamlpos.Text(was), []byte(now)) {
			continue
		}
		hunks := udiff.Lines(now, string(yamlpos.Text(was)))
		for _, hunk := range hunks {
			outcome := l.try(name, now[:hunk.Start]+hunk.New+now[hunk.End:])
			if outcome.Failed {
				outcome = l.try(name, string(yamlpos.Text(was)))
			}
			for i, q := range queries {
				switch outcome.Hit(q) {
				case lab.Direct:
					direct[i] = append(direct[i], l.inHunk(name, now, hunk, q, outcome))
				case lab.Gate:
					gates[i] = append(gates[i], l.inHunk(name, now, hunk, q, outcome))
				}
			}
		}
	}
	for i := range direct {
		if len(direct[i]) == 0 {
			direct[i] = gates[i]
		}
		// A new file has no edit to undo; the line that lists it has been found, and this finds the line in it.
		if len(queries[i].Field) > 0 {
			direct[i] = append(l.setIn(added, queries[i]), direct[i]...)
		}
	}
	return direct
}

// inHunk picks the line of an edit that looks most like the field.
func (l *Lab) inHunk(name, text string, hunk udiff.Edit, q rendered.Query, outcome lab.Outcome) rendered.Cause {
	first := 1 + strings.Count(text[:hunk.Start], "\n")
	if hunk.Start == hunk.End {
		return rendered.Cause{Role: rendered.RemovedValue, File: name, Repo: l.Repo}
	}
	last := first + strings.Count(text[hunk.Start:hunk.End-1], "\n")
	values := l.valuesOf(q)
	best, bestScore := word{file: name, line: first}, -1
	undone := object.Text(outcome.Docs[q.Key].At(q.Field))
	for _, w := range l.wordsOf(name) {
		score := likeness(w, q.Field, values)
		if score > 0 && !strings.Contains(undone, w.text) {
			score++ // It is the part of the value that is new.
		}
		if w.line >= first && w.line <= last && score > bestScore {
			best, bestScore = w, score
		}
	}
	return l.cause(best, outcome)
}
