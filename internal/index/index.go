// Package index remembers, between checks, what apps read and which objects they render. An entry serves only while
// every read gets the answer that it got then, so it holds for any commit and is never out of date.
// It holds paths, names and digests, and no content.
package index

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"slices"
	"sync"

	"github.com/driftlens/driftlens/internal/object"
	"github.com/driftlens/driftlens/internal/rendered"
)

const (
	// maxVariants is how many states of its inputs are kept for one app: the base's, and those of a few changes.
	maxVariants = 4
	// maxIdle is how many entries that a check has not used are kept for each that it has.
	maxIdle = 3
)

// Digest is a SHA-256.
type Digest = [sha256.Size]byte

// Answers returns text that stands for the answer to a read, or false where that cannot be relied on.
type Answers func(rendered.Read) (string, bool)

// Facts is what a survey or a render has shown.
type Facts struct {
	Reads []rendered.Surveyed
	// Keys and ValuesFiles are set for a render.
	Keys        []object.Key
	ValuesFiles []string
}

type entry struct {
	// Question stands for all that was given, and Answers for all that was read.
	Question, Answers Digest
	// Reads holds places in the index's list, as apps mostly read the same.
	Reads       []int
	Keys        []object.Key
	ValuesFiles []string

	used bool
}

// stored is an index on disk, with the entries that were used last coming first.
type stored struct {
	Reads   []rendered.Surveyed
	Entries []*entry
}

// place returns the place of a read, which it adds if need be.
func (s *stored) place(read rendered.Surveyed, places map[rendered.Surveyed]int) int {
	place, known := places[read]
	if !known {
		place = len(s.Reads)
		places[read], s.Reads = place, append(s.Reads, read)
	}
	return place
}

// Index is safe for concurrent use.
type Index struct {
	mu         sync.Mutex
	all        stored
	places     map[rendered.Surveyed]int
	byQuestion map[Digest][]*entry
	grown      bool
}

// Decode reads what Encode has written. Anything else gives an empty index.
func Decode(data []byte) *Index {
	x := &Index{places: map[rendered.Surveyed]int{}, byQuestion: map[Digest][]*entry{}}
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&x.all) != nil || slices.ContainsFunc(x.all.Entries, func(e *entry) bool {
		return slices.ContainsFunc(e.Reads, func(place int) bool { return place < 0 || place >= len(x.all.Reads) })
	}) {
		x.all = stored{}
	}
	for place, read := range x.all.Reads {
		x.places[read] = place
	}
	for _, e := range x.all.Entries {
		x.byQuestion[e.Question] = append(x.byQuestion[e.Question], e)
	}
	return x
}

// Encode returns nil where nothing has been added.
func (x *Index) Encode() []byte {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.grown {
		return nil
	}
	used := slices.DeleteFunc(slices.Clone(x.all.Entries), func(e *entry) bool { return !e.used })
	idle := slices.DeleteFunc(slices.Clone(x.all.Entries), func(e *entry) bool { return e.used })
	var out stored
	places, variants := map[rendered.Surveyed]int{}, map[Digest]int{}
	for _, e := range slices.Concat(used, idle[:min(len(idle), maxIdle*len(used))]) {
		if variants[e.Question]++; variants[e.Question] > maxVariants {
			continue
		}
		moved := *e
		moved.Reads = make([]int, len(e.Reads))
		for i, place := range e.Reads {
			moved.Reads[i] = out.place(x.all.Reads[place], places)
		}
		out.Entries = append(out.Entries, &moved)
	}
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(out) != nil {
		return nil
	}
	return data.Bytes()
}

// Find returns the facts that were added for the question, if their reads still get the same answers.
func (x *Index) Find(question Digest, answers Answers) (Facts, bool) {
	x.mu.Lock()
	entries, all := x.byQuestion[question], x.all.Reads
	x.mu.Unlock()
	for _, e := range entries {
		reads := make([]rendered.Surveyed, len(e.Reads))
		for i, place := range e.Reads {
			reads[i] = all[place]
		}
		if sum, ok := digest(reads, answers); ok && sum == e.Answers {
			x.mu.Lock()
			e.used = true
			x.mu.Unlock()
			return Facts{reads, e.Keys, e.ValuesFiles}, true
		}
	}
	return Facts{}, false
}

// Add does nothing where an answer cannot be relied on.
func (x *Index) Add(question Digest, answers Answers, facts Facts) {
	sum, ok := digest(facts.Reads, answers)
	if !ok {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, e := range x.byQuestion[question] {
		if e.Answers == sum {
			e.used = true
			return
		}
	}
	e := &entry{Question: question, Answers: sum, Keys: facts.Keys, ValuesFiles: facts.ValuesFiles, used: true}
	for _, read := range facts.Reads {
		e.Reads = append(e.Reads, x.all.place(read, x.places))
	}
	x.all.Entries, x.byQuestion[question], x.grown = append(x.all.Entries, e), append(x.byQuestion[question], e), true
}

func digest(reads []rendered.Surveyed, answers Answers) (Digest, bool) {
	text := make([]byte, 0, 48*len(reads))
	for _, read := range reads {
		answer, ok := answers(read.Read)
		if !ok {
			return Digest{}, false
		}
		text = append(append(text, answer...), 0)
	}
	return sha256.Sum256(text), true
}
