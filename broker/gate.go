package broker

import (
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
	// misreadsRefusals means that it takes any answer for success.
	misreadsRefusals bool
}

// rule says how a request code is treated.
type rule struct {
	// handle replies through the request's responder, now or later, or returns the refusal.
	handle func(*Broker, request) error
	// withoutMaster lets a broker that has no master answer from what it knows.
	withoutMaster bool
	// whileStopping keeps a request working to the end, since clients send it only once.
	whileStopping bool
	// goNeverReads marks what the stock Go client sends one-way without saying so. Unread
	// replies would turn its close into a reset, which can lose its last offsets.
	goNeverReads bool
	// goMisreadsRefusals marks a request to which the stock Go client takes any answer for success,
	// and then drops a message. Left to time out instead, it keeps it.
	goMisreadsRefusals bool
}

var rules = map[int32]rule{
	protocol.Send:           {handle: (*Broker).send},
	protocol.SendV2:         {handle: (*Broker).send},
	protocol.SendBatch:      {handle: (*Broker).send},
	protocol.Recall:         {handle: (*Broker).recall},
	protocol.EndTransaction: {handle: (*Broker).endTransaction, whileStopping: true, goNeverReads: true},

	protocol.Pull:         {handle: (*Broker).pull, withoutMaster: true},
	protocol.ReadOffset:   {handle: (*Broker).readOffset, withoutMaster: true, whileStopping: true},
	protocol.WriteOffset:  {handle: (*Broker).writeOffset, withoutMaster: true, whileStopping: true, goNeverReads: true},
	protocol.MinOffset:    {handle: (*Broker).minOffset, withoutMaster: true},
	protocol.MaxOffset:    {handle: (*Broker).maxOffset, withoutMaster: true},
	protocol.OffsetByTime: {handle: (*Broker).offsetByTime, withoutMaster: true},

	protocol.SendBack: {handle: (*Broker).sendBack, whileStopping: true, goMisreadsRefusals: true},

	protocol.Heartbeat:    {handle: (*Broker).heartbeat, withoutMaster: true},
	protocol.Unregister:   {handle: (*Broker).unregister, withoutMaster: true, whileStopping: true},
	protocol.GroupMembers: {handle: (*Broker).groupMembers, withoutMaster: true, whileStopping: true},
	protocol.LockQueues:   {handle: (*Broker).lockQueues, withoutMaster: true},
	protocol.CheckFilter:  {handle: (*Broker).checkFilter, withoutMaster: true},

	protocol.UpdateTopic:       {handle: (*Broker).updateTopic},
	protocol.SetTopicExpiry:    {handle: (*Broker).setTopicExpiry},
	protocol.GetGroup:          {handle: (*Broker).getGroup, withoutMaster: true},
	protocol.UpdateGroup:       {handle: (*Broker).updateGroup},
	protocol.ReleaseGroup:      {handle: (*Broker).releaseGroup},
	protocol.ListDeadLetters:   {handle: (*Broker).listDeadLetters},
	protocol.ReplayDeadLetters: {handle: (*Broker).replayDeadLetters},
	protocol.PurgeDeadLetters:  {handle: (*Broker).purgeDeadLetters},
	protocol.Drain:             {handle: (*Broker).drain},
	protocol.CancelTimers:      {handle: (*Broker).cancelTimers},
}

var errStopping = protocol.Errorf(protocol.Unavailable, "the broker is stopping")

// treat tells the switchboard what it must know of a request.
func (n *node) treat(request *remoting.Command) forward.Treatment {
	if nodeRules[request.Code] != nil {
		return forward.Treatment{Here: n.takeOrder}
	}
	treatment := forward.Treatment{Unanswered: request.IsOneWay(), Repeatable: request.Code == protocol.Pull}
	if request.FromStockGo() {
		rule := rules[request.Code]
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
		from: from, to: from.Responder(command), code: command.Code,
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
