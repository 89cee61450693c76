package broker

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/escrowmq/escrowmq/internal/config"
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
// The free space is that of the group's fullest broker. As it falls,
//
//	below twice the reserve, retention deletes what has been read, whatever its age;
//	below the reserve, sends are refused;
//	below half of it, so are retries and other copies. The rest is for decisions and offsets.
type diskSpace struct {
	fs       *vfs.Cushion
	released atomic.Bool // a group has been, since the last pass of retention

	free, total, reserve atomic.Int64 // at the last look
	admitted             atomic.Int64 // the bytes of sends since then
	holders              atomic.Pointer[[]retention.Claim]
	fullestSlave         atomic.Pointer[slaveDisk]
	limitingSlave        atomic.Pointer[slaveDisk] // that one, if it has less room than this broker

	// These are only for the log.
	refusedBytes atomic.Int64 // of the last send that did not fit, until it would
	refusing     bool
}

// admit reports whether a send fits, and counts it if so.
func (d *diskSpace) admit(bytes int) bool {
	if d.free.Load()-d.admitted.Add(int64(bytes)) >= d.reserve.Load() && !d.fs.IsSpent() {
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

func reserveOf(c *config.Broker, volumeBytes int64) int64 {
	return cmp.Or(c.DiskReserveBytes, min(volumeBytes/10, maxDefaultReserveBytes))
}

// measureDisk looks at the free space. The sends that it has admitted since the last look may
// not be written yet, so it takes them off once more.
func (b *Broker) measureDisk() error {
	d := &b.disk
	free, total, err := d.fs.Space(b.config.StoreDir)
	if err != nil {
		return err
	}
	reserve, admitted := reserveOf(&b.config, total), d.admitted.Load()
	slave := d.fullestSlave.Load()
	if slave != nil && reserve+slave.roomBytes < free {
		free = reserve + slave.roomBytes
	} else {
		slave = nil
	}
	d.limitingSlave.Store(slave)
	d.reserve.Store(reserve)
	d.total.Store(total)
	d.free.Store(free - admitted)
	d.admitted.Add(-admitted)

	// Sends stop just short of the reserve, so the free space alone does not show that they have.
	refused := d.refusedBytes.Load()
	refusing := free-refused < reserve || d.fs.IsSpent()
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
	owner := b.config.Name
	if slave := b.disk.limitingSlave.Load(); slave != nil {
		owner = fmt.Sprintf("the slave %d of %s", slave.brokerID, owner)
	}
	return protocol.Errorf(protocol.Unavailable, "the disk of %s is nearly full, and %s; sends resume when there is room", owner, cause)
}

func describeHolder(claim retention.Claim) string {
	if claim.Group == "" {
		return fmt.Sprintf("the topic %s has messages that have not expired and that no group reads", claim.Topic)
	}
	return fmt.Sprintf("the group %s has yet to read %s (run its consumers, or \"escrowmq group release %[1]s\")", claim.Group, claim.Topic)
}
