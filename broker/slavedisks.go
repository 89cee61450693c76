package broker

import (
	"context"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// slaveDiskTimeout is how long a slave gets to say how its disk stands. One that does not holds up no sends.
const slaveDiskTimeout = time.Second

// slaveDisk is what a slave has said of its disk.
type slaveDisk struct {
	brokerID  int64
	roomBytes int64 // above its reserve
}

// slaveDiskLoop finds the slave with the least room. A slave must store whatever
// its master does, so only the master can keep its disk from filling up.
func (b *Broker) slaveDiskLoop(ctx context.Context) {
	every(diskTick, func() {
		var (
			asking  sync.WaitGroup
			mu      sync.Mutex
			fullest *slaveDisk
		)
		status := b.replica.Status()
		for _, member := range status.Members {
			if member.ID == status.Self.ID {
				continue
			}
			asking.Go(func() {
				room := b.askForRoom(ctx, member.Address)
				mu.Lock()
				defer mu.Unlock()
				if room != nil && (fullest == nil || *room < fullest.roomBytes) {
					fullest = &slaveDisk{brokerID: member.BrokerID, roomBytes: *room}
				}
			})
		}
		asking.Wait()
		b.disk.fullestSlave.Store(fullest)
	})(ctx)
}

// askForRoom returns nil if the slave does not say.
func (b *Broker) askForRoom(ctx context.Context, address string) *int64 {
	ctx, cancel := context.WithTimeout(ctx, slaveDiskTimeout)
	defer cancel()
	var status protocol.BrokerStatus
	reply, err := b.neighbours.call(ctx, b.guard.Dialer(), address, remoting.NewRequest(protocol.GetBrokerStatus, nil))
	if err != nil || protocol.DecodeBody(reply, &status) != nil {
		return nil
	}
	return status.DiskRoomBytes
}

// diskRoom is a node's answer to that.
func (n *node) diskRoom() *int64 {
	free, total, err := n.Disk.Space(n.Config.StoreDir)
	if err != nil {
		return nil
	}
	return new(free - reserveOf(&n.Config, total))
}
