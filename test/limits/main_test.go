package limits

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	topic = load.Topic
	group = load.Group
)

// startServer starts "escrowmq serve", with the load's topic.
func startServer(t *testing.T, settings rig.Settings) (*rig.Server, *wire.Client) {
	t.Helper()
	server, err := rig.ForTest(t).Serve(settings)
	rig.Must(t, err)
	rig.Must(t, server.Start())
	client := wire.Dial(t, server.BrokerAddr)
	client.CreateTopic(topic, load.Queues, protocol.PermReadWrite)
	return server, client
}

// startGroup starts a NameServer, and a broker for each of the settings. The first is the master.
func startGroup(t *testing.T, settings ...rig.Settings) (nameServer string, brokers []*rig.Server) {
	t.Helper()
	r := rig.ForTest(t)
	routes, err := r.NameServer()
	rig.Must(t, err)
	rig.Must(t, routes.Start())
	for id, own := range settings {
		broker, err := r.Broker(own.With(rig.Settings{"brokerId": strconv.Itoa(id)}), routes.NameServerAddr)
		rig.Must(t, err)
		rig.Must(t, broker.Start())
		brokers = append(brokers, broker)
	}
	rig.Eventually(t, func() error {
		status, err := rig.Ask[protocol.BrokerStatus](t.Context(), brokers[0].BrokerAddr, wire.Request(protocol.GetBrokerStatus))
		voters := 0
		for _, member := range status.Members {
			if member.Voter && member.CaughtUp {
				voters++
			}
		}
		if err == nil && voters < len(brokers) {
			err = fmt.Errorf("the members are %+v", status.Members)
		}
		return err
	})
	wire.Dial(t, brokers[0].BrokerAddr).CreateTopic(topic, load.Queues, protocol.PermReadWrite)
	return routes.NameServerAddr, brokers
}

// dial returns a bare socket.
func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	socket, err := net.DialTimeout("tcp", address, rig.Patience)
	rig.Must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	return socket
}

// ask makes one request on a bare socket.
func ask(socket net.Conn, request *remoting.Command) (*remoting.Command, error) {
	if _, err := socket.Write(remoting.AppendFrame(nil, request)); err != nil {
		return nil, err
	}
	return remoting.NewReader(socket).Read()
}

func wantRefusal(t *testing.T, reply *remoting.Command, code int32, cause string) {
	t.Helper()
	if reply.Code != code || !strings.Contains(reply.Remark, cause) {
		t.Fatalf("got %v, want code %d and a remark on %q", protocol.Refusal(reply), code, cause)
	}
}

func awaitMetric(t *testing.T, server *rig.Server, name string, want float64) {
	t.Helper()
	rig.Eventually(t, func() error {
		if got := server.Metrics(t)[name]; got != want {
			return fmt.Errorf("%s is %v, want %v", name, got, want)
		}
		return nil
	})
}

func awaitProgress(t *testing.T, l *load.Load) {
	t.Helper()
	before := l.Counts()
	rig.Eventually(t, func() error { return l.ProgressSince(before, 50) })
}

// finish stops a load, and returns the queues' contents once all that was acknowledged is there.
func finish(t *testing.T, l *load.Load, broker *rig.Server) []history.Entry {
	t.Helper()
	awaitProgress(t, l)
	l.Stop()
	return l.AwaitSettled(t, wire.Dial(t, broker.BrokerAddr))
}

func wantNoFailedCall(t *testing.T, l *load.Load) {
	t.Helper()
	for _, call := range l.Calls() {
		if call.Err != nil {
			t.Fatalf("%s failed after %v: %v", call.ID, call.Ended.Sub(call.Began), call.Err)
		}
	}
}

// quickChecks settle the load's transactions soon.
var quickChecks = rig.Settings{
	"transactionTimeOut": "100", "transactionCheckInterval": "100", "transactionCheckMax": "1000", "transactionRollbackGrace": "500",
}
