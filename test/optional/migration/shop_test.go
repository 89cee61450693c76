package migration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// The kinds of message. Each one's body is its kind and a number.
const (
	plain      = "plain"
	failsOnce  = "fails-once" // billing hands it back
	delayed    = "delayed"
	timer      = "timer"
	committed  = "committed"
	rolledBack = "rolled-back"
	undecided  = "undecided" // it is committed by a check, once the shop has recovered
)

var kinds = []string{plain, failsOnce, delayed, timer, committed, rolledBack, undecided}

// sendInterval is each kind's.
const sendInterval = 50 * time.Millisecond

// shop is stock producers that keep sending, and the record of what must arrive.
type shop struct {
	stop      func()
	recovered atomic.Bool

	plain         rocketmq.Producer
	transactional rocketmq.TransactionProducer

	mu       sync.Mutex
	promised map[string]string // the brokers that took them, by body
	failures int
}

func openShop(t *testing.T, nameServers stock.NameServers) *shop {
	s := &shop{promised: map[string]string{}}
	var err error
	s.plain, err = nameServers.StartProducer("plain")
	rig.Must(t, err)
	s.transactional, err = nameServers.StartTransactionProducer("shop", stock.Listener{
		Execute: func(m *primitive.Message) primitive.LocalTransactionState { return s.verdict(m.Body, false) },
		Check: func(m *primitive.MessageExt) primitive.LocalTransactionState {
			return s.verdict(m.Body, s.recovered.Load())
		},
	})
	rig.Must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	var senders sync.WaitGroup
	for _, kind := range kinds {
		senders.Go(func() {
			for n, ticks := 0, time.Tick(sendInterval); ctx.Err() == nil; n++ {
				<-ticks
				s.send(kind, fmt.Sprint(kind, " ", n))
			}
		})
	}
	s.stop = func() {
		cancel()
		senders.Wait()
	}
	t.Cleanup(func() {
		s.stop()
		rig.Must(t, s.plain.Shutdown())
		rig.Must(t, s.transactional.Shutdown())
	})
	return s
}

func kindOf(body string) string {
	kind, _, _ := strings.Cut(body, " ")
	return kind
}

func (*shop) verdict(body []byte, recovered bool) primitive.LocalTransactionState {
	switch kind := kindOf(string(body)); {
	case kind == rolledBack:
		return stock.Rollback
	case kind == undecided && !recovered:
		return stock.Unknown
	default:
		return stock.Commit
	}
}

func (s *shop) send(kind, body string) {
	var (
		m      = primitive.NewMessage(topic, []byte(body))
		result *primitive.SendResult
		err    error
	)
	switch kind {
	case delayed:
		m.WithDelayTimeLevel(3) // 10 s
	case timer:
		m.WithProperty(message.PropertyDelaySeconds, strconv.Itoa(1+rand.IntN(15)))
	}
	if kind == committed || kind == rolledBack || kind == undecided {
		var ended *primitive.TransactionSendResult
		if ended, err = s.transactional.SendMessageInTransaction(context.Background(), m); err == nil {
			result = ended.SendResult
		}
	} else {
		result, err = s.plain.SendSync(context.Background(), m)
	}
	if err != nil || result.Status != primitive.SendOK {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failures++
	} else if kind != rolledBack {
		s.promise(body, result.MessageQueue.BrokerName)
	}
}

func (s *shop) promise(body, broker string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.promised[body] = broker
}

// sentTo returns how many messages that must arrive a broker has taken.
func (s *shop) sentTo(broker string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, taker := range s.promised {
		if taker == broker {
			n++
		}
	}
	return n
}

func (s *shop) awaitMore(t *testing.T, broker string, n int) {
	t.Helper()
	n += s.sentTo(broker)
	rig.Eventually(t, func() error {
		return unless(s.sentTo(broker) >= n, "%s has taken %d messages, want %d", broker, s.sentTo(broker), n)
	})
}

// check returns nil if a group has consumed all that was promised, and nothing that was rolled back. Repeats are allowed.
func (s *shop) check(group string, consumed []stock.Delivery) error {
	s.mu.Lock()
	missing := maps.Clone(s.promised)
	s.mu.Unlock()
	for _, d := range consumed {
		if kindOf(string(d.Body)) == rolledBack {
			return fmt.Errorf("%s was given %q", group, d.Body)
		}
		delete(missing, string(d.Body))
	}
	lost := slices.Sorted(maps.Keys(missing))
	return unless(len(lost) == 0, "%s has lost %d messages, such as %q", group, len(lost), lost[:min(len(lost), 5)])
}

func failsAtFirst(m *primitive.MessageExt) bool {
	return kindOf(string(m.Body)) == failsOnce && m.ReconsumeTimes == 0
}
