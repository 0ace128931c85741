package source

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/driftlens/driftlens/internal/testenv"
)

// lateWriter stands for a process that gets no CPU for a while.
type lateWriter struct {
	delay time.Duration
	size  int
}

func (w *lateWriter) Write(data []byte) (int, error) {
	time.Sleep(w.delay)
	w.delay, w.size = 0, w.size+len(data)
	return len(data), nil
}

func TestOutputIsWholeWhenItIsReadLateAndItsPipeStaysOpen(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "git")
	input, feed, err := os.Pipe()
	check(err)
	defer input.Close()
	defer feed.Close()
	// The cat outlives git, until the test ends.
	cmd := gitEnv{}.command(t.Context(), "-c", "alias.print=!exec 3<&0; cat <&3 & printf %60000s x; echo cause >&2", "print")
	cmd.Stdin, cmd.WaitDelay = input, time.Millisecond
	stdout, stderr := &lateWriter{delay: 200 * time.Millisecond}, &bytes.Buffer{}
	if err := runCaptured(cmd, stdout, stderr); err != nil || stdout.size != 60000 || stderr.String() != "cause\n" {
		t.Errorf("got %d bytes and %q, %v", stdout.size, stderr, err)
	}
}

func TestCopyUntilAMarkThatComesInPieces(t *testing.T) {
	var got strings.Builder
	copyUntil(&got, iotest.OneByteReader(strings.NewReader("some MAR text MARK more")), []byte("MARK"))
	wantList(t, []string{got.String()}, "some MAR text ")
}
