// Package metrics serves a broker's figures to Prometheus, under RocketMQ 5's names where that has one.
//
// Events are counted as they happen. All else is read from the broker's state at each scrape, so it costs
// nothing between them. docs/monitoring.md lists both kinds.
package metrics

import (
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// scrapeTimeout ends a scrape that waits for a stalled disk.
const scrapeTimeout = 8 * time.Second

// Source is a running broker.
type Source interface {
	// HasMaster reports whether it can take writes, itself or by forwarding them. It never waits.
	HasMaster() bool
	Snapshot() (Snapshot, error)
}

// Snapshot is a broker's state at a scrape.
type Snapshot struct {
	protocol.BrokerStatus
	Disk             protocol.Disk      // of which a slave knows only the volume's and the log's size
	Overview         *protocol.Overview // nil unless it is the master
	Connections      int
	HeldPulls        int64
	Port             remoting.Usage
	MemoryLimitBytes int64
}

// Broker is one broker's metrics. It is safe for concurrent use.
type Broker struct {
	Checks, CheckAnswers, ContraryDecisions prometheus.Counter
	Commits, Rollbacks                      *prometheus.CounterVec // by topic
	Burials                                 *prometheus.CounterVec // by consumer group
	Refusals                                *prometheus.CounterVec // by limit
	SyncSeconds, TimerLateness              prometheus.Histogram

	registry *prometheus.Registry
	source   atomic.Pointer[Source]
}

// New returns the metrics of a broker that is not running yet.
func New(cluster, brokerName string, brokerID int64) *Broker {
	b := &Broker{registry: prometheus.NewRegistry()}
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile(`^/gc/heap/live:bytes$`)})
	b.registry.MustRegister(collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	labelled := prometheus.WrapRegistererWith(prometheus.Labels{
		"cluster": cluster, "node_type": "broker", "node_id": brokerName, "broker_id": strconv.FormatInt(brokerID, 10),
	}, b.registry)
	labelled.MustRegister(scraper{b})

	add := promauto.With(labelled)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help string, least float64) prometheus.Histogram {
		return add.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 2, 16)})
	}
	b.Commits = counter("rocketmq_commit_messages_total", "Half messages committed.", "topic")
	b.Rollbacks = counter("rocketmq_rollback_messages_total", "Half messages rolled back for good.", "topic")
	b.Burials = counter("rocketmq_send_to_dlq_messages_total", "Messages that became dead letters.", "consumer_group")
	b.Checks = counter("escrowmq_checks_total", "Check-backs sent to producers.").WithLabelValues()
	b.CheckAnswers = counter("escrowmq_check_answers_total", "Answers to check-backs, whatever they said.").WithLabelValues()
	b.ContraryDecisions = counter("escrowmq_contrary_decisions_total", "Decisions that contradicted a final one.").WithLabelValues()
	b.Refusals = counter("escrowmq_limit_refusals_total", "Requests refused for going past a limit.", "limit")
	b.SyncSeconds = seconds("escrowmq_sync_seconds", "How long each sync of the CommitLog took.", 0.0001)
	b.TimerLateness = seconds("escrowmq_timer_lateness_seconds", "How long after it was due each delayed message was released.", 0.001)
	return b
}

// Watch says where to find the broker's state, or with nil that it is not serving.
func (b *Broker) Watch(source Source) { b.source.Store(&source) }

func (b *Broker) watched() Source {
	if source := b.source.Load(); source != nil {
		return *source
	}
	return nil
}

// Handle adds /metrics, /healthz and /readyz.
func (b *Broker) Handle(mux *http.ServeMux) {
	mux.Handle("GET /metrics", promhttp.HandlerFor(b.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, Timeout: scrapeTimeout, MaxRequestsInFlight: 8}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch source := b.watched(); {
		case source == nil:
			http.Error(w, "the broker is starting, copying its group's log or stopping", http.StatusServiceUnavailable)
		case !source.HasMaster():
			http.Error(w, "the broker's group has no master", http.StatusServiceUnavailable)
		default:
			_, _ = w.Write([]byte("ready\n"))
		}
	})
}
