package protocol

import (
	"context"
	"encoding/json"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Ask sends a request that must succeed, and reads the JSON body of its reply into answer unless that is nil.
func Ask(ctx context.Context, conn *remoting.Conn, request *remoting.Command, answer any) error {
	reply, err := conn.Call(ctx, request)
	if err != nil {
		return err
	}
	if err := Refusal(reply); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(reply.Body, answer)
}

// AskOnce is Ask on a connection of its own.
func AskOnce(ctx context.Context, dialer remoting.Dialer, address string, request *remoting.Command, answer any) error {
	conn, err := dialer.Dial(ctx, address)
	if err != nil {
		return err
	}
	defer func() {
		conn.Close()
		<-conn.Done()
	}()
	return Ask(ctx, conn, request, answer)
}
