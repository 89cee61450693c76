package mqadmin

import (
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestAccounts(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t)
	server, err := r.Serve(rig.Accounts(t, rig.Tenant("alice")))
	rig.Must(t, err)
	rig.Must(t, server.Start())
	c := &cluster{Client: wire.DialWith(t, rig.Root.Dialer(nil), server.BrokerAddr), t: t, rig: r, nameServer: server.NameServerAddr}
	c.Send(wire.Message{Topic: "orders", ID: idOf(0), Body: "private"})

	const update = "updateTopic -c DefaultCluster -t refunds"
	c.run(update, `is not signed`)
	rig.Must(t, r.SignMQAdmin(rig.As("alice")))
	c.run(update, `the account alice may not`)
	rig.Must(t, r.SignMQAdmin(rig.Root))
	c.prints(update, `create topic to .* success`)
	c.prints("topicList", `^refunds$`)
	c.prints("queryMsgByUniqueKey -t orders -i "+idOf(0), `^Topic: orders$`)
}
