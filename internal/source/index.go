package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"
)

// An index is parsed outside the limited child processes, so its nodes are bounded. A mark costs about 400 bytes as YAML.
const (
	maxJSONMarks = 4_000_000
	maxYAMLMarks = 1_000_000
)

var errNoIndex = errors.New("is not the index of a Helm repository")

// index is a Helm repository's index.yaml.
type index struct {
	data  []byte
	whole func() (map[string][]release, error)

	mu     sync.Mutex // also keeps the parser's memory to that of one chart
	charts map[string][]release
}

func newIndex(data []byte) *index {
	whole := sync.OnceValues(func() (map[string][]release, error) { return decodeIndex(data) })
	return &index{data: data, whole: whole, charts: map[string][]release{}}
}

type release struct {
	Version, Digest string
	URLs            []string
}

// releases parses only the chart's own lines, where they can be told from the rest. Its error follows the index's name.
func (idx *index) releases(chart string) ([]release, error) {
	idx.mu.Lock()
	defer idx.mu.Unlock()
	if releases, known := idx.charts[chart]; known {
		return releases, nil
	}
	if excerpt, ok := chartExcerpt(idx.data, chart); ok {
		// This fails where an alias names an anchor of another chart.
		if charts, err := decodeIndex(excerpt); err == nil {
			idx.charts[chart] = charts[chart]
			return charts[chart], nil
		}
	}
	charts, err := idx.whole()
	return charts[chart], err
}

var (
	topLine   = regexp.MustCompile(`^\w+:( |$)`)
	chartLine = regexp.MustCompile(`^(?:(\w[\w./+-]*)|"([\w./+-]+)"|'([\w./+-]+)'):(?: \[\])?$`)
)

// chartExcerpt returns an index of the one chart. It fails unless data is laid out as Helm does it, with each chart's
// name on a line of its own.
func chartExcerpt(data []byte, chart string) (excerpt []byte, ok bool) {
	var inEntries, wanted bool
	depth := 0 // of the names
	for line := range bytes.Lines(data) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		switch text = bytes.TrimRight(text, " \r\n"); {
		case len(text) == 0 || text[0] == '#':
		case indent == 0 && inEntries:
			return excerpt, depth > 0 && topLine.Match(text)
		case !inEntries:
			inEntries = indent == 0 && string(text) == "entries:"
			wanted = inEntries
		case depth > 0 && (indent > depth || indent == depth && text[0] == '-'):
		default:
			name := chartLine.FindSubmatch(text)
			if name == nil || indent < depth {
				return nil, false
			}
			depth, wanted = indent, string(slices.Concat(name[1:]...)) == chart
		}
		if wanted {
			excerpt = append(excerpt, line...)
		}
	}
	return excerpt, depth > 0
}

func decodeIndex(data []byte) (map[string][]release, error) {
	limit, isJSON := maxYAMLMarks, json.Valid(data)
	if isJSON {
		limit = maxJSONMarks
	}
	marks := 0
	for _, mark := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029", ",", "[", "{", ": ", ":\t", "- ", "-\t", "?"} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > limit {
		return nil, fmt.Errorf("has more than the limit of %d lines, keys and items", limit)
	}
	var file indexFile
	var err error
	if isJSON {
		err = json.Unmarshal(data, &file)
	} else {
		err = file.readYAML(data)
	}
	if err != nil || file.APIVersion == "" && file.Entries == nil {
		return nil, errNoIndex
	}
	return file.Entries, nil
}

type indexFile struct {
	APIVersion string
	Entries    map[string][]release
}

// readYAML walks the nodes itself, as the library's decoder takes time with the square of a map's keys.
func (f *indexFile) readYAML(data []byte) error {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil || len(doc.Content) == 0 {
		return err
	}
	r := indexReader{left: 4 * maxYAMLMarks}
	top := r.fields(doc.Content[0])
	f.APIVersion = scalarText(top["apiVersion"])
	if top["entries"] != nil {
		f.Entries = map[string][]release{}
	}
	for name, versions := range r.fields(top["entries"]) {
		for _, item := range r.content(versions, yaml.SequenceNode) {
			fields := r.fields(item)
			entry := release{Version: scalarText(fields["version"]), Digest: scalarText(fields["digest"])}
			for _, link := range r.content(fields["urls"], yaml.SequenceNode) {
				entry.URLs = append(entry.URLs, scalarText(link))
			}
			f.Entries[name] = append(f.Entries[name], entry)
		}
	}
	if r.left < 0 {
		return errNoIndex
	}
	return nil
}

// indexReader follows aliases until it has seen more nodes than an index can have without them.
type indexReader struct{ left int }

func (r *indexReader) content(n *yaml.Node, kind yaml.Kind) []*yaml.Node {
	if n = unaliased(n); n == nil || n.Kind != kind {
		return nil
	}
	if r.left -= len(n.Content); r.left < 0 {
		return nil
	}
	return n.Content
}

func (r *indexReader) fields(n *yaml.Node) map[string]*yaml.Node {
	out := map[string]*yaml.Node{}
	for pair := range slices.Chunk(r.content(n, yaml.MappingNode), 2) {
		out[pair[0].Value] = pair[1]
	}
	return out
}

func unaliased(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func scalarText(n *yaml.Node) string {
	if n = unaliased(n); n == nil || n.ShortTag() == "!!null" {
		return ""
	}
	return n.Value
}
