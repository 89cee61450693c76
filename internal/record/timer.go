package record

import (
	"cmp"

	"github.com/escrowmq/escrowmq/internal/codec"
)

// TimerRef names a timer.
type TimerRef struct {
	Due int64
	ID  int64 // the position where its message was first stored
}

// Compare orders timers by when they are due, and then as they were sent.
func (r TimerRef) Compare(other TimerRef) int {
	if r.Due != other.Due {
		return cmp.Compare(r.Due, other.Due)
	}
	return cmp.Compare(r.ID, other.ID)
}

func (r *TimerRef) code(c *codec.Codec) {
	codec.Int(c, &r.Due)
	codec.Int(c, &r.ID)
}

// Fire puts a timer's message in its queue, if it is still pending and is due by the batch's time.
type Fire struct {
	TimerRef
	Queue uint32 // the queue's number, so that the message can be found from this record's position
}

// Type implements Record.
func (*Fire) Type() Type { return TypeFire }

func (f *Fire) code(c *codec.Codec) {
	f.TimerRef.code(c)
	codec.Int(c, &f.Queue)
}

// Cancel keeps a timer from firing, if it has not. Its message may still be an open half.
type Cancel struct {
	TimerRef
	By Actor
}

// Type implements Record.
func (*Cancel) Type() Type { return TypeCancel }

func (r *Cancel) code(c *codec.Codec) {
	r.TimerRef.code(c)
	r.By.code(c)
}

// CodeTimers is the layout of a list of timers, in records and checkpoints alike.
func CodeTimers(timers *[]TimerRef, c *codec.Codec) { codec.Slice(c, timers, (*TimerRef).code) }
