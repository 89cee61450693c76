package mysql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// eager keeps a transaction's row no longer than it must, and purges only when told to.
var eager = sqltx.Config{OutboxAge: 1, PurgeSchedule: "@every 24h"}

// purgeAll purges until the outbox is empty. A row must be a millisecond old to go.
func (d *database) purgeAll(db *sqltx.DB) {
	d.t.Helper()
	rig.Eventually(d.t, func() error {
		return errors.Join(db.Purge(d.t.Context()), equal("the rows in the outbox", d.count("escrowmq_outbox"), 0))
	})
}

func TestCronPurgesRowsAtTheirAge(t *testing.T) {
	s := newScene(t, bySDK)
	lasting := s.open(sqltx.Config{Group: "lasting", PurgeSchedule: "@every 1s"})
	brief := s.open(sqltx.Config{PurgeSchedule: "@every 1s", OutboxAge: time.Millisecond, InboxAge: time.Second})
	both := func() {
		rig.Must(t, lasting.Once(t.Context(), "orders", "lasting", placing(t.Context(), "lasting")))
		rig.Must(t, brief.Once(t.Context(), "orders", "brief", placing(t.Context(), "brief")))
	}
	both()
	s.awaitCount("escrowmq_inbox", 1)
	s.awaitCount("escrowmq_outbox", 1)
	rig.Must(t, lasting.Purge(t.Context()))
	want(t, "whose rows are left", s.column("SELECT sender FROM escrowmq_outbox"), []string{"lasting"})
	both()
	s.wantItems("brief", "brief", "lasting")
}

func TestPurgeTakesABacklogWhileATransactionIsOpen(t *testing.T) {
	t.Parallel()
	for _, rows := range []int{3, 4500} {
		t.Run(fmt.Sprint(rows), func(t *testing.T) {
			s := newScene(t, bySDK)
			p := s.startProxy()
			db, held := s.openAt(p.dsn, eager), p.holdCommit()
			var outbox, inbox []string
			for i := range rows {
				outbox = append(outbox, fmt.Sprintf("('%s', x'%032x', TRUE)", producerGroup, i))
				inbox = append(inbox, fmt.Sprintf("(x'%032x', '2001-01-01')", i))
			}
			s.exec("INSERT INTO escrowmq_outbox VALUES " + strings.Join(outbox, ","))
			s.exec("INSERT INTO escrowmq_inbox VALUES " + strings.Join(inbox, ","))
			slow := inBackground(func() error { return db.Once(t.Context(), "orders", "1", placing(t.Context(), "slow")) })
			c := held()
			rig.Must(t, db.Purge(t.Context()))
			c.pass()
			rig.Must(t, await(t, slow))
			want(t, "the rows left", []int{s.count("escrowmq_outbox"), s.count("escrowmq_inbox")}, []int{1, 1})
		})
	}
}

// cluster is a database and two broker groups, as processes. Each group alone has the topic of its own name.
type cluster struct {
	*database
	nameServer *rig.Server
	brokers    map[string]*rig.Server
	mq         *client.Client
	admin      *admin.Client
}

const brokerA, brokerB = "broker-a", "broker-b"

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	c, r := &cluster{database: newDatabase(t), brokers: map[string]*rig.Server{}}, rig.ForTest(t)
	var err error
	c.nameServer, err = r.NameServer()
	rig.Must(t, err)
	rig.Must(t, c.nameServer.Start())
	nameServers := []string{c.nameServer.NameServerAddr}
	for _, name := range []string{brokerA, brokerB} {
		broker, err := r.Broker(rig.Settings{"brokerName": name}.With(checksOnDemand), nameServers...)
		rig.Must(t, err)
		rig.Must(t, broker.Start())
		c.brokers[name] = broker
		c.dial(name).CreateTopic(topicOn(name), 1, protocol.PermRead|protocol.PermWrite)
		c.awaitRouted(name)
	}
	c.mq, err = client.New(client.Config{NameServers: nameServers})
	rig.Must(t, err)
	c.admin, err = admin.New(admin.Config{NameServers: nameServers})
	rig.Must(t, err)
	return c
}

func topicOn(broker string) string { return "on-" + broker }

func (c *cluster) dial(broker string) *wire.Client {
	return wire.Dial(c.t, c.brokers[broker].BrokerAddr)
}

func (c *cluster) awaitRouted(broker string) {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		return rig.InRoute(c.t.Context(), c.nameServer.NameServerAddr, topicOn(broker), c.brokers[broker].BrokerAddr)
	})
}

func (c *cluster) publish(db *sqltx.DB, broker, body string) {
	c.t.Helper()
	rig.Must(c.t, db.Run(c.t.Context(), func(tx *sqltx.Tx) error {
		tx.Publish(client.Message{Topic: topicOn(broker), Body: []byte(body)})
		return nil
	}))
}

// leaveOpen has an instance commit a transaction and stop, with its half open.
func (c *cluster) leaveOpen(broker, body string) {
	c.t.Helper()
	db := bySDK.openFor(c.t, c.mq, c.dsn, sqltx.Config{NewOutlet: steered(c.mq, neverDecide)})
	c.publish(db, broker, body)
	rig.Must(c.t, db.Close(c.t.Context()))
}

func (c *cluster) settle() {
	c.t.Helper()
	rig.Eventually(c.t, func() error {
		open, err := c.admin.Recheck(c.t.Context(), producerGroup)
		return errors.Join(err, equal("the open halves", open, 0))
	})
}

func TestPurgeKeepsWhatAnOpenHalfNeedsOnAnyBrokerGroup(t *testing.T) {
	t.Parallel()
	for _, w := range []way{bySDK, byStock} {
		for withOpen, other := range map[string]string{brokerA: brokerB, brokerB: brokerA} {
			t.Run(string(w)+"/"+withOpen, func(t *testing.T) {
				c := newCluster(t)
				db := w.openFor(t, c.mq, c.dsn, eager)
				c.publish(db, other, "before")
				c.purgeAll(db)
				c.leaveOpen(withOpen, "open")
				c.publish(db, other, "after")
				c.exec(fmt.Sprintf("INSERT INTO escrowmq_outbox VALUES ('%s', x'%032x', TRUE)", producerGroup, 0))
				c.dial(other).AwaitLength(topicOn(other), 2)
				rig.Must(t, db.Purge(t.Context()))
				want(t, "whether the oldest row is left", c.count("escrowmq_outbox WHERE id < x'0001'"), 0)

				c.settle()
				want(t, "what the open half came to", bodies(c.dial(withOpen), topicOn(withOpen)), []string{"open"})
				c.purgeAll(db)
			})
		}
	}
}

func TestPurgeKeepsEverythingWhileABrokerGroupIsDown(t *testing.T) {
	c := newCluster(t)
	c.leaveOpen(brokerB, "open")
	rig.Must(t, c.brokers[brokerB].Kill())
	db := bySDK.openFor(t, c.mq, c.dsn, eager)
	c.publish(db, brokerA, "decided")
	wantMention(t, db.Purge(t.Context()), brokerB)

	rig.Must(t, c.nameServer.Restart())
	c.awaitRouted(brokerA)
	wantError(t, db.Purge(t.Context()), admin.ErrNoBroker)
	want(t, "the rows in the outbox", c.count("escrowmq_outbox"), 2)

	rig.Must(t, c.brokers[brokerB].Start())
	c.awaitRouted(brokerB)
	c.settle()
	want(t, "what the open half came to", bodies(c.dial(brokerB), topicOn(brokerB)), []string{"open"})
	c.purgeAll(db)
}

func TestPurgeGoesOnWithoutARetiredBrokerGroupAndHeedsItOnceItIsBack(t *testing.T) {
	c := newCluster(t)
	sender, purger := bySDK.openFor(t, c.mq, c.dsn, eager), bySDK.openFor(t, c.mq, c.dsn, eager)
	c.publish(sender, brokerB, "decided")
	c.dial(brokerB).AwaitLength(topicOn(brokerB), 1)
	_, err := c.admin.StartDrain(t.Context(), brokerB)
	rig.Must(t, err)
	rig.Eventually(t, func() error {
		route, err := rig.Route(t.Context(), c.nameServer.NameServerAddr, protocol.TraceTopic)
		return errors.Join(err, equal("whether it is offered to producers", slices.ContainsFunc(route.Queues, func(share protocol.RouteQueues) bool {
			return share.BrokerName == brokerB && share.Perm&protocol.PermWrite != 0
		}), false))
	})
	rig.Must(t, c.brokers[brokerB].Kill()) // It might just have taken a late half.
	if err := c.admin.OpenHalves(t.Context(), brokerB, admin.HalfQuery{}, nil); err == nil || errors.Is(err, admin.ErrRetired) {
		t.Fatalf("asking a draining broker that has crashed gave %v", err)
	}
	rig.Must(t, c.brokers[brokerB].Start())
	rig.Must(t, c.brokers[brokerB].Stop())
	c.purgeAll(purger)
	c.exec("UPDATE escrowmq_brokers SET used_at = used_at - INTERVAL 1 HOUR")
	c.exec(fmt.Sprintf("INSERT INTO escrowmq_outbox VALUES ('%s', x'%032x', TRUE)", producerGroup, 0))
	c.purgeAll(purger)
	want(t, "the broker groups on record", c.count("escrowmq_brokers"), 0)

	rig.Must(t, c.brokers[brokerB].Start())
	c.awaitRouted(brokerB)
	rig.Must(t, c.admin.UndoDrain(t.Context(), brokerB))
	c.dial(brokerB).CreateTopic("again", 1, protocol.PermRead|protocol.PermWrite)
	rig.Eventually(t, func() error {
		return sender.Run(t.Context(), func(tx *sqltx.Tx) error {
			tx.Publish(client.Message{Topic: "again"})
			return nil
		})
	})
	want(t, "the broker groups on record", c.column("SELECT broker FROM escrowmq_brokers"), []string{brokerB})
}
