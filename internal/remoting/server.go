package remoting

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
)

// acceptPause is the rest after a failed accept, which mostly means that descriptors ran out.
const acceptPause = 50 * time.Millisecond

// Service is what a server does with a connection. It returns the connection's handler,
// and a function that is called after the last request has been handled.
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
	defer context.AfterFunc(ctx, conn.Close)()
	handle, ended := service(conn)
	defer ended()
	if err := conn.Run(handle); errors.Is(err, ErrMalformed) {
		log.Warn("closed a connection", "client", conn.RemoteAddr().String(), "error", err)
	}
}
