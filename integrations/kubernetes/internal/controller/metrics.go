package controller

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

// metrics has series only for the Fleets that this replica leads. No label is a host.
type metrics struct {
	hosts, conditions, failedTests, duration, lastRound *prometheus.GaugeVec
	rounds, steps                                       *prometheus.CounterVec
	observed                                            prometheus.Counter
}

func newMetrics() *metrics {
	register := promauto.With(ctrlmetrics.Registry)
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return register.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"fleet"}, labels...))
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"fleet"})
	}
	return &metrics{
		hosts:       gauge("sub_fleet_hosts", "Hosts, by status.", "status"),
		conditions:  gauge("sub_fleet_condition", "1 if the condition is True, else 0.", "type"),
		failedTests: gauge("sub_fleet_failed_tests", "Checks that failed in the last round."),
		duration:    gauge("sub_fleet_round_duration_seconds", "How long the last round took."),
		lastRound:   gauge("sub_fleet_last_round_timestamp_seconds", "When a round last ended."),
		rounds:      counter("sub_fleet_rounds_total", "Rounds that have ended."),
		steps:       counter("sub_fleet_steps_total", "Steps that have succeeded, counted for each host."),
		observed:    register.NewCounter(prometheus.CounterOpts{Name: "sub_observed_hosts_total", Help: "Hosts that this replica has observed, of any Fleet."}),
	}
}

func (m *metrics) show(fleet string, found api.Findings, conditions ...condition) {
	for _, each := range conditions {
		m.conditions.WithLabelValues(fleet, each.kind).Set(map[metav1.ConditionStatus]float64{metav1.ConditionTrue: 1}[each.status])
	}
	if found.Hosts == nil { // nothing is known
		m.hosts.DeletePartialMatch(prometheus.Labels{"fleet": fleet})
		m.failedTests.DeleteLabelValues(fleet)
		return
	}
	m.failedTests.WithLabelValues(fleet).Set(float64(found.FailedTests))
	for _, each := range found.Hosts.ByStatus() {
		m.hosts.WithLabelValues(fleet, string(each.Status)).Set(float64(*each.Hosts))
	}
}

func (m *metrics) roundEnded(fleet string, took time.Duration) {
	m.rounds.WithLabelValues(fleet).Inc()
	m.duration.WithLabelValues(fleet).Set(took.Seconds())
	m.lastRound.WithLabelValues(fleet).SetToCurrentTime()
}

func (m *metrics) forget(fleet string) {
	for _, series := range []*prometheus.MetricVec{
		m.hosts.MetricVec, m.conditions.MetricVec, m.failedTests.MetricVec, m.duration.MetricVec, m.lastRound.MetricVec, m.rounds.MetricVec, m.steps.MetricVec,
	} {
		series.DeletePartialMatch(prometheus.Labels{"fleet": fleet})
	}
}
