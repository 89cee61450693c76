package limits

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	memoryLimit = 256 << 20
	bulkyTopic  = "bulky"
)

var capped = quickChecks.With(rig.Settings{"memoryLimitBytes": strconv.Itoa(memoryLimit), "maxConnections": "6000"})

func TestOrdinaryClientsGoOnAmongThoseThatHoard(t *testing.T) {
	server, _ := startServer(t, capped)
	goOnAmongHoarders(t, server.NameServerAddr, server, server, 5000)
}

func TestTheyDoSoTooWhenThoseComeThroughASlave(t *testing.T) {
	onlyInSoak(t)
	nameServer, brokers := startGroup(t, capped, capped)
	goOnAmongHoarders(t, nameServer, brokers[0], brokers[1], 2000)
}

func goOnAmongHoarders(t *testing.T, nameServer string, master, door *rig.Server, idle int) {
	client, bulky := wire.Dial(t, door.BrokerAddr), wire.Message{Topic: bulkyTopic, Body: strings.Repeat("x", 4<<20)}
	client.Send(bulky)
	for range 32 {
		client.Send(wire.Message{Topic: bulkyTopic, Queue: 1, Body: strings.Repeat("x", 8<<10)})
	}
	inbox, l := load.Consume(t, nameServer), load.Start(t, nameServer, load.Options{Rest: 5 * time.Millisecond})
	awaitProgress(t, l)

	var sockets []net.Conn
	for range idle {
		sockets = append(sockets, dial(t, door.BrokerAddr))
		reply, err := ask(sockets[len(sockets)-1], wire.Pull{Topic: bulkyTopic, Queue: 2}.Request())
		if err != nil || reply.Code != protocol.NothingToPull {
			t.Fatalf("connection %d got %+v, %v", len(sockets), reply, err)
		}
	}
	t.Logf("with %d idle connections, the peak is %d MiB", idle, peakBytes(t, door)>>20)
	stall(t, door.BrokerAddr)
	for i := range 100 {
		pulls := bytes.Repeat(remoting.AppendFrame(nil, wire.Pull{Topic: bulkyTopic, Queue: int32(i % 2)}.Request()), 100)
		go dial(t, door.BrokerAddr).Write(pulls) //nolint:errcheck // It may be cut off.
	}
	rig.Eventually(t, func() error {
		if evicted := master.Metrics(t)["escrowmq_port_evicted_total"] + door.Metrics(t)["escrowmq_port_evicted_total"]; evicted < 25 {
			return fmt.Errorf("%v have been closed", evicted)
		}
		return nil
	})
	client.Send(wire.Message{Topic: bulkyTopic, Queue: 3, Body: strings.Repeat("x", 100<<10)})

	contents := finish(t, l, master)
	wantNoFailedCall(t, l)
	rig.Eventually(t, func() error {
		if got := len(inbox.Messages()); got < len(contents) {
			return fmt.Errorf("the consumer has %d of %d messages", got, len(contents))
		}
		return nil
	})
	for _, socket := range sockets {
		_, err := ask(socket, wire.Request(protocol.MaxOffset, "topic", topic, "queueId", 0))
		rig.Must(t, err)
	}
	if wantWithinLimit(t, master); door != master {
		wantWithinLimit(t, door)
	}
}

func TestANameServerAnswersAmongUnfinishedFrames(t *testing.T) {
	server, _ := startServer(t, capped)
	stall(t, server.NameServerAddr)
	rig.Eventually(t, func() error {
		rig.Must(t, rig.InRoute(t.Context(), server.NameServerAddr, topic, server.BrokerAddr))
		if !strings.Contains(server.Log(), "left a long frame unfinished") {
			return fmt.Errorf("no connection has been closed, at a peak of %d MiB", peakBytes(t, server)>>20)
		}
		return nil
	})
	wantWithinLimit(t, server)
}

func TestLargeMessagesTakeTurns(t *testing.T) {
	server, _ := startServer(t, capped)
	request := wire.Message{Topic: topic, Body: strings.Repeat("x", 4<<20)}.Request()
	var sends []func() *remoting.Command
	for range 60 {
		sends = append(sends, wire.Dial(t, server.BrokerAddr).Go(request))
	}
	for _, await := range sends {
		if reply := await(); reply.Code != protocol.Success { // On a disk that cannot keep up.
			wantRefusal(t, reply, protocol.Unavailable, "not responding")
		}
	}
	awaitMetric(t, server, "escrowmq_port_buffer_bytes", 0)
	wantWithinLimit(t, server)
}

func TestHeldMessagesStopShortOfTheMemory(t *testing.T) {
	for kind, m := range map[string]wire.Message{"halves": half, "timers": order.After(time.Hour)} {
		t.Run(kind, func(t *testing.T) {
			if kind == "timers" {
				onlyInSoak(t)
			}
			server, client := startServer(t, rig.Settings{"memoryLimitBytes": strconv.Itoa(memoryLimit)})
			open, sent := client.SendHalf(half), 0
			reply := new(remoting.Command)
			for ; reply.Code == protocol.Success; sent += 1000 {
				for range 999 {
					client.Go(m.Request())
				}
				reply = client.Call(m.Request())
			}
			t.Logf("%d were sent", sent)
			wantRefusal(t, reply, protocol.Unavailable, "memoryLimitBytes")
			client.Do(open.Commit())
			client.Send(order)
			wantWithinLimit(t, server)
		})
	}
}

// stall opens 100 connections that announce the longest frame. Most send a little of it, and some nearly all.
func stall(t *testing.T, address string) {
	frame := make([]byte, remoting.MaxFrameBytes)
	binary.BigEndian.PutUint32(frame, remoting.MaxFrameBytes)
	for i := range 100 {
		go dial(t, address).Write(frame[:[]int{100, 10 << 10, 300 << 10, len(frame)}[i%4]]) //nolint:errcheck // It may be cut off.
	}
}

func onlyInSoak(t *testing.T) {
	t.Helper()
	if os.Getenv("ESCROWMQ_SOAK") == "" {
		t.Skip("it is slow, and is run by make soak")
	}
}

func peakBytes(t *testing.T, server *rig.Server) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", server.Pid()))
	rig.Must(t, err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)[1]))
	rig.Must(t, err)
	return kibibytes << 10
}

func wantWithinLimit(t *testing.T, server *rig.Server) {
	t.Helper()
	peak := peakBytes(t, server)
	if t.Logf("the peak of resident memory is %d MiB", peak>>20); peak > memoryLimit {
		t.Errorf("that is over %d MiB", memoryLimit>>20)
	}
}
