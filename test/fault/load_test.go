package fault

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"github.com/apache/rocketmq-client-go/v2/producer"

	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

const (
	sendersOfEachKind = 4
	// The stock client waits out a call whose socket has died, so calls must be short.
	callTimeout = 400 * time.Millisecond
	// failurePause keeps a sender from spinning while the broker is down.
	failurePause = 10 * time.Millisecond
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

// load is stock producers that send and transact without pause or retry, and record it all.
type load struct {
	history.History
	stop func() // ends the sending; checks are answered until the test ends

	plain         rocketmq.Producer
	transactional rocketmq.TransactionProducer
	serial        atomic.Int64
	checked       sync.Map // the ids of transactions that have been asked about
}

func startLoad(t *testing.T, nameServer string) *load {
	t.Helper()
	l, nameServers := new(load), stock.NameServers{nameServer}
	var err error
	l.plain, err = nameServers.StartProducer("plain", producer.WithRetry(0))
	rig.Must(t, err)
	l.transactional, err = nameServers.StartTransactionProducer(group, stock.Listener{Execute: l.execute, Check: l.check}, producer.WithRetry(0))
	rig.Must(t, err)

	ctx, cancel := context.WithCancel(context.Background())
	var senders sync.WaitGroup
	for range sendersOfEachKind {
		senders.Go(func() { repeat(ctx, l.send) })
		senders.Go(func() { repeat(ctx, l.transact) })
	}
	l.stop = func() {
		cancel()
		senders.Wait()
	}
	t.Cleanup(func() {
		l.stop()
		rig.Must(t, l.plain.Shutdown())
		rig.Must(t, l.transactional.Shutdown())
	})
	return l
}

func repeat(ctx context.Context, call func(context.Context) error) {
	for ctx.Err() == nil {
		callCtx, cancel := context.WithTimeout(context.Background(), callTimeout)
		if call(callCtx) != nil {
			time.Sleep(failurePause)
		}
		cancel()
	}
}

// newMessage returns a message whose body starts with its id, and is too short to be compressed.
func (l *load) newMessage() (id string, _ *primitive.Message) {
	id = fmt.Sprint("order-", l.serial.Add(1))
	return id, primitive.NewMessage(topic, []byte(id+" "+strings.Repeat("x", rand.IntN(500))))
}

func idOf(body []byte) string {
	id, _, _ := strings.Cut(string(body), " ")
	return id
}

func (l *load) send(ctx context.Context) error {
	id, m := l.newMessage()
	l.Send(id, m.Body)
	result, err := l.plain.SendSync(ctx, m)
	if err == nil {
		queue := history.Queue{Topic: topic, ID: int32(result.MessageQueue.QueueId)}
		l.Acknowledge(id, history.Place{Queue: queue, Offset: result.QueueOffset})
	}
	return err
}

func (l *load) transact(ctx context.Context) error {
	id, m := l.newMessage()
	l.SendHalf(id, m.Body)
	_, err := l.transactional.SendMessageInTransaction(ctx, m.WithTag(fates[rand.IntN(len(fates))]))
	if err != nil {
		l.RollBack(id) // The half may be stored, but its local transaction never runs.
	}
	return err
}

func (l *load) execute(m *primitive.Message) primitive.LocalTransactionState {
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

func (l *load) check(m *primitive.MessageExt) primitive.LocalTransactionState {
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

// progressSince is a condition to wait for: that the broker has accepted n more sends and n more transactions.
func (l *load) progressSince(before history.Counts, n int) error {
	if now := l.Counts(); now.Acknowledged < before.Acknowledged+n || now.Committed < before.Committed+n {
		return fmt.Errorf("the load went from %+v only to %+v", before, now)
	}
	return nil
}
