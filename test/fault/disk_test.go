package fault

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// smallDiskVariable names a folder on a volume of 16 MiB, in a test that has been run again to get one.
const smallDiskVariable = "ESCROWMQ_TEST_SMALL_DISK"

func TestShortDiskRefusesSendsAndResumesUnaided(t *testing.T) {
	t.Parallel()
	disk := os.Getenv(smallDiskVariable)
	if disk == "" {
		rerunUnder(t, "a mount namespace", "unshare", "--map-root-user", "--mount", "sh", "-c",
			`mount -t tmpfs -o size=16m tmpfs "$0" && export `+smallDiskVariable+`="$0" && exec "$@"`, t.TempDir())
		return
	}
	server := startServer(t, rig.Settings{
		"storePathRootDir": disk, "mappedFileSizeCommitLog": strconv.Itoa(512 << 10), "diskReserveBytes": strconv.Itoa(2 << 20),
	})
	client := wire.Dial(t, server.BrokerAddr)
	open := client.SendHalf(wire.Message{Topic: topic, Group: group, Body: "half"})
	client.Do(wire.WriteOffset(group, topic, 0, 0))

	accepted := []string{"half"}
	send := func() error {
		body := fmt.Sprint(len(accepted), strings.Repeat("x", 64<<10))
		reply := client.Call(wire.Message{Topic: topic, Body: body}.Request())
		if reply.Code == protocol.Success {
			accepted = append(accepted, body)
		} else if reply.Code != protocol.Unavailable {
			t.Fatalf("a send got code %d: %s", reply.Code, reply.Remark)
		}
		return protocol.Refusal(reply)
	}
	rig.Eventually(t, func() error {
		err := send()
		for err == nil {
			err = send()
		}
		if !strings.Contains(err.Error(), "the group "+group) || !strings.Contains(server.Log(), "refusing sends") {
			return fmt.Errorf("the group is not named, or the log has no alert: %w", err)
		}
		return nil
	})

	// There is still room for decisions and offsets.
	client.Do(open.Commit())
	load.WantConsumed(t, server.NameServerAddr, accepted)
	client.AwaitDeleted(topic, 1)
	rig.Eventually(t, send)
	rig.Must(t, server.Stop())
}
