package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

type child struct {
	conn
	cmd    *exec.Cmd
	pipe   *os.File
	stderr *fatalLine
	done   chan struct{}
	killed atomic.Bool
	// used is set once it has answered a call.
	used bool
}

// start returns a child under the limits, which is a spare one if there is any.
func start(limits Limits) (c *child, err error) {
	select {
	case c = <-spares:
	default:
		if c, err = spawn(); err != nil {
			return nil, err
		}
	}
	// If the child is gone already, its first call says why.
	_ = c.write(frame{kind: frameMemory, body: strconv.AppendInt(nil, limits.Memory, 10)})
	return c, nil
}

// spares holds the children that were started before any pool.
var spares = make(chan *child, firstChildren)

// StartSpares starts the children that a pool begins with. One that no pool takes ends with the program.
func StartSpares() {
	for range min(runtime.GOMAXPROCS(0), cap(spares)) - len(spares) {
		// A pool tries again, and reports the failure.
		if c, err := spawn(); err == nil {
			spares <- c
		}
	}
}

// spawn starts a child, which loads and then waits for its limit on memory.
func spawn() (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Our own pipe, since Wait would close one from StdoutPipe while the last reply is still being read.
	replies, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	c := &child{cmd: exec.Command(program), pipe: replies, stderr: &fatalLine{}, done: make(chan struct{})}
	// GOGC holds only until Serve: collecting while the packages start up would take a quarter of that time.
	c.cmd.Env = []string{childVariable + "=1", "GOMAXPROCS=2", "GOGC=800", "GOTRACEBACK=none", "TZ=UTC"}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr = "/", childEnd, c.stderr
	calls, err := c.cmd.StdinPipe()
	if err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		_ = replies.Close()
		return nil, err
	}
	c.conn = newConn(replies, calls)
	go func() {
		_ = c.cmd.Wait()
		close(c.done)
	}()
	return c, nil
}

func (c *child) kill() {
	c.killed.Store(true)
	_ = c.cmd.Process.Kill()
}

func (c *child) stop() {
	c.kill()
	<-c.done
	_ = c.pipe.Close()
}

func (c *child) exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// call returns the child's answer. An error means that the child is lost.
func (c *child) call(ctx context.Context, next frame, host Handler, limits Limits) (frame, error) {
	defer context.AfterFunc(ctx, c.kill)()
	left, inAll, step := limits.Time, maxSteps*limits.Time, ""
	for {
		started, clock := time.Now(), time.AfterFunc(left, c.kill)
		var got frame
		var err error
		if next.kind != frameTick {
			err = c.write(next)
		}
		if err == nil {
			got, err = c.read()
		}
		clock.Stop()
		used := time.Since(started)
		left, inAll = left-used, inAll-used
		switch {
		case err != nil:
			outOfTime := c.killed.Load() && ctx.Err() == nil
			return frame{}, &Stopped{step, outOfTime, c.death(ctx, limits)}
		case got.kind == frameTick && inAll < 0:
			return frame{}, &Stopped{OutOfTime: true, reason: tooSlow(limits.Time)}
		case got.kind == frameTick:
			next, left, step = got, limits.Time, string(got.body)
		case got.kind == frameCall:
			next = got.answer(host)
		default:
			return got, nil
		}
	}
}

// death words why a child ended, in place of its stack trace.
func (c *child) death(ctx context.Context, limits Limits) error {
	timedOut := c.killed.Load()
	c.stop()
	fatal := c.stderr.String()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case timedOut:
		return fmt.Errorf("rendering was stopped after %s: the templates or values loop, or the chart needs a longer --render-timeout on this machine", limits.Time)
	case strings.Contains(fatal, "stack"):
		return errors.New("rendering was stopped by endless recursion in the templates or values")
	case slices.ContainsFunc(signsOfNoMemory(), func(sign string) bool { return strings.Contains(fatal, sign) }):
		return outOfMemory(limits.Memory)
	}
	return fmt.Errorf("the render process ended unexpectedly (%s)", strings.TrimSuffix(c.cmd.ProcessState.String()+"; "+fatal, "; "))
}

// signsOfNoMemory are the ways in which Go's runtime ends when the system refuses it memory. Its collector does not
// check every mapping, and then faults. A fault in other code is a panic, whose first line names no signal.
func signsOfNoMemory() []string {
	return []string{"out of memory", "allocate", "out of range", "SIGSEGV", "unexpected signal during runtime"}
}

// fatalLine keeps the first line in which Go's runtime says why it ends a process, and drops everything else.
type fatalLine struct {
	mu      sync.Mutex
	partial string
	line    string
}

func (f *fatalLine) Write(data []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	starts := []string{"fatal error:", "runtime:", "panic: runtime error", "SIGSEGV:"}
	for line := range strings.Lines(f.partial + string(data)) {
		f.partial = ""
		if !strings.HasSuffix(line, "\n") {
			f.partial = line[:min(len(line), 200)]
		} else if f.line == "" && slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(line, start) }) {
			f.line = strings.TrimSpace(line[:min(len(line), 200)])
		}
	}
	return len(data), nil
}

func (f *fatalLine) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.line
}
