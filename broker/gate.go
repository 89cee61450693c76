package broker

import (
	"strings"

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
	from *session.Session
	to   remoting.Responder
	code int32
	// operator names the person behind the request, if it has one.
	operator string
	// misreadsRefusals means that it takes any answer for success.
	misreadsRefusals bool
}

var errStopping = protocol.Errorf(protocol.Unavailable, "the broker is stopping")

// treat tells the switchboard what it must know of a request.
func (n *node) treat(request *remoting.Command) forward.Treatment {
	if nodeRules[request.Code] != nil {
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
	from := b.sessions.Open(conn, origin.Client, origin.Via)
	for _, group := range origin.Producers {
		b.sessions.JoinProducers(from, group)
	}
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
	rule, known := rules[command.Code]
	r := request{command, caller{
		from: from, to: from.Responder(command), code: command.Code, operator: operatorOf(command),
		misreadsRefusals: rule.goMisreadsRefusals && command.FromStockGo(),
	}}
	if rule.goNeverReads && r.FromStockGo() {
		r.to = remoting.Responder{}
	}

	var err error
	switch {
	case !known:
		err = protocol.ErrUnsupported(r.Code)
	case b.stopping.Load() && !rule.whileStopping:
		err = errStopping
	case !b.isMaster && !rule.withoutMaster:
		err = unwritten(replica.ErrNotMaster)
	default:
		err = rule.handle(b, r)
	}
	if err != nil {
		b.answer(r.caller, err)
	}
}

func operatorOf(command *remoting.Command) string {
	const maxBytes = 100
	name := command.Fields.Get(protocol.OperatorField)
	return strings.Clone(name[:min(len(name), maxBytes)])
}
