package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
)

// heartbeat sets a connection's memberships. They are visible, and its subscriptions are stored, before the reply.
func (b *Broker) heartbeat(r request) error {
	var beat protocol.HeartbeatBody
	if err := r.decode(&beat); err != nil {
		return err
	}
	if len(beat.Producers) > session.MaxGroups {
		return b.errTooManyGroups("producer")
	}
	if len(beat.Consumers) > session.MaxGroups {
		return b.errTooManyGroups("consumer")
	}
	// One client's groups share a heartbeat, so a bad name must not cost the others theirs.
	var refusal error
	beat.Consumers = slices.DeleteFunc(beat.Consumers, func(c protocol.Consumer) bool {
		err := checkConsumer(r.account, c)
		if err == nil {
			err = b.prepareGroup(c)
		}
		if err != nil {
			b.log.Warn("refused a consumer", "client", r.from.Address, "error", err)
			refusal = err
		}
		return err != nil
	})
	b.sessions.Heartbeat(r.from, beat)
	if !b.subscriptionsAreStored() {
		refusal = cmp.Or(refusal, unwritten(b.replica.Flush()))
	}
	b.answer(r.caller, refusal)
	return nil
}

func (b *Broker) prepareGroup(c protocol.Consumer) error {
	err := protocol.CheckConsumerGroup(c.Group)
	if err == nil {
		err = b.admitGroup(c.Group)
	}
	if err == nil && c.Model != protocol.Broadcasting {
		// Should this fail, the next heartbeat or the first retry creates the topic.
		_, _ = b.ensureTopic(protocol.RetryPrefix+c.Group, 1)
	}
	return err
}

func (b *Broker) unregister(r request) error {
	b.sessions.LeaveProducers(r.from, r.Fields.Get("producerGroup"))
	b.sessions.LeaveConsumers(r.from, r.Fields.Get("consumerGroup"))
	b.held.wakeEach(func(p *pull) bool { return p.from == r.from }) // Its pops end.
	succeed(r.to)
	return nil
}

// groupMembers lists a consumer group's client ids, over which its members share out the queues.
func (b *Broker) groupMembers(r request) error {
	header := protocol.ReadHeader(r.Command)
	group := header.Text("consumerGroup")
	if err := header.Err(); err != nil {
		return err
	}
	// A prompted Go client heartbeats as soon as it has dropped one topic's queues. If it were listed
	// from then on, it would keep those of its other topics, and wait for their dead pulls.
	if r.Language == remoting.Go && b.sessions.IsStartingAfresh(r.from, group) {
		notifyMembersChanged(r.from, group)
		return protocol.Errorf(protocol.SystemError, "this member of %.200q has reconnected, and must take its queues afresh", group)
	}
	to := r.to
	b.onceSettled(func() { b.listMembers(to, group) })
	return nil
}

func (b *Broker) listMembers(to remoting.Responder, group string) {
	ids := b.sessions.Group(group).ClientIDs()
	if len(ids) == 0 {
		protocol.Refuse(to, protocol.Errorf(protocol.SystemError, "the group %.200q has no members", group))
		return
	}
	succeedWith(to, protocol.MembersBody{ClientIDs: ids})
}

func (b *Broker) onceSettled(do func()) {
	if wait := time.Until(b.settledAt); wait > 0 {
		time.AfterFunc(wait, do)
	} else {
		do()
	}
}

// consumerOf returns what a session's heartbeat has said of a group, or else what is stored.
func (b *Broker) consumerOf(from *session.Session, group string) protocol.Consumer {
	if member := b.sessions.Group(group).Member(from); member != nil {
		return member.Consumer
	}
	return b.state.Consumer(group)
}

// promptStranger draws a heartbeat from a consumer that has reconnected without one, as after
// a restart of the broker. Told to rebalance, it finds that it is not listed, drops its queues
// along with any pulls that died with the old connection, and heartbeats at once.
func (b *Broker) promptStranger(from *session.Session, group string) (prompted bool) {
	prompted = b.state.Consumer(group).Model == protocol.Clustering && b.sessions.IsNewStranger(from, group)
	if prompted {
		notifyMembersChanged(from, group)
	}
	return prompted
}

func notifyMembersChanged(to *session.Session, group string) {
	to.Notify(remoting.NewRequest(protocol.MembersChanged, nil, remoting.Text("consumerGroup", group)))
}

// membershipWatcher is the broker's session.Watcher.
type membershipWatcher struct {
	*Broker
}

func (w membershipWatcher) ProducerJoined(group string, id session.ID) { w.checks.joined(group, id) }
func (w membershipWatcher) ProducerLeft(group string, id session.ID)   { w.checks.left(group, id) }

func (w membershipWatcher) WishesLapsed(group string) { w.logSubscriptions(group) }

func (w membershipWatcher) MembersChanged(group string) {
	if w.stopping.Load() { // The members are not leaving; the broker is.
		return
	}
	w.logSubscriptions(group)
	for _, flag := range w.sessions.Group(group).Flags() {
		w.log.Warn("a consumer group needs attention: "+flag.Detail, "group", group, "flag", flag.Kind)
	}
	w.askToRebalance(group)
}

func (b *Broker) askToRebalance(group string) {
	for _, member := range b.sessions.Group(group).Members() {
		if member.Model != protocol.Broadcasting {
			notifyMembersChanged(member.Session, group)
		}
	}
}

// silentSlaveLoop drops the clients of a slave that has been found silent twice running.
// Their sessions would stay open, and consumers that have since gone would keep their queues.
func (b *Broker) silentSlaveLoop(ctx context.Context) {
	var wasSilent map[string]bool // Only the replica's goroutine touches it.
	every(session.SweepInterval/2, func() {
		b.replica.Post(func() {
			silent := map[string]bool{}
			for _, member := range b.replica.Progress() {
				if silent[member.Address] = !member.Alive; !member.Alive && wasSilent[member.Address] {
					b.sessions.DisconnectVia(member.Address)
				}
			}
			wasSilent = silent
		})
	})(ctx)
}
