package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/internal/testenv"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

func drift(severity report.Severity, message string) report.App {
	return report.App{Name: "db", Findings: []report.Finding{{Rule: "live/drift", Severity: severity, Message: message, Field: "spec.size"}}}
}

func TestWhatIsNews(t *testing.T) {
	var r record
	for i, step := range []struct {
		apps              []report.App
		skipped           []string
		failure           string
		appeared, cleared string
	}{
		{apps: []report.App{drift(report.Info, "")}},
		{apps: []report.App{drift(report.Warning, "3 for 5")}, appeared: "live/drift"},
		{apps: []report.App{drift(report.Warning, "3 for 7")}},
		{apps: []report.App{drift(report.Error, "")}, appeared: "live/drift"},
		{failure: "no route", appeared: notChecked},
		{failure: "timed out"},
		{apps: []report.App{{Name: "db", Error: "bad chart"}}, appeared: notChecked, cleared: notChecked},
		{apps: []report.App{{Name: "db", NotChecked: []string{"live state that could not be read: Pod"}}}, cleared: notChecked},
		{apps: []report.App{drift(report.Error, "")}},
		{apps: []report.App{{Name: "db"}}, cleared: "live/drift"},
		{apps: []report.App{drift(report.Warning, "")}, appeared: "live/drift"},
		{cleared: "live/drift"},
		// Its parent does not render, and then another app of its name.
		{apps: []report.App{drift(report.Warning, "")}, appeared: "live/drift"},
		{apps: []report.App{{Name: "root", Error: "bad chart"}}, appeared: notChecked},
		{apps: []report.App{{Name: "root", Error: "bad chart"}}},
		{apps: []report.App{{Name: "root"}, {Name: "db", Error: "bad chart"}, {Name: "db"}}, appeared: notChecked, cleared: notChecked},
		{skipped: []string{"ApplicationSet dbs: no access"}},
		// It is deleted beside an app that was broken before.
		{apps: []report.App{drift(report.Warning, ""), {Name: "other", Error: "bad chart"}}, appeared: notChecked, cleared: notChecked},
		{apps: []report.App{{Name: "other", Error: "bad chart"}}, cleared: "live/drift"},
	} {
		c, result := store.Check{Status: store.Done}, &report.Report{Apps: step.apps, NotChecked: step.skipped}
		if step.failure != "" {
			c.Status, c.Error, result = store.Failed, step.failure, nil
		}
		next := r.next(c, result, report.Warning)
		rules := func(list []finding) (out string) {
			for _, f := range list {
				out += f.Rule
			}
			return out
		}
		if appeared, cleared := next.since(r); rules(appeared) != step.appeared || rules(cleared) != step.cleared {
			t.Errorf("step %d: %+v appeared and %+v cleared", i, appeared, cleared)
		}
		r = next
	}
}

func TestTwoReplicasTellOnce(t *testing.T) {
	var mu sync.Mutex
	got := map[string][]string{}
	var refused, broken atomic.Bool
	hooks := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !refused.Swap(true) {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		got[r.URL.Path] = append(got[r.URL.Path], string(body))
	}))
	defer hooks.Close()
	t.Setenv("SLACK", hooks.URL+"/slack")
	t.Setenv("GENERIC", hooks.URL+"/generic")
	broken.Store(true)

	var runs atomic.Int32
	var watcher *Watcher
	database := testenv.StartPostgres(t).URL
	for range 2 {
		log := slog.New(slog.NewTextHandler(t.Output(), nil))
		s, err := store.Open(t.Context(), store.Options{URL: database, Log: log})
		if err != nil {
			t.Fatal(err)
		}
		w, err := New(Options{
			Store: s, Log: log, File: &configfile.File{}, PublicURL: "https://driftlens.example.com", Admit: func(store.Request) error { return nil },
			Watches: []Config{{Name: "prod", Repo: "r", Every: time.Second, Notify: []NotifyConfig{{Kind: "slack", URLEnv: "SLACK"}, {Kind: "generic", URLEnv: "GENERIC"}}}},
		})
		if watcher = w; err != nil {
			t.Fatal(err)
		}
		s.HandleChecks(func(context.Context, store.Check) store.Outcome {
			a := report.App{Name: "db"}
			if broken.Load() {
				a = drift(report.Error, "` <!channel>\n<https://example.com|x>")
			}
			runs.Add(1)
			text, _ := json.Marshal(report.Report{SchemaVersion: 1, Verdict: report.Fail, Apps: []report.App{a}})
			return store.Outcome{Report: text}
		})
		var group sync.WaitGroup
		group.Go(func() { w.Run(t.Context()) })
		group.Go(func() { _ = s.Work(t.Context()) })
		t.Cleanup(func() { group.Wait(); s.Close() })
	}
	settle := func(messages int) {
		t.Helper()
		told := func() bool {
			mu.Lock()
			defer mu.Unlock()
			return len(got["/slack"]) >= messages && len(got["/generic"]) >= messages
		}
		testenv.Eventually(told)
		more := runs.Load() + 3
		testenv.Eventually(func() bool { return runs.Load() >= more })
		mu.Lock()
		defer mu.Unlock()
		if len(got["/slack"]) != messages || len(got["/generic"]) != messages {
			t.Fatalf("want %d for each hook, got %q", messages, got)
		}
	}
	settle(1)
	if states, err := watcher.States(t.Context()); err != nil || fmt.Sprint(states[0].Apps) != "[{db false 1 0 0}]" {
		t.Errorf("got %+v, %v", states, err)
	}
	broken.Store(false)
	settle(2)

	var slack struct{ Text string }
	var cleared news
	_, _ = json.Unmarshal([]byte(got["/slack"][0]), &slack), json.Unmarshal([]byte(got["/generic"][1]), &cleared)
	if !strings.HasSuffix(slack.Text, "*New error*: `db [live/drift] ' &lt;!channel&gt; &lt;https://example.com|x&gt;`") {
		t.Errorf("Slack got %q", slack.Text)
	}
	if len(cleared.Appeared) != 0 || len(cleared.Cleared) != 1 || cleared.URL != "https://driftlens.example.com/checks/"+cleared.Check {
		t.Errorf("got %+v", cleared)
	}
}

func TestAFailedDeliveryHidesTheURL(t *testing.T) {
	err := hook{url: fmt.Sprintf("http://127.0.0.1:%d/hunter2", testenv.FreePort(t))}.post(t.Context(), news{Watch: "prod"})
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v", err)
	}
}
