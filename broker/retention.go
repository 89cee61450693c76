package broker

import (
	"context"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/retention"
)

// shortDiskInterval is the rest between passes while the disk is short.
const shortDiskInterval = 500 * time.Millisecond

// retentionLoop runs retention on its schedule, while the disk is short, and after a group is released.
func (b *Broker) retentionLoop(ctx context.Context) {
	next, restUntil := b.config.RetentionSchedule.Next(b.now()), time.Time{}
	// The schedule is polled, since the clock may be stepped while a timer sleeps.
	every(diskTick, func() {
		if b.state.OwesCut() { // The space that the last pass freed does not show yet.
			restUntil = time.Now().Add(2 * diskTick)
			return
		}
		now, pressed := b.now(), b.disk.shortBytes() > 0 && time.Now().After(restUntil)
		if !b.disk.released.Swap(false) && !pressed && now.Before(next) {
			return
		}
		if err := b.retain(ctx); err != nil && ctx.Err() == nil {
			b.log.Error("retention has failed; will try again", "error", err)
		}
		next, restUntil = b.config.RetentionSchedule.Next(now), time.Now().Add(shortDiskInterval)
	})(ctx)
}

func (b *Broker) retain(ctx context.Context) error {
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
	if claimed, err := b.isClaimedBefore(base); claimed || err != nil {
		return err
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

// isClaimedBefore looks once more, at the last moment, for a group that has gone back or has just begun.
func (b *Broker) isClaimedBefore(base int64) (bool, error) {
	b.logOffsets()
	if err := b.replica.Flush(); err != nil || b.config.Retention.DiscardUnread {
		return false, err
	}
	claims, err := b.state.Claims()
	return slices.ContainsFunc(claims, func(c retention.Claim) bool { return c.Group != "" && c.Position < base }), err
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
