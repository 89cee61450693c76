//go:build unix

package failover

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (c *cluster) sdk() (*client.Client, *client.Producer) {
	c.t.Helper()
	mq, err := client.New(client.Config{NameServers: []string{c.nameServer}, Log: slog.New(slog.DiscardHandler)})
	rig.Must(c.t, err)
	producer := mq.NewProducer()
	c.t.Cleanup(func() { rig.Must(c.t, producer.Close(context.Background())) })
	return mq, producer
}

// workers are goroutines whose errors fail the test.
type workers struct {
	t       *testing.T
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newWorkers(t *testing.T) *workers {
	w := &workers{t: t}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	t.Cleanup(w.stop)
	return w
}

func (w *workers) stop() {
	w.cancel()
	w.running.Wait()
}

// repeat calls do until the workers are stopped.
func (w *workers) repeat(do func() error) {
	w.running.Go(func() {
		for ; w.ctx.Err() == nil; time.Sleep(rest) {
			if err := do(); err != nil {
				w.t.Error(err)
				return
			}
		}
	})
}

// pulse counts events, and knows the longest time without one.
type pulse struct {
	mu      sync.Mutex
	count   int
	last    time.Time
	longest time.Duration
}

func (p *pulse) beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.count++; p.count > 1 {
		p.longest = max(p.longest, time.Since(p.last))
	}
	p.last = time.Now()
}

func (p *pulse) beats() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.count
}

// goesOn waits for some more events, and returns the longest pause since it last did.
func (p *pulse) goesOn(t *testing.T) (longest time.Duration) {
	t.Helper()
	want := p.beats() + 100
	rig.Eventually(t, func() error {
		if p.beats() < want {
			return errors.New("it does not go on")
		}
		return nil
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	longest, p.longest = p.longest, 0
	return longest.Round(time.Millisecond)
}

func TestTheSDKRidesOutTheLossOfAMaster(t *testing.T) {
	t.Parallel()
	g := startGroup(t, plan{})
	mq, producer := g.sdk()
	var (
		h                         history.History
		serial                    atomic.Int64
		sent, transacted, handled pulse
		consumed                  sync.Map
	)
	transactor, err := mq.NewTransactor(t.Context(), client.TransactorConfig{
		Group: load.Group,
		Check: func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Unknown, nil }, // No decision may get lost.
	})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, transactor.Close(context.Background())) })
	next := func() (string, client.Message) {
		id := fmt.Sprint("order-", serial.Add(1))
		return id, client.Message{Topic: topic, Body: []byte(id)}
	}

	senders, consumers := newWorkers(t), newWorkers(t)
	for range 8 {
		senders.repeat(func() error {
			defer sent.beat()
			id, m := next()
			h.Send(id, m.Body)
			receipt, err := producer.Send(context.Background(), m)
			h.Acknowledge(id, history.Place{Queue: history.Queue{Broker: receipt.Broker, Topic: topic, ID: int32(receipt.QueueID)}, Offset: receipt.Offset})
			return err
		})
		senders.repeat(func() error {
			defer transacted.beat()
			id, m := next()
			h.SendHalf(id, m.Body)
			tx, err := transactor.Prepare(context.Background(), m)
			switch {
			case err != nil:
				return err
			case rand.IntN(4) == 0:
				h.RollBack(id)
				return tx.Rollback(context.Background())
			default:
				h.Commit(id)
				return tx.Commit(context.Background())
			}
		})
	}
	consumers.repeat(func() error {
		config := client.Consumer{Group: load.Group, Topics: client.Topics{topic: {}}}
		return mq.Consume(consumers.ctx, config, func(_ context.Context, d *client.Delivery) error {
			consumed.Store(string(d.Body), true)
			handled.beat()
			return nil
		})
	})
	report := func(event string) {
		t.Helper()
		t.Logf("%s: sends paused for %v, transactions for %v and the consumer for %v", event, sent.goesOn(t), transacted.goesOn(t), handled.goesOn(t))
	}

	report("no fault")
	for range 5 {
		master := g.awaitWhole()
		g.kill(master)
		report("kill -9")
		g.start(master)
	}
	master := g.awaitWhole()
	g.switchTo(g.ids(master)[0])
	report("a switchover")
	silent := g.brokers[g.awaitWhole()]
	rig.Must(t, silent.Signal(syscall.SIGSTOP))
	report("silence")
	rig.Must(t, silent.Signal(syscall.SIGCONT))

	senders.stop()
	contents := g.settledContents()
	rig.Must(t, h.CheckSettled(contents))
	rig.Eventually(t, func() error {
		for _, body := range load.Bodies(contents) {
			if _, had := consumed.Load(body); !had {
				return fmt.Errorf("the consumer has not had %s", body)
			}
		}
		return nil
	})
}

func TestOrderedKeysStayInOrderThroughRetriesAndChangesOfMaster(t *testing.T) {
	t.Parallel()
	const keys = 16
	g := startGroup(t, plan{})
	mq, producer := g.sdk()
	var (
		sent, done [keys]atomic.Int64
		busy       [keys]atomic.Bool
		retried    atomic.Int64
		handled    pulse
	)
	senders, consumers := newWorkers(t), newWorkers(t)
	for key := range keys {
		senders.repeat(func() (err error) {
			var pending []*client.Pending
			for range 3 {
				m := client.Message{Topic: topic, OrderKey: strconv.Itoa(key), Body: fmt.Append(nil, key, sent[key].Add(1))}
				pending = append(pending, producer.SendAsync(context.Background(), m))
			}
			for _, p := range pending {
				_, failure := p.Wait()
				err = errors.Join(err, failure)
			}
			time.Sleep(10 * rest)
			return err
		})
	}
	handle := func(_ context.Context, d *client.Delivery) error {
		var key, number int64
		if _, err := fmt.Sscan(string(d.Body), &key, &number); err != nil || busy[key].Swap(true) || number != done[key].Load()+1 {
			t.Errorf("%q came after %d, or while another handler had its key", d.Body, done[key].Load())
		}
		defer busy[key].Store(false)
		if retried.Add(int64(d.Retries)); rand.IntN(50) == 0 {
			return errors.New("the warehouse is busy")
		}
		done[key].Store(number)
		handled.beat()
		return nil
	}
	for range 8 {
		consumers.repeat(func() error {
			config := client.Consumer{Group: load.Group, Topics: client.Topics{topic: {}}, Ordered: true, RetryDelays: []time.Duration{time.Millisecond}}
			return mq.Consume(consumers.ctx, config, handle)
		})
	}

	for _, id := range []int{1, 2, 0} {
		handled.goesOn(t)
		g.switchTo(id)
	}
	handled.goesOn(t)
	g.kill(0)
	handled.goesOn(t)
	senders.stop()
	rig.Eventually(t, func() error {
		for key := range keys {
			if done[key].Load() < sent[key].Load() {
				return fmt.Errorf("the key %d is at %d of %d", key, done[key].Load(), sent[key].Load())
			}
		}
		return nil
	})
	if retried.Load() == 0 {
		t.Error("nothing was retried")
	}
}

func TestWhileABrokerGroupIsDownOnlyItsKeysWait(t *testing.T) {
	t.Parallel()
	well := startGroup(t, plan{size: 1})
	lost := well.addGroup(plan{size: 1, name: "broker-b"})
	_, producer := well.sdk()
	keyed, home := client.Message{Topic: topic}, client.Receipt{}
	rig.Eventually(t, func() (err error) {
		keyed.OrderKey += "k"
		if home, err = producer.Send(t.Context(), keyed); err == nil && home.Broker != lost.name {
			err = errors.New("the key is not the second group's")
		}
		return err
	})

	lost.kill(0)
	_, newcomer := well.sdk() // It has never seen the group up.
	for _, p := range []*client.Producer{producer, newcomer} {
		brief, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		receipt, err := p.Send(brief, keyed)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("a send with the lost group's key got %+v, %v", receipt, err)
		}
		for range 4 * load.Queues {
			_, err := p.Send(t.Context(), client.Message{Topic: topic})
			rig.Must(t, err)
		}
	}

	waiting := newcomer.SendAsync(t.Context(), keyed)
	lost.start(0)
	if receipt, err := waiting.Wait(); err != nil || receipt.Broker != home.Broker || receipt.QueueID != home.QueueID {
		t.Fatalf("the key went to %+v, %v; it was at %+v", receipt, err, home)
	}
}

func TestSendsGoToABrokerGroupThatHasRoom(t *testing.T) {
	t.Parallel()
	roomy := startGroup(t, plan{size: 1})
	full := roomy.addGroup(plan{size: 1, name: "broker-b", settings: rig.Settings{"diskReserveBytes": "900000000000000"}})
	rig.Eventually(t, func() error {
		if full.dial(0).Call(wire.Message{Topic: topic}.Request()).Code == protocol.Success {
			return errors.New("it still takes sends")
		}
		return nil
	})
	_, producer := roomy.sdk()
	for range 4 * load.Queues {
		if receipt, err := producer.Send(t.Context(), client.Message{Topic: topic}); err != nil || receipt.Broker != roomy.name {
			t.Fatalf("got %+v, %v", receipt, err)
		}
	}
}
