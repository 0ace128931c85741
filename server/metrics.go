package server

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/driftlens/driftlens/internal/check"
	"github.com/driftlens/driftlens/internal/store"
	"github.com/driftlens/driftlens/report"
	"github.com/driftlens/driftlens/server/internal/watch"
)

// metrics count what this replica has done. What the replicas share is read from the database by stateCollector.
type metrics struct {
	registry                   *prometheus.Registry
	requests, checks, findings *prometheus.CounterVec
	duration                   prometheus.Histogram
	stages                     *prometheus.HistogramVec
	builtIn                    map[string]bool
}

func newMetrics(db *store.Store, watcher *watch.Watcher) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newStateCollector(db, watcher))
	with := promauto.With(registry)
	m := &metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "driftlens_http_requests_total", Help: "HTTP requests, by route and status code.",
		}, []string{"route", "code"}),
		checks: with.NewCounterVec(prometheus.CounterOpts{
			Name: "driftlens_checks_total", Help: "Finished checks, by their verdict, or failed where nothing could run.",
		}, []string{"outcome"}),
		findings: with.NewCounterVec(prometheus.CounterOpts{
			Name: "driftlens_findings_total", Help: "Findings that counted towards the verdict of a check, by rule and severity.",
		}, []string{"rule", "severity"}),
		duration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "driftlens_check_duration_seconds", Help: "How long checks ran.", Buckets: prometheus.ExponentialBuckets(0.1, 2, 13),
		}),
		stages: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "driftlens_stage_duration_seconds", Help: "How long the stages of checks ran.", Buckets: prometheus.ExponentialBuckets(0.01, 3, 11),
		}, []string{"stage"}),
		builtIn: map[string]bool{},
	}
	// A series that starts at zero lets rate() see its first event.
	for _, outcome := range []string{"pass", "warn", "fail", "error", "failed"} {
		m.checks.WithLabelValues(outcome)
	}
	for _, rule := range check.Rules() {
		m.builtIn[rule.ID] = true
	}
	return m
}

// finished counts a check. Its result is nil where it failed.
func (m *metrics) finished(result *report.Report, took time.Duration) {
	m.duration.Observe(took.Seconds())
	if result == nil {
		m.checks.WithLabelValues(string(store.Failed)).Inc()
		return
	}
	m.checks.WithLabelValues(string(result.Verdict)).Inc()
	for _, app := range result.Apps {
		for _, f := range app.Findings {
			if f.Introduced {
				m.findings.WithLabelValues(m.ruleLabel(f.Rule), string(f.Severity)).Inc()
			}
		}
	}
}

// ruleLabel gives all of the teams' own rules one label, since any repository can make up ids.
func (m *metrics) ruleLabel(id string) string {
	switch {
	case m.builtIn[id]:
		return id
	case strings.HasPrefix(id, "custom/"):
		return "custom"
	}
	return "other"
}

func (m *metrics) stage(name string, took time.Duration) {
	m.stages.WithLabelValues(name).Observe(took.Seconds())
}
