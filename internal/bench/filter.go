package bench

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// wanted has the tag and the property that filtered pulls ask for.
const wanted Sample = 3

// matches says, for each offset of a span, whether a filter picks its message. Nil picks them all.
type matches []bool

// TagPulls is Pulls with a tag that a tenth of the backlog has. Only those messages count.
func TagPulls(ctx context.Context, topic *Topic) (Load, error) {
	subscription := protocol.Subscription{Topic: topic.Topic, Type: protocol.ExpressionTag, Expression: wanted.Tag()}
	return topic.filtering(ctx, subscription, message.PropertyTag, wanted.Tag())
}

// SQLPulls is TagPulls with an SQL92 expression on a property.
func SQLPulls(ctx context.Context, topic *Topic) (Load, error) {
	expression := fmt.Sprintf("%s = '%s'", SampleProperty, wanted.Property())
	subscription := protocol.Subscription{Topic: topic.Topic, Type: protocol.ExpressionSQL92, Expression: expression}
	return topic.filtering(ctx, subscription, SampleProperty, wanted.Property())
}

// filtering returns the load of a subscription that picks the messages in which a property has a
// value. It reads the backlog unfiltered first, to learn exactly what every pull must return.
func (t *Topic) filtering(ctx context.Context, subscription protocol.Subscription, property, value string) (Load, error) {
	backlog, err := t.Backlog(ctx)
	if err != nil {
		return Load{}, err
	}
	expected := make([]matches, t.Queues)
	group, ctx := errgroup.WithContext(ctx)
	for queue, span := range backlog {
		p := newPuller(t.everything(), queue, span, 0)
		p.visit = func(m *message.Message) error {
			expected[queue] = append(expected[queue], m.Properties.Get(property) == value)
			return nil
		}
		group.Go(func() error { return p.readOnce(ctx, t.control) })
	}
	err = group.Wait()
	return t.pulling(subscription, backlog, expected), err
}
