package mysql

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
)

// leaveUndecided has an instance commit an order, lose its decision and stop.
func (s *scene) leaveUndecided(item string) {
	s.t.Helper()
	db := s.open(sqltx.Config{})
	s.placeUndecided(db, item)
	rig.Must(s.t, db.Close(s.t.Context()))
}

// askUntilParked has the one open half checked until the broker has had enough of "unknown".
func (s *scene) askUntilParked() {
	s.t.Helper()
	rig.Eventually(s.t, func() error {
		want(s.t, "the open halves", s.ForceCheck(), 1)
		return s.Admin().OpenHalves(s.t.Context(), rig.BrokerName, admin.HalfQuery{}, func(half admin.OpenHalf) error {
			return equal("the half's state", half.State, admin.HalfParked)
		})
	})
}

func TestNeitherADrainedPoolNorASlowTransactionHoldsUpACheck(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		p := s.startProxy()
		pool := connect(t, p.dsn)
		pool.SetMaxOpenConns(1)
		db, held := s.open(sqltx.Config{Pool: pool}), p.holdCommit()
		slow := inBackground(func() error { return place(t.Context(), db, "slow") })
		c := held()
		s.leaveUndecided("quick")
		s.ForceCheck()
		s.broker.AwaitLength(placedTopic, 1)

		c.pass()
		rig.Must(t, await(t, slow))
		s.WaitDecided()
		s.wantQueued(placedTopic, "quick", "slow")
	})
}

func TestAnotherDatabaseInTheGroupLosesNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		s.leaveUndecided("book")
		other := newDatabase(t)
		s.openAt(other.dsn, sqltx.Config{})
		s.askUntilParked()
		want(t, "the rows in the other outbox", other.count("escrowmq_outbox"), 0)

		s.open(sqltx.Config{})
		rig.Eventually(t, func() error { return equal("the open halves", s.ForceCheck(), 0) })
		s.wantQueued(placedTopic, "book")
	})
}

func TestTheSDKRollsBackAnAdaptersIntroduction(t *testing.T) {
	s := newScene(t, bySDK)
	dropped := s.DropNextDecision()
	adapter := byStock.openFor(t, s.Client(), s.dsn, sqltx.Config{})
	await(t, dropped)
	rig.Must(t, adapter.Close(t.Context()))
	bySDK.openFor(t, s.Client(), s.dsn, sqltx.Config{})
	s.settle()
	s.wantQueued(protocol.TraceTopic)
}

// InnoDB shows a commit to others before its log is synced. A later write is synced after it.
func TestACommitIsFollowedByAWriteBeforeACheckReportsIt(t *testing.T) {
	s := newScene(t, bySDK)
	s.placeUndecided(s.open(sqltx.Config{}), "book")
	want(t, "the other rows before the check", s.count("escrowmq_outbox WHERE NOT committed"), 0)
	s.settle()
	want(t, "whether the check wrote", s.count("escrowmq_outbox WHERE NOT committed") > 0, true)
	s.wantQueued(placedTopic, "book")
}

func TestChecksAndPurgesThatRaceTransactionsChangeNothing(t *testing.T) {
	eachWay(t, func(t *testing.T, s *scene) {
		const senders, each = 8, 25
		config := sqltx.Config{OutboxAge: 1}
		instances := []*sqltx.DB{s.open(config), s.open(config)}
		for range senders * each / 4 {
			s.DropNextDecision()
		}
		var sending errgroup.Group
		for sender := range senders {
			sending.Go(func() (err error) {
				for i := 0; i < each && err == nil; i++ {
					err = place(t.Context(), instances[sender%2], fmt.Sprint(sender, "-", i))
				}
				return err
			})
		}
		ended := inBackground(sending.Wait)
		for len(ended) == 0 {
			s.ForceCheck()
			rig.Must(t, instances[0].Purge(t.Context()))
		}
		rig.Must(t, <-ended)
		s.settle()
		queued := bodies(s.broker, placedTopic)
		want(t, "the number of messages", len(queued), senders*each)
		s.wantItems(slices.Sorted(slices.Values(queued))...)
	})
}
