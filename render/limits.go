package render

import (
	"fmt"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/render/internal/lab"
)

// Limits on one app's objects, of whatever source. The parent holds them, and has no limit on its memory.
const (
	maxObjects     = 20_000
	maxValues      = 1_000_000
	maxObjectBytes = 24 << 20
	// valueCost is about what a decoded value takes in memory beside its text.
	valueCost = 100
)

// admit counts a source's objects towards the app's limits.
func (o *output) admit(u unit, docs []lab.Doc) error {
	if len(o.printed)+len(docs) > maxObjects {
		return fmt.Errorf("the app renders more than the limit of %d objects", maxObjects)
	}
	for _, doc := range docs {
		if err := o.extent.Add(doc.Object); err != nil {
			return object.InFile(u.origin(doc).File, err)
		}
	}
	switch {
	case o.extent.Values > maxValues:
		return fmt.Errorf("the app's objects have more than the limit of %d fields", maxValues)
	case o.extent.Bytes > maxObjectBytes:
		return fmt.Errorf("the app's objects are larger than the limit of %d MiB", maxObjectBytes>>20)
	}
	return nil
}

// weight is about what the objects take in memory.
func (o *output) weight() int64 { return int64(o.extent.Bytes + valueCost*o.extent.Values) }
