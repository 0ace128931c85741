// Package worker runs untrusted work in long-lived child processes of the same program, under limits on
// time and memory and with no environment. A child asks its parent for whatever it needs from outside.
package worker

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// The kinds of frame. A call goes either way; it is answered by a reply or by one of the failures.
const (
	frameCall     = 'c'
	frameReply    = 'r'
	frameError    = 'e'
	frameNotExist = 'n'
	// frameTick restarts the child's clock: the limit is on one render, and a trace makes many.
	frameTick = 't'
	// frameMemory is the first that a child reads, and holds its limit in bytes.
	frameMemory = 'm'
)

// maxFrame bounds a message in either direction.
const maxFrame = 192 << 20

var errTooLarge = fmt.Errorf("the data is larger than %d MiB", maxFrame>>20)

// Handler answers one call. decode reads the call's argument.
type Handler func(method string, decode func(any) error) (any, error)

type frame struct {
	kind   byte
	method string
	body   []byte
}

type conn struct {
	in  *bufio.Reader
	out *bufio.Writer
}

func newConn(in io.Reader, out io.Writer) conn {
	return conn{bufio.NewReaderSize(in, 64<<10), bufio.NewWriterSize(out, 64<<10)}
}

func (c conn) write(f frame) error {
	header := binary.BigEndian.AppendUint32([]byte{f.kind, byte(len(f.method))}, uint32(len(f.body)))
	// A bufio.Writer keeps its first error for Flush.
	_, _ = c.out.Write(append(header, f.method...))
	_, _ = c.out.Write(f.body)
	return c.out.Flush()
}

func (c conn) read() (frame, error) {
	var header [6]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return frame{}, err
	}
	size := int(binary.BigEndian.Uint32(header[2:]))
	if size > maxFrame {
		return frame{}, errTooLarge
	}
	data := make([]byte, int(header[1])+size)
	if _, err := io.ReadFull(c.in, data); err != nil {
		return frame{}, err
	}
	return frame{header[0], string(data[:header[1]]), data[header[1]:]}, nil
}

// encode leaves bytes as they are, since file contents are most of the traffic.
func encode(value any) ([]byte, error) {
	body, raw := value.([]byte)
	if !raw {
		var err error
		if body, err = json.Marshal(value); err != nil {
			return nil, err
		}
	}
	if len(body) > maxFrame {
		return nil, errTooLarge
	}
	return body, nil
}

func (f frame) decode(into any) error {
	if raw, ok := into.(*[]byte); ok {
		*raw = f.body
		return nil
	}
	return json.Unmarshal(f.body, into)
}

// answer runs the handler for a call.
func (f frame) answer(handle Handler) frame {
	reply, err := handle(f.method, f.decode)
	var body []byte
	if err == nil {
		body, err = encode(reply)
	}
	switch {
	case err == nil:
		return frame{kind: frameReply, body: body}
	case errors.Is(err, fs.ErrNotExist):
		return frame{kind: frameNotExist, body: []byte(err.Error())}
	}
	return frame{kind: frameError, body: []byte(err.Error())}
}

// result turns an answer into the caller's reply or error.
func (f frame) result(reply any) error {
	switch f.kind {
	case frameReply:
		return f.decode(reply)
	case frameNotExist:
		return notExist(f.body)
	}
	return errors.New(string(f.body))
}

type notExist string

func (e notExist) Error() string      { return string(e) }
func (notExist) Is(target error) bool { return target == fs.ErrNotExist }
