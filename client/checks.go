package client

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// maxWaitingChecks is room for the checks of 32 broker groups. One that is dropped is asked again.
	maxWaitingChecks = 1024
	// checkTimeout is how long a broker waits for an answer by default.
	checkTimeout = 30 * time.Second
)

// check is a broker's question about a half.
type check struct {
	broker string
	record []byte
}

func (t *Transactor) takeCheck(from *link, request *remoting.Command, _ remoting.Responder) {
	if request.Code == protocol.CheckTransaction {
		select {
		case t.checks <- check{from.broker, request.Clone().Body}:
		default:
		}
	}
}

func (t *Transactor) answerChecks() {
	for {
		select {
		case c := <-t.checks:
			if err := t.answer(c); err != nil && t.publisher.ctx.Err() == nil {
				t.publisher.client.config.Log.Warn("cannot say how a transaction ended; the broker will ask again", "group", t.config.Group, "error", err)
			}
		case <-t.publisher.ctx.Done():
			return
		}
	}
}

func (t *Transactor) answer(c check) error {
	var m message.Message
	if _, err := m.Decode(c.record); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(t.publisher.ctx, checkTimeout)
	defer cancel()
	half, verdict := new(Delivery), Unknown
	err := half.fill(&m, c.broker)
	if err == nil {
		err = guard(func() (err error) {
			verdict, err = t.config.Check(ctx, half)
			return err
		})
	}
	if err != nil || verdict > Rollback {
		verdict = Unknown
	}
	t.decide(context.Background(), c.broker, m.Position, m.Properties.Get(message.PropertyID), verdict)
	return err
}

// guard turns a panic in the application's code into an error, so that one bad message does not end the process again and again.
func guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &panicError{cause: cause, stack: debug.Stack()}
		}
	}()
	return do()
}

type panicError struct {
	cause any
	stack []byte
}

func (p *panicError) Error() string { return fmt.Sprintf("panic: %v\n%s", p.cause, p.stack) }
