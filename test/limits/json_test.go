package limits

import (
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestABodyOfCountlessObjectsIsRefused(t *testing.T) {
	t.Parallel()
	server, err := rig.ForTest(t).Serve(nil)
	rig.Must(t, err)
	rig.Must(t, server.Start())
	for code, list := range map[int32]string{protocol.Heartbeat: "consumerDataSet", protocol.LockQueues: "mqSet", protocol.AckBatch: "acks"} {
		body := `{"` + list + `":[` + strings.Repeat("{},", 300_000) + "{}]}"
		rig.WantMention(t, wire.Dial(t, server.BrokerAddr).Call(remoting.NewRequest(code, []byte(body))).Remark, "50000 objects")
	}
}
