package forward

import (
	"bytes"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// serve runs a service until the test ends, and returns its address.
func serve(t *testing.T, service remoting.Service) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go remoting.Serve(t.Context(), listener, slog.New(slog.DiscardHandler), service)
	return listener.Addr().String()
}

func TestStoppingRelayRefusesPullsButAnswersWrites(t *testing.T) {
	master := serve(t, func(conn *remoting.Conn) (remoting.Handler, func()) {
		return func(request *remoting.Command) { conn.Responder(request).Reply(protocol.Success, "", nil) }, func() {}
	})
	board := New("slave", new(auth.Guard), func(request *remoting.Command) Treatment { return Treatment{Repeatable: request.Code == protocol.Pull} })
	board.Switch(Target{Address: master})
	client, err := remoting.Dialer{}.Dial(t.Context(), serve(t, board.Serve))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	want := func(request, answer int32) {
		t.Helper()
		if reply, err := client.Call(t.Context(), remoting.NewRequest(request, nil)); err != nil || reply.Code != answer {
			t.Fatalf("the request %d got %+v and %v, want the code %d", request, reply, err, answer)
		}
	}

	want(protocol.Pull, protocol.Success)
	board.BeginToStop()
	want(protocol.Pull, protocol.Unavailable)
	want(protocol.SendV2, protocol.Success)
}

func TestAClientThatReadsSlowlyIsNotTakenForASilentMaster(t *testing.T) {
	const pulls = 128
	backlog := make([]byte, 256<<10)
	master := serve(t, func(conn *remoting.Conn) (remoting.Handler, func()) {
		return func(request *remoting.Command) { conn.Responder(request).Reply(protocol.Success, "", backlog) }, func() {}
	})
	board := New("slave", new(auth.Guard), func(request *remoting.Command) Treatment { return Treatment{Repeatable: request.Code == protocol.Pull} })
	board.Switch(Target{Address: master})
	socket, err := net.Dial("tcp", serve(t, board.Serve))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close() //nolint:errcheck // All has been read.
	requests := bytes.Repeat(remoting.AppendFrame(nil, remoting.NewRequest(protocol.Pull, nil)), pulls)
	if _, err := socket.Write(remoting.AppendFrame(requests, remoting.NewRequest(protocol.SendV2, nil))); err != nil {
		t.Fatal(err)
	}
	time.Sleep(maxSilence + 2*grace) // The client is slow.
	for i, replies := 0, remoting.NewReader(socket); i <= pulls; i++ {
		if reply, err := replies.Read(); err != nil || reply.Code != protocol.Success {
			t.Fatalf("reply %d is %.80v: %v", i, reply, err)
		}
	}
}
