package scale

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/rig"
)

// prepare opens a transaction for each thousand of so many halves.
func (s *scene) prepare(transactor *client.Transactor, topic string, count int) (open []*client.Transaction, longest time.Duration) {
	for first := 0; first < count; first += 1000 {
		messages := make([]client.Message, min(1000, count-first))
		for i := range messages {
			messages[i] = numbered(topic, first+i, 256)
		}
		began := time.Now()
		tx, err := transactor.Prepare(s.t.Context(), messages...)
		rig.Must(s.t, err)
		open, longest = append(open, tx), max(longest, time.Since(began))
	}
	return open, longest
}

func awaitCount(t *testing.T, what string, count *atomic.Int64, want int64) {
	t.Helper()
	rig.Within(t, 5*time.Minute, func() error {
		if got := count.Load(); got < want {
			return fmt.Errorf("%d of %d %s", got, want, what)
		}
		return nil
	})
}

// firstChecks answers "unknown", and notes when each half was first asked about.
type firstChecks struct {
	mu     sync.Mutex
	asked  tally
	latest time.Duration // from a send to its first check
	count  atomic.Int64
}

func (f *firstChecks) check(half *client.Delivery) client.Verdict {
	f.mu.Lock()
	defer f.mu.Unlock()
	if again := f.asked.add(half.Body); again == nil {
		f.latest = max(f.latest, time.Since(half.SentAt()))
		f.count.Add(1)
	}
	return client.Unknown
}

func TestAMillionOpenHalves(t *testing.T) {
	const crowd, others, checkAfter = 1_000_000, 100, 6 * time.Second
	s := newScene(t, nil)
	s.createTopics("crowd", "others")
	var ofCrowd, ofOthers firstChecks
	// The crowd's checks go unanswered at first, so that nearly all are still to come once the log is quiet.
	quiet, beQuiet := context.WithCancel(t.Context())
	defer beQuiet()
	open, longest := s.prepare(s.newTransactor("crowd", func(half *client.Delivery) client.Verdict {
		<-quiet.Done()
		return ofCrowd.check(half)
	}), "crowd", crowd)
	t.Logf("%.0f MiB of heap; a thousand halves took up to %v to store", s.heapMiB(), longest.Round(time.Millisecond))
	few, _ := s.prepare(s.newTransactor("others", ofOthers.check), "others", others)

	before, began := s.metric(logEnd), time.Now()
	beQuiet()
	awaitCount(t, "other halves were checked", &ofOthers.count, others)
	waiting := crowd - ofCrowd.count.Load()
	awaitCount(t, "halves were checked", &ofCrowd.count, crowd)
	grown := s.metric(logEnd) - before
	late := ofOthers.latest - checkAfter
	report(t, late < 200*time.Millisecond, "200 ms", "another group's checks were up to %v late, with %d of the million still to be checked", late.Round(time.Millisecond), waiting)
	require(t, grown == 0, "0", "the log grew by %.0f bytes in the %v that checking them took", grown, time.Since(began).Round(time.Second))

	for _, tx := range append(open, few...) {
		rig.Must(t, tx.Commit(t.Context()))
	}
	s.wantEachOnce(crowd, "crowd")
	s.wantEachOnce(others, "others")
}
