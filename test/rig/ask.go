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
	request.Language = remoting.Java
	err := protocol.AskOnce(ctx, remoting.Dialer{}, address, request, &body)
	return body, err
}
