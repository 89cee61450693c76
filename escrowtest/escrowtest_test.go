package escrowtest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/test/rig"
)

// consume counts the deliveries of a topic, and has them all end with result.
func consume(server *escrowtest.Server, topic string, result error) *atomic.Int32 {
	deliveries := new(atomic.Int32)
	server.Go(func(ctx context.Context) error {
		return server.Client().Consume(ctx, client.Consumer{Group: "shipping", Topics: client.Topics{topic: {}}},
			func(context.Context, *client.Delivery) error {
				deliveries.Add(1)
				return result
			})
	})
	return deliveries
}

func TestMessagesComeInTheOrderOfSending(t *testing.T) {
	server := escrowtest.Start(t)
	for tag := range strings.SplitSeq("abcdefgh", "") {
		server.Send(client.Message{Topic: "orders", Tag: tag}, client.Message{Topic: "orders", Tag: strings.ToUpper(tag)})
	}
	var tags string
	for _, d := range slices.Concat(server.Messages("orders"), server.Messages("unused")) {
		tags += d.Tag()
	}
	if tags != "aAbBcCdDeEfFgGhH" {
		t.Fatalf("the tags are %s", tags)
	}
}

func TestACheckBack(t *testing.T) {
	server := escrowtest.Start(t)
	deliveries := consume(server, "orders", nil)
	transactor, err := server.Client().NewTransactor(t.Context(), client.TransactorConfig{
		Group: "shop", Check: func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Commit, nil },
	})
	rig.Must(t, err)
	defer transactor.Close(t.Context()) //nolint:errcheck // The test is over.

	dropped := server.DropNextDecision()
	tx, err := transactor.Prepare(t.Context(), client.Message{Topic: "orders"})
	rig.Must(t, err)
	rig.Must(t, tx.Commit(t.Context()))
	<-dropped
	before, open := deliveries.Load(), server.ForceCheck()
	server.WaitDrained("shipping")
	if got := []int32{before, int32(open), deliveries.Load()}; !slices.Equal(got, []int32{0, 1, 1}) {
		t.Fatalf("deliveries before, open halves and deliveries after: %v", got)
	}
}

func TestAThirtyMinuteTimeout(t *testing.T) {
	server := escrowtest.Start(t)
	deliveries := consume(server, "timeouts", nil)
	server.Send(client.Message{Topic: "timeouts", Delay: 30 * time.Minute})
	for want, step := range []time.Duration{29 * time.Minute, time.Minute} {
		server.Advance(step)
		if server.WaitDrained("shipping"); deliveries.Load() != int32(want) {
			t.Fatalf("%d deliveries, want %d", deliveries.Load(), want)
		}
	}
}

func TestADeadLetter(t *testing.T) {
	server := escrowtest.Start(t)
	server.SkipRetryDelays("shipping")
	deliveries := consume(server, "orders", errors.New("no such address"))
	server.Send(client.Message{Topic: "orders"})
	server.WaitDrained("shipping")
	if letters := server.DeadLetters("shipping"); len(letters) != 1 || deliveries.Load() != 17 {
		t.Fatalf("after %d deliveries, the dead letters are %+v", deliveries.Load(), letters)
	}
}
