package nameserver

import (
	"maps"
	"slices"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// answer is what a request that succeeds is replied to with.
type answer struct {
	body   any // nil for none
	fields remoting.Fields
}

// rule says how a request code is treated.
type rule struct {
	need   need
	handle func(*Server, *remoting.Conn, *remoting.Command) (answer, error)
	action string // under which it is audited, if it changes something for an operator
}

// need says who may make a request. With the zero need, nobody may.
type need uint8

const (
	anybody need = iota + 1 // Stock clients do not sign route lookups.
	anyAccount
	admin
	brokerOfRocketMQ // It cannot prove the cluster's secret, so if there is one, it must be an administrator's account.
	server
)

var rules = map[int32]rule{
	protocol.GetRoute:         {need: anybody, handle: (*Server).getRoute},
	protocol.ClusterInfo:      {need: anyAccount, handle: (*Server).clusterInfo},
	protocol.ListTopics:       {need: admin, handle: (*Server).listTopics},
	protocol.TopicsOfCluster:  {need: admin, handle: (*Server).listTopics},
	protocol.DeleteRoute:      {need: admin, handle: (*Server).deleteRoute, action: "delete a route"},
	protocol.StopSends:        {need: admin, handle: (*Server).stopSends, action: "stop sends"},
	protocol.ResumeSends:      {need: admin, handle: (*Server).resumeSends, action: "resume sends"},
	protocol.PutValue:         {need: admin, handle: (*Server).putValue, action: "put a value"},
	protocol.GetValue:         {need: anyAccount, handle: (*Server).getValue},
	protocol.DeleteValue:      {need: admin, handle: (*Server).deleteValue, action: "delete a value"},
	protocol.ListBrokers:      {need: anyAccount, handle: (*Server).listBrokers},
	protocol.RegisterBroker:   {need: server, handle: (*Server).register},
	protocol.UnregisterBroker: {need: server, handle: (*Server).unregister},

	protocol.StockRegister:      {need: brokerOfRocketMQ, handle: (*Server).registerStock},
	protocol.StockUnregister:    {need: brokerOfRocketMQ, handle: (*Server).unregisterStock},
	protocol.StockRegisterTopic: {need: brokerOfRocketMQ, handle: (*Server).registerStockTopic},
	protocol.StockDataVersion:   {need: brokerOfRocketMQ, handle: (*Server).askForStockTopics},
	protocol.StockHeartbeat:     {need: brokerOfRocketMQ, handle: (*Server).renewStock},
	protocol.StockMembers:       {need: brokerOfRocketMQ, handle: (*Server).listStockMembers},

	protocol.FindController: {need: anyAccount, handle: (*Server).noController},
	protocol.SyncState:      {need: anyAccount, handle: (*Server).noController},
	protocol.ElectMaster:    {need: anyAccount, handle: (*Server).noController},
}

// gate is the one way in for every request.
func (s *Server) gate(conn *remoting.Conn, request *remoting.Command) {
	rule, known := rules[request.Code]
	responder := conn.Responder(request)
	if !known {
		protocol.Refuse(responder, protocol.ErrUnsupported(request.Code))
	} else if err := s.admit(conn, request, rule); err != nil {
		protocol.Refuse(responder, err)
	} else if reply, err := rule.handle(s, conn, request); err != nil {
		protocol.Refuse(responder, err)
	} else if reply.body == nil {
		responder.Reply(protocol.Success, "", nil, reply.fields...)
	} else {
		responder.Reply(protocol.Success, "", protocol.EncodeBody(reply.body), reply.fields...)
	}
}

func (s *Server) admit(conn *remoting.Conn, request *remoting.Command, rule rule) error {
	var account *auth.Account
	caller, err := s.guard.Meet(conn.Socket())
	if err == nil && rule.need != anybody {
		account, err = s.guard.Verify(caller, request)
	}
	switch {
	case err != nil || rule.need == anybody || rule.need == anyAccount:
	case rule.need == admin || rule.need == brokerOfRocketMQ && s.guard.HasAccounts():
		err = account.CheckAdmin()
	case rule.need == server || rule.need == brokerOfRocketMQ:
		err = s.guard.CheckServer(caller)
	default:
		err = auth.ErrNoRule
	}
	if err != nil {
		s.guard.NoteRefusal(caller, request, err)
	} else if rule.action != "" {
		s.guard.Audit(rule.action, account, caller, request)
	}
	return err
}

// Codes returns the request codes that a NameServer knows.
func Codes() []int32 { return slices.Sorted(maps.Keys(rules)) }
