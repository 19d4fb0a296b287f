package app

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sub/sub/cmd/internal/report"
)

// metrics is what watch tells Prometheus. No label is a host, so a large fleet
// makes no large number of series.
type metrics struct {
	mu                     sync.Mutex // a scrape sees one round, not parts of two
	registry               *prometheus.Registry
	rounds                 *prometheus.CounterVec
	hosts, tests           *prometheus.GaugeVec
	duration, lastComplete prometheus.Gauge
}

func newMetrics() *metrics {
	gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts{Name: name, Help: help} }
	m := &metrics{
		registry:     prometheus.NewRegistry(),
		rounds:       prometheus.NewCounterVec(prometheus.CounterOpts{Name: "sub_rounds_total", Help: "Rounds, by result: ok, failed or error."}, []string{"result"}),
		hosts:        prometheus.NewGaugeVec(gauge("sub_hosts", "Hosts in the last complete round, by status."), []string{"status"}),
		tests:        prometheus.NewGaugeVec(gauge("sub_test_failures", "Failures of each test in the last complete round."), []string{"test"}),
		duration:     prometheus.NewGauge(gauge("sub_round_duration_seconds", "How long the last round took.")),
		lastComplete: prometheus.NewGauge(gauge("sub_last_complete_round_timestamp_seconds", "When a round last got as far as the hosts.")),
	}
	process := collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "sub"})
	m.registry.MustRegister(m.rounds, m.hosts, m.tests, m.duration, m.lastComplete, process)
	for _, result := range []string{"ok", "failed", "error"} {
		m.rounds.WithLabelValues(result)
	}
	return m
}

func (m *metrics) record(found round, err error, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.duration.Set(took.Seconds())
	if err != nil {
		m.rounds.WithLabelValues("error").Inc()
		return
	}
	m.lastComplete.SetToCurrentTime()
	for _, status := range report.Statuses() {
		m.hosts.WithLabelValues(string(status)).Set(0)
	}
	m.tests.Reset()
	result := "ok"
	for _, each := range found {
		for _, host := range each.hosts {
			m.hosts.WithLabelValues(string(host.Status)).Inc()
			if host.Status.Bad() {
				result = "failed"
			}
		}
		for _, test := range each.tests {
			if failures := m.tests.WithLabelValues(test.Test); !test.OK {
				failures.Inc()
				result = "failed"
			}
		}
	}
	m.rounds.WithLabelValues(result).Inc()
}

func (m *metrics) serve(ctx context.Context, address string) (bound string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", nil, err
	}
	scrape := promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
	routes := http.NewServeMux()
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		scrape.ServeHTTP(w, r)
	})
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // it ends only when it is closed
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}
