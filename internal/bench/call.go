package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// Patience is how long a broker or NameServer may make no progress before a run fails.
	Patience = 20 * time.Second
	// pollInterval is the pause between looks at something that should happen soon.
	pollInterval = 20 * time.Millisecond
)

func (o Options) dial(ctx context.Context, address string) (*remoting.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return o.Credentials.Dialer(o.TLS).Dial(ctx, address)
}

func hangUp(conn *remoting.Conn) {
	conn.Close()
	<-conn.Done()
}

// exchange returns the reply to a request, whatever its result.
func exchange(ctx context.Context, conn *remoting.Conn, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	reply, err := conn.Call(ctx, request)
	return reply, requestFailed(conn, request, err)
}

// call returns the reply to a request, which must be a success.
func call(ctx context.Context, conn *remoting.Conn, request *remoting.Command) (*remoting.Command, error) {
	reply, err := exchange(ctx, conn, request)
	if err != nil {
		return nil, err
	}
	return reply, requestFailed(conn, request, protocol.Refusal(reply))
}

// requestFailed adds to err, unless it is nil, which request it befell.
func requestFailed(conn *remoting.Conn, request *remoting.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("request %d to %s: %w", request.Code, conn.RemoteAddr(), err)
}
