//go:build unix

package failover

import (
	"syscall"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
)

// The clients have their default timeouts, and their connections are to the master that is lost.
// They do not retry, since a retry of a send that was stored would store it twice.
func TestStockClientsResume(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ silent, stableAddress bool }{
		"after a kill, behind a stable address":  {stableAddress: true},
		"after silence, behind a stable address": {stableAddress: true, silent: true},
		"after a kill":                           {},
		"after silence":                          {silent: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !test.stableAddress {
				skipUnlessSoaking(t)
			}
			g := startGroup(t, plan{stableAddress: test.stableAddress})
			master, probe := g.brokers[0], g.dial(1)
			eachSlave := func(do func(*balancer, string)) {
				for _, id := range g.ids(0) {
					if test.stableAddress {
						do(g.balancer, g.brokers[id].BrokerAddr)
					}
				}
			}
			eachSlave((*balancer).remove)
			inbox, tr := load.Consume(t, g.nameServer), g.startTraffic(load.Options{})
			tr.awaitConsuming(inbox, time.Now())
			eachSlave((*balancer).add)

			lost := time.Now()
			report := func(what string) {
				t.Helper()
				t.Logf("%s after %v", what, time.Since(lost).Round(time.Millisecond))
			}
			if test.silent {
				rig.Must(t, master.Signal(syscall.SIGSTOP))
				g.awaitMaster(g.ids(0)) // A write that is forwarded before that waits for the old master.
			} else {
				g.kill(0)
			}
			awaitWrite(t, probe)
			report("a new master took writes")
			if test.stableAddress {
				g.balancer.remove(master.BrokerAddr)
			}
			before := tr.Counts()
			rig.Within(t, 2*rig.Patience, func() error { return tr.ProgressSince(before, 10) })
			report("the producers resumed")
			if soaking() { // The client waits out the pulls that the master was holding.
				tr.awaitConsuming(inbox, lost)
				report("the consumer resumed")
			}

			if test.silent {
				rig.Must(t, master.Signal(syscall.SIGCONT))
			} else {
				rig.Must(t, master.Start())
			}
			if contents := tr.settle(g); soaking() {
				tr.awaitDelivered(inbox, contents)
			}
		})
	}
}
