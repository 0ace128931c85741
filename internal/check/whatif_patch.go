package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/yamlpos"
	"github.com/driftlens/driftlens/rules"
)

// editedFile is a file in its several forms, all of them with LF but the real one.
type editedFile struct {
	name, path string
	// real is what Git has, shown what the user saw of it, and typed what the user made of that.
	real         []byte
	shown, typed string
	// result is typed, with stand-ins for the secrets that are new in it.
	result string
}

var (
	// piece matches a stand-in whole, in any of its forms.
	piece      = regexp.MustCompile(`[\w+/!.-]+=*`)
	anyStandIn = regexp.MustCompile(`(?i)stand-?in[-_]?\d|c3RhbmQtaW4t|c3RhbmRpbj|<masked`)
)

func withLF(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func linesOf(text string) []string { return slices.Collect(strings.Lines(text)) }

func (f *editedFile) realLines() []string { return linesOf(withLF(string(yamlpos.Text(f.real)))) }

// standIns lists those that the user saw.
func (f *editedFile) standIns() (out []string) {
	written := f.realLines()
	for i, line := range linesOf(f.shown) {
		if line != written[i] {
			own := piece.FindAllString(written[i], -1)
			out = append(out, slices.DeleteFunc(piece.FindAllString(line, -1), func(p string) bool { return slices.Contains(own, p) })...)
		}
	}
	return out
}

// minStandIn is the length below which a stand-in, as for a small number, is known only by its line.
const minStandIn = 5

// over makes the user's edit in the text that is rendered, whose stand-ins are numbered across all files.
// Lines are matched with what was shown, and never with the real file. public lists the words that a chart takes
// no stand-in for, as they are its own options.
func (f *editedFile) over(rendered []byte, public []string) []byte {
	written, shown, hidden := f.realLines(), linesOf(f.shown), linesOf(withLF(string(yamlpos.Text(rendered))))
	if len(hidden) != len(shown) {
		hidden = slices.Clone(shown)
	}
	renamed, standIns := map[string]string{}, f.standIns()
	for i := range shown {
		if shown[i] == written[i] {
			continue
		} else if hidden[i] == written[i] && !slices.ContainsFunc(piece.FindAllString(written[i], -1), func(p string) bool { return slices.Contains(public, p) }) {
			hidden[i] = shown[i]
		}
		renamed[strings.TrimSpace(shown[i])] = strings.TrimSpace(hidden[i])
		old, now := piece.FindAllString(shown[i], -1), piece.FindAllString(hidden[i], -1)
		for j := 0; j < len(old) && len(old) == len(now); j++ {
			if len(old[j]) >= minStandIn && slices.Contains(standIns, old[j]) {
				renamed[old[j]] = now[j]
			}
		}
	}
	var out strings.Builder
	at := 0
	for _, line := range diffLines(f.shown, f.typed) {
		body := strings.TrimSpace(line.text)
		switch now, isMoved := renamed[body]; {
		case line.sign == '-':
			at++
		case line.sign == ' ':
			out.WriteString(hidden[at])
			at++
		case isMoved:
			out.WriteString(strings.Replace(line.text, body, now, 1))
		default:
			out.WriteString(piece.ReplaceAllStringFunc(line.text, func(p string) string { return cmp.Or(renamed[p], p) }))
		}
	}
	// A template can read the file's bytes, as for a checksum.
	return []byte(strings.ReplaceAll(out.String(), "\n", lineEnd(f.real)))
}

// settle sets the result from the typed text with its secrets replaced. The lines that were shown stay as they were.
func (f *editedFile) settle(replaced string) error {
	typed, lines := linesOf(f.typed), linesOf(replaced)
	if len(typed) != len(lines) {
		return fmt.Errorf("%s: a secret is written in a way that leaves no room for a stand-in; put it in quotes", f.name)
	}
	shown := map[string]bool{}
	for line := range strings.Lines(f.shown) {
		shown[strings.TrimSpace(line)] = true
	}
	for i, line := range typed {
		if shown[strings.TrimSpace(line)] {
			lines[i] = line
		}
	}
	f.result = strings.Join(lines, "")
	return nil
}

func lineEnd(data []byte) string {
	if first, _, _ := strings.Cut(string(data), "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// patch returns the edit as a diff of the real file, and what has to be said about it.
func (f *editedFile) patch() (text string, remarks []string) {
	if yamlpos.IsUTF16(f.real) && f.typed != f.shown {
		return "", []string{f.name + " is UTF-16, so the patch leaves it out"}
	}
	lines, left := withoutSecretEdits(withoutInnerMark(f.patchLines()))
	if len(left) > 0 {
		remarks = append(remarks, fmt.Sprintf("the patch leaves out the edits at %s, as they touch a secret; make them by hand", rules.List(f.places(left))))
	}
	body, bare := hunks(lines)
	if bare {
		remarks = append(remarks, fmt.Sprintf("in %s the line next to an edit holds a secret and is left out, so git apply needs --unidiff-zero", f.name))
	}
	if body == "" {
		return "", remarks
	}
	name := patchName(f.path)
	return fmt.Sprintf("--- %s\n+++ %s\n%s", quoteName("a/"+name), quoteName("b/"+name), body), remarks
}

func (f *editedFile) places(lines []int) (out []string) {
	for _, line := range lines {
		out = append(out, fmt.Sprintf("%s:%d", f.name, line))
	}
	return out
}

// patchLines gives the lines their real text. One with a secret or a stand-in has nothing to show.
func (f *editedFile) patchLines() []patchLine {
	raw, written, result, standIns := linesOf(string(f.real)), f.realLines(), linesOf(f.result), f.standIns()
	var secretLines []string
	for i, line := range linesOf(f.shown) {
		if line != written[i] {
			secretLines = append(secretLines, strings.TrimSpace(line))
		}
	}
	lines := diffLines(f.shown, f.typed)
	old, now := 0, 0
	for i, line := range lines {
		var text string
		var isSecret bool
		if line.sign == '+' {
			text = strings.Replace(line.text, "\n", lineEnd(f.real), 1)
			isSecret = result[now] != line.text || anyStandIn.MatchString(text) || slices.Contains(secretLines, strings.TrimSpace(text)) ||
				slices.ContainsFunc(piece.FindAllString(text, -1), func(p string) bool { return len(p) >= minStandIn && slices.Contains(standIns, p) })
		} else {
			text, isSecret = raw[old], line.text != written[old] || anyStandIn.MatchString(line.text)
			old++
		}
		if lines[i].text, lines[i].shown = text, text; isSecret {
			lines[i].shown = ""
		}
		if line.sign != '-' {
			now++
		}
	}
	return lines
}

// withoutInnerMark takes out a byte order mark that new lines would push into the file, where it is part of a key.
func withoutInnerMark(lines []patchLine) []patchLine {
	i := slices.IndexFunc(lines, func(l patchLine) bool { return l.sign != '+' })
	if i <= 0 || lines[i].sign != ' ' || !strings.HasPrefix(lines[i].text, "\ufeff") {
		return lines
	}
	first := lines[i]
	again := patchLine{'+', strings.TrimPrefix(first.text, "\ufeff"), strings.TrimPrefix(first.shown, "\ufeff")}
	return slices.Concat([]patchLine{{'-', first.text, first.shown}}, lines[:i], []patchLine{again}, lines[i+1:])
}

// withoutSecretEdits undoes each run of changes that has a secret in it, and returns the line of the edited text at
// which each starts. In a run that replaces line for line, each line counts by itself.
func withoutSecretEdits(lines []patchLine) (out []patchLine, left []int) {
	now := 1
	take := func(removed, added []patchLine) {
		both := slices.Concat(removed, added)
		if slices.ContainsFunc(both, func(l patchLine) bool { return l.shown != l.text }) {
			left, both = append(left, now), slices.Clone(removed)
			for i := range both {
				both[i].sign = ' '
			}
		}
		out, now = append(out, both...), now+len(added)
	}
	run := func(sign byte) (taken []patchLine) {
		for len(lines) > 0 && lines[0].sign == sign {
			taken, lines = append(taken, lines[0]), lines[1:]
		}
		return taken
	}
	for len(lines) > 0 {
		same, removed, added := run(' '), run('-'), run('+')
		out, now = append(out, same...), now+len(same)
		if len(removed) != len(added) || !slices.ContainsFunc(slices.Concat(removed, added), func(l patchLine) bool { return l.shown != l.text }) {
			take(removed, added)
			continue
		}
		for i := range removed {
			take(removed[i:i+1], added[i:i+1])
		}
	}
	return out, left
}
