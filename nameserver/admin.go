package nameserver

import (
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// What RocketMQ's admin libraries ask of a NameServer.

func (s *Server) clusterInfo(*remoting.Conn, *remoting.Command) (answer, error) {
	<-s.opened.Done()
	info := protocol.ClusterBody{Brokers: map[string]protocol.RouteBroker{}, Clusters: map[string][]string{}}
	s.table.eachLive("", time.Now(), func(routed protocol.RouteBroker, _ routable) {
		info.Brokers[routed.Name], info.Clusters[routed.Cluster] = routed, append(info.Clusters[routed.Cluster], routed.Name)
	})
	return answer{body: info}, nil
}

func (s *Server) listTopics(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	<-s.opened.Done()
	topics := []string{}
	s.table.eachLive(request.Fields.Get("cluster"), time.Now(), func(_ protocol.RouteBroker, g routable) {
		topics = append(topics, g.topicNames()...)
	})
	slices.Sort(topics)
	return answer{body: protocol.TopicList{Topics: slices.Compact(topics)}}, nil
}

// deleteRoute is the only word that RocketMQ's brokers have deleted a topic. For EscrowMQ's it changes nothing,
// since routes follow them: hiding a topic that one still has would strand its messages.
func (s *Server) deleteRoute(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	header := protocol.ReadHeader(request)
	topic, cluster := header.Text("topic"), header.OptionalText("clusterName")
	err := header.Err()
	s.table.eachLive(cluster, time.Now(), func(routed protocol.RouteBroker, g routable) {
		if own, isOwn := g.(group); isOwn && own.has(topic) {
			err = protocol.Errorf(protocol.IllegalOperation, "the topic %s is still on %s: delete it there", topic, routed.Name)
			s.log.Warn("refused to delete a route", "error", err) // The stock Go client's admin reports success all the same.
		}
	})
	if err == nil {
		s.table.deleteStockTopic(cluster, topic)
	}
	return answer{}, err
}

func (s *Server) stopSends(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	return s.switchSends(request, true, "wipeTopicCount")
}

func (s *Server) resumeSends(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	return s.switchSends(request, false, "addTopicCount")
}

// switchSends changes only the routes: the group takes what is still sent to it.
func (s *Server) switchSends(request *remoting.Command, stopped bool, countField string) (answer, error) {
	header := protocol.ReadHeader(request)
	name := header.Text("brokerName")
	if err := header.Err(); err != nil {
		return answer{}, err
	}
	<-s.opened.Done()
	topics, err := s.table.stopSends(name, stopped, time.Now())
	return answer{fields: remoting.Fields{remoting.Int(countField, topics)}}, err
}

// putValue, getValue and deleteValue stand for RocketMQ's table of keys and values, which is always empty here.
func (*Server) putValue(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	if request.Fields.Get("namespace") != "ORDER_TOPIC_CONFIG" {
		return answer{}, protocol.Errorf(protocol.Unsupported, "EscrowMQ's NameServers store no values")
	}
	return answer{}, protocol.Errorf(protocol.Unsupported, "EscrowMQ does not support -o, a fixed list of queues. The topic has been saved "+
		"without one, and its queues stay in the routes through a change of master. Leave out -o, or use 'escrowmq topic create'")
}

func (*Server) getValue(*remoting.Conn, *remoting.Command) (answer, error) {
	return answer{}, protocol.Errorf(protocol.NotFound, "this NameServer stores no values")
}

func (*Server) deleteValue(*remoting.Conn, *remoting.Command) (answer, error) { return answer{}, nil }

func (*Server) noController(*remoting.Conn, *remoting.Command) (answer, error) {
	return answer{}, protocol.ErrNoController
}
