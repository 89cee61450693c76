package bench

import (
	"context"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Transactions is the Workload of pipelined transactions: a half message, then its commit.
// Unlike a stock client it awaits the reply to the commit, or else commits would pile up
// behind the halves and the load would measure only those.
func Transactions(ctx context.Context, topic *Topic) (Load, error) {
	source := newHalfSource(topic)
	return topic.Committing(ctx, topic.pipelined(func(int) script { return newTransactor(source) }))
}

func newHalfSource(topic *Topic) *source {
	return newSource(topic, message.Prepared, message.Properties("").With(message.PropertyHalf, "true").With(message.PropertyProducerGroup, clientGroup))
}

// transactor is the script that sends and commits one half message after another.
type transactor struct {
	halves     *sender
	commit     *remoting.Command
	committing bool
}

// The places of the fields that differ from one commit to the next.
const (
	commitPositionField = iota
	commitOffsetField
	commitMessageField
	commitTransactionField
)

func newTransactor(source *source) *transactor {
	return &transactor{halves: source.newSender(), commit: newCommit(false)}
}

func newCommit(answersCheck bool) *remoting.Command {
	return remoting.NewRequest(protocol.EndTransaction, nil, remoting.Fields{
		commitPositionField:    {Key: "commitLogOffset"},
		commitOffsetField:      {Key: "tranStateTableOffset"},
		commitMessageField:     {Key: "msgId"},
		commitTransactionField: {Key: "transactionId"},
		remoting.Text("producerGroup", clientGroup),
		remoting.Int("commitOrRollback", protocol.TransactionCommit),
		remoting.Text("fromTransactionCheck", strconv.FormatBool(answersCheck)),
	}...)
}

func (t *transactor) begin(now time.Time) *remoting.Command {
	t.committing = false
	return t.halves.begin(now)
}

func (t *transactor) advance(reply *remoting.Command) (*remoting.Command, int, error) {
	if err := protocol.Refusal(reply); err != nil || t.committing {
		return nil, 1, err
	}
	_, position, err := message.ParseOffsetID(reply.Fields.Get("msgId"))
	if err != nil {
		return nil, 0, err
	}
	t.committing = true
	t.commit.Fields[commitPositionField].Value = strconv.FormatInt(position, 10)
	t.commit.Fields[commitOffsetField].Value = reply.Fields.Get("queueOffset")
	t.commit.Fields[commitMessageField].Value = t.halves.id
	t.commit.Fields[commitTransactionField].Value = reply.Fields.Get("transactionId")
	return t.commit, 0, nil
}
