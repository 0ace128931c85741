package main

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/driftlens/driftlens/internal/check"
)

const (
	// progressDelay spares quick work the flicker.
	progressDelay    = 500 * time.Millisecond
	progressInterval = 100 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// showProgress has a run with these options show its progress, if standard error is a terminal.
// Call erase once, before anything else is printed.
func showProgress(options *check.Options) (erase func()) {
	if !takesEscapes(os.Stderr) {
		return func() {}
	}
	options.Progress, erase = drawProgress(os.Stderr, func() int { return terminalWidth(os.Stderr) })
	return erase
}

// drawProgress keeps one line up to date from a goroutine of its own, so that a slow terminal does not hold up the work.
func drawProgress(out io.Writer, width func() int) (tell func(check.Progress), erase func()) {
	var latest atomic.Pointer[check.Progress]
	stop, last := make(chan struct{}), make(chan string)
	go func() {
		shown := ""
		for wait := progressDelay; ; wait = progressInterval {
			select {
			case <-stop:
				last <- shown
				return
			case <-time.After(wait):
			}
			// Only a change is drawn, which leaves alone a prompt from a kubeconfig's login program.
			if line := progressLine(latest.Load(), width()); line != shown {
				shown = line
				fmt.Fprint(out, eraseLine+line)
			}
		}
	}()
	tell = func(p check.Progress) {
		if p.Stage != check.Finished { // A fix goes on to its next round.
			latest.Store(&p)
		}
	}
	return tell, func() {
		if close(stop); <-last != "" {
			fmt.Fprint(out, eraseLine)
		}
	}
}

// progressLine stays short of the last column, as a line that has wrapped cannot be erased.
func progressLine(p *check.Progress, width int) string {
	if p == nil {
		return ""
	}
	line := p.String() + "... "
	if width > 0 {
		return fmt.Sprintf("%.*s", width-1, line)
	}
	return line
}
