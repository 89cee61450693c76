package broker

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
)

const (
	// replyTimeout leaves time to answer the responder, whose own wait is 3 s.
	replyTimeout = 2 * time.Second
	// passedOnField marks a reply that comes from another broker group, and so goes no further.
	passedOnField = "passedOn"
)

// sendReply hands the reply to a request to the client that waits for it. Nothing is stored:
// that client waits only for seconds, and only in memory.
func (b *Broker) sendReply(r request) error {
	var send protocol.SendRequest
	command := r.Clone()
	if err := send.Decode(command); err != nil {
		return err
	}
	if err := r.account.CheckTopic(send.Topic, auth.Publish); err != nil {
		return err
	}
	if !strings.HasSuffix(send.Topic, protocol.ReplySuffix) {
		return protocol.Errorf(protocol.IllegalMessage, "a reply's topic must end in %s", protocol.ReplySuffix)
	}
	requester := send.Properties.Get(message.PropertyReplyTo)
	if requester == "" {
		return protocol.Errorf(protocol.IllegalMessage, "a reply needs the property %s of its request", message.PropertyReplyTo)
	}
	if err := b.checkBody(&send); err != nil {
		return err
	}
	if send.BornHost = r.from.Address; r.FromStockGo() { // It says that a long reply is compressed, but never compresses one.
		send.SysFlag &^= message.Compressed
	}
	go func(c caller) {
		ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
		defer cancel()
		var err error
		switch to := b.findRequester(requester); {
		case to != nil:
			err = b.pushReply(ctx, to, &send)
		case command.Fields.Get(passedOnField) != "" || !b.passReplyOn(ctx, command):
			err = errors.New("it is not connected")
		}
		if err != nil {
			b.answer(c, protocol.Errorf(protocol.SystemError, "the reply did not reach %.200q: %v", requester, err))
			return
		}
		succeed(c.to, receiptFields(message.OffsetID(b.storeHost, 0), max(0, send.QueueID), 0, "")...)
	}(r.caller)
	return nil
}

// withRequester puts the account before the client id to which a request wants its reply, since anybody can claim an id.
func (b *Broker) withRequester(p message.Properties, a *auth.Account, clientID string) message.Properties {
	if !b.guard.HasAccounts() {
		return p
	}
	return p.With(message.PropertyReplyTo, a.Name+":"+clientID)
}

// findRequester returns the session that withRequester has named, or nil.
func (b *Broker) findRequester(name string) *session.Session {
	if !b.guard.HasAccounts() {
		return b.sessions.Client(auth.Anonymous.Name, name)
	}
	account, clientID, _ := strings.Cut(name, ":")
	return b.sessions.Client(account, clientID)
}

func (b *Broker) pushReply(ctx context.Context, to *session.Session, send *protocol.SendRequest) error {
	now := b.now().UnixMilli()
	b.adapt(to, &send.Message)
	answer, err := to.Call(ctx, remoting.NewRequest(protocol.PushReply, send.Body,
		remoting.Text("producerGroup", send.Group), remoting.Text("topic", send.Topic), remoting.Int("queueId", send.QueueID),
		remoting.Text("defaultTopic", protocol.AutoCreateTopic), remoting.Int("defaultTopicQueueNums", send.DefaultQueues),
		remoting.Int("sysFlag", send.SysFlag), remoting.Int("flag", send.Flag), remoting.Int("reconsumeTimes", send.Reconsumes),
		remoting.Text("properties", string(send.Properties.With(message.PropertyReplyPushedAt, strconv.FormatInt(now, 10)))),
		remoting.Text("bornHost", send.BornHost.String()), remoting.Int("bornTimestamp", send.BornAt),
		remoting.Text("storeHost", b.storeHost.String()), remoting.Int("storeTimestamp", now),
	))
	if err != nil {
		return err
	}
	return protocol.Refusal(answer)
}

// passReplyOn tries the cluster's other broker groups. A responder picks any of
// them, but a requester is connected only to those that it has sent to.
func (b *Broker) passReplyOn(ctx context.Context, reply *remoting.Command) (delivered bool) {
	route, _ := b.registrar.LookUp(ctx, b.config.Cluster)                                                               // Without one, there is nobody to ask.
	reply.Fields = slices.DeleteFunc(reply.Fields, func(f remoting.Field) bool { return f.Key == auth.FieldAccessKey }) // This broker vouches for it.
	reply.Fields, reply.Flags = append(reply.Fields, remoting.Text(passedOnField, b.config.Name)), 0
	others := slices.DeleteFunc(route.Brokers, func(other protocol.RouteBroker) bool { return other.Name == b.config.Name })
	taken := make(chan bool, len(others))
	for _, other := range others { // Side by side, so that one that is silent does not use up the time.
		go func() {
			_, err := b.neighbours.call(ctx, b.guard.Dialer(), other.Addresses[protocol.MasterID], reply)
			taken <- err == nil
		}()
	}
	for range others {
		if <-taken {
			return true
		}
	}
	return false
}

// neighbours are connections to other brokers: the slaves, and the masters of other groups.
type neighbours struct {
	conns sync.Map // by address
}

func (n *neighbours) call(ctx context.Context, dialer remoting.Dialer, address string, request *remoting.Command) (*remoting.Command, error) {
	kept, _ := n.conns.Load(address)
	conn, _ := kept.(*remoting.Conn)
	if conn == nil || !conn.IsOpen() {
		var err error
		if conn, err = dialer.Dial(ctx, address); err != nil {
			return nil, err
		}
		if rival, _ := n.conns.Swap(address, conn); rival != nil {
			time.AfterFunc(replyTimeout, rival.(*remoting.Conn).Close)
		}
	}
	answer, err := conn.Call(ctx, request)
	if err != nil {
		return nil, err
	}
	return answer, protocol.Refusal(answer)
}

func (n *neighbours) close() {
	for _, conn := range n.conns.Range {
		conn.(*remoting.Conn).Close()
	}
}
