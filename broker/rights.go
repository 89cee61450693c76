package broker

import (
	"cmp"
	"strings"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/group"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/txn"
)

// need says what the account behind a request must be allowed. A rule that has none refuses everybody.
type need func(*auth.Account, *remoting.Command) error

func (n need) check(a *auth.Account, c *remoting.Command) error {
	if n == nil || a == nil { // The account may just have been taken out.
		return auth.ErrNoRule
	}
	return n(a, c)
}

func admin(a *auth.Account, _ *remoting.Command) error { return a.CheckAdmin() }

// anyAccount is for a request that touches nothing but its own connection.
func anyAccount(*auth.Account, *remoting.Command) error { return nil }

// inHandler is for a request whose topics are named in its body, or by a stored record. Its handler checks each.
func inHandler(*auth.Account, *remoting.Command) error { return nil }

func onTopic(right auth.Right) need {
	return func(a *auth.Account, c *remoting.Command) error { return a.CheckTopic(c.Fields.Get("topic"), right) }
}

func onGroup(field string) need {
	return func(a *auth.Account, c *remoting.Command) error { return a.CheckGroup(c.Fields.Get(field)) }
}

func asReader(a *auth.Account, c *remoting.Command) error {
	return a.CheckReader(c.Fields.Get("consumerGroup"), c.Fields.Get("topic"))
}

func asReaderOrTool(a *auth.Account, c *remoting.Command) error {
	return checkReader(a, c.Fields.Get("consumerGroup"), c.Fields.Get("topic"))
}

// checkReader lets whoever may read a topic do so under the name that tools use.
func checkReader(a *auth.Account, name, topic string) error {
	if group.IsTool(name) {
		return a.CheckTopic(topic, auth.Subscribe)
	}
	return a.CheckReader(name, topic)
}

// checkStored refuses an account that may not read a stored message. The right to a group's retries
// is not enough, since it would show what that group has failed on in anybody's topic.
func checkStored(a *auth.Account, m *record.Message) error {
	if a.IsAdmin() {
		return nil
	}
	return cmp.Or(a.CheckStored(m.Topic, auth.Subscribe), a.CheckStored(m.FirstTopic(), auth.Subscribe))
}

// checkRetry refuses a retry that says it is from a topic which its sender may not read, since it would hold up those behind it.
// An orderly Java consumer leaves out the topic's namespace, which is then put back.
func checkRetry(a *auth.Account, m *record.Message, group string) error {
	topic := cmp.Or(m.Properties.Get(message.PropertyRetryTopic), m.Topic)
	if namespace, _, has := strings.Cut(group, "%"); has && !a.HasTopic(topic, auth.Subscribe) {
		topic = namespace + "%" + topic
		m.Properties = m.Properties.With(message.PropertyRetryTopic, topic)
	}
	return a.CheckTopic(topic, auth.Subscribe)
}

func checkConsumer(a *auth.Account, c protocol.Consumer) error {
	err := a.CheckGroup(c.Group)
	for _, wanted := range c.Subscriptions {
		if wanted.Topic != protocol.RetryPrefix+c.Group {
			err = cmp.Or(err, a.CheckTopic(wanted.Topic, auth.Subscribe))
		}
	}
	return err
}

// checkDecider refuses an account that may not publish to the topic of the half at a position.
func (b *Broker) checkDecider(a *auth.Account, position int64) error {
	if a.IsAdmin() {
		return nil
	}
	end := b.state.End() // Before the look, so that a half which is not open then never will be.
	if topic, open := b.state.TopicOfHalf(position); open {
		return a.CheckStored(topic, auth.Publish)
	}
	if position >= end {
		return errNoHalf(position)
	}
	reader := b.readers.Get().(*reader)
	defer b.readers.Put(reader)
	if m, err := reader.Settled(position); err == nil {
		return a.CheckStored(m.Topic, auth.Publish)
	}
	return nil // The decision can change nothing.
}

// mayCheckWith reports whether a producer may be shown a half. Anybody can join a producer group.
func (b *Broker) mayCheckWith(producer txn.ProducerID, queue consumequeue.ID) bool {
	to := b.sessions.Get(session.ID(producer))
	return to != nil && (to.Account().IsAdmin() || to.Account().HasTopic(b.state.TopicOf(queue), auth.Publish))
}

// operatorOf names the person behind a request: the account, and whom the request says that it acts for.
func operatorOf(a *auth.Account, command *remoting.Command, isChange bool) string {
	const maxBytes = 100
	said := command.Fields.Get(protocol.OperatorField)
	switch said = strings.Clone(said[:min(len(said), maxBytes)]); {
	case said == "" && isChange:
		return a.Name
	case said == "" || a == auth.Anonymous:
		return said
	default:
		return a.Name + " (" + said + ")"
	}
}
