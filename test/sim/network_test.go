package sim

import (
	"slices"

	"github.com/escrowmq/escrowmq/internal/replica"
)

// packet is an envelope on its way, encoded as it would be.
type packet struct {
	from, to *node
	toID     uint64
	data     []byte
}

func (w *world) post(from *node, to replica.Member, e replica.Envelope) {
	data, err := e.Encode()
	w.must(err)
	w.packets = append(w.packets, packet{from: from, to: w.nodes[to.BrokerID], toID: to.ID, data: data})
}

// deliver takes some packets off the network. Unless all is calm they are lost, repeated and reordered.
func (w *world) deliver() {
	for range len(w.packets) {
		i := 0
		if !w.calm && w.random.IntN(10) == 0 {
			i = w.random.IntN(len(w.packets))
		}
		p := w.packets[i]
		if w.calm || w.random.IntN(50) > 0 {
			w.packets = slices.Delete(w.packets, i, i+1)
		}
		switch {
		case p.from.side != p.to.side || !w.calm && w.random.IntN(100) < w.lossPercent:
		case p.to.replica == nil:
			if w.isAwake(p.from) {
				p.from.replica.Unreachable(p.toID, true)
			}
		case !w.isAwake(p.to): // It finds some of them when it thaws.
			if w.random.IntN(4) > 0 {
				w.packets = append(w.packets, p)
			}
		default:
			e, err := replica.DecodeEnvelope(p.data)
			w.must(err)
			w.check(p.to, p.to.replica.Receive(e))
		}
		if len(w.packets) == 0 || !w.calm && w.random.IntN(20) == 0 {
			return
		}
	}
}
