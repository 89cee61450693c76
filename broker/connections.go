package broker

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
)

// What RocketMQ's admin libraries ask about clients.

// runningInfoTimeout leaves time to answer a library, whose own wait is 5 s or more.
const runningInfoTimeout = 4 * time.Second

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

// runningInfo puts a library's question to a consumer, and passes on the answer untouched.
func (b *Broker) runningInfo(r request) error {
	header := protocol.ReadHeader(r.Command)
	group, clientID := header.Text("consumerGroup"), header.Text("clientId")
	for _, m := range b.sessions.Group(group).Clients() {
		if m.ClientID != clientID {
			continue
		}
		question := remoting.NewRequest(protocol.RunningInfo, nil, remoting.Text("consumerGroup", group),
			remoting.Text("clientId", clientID), remoting.Text("jstackEnable", strconv.FormatBool(header.Bool("jstackEnable"))))
		go func(to remoting.Responder) {
			ctx, cancel := context.WithTimeout(context.Background(), runningInfoTimeout)
			defer cancel()
			if answer, err := m.Session.Call(ctx, question); err != nil {
				protocol.Refuse(to, fmt.Errorf("%s does not answer: %w", clientID, err))
			} else {
				to.Reply(answer.Code, answer.Remark, answer.Body)
			}
		}(r.to)
		return nil
	}
	return cmp.Or(header.Err(), protocol.Errorf(protocol.SystemError, "%.200q is not a member of %.200q", clientID, group))
}
