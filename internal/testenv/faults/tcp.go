package faults

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Wire is a TCP proxy on loopback in front of a database.
type Wire struct {
	Address string
	trap    atomic.Pointer[trap]
}

type trap struct {
	fault Fault
	part  []byte
}

// NewWire passes everything on to target until it is told otherwise.
func NewWire(t testing.TB, target string) *Wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &Wire{Address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.relay(client, target)
		}
	}()
	return w
}

// Spoil lets the server do its work, and then drops or stalls the next reply that holds part, in the middle.
func (w *Wire) Spoil(fault Fault, part string) { w.trap.Store(&trap{fault, []byte(part)}) }

// Sprung reports whether a reply has met the fault.
func (w *Wire) Sprung() bool { return w.trap.Load() == nil }

func (w *Wire) relay(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	var requests sync.WaitGroup
	requests.Go(func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	})
	for buffer := make([]byte, 64<<10); ; {
		n, err := server.Read(buffer)
		if trap := w.trap.Load(); trap != nil && bytes.Contains(buffer[:n], trap.part) && w.trap.CompareAndSwap(trap, nil) {
			if _, _ = client.Write(buffer[:n/2]); trap.fault == Stalled {
				requests.Wait()
			}
			return
		}
		if _, lost := client.Write(buffer[:n]); err != nil || lost != nil {
			return
		}
	}
}
