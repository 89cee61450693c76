package broker

import (
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// historySamples is a quarter of an hour's worth.
const historySamples = int(15 * time.Minute / protocol.SampleInterval)

// history is what the console's charts show. It lasts for one term as master.
type history struct {
	mu      sync.Mutex
	samples []protocol.Sample

	// Only the loop uses these: what had been counted when it last looked.
	at           time.Time
	sent, served int64
}

func (h *history) all() []protocol.Sample {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.samples)
}

// sample adds to the history, and in passing notes which groups have not moved.
func (b *Broker) sample() {
	h, sample := &b.history, protocol.Sample{Time: b.now().UnixMilli()}
	b.stills.turn()
	for _, group := range b.state.Groups() {
		topics, _ := b.progress(group, survey{}) // It reads nothing, and so cannot fail.
		for _, p := range topics {
			sample.Lag += p.Lag
		}
	}
	var sent, served int64
	for key, f := range b.rates.flows() {
		if key.group == "" {
			sent += f.messages
		} else {
			served += f.messages
		}
	}
	seconds := time.Since(h.at).Seconds()
	sample.SentPerSecond, sample.ServedPerSecond = float64(max(0, sent-h.sent))/seconds, float64(max(0, served-h.served))/seconds
	h.at, h.sent, h.served = time.Now(), sent, served

	h.mu.Lock()
	defer h.mu.Unlock()
	h.samples = append(h.samples[max(0, len(h.samples)+1-historySamples):], sample)
}
