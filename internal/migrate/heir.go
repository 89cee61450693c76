package migrate

import (
	"context"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// defaultMaxRetries is the same on RocketMQ and on EscrowMQ.
const defaultMaxRetries = 16

// heir is the master of one of the broker groups that take a Source's work over.
type heir struct {
	link
	dryRun bool
}

// adopt sets a consumer group up, and reports whether it lacked its settings or an offset.
func (h heir) adopt(ctx context.Context, g groupPlan) (changed bool, err error) {
	if changed, err = h.configure(ctx, g.GroupConfig); err != nil {
		return false, err
	}
	for _, topic := range g.reads {
		started, err := h.start(ctx, g.Group, topic)
		if changed = changed || started; err != nil {
			return false, err
		}
	}
	for _, topic := range g.pops {
		if err == nil && !h.dryRun {
			err = h.tell(ctx, protocol.SetConsumeMode, protocol.ModeBody{Topic: topic, Group: g.Group, Mode: protocol.ModePop})
		}
	}
	return changed, err
}

// configure also replaces default settings, which a group has as soon as one of its running consumers finds the heir.
func (h heir) configure(ctx context.Context, wanted protocol.GroupConfig) (changed bool, err error) {
	var has protocol.GroupConfig
	err = h.ask(ctx, protocol.GetGroupConfig, &has, remoting.Text("group", wanted.Group))
	if err != nil && !isRefusal(err, protocol.NoGroup) {
		return false, err
	}
	if changed = err != nil || isDefault(has) && !isDefault(wanted); !changed || h.dryRun {
		return changed, nil
	}
	return true, h.tell(ctx, protocol.UpdateGroupConfig, wanted)
}

func isDefault(c protocol.GroupConfig) bool {
	return c.Enabled && !c.InOrder && c.MaxRetries == defaultMaxRetries
}

// start puts a group at the beginning of the queues in which it has no offset. One that is not running would otherwise
// count as new when it returns: retention would not wait for it, and it might start after what was sent meanwhile.
func (h heir) start(ctx context.Context, group, topic string) (changed bool, err error) {
	queues, err := h.queuesOf(ctx, topic)
	if h.dryRun && isRefusal(err, protocol.NoTopic) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	for _, q := range queues {
		err := h.ask(ctx, protocol.ReadOffset, nil, q.fields(remoting.Text("consumerGroup", group), remoting.Text("setZeroIfNotFound", "false"))...)
		if isRefusal(err, protocol.NotFound) {
			if changed, err = true, nil; !h.dryRun {
				err = h.ask(ctx, protocol.WriteOffset, nil, q.fields(remoting.Text("consumerGroup", group), remoting.Int("commitOffset", q.oldest))...)
			}
		}
		if err != nil {
			return false, err
		}
	}
	return changed, nil
}

func isRefusal(err error, code int32) bool { return err != nil && protocol.AsRefusal(err).Code == code }
