package nameserver

import (
	"cmp"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// What RocketMQ's brokers ask of a NameServer.

// registerStock tells a slave where its master is.
func (s *Server) registerStock(conn *remoting.Conn, request *remoting.Command) (answer, error) {
	<-s.opened.Done() // EscrowMQ's running brokers get their names back first.
	var master *protocol.StockBroker
	r, err := protocol.ReadStockRegistration(request)
	if err == nil {
		master, err = s.table.registerStock(r, conn, time.Now())
	}
	if err != nil {
		s.log.Warn("refused a broker of RocketMQ", "address", r.Address, "error", err) // It carries on, unrouted.
	}
	if master == nil {
		return answer{}, err
	}
	return answer{fields: remoting.Fields{remoting.Text("masterAddr", master.Address), remoting.Text("haServerAddr", master.ReplicationAddress)}}, nil
}

func (s *Server) unregisterStock(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	header := protocol.ReadHeader(request)
	s.table.unregisterStock(header.Text("brokerName"), header.Text("brokerAddr"), time.Now())
	return answer{}, header.Err()
}

func (s *Server) registerStockTopic(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	header, route := protocol.ReadHeader(request), protocol.Route{}
	name := header.Text("topic")
	if err := cmp.Or(header.Err(), protocol.DecodeLooseBody(request, &route)); err != nil {
		return answer{}, err
	}
	for _, q := range route.Queues {
		topic := protocol.Topic{Name: name, ReadQueues: q.ReadQueues, WriteQueues: q.WriteQueues, Perm: q.Perm}
		if err := s.table.addStockTopic(q.BrokerName, topic); err != nil {
			return answer{}, err
		}
	}
	return answer{}, nil
}

func (s *Server) renewStock(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	header := protocol.ReadHeader(request)
	s.table.renewStock(header.Text("brokerName"), header.Text("brokerAddr"), time.Now())
	return answer{}, header.Err()
}

// askForStockTopics answers a broker that would skip its registration if nothing has changed. It is always told to
// register, as it does by default: the version that it names is also that of a registration with only some of its topics.
func (s *Server) askForStockTopics(conn *remoting.Conn, request *remoting.Command) (answer, error) {
	_, err := s.renewStock(conn, request)
	return answer{fields: remoting.Fields{remoting.Text("changed", "true")}}, err
}

func (s *Server) listStockMembers(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	header := protocol.ReadHeader(request)
	members := protocol.RouteBroker{Cluster: header.Text("clusterName"), Name: header.Text("brokerName"), Addresses: map[int64]string{}}
	for _, g := range s.table.list(members.Name, time.Now()).Stock {
		members.Addresses = g.Addresses
	}
	return answer{body: protocol.StockMembersBody{Group: members}}, header.Err()
}
