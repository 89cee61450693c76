package broker

import (
	"errors"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/session"
	"github.com/escrowmq/escrowmq/internal/state"
)

// request is a client's request. Its Command is valid only until the handler returns.
type request struct {
	*remoting.Command
	from *session.Session
	to   remoting.Responder
}

// rule says how a request code is treated.
type rule struct {
	// handle replies through the request's responder, now or later, or returns the refusal.
	handle func(*Broker, request) error
	// whileStopping keeps a request working to the end, since clients send it only once.
	whileStopping bool
	// goNeverReads marks what the stock Go client sends one-way without saying so. Unread
	// replies would turn its close into a reset, which can lose its last offsets.
	goNeverReads bool
}

var rules = map[int32]rule{
	protocol.Send:           {handle: (*Broker).send},
	protocol.SendV2:         {handle: (*Broker).send},
	protocol.SendBatch:      {handle: (*Broker).send},
	protocol.EndTransaction: {handle: (*Broker).endTransaction, whileStopping: true, goNeverReads: true},

	protocol.Pull:         {handle: (*Broker).pull},
	protocol.ReadOffset:   {handle: (*Broker).readOffset, whileStopping: true},
	protocol.WriteOffset:  {handle: (*Broker).writeOffset, whileStopping: true, goNeverReads: true},
	protocol.MinOffset:    {handle: (*Broker).minOffset},
	protocol.MaxOffset:    {handle: (*Broker).maxOffset},
	protocol.OffsetByTime: {handle: (*Broker).offsetByTime},

	// The stock Go client takes any answer for success and drops the message. Left to time out, it keeps it.
	protocol.SendBack: {handle: func(*Broker, request) error { return protocol.ErrUnsupported(protocol.SendBack) }, goNeverReads: true},

	protocol.Heartbeat:    {handle: (*Broker).heartbeat},
	protocol.Unregister:   {handle: (*Broker).unregister, whileStopping: true},
	protocol.GroupMembers: {handle: (*Broker).groupMembers, whileStopping: true},

	protocol.UpdateTopic: {handle: (*Broker).updateTopic},
}

var errStopping = protocol.Errorf(protocol.Unavailable, "the broker is stopping")

// serve is the broker's remoting.Service.
func (b *Broker) serve(conn *remoting.Conn) (remoting.Handler, func()) {
	from := b.sessions.Open(conn)
	handle := func(command *remoting.Command) { b.gate(from, command) }
	return handle, func() {
		b.sessions.Close(from)
		b.held.forget(from)
		if b.stopping.Load() {
			_ = b.replica.Flush() // Lets the last writes be answered, with their failure if need be.
		}
	}
}

// gate is the one way in for every request.
func (b *Broker) gate(from *session.Session, command *remoting.Command) {
	r := request{Command: command, from: from, to: from.Responder(command)}
	rule, known := rules[r.Code]
	if rule.goNeverReads && r.FromStockGo() {
		r.to = remoting.Responder{}
	}

	var err error
	switch {
	case !known:
		err = protocol.ErrUnsupported(r.Code)
	case b.stopping.Load() && !rule.whileStopping:
		err = errStopping
	default:
		err = rule.handle(b, r)
	}
	if err != nil {
		b.refuse(from, r.Code, r.to, err)
	}
}

// refuse answers with an error, and logs it if the client will not notice.
func (b *Broker) refuse(from *session.Session, code int32, to remoting.Responder, err error) {
	// The stock Go client's admin reports success whatever the answer.
	if !to.Awaited() || code == protocol.UpdateTopic {
		b.log.Warn("refused a request", "code", code, "client", from.Address, "error", err)
	}
	protocol.Refuse(to, err)
}

// unwritten turns a failed write into a refusal that stock clients try again.
func unwritten(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, state.ErrNoQueue) {
		return protocol.Errorf(protocol.NoTopic, "%v", err)
	}
	return protocol.Errorf(protocol.Unavailable, "%v", err)
}

func succeed(to remoting.Responder, fields ...remoting.Field) {
	to.Reply(protocol.Success, "", nil, fields...)
}

// answer replies with success, or with err.
func answer(to remoting.Responder, err error) {
	if err != nil {
		protocol.Refuse(to, err)
	} else {
		succeed(to)
	}
}
