package bench

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// fakeBroker is a NameServer and a broker with one queue, of which it keeps only the length.
type fakeBroker struct {
	copies      int64 // that each send adds to the queue
	pullSkips   int64 // how many offsets each pull jumps over
	firstResult int32 // of the first send

	address netip.AddrPort
	sends   atomic.Int64
	length  atomic.Int64
}

func (b *fakeBroker) answer(request *remoting.Command, to remoting.Responder) {
	switch request.Code {
	case protocol.GetRoute:
		to.Reply(protocol.Success, "", protocol.EncodeBody(protocol.Route{
			Brokers: []protocol.RouteBroker{{Addresses: map[int64]string{protocol.MasterID: b.address.String()}}},
			Queues:  []protocol.RouteQueues{{ReadQueues: 1, WriteQueues: 1}},
		}))
	case protocol.MinOffset:
		to.Reply(protocol.Success, "", nil, remoting.Int("offset", 0))
	case protocol.MaxOffset:
		to.Reply(protocol.Success, "", nil, remoting.Int("offset", b.length.Load()))
	case protocol.Send:
		if b.sends.Add(1) == 1 && b.firstResult != protocol.Success {
			to.Reply(b.firstResult, "not now", nil)
			return
		}
		b.length.Add(b.copies)
		to.Reply(protocol.Success, "", nil)
	case protocol.Pull:
		header := protocol.ReadHeader(request)
		m := message.Message{QueueOffset: header.Int64("queueOffset") + b.pullSkips}
		to.Reply(protocol.Success, "", m.Append(nil), remoting.Int("nextBeginOffset", m.QueueOffset+1))
	}
}

// open serves b until the test ends, and returns its topic.
func (b *fakeBroker) open(t *testing.T) *Topic {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b.address = netip.MustParseAddrPort(listener.Addr().String())
	service := func(conn *remoting.Conn) (remoting.Handler, func()) {
		return func(request *remoting.Command) { b.answer(request, conn.Responder(request)) }, func() {}
	}
	var server sync.WaitGroup
	server.Go(func() { remoting.Serve(t.Context(), listener, slog.New(slog.DiscardHandler), service) })
	t.Cleanup(server.Wait)

	options := DefaultOptions()
	options.NameServers, options.Queues, options.BacklogMiB = []string{b.address.String()}, 1, 1
	topic, err := Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(topic.Close)
	return topic
}

var briefly = Plan{Window: 20 * time.Millisecond, Windows: 1}

func TestLoadsNoticeAFaultyBroker(t *testing.T) {
	for _, c := range []struct {
		name     string
		broker   *fakeBroker
		workload Workload
		want     string
	}{
		{"doubled sends", &fakeBroker{copies: 2}, Sends, "but the queues of escrowmq-bench grew by"},
		{"a refused send", &fakeBroker{copies: 1, firstResult: protocol.NoPermission}, Sends, "not now"},
		{"a half with no receipt", &fakeBroker{}, Transactions, "is not an offset id"},
		{"a filter that is ignored", &fakeBroker{copies: 1}, TagPulls, "came in place of offset"},
		{"a gap in a pull", &fakeBroker{copies: 1, pullSkips: 1}, Pulls, "came in place of offset"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := c.broker.open(t).Measure(t.Context(), briefly, c.workload)
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestLostSendsDoNotPass(t *testing.T) {
	topic := new(fakeBroker).open(t)
	ctx, cancel := context.WithTimeout(t.Context(), 10*pollInterval)
	defer cancel()
	if _, err := topic.Measure(ctx, briefly, Sends); err == nil {
		t.Error("the load passed, though nothing entered the queue")
	}
}

func TestBusyRequestIsRepeatedAndCountedOnce(t *testing.T) {
	broker := &fakeBroker{copies: 1, firstResult: Busy}
	result, err := broker.open(t).Measure(t.Context(), briefly, Sends)
	if err != nil || result.Refusals != 1 || result.Messages != broker.sends.Load()-1 {
		t.Errorf("got %+v, %v after %d sends", result, err, broker.sends.Load())
	}
}
