package worker

import (
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"
)

// childVariable marks a process as a child.
const childVariable = "DRIFTLENS_WORKER"

// tickInterval is the most that a step's allowance of time falls short.
const tickInterval = 50 * time.Millisecond

const (
	// maxStack has room for the thousand nested includes that Helm allows, and ends a tpl that calls itself long before
	// the limit on memory would.
	maxStack = 16 << 20
	// maxDeepStack has to fit in the default limit on memory, beside the smaller stacks that it grew out of.
	maxDeepStack = 256 << 20
)

// AllowDeepStack is for work that loops by recursion, until the returned function is called.
func AllowDeepStack() (restore func()) {
	before := debug.SetMaxStack(maxDeepStack)
	return func() { debug.SetMaxStack(before) }
}

// Parent is a child's line to the process that started it.
type Parent struct {
	conn   conn
	ticked time.Time
}

// Call asks the parent and waits for its answer. The time that takes does not count against the child.
func (p *Parent) Call(method string, argument, reply any) error {
	body, err := encode(argument)
	if err != nil {
		return err
	}
	if err := p.conn.write(frame{frameCall, method, body}); err != nil {
		return err
	}
	answer, err := p.conn.read()
	if err != nil {
		return err
	}
	return answer.result(reply)
}

// Tick gives the child a fresh allowance of time, for the next step of work that is bounded in steps.
// Each tick wakes the parent, so one that follows another closely is left out.
func (p *Parent) Tick() {
	if now := time.Now(); now.Sub(p.ticked) >= tickInterval {
		p.ticked = now
		_ = p.conn.write(frame{kind: frameTick})
	}
}

// Serve returns at once in an ordinary process. In a child it answers calls until the parent leaves, and exits.
func Serve(begin func(*Parent) Handler) {
	if os.Getenv(childVariable) == "" {
		return
	}
	parent := &Parent{conn: newConn(os.Stdin, os.Stdout)}
	first, _ := parent.conn.read()
	memory, err := strconv.ParseInt(string(first.body), 10, 64)
	if err != nil {
		os.Exit(1)
	}
	limitMemory(uint64(memory))
	debug.SetMaxStack(maxStack)
	debug.SetMemoryLimit(memory / 2)
	debug.SetGCPercent(300)
	// A render leaves megabytes of garbage beside a tiny live heap, which would be collected several times in each.
	// The ballast counts as live, and is never touched, so it takes no memory itself.
	ballast := make([]byte, min(memory/64, 12<<20))
	defer runtime.KeepAlive(ballast)
	go watch(uint64(memory))

	// Libraries print warnings that may quote values; none of it may reach the pipe or a log.
	os.Stdout = os.Stderr
	log.SetOutput(io.Discard)
	handle := begin(parent)
	for {
		call, err := parent.conn.read()
		if err != nil || parent.conn.write(call.answer(handle).bounded()) != nil {
			os.Exit(0)
		}
	}
}

// watch ends a child that has lost its parent, or that passes its memory limit on a system that does not enforce it.
func watch(memory uint64) {
	parent := os.Getppid()
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for range time.Tick(200 * time.Millisecond) {
		if metrics.Read(sample); sample[0].Value.Uint64() > memory {
			fmt.Fprintln(os.Stderr, "fatal error: out of memory")
			os.Exit(2)
		}
		if os.Getppid() != parent {
			os.Exit(0)
		}
	}
}
