//go:build !linux

package worker

// limitMemory does nothing here; watch holds the limit.
func limitMemory(uint64) {}
