package nameserver

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
)

var epoch = time.Unix(1_800_000_000, 0)

func registration(name string, autoCreateQueues int32, topics ...string) protocol.Registration {
	r := protocol.Registration{
		Broker:   protocol.BrokerInfo{Cluster: "c", Name: name, Address: name + ":1", AutoCreateQueues: autoCreateQueues},
		Complete: true,
	}
	for _, topic := range topics {
		r.Topics = append(r.Topics, protocol.Topic{Name: topic, ReadQueues: 2, WriteQueues: 2, Perm: 6})
	}
	return r
}

func tableOf(t *testing.T, registrations ...protocol.Registration) *table {
	routes := newTable(slog.New(slog.DiscardHandler))
	for _, r := range registrations {
		if err := routes.register(r, r.Broker.Address, epoch); err != nil {
			t.Fatal(err)
		}
	}
	return routes
}

func wantRoute(t *testing.T, routes *table, topic string, foresee bool, at time.Duration, want string) {
	t.Helper()
	var got []string
	for _, q := range routes.route(topic, foresee, epoch.Add(at)).Queues {
		got = append(got, fmt.Sprintf("%s×%d", q.BrokerName, q.WriteQueues))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("the route of %s is %q, want %q", topic, got, want)
	}
}

func TestRoutes(t *testing.T) {
	routes := tableOf(t, registration("b", 8, "both", "one"), registration("a", 0, "both"))
	for topic, want := range map[string]string{
		"both": "a×2 b×2", "one": "b×2", "TBW102": "b×8", "c": "a×1 b×1", "a": "a×1", "%RETRY%g": "a×1 b×1", "no such": "",
	} {
		wantRoute(t, routes, topic, false, 0, want)
		wantRoute(t, routes, topic, true, 0, want)
	}
	wantRoute(t, routes, "new", false, 0, "")
	wantRoute(t, routes, "new", true, 0, "b×4")
}

func TestTheRouteIsWrittenAsTheGoClientNeedsIt(t *testing.T) {
	const want = `{"brokerDatas":[{"cluster":"c","brokerName":"a","brokerAddrs":{"0":"a:1"}}],` +
		`"queueDatas":[{"brokerName":"a","readQueueNums":2,"writeQueueNums":2,"perm":6,"topicSysFlag":0}],"filterServerTable":{}}`
	if got := protocol.EncodeBody(tableOf(t, registration("a", 8, "t")).route("t", false, epoch)); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAnExpiredBrokersTopicIsNotOfferedElsewhere(t *testing.T) {
	routes := tableOf(t, registration("a", 8, "t"), registration("b", 8))
	renewal := protocol.Registration{Broker: registration("b", 8).Broker}
	if err := routes.register(renewal, "b:1", epoch.Add(lease-1)); err != nil {
		t.Fatal(err)
	}
	wantRoute(t, routes, "t", true, lease-1, "a×2")
	wantRoute(t, routes, "t", true, lease, "")
	wantRoute(t, routes, "c", true, lease, "b×1")
}

func TestANameIsRefusedToASecondLiveBroker(t *testing.T) {
	routes, twin := tableOf(t, registration("a", 8, "t")), registration("a", 8)
	twin.Broker.Address = "elsewhere:1"
	if err := routes.register(twin, "twin", epoch); err == nil || !strings.Contains(err.Error(), "a:1") {
		t.Errorf("got %v", err)
	}
	routes.disconnect("twin", &twin.Broker, epoch)
	wantRoute(t, routes, "t", false, 0, "a×2")
	if err := routes.register(twin, "twin", epoch.Add(lease)); err != nil {
		t.Errorf("after the lease: %v", err)
	}
}

func member(id int64, epoch int64, term uint64, isMaster bool) protocol.Registration {
	r := registration("a", 8, "t")
	r.Broker.ID, r.Broker.Address = id, fmt.Sprint("host", id)
	r.Broker.Epoch, r.Broker.MasterTerm, r.Broker.IsMaster = epoch, term, isMaster
	return r
}

func wantAddresses(t *testing.T, routes *table, want string) {
	t.Helper()
	if got := fmt.Sprint(routes.route("t", false, epoch).Brokers[0].Addresses); got != want {
		t.Errorf("the addresses are %s, want %s", got, want)
	}
}

func TestTheLatestMasterIsID0(t *testing.T) {
	wantAddresses(t, tableOf(t, member(0, 0, 2, true), member(1, 0, 2, false)), "map[0:host0 1:host1]")
	wantAddresses(t, tableOf(t, member(0, 0, 2, true), member(1, 0, 3, false), member(2, 0, 3, true)), "map[0:host2 1:host1 2:host0]")
	wantAddresses(t, tableOf(t, member(0, 0, 9, true), member(1, 5, 3, true)), "map[0:host1]")
}

func TestID0OutlastsTheMaster(t *testing.T) {
	routes := tableOf(t, member(0, 0, 2, true), member(1, 0, 2, false))
	routes.disconnect("host0", nil, epoch)
	wantAddresses(t, routes, "map[0:host1]")
	routes.disconnect("host1", nil, epoch)
	wantAddresses(t, routes, "map[0:host0]")
}

func TestAGroupAddressStandsForAll(t *testing.T) {
	master := member(0, 0, 2, true)
	master.Broker.GroupAddress = "front:1"
	wantAddresses(t, tableOf(t, master, member(1, 0, 2, false)), "map[0:front:1]")
}

func TestAnotherHistoryOfTheSameNameIsRefused(t *testing.T) {
	stranger := member(1, 0, 2, true)
	stranger.Broker.Group = "other"
	if err := tableOf(t, member(0, 0, 2, true)).register(stranger, "stranger", epoch); err == nil {
		t.Error("it was taken")
	}
}

func TestADrainingGroupIsOfferedToConsumersOnly(t *testing.T) {
	draining := registration("a", 8, "t")
	draining.Broker.Draining = true
	routes := tableOf(t, draining)
	if perm := routes.route("t", false, epoch).Queues[0].Perm; perm != protocol.PermRead {
		t.Errorf("its perm is %d", perm)
	}
	wantRoute(t, routes, "TBW102", false, 0, "")
	wantRoute(t, routes, "new", true, 0, "")
}
