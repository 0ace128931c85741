package worker

import (
	"errors"
	"fmt"
	"time"
)

const (
	// maxSteps is how many full allowances of time one call may use, however often it ticks.
	maxSteps = 15
	// A parent has no limit on its memory, so what a child hands it is bounded more tightly than what a child is given.
	maxReply = 64 << 20
	maxError = 32 << 10
)

// Stopped is the error of a call whose child died.
type Stopped struct {
	// Step is the name that the child last gave to Step, or empty.
	Step string
	// OutOfTime is set where it was killed at the limit on time.
	OutOfTime bool
	reason    error
}

func (s *Stopped) Error() string { return s.reason.Error() }
func (s *Stopped) Unwrap() error { return s.reason }

// IsOutOfTime reports whether a call ended at the limit on time.
func IsOutOfTime(err error) bool {
	stopped, ok := errors.AsType[*Stopped](err)
	return ok && stopped.OutOfTime
}

// outOfMemory is the reason why a child died at its limit of so many bytes.
type outOfMemory int64

func (limit outOfMemory) Error() string {
	return fmt.Sprintf("rendering was stopped at its limit of %d MiB of memory", limit>>20)
}

// Step is Tick with a name, by which the parent can tell what the child died of.
func (p *Parent) Step(name string) { _ = p.conn.write(frame{kind: frameTick, body: []byte(name)}) }

func tooSlow(limit time.Duration) error {
	return fmt.Errorf("tracing was stopped after %s in all: the chart renders too slowly, or needs a longer --render-timeout on this machine", maxSteps*limit)
}

// bounded returns a child's answer, or an error in place of one that is too large.
func (f frame) bounded() frame {
	switch {
	case f.kind != frameReply:
		f.body = f.body[:min(len(f.body), maxError)]
	case len(f.body) > maxReply:
		return frame{kind: frameError, body: fmt.Appendf(nil, "the result of rendering is larger than the limit of %d MiB", maxReply>>20)}
	}
	return f
}
