package broker

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
)

// answer replies with success or with err, which it logs if the client will not notice.
func (b *Broker) answer(c caller, err error) {
	if err == nil {
		succeed(c.to)
		return
	}
	// The stock Go client's admin reports success whatever the answer.
	if !c.to.Awaited() || c.misreadsRefusals || c.code == protocol.UpdateTopic || c.code == protocol.DeleteTopic {
		b.log.Warn("refused a request", "code", c.code, "client", c.from.Address, "error", err)
	}
	if !c.misreadsRefusals {
		protocol.Refuse(c.to, err)
	}
}

func succeed(to remoting.Responder, fields ...remoting.Field) {
	to.Reply(protocol.Success, "", nil, fields...)
}

func succeedWith(to remoting.Responder, body any) {
	to.Reply(protocol.Success, "", protocol.EncodeBody(body))
}

func succeedWithResults(to remoting.Responder, results protocol.Results) {
	to.Reply(protocol.Success, "", protocol.Pack(make([]byte, 0, 16*len(results)), &results))
}

// succeedUnless is succeedWith for a handler's last line.
func succeedUnless(err error, to remoting.Responder, body any) error {
	if err == nil {
		succeedWith(to, body)
	}
	return err
}

// later runs the part of a handler that reads the disk on its session's worker.
func (b *Broker) later(c caller, handle func() error) {
	read, err := b.beginRead(c)
	if err != nil {
		b.answer(c, err)
		return
	}
	c.from.Later(func() {
		defer read.End()
		if err := handle(); err != nil {
			b.answer(c, err)
		}
	})
}

// urgencyFor lets a write that nobody waits for share another's sync.
func urgencyFor(to remoting.Responder) replica.Urgency {
	if to.Awaited() {
		return replica.Prompt
	}
	return replica.Lazy
}

// failureOf returns why a write failed, or why apply refused one of its records.
func failureOf(outcomes []state.Outcome, err error) error {
	for i := 0; err == nil && i < len(outcomes); i++ {
		err = outcomes[i].Err
	}
	return err
}

// unwritten turns a failed write into a refusal that stock clients try again.
func unwritten(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, state.ErrNoQueue):
		return protocol.Errorf(protocol.NoTopic, "%v", err)
	default:
		return protocol.Errorf(protocol.Unavailable, "%v", err)
	}
}
