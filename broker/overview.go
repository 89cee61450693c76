package broker

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// getOverview answers with the state of the whole broker group. The CLI's lists, the console and the metrics are made from it.
// Whoever may read a topic is told of its queues, and of nothing else.
func (b *Broker) getOverview(r request) error {
	return answerLater(b, r, func(reader *reader, query protocol.OverviewQuery) (protocol.Overview, error) {
		if r.account.IsAdmin() {
			return b.overview(reader, query)
		}
		if query.Topic == "" {
			return protocol.Overview{}, r.account.CheckAdmin()
		}
		if err := r.account.CheckTopic(query.Topic, auth.Subscribe); err != nil {
			return protocol.Overview{}, err
		}
		all, err := b.overview(reader, query)
		return protocol.Overview{Time: all.Time, Topics: all.Topics}, err
	})
}

func (b *Broker) overview(reader *reader, query protocol.OverviewQuery) (o protocol.Overview, err error) {
	s := survey{flows: b.rates.flows(), topic: query.Topic, queues: query.Topic != "", ages: query.Ages}
	topics := b.state.Topics()
	if query.Topic != "" {
		if topics = []*topic.Topic{b.state.Topic(query.Topic)}; topics[0] == nil {
			return o, b.errNoSuchTopic(query.Topic)
		}
	}
	holdings := b.state.Holdings()
	o = protocol.Overview{Time: b.now().UnixMilli(), Timers: holdings.Timers, NextDue: holdings.NextDue, Disk: b.diskStatus(), History: b.history.all()}
	var halves map[consumequeue.ID]int
	o.Producers, halves = b.producerGroups(reader)
	for _, t := range topics {
		status, err := b.topicStatus(t, s, halves)
		if err != nil {
			return o, err
		}
		o.Topics = append(o.Topics, status)
	}
	slices.SortFunc(o.Topics, func(a, b protocol.TopicStatus) int { return cmp.Compare(a.Name, b.Name) })

	groups := slices.Concat(b.state.Groups(), b.state.GroupsWith(record.DeadLetters))
	slices.Sort(groups)
	for _, name := range slices.Compact(groups) {
		status, err := b.groupStatus(name, s)
		if err != nil {
			return o, err
		}
		for i := range status.Members {
			status.Members[i].Subscriptions = nil // They can be most of the reply.
		}
		if query.Topic == "" || len(status.Topics) > 0 {
			o.Groups = append(o.Groups, status)
		}
	}
	return o, nil
}

func (b *Broker) topicStatus(t *topic.Topic, s survey, halves map[consumequeue.ID]int) (status protocol.TopicStatus, err error) {
	status = protocol.TopicStatus{Topic: t.Topic, ExpiryMillis: t.ExpiryMillis, Sent: s.flow(groupTopic{topic: t.Name})}
	for id := range t.Queues {
		q := b.queueOf(t, int32(id))
		status.Messages, status.OpenHalves = status.Messages+b.countFrom(q, q.oldest), status.OpenHalves+halves[q.number]
		if s.queues {
			newest, err := b.timeAt(q, q.end-1)
			if err != nil {
				return status, err
			}
			status.Queues = append(status.Queues, protocol.QueueStatus{ID: q.name.ID, Oldest: q.oldest, End: q.end, NewestAt: newest})
		}
	}
	return status, nil
}

// producerGroups sums up the open halves by group, and counts them by queue.
func (b *Broker) producerGroups(reader *reader) (all []protocol.ProducerGroup, byQueue map[consumequeue.ID]int) {
	type tally struct {
		protocol.ProducerGroup
		oldest int64 // of those that a producer can settle
	}
	tallies, byQueue := map[string]*tally{}, map[consumequeue.ID]int{}
	for id, half := range b.state.Halves {
		t := tallies[half.Group.Value()]
		if t == nil {
			t = &tally{ProducerGroup: protocol.ProducerGroup{Group: half.Group.Value()}, oldest: math.MaxInt64}
			tallies[t.Group] = t
		}
		if !half.IsLate {
			t.oldest = min(t.oldest, id)
		}
		switch t.Open++; {
		case half.IsLate:
			t.Late++
		case half.Parked:
			t.Parked++
		}
		byQueue[half.Queue]++
	}
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[name]
		t.OldestAt = b.now().UnixMilli()
		if half, open := b.state.Half(t.oldest); open {
			if m, err := reader.Held(half.Message); err == nil { // Damage is reported by whatever needs the message.
				t.OldestAt = m.StoredAt
			}
		}
		t.Connected, t.Unanswered = b.checks.health(name)
		all = append(all, t.ProducerGroup)
	}
	return all, byQueue
}

func (b *Broker) diskStatus() protocol.Disk {
	d := protocol.Disk{
		FreeBytes: b.disk.free.Load(), TotalBytes: b.disk.total.Load(), ReserveBytes: b.disk.reserve.Load(),
		LogBytes: b.state.LogBytes(), OldestAt: b.state.OldestTime(),
	}
	for _, claim := range b.disk.holdersNow() {
		d.Holders = append(d.Holders, protocol.Unread{Group: claim.Group, Topic: claim.Topic})
	}
	return d
}
