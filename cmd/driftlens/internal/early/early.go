// Package early shortens the program's start, most of which goes to the packages of Kubernetes and Helm, once in the
// program and once in each child. Go starts it before those because it imports none of them and its path sorts first.
// Only speed depends on that order.
package early

import (
	"os"
	"runtime/debug"
	"slices"

	"github.com/driftlens/driftlens/internal/worker"
)

func init() {
	// Nearly all that the packages allocate stays in use. main sets the pace from then on.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(800)
	}
	if len(os.Args) > 1 && slices.Contains([]string{"check", "fix", "render", "demo"}, os.Args[1]) {
		worker.StartSpares()
	}
}
