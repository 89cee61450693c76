package fault

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// view is what clients can see of one topic.
type view struct {
	Route    protocol.Route
	Queues   [][]message.Message
	Offsets  []int64
	Filtered []string // what the group's subscription lets through from the first queue
}

func look(t *testing.T, server *rig.Server, topic string) view {
	t.Helper()
	client := wire.Dial(t, server.BrokerAddr)
	route, err := rig.Route(t.Context(), server.NameServerAddr, topic)
	rig.Must(t, err)
	v := view{Route: route, Filtered: wire.Bodies(client.Read(wire.Pull{Topic: topic, Group: group + topic}))}
	for queue := range route.Queues[0].ReadQueues {
		v.Queues = append(v.Queues, client.Read(wire.Pull{Topic: topic, Queue: queue}))
		v.Offsets = append(v.Offsets, client.GroupOffset(group+topic, topic, queue))
	}
	return v
}

// populate spreads every kind of record over several segments, and returns the transactions that it leaves open.
func populate(t *testing.T, server *rig.Server, topic string) (open []wire.Half) {
	t.Helper()
	client := wire.Dial(t, server.BrokerAddr)
	wire.Dial(t, server.BrokerAddr).JoinConsumers(group+topic, topic, "paid")
	var late []wire.Half
	for i := range 200 {
		m := wire.Message{
			Topic: topic, Queue: int32(i % 3), Group: group, Tag: []string{"paid", "sent"}[i%2],
			Body: fmt.Sprint(i, strings.Repeat("x", 1000)),
		}
		switch i % 10 {
		case 1:
			client.Do(client.SendHalf(m).Commit())
		case 2:
			client.Do(client.SendHalf(m).Rollback())
		case 3:
			late = append(late, client.SendHalf(m))
		case 4:
			open = append(open, client.SendHalf(m))
		default:
			client.Do(wire.WriteOffset(group+topic, topic, m.Queue, client.Send(m).QueueOffset))
		}
	}
	for _, half := range late {
		client.Do(half.Commit())
	}
	return open
}

func TestCommitLogIsTheWholeTruth(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		end  func(*rig.Server) error
		harm func(path string) error
	}{
		"the rest deleted after SIGTERM":     {(*rig.Server).Stop, os.RemoveAll},
		"the rest deleted after a kill":      {(*rig.Server).Kill, os.RemoveAll},
		"the rest zeroed":                    {(*rig.Server).Stop, rewriteFiles(func(data []byte) []byte { return make([]byte, len(data)) })},
		"a byte flipped in each of the rest": {(*rig.Server).Stop, rewriteFiles(flipMiddle)},
		"the rest cut short":                 {(*rig.Server).Stop, rewriteFiles(func(data []byte) []byte { return data[:len(data)/2] })},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := startServer(t, rig.Eventful)
			wire.Dial(t, server.BrokerAddr).CreateTopic("created", 5, protocol.PermReadWrite)
			open := slices.Concat(populate(t, server, "created"), populate(t, server, "auto-created"))
			before := []view{look(t, server, "created"), look(t, server, "auto-created")}

			rig.Must(t, test.end(server))
			harmAllButTheLog(t, server, test.harm)
			rig.Must(t, server.Start())

			for i, after := range []view{look(t, server, "created"), look(t, server, "auto-created")} {
				if !reflect.DeepEqual(after, before[i]) {
					t.Fatalf("a topic was %s\nand now is  %s", before[i], after)
				}
			}
			wantOpen(t, server, open)
		})
	}
}

func (v view) String() string {
	var lengths []int
	for _, queue := range v.Queues {
		lengths = append(lengths, len(queue))
	}
	return fmt.Sprintf("%+v with lengths %v, offsets %v, and %d subscribed to", v.Route, lengths, v.Offsets, len(v.Filtered))
}

func harmAllButTheLog(t *testing.T, server *rig.Server, harm func(path string) error) {
	t.Helper()
	if derived, _ := filepath.Glob(filepath.Join(server.StoreDir, "index", "*")); len(derived) == 0 {
		t.Fatal("there are no derived files to harm")
	}
	entries, err := os.ReadDir(server.StoreDir)
	rig.Must(t, err)
	for _, entry := range entries {
		if entry.Name() != "commitlog" {
			rig.Must(t, harm(filepath.Join(server.StoreDir, entry.Name())))
		}
	}
}

// rewriteFiles returns a function that changes every file under a path.
func rewriteFiles(change func([]byte) []byte) func(root string) error {
	return func(root string) error {
		return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, change(data), 0o644)
		})
	}
}

func flipMiddle(data []byte) []byte {
	if len(data) > 0 {
		data[len(data)/2] ^= 0x08
	}
	return data
}

// wantOpen asserts that the broker asks about these transactions and no others, and that they can be committed.
func wantOpen(t *testing.T, server *rig.Server, open []wire.Half) {
	t.Helper()
	client := wire.Dial(t, server.BrokerAddr)
	client.JoinProducers(group)
	for _, half := range open {
		asked := client.AwaitCheck(half, 1).Message
		end := client.MaxOffset(asked.Topic, asked.QueueID)
		client.Do(half.Commit())
		delivered := wire.Bodies(client.Read(wire.Pull{Topic: asked.Topic, Queue: asked.QueueID, Offset: end}))
		if !slices.Equal(delivered, []string{string(asked.Body)}) {
			t.Fatalf("committing %.10q delivered %.10q", asked.Body, delivered)
		}
	}
	for _, check := range client.Checks() {
		if !slices.ContainsFunc(open, func(h wire.Half) bool { return h.ID == check.ID }) {
			t.Errorf("%.10q was decided, and is asked about", check.Message.Body)
		}
	}
}

// Stock consumers await no reply to their offsets, and the broker may be idle afterwards.
func TestUnawaitedOffsetsReachTheLogByThemselves(t *testing.T) {
	t.Parallel()
	server := startServer(t, rig.Eventful)
	client := wire.Dial(t, server.BrokerAddr)
	client.Send(wire.Message{Topic: topic, Body: "order"})
	client.Notify(wire.WriteOffset(group, topic, 0, 1))

	// A copy of the log is what a kill would leave.
	rig.Eventually(t, func() error {
		twin := newServer(t, rig.Eventful)
		rig.Must(t, os.CopyFS(filepath.Join(twin.StoreDir, "commitlog"), os.DirFS(filepath.Join(server.StoreDir, "commitlog"))))
		rig.Must(t, twin.Start())
		offset := wire.Dial(t, twin.BrokerAddr).GroupOffset(group, topic, 0)
		rig.Must(t, twin.Kill())
		if offset != 1 {
			return fmt.Errorf("the offset in the log is %d, want 1", offset)
		}
		return nil
	})
}
