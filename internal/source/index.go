package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// maxIndexMarks bounds the nodes of an index, which is parsed outside the limited child processes.
const maxIndexMarks = 4_000_000

var errNoIndex = errors.New("is not the index of a Helm repository")

// decodeIndex reads a Helm repository's index. Its error follows the index's name.
func decodeIndex(data []byte) (*index, error) {
	marks := 0
	for _, mark := range []string{"\n", "\r", "\u0085", "\u2028", "\u2029", ",", "[", "{", ": ", ":\t", "- ", "-\t", "?"} {
		marks += bytes.Count(data, []byte(mark))
	}
	if marks > maxIndexMarks {
		return nil, fmt.Errorf("has more than the limit of %d lines, keys and items", maxIndexMarks)
	}
	idx := &index{}
	var err error
	if json.Valid(data) {
		err = json.Unmarshal(data, idx)
	} else {
		err = idx.readYAML(data)
	}
	if err != nil || idx.APIVersion == "" && idx.Entries == nil {
		return nil, errNoIndex
	}
	return idx, nil
}

// readYAML walks the nodes itself, as the library's decoder takes time with the square of a map's keys.
func (idx *index) readYAML(data []byte) error {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil || len(doc.Content) == 0 {
		return err
	}
	r := indexReader{left: 4 * maxIndexMarks}
	top := r.fields(doc.Content[0])
	idx.APIVersion = scalarText(top["apiVersion"])
	if top["entries"] != nil {
		idx.Entries = map[string][]release{}
	}
	for name, versions := range r.fields(top["entries"]) {
		for _, item := range r.content(versions, yaml.SequenceNode) {
			fields := r.fields(item)
			entry := release{Version: scalarText(fields["version"]), Digest: scalarText(fields["digest"])}
			for _, link := range r.content(fields["urls"], yaml.SequenceNode) {
				entry.URLs = append(entry.URLs, scalarText(link))
			}
			idx.Entries[name] = append(idx.Entries[name], entry)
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
