package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	Serve(func(parent *Parent) Handler {
		var hoard [][]byte
		var nowhere *int
		return func(method string, _ func(any) error) (any, error) {
			switch method {
			case "environment":
				return os.Environ(), nil
			case "id":
				return os.Getpid(), parent.Call("wait", nil, new(any))
			case "ask":
				var data []byte
				err := parent.Call("read", "name", &data)
				return []any{string(data), errors.Is(err, fs.ErrNotExist)}, nil
			case "memory":
				var kept [][]byte
				for range 64 {
					kept = append(kept, []byte(strings.Repeat("x", 64<<20)))
				}
				time.Sleep(time.Minute)
				runtime.KeepAlive(kept)
			case "hoard":
				hoard = append(hoard, []byte(strings.Repeat("x", 64<<20)))
				return len(hoard), nil
			case "collector's fault":
				_ = syscall.Kill(os.Getpid(), syscall.SIGSEGV)
				time.Sleep(time.Hour)
			case "nil":
				return *nowhere, nil
			case "recursion":
				return recurse(0), nil
			case "loop":
				time.Sleep(time.Hour)
			}
			return nil, errors.New("no such method")
		}
	})
	os.Exit(m.Run())
}

func recurse(depth int) int {
	if depth < 0 {
		return 0
	}
	return recurse(depth+1) + 1
}

func TestADeathCostsOnlyItsCall(t *testing.T) {
	for method, c := range map[string]struct {
		time time.Duration
		want string
	}{
		"memory":            {time.Hour, "limit of 512 MiB of memory"},
		"recursion":         {time.Hour, "endless recursion"},
		"loop":              {3 * time.Second, "stopped after 3s"},
		"collector's fault": {time.Hour, "limit of 512 MiB of memory"},
		"nil":               {time.Hour, "ended unexpectedly"},
		"other":             {time.Hour, "no such method"},
	} {
		pool := NewPool(1, Limits{Time: c.time, Memory: 512 << 20})
		if err := pool.Call(t.Context(), method, nil, nil, nil); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", method, err, c.want)
		}
		var environment []string
		if err := pool.Call(t.Context(), "environment", nil, &environment, nil); err != nil {
			t.Errorf("after %s: %v", method, err)
		}
		pool.Close()
	}
}

func TestAChildHasOnlyWhatItsParentGives(t *testing.T) {
	t.Setenv("ARGOCD_AUTH_TOKEN", "hunter2")
	pool := NewPool(1, Limits{Time: time.Hour, Memory: 512 << 20})
	defer pool.Close()
	var environment []string
	if err := pool.Call(t.Context(), "environment", nil, &environment, nil); err != nil {
		t.Fatal(err)
	}
	if text := strings.Join(environment, " "); strings.Contains(text, "hunter2") || strings.Contains(text, "PATH=") {
		t.Errorf("the child's environment is %s", text)
	}
	for _, c := range []struct {
		err  error
		want []any
	}{{nil, []any{"content", false}}, {fs.ErrNotExist, []any{"", true}}} {
		var got []any
		err := pool.Call(t.Context(), "ask", nil, &got, func(string, func(any) error) (any, error) { return []byte("content"), c.err })
		if err != nil || got[0] != c.want[0] || got[1] != c.want[1] {
			t.Errorf("got %v, %v; want %v", got, err, c.want)
		}
	}
}

func TestCancellingEndsTheChild(t *testing.T) {
	pool := NewPool(1, Limits{Time: time.Hour, Memory: 512 << 20})
	defer pool.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := pool.Call(ctx, "loop", nil, nil, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestCallsStayWithTheChildThatIsWarm(t *testing.T) {
	pool := NewPool(8, Limits{Time: time.Hour, Memory: 512 << 20})
	defer pool.Close()
	// id runs meanwhile while the child is at work.
	id := func(ctx context.Context, meanwhile func()) (pid int) {
		if err := pool.Call(ctx, "id", nil, &pid, func(string, func(any) error) (any, error) {
			meanwhile()
			return nil, nil
		}); err != nil {
			t.Fatal(err)
		}
		return pid
	}
	var affinity Affinity
	var inner int
	outer := id(t.Context(), func() { inner = id(affinity.In(t.Context()), func() {}) })
	for range 8 {
		if got := id(t.Context(), func() {}); got != outer {
			t.Errorf("a call went to %d, and not to %d, which worked last", got, outer)
		}
	}
	if got := id(affinity.In(t.Context()), func() {}); got != inner || inner == outer {
		t.Errorf("a call with an affinity went to %d, and not to %d", got, inner)
	}
}

func TestEarlierCallsDoNotUseUpTheMemoryOfALaterOne(t *testing.T) {
	pool := NewPool(1, Limits{Time: time.Hour, Memory: 384 << 20})
	defer pool.Close()
	for i := range 8 {
		if err := pool.Call(t.Context(), "hoard", nil, new(int), nil); err != nil {
			t.Fatalf("call %d: %v", i, err)
		}
	}
}

func TestASpareChildIsTakenAndGetsThePoolsLimit(t *testing.T) {
	StartSpares()
	pool := NewPool(firstChildren, Limits{Time: time.Hour, Memory: 384 << 20})
	defer pool.Close()
	if len(spares) > 0 {
		t.Errorf("%d spares were left", len(spares))
	}
	if err := pool.Call(t.Context(), "memory", nil, nil, nil); err == nil || !strings.Contains(err.Error(), "limit of 384 MiB") {
		t.Errorf("got %v", err)
	}
}
