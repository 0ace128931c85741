package store

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/driftlens/driftlens/internal/testenv"
)

func TestMain(m *testing.M) {
	testenv.Overlap()
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestOnBoth runs tests on SQLite and on PostgreSQL.
func TestOnBoth(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	for name, test := range map[string]func(*testing.T, Options){
		"sharing": testEqualRequestsShareAndAFullQueueRefuses, "superseding": testANewerPushSupersedes, "draining": testDraining,
		"listing": testListing, "expiry": testExpiry, "detail": testDetailIsKeptBesideTheReport, "whatif": testAWhatIfStandsApart,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Run("sqlite", func(t *testing.T) { test(t, Options{Dir: filepath.Join(t.TempDir(), "odd ?#% name")}) })
			t.Run("postgres", func(t *testing.T) { test(t, Options{URL: server.newDatabase(name)}) })
		})
	}
}

// postgres is a server that tests share.
type postgres struct {
	*testenv.Postgres
	admin *Store
}

func startPostgres(t *testing.T) postgres {
	server := testenv.StartPostgres(t)
	return postgres{server, open(t, Options{URL: server.URL})}
}

func (p postgres) newDatabase(name string) (url string) {
	must(p.admin.db.Exec("CREATE DATABASE " + name))
	return strings.Replace(p.URL, "/postgres?", "/"+name+"?", 1)
}

func open(t *testing.T, options Options) *Store {
	options.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	s := must(Open(t.Context(), options))
	t.Cleanup(func() { s.Close() })
	return s
}

func work(t *testing.T, s *Store, run func(context.Context, Check) Outcome) (stop func()) {
	s.HandleChecks(run)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- s.Work(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

func passes(context.Context, Check) Outcome { return Outcome{Verdict: "pass", Report: []byte("{}")} }

func await(t *testing.T, s *Store, id string, status Status) (c Check) {
	t.Helper()
	if !testenv.Eventually(func() bool { c, _ = s.Get(t.Context(), id); return c.Status == status }) {
		t.Fatalf("got %+v, want it %s", c, status)
	}
	return c
}

func testEqualRequestsShareAndAFullQueueRefuses(t *testing.T, options Options) {
	options.Limit = 2
	ctx, s := t.Context(), open(t, options)
	request := Request{Repo: "r", Ref: "a", Base: "b", Path: "p", Cluster: "c"}
	ids := make([]string, 8)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i] = must(s.Create(ctx, request)).ID })
	}
	group.Wait()
	if len(slices.Compact(ids)) != 1 {
		t.Errorf("equal requests got %v", ids)
	}
	chart := must(s.Create(ctx, Request{Chart: &Chart{Name: "db", Values: "a: \x00"}}))
	if _, err := s.Create(ctx, Request{Repo: "other"}); !errors.Is(err, ErrFull) {
		t.Errorf("over the limit: %v", err)
	}
	if queued, running, oldest, err := s.Counts(ctx); queued != 2 || running != 0 || oldest.IsZero() || err != nil {
		t.Errorf("counted %d, %d, %v, %v", queued, running, oldest, err)
	}
	work(t, s, func(ctx context.Context, c Check) Outcome {
		if c.Chart != nil {
			return Outcome{Error: "bad \x00 \xff"}
		}
		return passes(ctx, c)
	})
	if got := await(t, s, ids[0], Done); string(got.Report) != "{}" || got.Request != request || got.Verdict != "pass" || got.Finished.IsZero() {
		t.Errorf("got %+v", got)
	}
	if got := await(t, s, chart.ID, Failed); !strings.HasPrefix(got.Error, "bad") || got.Chart.Values != "a: \x00" {
		t.Errorf("got %+v", got)
	}
	if must(s.Create(ctx, request)).ID == ids[0] {
		t.Error("a finished check was shared")
	}
	if _, err := s.Get(ctx, "\x00\xff"); !errors.Is(err, ErrNotFound) {
		t.Errorf("an id that is no text: %v", err)
	}
}

func testANewerPushSupersedes(t *testing.T, options Options) {
	ctx, s := t.Context(), open(t, options)
	published, interrupted := make(chan string, 9), make(chan struct{})
	Handle(s, func(_ context.Context, job PullChecked) error { published <- job.ID; return nil })
	work(t, s, func(ctx context.Context, c Check) Outcome {
		if c.Ref == "old" {
			<-ctx.Done()
			close(interrupted)
		}
		return passes(ctx, c)
	})
	push := func(ref, title string) Check {
		return must(s.Create(ctx, Request{Repo: "r", Ref: ref, Pull: &Pull{Forge: "f", Project: "p", Number: 1, Title: title}}))
	}
	old := await(t, s, push("old", "a").ID, Running)
	if push("old", "renamed").ID != old.ID {
		t.Error("the same commit ran twice")
	}
	newer := push("new", "a")
	<-interrupted
	if got := await(t, s, old.ID, Failed); got.SupersededBy != newer.ID || got.Report != nil {
		t.Errorf("got %+v", got)
	}
	if got := <-published; got != newer.ID || len(published) > 0 {
		t.Errorf("published %s", got)
	}
}

func testDraining(t *testing.T, options Options) {
	// The first drain outlasts its check on any machine, and the second check outlasts its drain.
	for i, test := range []struct {
		drain, work time.Duration
		want        Status
	}{{time.Hour, 100 * time.Millisecond, Done}, {time.Millisecond, time.Hour, Queued}} {
		options.Drain = test.drain
		s, stopping := open(t, options), make(chan struct{})
		stop := work(t, s, func(ctx context.Context, c Check) Outcome {
			<-stopping
			pause(ctx, test.work)
			return passes(ctx, c)
		})
		id := await(t, s, must(s.Create(t.Context(), Request{Repo: strconv.Itoa(i)})).ID, Running).ID
		close(stopping)
		stop()
		if c := must(s.Get(t.Context(), id)); c.Status != test.want || c.Status == Queued && c.Attempts != 0 {
			t.Fatalf("got %+v, want it %s", c, test.want)
		}
		s.Close()
		s = open(t, options)
		stop = work(t, s, passes)
		await(t, s, id, Done)
		stop()
		s.Close()
	}
}

func testListing(t *testing.T, options Options) {
	ctx, s := t.Context(), open(t, options)
	for _, r := range []Request{
		{Repo: "a"}, {Repo: "a", Ref: "100%"}, {Repo: "b", Watch: "prod"}, {Chart: &Chart{Name: "psmdb-db"}},
		{Repo: "b", Pull: &Pull{Number: 7, Title: "Grow The Disks"}},
	} {
		must(s.Create(ctx, r))
	}
	for filter, want := range map[Filter]int{
		{}: 5, {Repo: "a"}: 2, {Watch: "prod"}: 1, {Pull: 7}: 1, {Status: "done"}: 0, {Status: "queued", Repo: "b"}: 2,
		{Search: "%"}: 1, {Search: "the disks"}: 1, {Search: "PSMDB"}: 1, {Search: "\x00"}: 0, {Verdict: "pass"}: 0,
	} {
		seen := map[string]bool{}
		for filter.Limit = 2; ; {
			page, next, err := s.List(ctx, filter)
			if err != nil || len(page) > 2 {
				t.Fatal(page, err)
			}
			for _, c := range page {
				seen[c.ID] = true
			}
			if filter.After = next; next == "" {
				break
			}
		}
		if len(seen) != want {
			t.Errorf("%+v: got %d, want %d", filter, len(seen), want)
		}
	}
	if _, _, err := s.List(ctx, Filter{After: "x"}); !errors.Is(err, ErrCursor) {
		t.Errorf("a bad cursor: %v", err)
	}
}

func testExpiry(t *testing.T, options Options) {
	ctx, s := t.Context(), open(t, options)
	stop := work(t, s, passes)
	finished := func(repo string) Check { return await(t, s, must(s.Create(ctx, Request{Repo: repo})).ID, Done) }
	old, fresh, quiet := finished("old"), finished("fresh"), finished("quiet")
	stop()
	waiting := must(s.Create(ctx, Request{Repo: "waiting"}))
	must(s.db.Exec(`UPDATE checks SET created_at = 1, finished_at = 1 WHERE id IN ($1, $2)`, old.ID, waiting.ID))
	if err := errors.Join(s.Expire(ctx, quiet.ID, -time.Second), s.SetState(ctx, "gone", 1, -time.Second), s.SetState(ctx, "kept", 1, 0)); err != nil {
		t.Fatal(err)
	}
	for keep, want := range [][]Check{{old, fresh, waiting}, {fresh, waiting}} {
		s.options.Keep = time.Duration(keep) * 90 * 24 * time.Hour
		if err := s.expire(ctx, expireJob{}); err != nil {
			t.Fatal(err)
		}
		for _, c := range want {
			must(s.Get(ctx, c.ID))
		}
		if all, _, _ := s.List(ctx, Filter{}); len(all) != len(want) {
			t.Errorf("keeping for %s left %+v", s.options.Keep, all)
		}
	}
	left := must(column(s.db.Query(`SELECT id FROM reports UNION ALL SELECT name FROM states`)))
	if !slices.Equal(left, []string{fresh.ID, "kept"}) || !must(s.State(ctx, "kept", new(int))) {
		t.Errorf("left %v", left)
	}
}

func TestReplicasShareLocksUntilOneDies(t *testing.T) {
	t.Parallel()
	ctx, options := t.Context(), Options{URL: testenv.StartPostgres(t).URL}
	var a, b *Store
	var group sync.WaitGroup
	group.Go(func() { a = open(t, options) })
	group.Go(func() { b = open(t, options) })
	group.Wait()
	must(a.Lock(ctx, "l"))()
	must(b.Lock(ctx, "l"))
	if err := a.rescue(ctx); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*Store{a, b} {
		if _, err := s.Lock(ctx, "l"); !errors.Is(err, ErrLocked) {
			t.Errorf("a held lock: %v", err)
		}
	}
	must(a.db.Exec(`UPDATE replicas SET seen_at = 0 WHERE id = $1`, b.replica))
	if err := a.rescue(ctx); err != nil {
		t.Fatal(err)
	}
	must(a.Lock(ctx, "l"))
}

func TestAResultOutlastsACrashOfTheDatabase(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t)
	ctx, s := t.Context(), open(t, Options{URL: server.URL})
	crashed := make(chan struct{})
	work(t, s, func(ctx context.Context, c Check) Outcome { <-crashed; return passes(ctx, c) })
	c := await(t, s, must(s.Create(ctx, Request{Repo: "a"})).ID, Running)
	server.Crash(t)
	close(crashed)
	if _, err := s.Create(ctx, Request{Repo: "b"}); err == nil || s.Ping(ctx) == nil {
		t.Error("a database that is down took a check")
	}
	server.Start(t)
	await(t, s, c.ID, Done)
	testenv.Eventually(func() bool { c, _ = s.Create(ctx, Request{Repo: "b"}); return c.ID != "" })
	await(t, s, c.ID, Done)
}

func TestTheFirstSchemaIsUpgraded(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	const report = "{\n  \"schemaVersion\": 1,\n  \"verdict\": \"warn\",\n  \"repo\": \"pass\"\n}\n"
	first := must(openSQLite(dir))
	must(must(goose.NewProvider(first.dialect, first.db, must(fs.Sub(migrations, "migrations")))).UpTo(ctx, 1))
	must(first.db.Exec(`INSERT INTO checks (id, status, repo, ref, base, path, cluster, created_at, finished_at, report) VALUES
		('done', 'done', 'r', 'a', 'b', 'p', 'c', 1, 2, $1), ('queued', 'queued', 'r', '', '', '', '', 3, NULL, ''),
		('running', 'running', 'r', '', '', '', '', 4, NULL, '')`, report))
	if err := errors.Join(first.db.Close(), first.release()); err != nil {
		t.Fatal(err)
	}
	s := open(t, Options{Dir: dir})
	work(t, s, passes)
	if got := await(t, s, "done", Done); string(got.Report) != report || got.Verdict != "warn" || got.Request != (Request{Repo: "r", Ref: "a", Base: "b", Path: "p", Cluster: "c"}) {
		t.Errorf("got %+v", got)
	}
	await(t, s, "queued", Done)
	await(t, s, "running", Done)
}

func TestOpenRefuses(t *testing.T) {
	ctx, options := t.Context(), Options{Dir: t.TempDir()}
	s := open(t, options)
	if _, err := Open(ctx, options); err == nil || !strings.Contains(err.Error(), "another driftlens service") {
		t.Errorf("a folder in use: %v", err)
	}
	must(s.db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`))
	s.Close()
	if _, err := Open(ctx, options); err == nil || !strings.Contains(err.Error(), "a newer driftlens") {
		t.Errorf("a newer schema: %v", err)
	}
	for _, url := range []string{"postgres://u:hun#ter2@127.0.0.1:x/db", "postgres://u:hunter2@127.0.0.1:" + strconv.Itoa(testenv.FreePort(t)) + "/db"} {
		if _, err := Open(ctx, Options{URL: url}); err == nil || strings.Contains(err.Error(), "ter2") {
			t.Errorf("got %v", err)
		}
	}
}
