package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// nothingFlag makes this program a NameServer and a broker that only counts what it is sent. Its rate is the ceiling of a driver.
const nothingFlag = "-store-nothing"

func startNothing(_ context.Context, r *rig.Rig, _ bench.Options) ([]*rig.Server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	server, address, err := r.Program(self, nothingFlag, "ready")
	if err != nil {
		return nil, err
	}
	server.NameServerAddr, server.BrokerAddr = address, address
	return []*rig.Server{server}, server.Start()
}

func serveNothing(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	c := &counter{address: netip.MustParseAddrPort(address), numbers: map[string]int64{}}
	fmt.Println("ready")
	remoting.Serve(ctx, listener, slog.Default(), func(conn *remoting.Conn) (remoting.Handler, func()) {
		return func(request *remoting.Command) { c.handle(request, conn.Responder(request)) }, func() {}
	})
	return nil
}

// counter counts all of a topic's messages as its first queue's. A half's position is the number of its topic.
type counter struct {
	address netip.AddrPort
	mu      sync.Mutex
	numbers map[string]int64
	lengths []int64
}

func (c *counter) numberOf(topic string) int64 {
	number, known := c.numbers[topic]
	if !known {
		number, c.lengths = int64(len(c.lengths)), append(c.lengths, 0)
		c.numbers[strings.Clone(topic)] = number
	}
	return number
}

func (c *counter) handle(request *remoting.Command, to remoting.Responder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch header := protocol.ReadHeader(request); request.Code {
	case protocol.Send:
		number := c.numberOf(header.Text("topic"))
		if message.SysFlag(header.Int64("sysFlag"))&message.Prepared == 0 {
			c.lengths[number]++
		}
		to.Reply(protocol.Success, "", nil, remoting.Text("msgId", message.OffsetID(c.address, number)),
			remoting.Text("queueId", header.Text("queueId")), remoting.Text("queueOffset", "0"))
	case protocol.EndTransaction:
		if c.lengths[header.Int64("commitLogOffset")]++; !request.FromStockGo() { // That one never reads the reply.
			to.Reply(protocol.Success, "", nil)
		}
	case protocol.MaxOffset:
		var length int64
		if number := c.numberOf(header.Text("topic")); header.Int64("queueId") == 0 {
			length = c.lengths[number]
		}
		to.Reply(protocol.Success, "", nil, remoting.Int("offset", length))
	case protocol.GetRoute:
		const queues = 1024
		to.Reply(protocol.Success, "", protocol.EncodeBody(protocol.Route{
			Brokers: []protocol.RouteBroker{{Name: rig.BrokerName, Addresses: map[int64]string{protocol.MasterID: c.address.String()}}},
			Queues:  []protocol.RouteQueues{{BrokerName: rig.BrokerName, ReadQueues: queues, WriteQueues: queues, Perm: protocol.PermReadWrite}},
		}))
	default:
		to.Reply(protocol.Success, "", nil)
	}
}
