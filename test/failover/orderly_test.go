package failover

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

// orderlyEnv makes the test's program an orderly consumer instead, so that one can be killed.
// It holds the consumer's name, the NameServer, the time between renewals and the journal's path, a line each.
const orderlyEnv = "ESCROWMQ_TEST_ORDERLY"

// runOrderly consumes until its input ends.
func runOrderly(spec string) error {
	fields := strings.Split(spec, "\n")
	name, nameServers, journal := fields[0], stock.NameServers{fields[1]}, journal(fields[3])
	renewal, err := time.ParseDuration(fields[2])
	if err != nil {
		return err
	}
	c, err := nameServers.NewPushConsumer("ledger", consumer.WithConsumerOrder(true), consumer.WithInstance(name),
		consumer.WithRebalanceLockInterval(renewal), consumer.WithStrategy(shareAndFirst))
	if err != nil {
		return err
	}
	err = c.Subscribe(topic, consumer.MessageSelector{}, func(_ context.Context, batch ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		e := event{consumer: name, kind: began, queue: batch[0].Queue.QueueId, offset: batch[0].QueueOffset}
		journal.add(e)
		time.Sleep(2 * time.Millisecond) // The work, which another handler would overlap.
		e.kind = ended
		journal.add(e)
		return consumer.ConsumeSuccess, nil
	})
	if err != nil {
		return err
	}
	if err := c.Start(); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// shareAndFirst has every member want the first queue too, as members do while their views of the group differ.
// Otherwise the client's own pauses would keep two handlers apart, and the leases would go untested.
func shareAndFirst(group, self string, queues []*primitive.MessageQueue, members []string) []*primitive.MessageQueue {
	return append(consumer.AllocateByAveragely(group, self, queues, members), queues[0])
}

// startOrderly starts an orderly consumer in a process of its own, and returns the way to kill -9 it.
func (g *group) startOrderly(name string, renewal time.Duration, j journal) (kill func()) {
	g.t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), orderlyEnv+"="+strings.Join([]string{name, g.nameServer, renewal.String(), string(j)}, "\n"))
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe() // It closes with this process, however that ends.
	rig.Must(g.t, err)
	rig.Must(g.t, cmd.Start())
	kill = func() {
		if cmd.ProcessState == nil {
			rig.Must(g.t, cmd.Process.Kill())
			_ = cmd.Wait() // It reports the signal.
			j.add(event{consumer: name, kind: lost})
		}
	}
	g.t.Cleanup(kill)
	return kill
}

func TestOrderHoldsThroughSwitchoversAndTheLossOfAConsumer(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lease, renewal time.Duration
		soaks          bool
	}{
		"with short leases":   {lease: 5 * time.Second, renewal: time.Second},
		"with the usual ones": {lease: time.Minute, renewal: 20 * time.Second, soaks: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.soaks {
				skipUnlessSoaking(t)
			}
			g := startGroup(t, plan{settings: leasesOf(test.lease)})
			tr, j := g.startTraffic(load.Options{Rest: 4 * rest}), journal(filepath.Join(t.TempDir(), "journal"))
			// await waits for the handling to be as a condition wants, and ends the test at the first violation.
			await := func(condition func(handling) error) {
				t.Helper()
				rig.Within(t, test.lease+rig.Patience, func() error {
					h, err := j.check()
					rig.Must(t, err)
					return condition(h)
				})
			}
			// awaitHandlers waits until each queue has got further, in the hands of some consumer.
			awaitHandlers := func(consumers ...string) {
				t.Helper()
				before, err := j.check()
				rig.Must(t, err)
				await(func(now handling) error {
					for id, queue := range now {
						if queue.last.consumer != consumers[id] || queue.next < before[id].next+20 {
							return fmt.Errorf("the queues are at %+v, want them past %+v with %v", now, before, consumers)
						}
					}
					return nil
				})
			}

			killA := g.startOrderly("a", test.renewal, j)
			awaitHandlers("a", "a", "a", "a")
			g.startOrderly("b", test.renewal, j)
			g.switchTo(1) // while two queues change hands
			awaitHandlers("a", "a", "b", "b")
			g.switchTo(2)
			awaitHandlers("a", "a", "b", "b")
			killA()
			g.switchTo(0) // while a dead consumer's leases run
			awaitHandlers("b", "b", "b", "b")

			var lengths [load.Queues]int64
			for _, entry := range tr.settle(g) {
				lengths[entry.Place.Queue.ID] = entry.Place.Offset + 1
			}
			await(func(now handling) error {
				if !slices.EqualFunc(now[:], lengths[:], func(queue queueHandling, length int64) bool { return queue.next == length }) {
					return fmt.Errorf("the queues are at %+v, want them at %v", now, lengths)
				}
				return nil
			})
		})
	}
}
