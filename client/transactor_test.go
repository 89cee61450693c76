package client_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/escrowtest"
	"github.com/escrowmq/escrowmq/test/rig"
)

type checker = func(context.Context, *client.Delivery) (client.Verdict, error)

func (s *scene) transactor(check checker) *client.Transactor {
	s.t.Helper()
	transactor, err := s.Client().NewTransactor(s.t.Context(), client.TransactorConfig{Group: "shop", Check: check})
	rig.Must(s.t, err)
	s.t.Cleanup(func() { rig.Must(s.t, transactor.Close(context.Background())) })
	return transactor
}

func (s *scene) prepare(transactor *client.Transactor, messages ...client.Message) *client.Transaction {
	s.t.Helper()
	tx, err := transactor.Prepare(s.t.Context(), messages...)
	rig.Must(s.t, err)
	return tx
}

func cannotSay(context.Context, *client.Delivery) (client.Verdict, error) { return client.Unknown, nil }

func TestATransactionsMessagesAreDeliveredTogetherOrNotAtAll(t *testing.T) {
	s := start(t)
	transactor := s.transactor(cannotSay)
	committed, rolledBack := s.prepare(transactor, message("a"), message("b")), s.prepare(transactor, message("c"), message("d"))
	rig.Must(t, errors.Join(committed.Commit(t.Context()), committed.Commit(t.Context()), rolledBack.Rollback(t.Context())))
	wantFailure(t, rolledBack.Commit(t.Context()), client.ErrNotStored, "already rolled back")

	_, err := transactor.Prepare(t.Context(), message("e"), client.Message{Topic: topic, Keys: []string{""}})
	wantFailure(t, err, client.ErrNotStored, "key")
	wantBodies(t, s.contents("reader"), "a", "b")
}

func TestAnInstanceThatHasSentNothingIsAskedAboutAnothersHalves(t *testing.T) {
	s := start(t)
	first := s.transactor(cannotSay)
	s.prepare(first, message("commit"), message("rollback"), message("not found"), message("panics once"))
	rig.Must(t, first.Close(t.Context()))

	var once sync.Once
	s.transactor(func(_ context.Context, half *client.Delivery) (client.Verdict, error) {
		if string(half.Body) == "panics once" {
			once.Do(func() { panic("on purpose") })
		}
		verdicts := map[string]client.Verdict{"commit": client.Commit, "rollback": client.Rollback, "not found": client.NotFound, "panics once": client.Commit}
		return verdicts[string(half.Body)], nil
	})
	rig.Eventually(t, func() error {
		if s.ForceCheck() > 1 {
			return errors.New("more than the one that was not found are open")
		}
		return nil
	})
	rig.Eventually(t, func() error {
		if s.Advance(11 * time.Minute); s.ForceCheck() > 0 {
			return errors.New("it is open after its grace period")
		}
		return nil
	})
	wantBodies(t, s.contents("reader"), "commit", "panics once")
}

func TestChecksRunSideBySide(t *testing.T) {
	s := start(t)
	var all sync.WaitGroup
	all.Add(8)
	transactor := s.transactor(func(context.Context, *client.Delivery) (client.Verdict, error) {
		all.Done()
		all.Wait()
		return client.Commit, nil
	})
	for _, body := range numbered(8) {
		s.prepare(transactor, message(body))
	}
	s.ForceCheck()
	wantBodies(t, s.contents("reader"), numbered(8)...)
}

func TestACancellationCountsOnlyIfItIsCommittedAndOnlyForEarlierTimers(t *testing.T) {
	s := start(t, escrowtest.Settings{"transactionTimeOut": "86400000"})
	timer := func(body, key string) client.Message {
		return client.Message{Topic: topic, Body: []byte(body), Keys: []string{key}, Delay: time.Hour}
	}
	s.send(timer("replaced", "a"), timer("spared", "b"))
	transactor := s.transactor(cannotSay)
	replacing := s.prepare(transactor, timer("replacement", "a"), client.Cancellation(topic, "a"))
	s.send(timer("later", "a"))
	rig.Must(t, errors.Join(replacing.Commit(t.Context()), s.prepare(transactor, client.Cancellation(topic, "b")).Rollback(t.Context())))
	s.Advance(2 * time.Hour)
	wantBodies(t, s.contents("reader"), "later", "replacement", "spared")
}

func TestLostRepliesDoubleNoTransaction(t *testing.T) {
	s, network := startBehindNetwork(t)
	transactor := s.transactor(cannotSay)
	for _, body := range numbered(10) {
		network.cutsReplies.Store(1)
		tx := s.prepare(transactor, message(body))
		network.cutsReplies.Store(1)
		rig.Must(t, tx.Commit(t.Context()))
	}
	wantBodies(t, s.contents("reader"), numbered(10)...)
}
