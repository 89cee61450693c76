package mysql

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/test/rig"
)

// trial is one transaction of a sender, which reaches its database through a proxy.
type trial struct {
	*scene
	spec   senderSpec
	proxy  *proxy
	sender *sender
}

var mishaps = []struct {
	name    string
	commits bool
	happen  func(*trial)
}{
	{"killed inside the transaction", false, func(r *trial) {
		r.sender.tell(doLinger)
		r.sender.says(saidInside)
		r.sender.kill()
		r.restart(0)
	}},
	{"killed after its halves", false, func(r *trial) {
		c := r.placeUpToCommit()
		r.sender.kill()
		c.cut()
		r.restart(senderHalves)
	}},
	{"killed after COMMIT", true, func(r *trial) {
		c := r.placeUpToCommit()
		c.deliver()
		r.sender.kill()
		c.cut()
		r.restart(senderHalves)
	}},
	{"killed before its decisions arrive", true, func(r *trial) { r.killWithLostDecisions(senderHalves) }},
	{"killed between its decisions", true, func(r *trial) { r.killWithLostDecisions(1) }},
	{"cut before COMMIT arrives", false, func(r *trial) {
		r.placeUpToCommit().cut()
		r.sender.says(saidRolledBack)
		r.WaitDecided() // By the sender itself.
	}},
	{"cut after COMMIT arrives", true, func(r *trial) {
		c := r.placeUpToCommit()
		c.deliver()
		c.cut()
		r.sender.says(saidCommitted)
		r.WaitDecided()
	}},
	{"cut and COMMIT arrives late", true, func(r *trial) {
		c := r.placeUpToCommit()
		c.cutClient()
		r.sender.says(saidUnknown)
		c.deliver()
	}},
	{"held across checks and committed", true, func(r *trial) {
		c := r.placeUpToCommit()
		r.sitThroughChecks()
		c.pass()
		r.sender.says(saidCommitted)
	}},
	{"held across checks and killed", false, func(r *trial) {
		c := r.placeUpToCommit()
		r.sitThroughChecks()
		r.sender.kill()
		r.restart(senderHalves)
		c.cut()
	}},
}

func TestTheRowAndItsMessagesAllExistOrNoneDoes(t *testing.T) {
	t.Parallel()
	for _, isolation := range []sql.IsolationLevel{sql.LevelReadCommitted, sql.LevelRepeatableRead} {
		for name, spec := range map[string]senderSpec{"sdk": {Way: bySDK}, "stock": {Way: byStock}, "stock after a consumer": {Way: byStock, ConsumerFirst: true}} {
			spec.Isolation = isolation
			for _, mishap := range mishaps {
				t.Run(fmt.Sprintf("%v/%s/%s", isolation, name, mishap.name), func(t *testing.T) {
					r := newTrial(t, spec)
					mishap.happen(r)
					r.wantAllOrNone(mishap.commits)
				})
			}
		}
	}
}

func newTrial(t *testing.T, spec senderSpec) *trial {
	r := &trial{scene: newScene(t, spec.Way), spec: spec}
	r.proxy = r.startProxy()
	r.spec.NameServers, r.spec.DSN = r.NameServers(), r.proxy.dsn
	r.send(client.Message{Topic: timeoutTopic, Body: []byte(reminder), Keys: []string{reminder}, Delay: orderTimeout})
	r.restart(0)
	return r
}

// restart starts a sender that has no traffic, to answer for some open halves.
func (r *trial) restart(open int) {
	r.t.Helper()
	want(r.t, "the open halves", r.countOpen(), open)
	r.sender = startSender(r.t, r.spec)
	r.awaitIntroductions()
}

func (r *trial) countOpen() int {
	open := r.openHalves()
	return open[placedTopic] + open[timeoutTopic]
}

func (r *trial) placeUpToCommit() *commit {
	r.t.Helper()
	held := r.proxy.holdCommit()
	r.sender.tell(doPlace)
	c := held()
	want(r.t, "the halves that are stored before COMMIT", r.countOpen(), senderHalves)
	return c
}

func (r *trial) killWithLostDecisions(lost int) {
	var last <-chan struct{}
	for range lost {
		last = r.DropNextDecision()
	}
	r.sender.tell(doPlace)
	r.sender.says(saidCommitted)
	await(r.t, last)
	rig.Eventually(r.t, func() error { return equal("the open halves", r.countOpen(), lost) })
	r.sender.kill()
	r.restart(lost)
}

// sitThroughChecks returns when the database has answered two rounds of checks, or those have decided everything.
func (r *trial) sitThroughChecks() {
	enough := r.proxy.outboxAnswers.Load() + 2*senderHalves
	r.ForceCheck()
	rig.Eventually(r.t, func() error {
		if got := r.proxy.outboxAnswers.Load(); got < enough && r.countOpen() > 0 {
			return fmt.Errorf("%d checks are yet to come", enough-got)
		}
		return nil
	})
}

func (r *trial) wantAllOrNone(all bool) {
	r.t.Helper()
	r.settle()
	r.wantQueued(timeoutTopic)
	r.Advance(orderTimeout + time.Minute)
	got := [][]string{r.column("SELECT id FROM orders"), bodies(r.broker, placedTopic), bodies(r.broker, timeoutTopic)}
	outcome := [][]string{nil, nil, {reminder}}
	if all {
		outcome = [][]string{{firstOrder}, {firstOrder}, {firstOrder}}
	}
	want(r.t, "the rows, the orders placed and the timers fired", got, outcome)
}
