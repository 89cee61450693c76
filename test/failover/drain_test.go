package failover

import (
	"slices"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
)

func TestGroupIsReplacedUnderLoad(t *testing.T) {
	t.Parallel()
	skipUnlessSoaking(t)
	first := startGroup(t, plan{})
	inbox, tr := load.Consume(t, first.nameServer), first.startTraffic(load.Options{Timers: true})
	tr.awaitConsuming(inbox, time.Now())

	second := first.addGroup(plan{name: "broker-b"})
	rig.Must(t, run(first.command("escrowmq", "cluster", "drain", "-n", first.nameServer, first.name)))
	retired := first.contents(first.awaitWhole())
	for _, broker := range first.brokers {
		rig.Must(t, broker.Stop())
	}

	tr.flow()
	tr.Stop()
	tr.awaitDelivered(inbox, slices.Concat(retired, second.settledContents()))
	tr.wantNoFailure()
}
