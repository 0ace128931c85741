package source

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
)

// runCaptured runs a program and hands on all that it has printed. The end of a pipe cannot tell when that is: an SSH
// control master or a credential cache may keep it open. Nor can a delay, which on a busy machine cuts the output short.
func runCaptured(cmd *exec.Cmd, stdout, stderr io.Writer) error {
	out, finishOut, err := capture(stdout)
	if err != nil {
		return err
	}
	defer finishOut()
	errs, finishErrs, err := capture(stderr)
	if err != nil {
		return err
	}
	defer finishErrs()
	cmd.Stdout, cmd.Stderr = out, errs
	return cmd.Run()
}

// capture returns a pipe that is copied to w. finish sends a mark through it, and waits for that to arrive.
func capture(w io.Writer) (pipe *os.File, finish func(), err error) {
	source, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	mark, done := []byte(rand.Text()), make(chan struct{})
	go func() {
		defer close(done)
		defer source.Close()
		copyUntil(w, source, mark)
	}()
	return pipe, func() {
		_, _ = pipe.Write(mark)
		_ = pipe.Close()
		<-done
	}, nil
}

// copyUntil reads on where w fails, so that the mark gets through.
func copyUntil(w io.Writer, r io.Reader, mark []byte) {
	buffer, held := make([]byte, 32<<10), 0
	for {
		n, err := r.Read(buffer[held:])
		text, _, found := bytes.Cut(buffer[:held+n], mark)
		if found || err != nil {
			_, _ = w.Write(text)
			return
		}
		// The end may be the start of the mark.
		sure := max(0, len(text)-len(mark))
		_, _ = w.Write(text[:sure])
		held = copy(buffer, text[sure:])
	}
}
