package snapshot

import (
	"fmt"
	"io"

	"go.yaml.in/yaml/v2"

	"github.com/driftlens/driftlens/internal/live"
	"github.com/driftlens/driftlens/internal/object"
)

// Secrets is what a render shows to be secret outside Secret objects.
type Secrets struct {
	// Fields are masked in their object, and at the same place in its revisions and pods.
	Fields map[object.Key][]object.Path
	// Literals are masked wherever they occur, plain or encoded.
	Literals []string
}

// Write prints the state as one YAML List that says what it covers and holds no secret.
// The same state gives the same bytes.
func Write(w io.Writer, s *live.State, secrets Secrets) error {
	// What is left out can still tell which strings are secret, so the scrubber sees everything.
	scrub := newScrubber(s, secrets)
	kept, unused := trim(s)
	items := make([]object.Object, len(kept.Objects))
	for i, o := range kept.Objects {
		items[i] = scrub.object(o, unused[o.Key()])
	}
	for i, gap := range kept.NotRead {
		kept.NotRead[i].Reason = scrub.text(gap.Reason)
	}
	// This is kubectl's printer without its detour through JSON, which fails on some control characters.
	// kind comes last, so that a file that is cut off is refused.
	data, err := yaml.Marshal(yaml.MapSlice{
		{Key: "apiVersion", Value: "v1"}, {Key: "driftlens", Value: newHeader(kept)}, {Key: "items", Value: items}, {Key: "kind", Value: "List"},
	})
	if err == nil {
		_, err = w.Write(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the snapshot: %w", err)
	}
	return nil
}
