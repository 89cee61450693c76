package broker

import (
	"cmp"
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
// each message that a pulling group consumes, so that goes by its offset and its present filter.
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
	consumer, standing := b.state.Consumer(name), b.state.Standing(name, q.number, l.place.Offset)
	offset, _ := b.groupOffset(name, q)
	switch out, filter := standing.Out, rejectingFilter(consumer, l); {
	case standing.Skip != nil && standing.Skip.ByReset:
		return fate(protocol.FateSkipped, "A reset moved the group past it.")
	case standing.Skip != nil:
		return fate(protocol.FateSkipped, "The group began after it.")
	case out != nil && (out.LastError() != "" || out.At != out.FirstAt || out.Until <= b.now().UnixMilli()):
		return fate(protocol.FateRetrying, "%s.", because("It has been given out, and has failed or timed out", out.LastError()))
	case out != nil:
		return fate(protocol.FateInFlight, "A consumer has it, and has yet to acknowledge it.")
	case filter != "":
		return fate(protocol.FateFiltered, "It does not match the group's present filter: %s", filter)
	case consumer.Model == protocol.Broadcasting:
		return fate(protocol.FateBroadcast, "Each member keeps its own offset, so the broker cannot tell.")
	case standing.Acked:
		return fate(protocol.FateConsumed, "It has been acknowledged.")
	case offset > l.place.Offset:
		return fate(protocol.FateConsumed, "The group has gone on to offset %d.", offset)
	default:
		return fate(protocol.FateWaiting, "%s", b.whyWaiting(name, b.state.Count(q.number, max(offset, q.oldest), l.place.Offset)))
	}
}

// rejectingFilter returns one of a group's expressions for a message's topic if none of them wants it, or else "".
func rejectingFilter(consumer protocol.Consumer, l *life) (expression string) {
	for _, wanted := range consumer.Subscriptions {
		if wanted.Topic != l.Topic {
			continue
		}
		if compiled := session.Compile(wanted); compiled.Err != nil || compiled.Wants(l.Properties) { // A bad filter passes over nothing.
			return ""
		}
		expression = cmp.Or(expression, wanted.Expression)
	}
	return expression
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
