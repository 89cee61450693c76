package nameserver

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

func stockMember(name string, id int64, address string, topics ...string) protocol.StockRegistration {
	return protocol.StockRegistration{
		StockBroker: protocol.StockBroker{Cluster: "c", Name: name, ID: id, Address: address, Lease: time.Minute},
		Topics:      registration(name, 0, topics...).Topics,
	}
}

func addStock(t *testing.T, routes *table, r protocol.StockRegistration) (master *protocol.StockBroker) {
	t.Helper()
	master, err := routes.registerStock(r, r.Address, epoch)
	if err != nil {
		t.Fatal(err)
	}
	return master
}

func TestStockBrokersShareTheRoutes(t *testing.T) {
	routes := tableOf(t, registration("b", 8, "both"))
	addStock(t, routes, stockMember("a", 0, "old", "both", "t"))
	addStock(t, routes, stockMember("a", 0, "old", "later"))
	for topic, want := range map[string]string{"both": "a×2 b×2", "t": "a×2", "later": "a×2", "new": "b×4", "%RETRY%g": "b×1"} {
		wantRoute(t, routes, topic, true, 0, want)
	}
	routes.deleteStockTopic("c", "later")
	wantRoute(t, routes, "later", false, 0, "")
	routes.renewStock("a", "old", epoch.Add(time.Second))
	wantRoute(t, routes, "t", false, time.Minute, "a×2")
	wantRoute(t, routes, "t", false, time.Minute+time.Second, "")
	if list := routes.list("", epoch); len(list.Brokers) != 1 || len(list.Stock) != 1 {
		t.Errorf("the list is %+v", list)
	}
}

func TestANameStaysWithItsKindOfBroker(t *testing.T) {
	routes := tableOf(t, registration("own", 8, "t"))
	addStock(t, routes, stockMember("stock", 0, "stock:1", "t"))
	for after, taken := range []time.Duration{0, time.Hour, 2 * memory} {
		_, stockErr := routes.registerStock(stockMember("own", 1, "own:1", "t"), "x", epoch.Add(taken))
		ownErr := routes.register(registration("stock", 8), "y", epoch.Add(taken))
		if forgotten := after == 2; (stockErr == nil) != forgotten || (ownErr == nil) != forgotten {
			t.Errorf("after %v: %v and %v", taken, stockErr, ownErr)
		}
	}
}

func TestStockMasterChanges(t *testing.T) {
	routes, first, promoted := tableOf(t), stockMember("a", 0, "first", "t"), stockMember("a", 0, "second", "t")
	addStock(t, routes, first)
	if master := addStock(t, routes, stockMember("a", 1, "second", "t", "deleted")); master == nil || master.Address != "first" {
		t.Errorf("the slave is told of %+v", master)
	}
	wantRoute(t, routes, "deleted", false, 0, "")
	routes.disconnect("first", nil, epoch)
	wantAddresses(t, routes, "map[1:second]")

	promoted.Epoch = 2
	addStock(t, routes, promoted)
	if _, err := routes.registerStock(first, "first", epoch); err == nil {
		t.Error("the old master took its place back")
	}
	wantAddresses(t, routes, "map[0:second]")
	routes.unregisterStock("a", "second", epoch)
	wantRoute(t, routes, "t", false, 0, "")
}

func TestSendsStayStoppedThroughABrokersRestart(t *testing.T) {
	routes := tableOf(t)
	addStock(t, routes, stockMember("a", 0, "old", "t"))
	for _, perm := range []protocol.Perm{protocol.PermRead, protocol.PermReadWrite} {
		if topics, err := routes.stopSends("a", perm == protocol.PermRead, epoch); topics != 1 || err != nil {
			t.Fatalf("got %d topics and %v", topics, err)
		}
		routes.disconnect("old", nil, epoch)
		addStock(t, routes, stockMember("a", 0, "old", "t"))
		if got := routes.route("t", false, epoch).Queues[0].Perm; got != perm {
			t.Errorf("its perm is %d, want %d", got, perm)
		}
	}
}
