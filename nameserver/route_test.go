package nameserver

import (
	"log/slog"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

func TestOnlyAMasterTakesATopicOutOfTheRoutes(t *testing.T) {
	type said struct {
		id             int64
		term           uint64
		master, orders bool
	}
	for name, c := range map[string]struct {
		said   []said
		routed bool
	}{
		"the master restarts and has yet to apply it": {[]said{{0, 2, true, true}, {1, 2, false, false}, {0, 2, false, false}}, true},
		"a slave that lags hears of a later term":     {[]said{{0, 2, true, true}, {1, 3, false, false}}, true},
		"the master no longer has it":                 {[]said{{0, 2, true, true}, {1, 2, false, true}, {0, 2, true, false}}, false},
		"a later master does not have it":             {[]said{{0, 2, true, true}, {1, 3, true, false}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			table, now := newTable(slog.New(slog.DiscardHandler)), time.Now()
			for connection, s := range c.said {
				r := protocol.Registration{Complete: true, Broker: protocol.BrokerInfo{
					Name: "a", ID: s.id, Address: []string{"first", "second"}[s.id], MasterTerm: s.term, IsMaster: s.master,
				}}
				if s.orders {
					r.Topics = []protocol.Topic{{Name: "orders", ReadQueues: 4, WriteQueues: 4}}
				}
				if err := table.register(r, connection, now); err != nil {
					t.Fatal(err)
				}
			}
			if route := table.route("orders", false, now); (len(route.Queues) == 1) != c.routed {
				t.Errorf("the route is %+v, want routed: %v", route, c.routed)
			}
		})
	}
}
