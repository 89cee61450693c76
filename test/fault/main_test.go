package fault

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/load"
)

const (
	topic = load.Topic
	group = load.Group
)

func TestMain(m *testing.M) {
	rig.DefaultParallel(8)
	m.Run()
}

// newServer sets up "escrowmq serve" and does not start it.
func newServer(t *testing.T, settings rig.Settings) *rig.Server {
	t.Helper()
	server, err := rig.ForTest(t).Serve(settings)
	rig.Must(t, err)
	return server
}

func startServer(t *testing.T, settings rig.Settings) *rig.Server {
	t.Helper()
	server := newServer(t, settings)
	rig.Must(t, server.Start())
	return server
}

// startApart starts a NameServer and a broker as two processes, so that one can fail alone.
func startApart(t *testing.T, settings rig.Settings) (nameServer, broker *rig.Server) {
	t.Helper()
	r := rig.ForTest(t)
	nameServer, err := r.NameServer()
	rig.Must(t, err)
	rig.Must(t, nameServer.Start())
	broker, err = r.Broker(settings, nameServer.NameServerAddr)
	rig.Must(t, err)
	rig.Must(t, broker.Start())
	return nameServer, broker
}

// rerunUnder runs the test again through a command that gives it a namespace, or skips it if that cannot be made.
func rerunUnder(t *testing.T, namespace string, wrapper ...string) {
	t.Helper()
	wrapped := func(command ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), wrapper[0], slices.Concat(wrapper[1:], command)...)
	}
	if output, err := wrapped("true").CombinedOutput(); err != nil {
		t.Skipf("needs %s of its own: %v: %s", namespace, err, output)
	}
	binary, err := rig.Binary()
	rig.Must(t, err)
	rerun := wrapped(os.Args[0], "-test.run=^"+t.Name()+"$")
	rerun.Env = append(os.Environ(), "ESCROWMQ_BINARY="+binary)
	if output, err := rerun.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
}
