package failover

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// fill sends enough to the topic's first queue to seal a few segments, and returns the bodies.
func fill(client *wire.Client, label string) (bodies []string) {
	for i := range 3 * rig.SmallSegment / 4000 {
		bodies = append(bodies, fmt.Sprintf("%s-%03d %s", label, i, strings.Repeat("x", 4000)))
		client.Send(wire.Message{Topic: topic, Body: bodies[i]})
	}
	return bodies
}

func wantBodies(t *testing.T, messages []message.Message, want ...string) {
	t.Helper()
	if got := wire.Bodies(messages); !slices.Equal(got, want) {
		t.Fatalf("read %.16q\nwant %.16q", got, want)
	}
}

// wantSendRefused asserts that a send gets the code that clients retry.
func wantSendRefused(t *testing.T, client *wire.Client, body string) {
	t.Helper()
	if reply := client.Call(wire.Message{Topic: topic, Body: body}.Request()); reply.Code != protocol.Unavailable {
		t.Fatalf("a send got code %d, want %d: %s", reply.Code, protocol.Unavailable, reply.Remark)
	}
}

// awaitWrite returns once a send has been acknowledged.
func awaitWrite(t *testing.T, client *wire.Client) {
	t.Helper()
	rig.Eventually(t, func() error {
		return protocol.Refusal(client.Call(wire.Message{Topic: "probes", Body: "probe"}.Request()))
	})
}
