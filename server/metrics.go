package server

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	registry         *prometheus.Registry
	requests, checks *prometheus.CounterVec
	duration         prometheus.Histogram
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	m := &metrics{
		registry: registry,
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "driftlens_http_requests_total", Help: "HTTP requests, by route and status code.",
		}, []string{"route", "code"}),
		checks: with.NewCounterVec(prometheus.CounterOpts{
			Name: "driftlens_checks_total", Help: "Finished checks, by their verdict, or failed where nothing could run.",
		}, []string{"outcome"}),
		duration: with.NewHistogram(prometheus.HistogramOpts{
			Name: "driftlens_check_duration_seconds", Help: "How long checks ran.", Buckets: prometheus.ExponentialBuckets(0.1, 2, 13),
		}),
	}
	// A series that starts at zero lets rate() see its first event.
	for _, outcome := range []string{"pass", "warn", "fail", "error", "failed"} {
		m.checks.WithLabelValues(outcome)
	}
	return m
}
