package timer

import (
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
)

const shardCount = 1 << 12

// hashColumn follows the due time and the id in a key's row.
const hashColumn = idColumn + 1

// Keys is an index of hashes, so what it finds must be checked against the message itself.
// Nothing is taken out when a timer fires: entries wait for a Sweep.
type Keys struct {
	shards []blocks // nil, or shardCount of them
}

// locate returns a key's shard, and 24 more bits of its hash.
func (k *Keys) locate(key message.Key) (*blocks, int64) {
	hash := key.Hash()
	return &k.shards[hash%shardCount], int64(hash >> 40)
}

// Add makes a timer findable by a key.
func (k *Keys) Add(key message.Key, ref record.TimerRef) {
	if k.shards == nil {
		k.shards = make([]blocks, shardCount)
	}
	shard, hash := k.locate(key)
	entry := row{dueColumn: ref.Due, idColumn: ref.ID, hashColumn: hash}
	if last := len(*shard) - 1; last >= 0 && (*shard)[last].count < blockRows {
		(*shard)[last] = (*shard)[last].with((*shard)[last].count, entry)
	} else {
		*shard = append(*shard, pack(entry))
	}
}

// Sweep drops the entries that were due before now, except those that are still pending.
func (k *Keys) Sweep(now int64, isPending func(record.TimerRef) bool) {
	for i, shard := range k.shards {
		kept := shard[:0]
		for _, b := range shard {
			if b.floor[dueColumn] < now {
				b = b.withoutAll(func(i int) bool { return b.value(i, dueColumn) < now && !isPending(b.ref(i)) })
			}
			switch last := len(kept) - 1; {
			case b.count == 0:
			case last >= 0 && kept[last].count+b.count <= blockRows/2:
				kept[last] = pack(b.appendRows(kept[last].appendRows(nil))...)
			default:
				kept = append(kept, b)
			}
		}
		clear(shard[len(kept):])
		k.shards[i] = kept
	}
}

// Find returns the timers that may have a key. They need not be pending.
func (k *Keys) Find(key message.Key) (refs []record.TimerRef) {
	if k.shards == nil {
		return nil
	}
	shard, hash := k.locate(key)
	for _, b := range *shard {
		for i := range b.count {
			if b.value(i, hashColumn) == hash {
				refs = append(refs, b.ref(i))
			}
		}
	}
	return refs
}

func (k *Keys) snapshot() (copied Keys) {
	for _, shard := range k.shards {
		copied.shards = append(copied.shards, shard.snapshot())
	}
	return copied
}

func (k *Keys) code(c *codec.Codec) {
	codec.Slice(c, &k.shards, (*blocks).code)
	c.Require(len(k.shards) == 0 || len(k.shards) == shardCount)
}
