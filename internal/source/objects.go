package source

import (
	"bufio"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os/exec"
	"sync"
	"time"
)

var errDamaged = errors.New("a Git object is missing or damaged")

// blobReader reads files through one long-lived `git cat-file --batch`.
type blobReader struct {
	life    context.Context
	command func(context.Context) *exec.Cmd

	mu     sync.Mutex
	cancel context.CancelFunc
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
}

// read also returns the size of a blob that is too large to read.
func (b *blobReader) read(id string) (data []byte, size int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.start(); err != nil {
		return nil, 0, err
	}
	// A partial clone fetches missing blobs here.
	defer time.AfterFunc(listTimeout, b.cancel).Stop()
	if data, size, err = b.exchange(id); err != nil {
		b.stop()
	}
	return data, size, err
}

// prepare spares the first read the wait for git to start.
func (b *blobReader) prepare() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.start()
}

func (b *blobReader) start() (err error) {
	if b.cmd != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(b.life)
	cmd := b.command(ctx)
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err = errors.Join(errIn, errOut); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return fmt.Errorf("running git: %w", err)
	}
	b.cancel, b.cmd, b.in, b.out = cancel, cmd, in, bufio.NewReaderSize(out, 64<<10)
	return nil
}

func (b *blobReader) exchange(id string) ([]byte, int64, error) {
	if _, err := io.WriteString(b.in, id+"\n"); err != nil {
		return nil, 0, errDamaged
	}
	header, _ := b.out.ReadString('\n')
	var size int64
	if _, err := fmt.Sscanf(header, id+" blob %d\n", &size); err != nil {
		return nil, 0, errDamaged
	}
	if size > maxFileSize {
		return nil, size, errTooLarge
	}
	data := make([]byte, size+1)
	if _, err := io.ReadFull(b.out, data); err != nil || !hasID(data[:size], id) {
		return nil, 0, errDamaged
	}
	return data[:size], size, nil
}

// hasID checks a blob against its name, which cat-file does not.
func hasID(data []byte, id string) bool {
	if len(id) == 2*sha256.Size {
		return blobID(sha256.New(), data) == id
	}
	return blobID(sha1.New(), data) == id
}

func blobID(h hash.Hash, data []byte) string {
	fmt.Fprintf(h, "blob %d\x00", len(data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

func (b *blobReader) stop() {
	if b.cmd != nil {
		_ = b.in.Close()
		b.cancel()
		_ = b.cmd.Wait()
		b.cmd = nil
	}
}

func (b *blobReader) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop()
}
