package check

import (
	"fmt"
	"sync"
)

// Stage is a step of a check.
type Stage string

// The stages, in order.
const (
	Reading   Stage = "reading"
	Rendering Stage = "rendering"
	Gathering Stage = "gathering"
	Checking  Stage = "checking"
	Finished  Stage = "finished"
)

// Progress is how far a check has come. Total is zero where a stage's size is not known.
type Progress struct {
	Stage       Stage
	Done, Total int
}

func (p Progress) String() string {
	switch p.Stage {
	case Reading:
		return "reading the repository and finding its apps"
	case Rendering:
		return "rendering"
	case Gathering:
		return "reading live state and CRDs"
	case Checking:
		return fmt.Sprintf("comparing and tracing: %d of %d apps", p.Done, p.Total)
	}
	return string(p.Stage)
}

// meter passes a run's progress on, one call at a time.
type meter struct {
	tell func(Progress)
	mu   sync.Mutex
	now  Progress
}

func (m *meter) begin(stage Stage, total int) {
	m.update(func() { m.now = Progress{Stage: stage, Total: total} })
}

func (m *meter) step() { m.update(func() { m.now.Done++ }) }

func (m *meter) update(change func()) {
	if m.tell != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		change()
		m.tell(m.now)
	}
}
