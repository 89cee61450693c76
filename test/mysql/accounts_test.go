package mysql

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestAnAccountThatMayOnlyPublishSendsAndPurges(t *testing.T) {
	for _, w := range []way{bySDK, byStock} {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			server, err := rig.ForTest(t).Serve(rig.Accounts(t, auth.Entry{AccessKey: "shop", Topics: []string{"Order*=PUB", protocol.TraceTopic + "=PUB"}}))
			rig.Must(t, err)
			rig.Must(t, server.Start())
			root := wire.DialWith(t, rig.Root.Dialer(nil), server.BrokerAddr)
			root.CreateTopic(placedTopic, 1, protocol.PermReadWrite)
			root.SendHalf(wire.Message{Topic: "another-tenants", Group: producerGroup, Body: "x"})
			mq, err := client.New(client.Config{NameServers: []string{server.NameServerAddr}, Credentials: rig.As("shop")})
			rig.Must(t, err)

			d := newDatabase(t)
			db := w.openFor(t, mq, d.dsn, sqltx.Config{PurgeSchedule: "@every 1s", OutboxAge: time.Millisecond})
			rig.Must(t, db.Run(t.Context(), placing(t.Context(), "book")))
			root.AwaitLength(placedTopic, 1)
			d.awaitCount("escrowmq_outbox", 0)
		})
	}
}
