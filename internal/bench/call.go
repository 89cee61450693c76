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

func dial(ctx context.Context, address string) (*remoting.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return remoting.Dial(ctx, address)
}

func hangUp(conn *remoting.Conn) {
	conn.Close()
	<-conn.Done()
}

// call returns the reply to a request, which must be a success.
func call(ctx context.Context, conn *remoting.Conn, request *remoting.Command) (*remoting.Command, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	reply, err := conn.Call(ctx, request)
	if err == nil {
		err = protocol.Refusal(reply)
	}
	if err != nil {
		return nil, fmt.Errorf("request %d to %s: %w", request.Code, conn.RemoteAddr(), err)
	}
	return reply, nil
}

// callOnce is call on a connection of its own.
func callOnce(ctx context.Context, address string, request *remoting.Command) (*remoting.Command, error) {
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	return call(ctx, conn, request)
}
