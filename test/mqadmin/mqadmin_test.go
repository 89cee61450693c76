// Package mqadmin runs Apache RocketMQ's real mqadmin against EscrowMQ, and checks what each command prints and does.
package mqadmin

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/java"
	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestMain(m *testing.M) {
	rig.DefaultParallel(3)
	optional.Main(m, "Java and Maven")
}

// cluster is a NameServer and broker-a. Its topic, orders, has one queue with three messages, and billing has read the first.
type cluster struct {
	*wire.Client
	t          *testing.T
	rig        *rig.Rig
	nameServer string
	broker     string
	offsetIDs  []string
}

func startCluster(t *testing.T) *cluster {
	t.Parallel()
	r := rig.ForTest(t)
	server, err := r.Serve(nil)
	rig.Must(t, err)
	rig.Must(t, server.Start())
	c := &cluster{Client: wire.Dial(t, server.BrokerAddr), t: t, rig: r, nameServer: server.NameServerAddr, broker: server.BrokerAddr}
	c.CreateTopic("orders", 1, protocol.PermReadWrite)
	for i, tag := range []string{"paid", "shipped", "paid"} {
		m := wire.Message{Topic: "orders", ID: idOf(i), Tag: tag, Body: fmt.Sprint("body-", i)}
		c.offsetIDs = append(c.offsetIDs, c.Do(m.With("KEYS", fmt.Sprint("order-", i)).Request()).Fields.Get("msgId"))
	}
	c.Do(wire.WriteOffset("billing", "orders", 0, 1))
	return c
}

// idOf returns a message id as Java makes them, with a time in it that lookups go by.
func idOf(i int) string { return fmt.Sprintf("7F000001000100000000%08X%04X", 0, i) }

// consume starts a Java push consumer of billing. received waits until it has been given just these bodies, in any order.
func (c *cluster) consume() (received func(bodies ...string)) {
	jvm, err := java.Start(java.Client5, "-XX:TieredStopAtLevel=1")
	rig.Must(c.t, err)
	c.t.Cleanup(func() { rig.Must(c.t, jvm.Close()) })
	consumer, err := jvm.New(java.PushConsumer, "billing")
	rig.Must(c.t, err)
	inbox, err := jvm.New("driver.Inbox")
	rig.Must(c.t, err)
	rig.Must(c.t, errors.Join(consumer.Call(nil, "setNamesrvAddr", c.nameServer), consumer.Call(nil, "setClientIP", "127.0.0.1"),
		consumer.Call(nil, "subscribe", "orders", "paid || shipped"), inbox.Call(nil, "listenConcurrently", consumer)))
	rig.Must(c.t, consumer.Call(nil, "start"))

	var got []string
	return func(bodies ...string) {
		rig.Eventually(c.t, func() error {
			var more []java.Delivery
			rig.Must(c.t, inbox.Call(&more, "take"))
			for _, d := range more {
				got = append(got, d.Body)
			}
			if slices.Sort(got); !slices.Equal(got, bodies) {
				return fmt.Errorf("the consumer has %q, want %q", got, bodies)
			}
			return nil
		})
	}
}

// slowStart matches a command that has done nothing yet. The time limit of its first request includes loading its classes.
var slowStart = regexp.MustCompile(`(?s)RemotingTimeoutException.*(getBrokerClusterInfo|getTopicRouteInfoFromNameServer)`)

// run returns what a command prints, with each run of blanks as one space. That must match every pattern.
func (c *cluster) run(command string, patterns ...string) string {
	c.t.Helper()
	var output string
	rig.Within(c.t, 3*rig.Patience, func() (err error) {
		ctx, cancel := context.WithTimeout(c.t.Context(), rig.Patience)
		defer cancel()
		output, err = c.rig.MQAdmin(ctx, c.nameServer, strings.Fields(command)...)
		if rig.Must(c.t, err); slowStart.MatchString(output) {
			return errors.New(output)
		}
		return nil
	})
	output = regexp.MustCompile(`[ \t]+`).ReplaceAllString(output, " ")
	c.t.Logf("mqadmin %s\n%s", command, output)
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			c.t.Errorf("mqadmin %s printed nothing like %q", command, pattern)
		}
	}
	return output
}

// prints is run for a command that must work.
func (c *cluster) prints(command string, patterns ...string) string {
	c.t.Helper()
	output := c.run(command, patterns...)
	if strings.Contains(output, "\n at ") { // a stack trace
		c.t.Errorf("mqadmin %s failed", command)
	}
	return output
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s is %v, want %v", what, got, wanted)
	}
}
