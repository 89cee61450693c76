package metrics

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// family is a metric that is read at each scrape.
type family struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func newFamily(name, help string, labels ...string) family {
	f := family{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
	if strings.HasSuffix(name, "_total") {
		f.kind = prometheus.CounterValue
	}
	return f
}

var (
	ready         = newFamily("escrowmq_ready", "1 if this broker takes writes, itself or by forwarding them.")
	isMaster      = newFamily("escrowmq_master", "1 if this broker is its group's master.")
	logEnd        = newFamily("escrowmq_log_end_bytes", "The position up to which this broker has the log.")
	diskFree      = newFamily("escrowmq_disk_free_bytes", "Free space on the store's volume.")
	diskSize      = newFamily("escrowmq_disk_size_bytes", "The size of the store's volume.")
	storageSize   = newFamily("rocketmq_storage_size_bytes", "The size of the log that is kept.")
	memoryLimit   = newFamily("escrowmq_memory_limit_bytes", "The memory that this broker keeps within.")
	sockets       = newFamily("escrowmq_port_connections", "Connections to this broker's port for clients.")
	socketLimit   = newFamily("escrowmq_port_connections_limit", "How many there may be.")
	turnedAway    = newFamily("escrowmq_port_refused_total", "Connections that were past that limit.")
	buffered      = newFamily("escrowmq_port_buffer_bytes", "The memory that they hold for requests and replies.")
	bufferLimit   = newFamily("escrowmq_port_buffer_limit_bytes", "How much they share.")
	evicted       = newFamily("escrowmq_port_evicted_total", "Connections closed for sitting on memory that others waited for.")
	heldPulls     = newFamily("escrowmq_held_pulls", "Pulls, pops and lookups that are not answered yet.")
	diskReserve   = newFamily("escrowmq_disk_reserve_bytes", "The free space at which sends are refused.")
	reserveTime   = newFamily("rocketmq_storage_message_reserve_time_milliseconds", "The age of the oldest message in a queue.")
	holders       = newFamily("escrowmq_retention_holders", "Pairs of a group and a topic whose unread messages keep segments that are due.")
	replicaUp     = newFamily("escrowmq_replica_up", "1 if the master is in touch with a slave.", "replica")
	replicaLag    = newFamily("escrowmq_replica_lag_entries", "Entries of the log that a slave lacks.", "replica")
	connections   = newFamily("escrowmq_connections", "Clients' connections, forwarded ones included.")
	topicCount    = newFamily("rocketmq_topic_number", "Topics.")
	groupCount    = newFamily("rocketmq_consumer_group_number", "Consumer groups.")
	timers        = newFamily("rocketmq_timing_messages", "Delayed messages and retries that are pending.")
	timerDelay    = newFamily("rocketmq_timer_dequeue_latency_milliseconds", "How far overdue the first pending timer is.")
	messagesIn    = newFamily("rocketmq_messages_in_total", "Messages stored.", "topic")
	bytesIn       = newFamily("rocketmq_throughput_in_total", "Bytes of messages stored.", "topic")
	halves        = newFamily("rocketmq_half_messages", "Half messages that are not decided.", "topic")
	messagesOut   = newFamily("rocketmq_messages_out_total", "Messages given to consumers.", "consumer_group", "topic")
	bytesOut      = newFamily("rocketmq_throughput_out_total", "Bytes of messages given to consumers.", "consumer_group", "topic")
	lag           = newFamily("rocketmq_consumer_lag_messages", "Messages that a group has yet to consume.", "consumer_group", "topic")
	lagAge        = newFamily("rocketmq_consumer_lag_latency_milliseconds", "The age of the oldest of those.", "consumer_group", "topic")
	stillFor      = newFamily("escrowmq_consumer_still_seconds", "How long a group has not moved in a queue where it lags.", "consumer_group", "topic")
	members       = newFamily("rocketmq_consumer_connections", "A group's connections.", "consumer_group")
	deadLetters   = newFamily("escrowmq_dead_letters", "Dead letters that wait for an operator.", "consumer_group")
	discarded     = newFamily("escrowmq_discarded_unread_total", "Messages that retention took from a group unread.", "consumer_group")
	flags         = newFamily("escrowmq_consumer_flag", "1 for each kind of thing that is amiss with a group.", "consumer_group", "kind")
	openHalves    = newFamily("escrowmq_transactions_open", "Half messages that are not decided.", "producer_group")
	parkedHalves  = newFamily("escrowmq_transactions_parked", "Those that checks have failed to settle.", "producer_group")
	lateCommits   = newFamily("escrowmq_transactions_late_commits", "Commits after a final rollback that wait for an operator.", "producer_group")
	oldestHalf    = newFamily("escrowmq_transaction_oldest_seconds", "The age of the oldest half message that is not decided.", "producer_group")
	producerCount = newFamily("rocketmq_producer_connections", "The connections of a group that has half messages open.", "producer_group")
)

// scraper is a prometheus.Collector that describes nothing beforehand, since what it has depends on the broker's role.
type scraper struct{ *Broker }

func (scraper) Describe(chan<- *prometheus.Desc) {}

func (s scraper) Collect(to chan<- prometheus.Metric) {
	out, source := sink(to), s.watched()
	if out.flag(ready, source != nil && source.HasMaster()); source == nil {
		return
	}
	snapshot, err := source.Snapshot()
	if err != nil {
		to <- prometheus.NewInvalidMetric(ready.desc, err)
		return
	}
	out.flag(isMaster, snapshot.Overview != nil)
	out.put(logEnd, snapshot.LogEnd)
	out.put(diskFree, snapshot.Disk.FreeBytes)
	out.put(diskSize, snapshot.Disk.TotalBytes)
	out.put(storageSize, snapshot.Disk.LogBytes)
	out.put(memoryLimit, snapshot.MemoryLimitBytes)
	out.put(sockets, snapshot.Port.Open)
	out.put(socketLimit, int64(snapshot.Port.Connections))
	out.put(turnedAway, snapshot.Port.Refused)
	out.put(buffered, snapshot.Port.Buffered)
	out.put(bufferLimit, snapshot.Port.BufferBytes)
	out.put(evicted, snapshot.Port.Evicted)
	if snapshot.Overview == nil {
		return
	}
	out.put(heldPulls, snapshot.HeldPulls)
	out.put(connections, int64(snapshot.Connections))
	for _, m := range snapshot.Members {
		if id := strconv.FormatInt(m.BrokerID, 10); m.BrokerID != snapshot.BrokerID {
			out.flag(replicaUp, m.Alive, id)
			out.put(replicaLag, int64(m.Behind), id)
		}
	}
	out.overview(snapshot.Overview)
}

type sink chan<- prometheus.Metric

func (s sink) put(f family, value int64, labels ...string) {
	// Only a producer group's name can be refused, for not being UTF-8. The rest must still be served.
	if metric, err := prometheus.NewConstMetric(f.desc, f.kind, float64(value), labels...); err == nil {
		s <- metric
	}
}

func (s sink) flag(f family, is bool, labels ...string) {
	s.put(f, map[bool]int64{true: 1}[is], labels...)
}

func (s sink) overview(o *protocol.Overview) {
	age := func(time int64) int64 { return max(0, o.Time-cmp.Or(time, o.Time)) }
	s.put(diskReserve, o.Disk.ReserveBytes)
	s.put(reserveTime, age(o.Disk.OldestAt))
	s.put(holders, int64(len(o.Disk.Holders)))
	s.put(topicCount, int64(len(o.Topics)))
	s.put(groupCount, int64(len(o.Groups)))
	s.put(timers, int64(o.Timers))
	s.put(timerDelay, age(o.NextDue))
	for _, t := range o.Topics {
		s.put(messagesIn, t.Sent.Messages, t.Name)
		s.put(bytesIn, t.Sent.Bytes, t.Name)
		s.put(halves, int64(t.OpenHalves), t.Name)
	}
	for _, g := range o.Groups {
		s.put(members, int64(len(g.Members)), g.Group)
		s.put(deadLetters, int64(g.DeadLetters), g.Group)
		s.put(discarded, g.DiscardedUnread, g.Group)
		for _, kind := range g.FlagKinds() {
			s.put(flags, 1, g.Group, string(kind))
		}
		for _, p := range g.Topics {
			s.put(messagesOut, p.Served.Messages, g.Group, p.Topic)
			s.put(bytesOut, p.Served.Bytes, g.Group, p.Topic)
			s.put(lag, p.Lag, g.Group, p.Topic)
			s.put(lagAge, age(p.OldestUnreadAt), g.Group, p.Topic)
			s.put(stillFor, age(p.StillSince)/1000, g.Group, p.Topic)
		}
	}
	for _, p := range o.Producers {
		s.put(openHalves, int64(p.Open), p.Group)
		s.put(parkedHalves, int64(p.Parked), p.Group)
		s.put(lateCommits, int64(p.Late), p.Group)
		s.put(oldestHalf, age(p.OldestAt)/1000, p.Group)
		s.put(producerCount, int64(p.Connected), p.Group)
	}
}
