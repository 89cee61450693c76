package remoting

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
)

const (
	// acceptPause is the rest after a failed accept, which mostly means that descriptors ran out.
	acceptPause = 50 * time.Millisecond
	// lastCall is how long a stopping server goes on reading, for the requests that are on their way.
	lastCall = 20 * time.Millisecond
	// stopTimeout is how long it then waits for a connection's last replies.
	stopTimeout = 3 * time.Second
)

// Service is what a server does with a connection. It returns the connection's handler,
// and a function that is called after the last request has been handled, while replies can still be sent.
type Service func(conn *Conn) (handle Handler, ended func())

// Serve runs service on each connection to listener until ctx ends. It then closes the
// listener and the connections, and waits for their handlers.
func Serve(ctx context.Context, listener net.Listener, log *slog.Logger, service Service) {
	var connections sync.WaitGroup
	defer connections.Wait()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { serveConn(ctx, NewConn(socket), log, service) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			log.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

func serveConn(ctx context.Context, conn *Conn, log *slog.Logger, service Service) {
	defer context.AfterFunc(ctx, func() {
		// A client that got a reply now would send its next request into a connection that is closing,
		// and the Go client would wait out its timeout. So the last replies go out with the close.
		conn.out.cork()
		conn.in.endAfter(lastCall)
		select {
		case <-conn.Done():
		case <-time.After(stopTimeout):
			conn.Close()
		}
	})()
	if err := conn.run(service(conn)); errors.Is(err, ErrMalformed) {
		log.Warn("closed a connection", "client", conn.RemoteAddr().String(), "error", err)
	}
}
