// Package nameserver tells clients which brokers have a topic.
//
// A NameServer stores nothing and never talks to another. Each broker keeps every NameServer
// informed through a Registrar, and drops out of the routes when its lease runs out.
// Apache RocketMQ's brokers can register too, and share the routes while a cluster moves (stock.go).
package nameserver

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// WarmUp is long enough for the running brokers to find a NameServer that has just started.
const WarmUp = 3 * redialPause

// Server is a NameServer.
type Server struct {
	// Limits may be set before Serve. A connection past them is closed without an answer,
	// since stock clients turn to another NameServer only after a network error.
	Limits remoting.Limits

	guard  *auth.Guard
	log    *slog.Logger
	table  *table
	opened context.Context // ends when lookups may be answered
	open   func()
}

// New returns a Server, which makes lookups wait until Open.
func New(guard *auth.Guard, log *slog.Logger) *Server {
	s := &Server{guard: guard, log: log, table: newTable(log)}
	s.opened, s.open = context.WithCancel(context.Background())
	return s
}

// Open says that the brokers have had time to register. Stock clients take any answer as
// final, so a route with half of the brokers is worse than a late one.
func (s *Server) Open() { s.open() }

// Serve answers the clients of listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, s.open)
	port := remoting.Port{Limits: s.Limits, Greet: s.guard.Listen, Log: s.log}
	port.Serve(ctx, listener, func(conn *remoting.Conn) (remoting.Handler, func()) {
		handle := func(request *remoting.Command) { s.gate(conn, request) }
		return handle, func() { s.table.disconnect(conn, nil, time.Now()) }
	})
}

func (s *Server) getRoute(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	header := protocol.ReadHeader(request)
	topic := header.Text("topic")
	if err := header.Err(); err != nil {
		return answer{}, err
	}
	<-s.opened.Done()

	// A stock Go consumer will not start without a route. Other clients do, and their tools
	// should hear the truth about a topic that does not exist.
	now := time.Now()
	route := s.table.route(topic, request.FromStockGo(), now)
	if header.Bool("withAbsent") {
		route = s.table.withAbsent(route, topic, now)
	}
	if len(route.Queues) == 0 {
		return answer{}, protocol.Errorf(protocol.NoTopic, "no live broker has the topic %.200q", topic)
	}
	return answer{body: route}, nil
}

func (s *Server) listBrokers(_ *remoting.Conn, request *remoting.Command) (answer, error) {
	<-s.opened.Done()
	return answer{body: s.table.list(request.Fields.Get("brokerName"), time.Now())}, nil
}

func (s *Server) register(conn *remoting.Conn, request *remoting.Command) (answer, error) {
	var r protocol.Registration
	if err := protocol.DecodeBody(request, &r); err != nil {
		return answer{}, err
	}
	if err := s.table.register(r, conn, time.Now()); err != nil {
		return answer{}, err
	}
	return answer{body: s.table.list(r.Broker.Name, time.Now())}, nil
}

func (s *Server) unregister(conn *remoting.Conn, request *remoting.Command) (answer, error) {
	var r protocol.Registration
	if err := protocol.DecodeBody(request, &r); err != nil {
		return answer{}, err
	}
	s.table.disconnect(conn, &r.Broker, time.Now())
	return answer{}, nil
}
