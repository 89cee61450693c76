package wire

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// AsRequest returns m as a request whose reply the client with some id awaits.
func (m Message) AsRequest(clientID string) Message {
	return m.With(message.PropertyReplyTo, clientID).With("CORRELATION_ID", "wire-request").With("TTL", rig.Patience.Milliseconds())
}

// Reply returns the request that sends a reply to the client with some id.
func Reply(cluster, clientID, body string) *remoting.Command {
	request := Message{Topic: cluster + "_REPLY_TOPIC", Body: body}.AsRequest(clientID).With("MSG_TYPE", "reply").Request()
	request.Code = protocol.SendReplyV2
	return With(request, "j", 0, "k", false) // RocketMQ passes these on, and so needs them.
}

// AwaitReply returns the first reply that the broker has pushed to this client.
func (c *Client) AwaitReply() (reply *remoting.Command) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.replies) == 0 {
			return errors.New("no reply has come")
		}
		reply = c.replies[0]
		return nil
	})
	return reply
}
