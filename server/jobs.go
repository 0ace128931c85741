package server

import (
	"context"
	"sync"
)

// jobs hands the ids of stored checks to workers. A check's state is in the store, so an id may be handed over twice.
type jobs interface {
	add(ctx context.Context, id string) error
	// work calls run for each id until ctx is cancelled, and returns once no call is left.
	work(ctx context.Context, run func(ctx context.Context, id string))
}

// memoryQueue has room for every check that the store admits.
type memoryQueue chan string

func newMemoryQueue(ids []string) memoryQueue {
	queue := make(memoryQueue, maxUnfinished+len(ids))
	for _, id := range ids {
		queue <- id
	}
	return queue
}

func (q memoryQueue) add(ctx context.Context, id string) error {
	select {
	case q <- id:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q memoryQueue) work(ctx context.Context, run func(context.Context, string)) {
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for ctx.Err() == nil {
				select {
				case id := <-q:
					run(ctx, id)
				case <-ctx.Done():
				}
			}
		})
	}
	group.Wait()
}
