//go:build unix

package bench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/testenv"
)

// usage is what a command and its children took. memory is zero where there is no /proc.
type usage struct {
	wall   time.Duration
	memory int64
}

func program(b testing.TB) string {
	path, _ := filepath.Abs(cmp.Or(os.Getenv("DRIFTLENS"), "../../bin/driftlens"))
	if _, err := os.Stat(path); err != nil {
		b.Fatal("run `make bench`, which builds the program first")
	}
	return path
}

// compare runs two commands in turn, after one run of each that is not counted, and reports their medians.
func (w *world) compare(b *testing.B, other string, ours, theirs func() usage) {
	ours()
	theirs()
	var our, their []time.Duration
	var memory int64
	for b.Loop() {
		used := ours()
		our, their, memory = append(our, used.wall), append(their, theirs().wall), max(memory, used.memory)
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(our), "s")
	b.ReportMetric(median(their), other+"-s")
	b.ReportMetric(median(our)/median(their), "ratio")
	b.ReportMetric(float64(memory>>20), "MiB")
}

// start begins a command, and wait returns its time and output. Exit 1 is how both driftlens and kubectl say that they found something.
func start(b testing.TB, dir string, env []string, name string, args ...string) (pid int, wait func() (usage, []byte)) {
	b.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(testenv.Program(b, name), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	return cmd.Process.Pid, func() (usage, []byte) {
		err := cmd.Wait()
		wall := time.Since(began)
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
			b.Fatalf("%s: %v\n%s%.2000s", name, err, &stderr, &stdout)
		}
		return usage{wall: wall}, stdout.Bytes()
	}
}

// run does not sample memory, which would slow the programs that driftlens is compared with.
func run(b testing.TB, dir string, env []string, name string, args ...string) (usage, []byte) {
	b.Helper()
	_, wait := start(b, dir, env, name, args...)
	return wait()
}

// measure runs driftlens with a cache folder, and samples its memory.
func (w *world) measure(b testing.TB, dir, cache string, args ...string) (used usage, out []byte) {
	b.Helper()
	pid, wait := start(b, dir, []string{"XDG_CACHE_HOME=" + cache}, w.program, args...)
	began, peak := time.Now(), make(chan int64)
	go func() {
		var most int64
		for {
			select {
			// A short run must be sampled too, and sampling a long one as often would slow it.
			case <-time.After(min(max(time.Since(began)/8, 25*time.Millisecond), 250*time.Millisecond)):
				most = max(most, resident(fmt.Sprint(pid)))
			case peak <- most:
				return
			}
		}
	}()
	defer func() { used.memory = <-peak }()
	return wait()
}

// resident adds up the resident bytes of a process and those below it. Pages that they share count for each.
func resident(pid string) (total int64) {
	var size, pages int64
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += resident(child)
		}
	}
	return total + pages*int64(os.Getpagesize())
}
