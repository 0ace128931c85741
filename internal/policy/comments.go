package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/driftlens/driftlens/internal/yamlpos"
)

const marker = "driftlens:ignore"

var (
	// lineEnd is where the YAML parser counts a new line.
	lineEnd   = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]")
	directive = regexp.MustCompile(`(?:^|\s)#+\s*` + marker + `\s+([^\s,:]+(?:,\s*[^\s,:/]+/[^\s,:]+)*)[\s:,–—-]*(.*)`)
	// code matches a line up to its comment, stepping over quoted text.
	code = regexp.MustCompile(`^(?:(?:^|[\s\[{,:])(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')|[^\s#]#+|[^#])*`)
	// opener matches a line whose value is the block below it.
	opener = regexp.MustCompile(`(?::|^\s*-)(?:\s+[&!|>]\S*)*\s*$`)
)

// Comment is an ignore comment.
type Comment struct {
	Line   int
	Rules  []string
	Reason string
}

// Comments finds a file's ignore comments by indentation alone, so it also reads templates, and values inside
// a block of text.
type Comments struct{ lines []string }

// ReadComments takes a file's content.
func ReadComments(data []byte) *Comments {
	text := string(yamlpos.Text(data))
	if !strings.Contains(text, marker) {
		return &Comments{}
	}
	return &Comments{lineEnd.Split(text, -1)}
}

// At returns the comments on a line and just above it, and those of the keys and list items that hold it.
func (c *Comments) At(line int) []Comment {
	if line < 1 || line > len(c.lines) {
		return nil
	}
	out := slices.Concat(c.on(line-1), c.above(line-1))
	for i := c.parent(line - 1); i >= 0; i = c.parent(i) {
		// After "- name: a", a comment is about the name and not the item.
		if opener.MatchString(code.FindString(c.lines[i])) {
			out = append(out, c.on(i)...)
		}
		out = append(out, c.above(i)...)
	}
	return out
}

// InDocument returns the comments of the YAML document that holds a line. Line 0 stands for the whole file.
func (c *Comments) InDocument(line int) (out []Comment) {
	for i, text := range c.lines {
		if isSeparator(text) && line > 0 {
			if i >= line {
				break
			}
			out = nil
		}
		out = append(out, c.on(i)...)
	}
	return out
}

func (c *Comments) on(i int) []Comment {
	if !strings.Contains(c.lines[i], marker) {
		return nil
	}
	m := directive.FindStringSubmatch(c.lines[i][len(code.FindString(c.lines[i])):])
	if m == nil {
		return nil
	}
	return []Comment{{i + 1, strings.Fields(strings.ReplaceAll(m[1], ",", " ")), strings.TrimSpace(m[2])}}
}

func (c *Comments) above(i int) (out []Comment) {
	for i--; i >= 0 && strings.HasPrefix(strings.TrimSpace(c.lines[i]), "#"); i-- {
		out = append(out, c.on(i)...)
	}
	return out
}

// parent returns the index of the line that opens the block in which a line stands, or -1.
func (c *Comments) parent(of int) int {
	for i := of - 1; i >= 0 && !isSeparator(c.lines[i]); i-- {
		text := strings.TrimSpace(c.lines[i])
		if text != "" && !strings.HasPrefix(text, "#") && !strings.HasPrefix(text, "{{") && depth(c.lines[i]) < depth(c.lines[of]) {
			return i
		}
	}
	return -1
}

// depth orders lines by nesting. A list item lies below a key that has the same indentation.
func depth(line string) int {
	text := strings.TrimLeft(line, " ")
	if text == "-" || strings.HasPrefix(text, "- ") {
		return 2*(len(line)-len(text)) + 1
	}
	return 2 * (len(line) - len(text))
}

func isSeparator(line string) bool {
	return strings.HasPrefix(line, "---") && (len(line) == 3 || line[3] == ' ' || line[3] == '\t')
}
