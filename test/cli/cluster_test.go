package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

const (
	topic = "orders"
	group = "billing"
)

func TestMain(m *testing.M) {
	rig.DefaultParallel(4)
	os.Exit(m.Run())
}

// cluster is a NameServer, broker-a and broker-b, with one queue of topic on each.
type cluster struct {
	t           *testing.T
	rig         *rig.Rig
	nameServers string
	a, b        broker
}

type broker struct {
	server *rig.Server
	*wire.Client
}

func startCluster(t *testing.T) *cluster {
	t.Parallel()
	c := &cluster{t: t, rig: rig.ForTest(t)}
	c.nameServers = c.startNameServer().NameServerAddr
	c.a, c.b = c.startBroker("broker-a"), c.startBroker("broker-b")
	c.succeeds("orders has 1 queue on broker-a, broker-b.", "topic", "create", topic, "--queues", "1")
	return c
}

func (c *cluster) startNameServer() *rig.Server {
	server, err := c.rig.NameServer()
	rig.Must(c.t, err)
	rig.Must(c.t, server.Start())
	return server
}

func (c *cluster) startBroker(name string) broker {
	return c.startBrokerWith(rig.Settings{"brokerName": name})
}

func (c *cluster) startBrokerWith(settings rig.Settings) broker {
	name := settings["brokerName"]
	server, err := c.rig.Broker(settings, c.nameServers)
	rig.Must(c.t, err)
	rig.Must(c.t, server.Start())
	rig.Eventually(c.t, func() error { return rig.InRoute(c.t.Context(), c.nameServers, name, server.BrokerAddr) })
	return broker{server, wire.Dial(c.t, server.BrokerAddr)}
}

// bury sends messages to topic, and hands each back as group's dead letter.
func (b broker) bury(messages ...wire.Message) {
	for _, m := range messages {
		m.Topic, m.Body = topic, "body"
		b.Do(remoting.NewRequest(protocol.SendBack, nil,
			remoting.Text("group", group), remoting.Int("offset", b.Send(m).Position), remoting.Int("delayLevel", -1)))
	}
}

func (c *cluster) command(args ...string) *exec.Cmd {
	binary, err := rig.Binary()
	rig.Must(c.t, err)
	cmd := exec.CommandContext(c.t.Context(), binary, append(args, "-n", c.nameServers)...)
	cmd.Env = append(os.Environ(), "HOME="+c.t.TempDir()) // where there are no accounts
	return cmd
}

// run returns what a command prints. It must exit with code, and its two outputs together must hold want.
func (c *cluster) run(input string, code int, want string, args ...string) (stdout string) {
	c.t.Helper()
	return c.expect(c.command(args...), input, code, want)
}

func (c *cluster) expect(cmd *exec.Cmd, input string, code int, want string) (stdout string) {
	c.t.Helper()
	var out, errs strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &out, &errs
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code || !strings.Contains(out.String()+errs.String(), want) {
		c.t.Fatalf("%q: %v; want the exit code %d and %q in:\n%s%s", cmd.Args[1:], err, code, want, &out, &errs)
	}
	return out.String()
}

func (c *cluster) succeeds(want string, args ...string) string {
	c.t.Helper()
	return c.run("", 0, want, args...)
}

func (c *cluster) fails(want string, args ...string) string {
	c.t.Helper()
	return c.run("", 1, want, args...)
}

// decoded returns what a command that must succeed prints with --json.
func decoded[T any](c *cluster, args ...string) (value T) {
	c.t.Helper()
	rig.Must(c.t, json.Unmarshal([]byte(c.succeeds("", append(args, "--json")...)), &value))
	return value
}
