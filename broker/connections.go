package broker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
)

// What RocketMQ's admin libraries ask about clients.

// relayTimeout leaves time to answer a library, whose own wait is 5 s or more.
const relayTimeout = 4 * time.Second

func connectionOf(s *session.Session, clientID string) protocol.Connection {
	return protocol.Connection{
		ClientID: cmp.Or(clientID, s.Address.String()), Address: s.Address.String(),
		Language: s.Dialect().Language.String(), Version: s.Dialect().Version,
	}
}

func (b *Broker) consumerConnections(r request) error {
	header := protocol.ReadHeader(r.Command)
	name := header.Text("consumerGroup")
	group := b.sessions.Group(name)
	if len(group.Members()) == 0 {
		return cmp.Or(header.Err(), protocol.Errorf(protocol.ConsumerOffline, "the group %.200q has no members", name))
	}
	body := protocol.Connections{Subscriptions: map[string]protocol.SubscriptionInfo{}}
	for _, m := range group.Clients() {
		body.Connections = append(body.Connections, connectionOf(m.Session, m.ClientID))
		body.Type, body.Model, body.From = m.Type, m.Model, m.From
		for _, wanted := range m.Subscriptions {
			compiled, _ := m.Subscription(wanted.Topic)
			body.Subscriptions[wanted.Topic] = protocol.SubscriptionInfo{Subscription: wanted, Tags: append([]string{}, compiled.Filter.Tags()...)}
		}
	}
	succeedWith(r.to, body)
	return nil
}

func (b *Broker) producerConnections(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, listed := header.Text("producerGroup"), map[string]bool{}
	var body protocol.Connections
	for _, p := range b.sessions.Producers(group) {
		if c := connectionOf(p.Session, p.ClientID); !listed[c.ClientID] {
			body.Connections, listed[c.ClientID] = append(body.Connections, c), true
		}
	}
	if len(body.Connections) == 0 {
		return cmp.Or(header.Err(), protocol.Errorf(protocol.SystemError, "the producer group %.200q has no members", group))
	}
	succeedWith(r.to, body)
	return nil
}

// runningInfo asks a consumer how it is running.
func (b *Broker) runningInfo(r request) error {
	header := protocol.ReadHeader(r.Command)
	member, err := b.memberIn(&header)
	if err == nil {
		relay(r.to, member, protocol.RunningInfo, nil, remoting.Text("jstackEnable", strconv.FormatBool(header.Bool("jstackEnable"))))
	}
	return err
}

// redeliver has a push consumer consume the message that an offset id names. Whatever comes of it, no offset moves.
func (b *Broker) redeliver(r request) error {
	header := protocol.ReadHeader(r.Command)
	id, to := header.Text("msgId"), r.to
	member, err := b.memberIn(&header)
	if err != nil {
		return err
	}
	if member.Type != protocol.ConsumePush {
		return protocol.Errorf(protocol.IllegalOperation, "%s is not a push consumer, so it cannot be handed a message", member.ClientID)
	}
	_, position, err := message.ParseOffsetID(id)
	if err != nil {
		return protocol.Errorf(protocol.BadParameter, "msgId: %v", err)
	}
	b.withFound(r.caller, member.Session, atPosition(position), func(found []state.Queued, records []byte) error {
		if found[0].Offset < 0 {
			return protocol.Errorf(protocol.IllegalOperation, "the message %s is held, as an open transaction or a timer is, and not in a queue", id)
		}
		relay(to, member, protocol.ConsumeDirectly, slices.Clone(records), remoting.Text("msgId", id), remoting.Text("brokerName", b.config.Name))
		return nil
	})
	return nil
}

// memberIn returns the consumer that a header names, once the header's other fields have been read.
func (b *Broker) memberIn(header *protocol.Header) (*session.Member, error) {
	group, clientID := header.Text("consumerGroup"), header.Text("clientId")
	if err := header.Err(); err != nil {
		return nil, err
	}
	for _, m := range b.sessions.Group(group).Clients() {
		if m.ClientID == clientID {
			return m, nil
		}
	}
	return nil, protocol.Errorf(protocol.SystemError, "%.200q is not a member of %.200q", clientID, group)
}

// relay puts a library's question to a consumer, and passes on the answer untouched.
func relay(to remoting.Responder, m *session.Member, code int32, body []byte, fields ...remoting.Field) {
	fields = append(fields, remoting.Text("consumerGroup", m.Group), remoting.Text("clientId", m.ClientID))
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), relayTimeout)
		defer cancel()
		if answer, err := m.Session.Call(ctx, remoting.NewRequest(code, body, fields...)); err != nil {
			protocol.Refuse(to, fmt.Errorf("%s does not answer: %w", m.ClientID, err))
		} else {
			to.Reply(answer.Code, answer.Remark, answer.Body)
		}
	}()
}
