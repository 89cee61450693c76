// Package load keeps stock producers busy against real processes, and checks what became of their messages.
package load

import (
	"cmp"
	"context"
	"fmt"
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
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// What a Load uses. The test creates the topic.
const (
	Topic  = "orders"
	Queues = 4
	Group  = "shop"
)

const (
	// Impatient is a CallTimeout for when brokers die often: the stock client waits out a call whose socket has died.
	Impatient = 400 * time.Millisecond

	sendersOfEachKind = 4
	// failurePause keeps a sender from spinning while the broker is down.
	failurePause = 10 * time.Millisecond
	longestDelay = 1000 // of a timer, in milliseconds
)

// The fates of a transaction, which travel as its tag.
const (
	commits        = "commits"
	rollsBack      = "rolls-back"
	commitIsLost   = "commit-is-lost"
	rollbackIsLost = "rollback-is-lost"
	isOvertaken    = "is-overtaken" // its commit is lost, and its first check finds no row
)

var fates = []string{commits, commits, commits, rollsBack, commitIsLost, rollbackIsLost, isOvertaken}

// Options shape a Load. By default it sends and transacts without pause or retry.
type Options struct {
	CallTimeout time.Duration // 0 leaves it to the client
	Rest        time.Duration // of each sender after each call
	Retries     bool          // as the client makes them by default
	Timers      bool          // are sent too
}

// Call is one message's way through a producer.
type Call struct {
	ID           string
	Ordinary     bool // neither a transaction nor a timer
	Began, Ended time.Time
	Err          error
}

// Load is running stock producers, and the record of all that they did.
type Load struct {
	history.History
	Stop func() // ends the sending; checks are answered until the test ends

	options       Options
	plain         rocketmq.Producer
	transactional rocketmq.TransactionProducer
	serial        atomic.Int64
	checked       sync.Map // the ids of transactions that have been asked about

	mu    sync.Mutex
	calls []Call
}

// Start returns a Load that ends with the test.
func Start(t testing.TB, nameServer string, options Options) *Load {
	t.Helper()
	l, nameServers := &Load{options: options}, stock.NameServers{nameServer}
	var retries []producer.Option
	if !options.Retries {
		retries = append(retries, producer.WithRetry(0))
	}
	var err error
	l.plain, err = nameServers.StartProducer("plain", retries...)
	rig.Must(t, err)
	l.transactional, err = nameServers.StartTransactionProducer(Group, stock.Listener{Execute: l.execute, Check: l.check}, retries...)
	rig.Must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	var senders sync.WaitGroup
	for range sendersOfEachKind {
		senders.Go(func() { l.repeat(ctx, true, l.send) })
		senders.Go(func() { l.repeat(ctx, false, l.transact) })
		if options.Timers {
			senders.Go(func() { l.repeat(ctx, false, l.schedule) })
		}
	}
	l.Stop = func() {
		cancel()
		senders.Wait()
	}
	t.Cleanup(func() {
		l.Stop()
		rig.Must(t, l.plain.Shutdown())
		rig.Must(t, l.transactional.Shutdown())
	})
	return l
}

// Calls returns the calls that have ended, in that order.
func (l *Load) Calls() []Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.calls)
}

type sender func(ctx context.Context, id string, m *primitive.Message) error

func (l *Load) repeat(ctx context.Context, ordinary bool, send sender) {
	for ctx.Err() == nil {
		call := Call{ID: fmt.Sprint("order-", l.serial.Add(1)), Ordinary: ordinary, Began: time.Now()}
		call.Err = l.attempt(call.ID, send)
		l.mu.Lock()
		call.Ended = time.Now()
		l.calls = append(l.calls, call)
		l.mu.Unlock()
		if time.Sleep(l.options.Rest); call.Err != nil {
			time.Sleep(failurePause)
		}
	}
}

// attempt sends a message whose body starts with its id, and is too short to be compressed.
func (l *Load) attempt(id string, send sender) error {
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(l.options.CallTimeout, rig.Patience))
	defer cancel()
	return send(ctx, id, primitive.NewMessage(Topic, []byte(id+" "+strings.Repeat("x", rand.IntN(500)))))
}

func idOf(body []byte) string {
	id, _, _ := strings.Cut(string(body), " ")
	return id
}

func placeOf(queue *primitive.MessageQueue, offset int64) history.Place {
	return history.Place{Queue: history.Queue{Broker: queue.BrokerName, Topic: Topic, ID: int32(queue.QueueId)}, Offset: offset}
}

func (l *Load) send(ctx context.Context, id string, m *primitive.Message) error {
	l.Send(id, m.Body)
	result, err := l.plain.SendSync(ctx, m)
	if err == nil {
		l.Acknowledge(id, placeOf(result.MessageQueue, result.QueueOffset))
	}
	return err
}

func (l *Load) schedule(ctx context.Context, id string, m *primitive.Message) error {
	l.Send(id, m.Body)
	m.WithProperty(message.PropertyDelayMillis, strconv.Itoa(1+rand.IntN(longestDelay)))
	_, err := l.plain.SendSync(ctx, m)
	if err == nil {
		l.AcknowledgeTimer(id)
	}
	return err
}

func (l *Load) transact(ctx context.Context, id string, m *primitive.Message) error {
	l.SendHalf(id, m.Body)
	_, err := l.transactional.SendMessageInTransaction(ctx, m.WithTag(fates[rand.IntN(len(fates))]))
	if err != nil {
		l.RollBack(id) // The half may be stored, but its local transaction never runs.
	}
	return err
}

func (l *Load) execute(m *primitive.Message) primitive.LocalTransactionState {
	fate := m.GetTags()
	if fate == rollsBack || fate == rollbackIsLost {
		l.RollBack(idOf(m.Body))
	} else {
		l.Commit(idOf(m.Body))
	}
	switch fate {
	case commits:
		return stock.Commit
	case rollsBack:
		return stock.Rollback
	default:
		return stock.Unknown
	}
}

func (l *Load) check(m *primitive.MessageExt) primitive.LocalTransactionState {
	id := idOf(m.Body)
	if _, again := l.checked.LoadOrStore(id, true); !again && m.GetTags() == isOvertaken {
		return stock.Rollback
	}
	switch l.Outcome(id) {
	case history.Committed:
		return stock.Commit
	case history.RolledBack:
		return stock.Rollback
	default:
		return stock.Unknown
	}
}

// ProgressSince is a condition to wait for: that the broker has accepted n more sends and n more transactions.
func (l *Load) ProgressSince(before history.Counts, n int) error {
	if now := l.Counts(); now.Acknowledged < before.Acknowledged+n || now.Committed < before.Committed+n {
		return fmt.Errorf("the load went from %+v only to %+v", before, now)
	}
	return nil
}
