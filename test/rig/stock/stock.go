// Package stock sets up the unmodified rocketmq-client-go for tests and benchmarks.
//
// Left alone, that client logs every step, looks for a NameServer on the internet, and makes
// all producers and consumers of a process share one id and one connection. Importing this
// package silences it, unless ROCKETMQ_GO_LOG_LEVEL is set, and its clients are each apart.
package stock

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"
	"github.com/apache/rocketmq-client-go/v2/rlog"
)

func init() {
	if os.Getenv("ROCKETMQ_GO_LOG_LEVEL") == "" {
		rlog.SetLogLevel("fatal")
	}
}

// NameServers are the addresses of a cluster's NameServers, and the way to its clients.
type NameServers []string

// StartProducer returns a running producer.
func (n NameServers) StartProducer(group string, options ...producer.Option) (rocketmq.Producer, error) {
	p, err := rocketmq.NewProducer(n.producerOptions(group, options)...)
	if err != nil {
		return nil, err
	}
	return p, p.Start()
}

// StartTransactionProducer returns a running producer of transactional messages.
func (n NameServers) StartTransactionProducer(
	group string, listener primitive.TransactionListener, options ...producer.Option,
) (rocketmq.TransactionProducer, error) {
	p, err := rocketmq.NewTransactionProducer(listener, n.producerOptions(group, options)...)
	if err != nil {
		return nil, err
	}
	return p, p.Start()
}

// NewPushConsumer returns a consumer, for the caller to subscribe and start.
func (n NameServers) NewPushConsumer(group string, options ...consumer.Option) (rocketmq.PushConsumer, error) {
	return rocketmq.NewPushConsumer(n.consumerOptions(group, options)...)
}

// StartPullConsumer returns a running pull consumer.
func (n NameServers) StartPullConsumer(group string, s Subscription, options ...consumer.Option) (rocketmq.PullConsumer, error) {
	c, err := rocketmq.NewPullConsumer(n.consumerOptions(group, options)...)
	if err != nil {
		return nil, err
	}
	if err := c.Subscribe(s.Topic, s.selector()); err != nil {
		return nil, err
	}
	return c, c.Start()
}

func (n NameServers) consumerOptions(group string, options []consumer.Option) []consumer.Option {
	return append([]consumer.Option{
		consumer.WithNsResolver(n.Resolver()), consumer.WithGroupName(group), consumer.WithInstance(InstanceName()),
	}, options...)
}

func (n NameServers) producerOptions(group string, options []producer.Option) []producer.Option {
	return append([]producer.Option{
		producer.WithNsResolver(n.Resolver()), producer.WithGroupName(group), producer.WithInstanceName(InstanceName()),
	}, options...)
}

// Resolver returns the addresses in the form that the client's options take.
func (n NameServers) Resolver() primitive.NsResolver {
	return primitive.NewPassthroughResolver(slices.Clone(n))
}

var instances atomic.Int64

// InstanceName returns a name that gives a client an id and connections of its own.
func InstanceName() string { return fmt.Sprintf("%d-%d", os.Getpid(), instances.Add(1)) }
