package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/rig"
)

const (
	mixedTopic = "mixed"
	// A round of the mix has so many messages of each kind, and takes at least roundTime.
	ofEachKind = 100
	roundTime  = 20 * time.Millisecond
	// neverDelivered is the number of each half that is rolled back.
	neverDelivered = -1
)

// mix sends ordinary messages, timers and transactions, and consumes them.
type mix struct {
	producer   *client.Producer
	transactor *client.Transactor
	sent       int

	mu       sync.Mutex
	consumed tally
	wrong    error
	count    atomic.Int64
}

func (m *mix) next() client.Message {
	next := numbered(mixedTopic, m.sent, 512)
	next.Keys = []string{fmt.Sprint("order-", m.sent)}
	m.sent++
	return next
}

func (m *mix) round(ctx context.Context) error {
	var (
		pending []*client.Pending
		halves  []client.Message
	)
	for range ofEachKind {
		delayed := m.next()
		delayed.Delay = time.Second + rand.N(20*time.Second) // The longer ones outlive their segments.
		pending, halves = append(pending, m.producer.SendAsync(ctx, m.next()), m.producer.SendAsync(ctx, delayed)), append(halves, m.next())
	}
	err := errors.Join(m.transact(ctx, client.Commit, halves...), m.transact(ctx, client.Rollback, numbered(mixedTopic, neverDelivered, 512)))
	for _, p := range pending {
		_, failure := p.Wait()
		err = cmp.Or(err, failure)
	}
	return err
}

// transact leaves one decision in ten to a check. A check's rollback takes minutes to be final, so it leaves none of those.
func (m *mix) transact(ctx context.Context, verdict client.Verdict, halves ...client.Message) error {
	tx, err := m.transactor.Prepare(ctx, halves...)
	if err == nil && (verdict == client.Rollback || rand.N(10) > 0) {
		tx.DecideAsync(verdict)
	}
	return err
}

func checkMixed(half *client.Delivery) client.Verdict {
	if serialOf(half.Body) == neverDelivered {
		return client.Rollback
	}
	return client.Commit
}

func (m *mix) consume(_ context.Context, d *client.Delivery) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch serial := serialOf(d.Body); {
	case serial == neverDelivered:
		m.wrong = errors.New("a half that was rolled back arrived")
	case serial%1000 == 0 && d.Retries == 0:
		return errors.New("one in a thousand fails once")
	default:
		m.wrong = cmp.Or(m.wrong, m.consumed.add(d.Body))
		m.count.Add(1)
	}
	return nil
}

func TestMixedLoadLevelsOffUnderRetention(t *testing.T) {
	duration, err := time.ParseDuration(cmp.Or(os.Getenv("ESCROWMQ_SCALE_DURATION"), "1h"))
	rig.Must(t, err)
	s := newScene(t, rig.Settings{"fileReservedTime": "10s", "retentionSchedule": "@every 2s", "mappedFileSizeCommitLog": strconv.Itoa(32 * mebibyte)})
	s.createTopics(mixedTopic)
	m := &mix{producer: s.producer, transactor: s.newTransactor("mixed", checkMixed)}
	consuming, stop := context.WithCancel(t.Context())
	defer stop()
	stopped := make(chan error, 1)
	go func() {
		config := client.Consumer{Group: "mixed", Topics: client.Topics{mixedTopic: {}}, RetryDelays: []time.Duration{time.Second}}
		stopped <- s.mq.Consume(consuming, config, m.consume)
	}()

	levels := map[string][]float64{}
	pace, end := time.Tick(roundTime), time.Now().Add(duration)
	for round := 0; (<-pace).Before(end); round++ {
		if rig.Must(t, m.round(t.Context())); round%50 == 0 {
			now := s.server.Metrics(t)
			for name, level := range map[string]float64{
				"MiB of heap": now[liveHeap] / mebibyte, "MiB resident": now["process_resident_memory_bytes"] / mebibyte,
				"open files": now[openFiles], "MiB on disk": s.storeMiB(),
			} {
				levels[name] = append(levels[name], level)
			}
		}
	}
	t.Logf("%d messages and %.0f MiB of log in %v", m.sent, s.metric(logEnd)/mebibyte, duration)
	for name, samples := range levels {
		third := len(samples) / 3
		middle, last := slices.Max(samples[third:2*third]), slices.Max(samples[2*third:])
		require(t, last <= 1.2*middle, "a fifth more", "at most %.0f %s in the middle third, and %.0f in the last", middle, name, last)
	}

	awaitCount(t, "messages were consumed", &m.count, int64(m.sent))
	stop()
	rig.Must(t, <-stopped)
	rig.Must(t, m.wrong)
	m.consumed.want(t, m.sent)
}
