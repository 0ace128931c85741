package store

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/internal/testenv/faults"
)

// The server has done its work each time, so the service cannot know whether it has.
func TestNoCheckIsLostWithAReplyOfPostgreSQL(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	address := fmt.Sprint("127.0.0.1:", server.Port)
	var group sync.WaitGroup
	for _, fault := range []faults.Fault{faults.Dropped, faults.Stalled} {
		for step, reply := range map[string]string{"fetch": `{"id": "`, "start": "only-in-the-row", "finish": "COMMIT"} {
			name := fmt.Sprint(fault, "_", step)
			wire := faults.NewWire(t, address)
			url := strings.Replace(server.newDatabase(name), address, wire.Address, 1)
			group.Go(func() {
				t.Run(name, func(t *testing.T) {
					s := open(t, Options{URL: url})
					c := must(s.Create(t.Context(), Request{Repo: "only-in-the-row"}))
					if fault == faults.Stalled {
						s.patience.Store(int64(5 * time.Second))
					}
					if step != "finish" {
						wire.Spoil(fault, reply)
					}
					var once sync.Once
					work(t, s, func(ctx context.Context, c Check) Outcome {
						if step == "finish" {
							once.Do(func() { wire.Spoil(fault, reply) })
						}
						return passes(ctx, c)
					})
					if !testenv.Eventually(wire.Sprung) {
						t.Fatal("no reply met the fault")
					}
					await(t, s, c.ID, Done)
				})
			})
		}
	}
	group.Wait()
}

func TestNoCheckIsLostOnAFullDisk(t *testing.T) {
	t.Parallel()
	disk := faults.NewDisk(t, 8)
	ctx, s := t.Context(), open(t, Options{Dir: filepath.Join(disk.Dir, "data"), Workers: 1})
	full, finished := make(chan struct{}), make(chan struct{}, 10)
	work(t, s, func(ctx context.Context, c Check) Outcome {
		<-full
		finished <- struct{}{}
		return passes(ctx, c)
	})
	running := await(t, s, must(s.Create(ctx, Request{Repo: "a"})).ID, Running)
	queued := must(s.Create(ctx, Request{Repo: "b"}))
	disk.Fill(0)
	close(full)
	<-finished
	if _, err := s.Create(ctx, Request{Repo: strings.Repeat("c", 1<<20)}); err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("a full disk gives %v", err)
	}
	if _, err := s.Peek(ctx, running.ID); err != nil {
		t.Errorf("checks cannot be read meanwhile: %v", err)
	}
	disk.Free()
	for _, id := range []string{running.ID, queued.ID, must(s.Create(ctx, Request{Repo: "d"})).ID} {
		await(t, s, id, Done)
	}
}
