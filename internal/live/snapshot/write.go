package snapshot

import (
	"fmt"
	"io"

	"sigs.k8s.io/yaml"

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
	// Keys are printed in order, so kind comes last and a file that is cut off is refused.
	data, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "driftlens": newHeader(kept), "items": items, "kind": "List"})
	if err == nil {
		_, err = w.Write(data)
	}
	if err != nil {
		return fmt.Errorf("cannot write the snapshot: %w", err)
	}
	return nil
}
