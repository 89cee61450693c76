package broker

import (
	"cmp"
	"slices"
	"sync"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

// survey says what to find out about topics and groups.
type survey struct {
	flows        map[groupTopic]flow
	topic        string // if it is only about one
	queues, ages bool
}

func (s survey) flow(key groupTopic) protocol.Flow {
	f := s.flows[key]
	return protocol.Flow{Messages: f.messages, Bytes: f.bytes, PerSecond: f.perSecond}
}

// progress returns how far a group has got in each topic. The subscriptions of a member that has just come may not be stored yet.
func (b *Broker) progress(group string, s survey) (all []protocol.Progress, err error) {
	topics := b.state.TopicsOf(group)
	for _, wish := range b.sessions.Group(group).Wishes() {
		if len(wish.Members) > 0 {
			topics = append(topics, wish.Topic)
		}
	}
	slices.Sort(topics)
	broadcasts := b.state.Consumer(group).Model == protocol.Broadcasting
	for _, name := range slices.Compact(topics) {
		if s.topic != "" && name != s.topic {
			continue
		}
		queues, _ := b.queuesOf(name)
		if len(queues) == 0 {
			continue
		}
		p := protocol.Progress{Topic: name, Served: s.flow(groupTopic{group, name})}
		for i := 0; i < len(queues) && !broadcasts; i++ {
			if err := b.addProgress(&p, group, queues[i], s); err != nil {
				return nil, err
			}
		}
		all = append(all, p)
	}
	return all, nil
}

func (b *Broker) addProgress(p *protocol.Progress, group string, q queue, s survey) (err error) {
	offset, _ := b.groupOffset(group, q)
	place := protocol.QueuePlace{ID: q.name.ID, Offset: max(offset, q.oldest), End: q.end}
	if place.Lag = b.countFrom(q, place.Offset); place.Lag > 0 {
		p.StillSince = earliest(p.StillSince, b.stills.since(offsetKey{group, q.number}, place.Offset, b.now().UnixMilli()))
		if s.ages {
			place.OldestUnreadAt, err = b.timeAt(q, place.Offset)
		}
	}
	if p.Lag, p.OldestUnreadAt = p.Lag+place.Lag, earliest(p.OldestUnreadAt, place.OldestUnreadAt); s.queues {
		p.Queues = append(p.Queues, place)
	}
	return err
}

// countFrom returns how many messages a queue has from an offset on.
func (b *Broker) countFrom(q queue, offset int64) int64 {
	return b.state.Count(q.number, offset, q.end)
}

// earliest takes 0 for no time.
func earliest(a, b int64) int64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// stills remember since when groups have been at their offsets in the queues where they lag.
type stills struct {
	mu           sync.Mutex
	seen, before map[offsetKey]still // since the last sample, and before that
}

type still struct{ offset, since int64 }

func (s *stills) since(key offsetKey, offset, now int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := cmp.Or(s.seen[key], s.before[key])
	if last.since == 0 || last.offset != offset {
		last = still{offset: offset, since: now}
	}
	s.seen[key] = last
	return last.since
}

func (s *stills) turn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.before, s.seen = s.seen, map[offsetKey]still{}
}
