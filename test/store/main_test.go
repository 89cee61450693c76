package store

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	topic = load.Topic
	group = load.Group
)

// cutting are settings under which retention takes what it can, every second.
var cutting = rig.Eventful.With(rig.Settings{"fileReservedTime": "1s", "retentionSchedule": "@every 1s"})

func TestMain(m *testing.M) {
	rig.DefaultParallel(4)
	m.Run()
}

// escrowmq runs a command that must end with an exit code, and returns its standard output and its standard error.
func escrowmq(t *testing.T, code int, args ...string) (string, string) {
	t.Helper()
	binary, err := rig.Binary()
	rig.Must(t, err)
	var out, errs strings.Builder
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code || strings.Contains(errs.String(), "goroutine ") {
		t.Fatalf("escrowmq %q ended with %v, want the exit code %d:\n%s%s", args, err, code, &out, &errs)
	}
	return out.String(), errs.String()
}

func succeeds(t *testing.T, mention string, args ...string) {
	t.Helper()
	out, errs := escrowmq(t, 0, args...)
	rig.WantMention(t, out+errs, mention)
}

func fails(t *testing.T, mention string, args ...string) {
	t.Helper()
	_, errs := escrowmq(t, 1, args...)
	rig.WantMention(t, errs, mention)
}

func asJSON[T any](t *testing.T, code int, args ...string) (result T) {
	t.Helper()
	out, _ := escrowmq(t, code, append(args, "--json")...)
	rig.Must(t, json.Unmarshal([]byte(out), &result))
	return result
}

func newServer(t *testing.T, settings rig.Settings) *rig.Server {
	t.Helper()
	server, err := rig.ForTest(t).Serve(settings)
	rig.Must(t, err)
	return server
}

func start(t *testing.T, server *rig.Server) *wire.Client {
	t.Helper()
	rig.Must(t, server.Start())
	return wire.Dial(t, server.BrokerAddr)
}

// fill sends so many segments' worth of messages to a topic, and returns their bodies.
func fill(client *wire.Client, topic, name string, segments int) (bodies []string) {
	for i := range segments * rig.SmallSegment / 4000 {
		bodies = append(bodies, fmt.Sprintf("%s-%03d %s", name, i, strings.Repeat("x", 4000)))
		client.Send(wire.Message{Topic: topic, Body: bodies[i]})
	}
	return bodies
}

// awaitCut waits until retention has deleted the first segment.
func awaitCut(t *testing.T, server *rig.Server) {
	t.Helper()
	rig.Eventually(t, func() error {
		if first := server.Segments(t)[0]; strings.HasSuffix(first, "00000000000000000000.log") {
			return fmt.Errorf("%s is still there", first)
		}
		return nil
	})
}

// wantQueue asserts what a consumer gets from a topic's first queue, from an offset on.
func wantQueue(t *testing.T, client *wire.Client, topic string, offset int64, bodies ...string) []message.Message {
	t.Helper()
	messages := client.Read(wire.Pull{Topic: topic, Offset: offset})
	if got := wire.Bodies(messages); !slices.Equal(got, bodies) {
		t.Fatalf("from offset %d on, %s holds\n%.12q, want\n%.12q", offset, topic, got, bodies)
	}
	return messages
}

// contents returns every file under a folder.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	rig.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, dir)] = string(data)
		return err
	}))
	return files
}

// flipAt changes one bit of a file.
func flipAt(t *testing.T, path string, offset int) {
	t.Helper()
	data, err := os.ReadFile(path)
	rig.Must(t, err)
	data[offset] ^= 0x08
	rig.Must(t, os.WriteFile(path, data, 0o600))
}
