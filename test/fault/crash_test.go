package fault

import (
	"math/rand/v2"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestKillsUnderLoad(t *testing.T) { testEndingsUnderLoad(t, 20, (*rig.Server).Kill) }

func TestCleanStopsUnderLoad(t *testing.T) { testEndingsUnderLoad(t, 5, (*rig.Server).Stop) }

func testEndingsUnderLoad(t *testing.T, rounds int, end func(*rig.Server) error) {
	t.Parallel()
	nameServer, broker := startApart(t, rig.Eventful.With(rig.Settings{"transactionRollbackGrace": "500"}))
	wire.Dial(t, broker.BrokerAddr).CreateTopic(load.Topic, load.Queues, protocol.PermReadWrite)

	l := load.Start(t, nameServer.NameServerAddr, load.Options{CallTimeout: load.Impatient})
	var seen load.Tail
	// follow reads the newest messages while the load makes progress, so that the broker ends
	// just after it has served some. Whatever was served must still be there afterwards.
	follow := func() {
		client, before, n := wire.Dial(t, broker.BrokerAddr), l.Counts(), 100+rand.IntN(400)
		rig.Eventually(t, func() error {
			for _, entry := range seen.Read(client) {
				l.Observe(entry)
			}
			return l.ProgressSince(before, n)
		})
	}
	for range rounds {
		follow()
		rig.Must(t, end(broker))
		rig.Must(t, broker.Start())
	}
	follow() // The broker learns from these sends whom to ask about what is still open.
	l.Stop()

	contents := l.AwaitSettled(t, wire.Dial(t, broker.BrokerAddr))
	load.WantConsumed(t, nameServer.NameServerAddr, load.Bodies(contents))
	t.Logf("%+v; %d messages in the queues; %d segments", l.Counts(), len(contents), len(broker.Segments(t)))
	rig.Must(t, broker.Stop())
	rig.Must(t, nameServer.Stop())
}
