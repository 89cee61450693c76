package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

var errDeclined = errors.New("the card was declined")

func TestFiltersPickOnTheBroker(t *testing.T) {
	s := start(t)
	for _, tag := range []string{"a", "b", "c"} {
		s.send(client.Message{Topic: topic, Body: []byte(tag), Tag: tag}, client.Message{Topic: "other", Body: []byte("other " + tag), Properties: map[string]string{"kind": tag}})
	}
	in, _ := s.consume(client.Consumer{Topics: client.Topics{topic: client.Tags("a", "c"), "other": client.SQL("kind = 'b'")}}, nil)
	s.WaitDrained(group)
	wantBodies(t, slices.Sorted(slices.Values(in.bodies())), "a", "c", "other b")
}

func TestBadSettingsStopTheStart(t *testing.T) {
	s := start(t)
	all := client.Topics{topic: {}}
	for mention, config := range map[string]client.Consumer{
		"Topics":      {Group: group},
		"group name":  {Group: "a b", Topics: all},
		"Lease":       {Group: group, Topics: all, Lease: 30},
		"RetryDelays": {Group: group, Topics: all, RetryDelays: []time.Duration{-1}},
		"not valid":   {Group: group, Topics: client.Topics{topic: client.SQL("amount >")}},
	} {
		if err := s.Client().Consume(t.Context(), config, nil); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v, want a mention of %s", err, mention)
		}
	}
}

func TestARetryWaitsKeepsTheErrorAndEndsAsADeadLetterThatCanBeReplayed(t *testing.T) {
	s := start(t)
	s.send(message("x"))
	var mended atomic.Bool
	in, _ := s.consume(client.Consumer{RetryDelays: []time.Duration{time.Hour}, MaxRetries: 1, Lease: 24 * time.Hour}, func(_ context.Context, d *client.Delivery) error {
		if mended.Load() {
			return nil
		}
		return fmt.Errorf("attempt %d: %w", d.Retries, errDeclined)
	})
	in.await(t, 1)
	began := s.Now()
	rig.Eventually(t, func() error {
		if s.Advance(10 * time.Minute); len(s.DeadLetters(group)) == 0 {
			return errors.New("there is no dead letter")
		}
		return nil
	})
	if waited, reason := s.Now().Sub(began), s.DeadLetters(group)[0].Reason; waited < 59*time.Minute || !strings.Contains(reason, "attempt 1: "+errDeclined.Error()) {
		t.Fatalf("it died after %v because %q", waited, reason)
	}

	mended.Store(true)
	_, err := s.Admin().ReplayDeadLetters(t.Context(), admin.Selection{Group: group}, admin.Pace{})
	rig.Must(t, err)
	in.await(t, 3)
	for i, d := range in.all() {
		wantError := map[int]string{1: "attempt 0: " + errDeclined.Error()}[i]
		if d.Topic != topic || d.Retries != i%2 || d.LastError() != wantError || d.Identity() != in.all()[0].Identity() {
			t.Fatalf("delivery %d is %+v", i, d)
		}
	}
}

func TestAPermanentErrorIsNotRetriedButAPanicIs(t *testing.T) {
	s := start(t)
	s.SkipRetryDelays(group)
	s.send(message("permanent"), message("panics"))
	in, _ := s.consume(client.Consumer{}, func(_ context.Context, d *client.Delivery) error {
		if string(d.Body) == "permanent" {
			return fmt.Errorf("wrapped: %w", client.Permanent(errDeclined))
		} else if d.Retries == 0 {
			panic("on purpose")
		}
		return nil
	})
	s.WaitDrained(group)
	wantBodies(t, slices.Sorted(slices.Values(in.bodies())), "panics", "panics", "permanent")
	if letters := s.DeadLetters(group); len(letters) != 1 || !strings.Contains(letters[0].Reason, errDeclined.Error()) {
		t.Fatalf("the dead letters are %+v", letters)
	}
}

func TestInOrderAFailureHoldsUpThoseBehindItAndCostsThemNoRetry(t *testing.T) {
	s := start(t)
	s.SkipRetryDelays(group)
	bodies := numbered(200)
	s.sendAll("key", bodies)
	in, _ := s.consume(client.Consumer{Ordered: true, MaxRetries: 2}, func(_ context.Context, d *client.Delivery) error {
		if string(d.Body) == bodies[150] || string(d.Body) == bodies[100] && d.Retries < 2 {
			return errDeclined
		}
		return nil
	})
	s.WaitDrained(group)
	wantBodies(t, in.bodies(), slices.Sorted(slices.Values(append(bodies, bodies[100], bodies[100], bodies[150], bodies[150])))...)
	if letters := s.DeadLetters(group); len(letters) != 1 {
		t.Fatalf("the dead letters are %+v", letters)
	}
}

func TestBatchesAreBoundedAndFailTogether(t *testing.T) {
	s := start(t)
	s.SkipRetryDelays(group)
	s.sendAll("key", numbered(1000))
	in, largest := new(inbox), 0
	s.Go(func(ctx context.Context) error {
		config := client.Consumer{Group: group, Topics: client.Topics{topic: {}}, BatchSize: 50, Concurrency: 1}
		return s.Client().ConsumeBatches(ctx, config, func(_ context.Context, batch []*client.Delivery) error {
			if batch[0].Offset == 0 && batch[0].Retries == 0 {
				return errDeclined
			}
			largest = max(largest, len(batch))
			for _, d := range batch {
				in.add(d)
			}
			return nil
		})
	})
	s.WaitDrained(group)
	if wantBodies(t, slices.Sorted(slices.Values(in.bodies())), numbered(1000)...); largest != 50 {
		t.Fatalf("the largest batch had %d", largest)
	}
}

func TestThirtyTwoConsumersOnFourQueuesAllGetWork(t *testing.T) {
	const consumers = 32
	s := start(t)
	s.sendAll("", numbered(500))
	var busy sync.WaitGroup // Nobody finishes a message until everybody has one.
	busy.Add(consumers)
	var inboxes []*inbox
	for range consumers {
		arrive := sync.OnceFunc(busy.Done)
		in, _ := s.consume(client.Consumer{Concurrency: 1}, func(context.Context, *client.Delivery) error {
			arrive()
			busy.Wait()
			return nil
		})
		inboxes = append(inboxes, in)
	}
	s.WaitDrained(group)
	var all []string
	for _, in := range inboxes {
		all = append(all, in.bodies()...)
	}
	wantBodies(t, slices.Sorted(slices.Values(all)), numbered(500)...)
}

func TestALeaseIsRenewedForAsLongAsItsHandlerRuns(t *testing.T) {
	const lease = time.Second
	s := start(t)
	s.send(message("slow"))
	in, _ := s.consume(client.Consumer{Lease: lease}, func(ctx context.Context, _ *client.Delivery) error {
		select {
		case <-time.After(3 * lease):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	s.WaitDrained(group)
	wantBodies(t, in.bodies(), "slow")
}

func TestAHandlerThatLosesItsLeaseIsTold(t *testing.T) {
	s, network := startBehindNetwork(t)
	s.send(message("x"))
	cause := make(chan error, 1)
	s.consume(client.Consumer{Lease: 300 * time.Millisecond}, func(ctx context.Context, d *client.Delivery) error {
		if d.Retries == 0 && len(cause) == 0 {
			network.isMute.Store(true)
			<-ctx.Done()
			network.isMute.Store(false)
			cause <- context.Cause(ctx)
		}
		return nil
	})
	s.WaitDrained(group)
	rig.WantMention(t, fmt.Sprint(<-cause), "lease")
}

func TestStoppingFinishesWhatIsBegunAndGivesBackTheRest(t *testing.T) {
	s := start(t)
	s.sendAll("", numbered(3000))
	stopping := make(chan struct{})
	var handled atomic.Int32
	first, stop := s.consume(client.Consumer{Lease: time.Hour, Concurrency: 4}, func(ctx context.Context, _ *client.Delivery) error {
		if handled.Add(1) > 1000 {
			<-stopping
		}
		return ctx.Err()
	})
	first.await(t, 1004)
	go func() {
		rig.Must(t, rig.Wait(t.Context(), func() error {
			if statuses, _ := s.Admin().Group(t.Context(), group); len(statuses[0].Members) > 0 {
				return errors.New("it has not left")
			}
			return nil
		}))
		close(stopping)
	}()
	stop()

	second, _ := s.consume(client.Consumer{}, nil)
	s.WaitDrained(group)
	wantBodies(t, slices.Sorted(slices.Values(append(first.bodies(), second.bodies()...))), numbered(3000)...)
	if slices.ContainsFunc(second.all(), func(d *client.Delivery) bool { return d.Retries > 0 }) {
		t.Fatal("a message that was given back has lost a retry")
	}
}

func TestAHandlerThatOutstaysTheDrainIsCancelled(t *testing.T) {
	s := start(t)
	s.send(message("x"))
	first, stop := s.consume(client.Consumer{Lease: time.Hour, DrainTime: time.Millisecond}, func(ctx context.Context, _ *client.Delivery) error {
		<-ctx.Done()
		return ctx.Err()
	})
	first.await(t, 1)
	stop()
	wantBodies(t, s.contents(group), "x")
}

func TestARollingDeployThatAddsATagLosesNothing(t *testing.T) {
	s := start(t)
	s.send(client.Message{Topic: topic, Tag: "neither"})
	old, _ := s.consume(client.Consumer{Topics: client.Topics{topic: client.Tags("old")}}, nil)
	renewed, _ := s.consume(client.Consumer{Topics: client.Topics{topic: client.Tags("old", "new")}}, nil)
	rig.Eventually(t, func() error {
		if statuses, _ := s.Admin().Group(t.Context(), group); len(statuses) == 0 || len(statuses[0].Members) < 2 {
			return errors.New("they have not both joined")
		}
		return nil
	})
	for _, body := range numbered(100) {
		s.send(client.Message{Topic: topic, Body: []byte(body), Tag: "new"})
	}
	s.WaitDrained(group)
	wantBodies(t, old.bodies())
	wantBodies(t, slices.Sorted(slices.Values(renewed.bodies())), numbered(100)...)
}

func TestAConsumerMayStartBeforeItsTopicExists(t *testing.T) {
	s := start(t)
	in, _ := s.consume(client.Consumer{}, nil)
	s.WaitDrained(group)
	s.send(message("first"))
	in.await(t, 1)
}

func TestAnUnreadableMessageTakesNoOtherWithIt(t *testing.T) {
	s := start(t)
	s.createOneQueue()
	s.send(message("a"), message("b"))
	wire.Dial(t, s.brokerAddress()).Send(wire.Message{Topic: topic, Body: "not zlib", SysFlag: 1})
	s.send(message("c"))
	in := new(inbox)
	s.Go(func(ctx context.Context) error {
		return s.Client().ConsumeBatches(ctx, client.Consumer{Group: group, Topics: client.Topics{topic: {}}}, func(_ context.Context, batch []*client.Delivery) error {
			for _, d := range batch {
				in.add(d)
			}
			return client.Permanent(nil)
		})
	})
	s.WaitDrained(group)
	wantBodies(t, slices.Sorted(slices.Values(in.bodies())), "a", "b", "c")
	if letters := s.DeadLetters(group); len(letters) != 1 {
		t.Fatalf("the dead letters are %+v", letters)
	}
}

func TestAPopThatArrivesAfterItsLeaseIsNotHandled(t *testing.T) {
	const lease = 500 * time.Millisecond
	s, network := startBehindNetwork(t)
	s.send(message("the order"))
	late := &lateReply{text: "the order", by: 2 * lease}
	network.late.Store(late)
	in, _ := s.consume(client.Consumer{Lease: lease}, nil)
	s.WaitDrained(group)
	if late.seen.Load() < 2 || len(in.all()) != 1 {
		t.Fatalf("it was popped %d times and handled %d", late.seen.Load(), len(in.all()))
	}
}

func TestHandoffsGoByTheConsumersSettings(t *testing.T) {
	s := start(t)
	s.createOneQueue()
	var busy atomic.Bool
	release := make(chan struct{})
	config := client.Consumer{Concurrency: 1, Topics: client.Topics{topic: client.Tags("x")}, RetryDelays: []time.Duration{0}}
	in, _ := s.consume(config, func(_ context.Context, d *client.Delivery) error {
		if busy.Swap(true) {
			t.Error("two handlers run at once")
		}
		defer busy.Store(false)
		if <-release; d.Retries == 0 {
			return errors.New("not yet")
		}
		return client.Permanent(errors.New("after " + d.LastError()))
	})
	s.send(client.Message{Topic: topic, Tag: "x"})
	in.await(t, 1) // It is busy now, so the other member pops what follows.
	other, _ := s.consume(client.Consumer{Topics: client.Topics{topic: client.Tags("y")}}, nil)
	s.send(append(slices.Repeat([]client.Message{{Topic: topic, Tag: "x"}}, 9), client.Message{Topic: topic, Tag: "y"})...)
	other.await(t, 1)
	close(release)
	s.WaitDrained(group)
	letters := s.DeadLetters(group)
	for _, letter := range letters {
		rig.WantMention(t, letter.Reason, "after not yet")
	}
	if len(letters) != 10 || len(in.all()) != 20 {
		t.Fatalf("%d dead letters after %d deliveries", len(letters), len(in.all()))
	}
}

func TestABusyConsumerLeavesWhatItHasFetchedToAnIdleOne(t *testing.T) {
	s := start(t)
	config := client.Consumer{Topics: client.Topics{"p": {}, "q": {}}, Concurrency: 1, Lease: time.Hour, DrainTime: time.Millisecond}
	s.send(client.Message{Topic: "p"}, client.Message{Topic: "q"})
	busy, _ := s.consume(config, func(ctx context.Context, _ *client.Delivery) error {
		<-ctx.Done()
		return nil
	})
	busy.await(t, 1)
	idle, _ := s.consume(config, nil)
	idle.await(t, 1)
}
