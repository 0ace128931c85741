package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/gin-gonic/gin"
	"golang.org/x/sync/singleflight"
	"k8s.io/utils/lru"

	"github.com/driftlens/driftlens/internal/detail"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
)

// resultCacheBytes counts JSON, which is about as large as what it decodes to.
const resultCacheBytes = 96 << 20

var errUnreadable = errors.New("a stored result cannot be decoded")

// decoded is the result of a check. Requests share it, so nothing may change it.
type decoded struct {
	report *report.Report
	// detail is nil where an earlier version stored the report.
	detail *detail.Detail
	size   int
}

// resultCache keeps the results that were read last. A stored result never changes, so none goes stale.
type resultCache struct {
	store   *store.Store
	loading singleflight.Group
	// mutex guards size, and so every call of recent that can evict.
	mutex       sync.Mutex
	size, limit int
	recent      *lru.Cache
}

func newResultCache(from *store.Store, limit int) *resultCache {
	r := &resultCache{store: from, limit: limit}
	r.recent = lru.NewWithEvictionFunc(0, func(_ lru.Key, value any) { r.size -= value.(decoded).size })
	return r
}

// get returns the result of a check that is done.
func (r *resultCache) get(c *gin.Context, id string) (decoded, *problem) {
	found, err, _ := r.loading.Do(id, func() (any, error) {
		if known, ok := r.recent.Get(id); ok {
			return known, nil
		}
		// Other requests may wait for this one, so its client's leaving must not end the read.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request.Context()), storeTime)
		defer cancel()
		return r.load(ctx, id)
	})
	if errors.Is(err, errUnreadable) {
		return decoded{}, internalProblem(c, err)
	} else if err != nil {
		return decoded{}, storeProblem(c, err)
	}
	return found.(decoded), nil
}

func (r *resultCache) load(ctx context.Context, id string) (decoded, error) {
	stored, err := r.store.Outcome(ctx, id)
	if err != nil {
		return decoded{}, err
	}
	out := decoded{size: len(stored.Report) + len(stored.Detail)}
	if out.report, err = report.Read(bytes.NewReader(stored.Report)); err == nil && stored.Detail != nil {
		err = json.Unmarshal(stored.Detail, &out.detail)
	}
	if err != nil {
		return decoded{}, fmt.Errorf("%w: %w", errUnreadable, err)
	}
	r.add(id, out)
	return out, nil
}

func (r *resultCache) add(id string, result decoded) {
	if result.size > r.limit {
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.recent.Add(id, result)
	for r.size += result.size; r.size > r.limit; {
		r.recent.RemoveOldest()
	}
}
