package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageAllowed is how far the heap should grow between collections.
const garbageAllowed = 180 << 20

// paceGC collects seldom while the heap is small, as a check mostly allocates, and more often as it grows, so that
// a thousand apps do not take several times the memory that they need. It runs again after each collection.
func paceGC() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*garbageAllowed/(live[0].Value.Uint64()+1), 75), 400)))
	runtime.AddCleanup(new([64]byte), func(struct{}) { paceGC() }, struct{}{})
}
