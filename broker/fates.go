package broker

import (
	"fmt"
	"maps"
	"slices"

	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/topic"
)

// audiences are the groups that read each topic, as far as one trace has needed to know.
type audiences map[string][]string

func (b *Broker) groupsOf(topic string, known audiences) []string {
	if _, found := known[topic]; !found {
		known[topic] = slices.DeleteFunc(b.state.Groups(), func(name string) bool {
			return group.IsTool(name) || !slices.Contains(b.state.TopicsOf(name), topic)
		})
	}
	return known[topic]
}

// fates says what each group has done with a message. Brokers are not told of
// each message that a pulling group consumes, so that goes by its offset and the filters that it has had.
func (b *Broker) fates(l *life, known audiences) (all []protocol.Fate) {
	fates, final := map[string]protocol.Fate{}, l.final()
	if final.place != nil && l.Redelivery.Group == "" {
		for _, name := range b.groupsOf(l.Topic, known) {
			fates[name] = b.fateInQueue(name, final)
		}
	}
	for _, c := range l.copies { // The last one counts.
		fates[c.Redelivery.Group] = b.fateOfCopy(c)
	}
	for _, name := range slices.Sorted(maps.Keys(fates)) {
		all = append(all, protocol.Fate{Group: name, State: fates[name].State, Detail: fates[name].Detail})
	}
	return all
}

func fate(state protocol.FateState, format string, args ...any) protocol.Fate {
	return protocol.Fate{State: state, Detail: fmt.Sprintf(format, args...)}
}

func (b *Broker) fateInQueue(name string, l *life) protocol.Fate {
	q, err := b.findQueue(topic.Queue{Topic: l.Topic, ID: l.QueueID})
	if err != nil {
		return fate(protocol.FateSkipped, "Its topic has just been deleted.")
	}
	standing := b.state.Standing(name, l.Topic, q.number, l.place.Offset, l.place.Time)
	offset, _ := b.groupOffset(name, q)
	isPast, broadcasts := standing.Acked || offset > l.place.Offset, b.state.Consumer(name).Model == protocol.Broadcasting
	if !isPast && !broadcasts {
		standing.Filters = standing.Filters[max(0, len(standing.Filters)-1):]
	}
	switch out, wanted := standing.Out, countWanting(standing.Filters, l); {
	case standing.Skip == group.ByStart:
		return fate(protocol.FateSkipped, "The group began after it.")
	case standing.Skip == group.ByReset:
		return fate(protocol.FateSkipped, "A reset moved the group past it. A running consumer may have had it in the seconds before.")
	case standing.Skip == group.MaybeSkip:
		return fate(protocol.FatePassed, "A reset moved the group past it, and it may have been consumed before that.")
	case out != nil && (out.LastError() != "" || out.At != out.FirstAt || out.Until <= b.now().UnixMilli()):
		return fate(protocol.FateRetrying, "%s.", because("It has been given out, and has failed or timed out", out.LastError()))
	case out != nil:
		return fate(protocol.FateInFlight, "A consumer has it, and has yet to acknowledge it.")
	case wanted == 0 && len(standing.Filters) > 0 && len(standing.Filters[0]) > 0:
		return fate(protocol.FateFiltered, "It does not match the group's filter: %s", standing.Filters[len(standing.Filters)-1][0].Expression)
	case broadcasts:
		return fate(protocol.FateBroadcast, "Each member keeps its own offset, so the broker cannot tell.")
	case wanted < len(standing.Filters):
		return fate(protocol.FatePassed, "The group has gone past it. Its filter has changed since the message came, and may not have wanted it then.")
	case standing.Acked:
		return fate(protocol.FateConsumed, "It has been acknowledged.")
	case isPast:
		return fate(protocol.FateConsumed, "The group has gone on to offset %d.", offset)
	default:
		return fate(protocol.FateWaiting, "%s", b.whyWaiting(name, b.state.Count(q.number, max(offset, q.oldest), l.place.Offset)))
	}
}

// countWanting returns at how many times some member of a group wanted a message. A bad filter passes over nothing.
func countWanting(times [][]protocol.Subscription, l *life) (count int) {
	for _, subscriptions := range times {
		if slices.ContainsFunc(subscriptions, func(s protocol.Subscription) bool {
			compiled := session.Compile(s)
			return compiled.Err != nil || compiled.Wants(l.Properties)
		}) {
			count++
		}
	}
	return count
}

func (b *Broker) whyWaiting(name string, ahead int64) string {
	place := fmt.Sprintf("Messages ahead of it in its queue: %d.", ahead)
	switch settings, _ := b.state.GroupSettings(name); {
	case settings.Paused:
		return "The group is paused. " + place
	case len(b.sessions.Group(name).Members()) == 0:
		return "No consumer is connected. " + place
	default:
		return place
	}
}

func (b *Broker) fateOfCopy(c *life) protocol.Fate {
	r := c.Redelivery
	switch shelved := r.Shelf != record.NoShelf && b.state.IsShelved(r, c.ID); {
	case r.Shelf == record.DeadLetters && shelved:
		return fate(protocol.FateDead, "Its dead letter waits to be replayed or purged.")
	case r.Shelf == record.DeadLetters:
		return fate(protocol.FatePurged, "Its dead letter has been purged.")
	case shelved:
		return fate(protocol.FateWaiting, "It waits for the member that subscribes to it.")
	case r.Shelf == record.Handoffs && r.Optional:
		return fate(protocol.FateFiltered, "Only a member that had left subscribed to it. Unless that came back, nobody got it.")
	case r.Shelf == record.Handoffs:
		return fate(protocol.FateConsumed, "The member that subscribes to it has consumed it.")
	case c.place == nil:
		if _, isPending := b.state.Timer(c.timer()); !isPending {
			return fate(protocol.FateSkipped, "Its retry was cancelled, or deleted with the group's retry topic.")
		}
		return fate(protocol.FateRetrying, "Retry %d is not due yet.", c.Reconsumes)
	}
	f := b.fateInQueue(r.Group, c)
	switch f.State {
	case protocol.FateWaiting:
		f.State = protocol.FateRetrying
	case protocol.FateConsumed:
		f.Detail = "Its last copy has been consumed."
	}
	return f
}
