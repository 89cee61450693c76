package group

import (
	"slices"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/codec"
	"github.com/escrowmq/escrowmq/internal/pop"
)

// maxSkips bounds what a group remembers of one queue. Beyond it, the two oldest are taken for one.
const maxSkips = 8

// Skip is a run of a queue's offsets that a group went past without being given them.
type Skip struct {
	from, to int64
	ByReset  bool // or else by beginning after them
}

func (s *Skip) code(c *codec.Codec) {
	codec.Int(c, &s.from)
	codec.Int(c, &s.to)
	c.Bool(&s.ByReset)
}

// jump notes that g has been moved in a queue. What it is to read again is no longer skipped.
func (g *group) jump(queue consumequeue.ID, move Skip) {
	skips := slices.DeleteFunc(g.skips[queue], func(s Skip) bool { return s.from >= move.to })
	for i := range skips {
		skips[i].to = min(skips[i].to, move.to)
	}
	if move.from < move.to {
		skips = append(skips, move)
	}
	if len(skips) > maxSkips {
		skips[1].from, skips = skips[0].from, skips[1:]
	}
	if g.skips[queue] = skips; len(skips) == 0 {
		delete(g.skips, queue)
	}
}

// Standing is what a group has done with one message, beyond what its offset says.
type Standing struct {
	Skip  *Skip         // that it lies in
	Out   *pop.Delivery // if it has been popped and not acknowledged
	Acked bool
}

// Standing returns a group's with the message at an offset.
func (t *Table) Standing(name string, queue consumequeue.ID, offset int64) (s Standing) {
	g := t.groups[name]
	if g == nil {
		return s
	}
	for _, skip := range g.skips[queue] {
		if skip.from <= offset && offset < skip.to {
			s.Skip = &skip
		}
	}
	if out := g.pops[queue]; out != nil {
		s.Out, s.Acked = out.Find(offset)
	}
	return s
}
