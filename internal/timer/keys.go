package timer

import (
	"slices"

	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

const (
	shardCount = 1 << 12
	dueBits    = 42 // milliseconds until the year 2109
	dueMask    = 1<<dueBits - 1
)

// Keys is an index of hashes, so what it finds must be checked against the message itself.
// Nothing is taken out when a timer fires: entries wait for a Sweep.
type Keys struct {
	shards [][]keyEntry // nil, or shardCount of them
}

type keyEntry struct {
	hashAndDue uint64
	id         int64
}

// Add makes a timer findable by a key.
func (k *Keys) Add(key message.Key, ref record.TimerRef) {
	if k.shards == nil {
		k.shards = make([][]keyEntry, shardCount)
	}
	hash := key.Hash()
	k.shards[hash%shardCount] = append(k.shards[hash%shardCount], keyEntry{hashAndDue: hash&^dueMask | uint64(ref.Due), id: ref.ID})
}

// Sweep drops the entries that were due before now, except those that are still pending.
func (k *Keys) Sweep(now int64, isPending func(record.TimerRef) bool) {
	for i, shard := range k.shards {
		k.shards[i] = slices.DeleteFunc(shard, func(e keyEntry) bool { return e.ref().Due < now && !isPending(e.ref()) })
		if len(k.shards[i]) == 0 {
			k.shards[i] = nil
		}
	}
}

func (e keyEntry) ref() record.TimerRef {
	return record.TimerRef{Due: int64(e.hashAndDue & dueMask), ID: e.id}
}

// Find returns the timers that may have a key. They need not be pending.
func (k *Keys) Find(key message.Key) (refs []record.TimerRef) {
	if k.shards == nil {
		return nil
	}
	hash := key.Hash()
	for _, e := range k.shards[hash%shardCount] {
		if (e.hashAndDue^hash)&^dueMask == 0 {
			refs = append(refs, e.ref())
		}
	}
	return refs
}

func (k *Keys) code(c *codec.Codec) {
	codec.Slice(c, &k.shards, func(shard *[]keyEntry, c *codec.Codec) {
		var before int64
		codec.Slice(c, shard, func(e *keyEntry, c *codec.Codec) {
			c.Hash64(&e.hashAndDue)
			c.Delta(&e.id, before)
			before = e.id
		})
	})
	c.Require(len(k.shards) == 0 || len(k.shards) == shardCount)
}
