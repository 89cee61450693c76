package stock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// checkTimeout bounds one check. The stock client runs them one at a time.
const checkTimeout = 3 * time.Second

// outlet sends halves with stock producers.
type outlet struct {
	mq    *client.Client
	admin *admin.Client
	check sqltx.Check
	// byKey picks queues itself, and direct sends to the one named.
	byKey, direct rocketmq.TransactionProducer
	sending       sync.Map // of *half, by its message
}

// half is a message on its way, and what is to happen once it is stored.
type half struct {
	broker string
	then   func(broker string) client.Verdict
}

func newOutlet(ctx context.Context, mq *client.Client, group string, check sqltx.Check) (_ *outlet, err error) {
	if mq.Config().TLS != nil {
		return nil, errors.New("the stock client has no TLS, and would send in the clear: use sqltx.Open")
	}
	o := &outlet{mq: mq, check: check}
	if o.admin, err = admin.Beside(mq); err != nil {
		return nil, err
	}
	addresses, err := resolve(ctx, mq.Config().NameServers)
	if err != nil {
		return nil, err
	}
	if o.byKey, err = o.start(group, addresses, producer.NewHashQueueSelector()); err != nil {
		return nil, err
	}
	if o.direct, err = o.start(group, addresses, producer.NewManualQueueSelector()); err != nil {
		return nil, errors.Join(err, o.byKey.Shutdown())
	}
	if err := o.introduce(ctx); err != nil {
		return nil, errors.Join(err, o.Close(ctx))
	}
	return o, nil
}

// resolve returns addresses in numbers, which is all that the stock client takes.
func resolve(ctx context.Context, nameServers []string) (addresses []string, err error) {
	for _, address := range nameServers {
		host, port, _ := net.SplitHostPort(address) // The Client has checked it.
		hosts, failure := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
		for _, number := range hosts {
			addresses = append(addresses, net.JoinHostPort(number.Unmap().String(), port))
		}
		err = errors.Join(err, failure)
	}
	if len(addresses) > 0 {
		return addresses, nil
	}
	return nil, err
}

// start turns retries off: one could store a half on a second broker group, and a check would then commit both.
func (o *outlet) start(group string, nameServers []string, selector producer.QueueSelector) (rocketmq.TransactionProducer, error) {
	credentials := o.mq.Config().Credentials
	p, err := rocketmq.NewTransactionProducer(o,
		producer.WithNsResolver(primitive.NewPassthroughResolver(slices.Clone(nameServers))), producer.WithGroupName(group),
		producer.WithInstanceName("sqltx-"+rand.Text()[:10]), producer.WithRetry(0), producer.WithQueueSelector(selector),
		producer.WithInterceptor(o.noteBroker),
		producer.WithCredentials(primitive.Credentials{AccessKey: credentials.AccessKey, SecretKey: credentials.SecretKey}),
	)
	if err != nil {
		return nil, err
	}
	return p, p.Start()
}

// introduce rolls back a half on each broker group, in a topic that all of them have. From then on the
// producer has that topic's route, and so heartbeats to those that were down and to those that are added.
func (o *outlet) introduce(ctx context.Context) error {
	masters, failure := o.admin.Masters(ctx, protocol.TraceTopic)
	reached := false
	for _, m := range masters {
		introduction := primitive.NewMessage(protocol.TraceTopic, nil)
		introduction.WithProperty(sqltx.IntroductionProperty, "true")
		err := o.send(ctx, directed(introduction, m.Name), func(string) client.Verdict { return client.Rollback })
		reached, failure = reached || err == nil, errors.Join(failure, err)
	}
	if reached {
		return nil
	}
	return failure
}

func directed(m *primitive.Message, broker string) *primitive.Message {
	m.Queue = &primitive.MessageQueue{Topic: m.Topic, BrokerName: broker}
	return m
}

// Transact nests the client's transactions, which have one message each, and runs local in the innermost.
func (o *outlet) Transact(ctx context.Context, messages []client.Message, local func([]string) client.Verdict) error {
	halves, err := o.convert(ctx, messages)
	if err != nil {
		return err
	}
	var nest func(brokers []string) client.Verdict
	nest = func(brokers []string) client.Verdict {
		if len(brokers) == len(halves) {
			return local(brokers)
		}
		verdict := client.Rollback
		failure := o.send(ctx, halves[len(brokers)], func(broker string) client.Verdict {
			verdict = nest(append(brokers, broker))
			return verdict
		})
		err = cmp.Or(err, failure)
		return verdict
	}
	nest(nil)
	return err
}

// convert puts the cancellations first, one for each broker group, so that none takes in a delayed message of its own transaction.
// Delayed messages are due in the order of their sends. The rest are queued as they are committed, innermost first, so they go in reverse.
func (o *outlet) convert(ctx context.Context, messages []client.Message) ([]*primitive.Message, error) {
	var cancellations, delayed, prompt []*primitive.Message
	now := time.Now()
	for _, m := range messages {
		properties, err := o.mq.WireProperties(ctx, &m)
		if err != nil {
			return nil, err
		}
		if properties[primitive.PropertyMsgType] == "reply" { // The client would send it as one, past the transaction.
			return nil, errors.New("a message that is a reply cannot be in a transaction")
		}
		build := func() *primitive.Message {
			built := primitive.NewMessage(m.Topic, m.Body).WithShardingKey(cmp.Or(m.OrderKey, m.DedupKey))
			for name, value := range properties {
				built.WithProperty(name, value)
			}
			return built
		}
		switch {
		case !m.IsCancellation() && (m.Delay > 0 || m.DelayLevel > 0 || m.DeliverAt.After(now)):
			delayed = append(delayed, build())
			continue
		case !m.IsCancellation():
			prompt = append(prompt, build())
			continue
		}
		masters, err := o.admin.MastersOrMissing(ctx, m.Topic)
		if errors.Is(err, admin.ErrNoTopic) { // It has no timers, but the transaction needs a half.
			masters, err = o.admin.Masters(ctx, protocol.TraceTopic)
		}
		if err != nil {
			return nil, err
		}
		for _, master := range masters {
			cancellations = append(cancellations, directed(build(), master.Name))
		}
	}
	slices.Reverse(prompt)
	return slices.Concat(cancellations, delayed, prompt), nil
}

// send stores a half and has then decide it. It returns an error only if it has not called that.
func (o *outlet) send(ctx context.Context, m *primitive.Message, then func(broker string) client.Verdict) error {
	p := o.byKey
	if m.Queue != nil {
		p = o.direct
	}
	o.sending.Store(m, &half{then: then})
	result, err := p.SendMessageInTransaction(ctx, m)
	if _, unused := o.sending.LoadAndDelete(m); !unused {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("the half was not stored in full: %v", result))
}

func (o *outlet) noteBroker(ctx context.Context, request, reply any, next primitive.Invoker) error {
	err := next(ctx, request, reply)
	h, ours := o.sending.Load(request)
	if result, _ := reply.(*primitive.SendResult); ours && result != nil && result.MessageQueue != nil {
		h.(*half).broker = result.MessageQueue.BrokerName
	}
	return err
}

// ExecuteLocalTransaction implements primitive.TransactionListener.
func (o *outlet) ExecuteLocalTransaction(m *primitive.Message) primitive.LocalTransactionState {
	h, _ := o.sending.LoadAndDelete(m)
	return stateOf(h.(*half).then(h.(*half).broker))
}

// CheckLocalTransaction implements primitive.TransactionListener.
func (o *outlet) CheckLocalTransaction(m *primitive.MessageExt) primitive.LocalTransactionState {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	verdict, err := o.check(ctx, m.GetProperty)
	if err != nil {
		o.mq.Config().Log.Warn("cannot say how a transaction ended; the broker will ask again", "error", err)
	}
	return stateOf(verdict)
}

func stateOf(verdict client.Verdict) primitive.LocalTransactionState {
	switch verdict {
	case client.Commit:
		return primitive.CommitMessageState
	case client.Rollback, client.NotFound:
		return primitive.RollbackMessageState
	default:
		return primitive.RollbackMessageState + 1 // The client's release and its master spell "unknown" differently.
	}
}

func (o *outlet) Close(context.Context) error {
	return errors.Join(o.byKey.Shutdown(), o.direct.Shutdown())
}
