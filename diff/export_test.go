package diff

import "github.com/driftlens/driftlens/diff/internal/apiserver"

// NewLongWayCache returns a cache with which no shortcut is taken.
func NewLongWayCache() *Cache { return &Cache{apiserver.NewLongWayCatalog()} }
