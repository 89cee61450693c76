package wire

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Half is what it takes to decide a transaction, as a send or a check gave it out.
type Half struct {
	Receipt
	Group, ID string
	FromCheck bool
}

// Commit returns the request that commits h.
func (h Half) Commit() *remoting.Command { return h.end(protocol.TransactionCommit) }

// Rollback returns the request that rolls h back.
func (h Half) Rollback() *remoting.Command { return h.end(protocol.TransactionRollback) }

// Unknown returns the request that leaves h open.
func (h Half) Unknown() *remoting.Command { return h.end(protocol.TransactionUnknown) }

func (h Half) end(decision int32) *remoting.Command {
	return remoting.NewRequest(protocol.EndTransaction, nil,
		remoting.Text("producerGroup", h.Group),
		remoting.Int("commitLogOffset", h.Position),
		remoting.Int("tranStateTableOffset", h.QueueOffset),
		remoting.Text("msgId", h.ID),
		remoting.Text("transactionId", h.ID),
		remoting.Int("commitOrRollback", decision),
		remoting.Text("fromTransactionCheck", strconv.FormatBool(h.FromCheck)),
	)
}

// SendHalf sends m, which needs a Group, as a half message that must be accepted.
func (c *Client) SendHalf(m Message) Half {
	c.t.Helper()
	return c.SendHalves(m)[0]
}

// SendHalves is SendHalf for many messages, all sent before any reply is awaited.
func (c *Client) SendHalves(messages ...Message) []Half {
	c.t.Helper()
	halves, replies := make([]Half, len(messages)), make([]func() *remoting.Command, len(messages))
	for i, m := range messages {
		m.Half, m.ID = true, cmp.Or(m.ID, rand.Text())
		halves[i], replies[i] = Half{Group: m.Group, ID: m.ID}, c.Go(m.Request())
	}
	for i, reply := range replies {
		halves[i].Receipt = c.Receipt(reply())
	}
	return halves
}

// Check is a broker's question about a half. Its Commit, Rollback and Unknown are the answers.
type Check struct {
	Half
	Message   message.Message
	ArrivedAt time.Time
}

func readCheck(request *remoting.Command) (Check, error) {
	check, header := Check{ArrivedAt: time.Now()}, protocol.ReadHeader(request)
	_, err := check.Message.Decode(request.Body)
	check.Half = Half{
		Receipt:   Receipt{Position: header.Int64("commitLogOffset"), QueueOffset: header.Int64("tranStateTableOffset")},
		Group:     check.Message.Properties.Get(message.PropertyProducerGroup),
		ID:        check.Message.Properties.Get(message.PropertyID),
		FromCheck: true,
	}
	return check, cmp.Or(err, header.Err())
}

// Checks returns every check that has arrived on this connection.
func (c *Client) Checks() []Check {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.checks)
}

// ChecksOf returns those of Checks that ask about h.
func (c *Client) ChecksOf(h Half) []Check {
	return slices.DeleteFunc(c.Checks(), func(check Check) bool { return check.ID != h.ID })
}

// AwaitCheck returns the nth check of h on this connection, counting from 1.
func (c *Client) AwaitCheck(h Half, nth int) Check {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		if got := len(c.ChecksOf(h)); got < nth {
			return fmt.Errorf("the half was checked %d times, want %d", got, nth)
		}
		return nil
	})
	return c.ChecksOf(h)[nth-1]
}
