package rig

import (
	"context"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const askTimeout = 10 * time.Second

// Ask makes one request on a connection of its own, as a Java client would, and returns the reply's body.
// A refusal is a *protocol.Error.
func Ask[Reply any](ctx context.Context, address string, request *remoting.Command) (body Reply, _ error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	conn, err := remoting.Dial(ctx, address)
	if err != nil {
		return body, err
	}
	defer conn.Close()

	request.Language = remoting.Java
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return body, err
	}
	if err := protocol.Refusal(reply); err != nil {
		return body, err
	}
	err = protocol.DecodeBody(reply, &body)
	return body, err
}
