package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Limits bound a child.
type Limits struct {
	// Time is how long a child may work on one step.
	Time time.Duration
	// Memory is in bytes.
	Memory int64
}

// Pool hands calls to children, starting them as they are needed and replacing those that die.
type Pool struct {
	limits Limits
	// turns holds a token for each further call that may run.
	turns chan struct{}

	mu sync.Mutex
	// idle ends with the child that worked last, which is the likeliest to have at hand what the next call needs.
	idle []*child
}

// firstChildren is how many children a pool starts at once, so that they load while its caller does other things.
const firstChildren = 2

// NewPool returns a pool of at most size children.
func NewPool(size int, limits Limits) *Pool {
	p := &Pool{limits: limits, turns: make(chan struct{}, size)}
	for range size {
		p.turns <- struct{}{}
	}
	for range min(size, firstChildren) {
		// Call tries again, and reports the failure.
		if c, err := start(limits); err == nil {
			p.idle = append(p.idle, c)
		}
	}
	return p
}

// Close waits for running calls and ends the children.
func (p *Pool) Close() {
	for range cap(p.turns) {
		<-p.turns
	}
	close(p.turns)
	var stopping sync.WaitGroup
	for _, c := range p.idle {
		stopping.Go(c.stop)
	}
	stopping.Wait()
}

// Affinity ties together calls that gain from going to the same child. They do where that child is idle.
type Affinity struct{ last atomic.Pointer[child] }

type affinityKey struct{}

// In returns a context whose calls have the affinity.
func (a *Affinity) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, affinityKey{}, a)
}

// Call runs one method in a child. host answers what the child asks meanwhile.
func (p *Pool) Call(ctx context.Context, method string, argument, reply any, host Handler) error {
	body, err := encode(argument)
	if err != nil {
		return err
	}
	answer, err := p.inTurn(ctx, frame{frameCall, method, body}, host)
	if err != nil {
		return err
	}
	return answer.result(reply)
}

func (p *Pool) inTurn(ctx context.Context, call frame, host Handler) (frame, error) {
	select {
	case <-ctx.Done():
		return frame{}, ctx.Err()
	case _, open := <-p.turns:
		if !open {
			return frame{}, errors.New("the renderer is shut down")
		}
	}
	defer func() { p.turns <- struct{}{} }()
	affinity, ok := ctx.Value(affinityKey{}).(*Affinity)
	if !ok {
		affinity = &Affinity{}
	}
	c, err := p.take(affinity.last.Load())
	for err == nil {
		affinity.last.Store(c)
		answer, death := c.call(ctx, call, host, p.limits)
		wasUsed := c.used
		p.release(c, death)
		// What earlier calls left in the child must not fail this one.
		if !wasUsed || !errors.As(death, new(outOfMemory)) {
			return answer, death
		}
		c, err = start(p.limits)
	}
	return frame{}, fmt.Errorf("cannot start a render process: %w", err)
}

func (p *Pool) release(c *child, death error) {
	if death != nil || c.killed.Load() {
		c.stop()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.used, p.idle = true, append(p.idle, c)
}

// take returns the wanted child if that is idle, else another, else a new one.
func (p *Pool) take(wanted *child) (*child, error) {
	for c := p.pop(wanted); c != nil; c = p.pop(nil) {
		if !c.exited() {
			return c, nil
		}
		c.stop()
	}
	return start(p.limits)
}

func (p *Pool) pop(wanted *child) *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	i := slices.Index(p.idle, wanted)
	if i < 0 {
		i = len(p.idle) - 1
	}
	c := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return c
}
