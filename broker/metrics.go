package broker

import (
	"strings"

	"github.com/escrowmq/escrowmq/internal/metrics"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/state"
)

// count adds what an entry did to the metrics.
func (b *Broker) count(effects *state.Effects) {
	for _, change := range effects.Halves {
		if change.Committed {
			b.metrics.Commits.WithLabelValues(change.Topic).Inc()
		} else if change.Settled {
			b.metrics.Rollbacks.WithLabelValues(change.Topic).Inc()
		}
	}
	for _, millis := range effects.Fired {
		b.metrics.TimerLateness.Observe(float64(millis) / 1000)
	}
	for _, group := range effects.Buried {
		b.metrics.Burials.WithLabelValues(strings.ToValidUTF8(group, "?")).Inc()
	}
}

// watched is a node as a metrics.Source.
type watched struct{ *node }

func (n watched) HasMaster() bool { return roleOf(n.replica.Status()) != role{} }

func (n watched) Snapshot() (s metrics.Snapshot, err error) {
	if s.BrokerStatus, err = n.status(); err != nil {
		return s, err
	}
	s.Port, s.MemoryLimitBytes = n.port.Usage(), n.Config.Capacity.MemoryBytes
	s.Disk.LogBytes = n.state.LogBytes()
	if s.Disk.FreeBytes, s.Disk.TotalBytes, err = n.Disk.Space(n.Config.StoreDir); err != nil {
		return s, err
	}
	if b := n.broker.Load(); b != nil && b.isMaster {
		reader := b.readers.Get().(*reader)
		defer b.readers.Put(reader)
		overview, err := b.overview(reader, protocol.OverviewQuery{Ages: true})
		if err != nil { // Only the ages need the disk, and the other figures must still raise their alerts.
			overview, err = b.overview(reader, protocol.OverviewQuery{})
		}
		s.Overview, s.Connections, s.HeldPulls = &overview, b.sessions.Len(), b.sessions.Reads.Len()
		return s, err
	}
	return s, nil
}
