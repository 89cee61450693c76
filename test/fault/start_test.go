package fault

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func TestOneBrokerForEachFolder(t *testing.T) {
	t.Parallel()
	first := startServer(t, nil)
	client := wire.Dial(t, first.BrokerAddr)
	client.Send(wire.Message{Topic: topic, Body: "before"})

	second := newServer(t, rig.Settings{"storePathRootDir": first.StoreDir})
	rig.WantMention(t, rig.Refusal(t, second.Start()), first.StoreDir)
	client.Send(wire.Message{Topic: topic, Body: "after"})

	// A kill leaves no lock behind.
	rig.Must(t, first.Kill())
	rig.Must(t, second.Start())
	wantQueue(t, second, "before", "after")
}

func wantQueue(t *testing.T, server *rig.Server, bodies ...string) {
	t.Helper()
	if got := wire.Bodies(wire.Dial(t, server.BrokerAddr).Read(wire.Pull{Topic: topic})); !slices.Equal(got, bodies) {
		t.Fatalf("the queue holds %q, want %q", got, bodies)
	}
}

func TestRocketMQStoreIsRefusedAndLeftUntouched(t *testing.T) {
	t.Parallel()
	log := &fstest.MapFile{Data: []byte("\x00\x00\x00\x64\xda\xa3\x20\xa7")}
	for name, store := range map[string]fstest.MapFS{
		"whole": {
			"commitlog/00000000000000000000":             log,
			"consumequeue/orders/0/00000000000000000000": {Data: make([]byte, 20)},
			"index/20260101000000000":                    {Data: make([]byte, 40)},
			"config/topics.json":                         {Data: []byte("{}")},
			"checkpoint":                                 {Data: make([]byte, 4096)},
			"lock":                                       {Data: []byte("lock")},
			"abort":                                      {},
		},
		"its log alone": {"commitlog/00000000001073741824": log},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := newServer(t, nil)
			rig.Must(t, os.CopyFS(server.StoreDir, store))
			rig.WantMention(t, rig.Refusal(t, server.Start()), "RocketMQ")
			if got, want := listing(t, os.DirFS(server.StoreDir)), listing(t, store); !maps.Equal(got, want) {
				t.Fatalf("the folder holds %.20q, want %.20q", got, want)
			}
		})
	}
}

// listing returns the contents under each path, which are empty for a folder.
func listing(t *testing.T, folder fs.FS) map[string]string {
	t.Helper()
	contents := map[string]string{}
	rig.Must(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = fs.ReadFile(folder, path)
		}
		contents[path] = string(data)
		return err
	}))
	return contents
}

func TestListeningBeyondLoopbackMustBeAskedFor(t *testing.T) {
	t.Parallel()
	if rig.RequireIsolation() != nil {
		rerunUnder(t, "a network namespace", filepath.Join("..", "rig", "isolated.sh")) // No other host can reach what it starts.
		return
	}
	everywhere := rig.Settings{"bindAddress": "0.0.0.0", "brokerIP1": "127.0.0.1"}
	rig.WantMention(t, rig.Refusal(t, newServer(t, everywhere).Start()), "allowAnonymous")

	server := startServer(t, everywhere.With(rig.Settings{"allowAnonymous": "true"}))
	wire.Dial(t, server.BrokerAddr).Send(wire.Message{Topic: topic, Body: "order"})
}

func TestCleanStopKeepsWhatWasNotYetSynced(t *testing.T) {
	t.Parallel()
	for _, flush := range []string{"SYNC_FLUSH", "ASYNC_FLUSH"} {
		t.Run(flush, func(t *testing.T) {
			t.Parallel()
			server := startServer(t, rig.Settings{"flushDiskType": flush})
			client := wire.Dial(t, server.BrokerAddr)
			client.Send(wire.Message{Topic: topic, Body: "sent"})
			client.Notify(client.SendHalf(wire.Message{Topic: topic, Group: group, Body: "committed"}).Commit())
			client.Notify(wire.WriteOffset(group, topic, 0, 1))
			client.GroupOffset(group, topic, 0) // The broker has now read the two before it.

			rig.Must(t, server.Restart())
			wantQueue(t, server, "sent", "committed")
			if got := wire.Dial(t, server.BrokerAddr).GroupOffset(group, topic, 0); got != 1 {
				t.Fatalf("the group's offset is %d, want 1", got)
			}
		})
	}
}

func TestASecondBrokerOfTheSameNameGivesUp(t *testing.T) {
	t.Parallel()
	r := rig.ForTest(t)
	first, err := r.Serve(nil)
	rig.Must(t, err)
	rig.Must(t, first.Start())
	second, err := r.Broker(nil, first.NameServerAddr)
	rig.Must(t, err)
	if err := second.Start(); err == nil || !strings.Contains(second.Log(), "in use at "+first.BrokerAddr) {
		t.Fatalf("got %v", err)
	}
}
