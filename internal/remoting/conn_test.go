package remoting

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, service Service) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { Serve(t.Context(), listener, slog.New(slog.DiscardHandler), service) })
	t.Cleanup(running.Wait)
	return listener.Addr().String()
}

func dial(t *testing.T, address string) *Conn {
	conn, err := Dialer{}.Dial(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestRepliesFindTheirCallsInAnyOrder(t *testing.T) {
	conn := dial(t, serve(t, func(conn *Conn) (Handler, func()) {
		return func(request *Command) {
			responder, body := conn.Responder(request), request.Clone().Body
			go responder.Reply(0, "", body)
		}, func() {}
	}))
	var calls sync.WaitGroup
	for i := range 200 {
		calls.Go(func() {
			if reply, err := conn.Call(t.Context(), NewRequest(1, []byte{byte(i)})); err != nil || reply.Body[0] != byte(i) {
				t.Errorf("call %d got %+v, %v", i, reply, err)
			}
		})
	}
	calls.Wait()
}

func TestCallsFailWhenTheConnectionEnds(t *testing.T) {
	conn := dial(t, serve(t, func(conn *Conn) (Handler, func()) { return func(*Command) { conn.Close() }, func() {} }))
	for range 2 {
		if _, err := conn.Call(t.Context(), NewRequest(1, nil)); !errors.Is(err, ErrClosed) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestRequestsSentBeforeACloseAreAllHandled(t *testing.T) {
	handled := make(chan int, 1)
	conn := dial(t, serve(t, func(*Conn) (Handler, func()) {
		count := 0
		return func(*Command) { count++ }, func() { handled <- count }
	}))
	for range 5000 {
		conn.Notify(NewRequest(1, nil))
	}
	conn.Close()
	if count := <-handled; count != 5000 {
		t.Fatalf("%d were handled", count)
	}
}

func TestAPeerThatNeverReadsIsNoLongerRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		conn := NewConn(near)
		var handled atomic.Int32
		go conn.Run(func(request *Command) { //nolint:errcheck // It ends with the pipe.
			handled.Add(1)
			conn.Responder(request).Reply(0, "", make([]byte, backlogBytes/2))
		})
		go func() {
			for range 100 {
				_, _ = far.Write(AppendFrame(nil, NewRequest(1, nil)))
			}
		}()
		synctest.Wait()
		if n := handled.Load(); n == 0 || n > 6 {
			t.Errorf("%d requests were handled", n)
		}
		conn.Close()
		<-conn.Done()
	})
}

func TestACallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	conn := dial(t, serve(t, func(*Conn) (Handler, func()) { return func(*Command) { cancel() }, func() {} }))
	if _, err := conn.Call(ctx, NewRequest(1, nil)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
