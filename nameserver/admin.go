package nameserver

import (
	"maps"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// What RocketMQ's admin libraries ask of a NameServer.

func (s *Server) clusterInfo(*remoting.Conn, *remoting.Command) ([]byte, error) {
	<-s.opened.Done()
	info := protocol.ClusterBody{Brokers: map[string]protocol.RouteBroker{}, Clusters: map[string][]string{}}
	s.table.eachLive("", time.Now(), func(routed protocol.RouteBroker, _ group) {
		info.Brokers[routed.Name], info.Clusters[routed.Cluster] = routed, append(info.Clusters[routed.Cluster], routed.Name)
	})
	return protocol.EncodeBody(info), nil
}

func (s *Server) listTopics(_ *remoting.Conn, request *remoting.Command) ([]byte, error) {
	<-s.opened.Done()
	topics := map[string]bool{}
	s.table.eachLive(request.Fields.Get("cluster"), time.Now(), func(_ protocol.RouteBroker, g group) {
		for _, b := range g {
			for topic := range b.topics {
				topics[topic] = topics[topic] || g.has(topic)
			}
		}
	})
	maps.DeleteFunc(topics, func(_ string, exists bool) bool { return !exists })
	return protocol.EncodeBody(protocol.TopicList{Topics: append([]string{}, slices.Sorted(maps.Keys(topics))...)}), nil
}

// confirmDeleted changes nothing, since routes follow the brokers. Hiding a topic that one still has would strand its messages.
func (s *Server) confirmDeleted(_ *remoting.Conn, request *remoting.Command) (_ []byte, err error) {
	header := protocol.ReadHeader(request)
	topic := header.Text("topic")
	s.table.eachLive(header.OptionalText("clusterName"), time.Now(), func(routed protocol.RouteBroker, g group) {
		if g.has(topic) {
			err = protocol.Errorf(protocol.IllegalOperation, "the topic %s is still on %s: delete it there", topic, routed.Name)
			s.log.Warn("refused to delete a route", "error", err) // The stock Go client's admin reports success all the same.
		}
	})
	if header.Err() != nil {
		return nil, header.Err()
	}
	return nil, err
}

// getValue and deleteValue stand for RocketMQ's table of keys and values, which is always empty here.
func (*Server) getValue(*remoting.Conn, *remoting.Command) ([]byte, error) {
	return nil, protocol.Errorf(protocol.NotFound, "this NameServer stores no values")
}

func (*Server) deleteValue(*remoting.Conn, *remoting.Command) ([]byte, error) { return nil, nil }
