package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/server/internal/watch"
)

// stateCollector reads the queue and the watches at each scrape, so that every replica gives the same answer and the
// series of an app go when it does.
type stateCollector struct {
	store   *store.Store
	watcher *watch.Watcher

	up, depth, age             *prometheus.Desc
	checked, failed            *prometheus.Desc
	findings, drift, appFailed *prometheus.Desc
}

func newStateCollector(db *store.Store, watcher *watch.Watcher) *stateCollector {
	desc := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("driftlens_"+name, help, labels, nil)
	}
	return &stateCollector{
		store: db, watcher: watcher,
		up:        desc("database_up", "1 if this scrape could read the database."),
		depth:     desc("queue_checks", "Unfinished checks, by status.", "status"),
		age:       desc("queue_oldest_age_seconds", "How long the oldest queued check has waited."),
		checked:   desc("watch_last_check_timestamp_seconds", "When the watch was last checked, or 0 for never.", "watch"),
		failed:    desc("watch_failed", "1 if the last check of the watch could not run.", "watch"),
		findings:  desc("app_findings", "Findings of a watched app, by severity.", "watch", "app", "severity"),
		drift:     desc("app_out_of_sync_resources", "Objects of a watched app that differ from live state.", "watch", "app"),
		appFailed: desc("app_failed", "1 if the watched app could not be checked.", "watch", "app"),
	}
}

func (s *stateCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{s.up, s.depth, s.age, s.checked, s.failed, s.findings, s.drift, s.appFailed} {
		out <- desc
	}
}

// Collect leaves out what it cannot read: a zero would say that all is well.
func (s *stateCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	out := gauges(metrics)
	queued, running, oldest, queueErr := s.store.Counts(ctx)
	if queueErr == nil {
		out.set(s.depth, float64(queued), string(store.Queued))
		out.set(s.depth, float64(running), string(store.Running))
		age := 0.0
		if queued > 0 {
			age = max(time.Since(oldest).Seconds(), 0)
		}
		out.set(s.age, age)
	}
	states, watchErr := s.watcher.States(ctx)
	if watchErr == nil {
		for _, state := range states {
			s.collectWatch(out, state)
		}
	}
	out.flag(s.up, queueErr == nil && watchErr == nil)
}

func (s *stateCollector) collectWatch(out gauges, state watch.State) {
	out.set(s.checked, float64(max(state.Checked.Unix(), 0)), state.Name)
	out.flag(s.failed, state.Error != "", state.Name)
	// Applications in two namespaces can share a name, and a series must not repeat.
	apps := map[string]watch.App{}
	for _, a := range state.Apps {
		sum := apps[a.Name]
		apps[a.Name] = watch.App{
			Errored: sum.Errored || a.Errored, Errors: sum.Errors + a.Errors, Warnings: sum.Warnings + a.Warnings, OutOfSync: sum.OutOfSync + a.OutOfSync,
		}
	}
	for name, a := range apps {
		out.set(s.findings, float64(a.Errors), state.Name, name, "error")
		out.set(s.findings, float64(a.Warnings), state.Name, name, "warning")
		out.set(s.drift, float64(a.OutOfSync), state.Name, name)
		out.flag(s.appFailed, a.Errored, state.Name, name)
	}
}

type gauges chan<- prometheus.Metric

func (g gauges) set(desc *prometheus.Desc, value float64, labels ...string) {
	metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	g <- metric
}

func (g gauges) flag(desc *prometheus.Desc, on bool, labels ...string) {
	value := 0.0
	if on {
		value = 1
	}
	g.set(desc, value, labels...)
}
