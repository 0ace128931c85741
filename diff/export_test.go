package diff

import (
	"github.com/driftlens/driftlens/diff/internal/apiserver"
	"github.com/driftlens/driftlens/internal/object"
)

// The modes, for tests.
const ThreeWay, StructuredMerge, ServerSide = threeWay, structuredMerge, serverSide

// Mode returns how Argo CD compares an object.
func (a *App) Mode(target object.Object) string { return a.mode(target) }

// NewLongWayCache returns a cache with which no shortcut is taken.
func NewLongWayCache() *Cache { return &Cache{apiserver.NewLongWayCatalog()} }
