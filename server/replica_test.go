package server

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
)

const replicaVariable = "DRIFTLENS_TEST_REPLICA"

// serveIfReplica makes the test program a service, so that a test can kill one.
func serveIfReplica() {
	text := os.Getenv(replicaVariable)
	if text == "" {
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	options := Options{Listening: func(url string) { fmt.Println(url) }}
	err := json.Unmarshal([]byte(text), &options)
	if err == nil {
		err = Run(ctx, options)
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}

// replica is a service in a process of its own. Its stop kills it.
type replica struct {
	running
	process *exec.Cmd
	// log is the path of its log.
	log string
}

func startReplica(t *testing.T, options Options) replica {
	t.Helper()
	options.Listen = "127.0.0.1:0"
	if options.Data == "" {
		options.Data = t.TempDir()
	}
	// With no text, the child would run all the tests again.
	text, err := json.Marshal(options)
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.CreateTemp(t.TempDir(), "log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	program, _ := os.Executable()
	cmd := exec.Command(program)
	cmd.Env, cmd.Stderr = append(os.Environ(), replicaVariable+"="+string(text)), log
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	r := replica{running{T: t}, cmd, log.Name()}
	r.stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(func() {
		if r.stop(); t.Failed() {
			logged := r.logged()
			t.Log(logged[max(0, len(logged)-4000):])
		}
	})
	if _, err := fmt.Fscanln(out, &r.url); err != nil {
		t.Fatalf("the replica did not start: %v", err)
	}
	return r
}

func (r replica) logged() string {
	data, _ := os.ReadFile(r.log)
	return string(data)
}
