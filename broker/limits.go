package broker

import (
	"bytes"
	"strings"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
)

// The limits on what clients can make a broker keep. docs/limits.md lists them, with those on single requests.

// The names by which refusals and metrics know them.
const (
	halfLimit       = "maxOpenHalves"
	timerLimit      = "maxPendingTimers"
	memoryLimit     = "memoryLimitBytes"
	topicLimit      = "maxTopics"
	groupLimit      = "maxGroups"
	pullLimit       = "maxHeldPulls"
	membershipLimit = "groups per connection"
	leaseLimit      = "leases per connection"
)

// showRefusals has each count served from the start, so that its first rise can be seen.
func (n *node) showRefusals() {
	for _, limit := range []string{halfLimit, timerLimit, memoryLimit, topicLimit, groupLimit, pullLimit, membershipLimit, leaseLimit} {
		n.Metrics.Refusals.WithLabelValues(limit)
	}
}

// What a held message is taken to need of the heap, with its part of the tables' spare room and of a snapshot.
const halfBytes, timerBytes = 600, 50

// crowding says which held messages are refused. Only new ones ever are: decisions and firings make room.
type crowding struct {
	halves, timers, memory atomic.Bool
}

// countHeld follows each entry. What is on its way to the log meanwhile may go past a limit.
func (b *Broker) countHeld() {
	counts, limits := b.state.Counts(), &b.config.Limits
	set(&b.crowding.halves, counts.OpenHalves >= limits.OpenHalves)
	set(&b.crowding.timers, counts.Timers >= limits.Timers)
	set(&b.crowding.memory, int64(counts.OpenHalves)*halfBytes+int64(counts.Timers)*timerBytes >= b.config.Capacity.HeapBytes()/2)
}

// set leaves a flag that every send reads alone, unless it changes.
func set(flag *atomic.Bool, to bool) {
	if flag.Load() != to {
		flag.Store(to)
	}
}

// admitHeld refuses a half or a timer for which there is no room.
func (b *Broker) admitHeld(m *record.Message) error {
	switch c, limits := &b.crowding, &b.config.Limits; {
	case !m.IsHalf() && strings.HasPrefix(m.Topic, protocol.RetryPrefix): // A consumer would be stuck on it.
		return nil
	case m.IsHalf() && c.halves.Load():
		return b.errLimit(protocol.Unavailable, halfLimit, "%s has %d undecided transactions", b.config.Name, limits.OpenHalves)
	case m.Due != 0 && c.timers.Load():
		return b.errLimit(protocol.Unavailable, timerLimit, "%s has %d delayed messages pending", b.config.Name, limits.Timers)
	case (m.IsHalf() || m.Due != 0) && c.memory.Load():
		return b.errLimit(protocol.Unavailable, memoryLimit, "%s holds as many half messages and delayed ones as fit in its memory", b.config.Name)
	default:
		return nil
	}
}

// admitTopic refuses a topic that a send would create.
func (b *Broker) admitTopic(name string) error {
	if limit := b.config.Limits.Topics; b.state.Topic(name) == nil && b.state.Counts().Topics >= limit {
		return b.errLimit(protocol.NoTopic, topicLimit, "the topic %.200q is not created: %s has %d topics", name, b.config.Name, limit)
	}
	return nil
}

// admitGroup refuses a consumer group that a client would create.
func (b *Broker) admitGroup(name string) error {
	if limit := b.config.Limits.Groups; !b.state.HasRoomForGroup(name, limit) {
		return b.errLimit(protocol.NoGroup, groupLimit, "the group %.200q is not created: %s has %d consumer groups", name, b.config.Name, limit)
	}
	return nil
}

// beginRead admits a request that its session's worker is to answer.
func (b *Broker) beginRead(c caller) (session.Read, error) {
	read, admitted := c.from.BeginRead(c.bytes)
	if !admitted {
		return read, b.errLimit(protocol.Unavailable, pullLimit,
			"this connection has its share of the %d pulls that may wait on %s", b.config.Limits.HeldPulls, b.config.Name)
	}
	return read, nil
}

// joinProducers is for a send, whose producer may be needed for a check before its first heartbeat.
func (b *Broker) joinProducers(from *session.Session, group string) error {
	if !b.sessions.JoinProducers(from, group) {
		return b.errTooManyGroups("producer")
	}
	return nil
}

func (b *Broker) errTooManyGroups(kind string) error {
	return b.errLimit(protocol.BadParameter, membershipLimit, "a connection can be in %d %s groups", session.MaxGroups, kind)
}

// errLimit counts a refusal, and names the limit behind it.
func (b *Broker) errLimit(code int32, limit, format string, args ...any) error {
	b.metrics.Refusals.WithLabelValues(limit).Inc()
	return protocol.Errorf(code, format+", which is the limit (%s)", append(args, limit)...)
}

// refuseConnection answers a client that is one too many, if it would understand.
func (n *node) refuseConnection(request *remoting.Command, to remoting.Responder, why error) {
	if treatment := n.treat(request); !treatment.Unanswered && !treatment.MisreadsRefusals {
		protocol.Refuse(to, protocol.Errorf(protocol.Unavailable, "%v", why))
	}
}

// These bound what a JSON body can make of its bytes, since an empty object of two becomes a struct of a hundred.
const maxObjects, maxValues = 50_000, 1_000_000

// decode reads a request's JSON body.
func (r request) decode(body any) error {
	if bytes.Count(r.Body, []byte("{")) > maxObjects || bytes.Count(r.Body, []byte(",")) > maxValues {
		return protocol.Errorf(protocol.BadParameter, "a request's JSON may have %d objects, and %d commas", maxObjects, maxValues)
	}
	return protocol.DecodeBody(r.Command, body)
}
