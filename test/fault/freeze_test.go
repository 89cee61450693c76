//go:build unix

package fault

import (
	"errors"
	"syscall"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// A frozen process keeps its connections open and says nothing, like a host that has lost its power.

func TestSilentBrokerExpiresFromRoutesAndReturns(t *testing.T) {
	t.Parallel()
	nameServer, broker := startApart(t, nil)
	wire.Dial(t, broker.BrokerAddr).CreateTopic(topic, 1, protocol.PermReadWrite)
	routed := func() error { return rig.InRoute(t.Context(), nameServer.NameServerAddr, topic, broker.BrokerAddr) }
	rig.Must(t, routed())

	rig.Must(t, broker.Signal(syscall.SIGSTOP))
	rig.Eventually(t, func() error {
		if routed() == nil {
			return errors.New("the broker is still in the route")
		}
		return nil
	})
	rig.Must(t, broker.Signal(syscall.SIGCONT))
	rig.Eventually(t, routed)
}

func TestSilentNameServerDoesNotHoldUpTheBroker(t *testing.T) {
	t.Parallel()
	nameServer, broker := startApart(t, nil)
	rig.Must(t, nameServer.Signal(syscall.SIGSTOP))
	wire.Dial(t, broker.BrokerAddr).Send(wire.Message{Topic: topic, Body: "creates its topic"})
	rig.Must(t, broker.Restart())
	wantQueue(t, broker, "creates its topic")

	rig.Must(t, nameServer.Signal(syscall.SIGCONT))
	rig.Eventually(t, func() error { return rig.InRoute(t.Context(), nameServer.NameServerAddr, topic, broker.BrokerAddr) })
}
