package forge

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/driftlens/driftlens/internal/forge/forgetest"
	"github.com/driftlens/driftlens/internal/testenv/faults"
	"github.com/driftlens/driftlens/report"
)

// The parts that single out a write, by its body.
const (
	creating = "No quorum at line 2"
	editing  = "No quorum at line 3"
)

// TestEveryFaultOnEveryCall spoils each call that leads from a command to a result and its replacement.
func TestEveryFaultOnEveryCall(t *testing.T) {
	t.Parallel()
	hub := []string{"/user", "/permission", "/pulls/", "/comments?", creating, editing, "/commits/", `"pending"`, `"failure"`}
	for name, test := range map[string]struct {
		kind   string
		server interface {
			forgetest.Server
			LiftRateLimits()
		}
		parts []string
	}{
		"github-token": {"github", forgetest.GitHub(t), append([]string{"/reviews?", "/files", "driftlens suggestions"}, hub...)},
		"github-app":   {"github", forgetest.GitHubApp(t), []string{"/installation ", "/access_tokens", "/app ", "/check-runs?", "in_progress", "completed", creating}},
		"gitlab": {"gitlab", forgetest.GitLab(t), []string{
			"/user", "/members/", "/merge_requests/", "/notes?", creating, editing, "/statuses?", `"pending"`, `"failed"`,
		}},
		// These routes of Gitea are GitHub's, so its client is tried on that fake. A real one is too slow for so many pull requests.
		"gitea": {"gitea", forgetest.GitHub(t), hub},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.server.LiftRateLimits()
			remote := test.server.NewProject(t, map[string]string{"values.yaml": goodValues})
			faults.Each(t, test.parts, func(t *testing.T, fault faults.Fault, part string, lasting bool) {
				o := newOutage(t, test.kind, test.server, remote, fault)
				o.proxy.Spoil(fault, part, lasting)
				o.run()
			})
		})
	}
}

// outage is a pull request whose forge is reached through a proxy with a fault.
type outage struct {
	bench
	server forgetest.Server
	config Config
	proxy  *faults.Proxy
	fault  faults.Fault
	// failures counts the calls that the fault has ended.
	failures int
	giveUp   atomic.Pointer[context.CancelFunc]
}

func newOutage(t *testing.T, kind string, s forgetest.Server, remote forgetest.Project, fault faults.Fault) *outage {
	a, branch := s.Account(), strings.ToLower(rand.Text())
	remote.Commit(t, branch, map[string]string{"values.yaml": badValues})
	o := &outage{bench: bench{t: t, remote: remote, pull: Pull{Number: remote.Open(t, branch)}}, server: s, fault: fault}
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(a.URL))(t))
	o.proxy = faults.NewProxy(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = strings.Replace(r.URL.Path, "/api/v1/", "/api/v3/", 1)
		forward.ServeHTTP(w, r)
	}))
	// A short time limit would also end sound calls on a busy machine. TestSlowServerTimesOut has the limit itself.
	o.proxy.Holding = func() { (*o.giveUp.Load())() }
	o.config = Config{Kind: kind, URL: o.proxy.URL, Token: a.Token, AppID: a.AppID, AppKey: a.AppKey}
	o.connect()
	return o
}

func (o *outage) connect() { o.Project = must(New(o.config))(o.t).Project(o.remote.Name(), 0) }

func (o *outage) run() {
	o.repeat(func(ctx context.Context) error {
		may, err := o.MayRun(ctx, Command{Author: "maintainer", AuthorID: 11})
		if may != (err == nil) {
			o.t.Errorf("MayRun = %t, %v", may, err)
		}
		return err
	})
	number := o.pull.Number
	o.repeat(func(ctx context.Context) (err error) {
		o.pull, err = o.Pull(ctx, number)
		return err
	})
	o.repeat(func(ctx context.Context) error { return o.Pending(ctx, o.pull, link) })
	o.wantState("pending")

	first := resultOf(fixed(2, replicasFix))
	o.repeat(func(ctx context.Context) error { return o.Publish(ctx, o.pull, first) })
	o.wantState("failure")
	created := o.only()
	if hub, ok := o.server.(*forgetest.FakeGitHub); ok && o.config.Kind == "github" {
		// A review that is refused for good is no error.
		if got := hub.Suggestions(number); len(got) > 1 || len(got) == 0 && o.fault != faults.Gone {
			o.t.Errorf("suggestions = %+v", got)
		}
		if got := hub.Annotations(o.pull.Head); o.config.AppID != 0 && len(got) != 1 {
			o.t.Errorf("annotations = %+v", got)
		}
	}

	o.repeat(func(ctx context.Context) error { return o.Publish(ctx, o.pull, resultOf(finding(report.Warning, 3))) })
	o.wantState("success")
	if edited := o.only(); edited.ID != created.ID || !strings.Contains(created.Body, creating) || !strings.Contains(edited.Body, editing) {
		o.t.Errorf("%+v became %+v", created, edited)
	}
	if !o.proxy.Mend() {
		o.t.Error("no request met the fault")
	}
}

// repeat makes a call until it succeeds. The fault is mended once it has ended two calls.
func (o *outage) repeat(call func(context.Context) error) {
	o.t.Helper()
	for {
		ctx, cancel := context.WithCancel(o.t.Context())
		o.giveUp.Store(&cancel)
		err := call(ctx)
		if cancel(); err == nil {
			return
		}
		says := map[faults.Fault]string{faults.Limited: "rate limit", faults.Gone: "410 Gone", faults.Broken: "500 Internal", faults.Dropped: "broke off"}
		if o.failures++; o.failures > 2 || Permanent(err) != (o.fault == faults.Gone) || !strings.Contains(err.Error(), says[o.fault]) {
			o.t.Fatalf("failure %d: %v", o.failures, err)
		}
		if o.failures == 2 {
			o.proxy.Mend()
		}
		switch limited, ok := errors.AsType[*RateLimited](err); {
		case ok != (o.fault == faults.Limited):
			o.t.Fatalf("the wait is lost or made up: %v", err)
		case ok && limited.Wait < time.Minute:
			time.Sleep(limited.Wait)
		case ok:
			o.connect() // In place of the wait.
		}
	}
}
