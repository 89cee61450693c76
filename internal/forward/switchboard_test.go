package forward

import (
	"log/slog"
	"net"
	"testing"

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
