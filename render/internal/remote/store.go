package remote

const (
	maxStoredBytes = 32 << 20
	maxStoredTrees = 32
	// entryBytes is about what an answer costs besides its content.
	entryBytes = 256
)

// Store keeps the parent's answers between calls: those about a tree under its token, and archives under their
// digest. The parent gives either anew in each call, so a call gets only what it would have been sent.
// It is not safe for concurrent use.
type Store struct {
	trees    map[string]*known
	archives map[string][]byte
	size     int
}

// known is what has been learnt of one tree.
type known struct {
	answers map[[2]string]answer
	kept    map[string]kept
}

func newKnown() *known { return &known{map[[2]string]answer{}, map[string]kept{}} }

// Trim starts afresh where the store has grown past its bounds. It is called between calls.
func (s *Store) Trim() {
	if s.trees == nil || s.size > maxStoredBytes || len(s.trees) > maxStoredTrees {
		*s = Store{trees: map[string]*known{}, archives: map[string][]byte{}}
	}
}

func (s *Store) tree(token string) *known {
	if token == "" {
		return newKnown()
	}
	if s.trees[token] == nil {
		s.trees[token] = newKnown()
	}
	return s.trees[token]
}
