package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/driftlens/driftlens/internal/check"
)

// writes passes on each write.
type writes chan string

func (w writes) Write(data []byte) (int, error) {
	w <- string(data)
	return len(data), nil
}

func TestProgressLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, width := make(writes, 100), func() int { return 31 }
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			got := ""
			for len(out) > 0 {
				got += <-out
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		tell, erase := drawProgress(out, width)
		tell(check.Progress{Stage: check.Rendering})
		after(progressDelay-1, "")
		erase()
		after(time.Minute, "")

		tell, erase = drawProgress(out, width)
		tell(check.Progress{Stage: check.Rendering})
		after(time.Minute, eraseLine+"rendering... ")
		tell(check.Progress{Stage: check.Checking, Done: 1, Total: 20})
		tell(check.Progress{Stage: check.Finished})
		after(time.Minute, eraseLine+"comparing and tracing: 1 of 20")
		erase()
		after(time.Minute, eraseLine)
	})
}
