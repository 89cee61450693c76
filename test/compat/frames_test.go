package compat

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	unknownCode    = 19999
	stockGoVersion = 317
)

// socket returns a bare connection that gives up in good time.
func (s *scene) socket(address string) net.Conn {
	s.t.Helper()
	socket, err := net.DialTimeout("tcp", address, rig.Patience)
	rig.Must(s.t, err)
	s.t.Cleanup(func() { _ = socket.Close() })
	rig.Must(s.t, socket.SetDeadline(time.Now().Add(rig.Patience)))
	return socket
}

func (s *scene) write(socket net.Conn, data []byte) {
	s.t.Helper()
	_, err := socket.Write(data)
	rig.Must(s.t, err)
}

func TestBinaryHeaders(t *testing.T) {
	s := onAnyCluster(t)
	s.client.Encoding = remoting.Binary
	s.fill("订单")
	s.client.Do(s.sendHalf("committed").Commit())
	s.wantQueue("订单", "committed")

	nameServer := wire.Dial(t, s.nameServers[0])
	nameServer.Encoding = remoting.Binary
	nameServer.Do(routeRequest(s.topic))
}

func TestUnknownCodeIsUnsupported(t *testing.T) {
	s := onAnyCluster(t)
	for _, client := range []*wire.Client{s.client, wire.Dial(t, s.nameServers[0])} {
		for range 2 { // The connection stays open.
			want(t, "the code", client.Call(remoting.NewRequest(unknownCode, nil)).Code, protocol.Unsupported)
		}
	}
}

func TestFrameMayArriveByteByByte(t *testing.T) {
	s := onAnyCluster(t)
	socket := s.socket(s.brokerAddr)
	for part := range slices.Chunk(remoting.AppendFrame(nil, s.message("order").Request()), 1) {
		s.write(socket, part)
	}
	reply, err := remoting.NewReader(socket).Read()
	rig.Must(t, err)
	s.client.Receipt(reply)
	s.wantQueue("order")
}

// The Go client writes its last offsets and closes at once.
func TestFramesBeforeACloseAreHandled(t *testing.T) {
	s := onAnyCluster(t)
	bodies, sender := numbered("order", 100), s.dial()
	for _, body := range bodies {
		sender.Notify(s.message(body).Request())
	}
	sender.Close()
	s.client.AwaitLength(s.topic, int64(len(bodies)))
}

// wantNoReplyToGo makes requests as the stock Go client, and then sends the message "last", which must be answered first.
func (s *scene) wantNoReplyToGo(requests ...*remoting.Command) {
	s.t.Helper()
	socket, last := s.socket(s.brokerAddr), s.message("last").Request()
	for i, request := range append(requests, last) {
		request.Language, request.Version, request.Opaque = remoting.Go, stockGoVersion, int32(i)
		s.write(socket, remoting.AppendFrame(nil, request))
	}
	reader := remoting.NewReader(socket)
	wantAnswered := func(request *remoting.Command) {
		reply, err := reader.Read()
		rig.Must(s.t, err)
		want(s.t, "the next request to be answered", reply.Opaque, request.Opaque)
	}
	wantAnswered(last)

	// A broker may answer out of order, so a held pull gives it the time to.
	idle := wire.Pull{Topic: s.newTopic(1), Hold: time.Second}.Request()
	idle.Opaque = last.Opaque + 1
	s.write(socket, remoting.AppendFrame(nil, idle))
	wantAnswered(idle)
}

// The Go client does not flag these requests as one-way, and replies that it leaves unread
// turn its close into a reset, which can lose its last requests.
func TestStockGoClientGetsNoReplyToOffsetsAndDecisions(t *testing.T) {
	failsOnRocketMQ(t, "it answers whatever is not flagged one-way")
	s := onAnyCluster(t)
	s.wantNoReplyToGo(wire.WriteOffset(s.group, s.topic, 0, 0), s.sendHalf("order").Commit())
	s.wantQueue("order", "last")
}

func TestBadFrameCostsOnlyItsConnection(t *testing.T) {
	frame := func(length, encoding, headerLength int, rest string) []byte {
		words := binary.BigEndian.AppendUint32(nil, uint32(length))
		return append(binary.BigEndian.AppendUint32(words, uint32(encoding<<24|headerLength)), rest...)
	}
	s := onAnyCluster(t)
	for name, data := range map[string][]byte{
		"over 16 MiB":                   frame(remoting.MaxFrameBytes+1, 0, 2, "{}"),
		"with no room for a header":     frame(0, 0, 0, ""),
		"with a header longer than it":  frame(6, 0, 100, "{}"),
		"whose header is not JSON":      frame(9, 0, 5, "{oops"),
		"whose binary header is cut":    frame(7, 1, 3, "\x00\x0a\x00"),
		"of an unknown header encoding": frame(6, 7, 2, "{}"),
	} {
		for _, address := range []string{s.brokerAddr, s.nameServers[0]} {
			socket := s.socket(address)
			s.write(socket, append(remoting.AppendFrame(nil, remoting.NewRequest(unknownCode, nil)), data...))
			if _, err := io.Copy(io.Discard, socket); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("%s kept a connection after a frame %s", address, name)
			}
		}
	}
	s.write(s.socket(s.brokerAddr), frame(1000, 0, 500, "stalls here"))

	s.sendEach(s.producer(), "order")
	s.wantQueue("order")
}
