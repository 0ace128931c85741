package source

import (
	"context"
	"errors"
	"time"

	"github.com/driftlens/driftlens/internal/outage"
)

// patience is how long a session waits for servers.
type patience struct {
	// pause follows the first failure, and triples with each further one.
	pause time.Duration
	// limited is the least wait after Git met a 429: Git does not pass on Retry-After.
	limited time.Duration
	// header and request bound an HTTP request, and stall is how long a Git transfer may stand still.
	header, request, stall time.Duration
}

func defaultPatience() patience {
	return patience{pause: 100 * time.Millisecond, limited: time.Second, header: 30 * time.Second, request: 2 * time.Minute, stall: time.Minute}
}

// transient marks a failure that another try may cure.
type transient struct {
	error
	wait time.Duration // what the server asked for
}

func (t transient) Unwrap() error { return t.error }

// retry gives up with an outage.
func retry[V any](ctx context.Context, p patience, try func() (V, error)) (V, error) {
	const tries, longestWait = 4, 5 * time.Second
	for n, pause := 1, p.pause; ; n, pause = n+1, pause*3 {
		value, err := try()
		t, passing := errors.AsType[transient](err)
		if !passing {
			return value, err
		} else if n == tries {
			return value, outage.Mark(err)
		}
		select {
		case <-time.After(max(pause, min(t.wait, longestWait))):
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}
