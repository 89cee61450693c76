package broker

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
)

// maxRetryDelays bounds a group's schedule.
const maxRetryDelays = 100

// getGroup answers with a consumer group's status.
func (b *Broker) getGroup(r request) error {
	var ref protocol.GroupRef
	if err := r.decode(&ref); err != nil {
		return err
	}
	if _, known := b.state.GroupStatus(ref.Group); !known && len(b.sessions.Group(ref.Group).Members()) == 0 {
		return b.errNoSuchGroup(ref.Group)
	}
	status, err := b.groupStatus(ref.Group, survey{flows: b.rates.flows(), queues: true, ages: true})
	return succeedUnless(err, r.to, status)
}

func (b *Broker) groupStatus(group string, s survey) (status protocol.GroupStatus, err error) {
	status, _ = b.state.GroupStatus(group)
	members := b.sessions.Group(group)
	for _, m := range members.Members() {
		status.Members = append(status.Members, protocol.GroupMember{
			ClientID: m.ClientID, Address: m.Session.Address.String(), Subscriptions: m.Subscriptions,
		})
	}
	if status.Flags = members.Flags(); status.Paused {
		status.Flags = append(status.Flags, protocol.Flag{Kind: protocol.FlagPaused, Detail: "its consumers get nothing"})
	}
	for _, claim := range b.disk.holdersNow() {
		if claim.Group == group {
			status.Flags = append(status.Flags, protocol.Flag{
				Kind: protocol.FlagHoldsSegments, Detail: fmt.Sprintf("retention is waiting for it to read %s", claim.Topic),
			})
		}
	}
	if count, counted := b.filterErrors.Load(group); counted {
		status.FilterErrors = count.(*atomic.Int64).Load()
	}
	status.Broadcasts = b.state.Consumer(group).Model == protocol.Broadcasting
	status.Topics, err = b.progress(group, s)
	for _, p := range status.Topics {
		status.Lag += p.Lag
	}
	return status, err
}

func (b *Broker) errNoSuchGroup(group string) error {
	return protocol.Errorf(protocol.NoGroup, "the group %.200q is not known on %s", group, b.config.Name)
}

// updateGroup replaces a group's settings.
func (b *Broker) updateGroup(r request) error {
	var settings protocol.GroupSettings
	if err := r.decode(&settings); err != nil {
		return err
	}
	return b.saveGroup(r, settings)
}

func (b *Broker) saveGroup(r request, change protocol.GroupSettings) error {
	if err := protocol.CheckConsumerGroup(change.Group); err != nil {
		return err
	}
	if len(change.RetryDelays) > maxRetryDelays || slices.ContainsFunc(change.RetryDelays, isBadDelay) {
		return protocol.Errorf(protocol.BadParameter, "a schedule has up to %d delays, each from 0 to a year", maxRetryDelays)
	}
	if change.MaxRetries != nil && *change.MaxRetries < 0 {
		return protocol.Errorf(protocol.BadParameter, "the number of retries cannot be negative")
	}
	defer b.held.wakeAll()
	return b.writeAndAnswer(r, &record.GroupSettings{GroupSettings: change})
}

func isBadDelay(millis int64) bool { return millis < 0 || millis > protocol.MaxDelay.Milliseconds() }

// releaseGroup stops retention from waiting for a group.
func (b *Broker) releaseGroup(r request) error {
	var ref protocol.GroupRef
	if err := r.decode(&ref); err != nil {
		return err
	}
	if _, known := b.state.GroupSettings(ref.Group); !known {
		return b.errNoSuchGroup(ref.Group)
	}
	if ref.Topic != "" && b.state.Topic(ref.Topic) == nil {
		return b.errNoSuchTopic(ref.Topic)
	}
	b.logOffsets() // Logged after the release, an offset would undo it.
	defer b.disk.released.Store(true)
	return b.writeAndAnswer(r, &record.Release{Group: ref.Group, Topic: ref.Topic})
}

// writeAndAnswer stores an operator's change.
func (b *Broker) writeAndAnswer(r request, change record.Record) error {
	if err := b.replica.Write(replica.Synced, change); err != nil {
		return unwritten(err)
	}
	succeed(r.to)
	return nil
}

// checkFilter tells a Java consumer, as it starts, whether its expression is valid.
func (b *Broker) checkFilter(r request) error {
	var check protocol.FilterQuery
	if err := r.decode(&check); err != nil {
		return err
	}
	b.answer(r.caller, errBadFilter(session.Compile(check.Subscription)))
	return nil
}

// countFilterErrors counts messages that a group's filter could not be evaluated on, and so rejected.
func (b *Broker) countFilterErrors(p *pull, count int64, last error) {
	total, counted := b.filterErrors.LoadOrStore(p.group, new(atomic.Int64))
	if total.(*atomic.Int64).Add(count); !counted {
		b.log.Warn("a filter cannot be evaluated on some messages, which its group does not get; further ones are only counted",
			"group", p.group, "topic", p.queue.Topic, "error", last)
	}
}
