package broker

import (
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/forward"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/session"
)

// request is a client's request. Its Command is valid only until the handler returns.
type request struct {
	*remoting.Command
	caller
}

// caller is what is needed to answer a request, and may be kept.
type caller struct {
	from    *session.Session
	to      remoting.Responder
	code    int32
	bytes   int // of the request
	account *auth.Account
	who     auth.Caller
	// operator names the person behind the request, if it has one.
	operator string
	// misreadsRefusals means that it takes any answer for success.
	misreadsRefusals bool
}

var errStopping = protocol.Errorf(protocol.Unavailable, "the broker is stopping")

// treat tells the switchboard what it must know of a request.
func (n *node) treat(request *remoting.Command) forward.Treatment {
	if _, isOrder := nodeRules[request.Code]; isOrder {
		return forward.Treatment{Here: n.takeOrder}
	}
	rule := rules[request.Code]
	treatment := forward.Treatment{Unanswered: request.IsOneWay(), Repeatable: rule.repeatable}
	if request.FromStockGo() {
		treatment.Unanswered, treatment.MisreadsRefusals = treatment.Unanswered || rule.goNeverReads, rule.goMisreadsRefusals
	}
	return treatment
}

// Attach implements forward.Local.
func (b *Broker) Attach(conn *remoting.Conn, origin forward.Origin) (remoting.Handler, func()) {
	from := b.sessions.Open(conn, origin.Address, origin.Via)
	from.SetAccount(b.guard.Lookup(origin.Caller, origin.AccessKey))
	for _, group := range origin.Producers {
		b.sessions.JoinProducers(from, group)
	}
	handle := func(command *remoting.Command) { b.gate(from, origin.Caller, command) }
	return handle, func() {
		mayHavePulls := from.IsReading()
		if b.sessions.Close(from); mayHavePulls {
			b.held.forget(from)
		}
		if b.stopping.Load() {
			_ = b.replica.Flush() // Lets the last writes be answered, with their failure if need be.
		}
	}
}

// gate is the one way in for every request. The switchboard has checked its signature.
func (b *Broker) gate(from *session.Session, who auth.Caller, command *remoting.Command) {
	rule, known := rules[command.Code]
	r := request{command, caller{
		from: from, to: from.Responder(command), code: command.Code, bytes: command.Size(), who: who,
		account:          b.guard.Lookup(who, command.Fields.Get(auth.FieldAccessKey)),
		misreadsRefusals: rule.goMisreadsRefusals && command.FromStockGo(),
	}}
	if rule.goNeverReads && r.FromStockGo() {
		r.to = remoting.Responder{}
	}

	if !known {
		b.answer(r.caller, protocol.ErrUnsupported(r.Code))
		return
	}
	err := rule.need.check(r.account, command)
	if err == nil {
		from.SetAccount(r.account)
		r.operator = operatorOf(r.account, command, rule.action != "" && !rule.alsoForClients)
	}
	switch {
	case err != nil:
	case b.stopping.Load() && !rule.whileStopping:
		err = errStopping
	case !b.isMaster && !rule.withoutMaster:
		err = unwritten(replica.ErrNotMaster)
	default:
		if rule.action != "" && r.operator != "" {
			b.guard.Audit(rule.action, r.account, who, command)
		}
		err = rule.handle(b, r)
	}
	if err == nil {
		return
	}
	if protocol.AsRefusal(err).Code == protocol.NoPermission && !r.account.IsAdmin() {
		b.guard.NoteRefusal(who, command, err)
	}
	b.answer(r.caller, err)
}
