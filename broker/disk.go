package broker

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/retention"
	"github.com/escrowmq/escrowmq/internal/vfs"
)

const (
	diskTick = 200 * time.Millisecond
	// The default reserve is a tenth of the volume, but no more than this.
	maxDefaultReserveBytes = 1 << 30
)

// diskSpace keeps the disk from filling up, since retention must append before it can delete.
// As the free space falls,
//
//	below twice the reserve, retention deletes what has been read, whatever its age;
//	below the reserve, sends are refused;
//	below half of it, so are retries and other copies. The rest is for decisions and offsets.
type diskSpace struct {
	fs       vfs.FS
	released atomic.Bool // a group has been, since the last pass of retention

	free, total, reserve atomic.Int64 // at the last look
	admitted             atomic.Int64 // the bytes of sends since then
	holders              atomic.Pointer[[]retention.Claim]

	// These are only for the log.
	refusedBytes atomic.Int64 // of the last send that did not fit, until it would
	refusing     bool
}

// admit reports whether a send fits, and counts it if so.
func (d *diskSpace) admit(bytes int) bool {
	if d.free.Load()-d.admitted.Add(int64(bytes)) >= d.reserve.Load() {
		return true
	}
	d.admitted.Add(-int64(bytes))
	d.refusedBytes.Store(int64(bytes))
	return false
}

func (d *diskSpace) hasRoomForCopies() bool { return d.free.Load() >= d.reserve.Load()/2 }

// shortBytes returns how much retention should free.
func (d *diskSpace) shortBytes() int64 { return max(0, 2*d.reserve.Load()-d.free.Load()) }

func (d *diskSpace) holdersNow() []retention.Claim {
	if holders := d.holders.Load(); holders != nil {
		return *holders
	}
	return nil
}

// measureDisk looks at the free space. The sends that it has admitted since the last look may
// not be written yet, so it takes them off once more.
func (b *Broker) measureDisk() error {
	d := &b.disk
	free, total, err := d.fs.Space(b.config.StoreDir)
	if err != nil {
		return err
	}
	reserve, admitted := cmp.Or(b.config.DiskReserveBytes, min(total/10, maxDefaultReserveBytes)), d.admitted.Load()
	d.reserve.Store(reserve)
	d.total.Store(total)
	d.free.Store(free - admitted)
	d.admitted.Add(-admitted)

	// Sends stop just short of the reserve, so the free space alone does not show that they have.
	refused := d.refusedBytes.Load()
	refusing := free-refused < reserve
	if !refusing {
		d.refusedBytes.CompareAndSwap(refused, 0)
	}
	if refusing && !d.refusing {
		b.log.Error("refusing sends", "error", b.errDiskShort())
	} else if !refusing && d.refusing {
		b.log.Info("accepting sends again", "freeBytes", free)
	}
	d.refusing = refusing
	return nil
}

func (b *Broker) watchDisk() {
	if err := b.measureDisk(); err != nil {
		b.log.Error("cannot measure the disk", "error", err)
	}
}

func (b *Broker) errDiskShort() error {
	cause := "retention has nothing more to delete"
	if holders := b.disk.holdersNow(); len(holders) > 0 {
		cause = describeHolder(holders[0])
	}
	return protocol.Errorf(protocol.Unavailable, "the disk of %s is nearly full, and %s; sends resume when there is room", b.config.Name, cause)
}

func describeHolder(claim retention.Claim) string {
	if claim.Group == "" {
		return fmt.Sprintf("the topic %s has messages that have not expired and that no group reads", claim.Topic)
	}
	return fmt.Sprintf("the group %s has yet to read %s (run its consumers, or \"escrowmq group release %[1]s\")", claim.Group, claim.Topic)
}
