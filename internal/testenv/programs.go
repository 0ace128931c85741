// Package testenv gives tests the real programs that they run against.
package testenv

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Program returns the path of a program on PATH. Without it the test is skipped, or fails under CI=true.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("%s is needed and is not installed; `make tools` gets it", name)
		}
		t.Skipf("SKIPPED %s: %s is not installed", t.Name(), name)
	}
	return path
}

// PerconaCharts returns a Git clone of Percona's charts, or skips the test.
func PerconaCharts(t testing.TB) string {
	t.Helper()
	if clone := os.Getenv("PERCONA_CHARTS"); clone != "" {
		return clone
	}
	home, _ := os.UserHomeDir()
	clone := filepath.Join(home, ".cache", "driftlens-dev", "percona-helm-charts")
	if _, err := os.Stat(clone); err != nil {
		t.Skipf("SKIPPED %s: THE REAL PERCONA CHARTS WERE NOT TESTED; set PERCONA_CHARTS to a clone of percona/percona-helm-charts", t.Name())
	}
	return clone
}

// Run runs a program in dir with the given standard input, and returns its output. A failure ends the test.
func Run(t testing.TB, dir, stdin, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Program(t, program), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// Start runs a server until the test ends, and returns the path of its log.
func Start(t testing.TB, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(Program(t, program), args...)
	log, err := os.Create(filepath.Join(t.TempDir(), program+".log"))
	if err != nil {
		t.Fatal(err)
	}
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(os.Environ(), env...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = log.Close()
	})
	return log.Name()
}

// FreePort returns a loopback port that nothing listens on, and that stays free for the test although a server may
// take seconds to bind it. It lies below the ports that systems hand out by themselves, and a UDP socket of the same
// number keeps the tests of other packages from picking it.
func FreePort(t testing.TB) int {
	t.Helper()
	const first, count = 20_000, 10_000
	for range 100 {
		port := first + rand.IntN(count)
		address := fmt.Sprintf("127.0.0.1:%d", port)
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}
