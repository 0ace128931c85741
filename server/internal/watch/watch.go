// Package watch checks configured repositories on a schedule, and tells webhooks of findings that appear or clear.
package watch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/server/internal/configfile"
)

// Config is one entry of the configuration's watches.
type Config struct {
	Name        string          `yaml:"name"`
	Repo        string          `yaml:"repo"`
	Ref         string          `yaml:"ref"`
	Path        string          `yaml:"path"`
	Cluster     string          `yaml:"cluster"`
	Every       time.Duration   `yaml:"every"`
	MinSeverity report.Severity `yaml:"minSeverity"`
	Notify      []NotifyConfig  `yaml:"notify"`
}

func (c Config) request() store.Request {
	return store.Request{Repo: c.Repo, Ref: c.Ref, Path: c.Path, Cluster: c.Cluster, Watch: c.Name}
}

// Options configure a Watcher.
type Options struct {
	Watches   []Config
	File      *configfile.File
	PublicURL string
	Store     *store.Store
	Log       *slog.Logger
	// Admit says why a request may not run.
	Admit func(store.Request) error
}

// Watcher runs the watches. Any number of replicas can share them.
type Watcher struct {
	Options
	watches []*watch
}

type watch struct {
	Config
	hooks []hook
}

// quietTime is how long a superseded check that brought no news is kept. There is one every few minutes.
const quietTime = 24 * time.Hour

// New checks the configuration and registers the job handlers.
func New(options Options) (*Watcher, error) {
	w := &Watcher{Options: options}
	for i, c := range options.Watches {
		if err := w.add(c); err != nil {
			return nil, options.File.At("watches", i, err)
		}
	}
	store.Handle(w.Store, w.checked)
	store.Handle(w.Store, w.deliver)
	return w, nil
}

func (w *Watcher) add(c Config) error {
	c.Every, c.MinSeverity = cmp.Or(c.Every, 10*time.Minute), cmp.Or(c.MinSeverity, report.Warning)
	switch {
	case c.Name == "":
		return errors.New("name is needed")
	case w.named(c.Name) != nil:
		return fmt.Errorf("two watches are named %q", c.Name)
	case c.Every < time.Second:
		return errors.New("every must be at least 1s")
	case !slices.Contains([]report.Severity{report.Error, report.Warning, report.Info}, c.MinSeverity):
		return errors.New("minSeverity is error, warning or info")
	}
	if err := w.Admit(c.request()); err != nil {
		return err
	}
	added := &watch{Config: c}
	for _, entry := range c.Notify {
		h, err := newHook(entry, w.File)
		if err != nil {
			return fmt.Errorf("notify: %w", err)
		}
		added.hooks = append(added.hooks, h)
	}
	w.watches = append(w.watches, added)
	return nil
}

func (w *Watcher) named(name string) *watch {
	if i := slices.IndexFunc(w.watches, func(one *watch) bool { return one.Name == name }); i >= 0 {
		return w.watches[i]
	}
	return nil
}

// Run starts each watch's checks when they are due, until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	tick := 5 * time.Second
	for _, one := range w.watches {
		tick = min(tick, one.Every/4)
	}
	for {
		for _, one := range w.watches {
			if err := w.startIfDue(ctx, one); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrLocked) {
				w.Log.Warn("cannot start a watch's check", "watch", one.Name, "error", err)
			}
		}
		select {
		case <-time.After(tick):
		case <-ctx.Done():
			return
		}
	}
}

// schedule is a watch's last start.
type schedule struct {
	Started time.Time `json:"started"`
	Check   string    `json:"check"`
}

func (w *Watcher) due(ctx context.Context, one *watch) (bool, error) {
	var last schedule
	if _, err := w.Store.State(ctx, "watch-schedule/"+one.Name, &last); err != nil || time.Since(last.Started) < one.Every {
		return false, err
	}
	c, err := w.Store.Peek(ctx, last.Check)
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	return c.Status.Finished(), err
}

func (w *Watcher) startIfDue(ctx context.Context, one *watch) error {
	if due, err := w.due(ctx, one); !due {
		return err
	}
	unlock, err := w.Store.Lock(ctx, "watch/"+one.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if due, err := w.due(ctx, one); !due {
		return err // Another replica was quicker.
	}
	c, err := w.Store.Create(ctx, one.request())
	if err != nil {
		return err
	}
	return w.Store.SetState(ctx, "watch-schedule/"+one.Name, schedule{time.Now(), c.ID}, 0)
}

// checked stores what a check has found, and queues the news in the same transaction, so that it is told once.
func (w *Watcher) checked(ctx context.Context, job store.WatchChecked) error {
	c, err := w.Store.Get(ctx, job.ID)
	one := w.named(c.Watch)
	if errors.Is(err, store.ErrNotFound) || err == nil && one == nil {
		return nil
	} else if err != nil {
		return err
	}
	var result *report.Report
	if c.Status == store.Done {
		if result, err = report.Read(bytes.NewReader(c.Report)); err != nil {
			return store.Never(err)
		}
	}
	unlock, err := w.Store.Lock(ctx, "watch/"+one.Name)
	if errors.Is(err, store.ErrLocked) {
		return store.Later(time.Second)
	} else if err != nil {
		return err
	}
	defer unlock()
	before, err := w.record(ctx, one)
	if err != nil || !c.Created.After(before.Asked) {
		return err
	}
	after := before.next(c, result, one.MinSeverity)
	var jobs []store.Job
	if news := w.news(one, c, before, after); len(news.Appeared)+len(news.Cleared) > 0 {
		after.News = true
		for _, h := range one.hooks {
			jobs = append(jobs, delivery{h.id, news})
		}
	}
	if !before.News {
		if err := w.Store.Expire(ctx, before.CheckID, quietTime); err != nil {
			return err
		}
	}
	return w.Store.SetState(ctx, "watch/"+one.Name, after, 0, jobs...)
}

func (w *Watcher) record(ctx context.Context, one *watch) (r record, err error) {
	_, err = w.Store.State(ctx, "watch/"+one.Name, &r)
	r.Name, r.Repo, r.Cluster = one.Name, one.Repo, one.Cluster
	return r, err
}

// States returns what each watch last found. Checked is zero for one whose first check is not finished.
func (w *Watcher) States(ctx context.Context) ([]State, error) {
	states := []State{}
	for _, one := range w.watches {
		r, err := w.record(ctx, one)
		if err != nil {
			return nil, err
		}
		states = append(states, r.State)
	}
	return states, nil
}
