package broker

import (
	"context"
	"slices"

	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/retention"
)

// retentionLoop runs retention on its schedule, while the disk is short, and after a group is released.
func (b *Broker) retentionLoop(ctx context.Context) {
	next := b.config.RetentionSchedule.Next(b.now())
	// The schedule is polled, since the clock may be stepped while a timer sleeps.
	every(diskTick, func() {
		now := b.now()
		if !b.disk.released.Swap(false) && b.disk.shortBytes() == 0 && now.Before(next) {
			return
		}
		next = b.config.RetentionSchedule.Next(now)
		if err := b.retain(ctx); err != nil && ctx.Err() == nil {
			b.log.Error("retention has failed; will try again", "error", err)
		}
	})(ctx)
}

func (b *Broker) retain(ctx context.Context) error {
	if b.state.OwesCut() { // The space that the last pass freed does not show yet.
		return nil
	}
	segments := b.state.Segments()
	plan, err := retention.Decide(b.config.Retention, retention.Situation{
		Now: b.now(), Segments: segments, Claims: b.state.Claims,
		ShortBytes: b.disk.shortBytes(), RoomBytes: max(0, b.disk.free.Load()/2),
	})
	if err != nil {
		return err
	}
	b.reportHolders(plan.Holders)
	if plan.Cut > 0 {
		if err := b.trimBefore(ctx, segments[plan.Cut].Base); err != nil {
			return err
		}
	}
	if plan.Seal {
		return b.replica.Write(replica.Sealing)
	}
	return nil
}

// trimBefore carries the held messages forward from before a segment, and then logs the cut.
func (b *Broker) trimBefore(ctx context.Context, base int64) error {
	reader, carried := b.state.NewReader(), 0
	for _, lot := range b.state.HeldBefore(base) {
		records, err := reader.AppendCarries(nil, lot...)
		if err != nil {
			b.log.Error("a held message cannot be carried forward, so its segment stays", "error", err)
		}
		if _, err := b.replica.Await(records, replica.Prompt); err != nil || ctx.Err() != nil {
			return err
		}
		carried += len(lot)
	}
	trim, err := b.state.TrimBefore(base)
	if err != nil {
		return err
	}
	if err := b.replica.Write(replica.Synced, trim); err != nil {
		return err
	}
	b.log.Info("retention cut the log", "position", base, "carriedForward", carried)
	for _, discarded := range trim.Discarded {
		b.log.Warn("retention discarded unread messages", "group", discarded.Group, "count", discarded.Count)
	}
	return nil
}

// reportHolders raises an alert for each group that has begun to hold segments.
func (b *Broker) reportHolders(holders []retention.Claim) {
	before := b.disk.holdersNow()
	b.disk.holders.Store(&holders)
	for _, claim := range holders {
		if !slices.ContainsFunc(before, func(c retention.Claim) bool { return c.Group == claim.Group && c.Topic == claim.Topic }) {
			b.log.Warn("retention is keeping segments: "+describeHolder(claim), "group", claim.Group, "topic", claim.Topic)
		}
	}
}
