package compat

import (
	"crypto/rand"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// largest is a message with the longest body, which does not compress, and a long property.
type largest struct {
	*scene
	body, note string
	options    []producer.Option
}

func (l largest) stockMessage() *primitive.Message { return l.stockMessageWith(l.body, "note", l.note) }

func (l largest) isWhole(m *primitive.MessageExt) bool {
	return string(m.Body) == l.body && m.GetProperty("note") == l.note
}

func (l largest) send(m *primitive.Message) {
	l.t.Helper()
	p, err := l.nameServers.StartProducer(l.group, l.options...)
	l.scene.send(running(l.t, p, err), m)
}

func (l largest) transact(listener stock.Listener) {
	l.t.Helper()
	p, err := l.nameServers.StartTransactionProducer(l.group, listener, l.options...)
	l.scene.transact(running(l.t, p, err), l.stockMessage())
}

// wantRetried asserts that the message is delivered whole, and again after it has failed.
func (l largest) wantRetried(orderly bool) {
	l.t.Helper()
	l.createRetryTopic()
	inbox := l.subscribe(l.group, stock.Subscription{Orderly: orderly, Fails: failsOnce})
	l.wantConsumed(inbox, l.body, l.body)
	for _, d := range inbox.Messages() {
		want(l.t, "whether the message is whole", l.isWhole(d.MessageExt), true)
	}
}

func TestLargestMessage(t *testing.T) {
	t.Parallel()
	body := make([]byte, 4<<20)
	_, _ = rand.Read(body)
	kinds := map[string]func(largest){
		"ordinary": func(l largest) { l.send(l.stockMessage()) },
		"ordered":  func(l largest) { l.send(l.stockMessage().WithShardingKey("user-1")) },
		"delayed":  func(l largest) { l.send(l.stockMessage().WithDelayTimeLevel(1)) },
		"half":     func(l largest) { l.transact(always(stock.Commit, stock.Unknown)) },
		"checked": func(l largest) {
			var answered atomic.Bool // RocketMQ would deliver a second commit.
			listener := always(stock.Unknown, stock.Unknown)
			listener.Check = func(m *primitive.MessageExt) outcome {
				if l.isWhole(m) && !answered.Swap(true) {
					return stock.Commit
				}
				return stock.Unknown
			}
			l.transact(listener)
		},
	}
	for kind, send := range kinds {
		for _, compressed := range []bool{false, true} {
			t.Run(fmt.Sprint(kind, ", compressed ", compressed), func(t *testing.T) {
				options := []producer.Option{producer.WithRetry(0), producer.WithSendMsgTimeout(rig.Patience)}
				if compressed { // as by default
					failsOnRocketMQ(t, "the client's compression makes the body longer, and so too long")
				} else {
					options = append(options, producer.WithCompressMsgBodyOverHowmuch(math.MaxInt32))
				}
				l := largest{scene: onQuickCluster(t), body: string(body), note: strings.Repeat("n", 16<<10), options: options}
				send(l)
				l.wantRetried(kind == "ordered")
			})
		}
	}
}

// Clients lose their way in a record whose topic or properties are too long, and skip the rest of its pull.
func TestLongestNamesAndPropertiesSurviveARetry(t *testing.T) {
	failsOnRocketMQ(t, "it accepts a message that it then cannot retry")
	s := onQuickCluster(t)
	s.group += strings.Repeat("g", protocol.MaxConsumerGroupBytes-len(s.group))
	s.topic += strings.Repeat("t", message.MaxTopicBytes-len(s.topic))
	s.client.CreateTopic(s.topic, 1, protocol.PermReadWrite)
	note := strings.Repeat("n", message.MaxPropertiesBytes)
	for s.client.Call(s.message("order").With("note", note).With(message.PropertyDelayLevel, 1).Request()).Code != protocol.Success {
		if note = note[1:]; len(note) < 31<<10 {
			t.Fatal("even 31 KiB of properties are refused")
		}
	}
	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: true, MaxRetries: 1})
	for _, d := range s.wantAttempts(s.subscribe(s.group, stock.Subscription{Fails: failsAlways}), levelDelay(t, delayLevels, 3)) {
		want(t, "whether the property is whole", d.GetProperty("note") == note, true)
	}
	s.wantDeadLetterQueue("order")
}
