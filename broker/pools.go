package broker

import "sync"

// pooledShare is the part of the port's buffers that one pooled reader or draft may be as large as.
// In a small memory, a few that have met the longest messages would otherwise keep much of it for good.
const pooledShare = 16

// scratchPool is a sync.Pool that lets outsized things go.
type scratchPool[T interface{ bytes() int }] struct {
	sync.Pool
	maxBytes int64
}

func (p *scratchPool[T]) Put(scratch T) {
	if int64(scratch.bytes()) <= p.maxBytes {
		p.Pool.Put(scratch)
	}
}

func (r *reader) bytes() int { return cap(r.wire) + cap(r.setAside) }
func (d *draft) bytes() int  { return cap(d.encoded) }
