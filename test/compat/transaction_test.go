package compat

// Transactions as an application sees them, through the stock client.

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/primitive"
	"golang.org/x/sync/errgroup"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/stock"
)

type outcome = primitive.LocalTransactionState

// always returns a listener with one outcome for every local transaction and one for every check.
func always(local, checked outcome) stock.Listener {
	return stock.Listener{
		Execute: func(*primitive.Message) outcome { return local },
		Check:   func(*primitive.MessageExt) outcome { return checked },
	}
}

func (s *scene) transact(p rocketmq.TransactionProducer, m *primitive.Message) *primitive.TransactionSendResult {
	s.t.Helper()
	result, err := p.SendMessageInTransaction(s.t.Context(), m)
	rig.Must(s.t, err)
	return result
}

func TestConsumerGetsExactlyWhatWasCommitted(t *testing.T) {
	s := onAnyCluster(t)
	inbox := s.consumer(s.group, "*")
	outcomes := map[string]outcome{"commit": stock.Commit, "rollback": stock.Rollback, "open": stock.Unknown}
	listener := always(stock.Unknown, stock.Unknown)
	listener.Execute = func(m *primitive.Message) outcome { return outcomes[m.GetTags()] }
	p := s.transactionProducer(listener)

	for tag := range outcomes {
		for _, body := range numbered(tag, 10) {
			s.transact(p, s.stockMessage(body).WithTag(tag))
		}
	}
	s.transact(p, s.stockMessage("last").WithTag("commit"))
	s.wantConsumed(inbox, append(numbered("commit", 10), "last")...)
	want(t, "the queue's length", len(s.client.Contents(s.topic)), 11)
}

func TestCommittedMessageArrivesAsItWasSent(t *testing.T) {
	s := onAnyCluster(t)
	body := strings.Repeat("long enough to be compressed ", 1000)
	sent := s.stockMessage(body).WithTag("paid")
	sent.WithProperty("amount", "1050")
	result := s.transact(s.transactionProducer(always(stock.Commit, stock.Unknown)), sent)

	inbox := s.consumer(s.group, "paid")
	s.wantConsumed(inbox, body)
	got := inbox.Messages()[0]
	want(t, "the topic", got.Topic, s.topic)
	want(t, "the id", got.MsgId, result.MsgID)
	want(t, "the property", got.GetProperty("amount"), "1050")
	want(t, "the producer group", got.GetProperty(message.PropertyProducerGroup), s.group)
	want(t, "the mark of a transaction", got.GetProperty(message.PropertyHalf), "true")
	want(t, "the flags", message.SysFlag(got.SysFlag)&(message.Prepared|message.Committed), message.Committed)
}

func TestCheckBackDecidesWhatTheSenderLeftOpen(t *testing.T) {
	s := onQuickCluster(t)
	var checked sync.Map
	listener := always(stock.Unknown, stock.Unknown)
	listener.Check = func(m *primitive.MessageExt) outcome {
		_, again := checked.LoadOrStore(string(m.Body), true)
		switch {
		case m.Topic != s.topic || again: // RocketMQ would deliver a second commit.
			return stock.Unknown
		case m.GetTags() == "paid":
			return stock.Commit
		default:
			return stock.Rollback
		}
	}
	p := s.transactionProducer(listener)
	s.transact(p, s.stockMessage("abandoned"))
	s.transact(p, s.stockMessage("order").WithTag("paid"))

	s.wantConsumed(s.consumer(s.group, "*"), "order")
	s.wantQueue("order")
}

func TestSlowLocalTransactionOvertakenByACheck(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]outcome{"that commits": stock.Commit, "that finds no row": stock.Rollback} {
		t.Run(name, func(t *testing.T) {
			if answer == stock.Commit {
				failsOnRocketMQ(t, "it delivers the message for each commit")
			}
			s := onQuickCluster(t)
			var checks atomic.Int64
			p := s.transactionProducer(stock.Listener{
				Execute: func(m *primitive.Message) outcome {
					if string(m.Body) == "slow" {
						rig.Eventually(t, func() error { return atLeast("checks", checks.Load(), 1) })
					}
					return stock.Commit
				},
				Check: func(*primitive.MessageExt) outcome {
					checks.Add(1)
					return answer
				},
			})
			s.transact(p, s.stockMessage("slow"))
			s.transact(p, s.stockMessage("next"))
			s.wantConsumed(s.consumer(s.group, "*"), "slow", "next")
			s.wantQueue("slow", "next")
		})
	}
}

// To the broker, a sender that says "unknown" is one whose commit was lost.
func TestLostCommitAfterACheckFoundNoRow(t *testing.T) {
	failsOnRocketMQ(t, "a check's rollback is final")
	s := onQuickCluster(t)
	var checks atomic.Int64
	listener := always(stock.Unknown, stock.Unknown)
	listener.Check = func(*primitive.MessageExt) outcome {
		if checks.Add(1) == 1 {
			return stock.Rollback
		}
		return stock.Commit
	}
	s.transact(s.transactionProducer(listener), s.stockMessage("order"))
	s.wantConsumed(s.consumer(s.group, "*"), "order")
	s.wantQueue("order")
}

func TestRestartedProducerIsAskedAboutItsOldTransactions(t *testing.T) {
	s := onQuickCluster(t)
	crashed := s.transactionProducer(always(stock.Unknown, stock.Unknown))
	s.transact(crashed, s.stockMessage("old"))
	rig.Must(t, crashed.Shutdown())

	s.transact(s.transactionProducer(always(stock.Rollback, stock.Commit)), s.stockMessage("new"))
	s.client.AwaitLength(s.topic, 1)
	want(t, "the first message", string(s.client.Contents(s.topic)[0].Body), "old")
}

func TestAnotherServiceSharesTheProducerGroup(t *testing.T) {
	failsOnRocketMQ(t, "it asks any member of the group, and takes that member's rollback as final")
	s := onQuickCluster(t)
	stranger := s.transactionProducer(always(stock.Rollback, stock.Rollback))
	s.transact(stranger, s.stockMessage("the stranger's own"))

	sender, orders := s.transactionProducer(always(stock.Unknown, stock.Commit)), numbered("order", 40)
	for _, body := range orders {
		s.transact(sender, s.stockMessage(body))
	}
	s.wantConsumed(s.consumer(s.group, "*"), orders...)
}

func TestPromptCommitsCauseNoCheck(t *testing.T) {
	const senders, each = 50, 1000
	s := onOwnCluster(t, rig.Settings{"transactionCheckInterval": millis(checkInterval)})
	// A last transaction is left open. By the time it is asked about, all the others were due.
	var needless, ofLast atomic.Int64
	p := s.transactionProducer(stock.Listener{
		Execute: func(m *primitive.Message) outcome {
			if string(m.Body) == "last" {
				return stock.Unknown
			}
			return stock.Commit
		},
		Check: func(m *primitive.MessageExt) outcome {
			if string(m.Body) == "last" {
				ofLast.Add(1)
			} else {
				needless.Add(1)
			}
			return stock.Unknown
		},
	})
	s.transact(p, s.stockMessage("first")) // The client's first route lookup must not be raced.

	var load errgroup.Group
	for range senders {
		load.Go(func() error {
			for range each {
				if _, err := p.SendMessageInTransaction(t.Context(), s.stockMessage("order")); err != nil {
					return err
				}
			}
			return nil
		})
	}
	rig.Must(t, load.Wait())
	s.transact(p, s.stockMessage("last"))
	rig.Eventually(t, func() error { return atLeast("checks of the open transaction", ofLast.Load(), 2) })

	want(t, "the number of needless checks", needless.Load(), 0)
	want(t, "the queue's length", s.client.MaxOffset(s.topic, 0), 1+senders*each)
}
