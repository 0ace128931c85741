package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestColourOnATerminal(t *testing.T) {
	t.Parallel()
	repo := testenv.NewRepo(t, webApp("web", warningValues))
	colour := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for variable, want := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false, "TERM=dumb": false} {
		t.Run(variable, func(t *testing.T) {
			text := onTerminal(t, newProgram(t, repo.Dir, variable), "check")
			wantText(t, colour.ReplaceAllString(text, ""), "values/web.yaml:2")
			if got := strings.Contains(text, "\x1b"); got != want {
				t.Errorf("colour is %t, want %t, in %q", got, want, text)
			}
		})
	}
}

// openTerminal returns the two ends of a pseudo-terminal. The caller closes the second.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skipf("SKIPPED %s: no pseudo-terminal: %v", t.Name(), err)
	}
	t.Cleanup(func() { screen.Close() })
	if err := unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	terminal, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	return screen, terminal
}

// onTerminal returns what the program prints to a pseudo-terminal.
func onTerminal(t *testing.T, p *program, args ...string) string {
	t.Helper()
	screen, terminal := openTerminal(t)
	cmd := p.command(args...)
	cmd.Stdout = terminal
	err := cmd.Start()
	if terminal.Close(); err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(screen) // A terminal ends with EIO, not EOF.
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return string(text)
}
